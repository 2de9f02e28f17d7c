//! What each of std's primitives does to a state.

use tailwise_program::model::mir::{Call, Operand};
use tailwise_program::model::types::Type;

use super::callbacks::argument_at;
use super::machine::Machine;
use super::numbers::{Direction, Interval, Number};
use super::state::{State, Test};
use super::statements::Results;
use super::traces::{is_mutable_pointer, is_slice};
use super::values::{Location, Root, Value};
use crate::bounds::code::{
    Arm, Function, Input, Key, Outcomes, Overflow, Point, Primitive, Site, Target, Wrap,
    integer_bits, pointee,
};

/// A call that is being run.
#[derive(Clone, Copy)]
struct Use<'u, 'a> {
    point: Point<'a>,
    site: &'a Site,
    operands: &'a [Operand],
    values: &'u [Value],
    result: &'u Type,
}

impl<'a> Use<'_, 'a> {
    fn side(&self, index: usize) -> (&Value, &'a Operand) {
        (&self.values[index], &self.operands[index])
    }

    fn type_of(&self, index: usize) -> &'a Type {
        self.point.function.code().type_of(&self.operands[index])
    }
}

impl<'a> Machine<'a> {
    /// `None` if this use of it needs what holds for any function of std's.
    pub fn primitive(
        &mut self,
        state: &State<'a>,
        primitive: Primitive,
        call: &'a Call,
        values: &[Value],
    ) -> Option<Results<'a>> {
        let point: Point<'a> = self.point();
        let function: &Function = point.function;
        let result: &Type = &function.concrete(function.code().type_at(call.target.as_ref()?));
        let site: &'a Site = self.functions.site(function, point.block);
        let used: Use<'_, 'a> = Use {
            point,
            site,
            operands: &call.arguments,
            values,
            result,
        };
        let mut state: State<'a> = state.clone();
        let results: Results<'a> = match primitive {
            Primitive::Call => {
                let spread = (0..used.type_of(1).parts().len() as u32)
                    .map(|it| state.take_part(&values[1], Key::Field(it)));
                let spread: Vec<Value> = spread.collect();
                return self.call_once(state, site, &values[0], &spread);
            }
            Primitive::With if values[0] == Value::Cell => {
                return self.call_once(state, site, &values[1], &[Value::Cell]);
            }
            Primitive::Choice(success, failure) => {
                return self.choice(&state, used, [success, failure]);
            }
            Primitive::Drop => {
                return Some(self.drop_value(state, values[0].clone(), used.type_of(0)));
            }
            Primitive::Arithmetic(operator, overflow) => {
                self.checked(state, used, operator, overflow)?
            }
            Primitive::IsEmpty => {
                let length: Number = state.shared(&values[0]).part(Key::Length).number()?;
                let test: Test<'a> = Test { point, limit: None };
                let (mut empty, mut filled) = (state.clone(), state);
                let empty = empty
                    .guard
                    .assume(length, Interval::point(0.0), Some(test))
                    .map(|()| (empty, Value::constant(1.0)));
                let filled = filled
                    .guard
                    .exclude(length, 0.0, test)
                    .map(|()| (filled, Value::constant(0.0)));
                empty.into_iter().chain(filled).collect()
            }
            _ => {
                let value: Value = self.plain(&mut state, primitive, used)?;
                vec![(state, value)]
            }
        };
        Some(self.with_other_targets(results, site.targets.iter()))
    }

    /// Adds the calls that a primitive makes besides, such as a conversion of an error.
    fn with_other_targets(
        &mut self,
        results: Results<'a>,
        targets: impl Iterator<Item = &'a Target> + Clone,
    ) -> Results<'a> {
        let mut all: Results<'a> = Vec::new();
        for (state, value) in results {
            all.extend(
                self.call_back(state, targets.clone(), Vec::new())
                    .into_iter()
                    .map(|it| (it.0, value.clone())),
            );
        }
        all
    }

    /// The result of a primitive that has only one.
    fn plain(
        &mut self,
        state: &mut State<'a>,
        primitive: Primitive,
        used: Use<'_, 'a>,
    ) -> Option<Value> {
        let Use {
            point,
            values,
            result,
            ..
        } = used;
        let first: &Value = values.first()?;
        let inner: Value = state.shared(first);
        let length: Option<Number> = inner.part(Key::Length).number();
        let slice = |length: Number| Value::record([(Key::Length, Value::Number(length))]);
        let cell: Option<Location> = (inner == Value::Cell).then(|| Root::Cell.into());
        Some(match primitive {
            Primitive::Deref if is_slice(pointee(result)) => length.map(slice).unwrap_or_default(),
            Primitive::Deref if is_mutable_pointer(result) => {
                state.target(first).map(Value::Pointer)?
            }
            Primitive::Deref => inner,
            Primitive::Same if integer_bits(result).is_some() => {
                self.converted(&inner, pointee(used.type_of(0)), result)
            }
            Primitive::Same if matches!(used.type_of(0), Type::Built(..)) => {
                Some(inner).filter(|_| !is_mutable_pointer(used.type_of(0)))?
            }
            Primitive::Same if result.is_in_std() && !matches!(first, Value::Number(_)) => {
                first.clone()
            }
            Primitive::NewCell => first
                .number()
                .filter(|it| !it.counts())
                .map(Value::Number)?,
            Primitive::Length => length.map(Value::Number).unwrap_or_default(),
            Primitive::Push | Primitive::Pop => {
                let mut location: Location = state.target(first)?;
                location.keys.push(Key::Length);
                // The length before a `pop` is at least 1 if it is more than a length was on entry.
                let can_be_zero: bool = length?.values(state.guard.range).low < 1.0;
                let change: Interval = match primitive {
                    Primitive::Push => Interval::point(1.0),
                    _ => Interval::new(-1.0, if can_be_zero { 0.0 } else { -1.0 }),
                };
                state.store(
                    &location,
                    Value::Number(length?.plus(Number::within(change))),
                );
                self.forgetting(state, &values[1..])
            }
            Primitive::SplitAt => {
                let left: Number = self.number(point, used.side(1));
                Value::record([
                    (Key::Field(0), slice(left)),
                    (Key::Field(1), slice(length?.minus(left))),
                ])
            }
            Primitive::Index if !is_slice(pointee(result)) => length.map(|_| Value::Unknown)?,
            Primitive::Index => {
                let end = |index: u32| values[1].part(Key::Field(index)).number();
                let length: Option<Number> = match used.type_of(1).name() {
                    "RangeTo" => end(0),
                    "RangeToInclusive" => end(0).map(|it| it.plus(Number::constant(1.0))),
                    "RangeFrom" => end(0)
                        .zip(length)
                        .map(|(start, length)| length.minus(start)),
                    "Range" => end(0).zip(end(1)).map(|(start, end)| end.minus(start)),
                    _ => length.filter(|_| used.type_of(1).name() == "RangeFull"),
                };
                length.map(slice).unwrap_or_default()
            }
            Primitive::Get => state.at(&cell?).clone(),
            Primitive::Borrow if result.name() == "Ref" => state.at(&cell?).clone(),
            Primitive::Borrow => Value::Pointer(cell?),
            Primitive::Set | Primitive::Replace => {
                let location: Location = if primitive == Primitive::Set {
                    cell?
                } else {
                    state.target(first)?
                };
                let old: Value = state.at(&location).clone();
                state.assign(&location, values[1].clone());
                old
            }
            Primitive::Fetch(operator) => {
                let old: Value = state.at(cell.as_ref()?).clone();
                let new: Option<Number> = self.arithmetic(
                    state,
                    point,
                    operator,
                    [(&old, &used.operands[0]), used.side(1)],
                );
                let new: Value = new
                    .map(|it| self.wrapping(state, it, result))
                    .unwrap_or_default();
                state.store(&cell?, new);
                old
            }
            _ => return None,
        })
    }

    fn checked(
        &mut self,
        mut state: State<'a>,
        used: Use<'_, 'a>,
        operator: &str,
        overflow: Overflow,
    ) -> Option<Results<'a>> {
        let number: Number =
            self.arithmetic(&state, used.point, operator, [used.side(0), used.side(1)])?;
        let of_type: &Type = used.result.arguments().first().unwrap_or(used.result);
        if overflow == Overflow::Wraps {
            let value: Value = self.wrapping(&state, number, of_type);
            return Some(vec![(state, value)]);
        }
        let end: Direction = if operator == "Add" {
            Direction::Up
        } else {
            Direction::Down
        };
        let last: f64 = Interval::of_type(of_type).end(end);
        let (fitting, past): (Interval, Interval) = match end {
            Direction::Up => (
                Interval::new(f64::NEG_INFINITY, last),
                Interval::new(last + 1.0, f64::INFINITY),
            ),
            Direction::Down => (
                Interval::new(last, f64::INFINITY),
                Interval::new(f64::NEG_INFINITY, last - 1.0),
            ),
        };
        let outcomes: Option<Outcomes> = Outcomes::of(used.result);
        let wrapped = |is_success: bool, value: Value| {
            outcomes.map_or(value.clone(), |it| {
                Value::variant(it.variant(is_success), value)
            })
        };
        let test: Option<Test<'a>> = outcomes.map(|_| Test {
            point: used.point,
            limit: None,
        });
        let mut results: Results<'a> = Vec::new();
        // No count gets to the far end of a wide type.
        if last.abs() < f64::from(i32::MAX) || !number.counts() {
            let mut stuck: State<'a> = state.clone();
            if stuck.guard.assume(number, past, test).is_some() {
                // One that saturates has moved by no more than the step, and not back.
                let before: Number = self.number(used.point, used.side(0));
                let moved: Interval = number
                    .minus(before)
                    .values(stuck.guard.range)
                    .hull(Interval::point(0.0));
                let exact: Interval = Number::constant(last)
                    .minus(before)
                    .values(stuck.guard.range);
                let value: Option<Number> =
                    moved.meet(exact).map(|it| before.plus(Number::within(it)));
                results.push((
                    stuck,
                    wrapped(
                        false,
                        value
                            .filter(|_| outcomes.is_none())
                            .map(Value::Number)
                            .unwrap_or_default(),
                    ),
                ));
            }
            if state.guard.assume(number, fitting, test).is_none() {
                return Some(results);
            }
        }
        results.push((state, wrapped(true, Value::Number(number))));
        Some(results)
    }

    /// Calls the one function or closure that the site leads to.
    fn call_once(
        &mut self,
        mut state: State<'a>,
        site: &'a Site,
        callee: &Value,
        arguments: &[Value],
    ) -> Option<Results<'a>> {
        let (called, glue): (Vec<&'a Target>, Vec<&'a Target>) = site
            .targets
            .iter()
            .partition(|it| self.functions.has_source(it.to));
        // A function of std's, or a chain of them, may be what is called.
        let is_exact = |it: &&Target| {
            it.is_callee
                || self.functions.is_behind_shims(it)
                || self
                    .functions
                    .of(it.to)
                    .iter()
                    .all(|it| it.body.is_anonymous())
        };
        (!called.is_empty() && !site.has_stand_in && called.iter().all(is_exact)).then_some(())?;
        let location: Location = state.target(callee).unwrap_or(Root::Lent(0).into());
        if location.root == Root::Lent(0) {
            state.memory.insert(location.root, callee.clone());
        }
        let mut results: Results<'a> = Vec::new();
        for target in called {
            for body in self.functions.of(target.to) {
                let mut state: State<'a> = state.clone();
                let mut given: Vec<Value> = arguments.to_vec();
                if body.body.is_anonymous() {
                    let is_own: bool = Key::tag(pointee(body.local_type(1)))
                        .is_some_and(|it| state.at(&location).has(it));
                    if !is_own {
                        state.forget(callee);
                    }
                    given.insert(
                        0,
                        is_own
                            .then(|| argument_at(&state, &location, body.local_type(1)))
                            .flatten()
                            .unwrap_or_default(),
                    );
                }
                results.extend(self.invoke(state, target, body, &given));
            }
        }
        results
            .iter_mut()
            .for_each(|it| _ = it.0.memory.remove(&Root::Lent(0)));
        Some(self.with_other_targets(results, glue.iter().copied()))
    }

    fn choice(
        &mut self,
        state: &State<'a>,
        used: Use<'_, 'a>,
        arms: [Arm; 2],
    ) -> Option<Results<'a>> {
        let receiver: Value = match used.type_of(0) {
            Type::Built(..) => state.shared(&used.values[0]),
            _ => used.values[0].clone(),
        };
        let outcomes: Option<Outcomes> = Outcomes::of(pointee(used.type_of(0)));
        let mut selector: Option<Number> = outcomes
            .map_or(&receiver, |_| receiver.part(Key::Discriminant))
            .number();
        let is_limit: bool =
            used.result.name() == "bool" && used.values.iter().any(|it| state.carries(it));
        if selector.is_none() && is_limit && outcomes.is_some() {
            let values: Interval =
                self.extremes
                    .interval(used.point, &used.operands[0], &[Key::Discriminant]);
            let setters = self
                .extremes
                .of(
                    Direction::Up,
                    used.point,
                    &used.operands[0],
                    &[Key::Discriminant],
                )
                .setters
                .clone();
            selector = Some(Number::within(values));
            self.log
                .setters
                .entry(used.point.function)
                .or_default()
                .extend(setters);
        }
        let calls: bool = arms.iter().any(|it| matches!(it.0, Input::Called(_)));
        let mut all: Results<'a> = Vec::new();
        for (is_success, Arm(input, wrap)) in [true, false].into_iter().zip(arms) {
            let mut state: State<'a> = state.clone();
            let value: f64 =
                outcomes.map_or(is_success.into(), |it| it.variant(is_success).1 as f64);
            let test: Option<Test<'a>> = Some(Test {
                point: used.point,
                limit: None,
            });
            if selector.is_some_and(|it| {
                state
                    .guard
                    .assume(it, Interval::point(value), test)
                    .is_none()
            }) {
                continue;
            }
            let has_payload = |it: &Outcomes| is_success || it.failure.0 != "None";
            let payload: Option<Value> = outcomes
                .filter(has_payload)
                .map(|it| state.take_part(&receiver, it.variant(is_success).0));
            let results: Results<'a> = match input {
                Input::Panic => continue,
                Input::Payload => vec![(state, payload.unwrap_or_default())],
                Input::Argument(index) => vec![(state, used.values[index].clone())],
                Input::Bool(flag) => vec![(state, Value::constant(flag.into()))],
                Input::Called(index) => {
                    let given: &[Value] = payload.as_slice();
                    self.call_once(state.clone(), used.site, &used.values[index], given)
                        .unwrap_or_else(|| {
                            self.forgetting(
                                &mut state,
                                &[given, &used.values[index..=index]].concat(),
                            );
                            self.call_back(state, &used.site.targets, Vec::new())
                        })
                }
                Input::Other => {
                    let value: Value = self.forgetting(&mut state, payload.as_slice());
                    vec![(state, value)]
                }
            };
            let variant: Option<(Key, u128)> =
                Outcomes::of(used.result).map(|it| it.variant(wrap == Wrap::Success));
            all.extend(results.into_iter().map(|(state, value)| match variant {
                Some(variant) if wrap != Wrap::Bare => (state, Value::variant(variant, value)),
                _ => (state, value),
            }));
        }
        let others = used
            .site
            .targets
            .iter()
            .filter(|it| !calls || !self.functions.has_source(it.to));
        Some(self.with_other_targets(all, Vec::from_iter(others).into_iter()))
    }
}
