//! Which hops of a cycle go into a part of what their caller was given.
//!
//! The measure of a call is the height of the highest of some of its parameters. Those are chosen so
//! that no hop raises it.

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;

use super::family::Family;
use super::height::{Base, Height};
use super::held::Arguments;
use super::summaries::Summaries;
use crate::bounds::code::Indirection;
use crate::bounds::hops::{self, Hop};

/// How many parameters are also tried by themselves.
const MAX_SINGLES: usize = 8;

/// A function, and the local of one of its parameters.
type Parameter = (NodeIndex, usize);

impl<'a> Summaries<'a> {
    /// The hops that lower the measure. There are none unless a measure is found.
    pub fn descending(&self, hops: &[Hop]) -> FxHashSet<Hop> {
        // What a loop is forgiven is missing from the heights, so a part could seem lower than the whole.
        let raising = self.known.iter().filter(|it| it.1.loops.raises_parameter);
        let calls = self.holding.functions.calls;
        let above: FxHashSet<NodeIndex> = reached(raising.filter_map(|it| it.0.node), |it| {
            calls.neighbors_directed(it, Incoming)
        });
        if hops.iter().any(|it| above.contains(&it.from)) {
            return FxHashSet::default();
        }
        let all: Option<Vec<(Hop, Arguments<'a>)>> =
            hops.iter().map(|it| Some((*it, self.given(it)?))).collect();
        let all: Vec<(Hop, Arguments<'a>)> = all.unwrap_or_default();
        let mut best: (usize, FxHashSet<Hop>) = (usize::MAX, FxHashSet::default());
        for measured in measures(&all) {
            let descending: FxHashSet<Hop> = self.descending_by(&all, &measured);
            let left: usize =
                hops::cycles(hops.iter().copied().filter(|it| !descending.contains(it)))
                    .concat()
                    .len();
            if left < best.0 {
                best = (left, descending);
            }
        }
        best.1
    }

    fn descending_by(
        &self,
        all: &[(Hop, Arguments<'a>)],
        measured: &FxHashSet<Parameter>,
    ) -> FxHashSet<Hop> {
        let functions = self.holding.functions;
        let descends = |(hop, given): &&(Hop, Arguments<'a>)| {
            let own = || {
                (1..)
                    .zip(&given.heights)
                    .filter(|it| measured.contains(&(hop.to, it.0)))
            };
            // Nothing is lower than nothing: `f(None)` may call `f(None)`.
            let is_node = |local: usize| {
                functions
                    .of(hop.to)
                    .iter()
                    .all(|it| self.holding.is_node(it, local))
                    && !functions.of(hop.to).is_empty()
            };
            let has_node: bool = given
                .filled
                .iter()
                .any(|&it| measured.contains(&(hop.from, it)))
                || hop.indirection != Indirection::None
                    && matches!(self.holding.family, Family::Object(_))
                    && own().any(|it| it.0 == 1 && !it.1.is_empty())
                || own().any(|it| {
                    !it.1.is_empty()
                        && (is_node(it.0)
                            || functions
                                .dropped_by(hop.to)
                                .is_some_and(|it| self.holding.family == Family::Type(it)))
                });
            has_node && own().flat_map(|it| it.1.terms()).all(|it| it.1.levels < 0)
        };
        all.iter().filter(descends).map(|it| it.0).collect()
    }

    /// `None` if the hop was not followed.
    fn given(&self, hop: &Hop) -> Option<Arguments<'a>> {
        let functions = self.holding.functions;
        if let Some(dropped) = functions.dropped_by(hop.from) {
            let whole: Height<'a> = Height::of(Base::Parameter(1), 0);
            let is_node: bool = self.holding.family == Family::Type(dropped);
            let height: Height<'a> = match hop.indirection {
                // A type's own `drop` gets all of the value, and any other callee one of its fields.
                Indirection::None
                    if is_node && !functions.has_source(functions.callee(hop.edge)) =>
                {
                    whole.lowered()
                }
                Indirection::None => whole,
                Indirection::Once(node) if self.holding.passes_object(node) => whole.lowered(),
                _ => return None,
            };
            return Some(Arguments {
                heights: vec![height],
                filled: is_node.then_some(1).into_iter().collect(),
            });
        }
        let mut each = functions
            .of(hop.from)
            .iter()
            .filter_map(|it| self.known.get(it)?.given.get(&(hop.edge, hop.to)));
        let mut all: Arguments<'a> = each.next()?.clone();
        each.for_each(|it| all.join(it));
        Some(all)
    }
}

/// Sets of parameters that are walked down, with all that they come from. Any other, such as a context
/// that is only passed on, would hide a descent. The first has all, and the others start from one each.
fn measures(hops: &[(Hop, Arguments<'_>)]) -> Vec<FxHashSet<Parameter>> {
    let mut onward: FxHashMap<Parameter, Vec<Parameter>> = FxHashMap::default();
    let mut back: FxHashMap<Parameter, Vec<Parameter>> = FxHashMap::default();
    let (mut raised, mut lowered): (Vec<Parameter>, Vec<Parameter>) = Default::default();
    for (hop, given) in hops {
        for (to, height) in (1..).map(|it| (hop.to, it)).zip(&given.heights) {
            for (base, offset) in height.terms() {
                let (Base::Parameter(from), ..=0) = (base, offset.levels) else {
                    raised.push(to);
                    continue;
                };
                onward.entry((hop.from, from)).or_default().push(to);
                back.entry(to).or_default().push((hop.from, from));
                lowered.extend((offset.levels < 0).then_some(to));
            }
        }
    }
    let next = |flows: &FxHashMap<Parameter, Vec<Parameter>>, it: Parameter| {
        flows.get(&it).cloned().unwrap_or_default()
    };
    let spoilt: FxHashSet<Parameter> = reached(raised, |it| next(&onward, it));
    let walked = reached(lowered, |it| next(&onward, it)).into_iter();
    let walked: BTreeSet<Parameter> = walked
        .filter(|it| !spoilt.contains(it) && onward.contains_key(it))
        .collect();
    let singles = walked
        .iter()
        .take(MAX_SINGLES)
        .map(|&it| BTreeSet::from([it]));
    [walked.clone()]
        .into_iter()
        .chain(singles)
        .map(|it| reached(it, |it| next(&back, it)))
        .collect()
}
