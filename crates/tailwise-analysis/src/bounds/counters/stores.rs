//! All places in the program that put a value into a field or a cell.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tailwise_program::model::layouts::{Layout, LayoutId};
use tailwise_program::model::mir::{Call, Operand, Place, Value};
use tailwise_program::model::types::Type;

use super::traces::{Home, Traces};
use crate::bounds::code::{Definition, Function, Key, Part, Point, Primitive, parts, pointee};

#[derive(Clone)]
pub struct Store<'a> {
    pub point: Point<'a>,
    pub key: Key,
    pub source: Source<'a>,
}

#[derive(Clone)]
pub enum Source<'a> {
    /// The field gets this where the value is made.
    Initial(&'a Operand),
    /// The part of the field with these keys is assigned later.
    Assigned(Vec<Key>, Definition<'a>),
    /// It is lent, or changed through a pointer in it.
    Unknown,
}

pub struct Stores<'a> {
    traces: &'a Traces<'a>,
    by_layout: RefCell<FxHashMap<LayoutId, Rc<[Store<'a>]>>>,
}

impl<'a> Stores<'a> {
    pub fn new(traces: &'a Traces<'a>) -> Self {
        Self {
            traces,
            by_layout: RefCell::default(),
        }
    }

    /// Those into any field of a type.
    pub fn of(&self, id: LayoutId) -> Rc<[Store<'a>]> {
        let functions = self.traces.functions;
        let layout: &Layout = &functions.layouts[id];
        let find = || {
            let is_open: bool = layout.is_public && layout.fields().any(|it| it.is_public);
            let found = functions.mentioning(layout.name(), layout.crate_name(), is_open);
            found
                .into_iter()
                .flat_map(|it| self.within(it, id))
                .collect()
        };
        Rc::clone(self.by_layout.borrow_mut().entry(id).or_insert_with(find))
    }

    fn within(&self, function: &'a Function, id: LayoutId) -> Vec<Store<'a>> {
        let functions = self.traces.functions;
        let is_meant = |of_type: &Type| functions.may_be_layout(function, of_type, id);
        let mut stores: Vec<Store<'a>> = Vec::new();
        let mut change = |point: Point<'a>, place: &Place, definition: Option<Definition<'a>>| {
            let place: &Place = &function.unborrowed(place);
            let all: Vec<Part<'_>> = parts(function.code(), place).collect();
            for (index, part) in all.iter().enumerate() {
                if let &Part::Field(outer, key) = part
                    && is_meant(outer)
                {
                    let key_of = |it: &Part<'_>| {
                        if let Part::Field(_, key) = it {
                            Some(*key)
                        } else {
                            None
                        }
                    };
                    let rest: Option<Vec<Key>> = all[index + 1..].iter().map(key_of).collect();
                    let source = rest
                        .zip(definition)
                        .map_or(Source::Unknown, |it| Source::Assigned(it.0, it.1));
                    stores.push(Store { point, key, source });
                }
            }
        };
        for (point, statement) in function.statements() {
            change(
                point,
                &statement.target,
                Some(Definition::Statement(statement)),
            );
            match &statement.value {
                Value::Reference {
                    place,
                    is_mutable: true,
                } => {
                    let is_inside =
                        |it: Part<'_>| matches!(it, Part::Field(outer, _) if is_meant(outer));
                    if parts(function.code(), &function.unborrowed(place)).any(is_inside)
                        && !function.stays_here(&statement.target)
                    {
                        change(point, place, None);
                    }
                }
                Value::RawPointer(place) => change(point, place, None),
                _ => {}
            }
        }
        for (block, call) in function.calls() {
            if let Some(target) = &call.target {
                change(function.end_of(block), target, Some(Definition::Call(call)));
            }
        }
        for (point, statement) in function.statements() {
            if matches!(statement.value, Value::Other(..))
                && is_meant(function.code().type_at(&statement.target))
                && let Some((_, keys)) = function.fields_of(statement, functions.layouts)
            {
                let fields = keys.into_iter().zip(statement.value.operands());
                stores.extend(fields.map(|(key, it)| Store {
                    point,
                    key,
                    source: Source::Initial(it),
                }));
            }
        }
        stores
    }

    /// The calls in `crate_name` that may change the cell at `home`.
    pub fn cell_writes(&self, home: &Home, crate_name: &str) -> Vec<(Point<'a>, &'a Call)> {
        let functions = self.traces.functions;
        let mut users = functions.mentioning("Cell<", crate_name, false);
        users.extend(functions.mentioning("Atomic", crate_name, false));
        let calls = users.into_iter().flat_map(|function| {
            function
                .calls()
                .map(|(block, call)| (function.end_of(block), call))
        });
        calls
            .filter(|(point, call)| self.may_write(*point, call, home))
            .collect()
    }

    /// Whether a call changes a cell, unless that is surely another one than the cell at `home`.
    pub fn may_write(&self, point: Point<'a>, call: &Call, home: &Home) -> bool {
        let Point {
            function, block, ..
        } = point;
        let Some(receiver) = call.arguments.first() else {
            return false;
        };
        let cell: &Type = pointee(function.code().type_of(receiver));
        let site = self.traces.functions.site(function, block);
        let only_reads: bool = matches!(site.primitive, Some(Primitive::Get | Primitive::With))
            || matches!(
                function.code().type_of(&call.callee).name(),
                "borrow" | "try_borrow" | "with_borrow" | "clone" | "fmt"
            );
        let is_moved: bool = cell == function.code().type_of(receiver);
        if !is_cell(cell) || is_moved || !site.is_library || only_reads {
            return false;
        }
        let own_type: Option<&Type> = self.cell_type(home);
        if own_type.is_some_and(|it| {
            cell.name() != "LocalKey" && !it.resembles(&function.concrete(cell), |_| false)
        }) {
            return false;
        }
        let other: Option<Home> = self
            .traces
            .of_operand(function, receiver)
            .map(|it| it.home());
        // A pointer can lead to any cell, but two cells that are held in place are never one.
        other.is_none_or(|other| other == *home || !self.is_in_place(&other))
    }

    fn is_in_place(&self, home: &Home) -> bool {
        matches!(home, Home::Static(_)) || self.field_type(home).is_some_and(is_cell)
    }

    fn cell_type(&self, home: &Home) -> Option<&'a Type> {
        self.field_type(home)?
            .flatten()
            .into_iter()
            .find(|it| is_cell(it))
    }

    pub fn field_type(&self, home: &Home) -> Option<&'a Type> {
        let &Home::Field(id, key) = home else {
            return None;
        };
        self.traces.functions.field(id, key)?.types.first()
    }
}

pub fn is_cell(of_type: &Type) -> bool {
    of_type.is_in_std()
        && (matches!(of_type.name(), "Cell" | "RefCell" | "LocalKey")
            || of_type.name().starts_with("Atomic"))
}
