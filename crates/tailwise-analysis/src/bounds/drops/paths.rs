//! Runs a function along each of its paths.

use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_program::model::mir::{self, Exit, Operand, Place, Statement};
use tailwise_program::model::types::{Shape, Type};

use super::memory::{Fact, Location, Memory, Step, Value, around, single, with_number};
use crate::bounds::code::{Definition, Function, Functions, Key, Outcomes, literal};
use crate::bounds::data::{Hold, Holding};

/// After so many blocks in all of its runs, a type is given up.
const MAX_BLOCKS: usize = 30_000;
const MAX_FRAMES: usize = 16;

pub struct Paths<'h, 'a> {
    pub functions: &'a Functions<'a>,
    pub holding: &'h Holding<'a>,
    /// The anchors that a run must enter: those of the cycle, and those that are not safe.
    pub followed: FxHashSet<NodeIndex>,
    /// The most drops of a node that have been active at once.
    pub deepest: u64,
    /// The drops that have been started since the last run that failed, each with the levels above it.
    pub drops: FxHashSet<(Value, Type, u64)>,
    blocks_left: usize,
}

/// What is active above a function or a drop.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub frame: usize,
    /// The drops of a node among that.
    pub levels: u64,
    /// No panic is followed in a `Drop`.
    pub is_in_destructor: bool,
}

/// A function that is being run.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub function: &'a Function,
    pub context: Context,
}

/// The ways in which something can end. One without a value is a panic.
pub type Endings = Vec<(Memory, Option<Value>)>;

impl<'h, 'a> Paths<'h, 'a> {
    pub fn new(holding: &'h Holding<'a>, followed: FxHashSet<NodeIndex>) -> Self {
        Self {
            functions: holding.functions,
            holding,
            followed,
            deepest: 0,
            drops: FxHashSet::default(),
            blocks_left: MAX_BLOCKS,
        }
    }

    /// The most drops of a node that are active below an anchor, whatever it is given, or below one that was run before.
    pub fn deepest_from(&mut self, node: NodeIndex) -> Option<u64> {
        self.deepest = 0;
        let is_safe: bool = self.enter_blindly(node, Context::default()).is_some();
        if !is_safe {
            self.drops.clear();
        }
        is_safe.then_some(self.deepest)
    }

    /// Runs an anchor with arguments of which nothing is known.
    pub fn enter_blindly(&mut self, node: NodeIndex, context: Context) -> Option<()> {
        if self.functions.dropped_by(node).is_some() {
            return self.run_glue(node, context);
        }
        let bodies: &'a [Function] = self.functions.of(node);
        (!bodies.is_empty()).then_some(())?;
        bodies.iter().try_for_each(|it| {
            self.run(it, context, Memory::default(), Vec::new())
                .map(drop)
        })
    }

    /// `None` once the run has taken too long.
    pub fn spend(&mut self) -> Option<()> {
        self.blocks_left = self.blocks_left.checked_sub(1)?;
        Some(())
    }

    pub fn is_followed(&self, node: NodeIndex) -> bool {
        self.followed.contains(&self.functions.original(node))
    }

    /// `None` if a path nests too many drops, or cannot be followed.
    pub fn run(
        &mut self,
        function: &'a Function,
        caller: Context,
        mut memory: Memory,
        arguments: Vec<Value>,
    ) -> Option<Endings> {
        let is_in_destructor: bool = caller.is_in_destructor || super::is_destructor(function);
        let context: Context = Context {
            frame: caller.frame + 1,
            is_in_destructor,
            ..caller
        };
        let (frame, blocks) = (Frame { function, context }, &function.code().blocks);
        (context.frame <= MAX_FRAMES && !blocks.is_empty()).then_some(())?;
        for target in self.functions.other_targets(function) {
            if self.is_followed(target.to) {
                self.enter_blindly(target.to, context)?;
            }
        }
        for (local, value) in (1..).zip(arguments) {
            memory.write(&Location::new(context.frame, local), value);
        }
        let mut endings: BTreeSet<(Memory, Option<Value>)> = BTreeSet::new();
        let mut seen: FxHashSet<(usize, Memory)> = FxHashSet::default();
        let mut pending: Vec<(usize, Memory)> = vec![(0, memory)];
        while let Some((block, mut memory)) = pending.pop() {
            memory.keep(context.frame, |it| function.is_live(it, block));
            if !seen.insert((block, memory.clone())) {
                continue;
            }
            self.spend()?;
            for statement in &blocks[block].statements {
                let value: Value = self.evaluate(frame, &mut memory, statement);
                frame.assign(&mut memory, &statement.target, value);
            }
            let terminator: &'a mir::Terminator = &blocks[block].terminator;
            let results: Endings = match &terminator.kind {
                Exit::Switch { operand, cases } => {
                    let next = |(memory, index): (Memory, usize)| {
                        Some((*terminator.successors.get(index)?, memory))
                    };
                    pending.extend(
                        frame
                            .switch(memory, operand, cases)
                            .into_iter()
                            .filter_map(next),
                    );
                    continue;
                }
                Exit::Return => {
                    let result: Value = memory.leave(context.frame);
                    endings.insert((memory, Some(result)));
                    continue;
                }
                Exit::Resume => vec![(memory, None)],
                Exit::Call(call) => self.call(frame, block, memory, call)?,
                Exit::Drop(place) => self.drop_place(frame, block, memory, place)?,
                // No count of nodes overflows.
                Exit::Assert(operand, _)
                    if operand.place().is_some_and(|it| it.as_local().is_some()) =>
                {
                    vec![(memory.clone(), Some(Vec::new())), (memory, None)]
                }
                Exit::Assert(..) | Exit::Goto => vec![(memory, Some(Vec::new()))],
                Exit::Other => terminator.successors.is_empty().then(Vec::new)?,
            };
            for (mut memory, value) in results {
                match (
                    value,
                    terminator.call().map(|it| &it.target),
                    terminator.cleanup(),
                ) {
                    (None, ..) if is_in_destructor => {}
                    (None, _, Some(cleanup)) => pending.push((cleanup, memory)),
                    (value @ None, ..) | (value, Some(None), _) => {
                        memory.leave(context.frame);
                        endings.insert((memory, value));
                    }
                    (Some(value), target, _) => {
                        target
                            .into_iter()
                            .flatten()
                            .for_each(|it| frame.assign(&mut memory, it, value.clone()));
                        pending.extend(
                            terminator
                                .usual_successors()
                                .first()
                                .map(|&it| (it, memory)),
                        );
                    }
                }
            }
        }
        Some(Vec::from_iter(endings))
    }

    fn evaluate(&self, frame: Frame<'a>, memory: &mut Memory, statement: &'a Statement) -> Value {
        let (function, code) = (frame.function, frame.function.code());
        let pointer = |to: Option<Location>, is_mutable: bool| {
            to.map(|to| single(Fact::Pointer { to, is_mutable }))
                .unwrap_or_default()
        };
        if let Some(place) = function.box_read_by(&statement.value) {
            return pointer(
                frame.locate(memory, &place).map(|it| memory.behind(&it)),
                true,
            );
        }
        let mut values: Vec<Value> = statement
            .value
            .operands()
            .iter()
            .map(|it| frame.operand(memory, it))
            .collect();
        if let Some((discriminant, keys)) = function.fields_of(statement, self.functions.layouts) {
            let fields = keys
                .into_iter()
                .zip(values)
                .flat_map(|(key, it)| around(Step::Part(key), it));
            let made: &Type = code.type_at(&statement.target);
            let matters: bool =
                Outcomes::of(made).is_some() || self.holding.hold(function, made) != Hold::No;
            let discriminant = discriminant
                .filter(|_| matters)
                .map(|it| with_number(Key::Discriminant, it));
            return fields.chain(discriminant.unwrap_or_default()).collect();
        }
        match (
            &statement.value,
            statement.value.operands(),
            values.first().map(Vec::as_slice),
        ) {
            (mir::Value::Use(_), ..) => return values.remove(0),
            (mir::Value::Reference { place, is_mutable }, ..) => {
                return pointer(frame.locate(memory, place), *is_mutable);
            }
            (mir::Value::RawPointer(place), ..) => {
                values.push(pointer(frame.locate(memory, place), true))
            }
            (mir::Value::Cast { operand, .. }, ..) if self.is_empty_array(function, operand) => {
                return around(Step::Inside, with_number(Key::Length, 0));
            }
            // A check of a pointer's alignment only looks at its address.
            (mir::Value::Cast { kind, .. }, ..) if kind == "PtrToPtr" => return Vec::new(),
            (mir::Value::Other(name, _), _, Some([(_, Fact::Number(flag))])) if name == "Not" => {
                return single(Fact::Number(flag ^ 1));
            }
            (mir::Value::Other(name, _), [Operand::Copy(place)], _) if name == "discriminant" => {
                let at: Option<Location> = frame
                    .locate(memory, place)
                    .map(|it| it.part(Key::Discriminant));
                if let Some(known) = at.as_ref().and_then(|it| memory.fact(it)) {
                    return single(known.clone());
                }
                let selector = at.zip(self.discriminants(function, code.type_at(place)));
                return selector
                    .map(|it| single(Fact::Selector(it.0, it.1)))
                    .unwrap_or_default();
            }
            _ => {}
        }
        values.iter().for_each(|it| memory.lend(it));
        Vec::new()
    }

    /// Whether the operand is `&[]`, which the compiler makes a constant of.
    fn is_empty_array(&self, function: &'a Function, operand: &Operand) -> bool {
        let is_empty = |body: &&Function| {
            let first: Option<&Statement> = body.code().statements().next();
            first.is_some_and(|it| {
                matches!(
                    body.code().type_at(&it.target),
                    Type::Built(Shape::Array, _)
                ) && matches!(&it.value, mir::Value::Other(_, items) if items.is_empty())
            }) && body.code().statements().count() == 2
        };
        let definitions = operand
            .place()
            .and_then(Place::as_local)
            .map(|it| Vec::from_iter(function.definitions(it)));
        matches!(definitions.as_deref(), Some([(_, Definition::Statement(Statement { value: mir::Value::Use(Operand::Constant(text)), .. }))])
            if matches!(&self.functions.constant(function, text)[..], [only] if is_empty(only)))
    }

    /// Those of an enum that can hold a node. No other is worth a path for each variant.
    fn discriminants(&self, function: &'a Function, of_type: &'a Type) -> Option<Vec<u128>> {
        (self.holding.hold(function, of_type) != Hold::No).then_some(())?;
        let of_type: &Type = &function.concrete(of_type);
        match self.functions.layouts.meant(of_type, &function.crate_name)[..] {
            [id] => Some(
                self.functions.layouts[id]
                    .variants
                    .iter()
                    .map(|it| it.discriminant)
                    .collect(),
            ),
            _ => Outcomes::of(of_type).map(|_| vec![0, 1]),
        }
    }
}

impl Frame<'_> {
    pub fn locate(self, memory: &mut Memory, place: &Place) -> Option<Location> {
        memory.locate(self.context.frame, self.function, place)
    }

    fn assign(self, memory: &mut Memory, place: &Place, value: Value) {
        match self.locate(memory, place) {
            Some(location) => memory.write(&location, value),
            None => memory.lend(&value),
        }
    }

    pub fn operand(self, memory: &mut Memory, operand: &Operand) -> Value {
        let location: Option<Location> = operand.place().and_then(|it| self.locate(memory, it));
        match (operand, location, self.function.code().type_of(operand)) {
            (Operand::Constant(text), ..) if text.parse::<bool>().is_ok() => {
                single(Fact::Number(u128::from(literal(text) == Some(1.0))))
            }
            (_, None, _) => Vec::new(),
            (_, Some(at), Type::Built(shape @ (Shape::Reference | Shape::MutReference), _)) => {
                single(Fact::Pointer {
                    to: memory.behind(&at),
                    is_mutable: *shape == Shape::MutReference,
                })
            }
            (_, Some(at), _) => memory.read(&at),
        }
    }

    /// Each path, with the index of the successor that it takes.
    fn switch(self, mut memory: Memory, operand: &Operand, cases: &[u128]) -> Vec<(Memory, usize)> {
        let index = |number: u128| {
            cases
                .iter()
                .position(|&it| it == number)
                .unwrap_or(cases.len())
        };
        match &self.operand(&mut memory, operand)[..] {
            [(_, Fact::Number(number))] => vec![(memory, index(*number))],
            [(_, Fact::Selector(at, all))] if cases.iter().all(|it| all.contains(it)) => memory
                .cases(at, all.iter().copied())
                .into_iter()
                .map(|it| (it.0, index(it.1)))
                .collect(),
            _ => (0..=cases.len()).map(|it| (memory.clone(), it)).collect(),
        }
    }
}
