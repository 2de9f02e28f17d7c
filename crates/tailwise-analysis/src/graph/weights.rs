//! The stack that the calls below a function take, if none of them recurses.

use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeFiltered, EdgeRef, IntoEdges, Walker};
use rustc_hash::FxHashMap;

use super::{CallGraph, Edge};

/// The bytes and the calls of the heaviest chain from `start`, among the calls that `is_followed`.
pub(super) fn heaviest_chain(
    graph: &CallGraph,
    start: NodeIndex,
    is_followed: fn(&Edge) -> bool,
) -> (u32, Vec<EdgeIndex>) {
    let followed = EdgeFiltered::from_fn(graph, |edge| is_followed(edge.weight()));
    let mut chains: FxHashMap<NodeIndex, (u32, Option<(EdgeIndex, NodeIndex)>)> =
        FxHashMap::default();
    for node in DfsPostOrder::new(&followed, start).iter(&followed) {
        let below = (&followed).edges(node).filter_map(|call| {
            let bytes: u32 = chains
                .get(&call.target())?
                .0
                .saturating_add(call.weight().extra_bytes);
            Some((bytes, Some((call.id(), call.target()))))
        });
        let (bytes, call) = below.max().unwrap_or_default();
        chains.insert(
            node,
            (bytes.saturating_add(graph[node].frame.unwrap_or(0)), call),
        );
    }
    let calls = std::iter::successors(chains[&start].1, |call| chains[&call.1].1);
    (chains[&start].0, calls.map(|it| it.0).collect())
}

#[test]
fn the_heaviest_chain_passes_a_cycle_once() {
    let graph = super::sketch(&[1, 10, 100, 20], &[(0, 1), (0, 2), (1, 3), (3, 2), (2, 0)]);
    let (bytes, calls) = heaviest_chain(&graph, NodeIndex::new(0), |_| true);
    assert_eq!((bytes, calls.len()), (131, 3));
    assert_eq!(heaviest_chain(&graph, NodeIndex::new(0), |_| false).0, 1);
}
