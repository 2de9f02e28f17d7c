//! The types that a hand-written `Drop` may take apart before their own glue runs.

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;
use tailwise_program::components::reached;
use tailwise_program::source::ItemId;

use super::{CallGraph, Definitions, Role};

/// Each with the type that has the `Drop`: itself, or the nearest of the workspace's that owns it.
pub fn types_with_destructors(
    graph: &CallGraph,
    definitions: &Definitions,
) -> FxHashMap<ItemId, ItemId> {
    let role = |node: NodeIndex| graph[node].definition.map(|id| &definitions[id].role);
    let dropped = |node: NodeIndex| match role(node)? {
        Role::DropGlue(item) => Some(*item),
        _ => None,
    };
    let mut found: FxHashMap<ItemId, ItemId> = FxHashMap::default();
    for glue in graph.node_indices() {
        // The only function that glue calls by itself is its type's `drop`.
        let has_destructor = |_: &ItemId| {
            graph
                .neighbors(glue)
                .any(|it| matches!(role(it), Some(Role::Function(_))))
        };
        let Some(owner) = dropped(glue).filter(has_destructor) else {
            continue;
        };
        found.insert(owner, owner);
        let owned = reached([glue], |node| {
            let is_container: bool =
                node == glue || role(node).is_none() && graph[node].origin.is_some();
            graph.neighbors(node).filter(move |_| is_container)
        });
        for inner in owned.into_iter().filter_map(dropped) {
            found.entry(inner).or_insert(owner);
        }
    }
    found
}
