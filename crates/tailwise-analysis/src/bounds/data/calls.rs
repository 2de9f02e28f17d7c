//! What a call does to heights.
//!
//! std cannot make or open another crate's node. So whatever one of its functions returns or stores
//! comes from its arguments, or from the code that it calls back.

use tailwise_program::model::mir::{Call, Operand};
use tailwise_program::model::types::{Shape, Type};

use super::family::{Family, Hold};
use super::flow::Flow;
use super::height::{Base, Height};
use super::held::{Arguments, Held, Owner, Summary};
use crate::bounds::Growth;
use crate::bounds::code::{Arm, Function, Indirection, Input, Primitive, Site, Target, pointee};
use crate::graph::Means;

/// After so many more rounds than a call has callbacks, what still grows gets no end.
const SPARE_ROUNDS: usize = 3;

impl<'a> Flow<'_, 'a> {
    pub fn call(&mut self, call: &'a Call) -> Held<'a> {
        let (function, functions) = (self.function, self.holding.functions);
        let site: &'a Site = functions.site(function, self.point.block);
        let made: &'a Type = call
            .target
            .as_ref()
            .map_or(function.local_type(0), |it| function.code().type_at(it));
        let arguments: Vec<Held<'a>> = call.arguments.iter().map(|it| self.operand(it)).collect();
        let mut result: Held<'a> = Held::default();
        if site.is_unknown || site.has_stand_in {
            arguments
                .iter()
                .for_each(|it| self.store(it, &Held::with(Height::of(Base::Any, 0)), false));
            result = Held::unknown();
            arguments.iter().for_each(|it| result.raise(it));
        }
        for target in site.targets.iter().filter(|it| it.is_callee) {
            if functions.of(target.to).is_empty() {
                // `drop_in_place`, called by its name.
                self.dropped(target, &arguments.first().cloned().unwrap_or_default());
            }
            for callee in functions.of(target.to) {
                let mut given: Vec<Held<'a>> = arguments.clone();
                if site.primitive == Some(Primitive::Call)
                    && (callee.body.is_anonymous() || target.indirection != Indirection::None)
                {
                    given.resize(
                        callee.code().parameters.max(1),
                        arguments.last().cloned().unwrap_or_default(),
                    );
                }
                if let (Indirection::Once(_), Operand::Function(_), Some(receiver)) =
                    (target.indirection, &call.callee, given.first_mut())
                {
                    *receiver =
                        self.inside_object(receiver, function.code().type_of(&call.arguments[0]));
                }
                let returned: Held<'a> = self.invoke(target, callee, &given);
                result.raise(&self.arrived(returned, made));
            }
        }
        if site.is_library {
            result.raise(&self.library(site, call, &arguments, made));
        }
        result
    }

    /// What a method gets as `self`, if it is called on an object.
    fn inside_object(&self, receiver: &Held<'a>, of_type: &Type) -> Held<'a> {
        let of_type: &Type = &self.function.concrete(of_type);
        let object: Option<&Type> = of_type
            .flatten()
            .into_iter()
            .find(|it| it.as_object().is_some());
        match object.is_some_and(|it| self.holding.is_member(it, &self.function.crate_name)) {
            true => Held {
                targets: receiver.targets.clone(),
                ..Held::with(receiver.whole().lowered())
            }
            .opened(1),
            false => Held::unknown(),
        }
    }

    fn invoke(
        &mut self,
        target: &Target,
        callee: &'a Function,
        arguments: &[Held<'a>],
    ) -> Held<'a> {
        let holding = self.holding;
        let can_hold = |local: usize| holding.hold(callee, callee.local_type(local)) != Hold::No;
        let height = |local: usize| {
            arguments
                .get(local - 1)
                .filter(|_| can_hold(local))
                .map(Held::whole)
                .unwrap_or_default()
        };
        let heights: Vec<Height<'a>> = (1..=callee.code().parameters).map(height).collect();
        self.give(target, &heights);
        let lends = |local: usize| {
            can_hold(local)
                && arguments
                    .get(local - 1)
                    .is_some_and(|it| !it.targets.is_empty())
        };
        if !can_hold(0) && heights.iter().all(Height::is_empty) && !(1..=heights.len()).any(lends) {
            return Held::default();
        }
        let Summary {
            result,
            stored,
            peak,
        } = (self.summary_of)(callee);
        let own = |flow: &Self, height: &Height<'a>| {
            flow.relative(&height.substitute(|base, offset| match base {
                Base::Parameter(local) => heights[local - 1].plus(offset),
                _ => Height::term(base, offset),
            }))
        };
        // The rest of its peak counts for the program whoever calls it.
        let of_arguments: Height<'a> = peak.substitute(|base, it| {
            if matches!(base, Base::Parameter(_)) {
                Height::term(base, it)
            } else {
                Height::default()
            }
        });
        let peak: Height<'a> = own(self, &of_arguments);
        self.summary.peak.raise(&peak);
        for (local, height) in &stored {
            let value: Held<'a> = Held::with(own(self, height));
            self.store(
                &arguments.get(local - 1).cloned().unwrap_or_default(),
                &value,
                false,
            );
        }
        let mut returned: Held<'a> = Held::with(own(self, &result.height));
        for (&owner, &depth) in &result.targets {
            let targets = match owner {
                Owner::Parameter(local) => arguments
                    .get(local - 1)
                    .map(|it| it.targets.clone())
                    .unwrap_or_default(),
                _ => [(owner, 0)].into(),
            };
            returned.raise(
                &Held {
                    targets,
                    ..Held::default()
                }
                .opened(depth),
            );
        }
        returned
    }

    fn give(&mut self, target: &Target, heights: &[Height<'a>]) {
        let own: Arguments<'a> = Arguments {
            heights: heights.to_vec(),
            filled: self.state.floors.keys().copied().collect(),
        };
        self.given
            .entry((target.edge, target.to))
            .and_modify(|it| it.join(&own))
            .or_insert(own);
    }

    /// `value`, or a part of it, goes to drop glue or straight to a destructor.
    pub fn dropped(&mut self, target: &Target, value: &Held<'a>) {
        let functions = self.holding.functions;
        let height: Height<'a> = match target.indirection {
            Indirection::None => value.whole(),
            Indirection::Once(node) if self.holding.passes_object(node) => value.whole().lowered(),
            _ => Height::of(Base::Any, 0),
        };
        self.give(target, &[height]);
        // A guard can store through the pointers that it holds.
        let is_guard = |it: &'a Function| {
            it.code().parameters == 1 && self.holding.lends(it, pointee(it.local_type(1)))
        };
        if !value.targets.is_empty()
            && functions
                .destructors(target.to)
                .iter()
                .flat_map(|&it| functions.of(it))
                .any(is_guard)
        {
            self.store(value, &Held::with(Height::of(Base::Any, 0)), false);
        }
    }

    fn library(
        &mut self,
        site: &'a Site,
        call: &'a Call,
        arguments: &[Held<'a>],
        made: &'a Type,
    ) -> Held<'a> {
        let (function, functions) = (self.function, self.holding.functions);
        let code = function.code();
        let callee: &Type = code.type_of(&call.callee);
        let mut all: Held<'a> = Held::default();
        arguments.iter().for_each(|it| all.raise(it));
        let is_conversion: bool = ["downcast", "transmute", "zeroed", "from_raw", "read"]
            .iter()
            .any(|it| callee.name().starts_with(it));
        let has_object = |it: &Operand| {
            function
                .concrete(pointee(code.type_of(it)))
                .flatten()
                .iter()
                .any(|it| it.as_object().is_some())
        };
        let is_virtual = || {
            call.arguments.first().is_some_and(has_object)
                && matches!(
                    callee.name(),
                    "next"
                        | "next_back"
                        | "nth"
                        | "last"
                        | "collect"
                        | "poll"
                        | "call"
                        | "call_mut"
                        | "call_once"
                )
        };
        if (is_conversion || is_virtual() || !matches!(call.callee, Operand::Function(_)))
            && self.holding.hold(function, made) != Hold::No
            && (all.height.is_empty() || !is_conversion)
        {
            all.raise(&Held::unknown());
        }
        if callee.segments().iter().any(|it| it.name == "fmt")
            || callee
                .as_trait_item()
                .is_some_and(|it| it.1.segments().iter().any(|it| it.name == "fmt"))
        {
            self.formatted.raise(&all.whole());
        }
        let targets = || site.targets.iter().filter(|it| !it.is_callee);
        let callbacks: Vec<(&Target, &'a Function)> = targets()
            .flat_map(|it| functions.of(it.to).iter().map(move |callee| (it, callee)))
            .collect();
        let is_once: bool = matches!(
            site.primitive,
            Some(Primitive::Choice(..) | Primitive::Call | Primitive::With)
        );
        let repeats: bool = call
            .arguments
            .iter()
            .flat_map(|it| code.type_of(it).flatten())
            .any(|it| it.name() == "Successors");
        let mut produced: Held<'a> = Held::default();
        let mut input: Held<'a> = all.clone();
        for round in 0.. {
            let before: Held<'a> = input.clone();
            for &(target, callback) in &callbacks {
                let own: usize = usize::from(callback.body.is_anonymous());
                let feeds_itself: bool = !is_once
                    && (repeats
                        || callback.code().parameters - own.min(callback.code().parameters) > 1);
                let (returned, stored) = self.call_back(target, callback, &before, is_once);
                produced.raise(&returned);
                // The result of one callback can go to another, as along a chain of adapters.
                let passes_on: bool = feeds_itself || round + 1 < callbacks.len() && !is_once;
                let mut next: Held<'a> = if passes_on { returned } else { Held::default() };
                next.raise(&stored);
                if round < callbacks.len() + SPARE_ROUNDS {
                    input.raise(&next)
                } else {
                    input.widen(&next, Growth::Loop)
                }
            }
            if input == before {
                break;
            }
        }
        let mut result: Held<'a> = input;
        // `map` gives only what its closure returns.
        if is_once
            && self.only_returns_callback(site, call)
            && !callbacks.is_empty()
            && targets().all(|it| !functions.has_source(it.to) || !functions.of(it.to).is_empty())
            && callbacks.iter().all(|it| it.1.body.is_anonymous())
        {
            result = Held::default();
        }
        result.raise(&produced);
        for target in targets().filter(|it| functions.of(it.to).is_empty()) {
            self.dropped(
                target,
                &Held {
                    targets: all.targets.clone(),
                    ..result.clone()
                },
            );
            self.give(
                target,
                &[all.whole()].map(|it| {
                    if target.indirection == Indirection::None {
                        it
                    } else {
                        Height::default()
                    }
                }),
            );
        }
        self.store_across(site, call, arguments, &produced);
        result
    }

    /// Whether nothing of the receiver can be in the result, since its error holds no node.
    fn only_returns_callback(&self, site: &Site, call: &'a Call) -> bool {
        let error: Option<&'a Type> = self
            .function
            .code()
            .type_of(&call.arguments[0])
            .arguments()
            .get(1);
        matches!(
            site.primitive,
            Some(Primitive::Choice(
                Arm(Input::Called(_), _),
                Arm(Input::Payload | Input::Other, _)
            ))
        ) && error.is_none_or(|it| self.holding.hold(self.function, it) == Hold::No)
    }

    /// Returns its result, and what it leaves in the values that it can be given again.
    fn call_back(
        &mut self,
        target: &Target,
        callback: &'a Function,
        input: &Held<'a>,
        is_once: bool,
    ) -> (Held<'a>, Held<'a>) {
        let part = |height: &Height<'a>| Held {
            targets: input.targets.clone(),
            ..Held::with(height.clone())
        };
        let mut given: Vec<Held<'a>> = vec![part(&input.height); callback.code().parameters];
        if let Some(first) = given.first_mut() {
            *first = match target.indirection {
                Indirection::None if callback.body.is_anonymous() => part(&input.captured),
                Indirection::None => part(&input.whole()),
                Indirection::Once(node) if self.holding.passes_object(node) => {
                    part(&input.whole().lowered()).opened(1)
                }
                _ => Held::unknown(),
            };
        }
        let returned: Held<'a> = self.invoke(target, callback, &given);
        let mut stored: Held<'a> = Held::default();
        let is_given_any: bool = given
            .iter()
            .any(|it| !it.whole().is_empty() || !it.targets.is_empty());
        let can_keep: bool = callback.body.is_anonymous()
            && self.holding.hold(callback, callback.local_type(1)) != Hold::No;
        if !is_once && (is_given_any || can_keep) {
            for (local, height) in &(self.summary_of)(callback).stored {
                let height: Height<'a> = height.substitute(|base, offset| match base {
                    Base::Parameter(local) => given[local - 1].whole().plus(offset),
                    _ => Height::term(base, offset),
                });
                (if *local == 1 && callback.body.is_anonymous() {
                    &mut stored.captured
                } else {
                    &mut stored.height
                })
                .raise(&height);
            }
        }
        (returned, stored)
    }

    /// A function such as `push` or `swap` can move any argument to where another points.
    fn store_across(
        &mut self,
        site: &Site,
        call: &'a Call,
        arguments: &[Held<'a>],
        produced: &Held<'a>,
    ) {
        let code = self.function.code();
        let of_trait: &str = code
            .type_of(&call.callee)
            .as_trait_item()
            .map_or("", |it| it.1.name());
        if matches!(
            site.primitive,
            Some(Primitive::Choice(..) | Primitive::Call)
        ) || of_trait.ends_with("Iterator")
        {
            return;
        }
        for (index, pointer) in arguments.iter().enumerate() {
            let of_type: &'a Type = code.type_of(&call.arguments[index]);
            let is_pointer: bool = matches!(
                of_type,
                Type::Built(Shape::MutReference | Shape::MutPointer, _)
            );
            if index > 0 && (!is_pointer || site.primitive == Some(Primitive::Append)) {
                continue;
            }
            let mut others: Held<'a> = produced.clone();
            arguments
                .iter()
                .enumerate()
                .filter(|it| it.0 != index)
                .for_each(|it| others.raise(it.1));
            let contents: &'a Type = of_type
                .parts()
                .first()
                .copied()
                .filter(|_| is_pointer)
                .unwrap_or(of_type);
            let keeps_pointers: bool = match is_pointer {
                true => self.holding.lends(self.function, contents),
                false => contents
                    .arguments()
                    .iter()
                    .any(|it| self.holding.lends(self.function, it)),
            };
            self.store(pointer, &others, keeps_pointers);
        }
    }

    /// The calls that no block was found for. Those of a formatter get what the function has lent to one.
    pub fn other_calls(&mut self) {
        let functions = self.holding.functions;
        let is_given_object = |local: usize| {
            pointee(self.function.local_type(local))
                .as_object()
                .is_some()
        };
        let is_known: bool = matches!(self.holding.family, Family::Type(_))
            && !(1..=self.function.code().parameters).any(is_given_object);
        for target in functions.other_targets(self.function) {
            let is_format: bool = functions.calls[target.edge].means == Means::Format
                && target.indirection == Indirection::None;
            let mut given: Vec<Held<'a>> = vec![
                Held::unknown();
                functions
                    .of(target.to)
                    .iter()
                    .map(|it| it.code().parameters)
                    .max()
                    .unwrap_or(1)
            ];
            if is_format && is_known {
                given = vec![Held::with(self.formatted.clone())];
            }
            self.give(target, &Vec::from_iter(given.iter().map(Held::whole)));
            functions
                .of(target.to)
                .iter()
                .for_each(|it| _ = self.invoke(target, it, &given));
        }
    }
}
