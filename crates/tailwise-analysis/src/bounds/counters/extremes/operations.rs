//! Follows a value backwards through the statement or the call that computes it.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use tailwise_program::model::mir::{Call, Operand, Statement, Value};
use tailwise_program::model::types::Type;

use crate::bounds::code::{
    Arm, Definition, Input, Key, Outcomes, Overflow, Point, Primitive, Site, Wrap, integer_bits,
};
use crate::bounds::counters::numbers::{Direction, Interval, Number};
use crate::bounds::counters::traces::Home;

use super::Extreme;
use super::places::{Query, Search};

/// How many operators can stand between a value and its constants.
const MAX_OPERATORS: usize = 6;

impl<'a> Search<'_, 'a> {
    /// `definition` gives a value to the `part` of a place, of which the part at `keys` is wanted.
    pub(super) fn definition(
        &mut self,
        point: Point<'a>,
        definition: Definition<'a>,
        part: &[Key],
        keys: &[Key],
    ) {
        match (keys.strip_prefix(part), definition) {
            (Some(rest), Definition::Statement(statement)) => {
                self.statement(point, statement, rest)
            }
            (Some(rest), Definition::Call(call)) => self.call(point, call, rest),
            (None, _) => {}
        }
    }

    pub(super) fn statement(&mut self, point: Point<'a>, statement: &'a Statement, keys: &[Key]) {
        let code = point.function.code();
        if let Some((discriminant, fields)) =
            point.function.fields_of(statement, self.functions.layouts)
        {
            return match (keys.split_first(), discriminant) {
                (Some((Key::Discriminant, _)), Some(discriminant)) => {
                    self.number(point, discriminant as f64)
                }
                (Some((key @ (Key::Field(_) | Key::InVariant(..)), rest)), _) => {
                    let wanted = fields
                        .iter()
                        .zip(statement.value.operands())
                        .filter(|it| it.0 == key);
                    wanted.for_each(|(_, operand)| self.operand(point, operand, rest));
                }
                _ => self.unknown(point),
            };
        }
        match &statement.value {
            Value::Use(operand) => self.operand(point, operand, keys),
            Value::Reference {
                place,
                is_mutable: false,
            } => self.place(point, place, keys),
            Value::Cast { operand, to, kind } if kind == "IntToInt" => {
                let (from, to): (Interval, Interval) = (
                    Interval::of_type(code.type_of(operand)),
                    Interval::of_type(to),
                );
                match to.contains(from) {
                    true => self.operand(point, operand, keys),
                    false => self.computed(point, &[operand], |it| {
                        it[0].filter(|it| to.contains(it.offset))
                    }),
                }
            }
            Value::Other(name, operands) => {
                match (name.trim_end_matches("WithOverflow"), &operands[..], keys) {
                    ("discriminant", [operand], []) => {
                        self.operand(point, operand, &[Key::Discriminant])
                    }
                    ("Not", [operand], [])
                        if integer_bits(code.type_at(&statement.target)) == Some((1, false)) =>
                    {
                        self.computed(point, &[operand], |it| {
                            Some(Number::constant(1.0).minus(it[0]?))
                        });
                    }
                    (operator, [left, right], [] | [Key::Field(0)]) => {
                        self.arithmetic(point, operator, Some(left), right)
                    }
                    _ => self.unknown(point),
                }
            }
            _ => self.unknown(point),
        }
    }

    /// With no `left`, that is the cell which is being searched.
    pub(super) fn arithmetic(
        &mut self,
        point: Point<'a>,
        operator: &str,
        left: Option<&'a Operand>,
        right: &'a Operand,
    ) {
        let amount: Interval = match right {
            Operand::Constant(_) if self.operators < MAX_OPERATORS => self.interval(point, right).0,
            _ => Interval::of_type(point.function.code().type_of(right)),
        };
        let is_fixed: bool = matches!(left, Some(Operand::Constant(_)));
        let is_unsigned: bool =
            left.is_some_and(|it| Interval::of_type(point.function.code().type_of(it)).low == 0.0);
        let moves: Option<Direction> = match operator {
            "Add" if amount.low >= 0.0 => Some(Direction::Up),
            "Sub" if amount.low >= 0.0 => Some(Direction::Down),
            "Div" | "Shr" | "Rem" if is_unsigned => Some(Direction::Down),
            _ => None,
        };
        let is_step = |(home, steps): &(Home, &FxHashSet<Point<'a>>)| {
            let trace = |it: &Operand| self.extremes.traces.of_operand(point.function, it);
            steps.contains(&point)
                || *home != Home::Parameter
                    && left.is_none_or(|it| trace(it).is_some_and(|it| it.home() == *home))
        };
        let is_away: bool = !is_fixed && moves == Some(self.direction.reversed());
        if is_away || self.counter.as_ref().is_some_and(is_step) {
            self.found
                .steps
                .extend((!is_away).then_some(point.function));
            return left.into_iter().for_each(|it| self.operand(point, it, &[]));
        }
        match left {
            Some(left) => self.computed(point, &[left, right], |it| match operator {
                "Shl" => Some(it[0]?.times(it[1]?.as_constant()?.exp2())),
                _ => it[0]?.apply(operator, it[1]?, Interval::ALL),
            }),
            None => self.unknown(point),
        }
    }

    pub(super) fn computed(
        &mut self,
        point: Point<'a>,
        operands: &[&'a Operand],
        compute: impl Fn(&[Option<Number>]) -> Option<Number>,
    ) {
        let mut numbers: Vec<Option<Number>> = Vec::new();
        for operand in operands.iter().filter(|_| self.operators < MAX_OPERATORS) {
            let (values, ends): (Interval, [Rc<Extreme<'a>>; 2]) = self.interval(point, operand);
            for end in ends {
                self.found.setters.extend(end.setters.iter().cloned());
                self.found.is_argument |= end.is_argument;
            }
            numbers.push(Some(Number::within(values)));
        }
        numbers.resize(operands.len(), None);
        match compute(&numbers)
            .map(|it| it.offset.end(self.direction))
            .filter(|it| it.is_finite())
        {
            Some(value) => self.number(point, value),
            None => self.unknown(point),
        }
    }

    pub(super) fn interval(
        &self,
        point: Point<'a>,
        operand: &'a Operand,
    ) -> (Interval, [Rc<Extreme<'a>>; 2]) {
        let [least, greatest] = [Direction::Down, Direction::Up].map(|it| {
            self.extremes
                .within(it, point, operand, &[], self.operators + 1)
        });
        let values: Interval = Interval::new(
            least.value().unwrap_or(f64::NEG_INFINITY),
            greatest.value().unwrap_or(f64::INFINITY),
        );
        (values, [least, greatest])
    }

    pub(super) fn call(&mut self, point: Point<'a>, call: &'a Call, keys: &[Key]) {
        let code = point.function.code();
        let site = self.functions.site(point.function, point.block);
        let result: &Type = call
            .target
            .as_ref()
            .map_or(&Type::Unknown, |it| code.type_at(it));
        match (site.primitive, &call.arguments[..]) {
            (
                Some(Primitive::Deref | Primitive::Same | Primitive::NewCell | Primitive::Get),
                [first, ..],
            ) => self.operand(point, first, keys),
            (Some(Primitive::Empty), _) if matches!(keys, [] | [Key::Discriminant]) => {
                self.number(point, 0.0)
            }
            (Some(Primitive::Empty), _) => {}
            (Some(Primitive::Arithmetic(operator, overflow)), [left, right])
                if keys.len() == usize::from(overflow == Overflow::GivesNone)
                    && keys != [Key::Discriminant] =>
            {
                self.arithmetic(point, operator, Some(left), right);
            }
            (Some(primitive @ (Primitive::Min | Primitive::Max)), [left, right])
                if keys.is_empty() =>
            {
                let pick: fn(f64, f64) -> f64 = if primitive == Primitive::Min {
                    f64::min
                } else {
                    f64::max
                };
                self.computed(point, &[left, right], |it| {
                    let (left, right): (Interval, Interval) = (it[0]?.offset, it[1]?.offset);
                    Some(Number::within(Interval::new(
                        pick(left.low, right.low),
                        pick(left.high, right.high),
                    )))
                });
            }
            (Some(Primitive::Choice(success, failure)), [receiver, ..]) => {
                for (is_success, arm) in [(true, success), (false, failure)] {
                    let payload: Option<Key> =
                        Outcomes::of(code.type_of(receiver)).map(|it| it.variant(is_success).0);
                    self.arm(point, call, arm, payload, Outcomes::of(result), keys);
                }
            }
            _ if site.is_library || site.is_unknown || site.has_stand_in => self.unknown(point),
            _ => {
                let callees = site.targets.iter().flat_map(|it| self.functions.of(it.to));
                callees.for_each(|it| self.ask(Query::Local(it, 0, keys.to_vec()), point));
            }
        }
    }

    pub(super) fn arm(
        &mut self,
        point: Point<'a>,
        call: &'a Call,
        Arm(input, wrap): Arm,
        payload: Option<Key>,
        result: Option<Outcomes>,
        keys: &[Key],
    ) {
        let inside: &[Key] = match (result.map(|it| it.variant(wrap == Wrap::Success)), keys) {
            _ if wrap == Wrap::Bare => keys,
            (Some((_, discriminant)), [Key::Discriminant]) => {
                return self.number(point, discriminant as f64);
            }
            (Some((key, _)), [first, rest @ ..]) if *first == key => rest,
            (Some(_), [_, ..]) => return,
            _ => return self.unknown(point),
        };
        match (input, payload) {
            (Input::Payload, Some(key)) => {
                self.operand(point, &call.arguments[0], &[&[key], inside].concat())
            }
            (Input::Argument(index), _) => self.operand(point, &call.arguments[index], inside),
            (Input::Bool(flag), _) => self.number(point, flag.into()),
            (Input::Panic, _) => {}
            (Input::Called(_), _) => {
                let site: &Site = self.functions.site(point.function, point.block);
                match site
                    .only_target()
                    .filter(|_| !site.has_stand_in)
                    .map(|it| self.functions.of(it.to))
                {
                    Some([closure]) if closure.body.is_anonymous() => {
                        self.ask(Query::Local(closure, 0, inside.to_vec()), point)
                    }
                    _ => self.unknown(point),
                }
            }
            _ => self.unknown(point),
        }
    }
}
