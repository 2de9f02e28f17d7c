//! The height of what a statement computes.

use std::collections::BTreeMap;

use tailwise_program::model::mir::{Operand, Statement, Value};
use tailwise_program::model::types::Type;

use super::family::Hold;
use super::height::{Base, Height};
use crate::bounds::code::{Function, pointee};

use super::flow::Flow;
use super::held::Held;

impl<'a> Flow<'_, 'a> {
    pub fn operand(&mut self, operand: &'a Operand) -> Held<'a> {
        let (Operand::Copy(place) | Operand::Move(place)) = operand else {
            let is_named: bool = matches!(operand, Operand::Constant(text) if !text.starts_with("ZeroSized") && text.contains(char::is_uppercase) || text.contains("promoted["));
            return if is_named {
                self.constant(operand)
            } else {
                Held::default()
            };
        };
        let mut held: Held<'a> = self.at(place);
        if matches!(operand, Operand::Move(_)) && place.as_local().is_some() {
            held.targets = self
                .state
                .locals
                .get(&place.local)
                .map(|it| it.targets.clone())
                .unwrap_or_default();
        }
        self.typed(held, self.function.code().type_at(place))
    }

    /// A constant has no type of its own in MIR, so that of its body counts.
    pub(super) fn constant(&self, operand: &'a Operand) -> Held<'a> {
        let Operand::Constant(text) = operand else {
            return Held::default();
        };
        let functions = self.holding.functions;
        let bodies: Vec<&'a Function> = functions.constant(self.function, text);
        let holders: Vec<&'a Function> = bodies
            .iter()
            .copied()
            .filter(|it| self.holding.hold(it, it.local_type(0)) != Hold::No)
            .collect();
        let is_plain = |it: &Function| {
            it.code().blocks.len() == 1
                && it
                    .code()
                    .statements()
                    .all(|it| it.value.operands().is_empty())
        };
        let path: Type = Type::parse(text);
        let is_unit_struct = || {
            !functions
                .layouts
                .meant(&path, &self.function.crate_name)
                .is_empty()
        };
        match holders[..] {
            [] if !bodies.is_empty()
                || text.starts_with(['"', '\''])
                || text.starts_with("b\"")
                || path.is_in_std()
                || is_unit_struct() =>
            {
                Held::default()
            }
            [only] if is_plain(only) && !text.starts_with('{') => {
                Held::with(Height::of(Base::Zero, 0))
            }
            _ => Held::unknown(),
        }
    }

    pub(super) fn evaluate(&mut self, statement: &'a Statement) -> Held<'a> {
        let function: &'a Function = self.function;
        let made: &'a Type = function.code().type_at(&statement.target);
        let mut all: Held<'a> = Held::default();
        if self.holding.hold(function, made) == Hold::No
            && !matches!(statement.value, Value::Cast { .. })
        {
            if let (Value::Other(name, _), [Operand::Copy(place)]) =
                (&statement.value, statement.value.operands())
                && name == "discriminant"
                && self
                    .holding
                    .is_member(function.code().type_at(place), &function.crate_name)
            {
                let height: Height<'a> = self.at(place).height;
                self.note_floor(&height, false);
            }
            return all;
        }
        if let (Some(_), [Operand::Copy(place)]) = (
            function.box_read_by(&statement.value),
            statement.value.operands(),
        ) {
            return self.at(place);
        }
        let operands: &'a [Operand] = statement.value.operands();
        operands.iter().for_each(|it| all.raise(&self.operand(it)));
        match &statement.value {
            Value::Reference {
                place,
                is_mutable: false,
            } => Held {
                targets: BTreeMap::new(),
                ..self.at(place)
            },
            Value::Reference { place, .. } | Value::RawPointer(place) => self.at(place),
            Value::Closure(_) => Held {
                height: Height::default(),
                captured: all.whole(),
                ..all
            },
            Value::Cast { operand, to, kind } => {
                self.cast(all, function.code().type_of(operand), to, kind)
            }
            Value::Other(..)
                if self.may_be_node(made) && function.constructed_by(statement).is_some() =>
            {
                let has_room = |it: &'a Operand| {
                    it.place().is_none_or(|_| {
                        self.holding.hold(function, function.code().type_of(it)) != Hold::No
                    })
                };
                let has_children: bool = operands
                    .iter()
                    .any(|it| has_room(it) && (it.place().is_some() || !all.height.is_empty()));
                self.node(all, has_children)
            }
            _ => all,
        }
    }

    pub(super) fn node(&mut self, parts: Held<'a>, has_children: bool) -> Held<'a> {
        let height: Height<'a> = if has_children {
            parts.whole().nested(self.point)
        } else {
            Height::of(Base::Zero, 0)
        };
        let height: Height<'a> = self.relative(&height);
        self.summary.peak.raise(&height);
        Held {
            targets: parts.targets,
            ..Held::with(height)
        }
    }

    pub(super) fn cast(
        &mut self,
        value: Held<'a>,
        from: &'a Type,
        to: &'a Type,
        kind: &str,
    ) -> Held<'a> {
        let (function, within): (&Function, &str) = (self.function, &self.function.crate_name);
        let (source, target) = (function.concrete(from), function.concrete(to));
        if !kind.contains("Unsize") {
            // The bits of anything can be read as a node.
            let is_same: bool = self.holding.hold(function, from) != Hold::No
                || self.holding.hold(function, to) == Hold::No;
            return if is_same { value } else { Held::unknown() };
        }
        // What is behind the pointer, which is where the two types differ.
        let pair = std::iter::successors(Some((&*source, &*target)), |(from, to)| {
            (to.as_object().is_none()).then(|| {
                from.parts()
                    .into_iter()
                    .zip(to.parts())
                    .find(|it| it.0 != it.1 || it.1.as_object().is_some())
            })?
        });
        let Some((inner, object)) = pair.last().filter(|it| {
            it.1.as_object().is_some() && !it.0.resembles(it.1, |_| false)
                || it.0.as_object().is_none() && it.1.as_object().is_some()
        }) else {
            return value;
        };
        if !self.holding.is_member(object, within) {
            self.formatted.raise(&value.whole());
            // What is stored through the object is not followed.
            self.store(&value, &Held::with(Height::of(Base::Any, 0)), false);
            return Held::default();
        }
        let mut value: Held<'a> = value;
        if inner.as_object().is_some() || self.holding.shares(inner, within) {
            value.raise(&Held::unknown());
        }
        let has_children: bool =
            self.holding.of_type(pointee(inner), within) != Hold::No || !value.whole().is_empty();
        self.node(value, has_children)
    }
}
