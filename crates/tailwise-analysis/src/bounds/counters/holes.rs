//! The line that keeps a counter from being a limit.

use rustc_hash::FxHashSet;
use tailwise_program::model::mir::{Call, Operand};
use tailwise_program::model::types::Type;

use super::machine::Passing;
use super::measure::{Counter, Progress};
use super::numbers::Direction;
use super::state::Test;
use super::traces::Home;
use crate::bounds::code::{Function, Point};
use crate::bounds::hops::{self, Hop};
use crate::bounds::{Hole, Line};

impl<'a> Counter<'a> {
    /// A call of a way round that lacks the test or the step. One of a function to itself tells most.
    pub(super) fn skip(&self, all: &[Progress<'_, 'a>], untested: &FxHashSet<Hop>) -> Option<Line> {
        let lacks_test = |hop: &Hop| untested.contains(hop) && !self.machine.log.has_hidden_test;
        let uncounted = all
            .iter()
            .filter(|it| it.gain.low < 1.0 || lacks_test(&it.hop));
        let left: FxHashSet<Hop> = hops::cycles(uncounted.map(|it| it.hop))
            .into_iter()
            .flatten()
            .collect();
        let calls = all
            .iter()
            .filter(|it| left.contains(&it.hop) && !it.passings.is_empty());
        let call: &Progress<'_, 'a> = calls.min_by_key(|it| {
            (
                it.hop.from != it.hop.to,
                it.guard.is_some(),
                it.gain.low >= 1.0,
            )
        })?;
        self.line(call.passings[0].point)
    }

    /// The call that starts a new count or gives units back, if one is seen to.
    pub(super) fn restart(&self, all: &[Progress<'_, 'a>], direction: Direction) -> Option<Line> {
        let goes_back = |it: &&Passing<'a>| {
            it.counter.is_some_and(|counter| {
                !counter.counts()
                    || counter.change(it.guard.range).times(direction.sign()).low < 0.0
            })
        };
        let losing = || all.iter().filter(|it| it.gain.low < 0.0);
        // A call that always goes back is the cause, and those that only may come after it.
        let known = losing()
            .filter_map(|it| Some((it.gain.high, it.passings.iter().find(goes_back)?.point)));
        let known: Option<Point<'a>> = known
            .min_by(|left, right| left.0.total_cmp(&right.0))
            .map(|it| it.1);
        let functions = self.machine.functions;
        let fresh = || {
            losing()
                .filter_map(|it| it.hop.point(functions))
                .find(|it| self.makes_new_counter(it.function))
        };
        self.line(known.or_else(fresh)?)
    }

    /// Whether the function makes, or has a callee make, a value of the type that has the counter.
    fn makes_new_counter(&self, function: &Function) -> bool {
        let Home::Field(layout, _) = self.machine.home else {
            return false;
        };
        let (code, layouts) = (function.code(), self.machine.functions.layouts);
        let is_holder = |it: &Type| layouts.meant(it, &function.crate_name) == [layout];
        let built = code
            .statements()
            .filter(|it| function.constructed_by(it).is_some());
        let is_from_nothing = |call: &&Call| {
            !call
                .arguments
                .iter()
                .flat_map(|it| code.type_of(it).flatten())
                .any(is_holder)
        };
        let returned = code
            .calls()
            .filter(is_from_nothing)
            .filter_map(|it| it.target.as_ref());
        built
            .map(|it| &it.target)
            .chain(returned)
            .any(|it| is_holder(code.type_at(it)))
    }

    /// Whether a test looks like a limit: it is against a constant or a setting, and not just an index.
    pub(super) fn is_limit(&self, test: Test<'a>) -> bool {
        let traces = self.machine.extremes.traces;
        let is_setting = |it: &Operand| {
            it.place().is_none() || traces.of_operand(test.point.function, it).is_some()
        };
        self.machine.seed.domain.high > 1.0 && test.limit.is_none_or(is_setting)
    }

    pub(super) fn lifted(&self, at: Point<'a>, test: Point<'a>) -> Option<Hole> {
        Some(Hole::Lifted {
            at: self.line(at)?,
            test: self.line(test)?,
        })
        .filter(|_| self.machine.home != Home::Parameter || at.function != test.function)
    }
}
