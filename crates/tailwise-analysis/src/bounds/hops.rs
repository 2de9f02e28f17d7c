//! A cycle as the proofs see it: the *hops* from one anchor to the next.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Functions, Indirection, Point};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hop {
    pub from: NodeIndex,
    /// The first call of the way.
    pub edge: EdgeIndex,
    pub to: NodeIndex,
    pub indirection: Indirection,
}

impl Hop {
    /// The place of its first call.
    pub fn point<'a>(&self, functions: &'a Functions<'a>) -> Option<Point<'a>> {
        functions.of(self.from).iter().find_map(|function| {
            let makes = |&block: &usize| {
                functions
                    .site(function, block)
                    .targets
                    .iter()
                    .any(|it| it.edge == self.edge)
            };
            Some(function.end_of((0..function.code().blocks.len()).find(makes)?))
        })
    }
}

/// Those among `nodes`, but for the ones that start with a call which `is_cut`.
pub fn within(
    functions: &Functions<'_>,
    nodes: &[NodeIndex],
    is_cut: impl Fn(EdgeIndex) -> bool,
) -> Vec<Hop> {
    let inside: FxHashSet<NodeIndex> = nodes.iter().copied().collect();
    let mut hops: Vec<Hop> = Vec::new();
    for &from in nodes.iter().filter(|&&it| functions.is_anchor(it)) {
        for edge in functions
            .calls
            .edges(from)
            .filter(|it| inside.contains(&it.target()) && !is_cut(it.id()))
        {
            let ways = functions
                .ways_within(edge.id(), |it| inside.contains(&it))
                .into_iter();
            let ways = ways.filter(|it| functions.is_anchor(it.to));
            hops.extend(ways.map(|it| Hop {
                from,
                edge: edge.id(),
                to: it.to,
                indirection: it.indirection,
            }));
        }
    }
    hops
}

/// For each node, the index of its strongly connected component. Callees come first.
fn ranks(hops: &[Hop]) -> FxHashMap<NodeIndex, usize> {
    let mut graph: DiGraph<NodeIndex, ()> = DiGraph::new();
    let mut indices: FxHashMap<NodeIndex, NodeIndex> = FxHashMap::default();
    for hop in hops {
        let [from, to] =
            [hop.from, hop.to].map(|it| *indices.entry(it).or_insert_with(|| graph.add_node(it)));
        graph.add_edge(from, to, ());
    }
    let components = kosaraju_scc(&graph).into_iter().enumerate();
    components
        .flat_map(|(rank, nodes)| nodes.into_iter().map(move |it| (it, rank)))
        .map(|it| (graph[it.0], it.1))
        .collect()
}

/// The hops that are on a cycle, by component.
pub fn cycles(hops: impl IntoIterator<Item = Hop>) -> Vec<Vec<Hop>> {
    let mut hops: Vec<Hop> = hops.into_iter().collect();
    let ranks: FxHashMap<NodeIndex, usize> = ranks(&hops);
    hops.retain(|it| ranks[&it.from] == ranks[&it.to]);
    hops.sort_by_key(|it| ranks[&it.from]);
    hops.chunk_by(|left, right| ranks[&left.from] == ranks[&right.from])
        .map(<[Hop]>::to_vec)
        .collect()
}

/// The greatest sum of weights along any way, unless a hop with a weight is on a cycle.
pub fn heaviest(hops: &[Hop], weight: impl Fn(&Hop) -> u64) -> Option<u64> {
    let ranks: FxHashMap<NodeIndex, usize> = ranks(hops);
    let mut ordered: Vec<&Hop> = hops.iter().collect();
    ordered.sort_by_key(|it| ranks[&it.from]);
    let mut below: FxHashMap<usize, u64> = FxHashMap::default();
    for hop in ordered {
        let (from, to): (usize, usize) = (ranks[&hop.from], ranks[&hop.to]);
        (from != to || weight(hop) == 0).then_some(())?;
        let sum: u64 = weight(hop) + below.get(&to).unwrap_or(&0);
        below
            .entry(from)
            .and_modify(|it| *it = sum.max(*it))
            .or_insert(sum);
    }
    Some(below.into_values().max().unwrap_or(0))
}

pub fn sources(hops: &[Hop]) -> BTreeSet<NodeIndex> {
    hops.iter().map(|it| it.from).collect()
}

#[test]
fn a_weight_counts_once_unless_it_is_on_a_cycle() {
    let hop = |(from, to): (usize, usize)| Hop {
        from: NodeIndex::new(from),
        edge: EdgeIndex::new(from),
        to: NodeIndex::new(to),
        indirection: Indirection::None,
    };
    let hops = [(0, 1), (1, 2), (2, 1), (2, 3), (0, 3)].map(hop);
    assert_eq!(cycles(hops), [[hops[1], hops[2]]]);
    assert_eq!(
        heaviest(&hops, |it| u64::from(
            it.to.index() == 3 || it.from.index() == 0
        )),
        Some(2)
    );
    assert_eq!(heaviest(&hops, |_| 1), None);
}
