//! Where each local of a function comes from, as a path from a parameter or a static.
//!
//! ```text
//! fn enter(&mut self) { let depth = self.state.depth.get() + 1; }      depth: 1, *, state, depth, cell
//! ```
//!
//! A trace only suggests what to try as a counter, and tells one cell from another.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tailwise_program::model::layouts::LayoutId;
use tailwise_program::model::mir::{Call, Operand, Place, Value};
use tailwise_program::model::types::{Shape, Type};

use crate::bounds::code::{Arm, Function, Functions, Input, Key, Part, Primitive, parts, pointee};

const MAX_STEPS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trace {
    pub start: Start,
    pub steps: Vec<Step>,
    /// The last field on the way, of a type outside std.
    pub field: Option<(LayoutId, Key)>,
    /// How many references lead from the local to that place.
    borrows: usize,
    /// Whether the local is computed from the place, so that its own parts are not the place's.
    is_computed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Start {
    Parameter(usize),
    Static(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// With the tag of the value that has the field.
    Field(Key, Option<Key>),
    /// Through a `&mut`.
    Pointer,
    /// Through any other reference.
    Shared,
    Cell,
}

/// What a counter is, for all functions alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Home {
    Parameter,
    Field(LayoutId, Key),
    Static(String),
}

/// Those of one function's locals.
pub struct Locals(Vec<Option<Trace>>);

pub struct Traces<'a> {
    pub functions: &'a Functions<'a>,
    known: RefCell<FxHashMap<&'a Function, Rc<Locals>>>,
}

impl Trace {
    fn at(start: Start, borrows: usize) -> Self {
        Self {
            start,
            steps: Vec::new(),
            field: None,
            borrows,
            is_computed: false,
        }
    }

    pub fn home(&self) -> Home {
        match (&self.start, self.field) {
            (_, Some((layout, key))) => Home::Field(layout, key),
            (Start::Static(name), None) => Home::Static(name.clone()),
            (Start::Parameter(_), None) => Home::Parameter,
        }
    }

    pub fn is_in_cell(&self) -> bool {
        self.steps.contains(&Step::Cell)
    }

    /// The place alone.
    pub fn bare(&self) -> Self {
        Self {
            borrows: 0,
            is_computed: false,
            ..self.clone()
        }
    }

    pub fn then(mut self, step: Step) -> Self {
        match step {
            _ if self.is_computed => {}
            Step::Pointer | Step::Shared if self.borrows > 0 => self.borrows -= 1,
            _ => self.steps.push(step),
        }
        self
    }

    /// A callee's trace, for the caller that gives it `self` as the parameter that it starts at.
    pub fn followed_by(self, inner: &Self) -> Self {
        let whole: Self = inner.steps.iter().fold(self, |it, &step| it.then(step));
        Self {
            field: inner.field.filter(|_| !whole.is_computed).or(whole.field),
            borrows: whole.borrows + inner.borrows,
            is_computed: whole.is_computed || inner.is_computed,
            ..whole
        }
    }

    fn borrowed(self) -> Self {
        Self {
            borrows: self.borrows + 1,
            ..self
        }
    }

    fn computed(self) -> Self {
        Self {
            is_computed: true,
            ..self
        }
    }
}

impl<'a> Traces<'a> {
    pub fn new(functions: &'a Functions<'a>) -> Self {
        Self {
            functions,
            known: RefCell::default(),
        }
    }

    pub fn of_operand(&self, function: &'a Function, operand: &Operand) -> Option<Trace> {
        self.operand(function, &self.locals(function), operand)
    }

    /// That of the number that a call reads or changes, if it is a primitive that does.
    pub fn of_subject(&self, function: &'a Function, block: usize, call: &Call) -> Option<Trace> {
        self.subject(function, &self.locals(function), block, call)
    }

    pub fn of_place(&self, function: &'a Function, place: &Place) -> Option<Trace> {
        self.place(function, &self.locals(function), place)
    }

    fn locals(&self, function: &'a Function) -> Rc<Locals> {
        self.locals_within(function, true)
    }

    /// With `follows_calls`, a getter's result has a trace too.
    fn locals_within(&self, function: &'a Function, follows_calls: bool) -> Rc<Locals> {
        if let Some(known) = self.known.borrow().get(function) {
            return Rc::clone(known);
        }
        let code = function.code();
        let parameter = |local: usize| {
            (1..=code.parameters)
                .contains(&local)
                .then(|| Trace::at(Start::Parameter(local), 0))
        };
        let mut locals: Locals = Locals((0..code.locals.len()).map(parameter).collect());
        let mut blocks: Vec<usize> = (0..code.blocks.len()).collect();
        blocks.sort_by_key(|&it| function.order(it));
        for index in blocks {
            let block = &code.blocks[index];
            for statement in &block.statements {
                if let Some(local) = statement
                    .target
                    .as_local()
                    .filter(|&it| locals.0[it].is_none())
                {
                    locals.0[local] = self.value(function, &locals, &statement.value);
                }
            }
            if let Some(call) = block.terminator.call()
                && let Some(local) = call.target.as_ref().and_then(Place::as_local)
                && locals.0[local].is_none()
            {
                locals.0[local] = (self.subject(function, &locals, index, call)).or_else(|| {
                    self.result(function, &locals, index, call)
                        .filter(|_| follows_calls)
                });
            }
        }
        let locals: Rc<Locals> = Rc::new(locals);
        self.known
            .borrow_mut()
            .extend(follows_calls.then(|| (function, Rc::clone(&locals))));
        locals
    }

    fn value(&self, function: &'a Function, locals: &Locals, value: &Value) -> Option<Trace> {
        let first = || {
            value
                .operands()
                .iter()
                .find_map(|it| self.operand(function, locals, it))
        };
        match value {
            Value::Cast { .. } if function.box_read_by(value).is_some() => {
                Some(first()?.borrowed())
            }
            Value::Use(_) | Value::Cast { .. } => first(),
            Value::Reference { place, .. } | Value::RawPointer(place) => {
                Some(self.place(function, locals, place)?.borrowed())
            }
            Value::Other(name, _) => match name.trim_end_matches("WithOverflow") {
                "Add" | "Sub" | "Div" | "Shr" | "Not" => Some(first()?.computed()),
                "PtrMetadata" => Some(
                    first()?
                        .then(Step::Shared)
                        .then(Step::Field(Key::Length, None))
                        .computed(),
                ),
                "discriminant" => Some(
                    first()?
                        .then(Step::Field(Key::Discriminant, None))
                        .computed(),
                ),
                _ => None,
            },
            Value::Closure(_) => None,
        }
    }

    fn subject(
        &self,
        function: &'a Function,
        locals: &Locals,
        block: usize,
        call: &Call,
    ) -> Option<Trace> {
        let receiver: &Operand = call.arguments.first()?;
        let first: Trace = self.operand(function, locals, receiver)?;
        let behind = |it: Trace| it.then(deref(function.code().type_of(receiver)));
        Some(match self.functions.site(function, block).primitive? {
            Primitive::Deref => behind(first).borrowed(),
            Primitive::Same if matches!(function.code().type_of(receiver), Type::Built(..)) => {
                behind(first)
            }
            Primitive::Same => first,
            Primitive::Arithmetic(..) | Primitive::Choice(Arm(Input::Payload, _), _) => {
                first.computed()
            }
            Primitive::Length | Primitive::IsEmpty | Primitive::Push => behind(first)
                .then(Step::Field(Key::Length, None))
                .computed(),
            Primitive::Get | Primitive::Set | Primitive::Fetch(_) | Primitive::With => {
                behind(first).then(Step::Cell)
            }
            Primitive::Borrow => behind(first).then(Step::Cell),
            _ => return None,
        })
    }

    fn result(
        &self,
        function: &'a Function,
        locals: &Locals,
        block: usize,
        call: &Call,
    ) -> Option<Trace> {
        let target = self.functions.site(function, block).only_target()?;
        let is_getter = |it: &&Function| target.is_callee && it.code().blocks.len() <= 4;
        let callee: &Function = self.functions.of(target.to).first().filter(is_getter)?;
        let is_plain: bool = callee
            .calls()
            .all(|it| self.functions.site(callee, it.0).targets.is_empty());
        let inner: Trace = is_plain
            .then(|| self.locals_within(callee, false))?
            .0
            .first()?
            .clone()?;
        match inner.start {
            Start::Parameter(local) => Some(
                self.operand(function, locals, call.arguments.get(local - 1)?)?
                    .followed_by(&inner),
            ),
            Start::Static(_) => Some(inner),
        }
    }

    fn operand(&self, function: &'a Function, locals: &Locals, operand: &Operand) -> Option<Trace> {
        match operand {
            Operand::Constant(text) => Some(Trace::at(
                Start::Static(self.functions.static_at(function, text)?.to_owned()),
                1,
            )),
            _ => self.place(function, locals, operand.place()?),
        }
    }

    fn place(&self, function: &Function, locals: &Locals, place: &Place) -> Option<Trace> {
        let mut trace: Trace = locals.0.get(place.local)?.clone()?;
        for part in parts(function.code(), place) {
            trace = match part {
                Part::Element => return None,
                Part::Deref(pointer) => trace.then(deref(pointer)),
                Part::Field(outer, key) => {
                    if let ([layout], false) = (
                        &self.functions.layouts.meant(outer, &function.crate_name)[..],
                        trace.is_computed,
                    ) {
                        trace.field = Some((*layout, key));
                    }
                    trace.then(Step::Field(key, Key::tag(outer)))
                }
            };
        }
        (trace.steps.len() <= MAX_STEPS).then_some(trace)
    }
}

fn deref(pointer: &Type) -> Step {
    if is_mutable_pointer(pointer) {
        Step::Pointer
    } else {
        Step::Shared
    }
}

/// Nothing can change the length of a slice, which is all that is followed of one.
pub fn is_mutable_pointer(pointer: &Type) -> bool {
    matches!(pointer, Type::Built(Shape::MutReference, _)) && !is_slice(pointee(pointer))
}

pub fn is_slice(of_type: &Type) -> bool {
    matches!(of_type, Type::Built(Shape::Slice, _)) || of_type.as_parameter() == Some("str")
}
