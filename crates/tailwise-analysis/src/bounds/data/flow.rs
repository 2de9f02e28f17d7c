//! The heights of the values in one function.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use tailwise_program::model::mir::{Exit, Place, Projection};
use tailwise_program::model::types::{Shape, Type};

use super::chains::{Count, Step};
use super::family::{Family, Hold, Holding};
use super::height::{Base, ENDLESS, Height};
use super::held::{Given, Held, Owner, Summary};
use crate::bounds::Growth;
use crate::bounds::code::{Definition, Function, Part, Point, parts, pointee};

/// After so many changes to the state at a loop's head, what still grows gets no end.
const MAX_EXACT_CHANGES: u32 = 3;
/// More than this is no growth from round to round, but another operand, which must not be multiplied by the limit.
const MAX_GAIN_OF_A_STEP: i64 = 3;

#[derive(Clone, Default, PartialEq)]
pub struct State<'a> {
    pub locals: BTreeMap<usize, Held<'a>>,
    /// The least height of a parameter, where a match has shown it.
    pub floors: BTreeMap<usize, i64>,
}

/// What the loops of a function do to heights.
#[derive(Default)]
pub struct Loops<'a> {
    /// For each count, the levels that it allows them to add, and one of its tests.
    pub forgiven: BTreeMap<Count, (i64, Point<'a>)>,
    /// Whether any of that is on top of a parameter.
    pub raises_parameter: bool,
    /// By the head of each other loop, the locals that get higher. They are noted only in place of widening.
    pub growing: BTreeMap<usize, BTreeSet<usize>>,
}

pub struct Flow<'f, 'a> {
    pub holding: &'f Holding<'a>,
    pub function: &'a Function,
    /// The summary of a callee, as far as it is known.
    pub summary_of: &'f mut dyn FnMut(&'a Function) -> Summary<'a>,
    pub summary: Summary<'a>,
    pub given: Given<'a>,
    /// That of all that the function lends to a formatter.
    pub formatted: Height<'a>,
    pub state: State<'a>,
    pub point: Point<'a>,
}

impl<'a> State<'a> {
    /// Takes back what the heights have gained since `before`, and returns that for each local.
    fn forgive(&mut self, before: &Self, most: i64) -> Vec<(usize, i64)> {
        let lower = |(local, held): (&usize, &mut Held<'a>)| {
            let gain: i64 = held.height.forgive(&before.locals.get(local)?.height, most);
            (gain > 0).then_some((*local, gain))
        };
        self.locals.iter_mut().filter_map(lower).collect()
    }

    fn join(&mut self, other: &Self, widens: bool) {
        for (local, held) in &other.locals {
            let own: &mut Held<'a> = self.locals.entry(*local).or_default();
            if widens {
                own.widen(held, Growth::Loop)
            } else {
                own.raise(held)
            }
        }
        self.floors.retain(|local, floor| {
            other
                .floors
                .get(local)
                .map(|it| *floor = *it.min(floor))
                .is_some()
        });
    }
}

impl<'f, 'a> Flow<'f, 'a> {
    pub fn of(
        holding: &'f Holding<'a>,
        function: &'a Function,
        summary_of: &'f mut dyn FnMut(&'a Function) -> Summary<'a>,
        steps: &[Step<'a>],
        lists_loops: bool,
    ) -> (Summary<'a>, Given<'a>, Loops<'a>) {
        let mut flow: Self = Self {
            holding,
            function,
            summary_of,
            summary: Summary::default(),
            given: FxHashMap::default(),
            formatted: Height::default(),
            state: State::default(),
            point: Point {
                function,
                block: 0,
                statement: 0,
            },
        };
        for local in 1..=function.code().parameters {
            let held: Held<'a> = Held {
                targets: [(Owner::Parameter(local), 0)].into(),
                ..Held::with(Height::of(Base::Parameter(local), 0))
            };
            flow.set(local, flow.arrived(held, function.local_type(local)));
            flow.state.floors.extend(
                holding
                    .is_node(function, local)
                    .then(|| (local, holding.least_height())),
            );
        }
        let loops: Loops<'a> = flow.run(steps, lists_loops);
        flow.other_calls();
        (flow.summary, flow.given, loops)
    }

    fn run(&mut self, steps: &[Step<'a>], lists_loops: bool) -> Loops<'a> {
        let mut loops: Loops<'a> = Loops::default();
        let mut at_steps: FxHashMap<usize, State<'a>> = FxHashMap::default();
        let function: &'a Function = self.function;
        let blocks = &function.code().blocks;
        let mut states: FxHashMap<usize, (State<'a>, u32)> =
            FxHashMap::from_iter([(0, (self.state.clone(), 0))]);
        let mut pending: BTreeSet<(usize, usize)> =
            BTreeSet::from_iter((!blocks.is_empty()).then_some((0, 0)));
        while let Some((_, block)) = pending.pop_first() {
            self.state = states[&block].0.clone();
            for (statement, each) in blocks[block].statements.iter().enumerate() {
                self.point = Point {
                    function,
                    block,
                    statement,
                };
                let value: Held<'a> = self.evaluate(each);
                self.write(&each.target, value);
            }
            self.point = function.end_of(block);
            match &blocks[block].terminator.kind {
                Exit::Call(call) => {
                    let value: Held<'a> = self.call(call);
                    match &call.target {
                        Some(target) => self.write(target, value),
                        None => self.finish(value),
                    }
                }
                Exit::Drop(place) => self.drop_place(place),
                Exit::Return => self.finish(self.state.locals.get(&0).cloned().unwrap_or_default()),
                _ => {}
            }
            for &next in &blocks[block].terminator.successors {
                let mut state: State<'a> = self.state.clone();
                state
                    .locals
                    .retain(|&local, _| function.is_live(local, next));
                if let Some(step) = steps
                    .iter()
                    .find(|it| (it.test.block, it.passed) == (block, next))
                {
                    let before: &mut State<'a> = at_steps.entry(block).or_default();
                    for (local, gain) in state.forgive(before, MAX_GAIN_OF_A_STEP) {
                        let own = loops.forgiven.entry(step.count).or_insert((0, step.test));
                        own.0 = own.0.max(gain.saturating_mul(step.limit).min(ENDLESS));
                        loops.raises_parameter |= state.locals[&local]
                            .height
                            .terms()
                            .any(|it| matches!(it.0, Base::Parameter(_)));
                    }
                    before.join(&state, false);
                }
                let is_news: bool = match states.get_mut(&next) {
                    None => states.insert(next, (state, 0)).is_none(),
                    Some((known, changes)) => {
                        let (before, is_loop): (State<'a>, bool) =
                            (known.clone(), function.order(next) <= function.order(block));
                        let widens: bool = is_loop && *changes >= MAX_EXACT_CHANGES;
                        if widens && lists_loops {
                            for (local, _) in state.forgive(known, ENDLESS / 2) {
                                loops.growing.entry(next).or_default().insert(local);
                            }
                        }
                        known.join(&state, widens);
                        *changes += u32::from(is_loop && *known != before);
                        *known != before
                    }
                };
                pending.extend(is_news.then(|| (function.order(next), next)));
            }
        }
        loops
    }

    fn finish(&mut self, mut result: Held<'a>) {
        result
            .targets
            .retain(|owner, _| !matches!(owner, Owner::Local(_)));
        self.summary.result.raise(&Held {
            targets: result.targets.clone(),
            ..Held::with(result.whole())
        });
    }

    /// A value from another function, where what its closures have captured is not told apart.
    pub fn arrived(&self, mut held: Held<'a>, of_type: &'a Type) -> Held<'a> {
        let is_open = |it: &Type| {
            matches!(
                it,
                Type::Anonymous(_) | Type::Member { .. } | Type::Built(Shape::Impl, _)
            ) || it.name().starts_with('{')
        };
        if !held.height.is_empty()
            && self
                .function
                .concrete(of_type)
                .flatten()
                .into_iter()
                .any(is_open)
        {
            held.captured.raise(&held.height.clone());
        }
        self.typed(held, of_type)
    }

    /// What is left of `held` in a value of this type.
    pub fn typed(&self, mut held: Held<'a>, of_type: &'a Type) -> Held<'a> {
        match self.holding.hold(self.function, of_type) {
            Hold::No => return Held::default(),
            Hold::Owned => {}
            Hold::Shared => held.raise(&Held::unknown()),
        }
        if !self.holding.lends(self.function, of_type)
            && self.holding.hold(self.function, of_type) != Hold::Shared
        {
            held.targets.clear();
        }
        held
    }

    fn set(&mut self, local: usize, held: Held<'a>) {
        match held == Held::default() {
            true => self.state.locals.remove(&local),
            false => self.state.locals.insert(local, held),
        };
    }

    /// What is at a place, with the targets of a pointer to it.
    pub fn at(&mut self, place: &'a Place) -> Held<'a> {
        let function: &'a Function = self.function;
        let mut held: Held<'a> = self
            .state
            .locals
            .get(&place.local)
            .cloned()
            .unwrap_or_default();
        held.targets.entry(Owner::Local(place.local)).or_insert(0);
        for part in parts(function.code(), place) {
            match part {
                Part::Deref(pointer @ Type::Built(Shape::Pointer | Shape::MutPointer, _))
                    if !self.is_in_box(place.local) =>
                {
                    held = self.typed(held, pointer);
                }
                Part::Field(outer, _) if self.may_be_node(outer) => {
                    if self.holding.is_member(outer, &function.crate_name) {
                        self.note_floor(
                            &held.height,
                            self.holding.hold(function, function.code().type_at(place)) != Hold::No,
                        );
                        held.height = held.whole().lowered();
                        held.captured = Height::default();
                    }
                    held = held.opened(1);
                }
                Part::Field(Type::Anonymous(_), _) => held.height = held.whole(),
                _ => {}
            }
        }
        held
    }

    fn is_in_box(&self, local: usize) -> bool {
        let mut definitions = self.function.definitions(local).peekable();
        definitions.peek().is_some()
            && definitions.all(|it| matches!(it.1, Definition::Statement(it) if self.function.box_read_by(&it.value).is_some()))
    }

    pub fn may_be_node(&self, of_type: &Type) -> bool {
        matches!(self.holding.family, Family::Type(id) if self.holding.functions.may_be_layout(self.function, of_type, id))
    }

    /// A node of this height is being looked at, so a parameter that it comes from is at least as high.
    pub fn note_floor(&mut self, height: &Height<'a>, has_children: bool) {
        if let [(Base::Parameter(local), offset)] = Vec::from_iter(height.terms())[..] {
            let floor: i64 = i64::from(has_children) - offset.levels;
            self.state
                .floors
                .entry(local)
                .and_modify(|it| *it = floor.max(*it))
                .or_insert(floor);
        }
    }

    /// Puts a constant in terms of a parameter that is as high, so that a copy is no higher than its original.
    pub fn relative(&self, height: &Height<'a>) -> Height<'a> {
        let is_recursive: bool = self
            .function
            .node
            .is_some_and(|it| !self.holding.functions.component(it).is_empty());
        height.substitute(|base, offset| {
            let mut floors = self
                .state
                .floors
                .iter()
                .filter(|it| is_recursive && base == Base::Zero && *it.1 >= offset.levels);
            floors
                .next()
                .map_or(Height::term(base, offset), |(&local, floor)| {
                    Height::of(Base::Parameter(local), offset.levels - floor)
                })
        })
    }

    pub fn write(&mut self, place: &'a Place, value: Held<'a>) {
        let of_type: &'a Type = self.function.code().type_at(place);
        let is_box: bool = place.as_local().is_some_and(|it| {
            matches!(self.function.code().blocks[self.point.block].statements.get(self.point.statement), Some(own) if self.function.box_read_by(&own.value).is_some()) && it == place.local
        });
        let value: Held<'a> = if is_box && self.holding.hold(self.function, of_type) != Hold::No {
            value
        } else {
            self.typed(value, of_type)
        };
        if let Some(local) = place.as_local() {
            return self.set(local, value);
        }
        let mut pointer: Held<'a> = self.at(place);
        if !place.projections.contains(&Projection::Deref) {
            pointer
                .targets
                .retain(|owner, _| *owner == Owner::Local(place.local));
        }
        self.store(&pointer, &value, self.holding.lends(self.function, of_type));
    }

    /// Puts `value` wherever `pointer` leads. With `keeps_pointers`, those in it are kept there too.
    pub fn store(&mut self, pointer: &Held<'a>, value: &Held<'a>, keeps_pointers: bool) {
        let any: Height<'a> = Height::of(Base::Any, 0);
        let escapes: bool = keeps_pointers
            && pointer
                .targets
                .keys()
                .any(|it| !matches!(it, Owner::Local(_)));
        let lost = value
            .targets
            .iter()
            .filter(|_| escapes)
            .map(|it| (it, any.clone(), false));
        for ((&owner, &depth), height, is_value) in pointer
            .targets
            .iter()
            .map(|it| (it, value.whole(), true))
            .chain(lost)
        {
            let placed: Height<'a> = height.placed(depth, self.point);
            if depth > 0 {
                self.summary.peak.raise(&placed);
            }
            match owner {
                _ if placed.is_empty() && !(is_value && keeps_pointers) => {}
                Owner::Local(local) => {
                    let of_type: &'a Type = self.function.local_type(local);
                    let targets = if is_value && keeps_pointers {
                        value.targets.clone()
                    } else {
                        BTreeMap::new()
                    };
                    let is_closure: bool = matches!(pointee(of_type), Type::Anonymous(_));
                    let captured: Height<'a> = if is_closure || !value.captured.is_empty() {
                        placed.clone()
                    } else {
                        Height::default()
                    };
                    let added: Held<'a> = Held {
                        height: if is_closure {
                            Height::default()
                        } else {
                            placed
                        },
                        captured,
                        targets,
                    };
                    self.state.locals.entry(local).or_default().raise(&added);
                }
                Owner::Parameter(local) => {
                    self.summary.stored.entry(local).or_default().raise(&placed)
                }
                Owner::Elsewhere => {}
            }
        }
    }

    fn drop_place(&mut self, place: &'a Place) {
        let mut held: Held<'a> = self.at(place);
        held.targets = self
            .state
            .locals
            .get(&place.local)
            .map(|it| it.targets.clone())
            .unwrap_or_default();
        let held: Held<'a> = self.typed(held, self.function.code().type_at(place));
        for target in &self
            .holding
            .functions
            .site(self.function, self.point.block)
            .targets
        {
            self.dropped(target, &held);
        }
    }
}
