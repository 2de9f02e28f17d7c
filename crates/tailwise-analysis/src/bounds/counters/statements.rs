//! What each statement and each terminator does to a state.

use rustc_hash::FxHashSet;
use tailwise_program::model::mir::{self, Block, Exit, Operand, Statement};
use tailwise_program::model::types::Type;

use super::machine::Machine;
use super::numbers::{Direction, Interval, Number};
use super::seeds::COMPARISONS;
use super::state::{State, Test};
use super::traces::{Home, is_mutable_pointer};
use super::values::{Root, Value};
use crate::bounds::code::{Definition, Function, Key, Outcomes, Point, integer_bits, literal};

/// The states after a step, each with the value that it gives.
pub type Results<'a> = Vec<(State<'a>, Value)>;

/// Only a counter with fewer bits than this can go all the way round.
const WIDE: u32 = 32;

impl<'a> Machine<'a> {
    pub fn run_block(&mut self, state: State<'a>) {
        let function: &'a Function = self.function();
        let block: &'a Block = &function.code().blocks[self.current.block];
        let mut states: Vec<State<'a>> = vec![state];
        for (index, statement) in block.statements.iter().enumerate() {
            let point: Point<'a> = Point {
                statement: index,
                ..self.point()
            };
            let results: Results<'a> = states
                .into_iter()
                .flat_map(|it| self.evaluate(it, point, statement))
                .collect();
            let assign = |(mut state, value): (State<'a>, Value)| {
                state.write(function, &statement.target, value);
                state
            };
            states = results.into_iter().map(assign).collect();
        }
        // After a panic nothing is followed, so a call on the way out counts as unknown.
        let next: Option<usize> = block.terminator.usual_successors().first().copied();
        for mut state in states {
            let results: Results<'a> = match &block.terminator.kind {
                Exit::Return => {
                    self.finish(state);
                    continue;
                }
                Exit::Switch { operand, cases } => {
                    self.switch(state, operand, cases, &block.terminator.successors);
                    continue;
                }
                Exit::Assert(operand, expected) => {
                    let is_false: bool = self.operand(&mut state, self.point(), operand)
                        == Value::constant((!expected).into());
                    Vec::from_iter((!is_false).then_some((state, Value::Unknown)))
                }
                Exit::Call(call) => self.call(state, call),
                Exit::Drop(place) => self.drop_place(state, place),
                Exit::Goto | Exit::Resume => vec![(state, Value::Unknown)],
                Exit::Other => {
                    // Assembly can do anything with what it is given.
                    state
                        .memory
                        .values_mut()
                        .for_each(|it| *it = Value::Unknown);
                    (block.terminator.usual_successors().iter())
                        .for_each(|&it| self.go_to(it, state.clone()));
                    continue;
                }
            };
            for (mut state, value) in results {
                match (block.terminator.call().map(|it| &it.target), next) {
                    (Some(Some(target)), _) => state.write(function, target, value),
                    (Some(None), _) => {
                        state.store(&Root::Local(0).into(), value);
                        self.finish(state);
                        continue;
                    }
                    (None, _) => {}
                }
                next.into_iter()
                    .for_each(|it| self.go_to(it, state.clone()));
            }
        }
    }

    pub fn operand(
        &mut self,
        state: &mut State<'a>,
        point: Point<'a>,
        operand: &'a Operand,
    ) -> Value {
        match operand {
            Operand::Copy(place) | Operand::Move(place) => state.read(point.function, place),
            Operand::Function(_) => Value::Unknown,
            Operand::Constant(text) => match (literal(text), &self.home) {
                (Some(value), _) => Value::constant(value),
                (_, Home::Static(name))
                    if self.functions.static_at(point.function, text) == Some(name) =>
                {
                    Value::Cell
                }
                _ => Value::Unknown,
            },
        }
    }

    fn evaluate(
        &mut self,
        mut state: State<'a>,
        point: Point<'a>,
        statement: &'a Statement,
    ) -> Results<'a> {
        let function: &Function = point.function;
        let made: &Type = function.code().type_at(&statement.target);
        if let Some(place) = function.box_read_by(&statement.value) {
            let value: Value = match state.locate(function, &place) {
                Some(location) if matches!(state.at(&location), Value::Pointer(_)) => {
                    state.at(&location).clone()
                }
                location => location.map(Value::Pointer).unwrap_or_default(),
            };
            return vec![(state, value)];
        }
        let operands: &'a [Operand] = statement.value.operands();
        let mut values: Vec<Value> = operands
            .iter()
            .map(|it| self.operand(&mut state, point, it))
            .collect();
        if let Some((discriminant, keys)) = function.fields_of(statement, self.functions.layouts) {
            let discriminant =
                discriminant.map(|it| (Key::Discriminant, Value::constant(it as f64)));
            let tag = Key::tag(made).map(|it| (it, Value::Unknown));
            return vec![(
                state,
                Value::record(keys.into_iter().zip(values).chain(discriminant).chain(tag))
                    .trimmed(),
            )];
        }
        let value: Value = match (&statement.value, &values[..]) {
            (mir::Value::Use(_), _) => values.remove(0),
            (mir::Value::Reference { place, .. }, _) if is_mutable_pointer(made) => state
                .locate(function, place)
                .map(Value::Pointer)
                .unwrap_or_default(),
            (mir::Value::Reference { place, .. }, _) => {
                let value: Value = state.read(function, place);
                state.shared(&value)
            }
            (mir::Value::RawPointer(place), _) => {
                let pointer: Value = state
                    .locate(function, place)
                    .map(Value::Pointer)
                    .unwrap_or_default();
                state.forget(&pointer);
                Value::Unknown
            }
            (mir::Value::Cast { operand, to, kind }, [value]) => match kind.as_str() {
                "IntToInt" => self.converted(value, function.code().type_of(operand), to),
                // A check of a pointer's alignment only looks at its address.
                "PtrToPtr" => Value::Unknown,
                _ if kind.contains("Unsize") => value.clone(),
                _ => self.forgetting(&mut state, &values),
            },
            (mir::Value::Other(name, _), [left, right]) if COMPARISONS.contains(&name.as_str()) => {
                return self.compare(
                    state,
                    point,
                    name,
                    [(left, &operands[0]), (right, &operands[1])],
                );
            }
            (mir::Value::Other(name, _), [left, right]) if !name.is_empty() => {
                let operator: &str = name.trim_end_matches("WithOverflow");
                let of_type: &Type = made.parts().first().copied().unwrap_or(made);
                let number: Option<Number> = self.arithmetic(
                    &state,
                    point,
                    operator,
                    [(left, &operands[0]), (right, &operands[1])],
                );
                match (number, operator == name) {
                    (None, _) => Value::Unknown,
                    (Some(number), true) => self.wrapping(&state, number, of_type),
                    (Some(number), false) => {
                        let values: Interval =
                            Interval::new(Interval::of_type(of_type).low, f64::INFINITY);
                        if values.low == 0.0 && state.guard.assume(number, values, None).is_none() {
                            return Vec::new();
                        }
                        Value::record([(Key::Field(0), Value::Number(number))])
                    }
                }
            }
            (mir::Value::Other(name, _), [value]) if !name.is_empty() => {
                match (name.as_str(), value.number()) {
                    ("discriminant", _) => value.part(Key::Discriminant).clone(),
                    ("PtrMetadata", _) => value.part(Key::Length).clone(),
                    ("Not", Some(flag)) if made.name() == "bool" => {
                        Value::Number(Number::constant(1.0).minus(flag))
                    }
                    _ => Value::Unknown,
                }
            }
            _ => self.forgetting(&mut state, &values),
        };
        vec![(state, value)]
    }

    /// The result of something that is not followed.
    pub fn forgetting(&self, state: &mut State<'a>, values: &[Value]) -> Value {
        values.iter().for_each(|it| state.forget(it));
        Value::Unknown
    }

    pub fn converted(&self, value: &Value, from: &Type, to: &Type) -> Value {
        let (from, to): (Interval, Interval) = (Interval::of_type(from), Interval::of_type(to));
        let is_kept = |it: &Number| match it.counts() {
            // No context could then assume that its counter is never negative.
            true => to.contains(from) && (to.low == 0.0) == (self.domain().low == 0.0),
            false => to.contains(it.offset),
        };
        value
            .number()
            .filter(is_kept)
            .map(Value::Number)
            .unwrap_or_default()
    }

    /// A number that the program's constants tell, where the state does not.
    pub fn number(&self, point: Point<'a>, (value, operand): (&Value, &'a Operand)) -> Number {
        value
            .number()
            .unwrap_or_else(|| Number::within(self.extremes.interval(point, operand, &[])))
    }

    pub fn arithmetic(
        &mut self,
        state: &State<'a>,
        point: Point<'a>,
        operator: &str,
        sides: [(&Value, &'a Operand); 2],
    ) -> Option<Number> {
        if !sides
            .iter()
            .any(|it| it.0.number().is_some_and(Number::counts))
        {
            return sides[0]
                .0
                .number()?
                .apply(operator, sides[1].0.number()?, state.guard.range);
        }
        self.log.steps.insert(point);
        self.number(point, sides[0]).apply(
            operator,
            self.number(point, sides[1]),
            state.guard.range,
        )
    }

    /// The result of a step that is not checked for overflow.
    pub fn wrapping(&mut self, state: &State<'a>, number: Number, of_type: &Type) -> Value {
        let (values, all): (Interval, Interval) =
            (number.values(state.guard.range), Interval::of_type(of_type));
        if !number.counts() {
            return if all.contains(values) {
                Value::Number(number)
            } else {
                Value::Unknown
            };
        }
        let is_narrow: bool = integer_bits(of_type).is_some_and(|it| it.0 < WIDE);
        self.log.may_wrap[Direction::Up as usize] |=
            is_narrow && values.high > all.high && number.offset.high > 0.0;
        self.log.may_wrap[Direction::Down as usize] |=
            (is_narrow || all.low == 0.0) && values.low < all.low && number.offset.low <= -1.0;
        Value::Number(number)
    }

    fn compare(
        &mut self,
        state: State<'a>,
        point: Point<'a>,
        operator: &str,
        sides: [(&Value, &'a Operand); 2],
    ) -> Results<'a> {
        let counts = |it: &(&Value, &Operand)| it.0.number().is_some_and(Number::counts);
        let is_known: bool = sides.iter().all(|it| it.0.number().is_some());
        let is_check: bool = matches!(
            point.function.code().blocks[point.block].terminator.kind,
            Exit::Assert(..)
        );
        if !is_known && (is_check || !sides.iter().any(counts)) {
            return vec![(state, Value::Unknown)];
        }
        let limit: Option<&'a Operand> = sides.iter().find(|it| !counts(it)).map(|it| it.1);
        if let Some(limit) = limit.filter(|_| !is_known) {
            self.note_lifted(point, limit);
        }
        let [left, right]: [Number; 2] = sides.map(|it| self.number(point, it));
        let difference: Number = left.minus(right);
        // A test that each value of the type passes is also passed by a counter that has wrapped.
        let all: Interval = Interval::of_type(point.function.code().type_of(sides[0].1));
        let is_idle = |values: Interval| match (left.counts(), right.counts()) {
            (true, false) => Number::within(values).plus(right).offset.contains(all),
            (false, true) => left.minus(Number::within(values)).offset.contains(all),
            _ => false,
        };
        let below = |end: f64| Interval::new(f64::NEG_INFINITY, end);
        let above = |end: f64| Interval::new(end, f64::INFINITY);
        let test: Test<'a> = Test { point, limit };
        let branch = |holds: bool| -> Option<(State<'a>, Value)> {
            let mut state: State<'a> = state.clone();
            let mut assume = |values: Interval| match is_idle(values) {
                true => Some(()),
                false => (state.guard).assume(difference, values, (!is_check).then_some(test)),
            };
            match (operator, holds) {
                ("Lt", true) | ("Ge", false) => assume(below(-1.0)),
                ("Le", true) | ("Gt", false) => assume(below(0.0)),
                ("Gt", true) | ("Le", false) => assume(above(1.0)),
                ("Ge", true) | ("Lt", false) => assume(above(0.0)),
                ("Eq", true) | ("Ne", false) => assume(Interval::point(0.0)),
                _ => state.guard.exclude(difference, 0.0, test),
            }?;
            Some((state, Value::constant(holds.into())))
        };
        let results: Results<'a> = [true, false].into_iter().filter_map(branch).collect();
        match results.len() == 2 && results[0].0 == results[1].0 {
            true => vec![(state, Value::Unknown)],
            false => results,
        }
    }

    fn note_lifted(&mut self, point: Point<'a>, limit: &'a Operand) {
        let greatest = self.extremes.of(Direction::Up, point, limit, &[]);
        let lifted = greatest
            .set_at
            .and(greatest.unknown_at)
            .map(|it| (point, it));
        self.log
            .lifted
            .extend(lifted.filter(|it| !self.log.lifted.contains(it)));
    }

    fn switch(
        &mut self,
        mut state: State<'a>,
        operand: &'a Operand,
        cases: &[u128],
        successors: &[usize],
    ) {
        let point: Point<'a> = self.point();
        let number: Option<Number> = self.operand(&mut state, point, operand).number();
        let test: Test<'a> = Test { point, limit: None };
        // A case is printed as the bits of its value.
        let all: Interval = Interval::of_type(point.function.code().type_of(operand));
        let value = |case: u128| {
            if case as f64 > all.high {
                case as f64 - (all.high - all.low + 1.0)
            } else {
                case as f64
            }
        };
        let Some(number) = number.or_else(|| self.settled(operand, cases, successors)) else {
            return successors
                .iter()
                .for_each(|&it| self.go_to(it, state.clone()));
        };
        for (&case, &next) in cases.iter().zip(successors) {
            let mut taken: State<'a> = state.clone();
            if taken
                .guard
                .assume(number, Interval::point(value(case)), Some(test))
                .is_some()
            {
                self.go_to(next, taken);
            }
        }
        let is_covered = |range: Interval| {
            cases
                .iter()
                .filter(|&&it| range.contains(Interval::point(value(it))))
                .count() as f64
                > range.high - range.low
        };
        if (number.counts() || !is_covered(number.offset))
            && cases
                .iter()
                .all(|&case| state.guard.exclude(number, value(case), test).is_some())
        {
            successors
                .last()
                .into_iter()
                .for_each(|&it| self.go_to(it, state.clone()));
        }
    }

    /// The one value of an option, such as a flag that would turn the limit off.
    fn settled(
        &mut self,
        operand: &'a Operand,
        cases: &[u128],
        successors: &[usize],
    ) -> Option<Number> {
        let point: Point<'a> = self.point();
        let (function, code) = (point.function, point.function.code());
        let is_optional_number = |it: &Operand| {
            let of_type: &Type = code.type_of(it);
            Outcomes::of(of_type).is_some()
                && of_type
                    .arguments()
                    .iter()
                    .all(|it| integer_bits(it).is_some() || it.name() == "NonZero")
        };
        let mut definitions = function.definitions(operand.place()?.local).map(|it| it.1);
        let is_option: bool = code.type_of(operand).name() == "bool" && self.extremes.traces.of_operand(function, operand)?.field.is_some()
            || definitions.any(|it| matches!(it, Definition::Statement(it) if it.value.operands().iter().any(is_optional_number)));
        let value: f64 = is_option
            .then(|| self.extremes.interval(point, operand, &[]))?
            .as_point()?;
        let setters = self
            .extremes
            .of(Direction::Up, point, operand, &[])
            .setters
            .clone();
        if !setters.is_empty() {
            // A default may keep a limit on, but it must not hide a call that another setting makes.
            let taken: usize = *successors.get(
                cases
                    .iter()
                    .position(|&it| it as f64 == value)
                    .unwrap_or(cases.len()),
            )?;
            let kept: FxHashSet<usize> = function.blocks_from(taken);
            let mut others = successors.iter().flat_map(|&it| function.blocks_from(it));
            others
                .all(|it| {
                    kept.contains(&it) || self.functions.site(function, it).targets.is_empty()
                })
                .then_some(())?;
            self.log
                .setters
                .entry(function)
                .or_default()
                .extend(setters);
        }
        Some(Number::constant(value))
    }
}
