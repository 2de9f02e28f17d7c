//! Follows a value backwards through locals, fields, statics and parameters.

use rustc_hash::FxHashSet;
use tailwise_program::model::layouts::LayoutId;
use tailwise_program::model::mir::{Operand, Place, Statement, Value};
use tailwise_program::model::types::Type;

use crate::bounds::code::{
    Arm, Definition, Function, Functions, Input, Key, Outcomes, Part, Point, Primitive, Target,
    literal, parts, pointee,
};
use crate::bounds::counters::numbers::Direction;
use crate::bounds::counters::stores::{Source, Store, is_cell};
use crate::bounds::counters::traces::Home;
use crate::graph::Entry;

use super::{Extreme, Extremes};

/// After so many places, a value counts as unknown.
const MAX_PLACES: usize = 400;
const MAX_KEYS: usize = 4;

/// A place whose values are wanted, and the keys that lead to the number in it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Query<'a> {
    Local(&'a Function, usize, Vec<Key>),
    Field(LayoutId, Key, Vec<Key>),
    /// With the unit whose MIR spells its name.
    Static(usize, String),
}

pub struct Search<'s, 'a> {
    pub extremes: &'s Extremes<'a>,
    pub functions: &'a Functions<'a>,
    pub direction: Direction,
    pub operators: usize,
    /// For a search of where a counter starts: the counter, and the places known to step it.
    pub counter: Option<(Home, &'s FxHashSet<Point<'a>>)>,
    pub found: Extreme<'a>,
    pub seen: FxHashSet<Query<'a>>,
    /// Each with the place that it flows to.
    pub pending: Vec<(Query<'a>, Point<'a>)>,
}

impl<'a> Search<'_, 'a> {
    pub(super) fn finish(mut self) -> Extreme<'a> {
        while let Some((query, point)) = self.pending.pop() {
            match query {
                _ if self.seen.len() > MAX_PLACES => self.unknown(point),
                Query::Local(function, local, keys) => self.local(point, function, local, &keys),
                Query::Field(layout, key, keys) => self.field(point, layout, key, &keys),
                Query::Static(_, name) => self.of_static(point, &name),
            }
        }
        self.found
    }

    pub(super) fn ask(&mut self, query: Query<'a>, point: Point<'a>) {
        if matches!(&query, Query::Local(_, _, keys) | Query::Field(_, _, keys) if keys.len() > MAX_KEYS)
        {
            self.unknown(point);
        } else if self.seen.insert(query.clone()) {
            self.pending.push((query, point));
        }
    }

    pub(super) fn unknown(&mut self, point: Point<'a>) {
        self.found.unknown_at.get_or_insert(point);
    }

    pub(super) fn number(&mut self, point: Point<'a>, value: f64) {
        if self
            .found
            .known
            .is_none_or(|known| (value - known) * self.direction.sign() > 0.0)
        {
            (self.found.known, self.found.set_at) = (Some(value), Some(point));
        }
    }

    pub(super) fn operand(&mut self, point: Point<'a>, operand: &'a Operand, keys: &[Key]) {
        match operand {
            Operand::Move(place) | Operand::Copy(place) => self.place(point, place, keys),
            Operand::Constant(text) => match (
                literal(text),
                self.functions.static_at(point.function, text),
            ) {
                (Some(value), _) => self.number(point, value),
                (_, Some(_)) if text.contains(": *mut ") => self.unknown(point),
                (_, Some(name)) => self.ask(
                    Query::Static(point.function.body.unit, name.to_owned()),
                    point,
                ),
                _ => self.constant(point, text, keys),
            },
            Operand::Function(_) => self.unknown(point),
        }
    }

    pub(super) fn constant(&mut self, point: Point<'a>, text: &str, keys: &[Key]) {
        let bodies: Vec<&Function> = self.functions.constant(point.function, text);
        if bodies.is_empty() {
            self.unknown(point);
        }
        bodies
            .into_iter()
            .for_each(|it| self.ask(Query::Local(it, 0, keys.to_vec()), point));
    }

    pub(super) fn of_static(&mut self, point: Point<'a>, name: &str) {
        let is_key = |it: &&Function| it.local_type(0).name() == "LocalKey";
        match self
            .functions
            .constant(point.function, name)
            .into_iter()
            .find(is_key)
        {
            None => self.constant(point, name, &[]),
            // `thread_local!` writes the first value as an item inside the key.
            Some(key) => {
                let is_first = |it: &&Function| {
                    it.body.names.starts_with(&key.body.names)
                        && it.code().parameters == 0
                        && is_cell(it.local_type(0))
                        && !is_key(it)
                };
                let all = self.functions.mentioning("Cell<", &key.crate_name, false);
                let firsts: Vec<&Function> = all.into_iter().filter(is_first).collect();
                if firsts.is_empty() {
                    self.unknown(point);
                }
                firsts
                    .into_iter()
                    .for_each(|it| self.ask(Query::Local(it, 0, Vec::new()), point));
            }
        }
        self.cell_writes(
            &Home::Static(name.to_owned()),
            &point.function.crate_name,
            &[],
        );
    }

    pub(super) fn place(&mut self, point: Point<'a>, place: &Place, keys: &[Key]) {
        let function: &Function = point.function;
        let place: &Place = &function.unborrowed(place);
        let mut keys: Vec<Key> = keys.to_vec();
        for part in Vec::from_iter(parts(function.code(), place))
            .into_iter()
            .rev()
        {
            match part {
                Part::Deref(_) => {}
                Part::Field(outer, key)
                    if Key::tag(outer).is_none() || matches!(outer, Type::Anonymous(_)) =>
                {
                    keys.insert(0, key)
                }
                Part::Field(outer, key) => {
                    return match self.functions.layouts.meant(outer, &function.crate_name)[..] {
                        [layout] => self.ask(Query::Field(layout, key, keys), point),
                        _ => self.unknown(point),
                    };
                }
                Part::Element => return self.unknown(point),
            }
        }
        self.ask(Query::Local(function, place.local, keys), point);
    }

    pub(super) fn field(&mut self, point: Point<'a>, layout: LayoutId, key: Key, keys: &[Key]) {
        let home: Home = Home::Field(layout, key);
        for Store { point, source, .. } in self
            .extremes
            .stores
            .of(layout)
            .iter()
            .filter(|it| it.key == key)
        {
            match source {
                Source::Initial(operand) => self.operand(*point, operand, keys),
                _ if self.is_setter(*point, &home) => {
                    _ = self
                        .found
                        .setters
                        .insert(self.functions.name(point.function))
                }
                Source::Assigned(part, definition) => {
                    self.definition(*point, *definition, part, keys)
                }
                Source::Unknown => self.unknown(*point),
            }
        }
        let (owner, Some(field)) = (
            &self.functions.layouts[layout],
            self.functions.field(layout, key),
        ) else {
            return self.unknown(point);
        };
        if field.types.iter().flat_map(Type::flatten).any(is_cell) {
            self.cell_writes(&home, owner.crate_name(), keys);
        }
        if owner.is_public
            && field.is_public
            && self.functions.is_checked_library(owner.crate_name())
        {
            self.found
                .setters
                .insert(format!("{}.{}", owner.name(), field.name));
        }
    }

    /// Whether a store is in a public function that only a library's callers call, and that only stores.
    pub(super) fn is_setter(&self, point: Point<'a>, home: &Home) -> bool {
        let function: &Function = point.function;
        let reads = |it: &Operand| {
            self.extremes
                .traces
                .of_operand(function, it)
                .is_some_and(|it| it.home() == *home)
        };
        let Some(node) = function
            .node
            .filter(|&it| self.functions.calls[it].entry == Some(Entry::Public))
        else {
            return false;
        };
        self.functions.callers(node).0.is_empty()
            && self.functions.component(node).is_empty()
            && !function
                .code()
                .statements()
                .flat_map(|it| it.value.operands())
                .any(reads)
    }

    pub(super) fn cell_writes(&mut self, home: &Home, crate_name: &str, keys: &[Key]) {
        for (point, call) in self.extremes.stores.cell_writes(home, crate_name) {
            let operand: Option<&Operand> = call.arguments.get(1);
            match (
                self.functions.site(point.function, point.block).primitive,
                operand,
            ) {
                (Some(Primitive::Set), Some(value)) => {
                    self.found.is_overwritten = true;
                    self.operand(point, value, keys);
                }
                (Some(Primitive::Fetch(operator)), Some(amount)) => {
                    self.arithmetic(point, operator, None, amount)
                }
                _ => {
                    self.found.is_overwritten = true;
                    self.unknown(point);
                }
            }
        }
    }

    pub(super) fn local(
        &mut self,
        user: Point<'a>,
        function: &'a Function,
        local: usize,
        keys: &[Key],
    ) {
        let of_type: &Type = function.local_type(local);
        let is_own_cell = || {
            is_cell(of_type) && function.code().statements().any(|it| {
            matches!(&it.value, Value::Reference { place, .. } if place.local == local)
        })
        };
        // Only its own body can change a closure.
        let is_lent: bool =
            function.is_lent(local) && (local == 1 || !matches!(of_type, Type::Anonymous(_)));
        if is_lent || is_own_cell() || function.code().blocks.is_empty() {
            return self.unknown(user);
        }
        for (point, definition) in function.definitions(local) {
            let target: Option<&Place> = match definition {
                Definition::Statement(statement) => Some(&statement.target),
                Definition::Call(call) => call.target.as_ref(),
            };
            let key_of = |it: Part<'_>| {
                if let Part::Field(_, key) = it {
                    Some(key)
                } else {
                    None
                }
            };
            match target.and_then(|it| {
                parts(function.code(), it)
                    .map(key_of)
                    .collect::<Option<Vec<Key>>>()
            }) {
                Some(part) => self.definition(point, definition, &part, keys),
                None => self.unknown(point),
            }
        }
        let is_written_through = |it: &Statement| {
            let lent = match &it.value {
                Value::Reference {
                    place,
                    is_mutable: true,
                }
                | Value::RawPointer(place) => Some(place),
                _ => None,
            };
            let is_in_it = |place: &Place| {
                place.local == local
                    && !place.projections.is_empty()
                    && (parts(function.code(), place).find_map(Part::key))
                        .is_none_or(|key| keys.first().is_none_or(|it| *it == key))
            };
            lent.into_iter().chain([&it.target]).any(is_in_it)
        };
        // A closure can change what it has captured by value.
        if matches!(of_type, Type::Built(..))
            && !of_type.is_aggregate()
            && function.code().statements().any(is_written_through)
        {
            self.unknown(user);
        }
        if (1..=function.code().parameters).contains(&local) {
            self.parameter(user, function, local, keys);
        }
    }

    pub(super) fn parameter(
        &mut self,
        user: Point<'a>,
        function: &'a Function,
        local: usize,
        keys: &[Key],
    ) {
        let Some(node) = function.node else {
            return self.unknown(user);
        };
        if let (1, true, Type::Anonymous(name)) = (
            local,
            function.body.is_anonymous(),
            pointee(function.local_type(1)),
        ) {
            for maker in self.functions.mentioning(name, &function.crate_name, false) {
                let makes = |it: &(Point<'a>, &Statement)| {
                    matches!(it.1.value, Value::Closure(_))
                        && matches!(maker.code().type_at(&it.1.target), Type::Anonymous(it) if it == name)
                };
                maker
                    .statements()
                    .filter(makes)
                    .for_each(|(point, it)| self.statement(point, it, keys));
            }
            // The state of a coroutine also has its variables.
            return if name.starts_with("closure") {
            } else {
                self.unknown(user)
            };
        }
        let (callers, entry) = self.functions.callers(node);
        match entry {
            Some(Entry::Public) => {
                self.found.setters.insert(self.functions.name(function));
                self.found.is_argument |=
                    !self.seen.iter().any(|it| matches!(it, Query::Field(..)));
            }
            None if !callers.is_empty() => {}
            _ => self.unknown(user),
        }
        for caller in callers {
            if self.functions.of(caller).is_empty() {
                self.unknown(user);
            }
            for caller in self.functions.of(caller) {
                self.arguments(user, caller, function, local, keys);
            }
        }
    }

    /// What `caller` gives `callee` as the parameter `local`.
    pub(super) fn arguments(
        &mut self,
        user: Point<'a>,
        caller: &'a Function,
        callee: &'a Function,
        local: usize,
        keys: &[Key],
    ) {
        let is_meant = |it: &&Target| Some(self.functions.original(it.to)) == callee.node;
        let mut sites: Vec<(usize, bool)> = Vec::new();
        for block in 0..caller.code().blocks.len() {
            sites.extend(
                self.functions
                    .site(caller, block)
                    .targets
                    .iter()
                    .filter(is_meant)
                    .map(|it| (block, it.is_callee)),
            );
        }
        if self
            .functions
            .other_targets(caller)
            .iter()
            .any(|it| is_meant(&it))
        {
            self.unknown(user);
        }
        for (block, is_callee) in sites {
            let point: Point<'a> = caller.end_of(block);
            let arguments: &[Operand] = caller.code().blocks[block]
                .terminator
                .call()
                .map_or(&[], |it| &it.arguments);
            let Some(position) = (local - 1).checked_sub(callee.body.is_anonymous().into()) else {
                return self.unknown(point);
            };
            let source: Option<(&Operand, Option<Key>)> =
                match self.functions.site(caller, block).primitive {
                    Some(Primitive::Call) => arguments
                        .get(1)
                        .map(|it| (it, Some(Key::Field(position as u32)))),
                    Some(Primitive::With) => arguments.first().map(|it| (it, None)),
                    Some(Primitive::Choice(Arm(Input::Called(_), _), _)) => {
                        Outcomes::of(caller.code().type_of(&arguments[0]))
                            .map(|it| (&arguments[0], Some(it.variant(true).0)))
                    }
                    _ => arguments
                        .get(local - 1)
                        .filter(|_| is_callee)
                        .map(|it| (it, None)),
                };
            match source {
                Some((operand, key)) => {
                    self.operand(point, operand, &[key.as_slice(), keys].concat())
                }
                None => self.unknown(point),
            }
        }
    }
}
