//! From what a counter does on each hop to a proof.

use std::rc::Rc;

use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::FxHashSet;

use super::Counters;
use super::extremes::Extreme;
use super::machine::{Context, Machine, Passing};
use super::numbers::{Direction, Interval};
use super::seeds::Seed;
use super::state::Test;
use super::traces::{Home, Step};
use crate::bounds::code::{Point, Target};
use crate::bounds::hops::{self, Hop};
use crate::bounds::{Cut, Hole, Line, Method, Proof};

/// A count that can go further than this is no limit.
const MAX_COUNT: f64 = 2_147_000_000.0;
/// Up to this limit, where the count starts makes too little difference to look for.
const LOW_LIMIT: f64 = 1024.0;
/// Some counts take two units a level.
const MAX_STEP: f64 = 2.0;
/// An argument that takes longer than this to shrink does so too slowly.
const MAX_HALVINGS: usize = 10_000;

pub struct Counter<'a> {
    pub(super) machine: Machine<'a>,
    /// The hops that the machine would have seen if they were made.
    watched: FxHashSet<(EdgeIndex, NodeIndex)>,
}

/// What one hop does with the counter, in the direction that is being tried.
pub(super) struct Progress<'p, 'a> {
    pub hop: Hop,
    pub passings: &'p [Passing<'a>],
    /// How far it moves the counter towards the limit.
    pub gain: Interval,
    /// The furthest that the caller's counter can be, and the test that says so.
    pub guard: Option<(f64, Test<'a>)>,
}

impl<'a> Counter<'a> {
    pub(super) fn new(machine: Machine<'a>) -> Self {
        let functions = machine.functions;
        let (mut watched, mut unseen): (FxHashSet<_>, FxHashSet<_>) = Default::default();
        let key = |it: &Target| (it.edge, it.to);
        let has_run = |&&node: &&NodeIndex| functions.of(node).iter().all(|it| machine.has_run(it));
        for function in machine
            .members
            .iter()
            .filter(has_run)
            .flat_map(|&it| functions.of(it))
        {
            let usual: FxHashSet<usize> = function.blocks_from(0);
            for block in 0..function.code().blocks.len() {
                let list = if usual.contains(&block) {
                    &mut watched
                } else {
                    &mut unseen
                };
                list.extend(functions.site(function, block).targets.iter().map(key));
            }
            unseen.extend(functions.other_targets(function).iter().map(key));
        }
        Self {
            watched: &watched - &unseen,
            machine,
        }
    }

    /// Whether a run from `seed` would find the same, or no more of a field that guards nothing.
    pub(super) fn covers(&self, seed: &Seed<'a>) -> bool {
        let machine: &Machine<'a> = &self.machine;
        let has_counter =
            |it: &Context<'a>| it.function == seed.function && machine.counter_at(&it.entry, seed);
        let is_idle: bool = !machine.log.has_guarded_call && machine.home != Home::Parameter;
        machine.contexts.iter().any(has_counter)
            || is_idle
                && machine.home == seed.trace.home()
                && !machine.seed.is_flag()
                && machine.has_run(seed.function)
    }

    /// The hops that no value of the counter, or of a setting, lets happen.
    pub fn dead(&self, hops: &[Hop]) -> Vec<Hop> {
        hops.iter()
            .copied()
            .filter(|it| self.passings(it).is_some_and(<[_]>::is_empty))
            .collect()
    }

    /// `None` if the hop can be made in ways that were not followed.
    fn passings(&self, hop: &Hop) -> Option<&[Passing<'a>]> {
        let key: (EdgeIndex, NodeIndex) = (hop.edge, hop.to);
        self.watched.contains(&key).then(|| {
            self.machine
                .log
                .passings
                .get(&key)
                .map_or(&[][..], Vec::as_slice)
        })
    }

    fn progress(&self, hop: Hop, direction: Direction) -> Progress<'_, 'a> {
        let passings: &[Passing<'a>] = self.passings(&hop).unwrap_or_default();
        let guard = |it: &Passing<'a>| {
            Some((
                it.guard.range.end(direction) * direction.sign(),
                it.guard.test(direction)?,
            ))
        };
        let guards: Option<Vec<(f64, Test<'a>)>> = passings.iter().map(guard).collect();
        Progress {
            hop,
            passings,
            gain: passings
                .iter()
                .map(|it| gain(it, direction))
                .reduce(Interval::hull)
                .unwrap_or(Interval::ALL),
            guard: guards
                .and_then(|all| {
                    all.into_iter()
                        .max_by(|left, right| left.0.total_cmp(&right.0))
                })
                .filter(|it| it.0 < MAX_COUNT),
        }
    }

    /// What it proves of a cycle, or else why it does not although it looks like a limit.
    pub fn measure(&self, counters: &Counters<'a>, hops: &[Hop]) -> Result<Cut, Option<Hole>> {
        let mut hole: Option<Hole> = None;
        for direction in [Direction::Up, Direction::Down] {
            match self.towards(counters, hops, direction) {
                Ok(cut) => return Ok(cut),
                Err(found) => hole = hole.or(found),
            }
        }
        Err(hole)
    }

    /// Its test, if it is stepped as a count of levels is, whether or not that holds.
    pub fn apparent_limit(&self, hops: &[Hop]) -> Option<Line> {
        let Machine { log, home, .. } = &self.machine;
        let is_depth: bool = match home {
            // One that has a result at its end, as `factorial(0)` has, is the callers' data.
            Home::Parameter => !log
                .returns
                .iter()
                .any(|(range, fails)| !fails && range.as_point().is_some()),
            // A total that only grows is no depth, whatever it is compared with.
            _ => log.steps.len() > 1,
        };
        is_depth.then_some(())?;
        let test = |direction: Direction| {
            let all: Vec<Progress<'_, 'a>> = hops
                .iter()
                .map(|&it| self.progress(it, direction))
                .collect();
            let passings = || all.iter().flat_map(|it| it.passings);
            let steps: bool = passings().any(|it| gain(it, direction).as_point() == Some(1.0));
            (steps && is_steady(&all, direction)).then_some(())?;
            let mut tests = passings().filter_map(|it| {
                it.guard
                    .test(direction)
                    .or(it.guard.avoided.first().map(|it| it.1))
            });
            tests
                .find(|it| self.is_limit(*it))
                .map(|it| it.point)
                .or(log.lifted.first().map(|it| it.0))
        };
        self.line(
            [Direction::Up, Direction::Down]
                .into_iter()
                .find_map(test)?,
        )
    }

    fn towards(
        &self,
        counters: &Counters<'a>,
        hops: &[Hop],
        direction: Direction,
    ) -> Result<Cut, Option<Hole>> {
        let machine: &Machine<'a> = &self.machine;
        let mut all: Vec<Progress<'_, 'a>> = hops
            .iter()
            .map(|&it| self.progress(it, direction))
            .collect();
        let is_step = |it: &Progress<'_, 'a>| it.gain.low >= 1.0;
        let has_step =
            |it: &Progress<'_, 'a>| it.passings.iter().any(|it| gain(it, direction).low >= 1.0);
        all.iter().any(has_step).then_some(()).ok_or(None)?;
        let is_exact: bool = all
            .iter()
            .all(|it| matches!(it.gain.as_point(), Some(0.0 | 1.0)));
        let by_equality: bool =
            !all.iter().any(|it| it.guard.is_some()) && self.guard_by_equality(&mut all, direction);
        let tests = || all.iter().filter_map(|it| it.guard);
        let Some((limit, test)) = tests().max_by(|left, right| left.0.total_cmp(&right.0)) else {
            // A total that only grows is no depth, whatever it is compared with.
            let is_shared: bool = (machine.seed.trace.steps.iter())
                .any(|it| matches!(it, Step::Pointer | Step::Cell));
            let is_depth: bool = all
                .iter()
                .any(|it| is_step(it) && it.gain.as_point().is_some())
                && (!is_shared || machine.log.steps.len() > 1 && is_steady(&all, direction));
            let mut lifted = machine.log.lifted.iter().filter(|_| is_depth);
            return Err(lifted.find_map(|&(test, at)| self.lifted(at, test)));
        };
        let test_line: Option<Line> = self.line(test.point).filter(|_| self.is_limit(test));
        if all.iter().any(|it| it.gain.low < 0.0) {
            return Err(self
                .restart(&all, direction)
                .zip(test_line)
                .map(|(at, test)| Hole::Restarts { at, test }));
        }

        let unguarded: Vec<Hop> = all
            .iter()
            .filter(|it| it.guard.is_none())
            .map(|it| it.hop)
            .collect();
        let untested: FxHashSet<Hop> = hops::cycles(unguarded.iter().copied())
            .into_iter()
            .flatten()
            .collect();
        let counted: Vec<&Progress<'_, 'a>> = all
            .iter()
            .filter(|it| is_step(it) && !untested.contains(&it.hop))
            .collect();
        let skips: Option<Hole> = self
            .skip(&all, &untested)
            .zip(test_line)
            .map(|(at, test)| Hole::Skips { at, test });
        let is_counted: FxHashSet<Hop> = counted.iter().map(|it| it.hop).collect();
        let after_last_test: u64 = hops::heaviest(&unguarded, |it| is_counted.contains(it).into())
            .ok_or(None)?
            + u64::from(counted.iter().any(|it| it.guard.is_some()));
        if counted.is_empty() {
            return Err(skips);
        }
        // A counter that wraps, or is only tested for one value, must pass each value and each test.
        let may_wrap: bool = machine.may_wrap(direction);
        let passes_each = || {
            is_exact
                && untested.is_empty()
                && after_last_test <= 1 + u64::from(unguarded.is_empty())
        };
        if (may_wrap || by_equality) && !passes_each() || counters.is_reset_by_threads(machine) {
            return Err(None);
        }

        let sign: f64 = direction.sign();
        let is_absolute: bool = all
            .iter()
            .flat_map(|it| it.passings)
            .any(|it| it.counter.is_some_and(|it| !it.counts()));
        let shrinks: bool = direction == Direction::Down
            && counted.iter().flat_map(|it| it.passings).all(|it| {
                it.counter
                    .is_some_and(|it| (0.0..1.0).contains(&it.slope) && it.counts())
            });
        let of_type: f64 = machine.seed.domain.end(direction.reversed()) * sign;
        let is_plain: bool = of_type == 0.0 && limit <= LOW_LIMIT;
        let start: Option<Extreme<'a>> = (!is_plain && !is_absolute && !may_wrap && !shrinks)
            .then(|| counters.start(machine, direction.reversed(), false));
        let first: Option<f64> = start.as_ref().and_then(Extreme::value).map(|it| it * sign);
        let mut distance: f64 = limit - first.unwrap_or(of_type);
        if by_equality {
            let furthest: Option<f64> = counters
                .start(machine, direction, true)
                .value()
                .map(|it| it * sign);
            if machine.log.leaks_at_limit
                || is_absolute
                || furthest.is_none_or(|it| it > limit + 1.0)
            {
                // It then has to go all the way round.
                distance = machine.seed.domain.high - machine.seed.domain.low;
            }
        }
        let least_gain: f64 = counted
            .iter()
            .map(|it| it.gain.low)
            .fold(f64::INFINITY, f64::min);
        let steps: f64 = if shrinks {
            halvings(&counted, -of_type, -limit)
        } else {
            (distance / least_gain).floor().max(0.0)
        };
        if steps >= MAX_COUNT {
            return Err(start
                .filter(|it| it.set_at.is_some())
                .and_then(|it| self.lifted(it.unknown_at?, test.point)));
        }

        let bound: Option<Rc<Extreme<'a>>> = (test.limit.filter(|it| it.place().is_some()))
            .map(|it| counters.extremes.of(direction, test.point, it, &[]));
        let extremes: Vec<&Extreme<'a>> = Vec::from_iter(
            bound
                .as_deref()
                .into_iter()
                .chain(start.as_ref().filter(|_| first.is_some())),
        );
        if extremes.iter().any(|it| it.is_argument) && !self.fails_past(limit, direction) {
            return Err(None);
        }

        let is_stated: bool = !shrinks
            && machine.seed.domain.high > 1.0
            && !is_absolute
            && (first.is_some() || of_type == 0.0);
        let is_narrow: bool = !is_stated
            && !shrinks
            && machine.home != Home::Parameter
            && machine.seed.domain.high > 1.0;
        Ok(Cut {
            hops: is_counted,
            proof: Proof {
                method: if is_stated || is_narrow {
                    Method::Counter
                } else {
                    Method::Argument
                },
                factors: vec![steps as u64 + after_last_test + 1],
                ..self.describe(&counted, test, &extremes)
            },
            hole: skips,
        })
    }

    /// Makes a guard of a test such as `depth == 100`, which each hop that has one agrees on.
    fn guard_by_equality(&self, all: &mut [Progress<'_, 'a>], direction: Direction) -> bool {
        let avoided = all
            .iter()
            .flat_map(|it| it.passings)
            .flat_map(|it| &it.guard.avoided);
        let furthest = avoided.max_by(|left, right| {
            (left.0 * direction.sign()).total_cmp(&(right.0 * direction.sign()))
        });
        let Some(&(value, test)) = furthest else {
            return false;
        };
        for progress in all {
            let avoids = |it: &Passing<'a>| {
                !it.guard.range.contains(Interval::point(value))
                    || it.guard.avoided.iter().any(|it| it.0 == value)
            };
            let is_guarded: bool =
                !progress.passings.is_empty() && progress.passings.iter().all(avoids);
            progress.guard = is_guarded.then_some((value * direction.sign() - 1.0, test));
        }
        true
    }

    pub(super) fn line(&self, point: Point<'_>) -> Option<Line> {
        self.machine.functions.line(point)
    }

    /// Whether the cycle gives up at the limit. If it has a result there, as `factorial(0)` has, the number
    /// is the callers' data, and what the library itself passes is no default.
    fn fails_past(&self, limit: f64, direction: Direction) -> bool {
        let returns = self.machine.log.returns.iter();
        let mut past = returns
            .filter(|it| it.0.end(direction.reversed()) * direction.sign() > limit)
            .peekable();
        past.peek().is_some() && past.all(|it| it.1)
    }
}

/// Whether no call is seen to move it further than a count of levels goes. A position in the input does.
fn is_steady(all: &[Progress<'_, '_>], direction: Direction) -> bool {
    let mut gains = all
        .iter()
        .flat_map(|it| it.passings)
        .map(|it| gain(it, direction));
    gains.all(|it| it.high <= MAX_STEP || it.low < 0.0)
}

/// How far one way of making a call moves the counter in `direction`.
fn gain(passing: &Passing<'_>, direction: Direction) -> Interval {
    let change: Option<Interval> =
        (passing.counter).and_then(|it| it.change(passing.guard.range).meet(Interval::ALL));
    change.unwrap_or(Interval::ALL).times(direction.sign())
}

/// How often the worst of the hops can shrink `value` before it is below `least`.
fn halvings(counted: &[&Progress<'_, '_>], value: f64, least: f64) -> f64 {
    let counters = || {
        counted
            .iter()
            .flat_map(|it| it.passings)
            .filter_map(|it| it.counter)
    };
    let next = |&value: &f64| {
        let worst: f64 = counters()
            .map(|it| it.values(Interval::point(value)).high.floor())
            .fold(0.0, f64::max);
        (value > least).then(|| worst.min(value - 1.0))
    };
    let count: usize = std::iter::successors(Some(value), next)
        .take(MAX_HALVINGS)
        .count();
    if count == MAX_HALVINGS {
        f64::INFINITY
    } else {
        count as f64 - 1.0
    }
}
