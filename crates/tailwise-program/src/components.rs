//! The cycles of any graph: of calls, of routines or of instructions.

use std::hash::Hash;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::NodeFiltered;
use rustc_hash::FxHashSet;

/// The strongly connected components that hold a cycle, among the nodes that `is_kept`. They and
/// their nodes are in rising order.
pub fn components<N, E>(
    graph: &DiGraph<N, E>,
    is_kept: impl Fn(NodeIndex) -> bool,
) -> Vec<Vec<NodeIndex>> {
    // petgraph's other algorithm for this, Tarjan's, is recursive.
    let mut components: Vec<Vec<NodeIndex>> = kosaraju_scc(&NodeFiltered::from_fn(graph, is_kept));
    components.retain(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]));
    components
        .iter_mut()
        .for_each(|nodes| nodes.sort_unstable());
    components.sort_unstable();
    components
}

/// The same, for all nodes of a graph that stands for a list.
pub fn component_indices<N, E>(graph: &DiGraph<N, E>) -> Vec<Vec<usize>> {
    (components(graph, |_| true).into_iter())
        .map(|nodes| nodes.into_iter().map(NodeIndex::index).collect())
        .collect()
}

/// All that `starts` lead to, themselves included.
pub fn reached<T: Copy + Eq + Hash, Next: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> Next,
) -> FxHashSet<T> {
    let mut seen: FxHashSet<T> = FxHashSet::default();
    let mut pending: Vec<T> = starts.into_iter().filter(|&it| seen.insert(it)).collect();
    while let Some(node) = pending.pop() {
        pending.extend(next(node).into_iter().filter(|&it| seen.insert(it)));
    }
    seen
}
