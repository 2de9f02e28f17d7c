//! The summaries of all functions that are asked for, and of those that they need.
//!
//! A recursion that nests a value on each level has no summary in numbers. Its functions then speak of
//! [`Base::Deeper`], which the bound of that recursion turns into a number for the callers outside.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chains::Step;
use super::family::Holding;
use super::flow::{Flow, Loops};
use super::height::{Base, ENDLESS, Height, Offset};
use super::held::{Given, Summary};
use crate::bounds::code::Function;
use crate::bounds::hops::{self, Hop};
use crate::bounds::{Growth, Hint, Hole, Proof, Prover, Verdict};
use crate::graph::Home;

/// After so many changes to a summary, what still grows in it gets no end.
const MAX_EXACT_CHANGES: u32 = 5;

/// Once a family is known to have no bound, a loop that would explain that is worth this much more work.
pub const WORK_FOR_A_LOOP: usize = 3_000;

pub struct Summaries<'a> {
    pub holding: Holding<'a>,
    pub known: BTreeMap<&'a Function, Known<'a>>,
    /// The proofs that have turned a `Deeper` into a number.
    pub limits: BTreeMap<usize, Vec<Proof>>,
    /// Whether one place that makes values deep is all that is wanted.
    pub seeks_cause: bool,
    /// Whether loops are only noted, so that the heights are too low.
    pub lists_loops: bool,
    /// The ranks of the components that speak of `Deeper`.
    growing: FxHashSet<usize>,
    callers: FxHashMap<&'a Function, BTreeSet<&'a Function>>,
    /// How many more blocks and callees may be looked at.
    pub work_left: usize,
    /// Callees first.
    pending: BTreeSet<(usize, &'a Function)>,
}

#[derive(Default)]
pub struct Known<'a> {
    pub summary: Summary<'a>,
    pub given: Given<'a>,
    pub loops: Loops<'a>,
    changes: u32,
}

impl<'a> Summary<'a> {
    fn heights(&mut self) -> impl Iterator<Item = &mut Height<'a>> {
        [&mut self.result.height, &mut self.peak]
            .into_iter()
            .chain(self.stored.values_mut())
    }

    /// The greatest offset of `base` in what a caller gets from it.
    fn passed_up(&self, base: Base) -> Option<Offset<'a>> {
        self.stored
            .values()
            .fold(self.result.height.clone(), Height::max)
            .get(base)
    }
}

impl<'a> Summaries<'a> {
    pub fn new(holding: Holding<'a>) -> Self {
        Self {
            holding,
            known: BTreeMap::new(),
            limits: BTreeMap::new(),
            seeks_cause: false,
            lists_loops: false,
            growing: FxHashSet::default(),
            callers: FxHashMap::default(),
            work_left: 0,
            pending: BTreeSet::new(),
        }
    }

    /// `None` if that takes too long. What is known is then too low, and must be forgotten.
    pub fn solve(
        &mut self,
        prover: &Prover<'a>,
        wanted: impl IntoIterator<Item = &'a Function>,
    ) -> Option<()> {
        wanted.into_iter().for_each(|it| self.ask(it));
        while let Some((rank, function)) = self.pending.pop_first() {
            let blocks = 0..function.code().blocks.len();
            let work: usize = blocks
                .map(|it| 1 + self.holding.functions.site(function, it).targets.len())
                .sum();
            self.work_left = self.work_left.saturating_sub(work);
            (self.work_left > 0).then_some(())?;
            let mut callees: Vec<&'a Function> = Vec::new();
            let mut deeper: FxHashMap<usize, (Height<'a>, Vec<Proof>)> = FxHashMap::default();
            let mut summary_of = |callee: &'a Function| {
                callees.push(callee);
                let mut summary: Summary<'a> = self
                    .known
                    .get(callee)
                    .map(|it| it.summary.clone())
                    .unwrap_or_default();
                if let Some(node) = callee
                    .node
                    .filter(|_| self.growing.contains(&self.rank(callee)))
                {
                    let is_inside: bool = self.rank(callee) == rank;
                    let bound = (!is_inside).then(|| {
                        deeper
                            .entry(self.rank(callee))
                            .or_insert_with(|| self.deeper(prover, node))
                            .0
                            .clone()
                    });
                    summary
                        .heights()
                        .for_each(|it| *it = seen_from(it, bound.as_ref()));
                }
                if self.lists_loops {
                    summary.heights().for_each(|it| *it = it.with_an_end());
                }
                summary
            };
            let steps: Vec<Step<'a>> = prover.chains.steps(&self.holding, function);
            let (summary, given, loops): (Summary<'a>, Given<'a>, Loops<'a>) = Flow::of(
                &self.holding,
                function,
                &mut summary_of,
                &steps,
                self.lists_loops,
            );
            self.known.entry(function).or_default().loops = loops;
            self.limits
                .extend(deeper.into_iter().map(|(rank, it)| (rank, it.1)));
            for callee in callees {
                self.callers.entry(callee).or_default().insert(function);
                self.ask(callee);
            }
            self.update(rank, function, summary, given);
        }
        Some(())
    }

    pub fn forget(&mut self) {
        (self.known, self.growing, self.callers, self.pending) = Default::default();
    }

    fn ask(&mut self, function: &'a Function) {
        if !self.known.contains_key(function) {
            self.known.insert(function, Known::default());
            self.pending.insert((self.rank(function), function));
        }
    }

    fn update(&mut self, rank: usize, function: &'a Function, new: Summary<'a>, given: Given<'a>) {
        let known: &mut Known<'a> = self.known.entry(function).or_default();
        known.given = given;
        let before: Summary<'a> = known.summary.clone();
        let is_recursive: bool = function
            .node
            .is_some_and(|it| !self.holding.functions.component(it).is_empty());
        let grows = |old: &Height<'a>, new: &Height<'a>| {
            new.terms()
                .any(|(base, it)| old.get(base).is_some_and(|old| old.levels < it.levels))
        };
        let is_growth: bool = grows(&before.result.height, &new.result.height)
            || grows(&before.peak, &new.peak)
            || new.result.targets.iter().any(|(owner, depth)| {
                before
                    .result
                    .targets
                    .get(owner)
                    .is_some_and(|it| it < depth)
            })
            || (new.stored.iter())
                .any(|(local, it)| before.stored.get(local).is_some_and(|old| grows(old, it)));
        known.changes += u32::from(is_growth && is_recursive);
        if known.changes > MAX_EXACT_CHANGES && self.growing.insert(rank) {
            let members: Vec<&'a Function> = self
                .known
                .keys()
                .copied()
                .filter(|it| self.rank(it) == rank)
                .collect();
            for member in members {
                self.known.insert(member, Known::default());
                self.pending.insert((rank, member));
            }
            return;
        }
        let known: &mut Known<'a> = self.known.entry(function).or_default();
        let join = |old: &mut Height<'a>, new: &Height<'a>| {
            if known.changes > MAX_EXACT_CHANGES {
                old.widen(new, Growth::Recursion)
            } else {
                old.raise(new)
            }
        };
        join(&mut known.summary.peak, &new.peak);
        new.stored
            .iter()
            .for_each(|(local, it)| join(known.summary.stored.entry(*local).or_default(), it));
        match known.changes > MAX_EXACT_CHANGES {
            true => known.summary.result.widen(&new.result, Growth::Recursion),
            false => known.summary.result.raise(&new.result),
        }
        if let Some(growth) = known
            .summary
            .peak
            .terms()
            .filter_map(|(base, it)| it.growth_from(base))
            .min()
        {
            self.work_left = self.work_left.min(match growth {
                _ if !self.seeks_cause => usize::MAX,
                Growth::Callers if self.holding.functions.trusts_callers => usize::MAX,
                Growth::Loop => 0,
                _ => WORK_FOR_A_LOOP,
            });
        }
        if known.summary != before {
            // `Deeper` depends on every function of a component, so all of its callers are run again.
            let is_affected = |it: &&Function| {
                *it == function || self.growing.contains(&rank) && self.rank(it) == rank
            };
            let affected = self
                .callers
                .iter()
                .filter(|it| self.growing.contains(&rank) && is_affected(it.0))
                .flat_map(|it| it.1);
            let outside = affected
                .filter(|it| self.rank(it) != rank)
                .chain(self.callers.get(function).into_iter().flatten());
            let callers: Vec<(usize, &'a Function)> =
                outside.map(|&it| (self.rank(it), it)).collect();
            self.pending.extend(callers);
        }
    }

    fn rank(&self, function: &Function) -> usize {
        function
            .node
            .map_or(0, |it| self.holding.functions.rank(it))
    }

    /// A function's peak, in numbers where it speaks of `Deeper`.
    pub fn peaks(&mut self, prover: &Prover<'a>) -> Vec<(&'a Function, Height<'a>)> {
        let mut deeper: FxHashMap<usize, (Height<'a>, Vec<Proof>)> = FxHashMap::default();
        let peak = |(&function, known): (&&'a Function, &Known<'a>)| {
            let node: Option<NodeIndex> = function
                .node
                .filter(|_| known.summary.peak.get(Base::Deeper).is_some());
            let bound = node.map(|it| {
                deeper
                    .entry(self.rank(function))
                    .or_insert_with(|| self.deeper(prover, it))
                    .0
                    .clone()
            });
            (
                function,
                bound.map_or(known.summary.peak.clone(), |it| {
                    seen_from(&known.summary.peak, Some(&it))
                }),
            )
        };
        let peaks = self.known.iter().map(peak).collect();
        self.limits
            .extend(deeper.into_iter().map(|(rank, it)| (rank, it.1)));
        peaks
    }

    /// How a recursion with no bound makes values deep. One that only follows another value, as a copy does, adds nothing
    /// of its own, and neither does one that a library's caller drives.
    fn growth_by(&self, node: NodeIndex, verdict: Option<&Verdict>) -> Growth {
        let functions = self.holding.functions;
        let followed = |hole: &Hole| match hole {
            Hole::Nested {
                growth: Growth::Callers,
                ..
            } => Some(Growth::Callers),
            Hole::Nested { .. } => Some(Growth::Again),
            _ => None,
        };
        let holes = verdict
            .iter()
            .flat_map(|it| &it.holes)
            .map(|it| followed(&it.0));
        let hints = verdict
            .iter()
            .flat_map(|it| &it.hints)
            .map(|it| (it.0 == Hint::Walk).then_some(Growth::Again));
        let is_own = |node: &NodeIndex| functions.calls[*node].home != Home::StandIn;
        let own: Vec<NodeIndex> = functions
            .component(node)
            .iter()
            .copied()
            .filter(is_own)
            .collect();
        match own.len() < functions.component(node).len()
            && hops::cycles(hops::within(functions, &own, |_| false)).is_empty()
        {
            true => Growth::Callers,
            false => holes
                .chain(hints)
                .min()
                .flatten()
                .unwrap_or(Growth::Recursion),
        }
    }

    /// The greatest height that a call into the component of `node` makes by itself.
    fn deeper(&self, prover: &Prover<'a>, node: NodeIndex) -> (Height<'a>, Vec<Proof>) {
        let functions = self.holding.functions;
        let offsets = |node: NodeIndex, base: Base| {
            functions
                .of(node)
                .iter()
                .filter_map(move |it| self.known.get(it)?.summary.passed_up(base))
        };
        let highest = |base: Base| {
            (functions.component(node).iter())
                .flat_map(|&it| offsets(it, base))
                .max_by_key(|it| it.levels)
        };
        let least: Height<'a> = highest(Base::Zero)
            .map(|it| Height::term(Base::Zero, it))
            .unwrap_or_default();
        let Some(step) = highest(Base::Deeper).filter(|it| it.levels > 0) else {
            return (least, Vec::new());
        };
        let gain = |hop: &Hop| {
            offsets(hop.from, Base::Deeper)
                .map(|it| it.levels.max(0) as u64)
                .max()
                .unwrap_or(0)
        };
        let levels = |verdict: &Verdict| -> Option<u64> {
            let all: Vec<Hop> = hops::within(functions, functions.component(node), |it| {
                verdict.dead.contains(&it)
            });
            let counted: FxHashSet<_> = verdict.proofs.iter().flat_map(|it| &it.edges).collect();
            let (ends, rest): (Vec<Hop>, Vec<Hop>) =
                all.into_iter().partition(|it| counted.contains(&it.edge));
            // A stretch between two counted calls ends with one, which leads to a node of its own here.
            let ends = ends.into_iter().map(|it| Hop {
                to: NodeIndex::end(),
                ..it
            });
            let stretch: u64 = hops::heaviest(&Vec::from_iter(rest.into_iter().chain(ends)), gain)?;
            let stretches: u64 = verdict
                .proofs
                .iter()
                .map(Proof::depth)
                .fold(0, u64::saturating_add)
                .max(1);
            Some(stretch.saturating_mul(stretches))
        };
        let verdict = prover.of_component(node);
        let added: Offset<'a> = match verdict
            .as_deref()
            .and_then(levels)
            .filter(|&it| it < ENDLESS as u64)
        {
            Some(levels) => Offset {
                levels: levels as i64,
                ..step
            },
            None => Offset {
                levels: ENDLESS,
                growth: step
                    .growth
                    .or(Some(self.growth_by(node, verdict.as_deref()))),
                ..step
            },
        };
        (
            least.plus(added),
            verdict.map(|it| it.proofs.clone()).unwrap_or_default(),
        )
    }
}

/// A height in a growing component, for a caller outside that knows its `bound`, or else for one inside.
fn seen_from<'a>(height: &Height<'a>, bound: Option<&Height<'a>>) -> Height<'a> {
    height.substitute(|base, offset| match (base, bound) {
        (Base::Deeper, Some(bound)) => bound.plus(offset),
        (Base::Zero | Base::Deeper, None) => Height::of(Base::Deeper, 0),
        _ => Height::term(base, offset),
    })
}
