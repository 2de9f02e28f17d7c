//! What is known at one point of a function: its memory, and what the tests on the way say of the counter.

use std::collections::BTreeMap;
use std::rc::Rc;

use tailwise_program::model::mir::{Operand, Place};
use tailwise_program::model::types::{Shape, Type};

use super::numbers::{Direction, Interval, Number};
use super::traces::{Start, Step, Trace, is_mutable_pointer};
use super::values::{Location, MAX_NESTING, Root, Value};
use crate::bounds::code::{Function, Key, Part, Point, parts};

/// States whose counters have moved by more than this are not told apart.
const MAX_DISTINCT_OFFSET: f64 = 3.0;

#[derive(Clone, Debug, PartialEq)]
pub struct State<'a> {
    /// A local that is missing has no value.
    pub memory: BTreeMap<Root, Value>,
    pub guard: Guard<'a>,
}

/// What is known of the counter's value on entry.
#[derive(Clone, Debug, PartialEq)]
pub struct Guard<'a> {
    pub range: Interval,
    /// The tests that have set the low and the high end.
    tests: [Option<Test<'a>>; 2],
    /// The values inside the range that it does not have.
    pub avoided: Vec<(f64, Test<'a>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test<'a> {
    pub point: Point<'a>,
    /// What the counter is compared with, if that is an operand.
    pub limit: Option<&'a Operand>,
}

impl<'a> Guard<'a> {
    pub fn new(range: Interval) -> Self {
        Self {
            range,
            tests: [None; 2],
            avoided: Vec::new(),
        }
    }

    pub fn test(&self, direction: Direction) -> Option<Test<'a>> {
        self.tests[direction as usize]
    }

    /// Assumes that `number` is in `values`. A check of the compiler's own is no `test`.
    pub fn assume(
        &mut self,
        number: Number,
        values: Interval,
        test: Option<Test<'a>>,
    ) -> Option<()> {
        if !number.counts() {
            return number.offset.meet(values).map(drop);
        }
        let narrowed: Interval = self.range.meet(number.solved(values))?;
        for direction in [Direction::Up, Direction::Down] {
            if narrowed.end(direction) != self.range.end(direction) {
                self.tests[direction as usize] = test.or(self.test(direction));
            }
        }
        self.range = narrowed;
        self.trim()
    }

    /// Assumes that `number` is not `value`.
    pub fn exclude(&mut self, number: Number, value: f64, test: Test<'a>) -> Option<()> {
        if !number.counts() {
            return (number.as_constant() != Some(value)).then_some(());
        }
        let solution: Option<f64> = number.solved(Interval::point(value)).as_point();
        if let Some(value) = solution.filter(|it| !self.avoided.iter().any(|known| known.0 == *it))
        {
            self.avoided.push((value, test));
        }
        self.trim()
    }

    /// Assumes what a callee has found, which was given `argument` as its counter.
    pub fn import(&mut self, argument: Number, inner: &Self) -> Option<()> {
        let (low, high) = (inner.range.low, inner.range.high);
        self.assume(
            argument,
            Interval::new(low, f64::INFINITY),
            inner.test(Direction::Down),
        )?;
        self.assume(
            argument,
            Interval::new(f64::NEG_INFINITY, high),
            inner.test(Direction::Up),
        )?;
        (inner.avoided.iter()).try_for_each(|&(value, test)| self.exclude(argument, value, test))
    }

    /// Moves each end of the range past the values that are avoided.
    fn trim(&mut self) -> Option<()> {
        let is_end = |range: Interval, value: f64| value == range.low || value == range.high;
        while let Some(&(value, test)) = self.avoided.iter().find(|it| is_end(self.range, it.0)) {
            let (direction, rest) = match value == self.range.low {
                true => (Direction::Down, Interval::new(value + 1.0, f64::INFINITY)),
                false => (Direction::Up, Interval::new(f64::NEG_INFINITY, value - 1.0)),
            };
            self.tests[direction as usize] = Some(test);
            self.range = self.range.meet(rest)?;
            self.avoided.retain(|it| it.0 != value);
        }
        self.avoided
            .retain(|it| self.range.contains(Interval::point(it.0)));
        Some(())
    }

    fn join(&self, other: &Self, hull: fn(Interval, Interval) -> Interval) -> Self {
        let range: Interval = hull(self.range, other.range);
        let test = |direction: Direction| {
            let mut at_end = [self, other]
                .into_iter()
                .filter(|it| it.range.end(direction) == range.end(direction));
            at_end.find_map(|it| it.test(direction))
        };
        let lacks = |guard: &Self, value: f64| {
            !guard.range.contains(Interval::point(value))
                || guard.avoided.iter().any(|it| it.0 == value)
        };
        let own = self.avoided.iter().filter(|it| lacks(other, it.0));
        let others = other
            .avoided
            .iter()
            .filter(|it| !self.range.contains(Interval::point(it.0)));
        Self {
            range,
            tests: [test(Direction::Up), test(Direction::Down)],
            avoided: own.chain(others).copied().collect(),
        }
    }
}

impl<'a> State<'a> {
    /// States with the same one are joined. Keeping the others apart is what ties a result, or a flag
    /// for a drop, to what has happened to the counter.
    pub fn signature(&self) -> Vec<f64> {
        let mut signature: Vec<f64> = vec![self.guard.range.low, self.guard.range.high];
        signature.extend(self.guard.avoided.iter().map(|it| it.0));
        let shared = self
            .memory
            .iter()
            .filter(|it| matches!(it.0, Root::Cell | Root::Object(_)));
        for number in shared
            .flat_map(|it| it.1.leaves())
            .filter_map(Value::number)
            .filter(|it| it.counts())
        {
            let ends = [number.offset.low, number.offset.high];
            signature.extend(ends.map(|it| it.clamp(-MAX_DISTINCT_OFFSET, MAX_DISTINCT_OFFSET)));
        }
        signature
    }

    pub fn join(&self, other: &Self, hull: fn(Interval, Interval) -> Interval) -> Self {
        let mut lost: Vec<Value> = Vec::new();
        let mut joined: Self = Self {
            memory: other.memory.clone(),
            guard: self.guard.join(&other.guard, hull),
        };
        for (root, own) in &self.memory {
            let mut value: Value = other
                .memory
                .get(root)
                .map_or_else(|| own.clone(), |it| own.join(it, hull, &mut lost));
            if value.is_too_large() {
                lost.push(std::mem::take(&mut value));
            }
            joined.memory.insert(*root, value);
        }
        lost.iter().for_each(|it| joined.forget(it));
        joined
    }

    pub fn at(&self, location: &Location) -> &Value {
        let whole: &Value = self.memory.get(&location.root).unwrap_or(&Value::Unknown);
        location
            .keys
            .iter()
            .fold(whole, |value, &key| value.part(key))
    }

    pub fn store(&mut self, location: &Location, value: Value) {
        let mut value: Value = value.abridged();
        if location.keys.len() + value.nesting() > MAX_NESTING || value.is_too_large() {
            self.forget(&std::mem::take(&mut value));
        }
        let mut place: &mut Value = self.memory.entry(location.root).or_default();
        for key in &location.keys {
            if !matches!(place, Value::Record(_)) && value == Value::Unknown {
                return;
            } else if !matches!(place, Value::Record(_)) {
                *place = Value::record([]);
            }
            let Value::Record(fields) = place else { return };
            if value == Value::Unknown && !fields.contains_key(key) {
                return;
            }
            place = Rc::make_mut(fields).entry(*key).or_default();
        }
        *place = value;
    }

    /// As `store`, but a constant that replaces the counter is put in terms of that.
    pub fn assign(&mut self, location: &Location, value: Value) {
        let was_counter: bool = !matches!(location.root, Root::Local(_))
            && self.at(location).number().is_some_and(Number::counts);
        let relative =
            |it: Number| Number::COUNTER.plus(Number::within(it.change(self.guard.range)));
        let number: Option<Number> = value.number().filter(|it| was_counter && !it.counts());
        self.store(location, number.map(relative).map_or(value, Value::Number));
    }

    /// Gives up all that can be changed through the pointers in `value`.
    pub fn forget(&mut self, value: &Value) {
        let mut pending: Vec<Value> = vec![value.clone()];
        while let Some(value) = pending.pop() {
            for leaf in value.leaves() {
                if let Value::Pointer(location) = leaf
                    && *self.at(location) != Value::Unknown
                {
                    pending.push(self.at(location).clone());
                    self.store(location, Value::Unknown);
                }
            }
        }
    }

    /// Whether the counter, or its cell, can be reached from `value`.
    pub fn carries(&self, value: &Value) -> bool {
        !matches!(value, Value::Unknown)
            && self.shared(value).leaves().iter().any(|it| match it {
                Value::Number(number) => number.counts(),
                _ => **it == Value::Cell,
            })
    }

    /// `value` as it is seen through a shared reference.
    pub fn shared(&self, value: &Value) -> Value {
        let mut copy: Value = value.clone();
        for _ in 0..MAX_NESTING {
            if !copy
                .leaves()
                .iter()
                .any(|it| matches!(it, Value::Pointer(_)))
            {
                return copy;
            }
            copy = copy.map(&mut |it| match it {
                Value::Pointer(location) => self.at(location).clone(),
                other => other.clone(),
            });
        }
        Value::Unknown
    }

    /// Where a place is, unless it is behind a pointer that is not known.
    pub fn locate(&mut self, function: &Function, place: &Place) -> Option<Location> {
        let mut location: Location = Root::Local(place.local).into();
        for part in parts(function.code(), place) {
            match (part, self.at(&location)) {
                (Part::Deref(_), Value::Pointer(target)) => location = target.clone(),
                (Part::Field(..) | Part::Element, whole @ Value::Holding(_)) => {
                    self.forget(&whole.clone());
                    return None;
                }
                (Part::Field(_, key), _) => location.keys.push(key),
                (Part::Deref(pointer), value) => {
                    let is_raw: bool =
                        matches!(pointer, Type::Built(Shape::Pointer | Shape::MutPointer, _));
                    if is_raw || is_mutable_pointer(pointer) {
                        self.forget(&value.clone());
                        return None;
                    }
                }
                (Part::Element, _) => return None,
            }
        }
        Some(location)
    }

    pub fn read(&mut self, function: &Function, place: &Place) -> Value {
        self.locate(function, place)
            .map(|it| self.at(&it).clone())
            .unwrap_or_default()
    }

    pub fn write(&mut self, function: &Function, place: &Place, value: Value) {
        match self.locate(function, place) {
            Some(location) => self.assign(&location, value),
            None => self.forget(&value),
        }
    }

    /// The location at the end of all pointers in a row, if `value` is one.
    pub fn target(&self, value: &Value) -> Option<Location> {
        let next = |value: &Value| {
            if let Value::Pointer(it) = value {
                Some(it.clone())
            } else {
                None
            }
        };
        std::iter::successors(next(value), |it| next(self.at(it)))
            .take(MAX_NESTING)
            .last()
    }

    /// The number that `trace` leads to in a callee with these arguments.
    pub fn number_at(&self, trace: &Trace, arguments: &[Value]) -> Option<Number> {
        let mut value: Value = match trace.start {
            Start::Parameter(local) => self.shared(arguments.get(local - 1)?),
            Start::Static(_) => Value::Cell,
        };
        for step in &trace.steps {
            value = match *step {
                Step::Field(key, _) => value.part(key).clone(),
                Step::Cell if value == Value::Cell => self.at(&Root::Cell.into()).clone(),
                Step::Cell | Step::Pointer | Step::Shared => value,
            };
        }
        value.number()
    }

    /// A part of a value that is being taken apart.
    pub fn take_part(&mut self, value: &Value, key: Key) -> Value {
        if matches!(value, Value::Holding(_)) {
            self.forget(value);
        }
        value.part(key).clone()
    }
}
