//! The stack that the calls below a function take, if none of them recurses.

use petgraph::graph::{EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeFiltered, EdgeRef, IntoEdges};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CallGraph, Edge};

/// For each function, the bytes of its heaviest chain, and the first call of that.
pub(super) type Chains = FxHashMap<NodeIndex, (u32, Option<EdgeIndex>)>;

/// The chains below `starts`, among the calls that `is_followed`. One may end at a function for which
/// `end` gives the bytes below its frame.
pub(super) fn heaviest_chains(
    graph: &CallGraph,
    starts: impl IntoIterator<Item = NodeIndex>,
    is_followed: impl Fn(EdgeReference<'_, Edge>) -> bool,
    end: impl Fn(NodeIndex) -> Option<u32>,
) -> Chains {
    let followed = EdgeFiltered::from_fn(graph, is_followed);
    let mut chains: Chains = FxHashMap::default();
    let mut search: DfsPostOrder<NodeIndex, FxHashSet<NodeIndex>> = DfsPostOrder::default();
    for start in starts {
        search.stack.push(start);
        while let Some(node) = search.next(&followed) {
            let below = (&followed).edges(node).filter_map(|call| {
                let bytes: u32 = chains.get(&call.target())?.0;
                Some((
                    bytes.saturating_add(call.weight().bytes_between()),
                    Some(call.id()),
                ))
            });
            if let Some((bytes, call)) = below.chain(end(node).map(|it| (it, None))).max() {
                chains.insert(
                    node,
                    (bytes.saturating_add(graph[node].frame.unwrap_or(0)), call),
                );
            }
        }
    }
    chains
}

/// The bytes and the calls of the heaviest chain from `start`, wherever it ends.
pub(super) fn heaviest_chain(
    graph: &CallGraph,
    start: NodeIndex,
    is_followed: impl Fn(EdgeReference<'_, Edge>) -> bool,
) -> (u32, Vec<EdgeIndex>) {
    let chains: Chains = heaviest_chains(graph, [start], is_followed, |it| {
        Some(graph[it].extras.below)
    });
    let next = |call: &EdgeIndex| chains[&graph.raw_edges()[call.index()].target()].1;
    (
        chains[&start].0,
        std::iter::successors(chains[&start].1, next).collect(),
    )
}

#[test]
fn the_heaviest_chain_passes_a_cycle_once() {
    let graph = super::sketch(&[1, 10, 100, 20], &[(0, 1), (0, 2), (1, 3), (3, 2), (2, 0)]);
    let (bytes, calls) = heaviest_chain(&graph, NodeIndex::new(0), |_| true);
    assert_eq!((bytes, calls.len()), (131, 3));
    assert_eq!(heaviest_chain(&graph, NodeIndex::new(0), |_| false).0, 1);
}
