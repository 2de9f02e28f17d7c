//! Proves that a cycle ends, or finds the line that keeps it from ending.
//!
//! A *measure* is something that no call of a cycle raises, and that some lower: the room that is left
//! below a limit, or the height of a tree. Those calls are on the stack only so many times, and are
//! *cut*. What is left may have a measure of its own, whose levels then multiply with the first.
//!
//! - `code`: the functions in MIR, and where their calls lead.
//! - `hops`: a cycle among those.
//! - `counters`, `data`, `drops`: the three sorts of measure.
//! - `verdict`: what comes out.

mod code;
mod counters;
mod data;
mod drops;
mod hops;
mod verdict;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::Kind;
pub(crate) use code::Functions;
use counters::{Counter, Counters, Extremes, Traces};
use data::{Chains, Data, Family};
use hops::Hop;
pub use verdict::{Growth, Hint, Hole, Line, Makers, Method, NestingLoop, Proof, Role, Verdict};

/// A counter that allows no more levels than this ends the search for a better measure.
const LOW_DEPTH: u64 = 1024;

/// What one measure proves of a cycle.
struct Cut {
    hops: FxHashSet<Hop>,
    proof: Proof,
    /// What is wrong with a cycle that is left all the same.
    hole: Option<Hole>,
}

pub(crate) struct Prover<'a> {
    functions: &'a Functions<'a>,
    counters: Counters<'a>,
    data: Data<'a>,
    chains: Chains<'a>,
    /// By the hops of a component. One that is being proved has none yet.
    verdicts: RefCell<FxHashMap<Vec<Hop>, Option<Rc<Verdict>>>>,
}

/// A part of a component that has no proof yet.
struct Rest {
    hops: Vec<Hop>,
    /// The levels of the proofs that can start it again.
    factors: Vec<u64>,
    /// The tests of those.
    tests: Vec<(Role, Line)>,
    hole: Option<Hole>,
}

/// Calls `ask` with a prover for the program.
pub(crate) fn with_prover<T>(functions: &Functions<'_>, ask: impl FnOnce(&Prover<'_>) -> T) -> T {
    let traces: Traces<'_> = Traces::new(functions);
    let extremes: Extremes<'_> = Extremes::new(&traces);
    ask(&Prover {
        functions,
        counters: Counters::new(&extremes),
        data: Data::new(functions),
        chains: Chains::new(&extremes),
        verdicts: RefCell::default(),
    })
}

impl<'a> Prover<'a> {
    /// That of the cycles among `nodes`, without the calls that are already cut.
    pub fn verdict(
        &self,
        nodes: &[NodeIndex],
        is_cut: impl Fn(EdgeIndex) -> bool,
    ) -> Option<Rc<Verdict>> {
        // The graph no longer has the jumps between two calls, and any of them may undo a count.
        let jumps = |&node: &NodeIndex| {
            self.functions
                .calls
                .edges(node)
                .any(|it| it.weight().is_jump)
        };
        if nodes
            .iter()
            .any(|it| self.functions.calls[*it].kind == Kind::Junction && jumps(it))
        {
            return None;
        }
        let mut hops: Vec<Hop> = hops::within(self.functions, nodes, is_cut);
        hops.sort_unstable();
        if let Some(known) = self.verdicts.borrow().get(&hops) {
            return known.clone();
        }
        self.verdicts.borrow_mut().insert(hops.clone(), None);
        let verdict: Rc<Verdict> = Rc::new(self.prove(&hops));
        self.verdicts
            .borrow_mut()
            .insert(hops, Some(Rc::clone(&verdict)));
        Some(verdict)
    }

    pub fn nesting_loops(&self) -> Vec<NestingLoop> {
        self.data.nesting_loops()
    }

    pub fn is_below_input(&self, node: NodeIndex) -> bool {
        self.data.is_below_input(self.functions.original(node))
    }

    /// That of all cycles with `node`, whatever guards them.
    fn of_component(&self, node: NodeIndex) -> Option<Rc<Verdict>> {
        self.verdict(self.functions.component(node), |_| false)
    }

    fn prove(&self, all: &[Hop]) -> Verdict {
        let members = all.iter().map(|it| self.functions.original(it.from));
        let counters: Vec<Rc<Counter<'a>>> = self.counters.of_cycle(members.collect(), |counter| {
            counter
                .measure(&self.counters, all)
                .is_ok_and(|it| ends_all(&[it], all))
        });
        let mut verdict: Verdict = Verdict::default();
        let dead: FxHashSet<Hop> = counters.iter().flat_map(|it| it.dead(all)).collect();
        // The proof of each hop that has one.
        let mut cut: FxHashMap<Hop, Option<usize>> = dead.iter().map(|&it| (it, None)).collect();
        let rest = |hops: Vec<Hop>| Rest {
            hops,
            factors: Vec::new(),
            tests: Vec::new(),
            hole: None,
        };
        let mut pending: Vec<Rest> =
            hops::cycles(all.iter().copied().filter(|it| !dead.contains(it)))
                .into_iter()
                .map(rest)
                .collect();
        while let Some(Rest {
            hops,
            mut factors,
            mut tests,
            hole,
        }) = pending.pop()
        {
            let (cuts, found): (Vec<Cut>, Option<Hole>) = self.measures(&counters, &hops);
            let hole: Option<Hole> = [hole, found]
                .into_iter()
                .flatten()
                .min_by_key(|it| !matches!(it, Hole::Nested { .. }));
            if cuts.is_empty() {
                let counted = || {
                    counters
                        .iter()
                        .find_map(|it| it.apparent_limit(&hops))
                        .map(Hint::Counted)
                };
                let hint = || {
                    counted().unwrap_or_else(|| {
                        if self.data.is_walk(&hops) {
                            Hint::Walk
                        } else {
                            Hint::Neither
                        }
                    })
                };
                let hint: Option<Hint> = hole.is_none().then(hint);
                verdict
                    .hints
                    .extend(hint.map(|it| (it, Vec::from_iter(hops::sources(&hops)))));
                verdict.holes.extend(hole.map(|it| {
                    (
                        self.on_cycle(it, &hops),
                        Vec::from_iter(hops::sources(&hops)),
                    )
                }));
                continue;
            }
            let (mut left, mut levels, mut hole): (Vec<Vec<Hop>>, u64, Option<Hole>) = (
                vec![hops],
                0,
                hole.filter(|it| matches!(it, Hole::Skips { .. })),
            );
            let outer: usize = tests.len();
            for Cut {
                hops: counted,
                mut proof,
                hole: own,
            } in cuts
            {
                let (taken, kept): (Vec<Hop>, Vec<Hop>) =
                    left.iter().flatten().partition(|it| counted.contains(it));
                if !taken.is_empty() {
                    counted
                        .into_iter()
                        .for_each(|it| _ = cut.entry(it).or_insert(Some(verdict.proofs.len())));
                    (left, levels, hole) =
                        (hops::cycles(kept), levels + proof.depth(), hole.or(own));
                    proof.factors.splice(..0, factors.iter().copied());
                    tests.extend(
                        proof
                            .evidence
                            .iter()
                            .filter(|it| it.0 == Role::Tests)
                            .cloned(),
                    );
                    proof.evidence.extend_from_slice(&tests[..outer]);
                    verdict.proofs.push(proof);
                }
            }
            factors.push(levels);
            pending.extend(left.into_iter().map(|hops| Rest {
                hops,
                factors: factors.clone(),
                tests: tests.clone(),
                hole: hole.clone(),
            }));
        }
        // A call that leads to several anchors is cut only if all of those hops are.
        let open: FxHashSet<EdgeIndex> = all
            .iter()
            .filter(|it| !cut.contains_key(it))
            .map(|it| it.edge)
            .collect();
        let ends: BTreeSet<(EdgeIndex, Option<usize>)> =
            cut.into_iter().map(|it| (it.0.edge, it.1)).collect();
        for (edge, proof) in ends.into_iter().filter(|it| !open.contains(&it.0)) {
            proof
                .map_or(&mut verdict.dead, |it| &mut verdict.proofs[it].edges)
                .push(edge);
        }
        verdict.proofs.retain(|it| !it.edges.is_empty());
        verdict
    }

    /// Each cycle that a limit leaves has a call of its own that skips it.
    fn on_cycle(&self, mut hole: Hole, hops: &[Hop]) -> Hole {
        if let Hole::Skips { at, .. } = &mut hole {
            let line = |hop: &Hop| {
                Some((
                    self.functions.line(hop.point(self.functions)?)?,
                    hop.from != hop.to,
                ))
            };
            let own = hops
                .iter()
                .filter_map(line)
                .min_by_key(|it| (it.0 != *at, it.1));
            *at = own.map_or_else(|| at.clone(), |it| it.0);
        }
        hole
    }

    /// The measures that hold for all of a cycle, the best first, and the hole in one that does not.
    fn measures(&self, counters: &[Rc<Counter<'a>>], hops: &[Hop]) -> (Vec<Cut>, Option<Hole>) {
        let (mut cuts, mut hole): (Vec<Cut>, Option<Hole>) = (Vec::new(), None);
        for counter in counters {
            match counter.measure(&self.counters, hops) {
                Ok(cut) => cuts.push(cut),
                Err(found) => hole = hole.or(found),
            }
        }
        let is_proved = |cuts: &[Cut]| ends_all(cuts, hops);
        // Nothing is known of the values that dead code would get.
        if !is_proved(&cuts)
            && self
                .functions
                .is_live(self.functions.original(hops[0].from))
        {
            let mut families: Vec<Family> = self.data.families(hops);
            families.sort_by_key(|it| !drops::has_destructor(self.functions, it, hops));
            cuts.extend(
                families
                    .iter()
                    .find_map(|it| drops::measure(self, it, hops)),
            );
            if !is_proved(&cuts) {
                let (more, nested): (Vec<Cut>, Option<Hole>) = self.data.measures(self, hops);
                cuts.extend(more);
                hole = hole.or(nested);
            }
        }
        cuts.sort_by_key(|it| it.proof.depth());
        (cuts, hole)
    }
}

/// Whether the cuts that allow few levels leave no cycle.
fn ends_all(cuts: &[Cut], hops: &[Hop]) -> bool {
    let is_cut = |hop: &Hop| {
        cuts.iter()
            .any(|it| it.proof.depth() <= LOW_DEPTH && it.hops.contains(hop))
    };
    hops::cycles(hops.iter().copied().filter(|it| !is_cut(it))).is_empty()
}
