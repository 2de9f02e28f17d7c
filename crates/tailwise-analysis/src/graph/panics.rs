//! The way into a panic, with the program's hook or handler.
//!
//! Nearly every function can panic, and so can a hook, but a second panic aborts. So each call that
//! starts one leads to a copy of the heaviest chain below it, which has no way back.

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;

use super::instances::Instances;
use super::weights::heaviest_chain;
use super::{Edge, Effect, Entry, Kind, Means};

pub(super) fn cut(instances: &mut Instances) {
    let with_effect = |effect: Effect| -> Vec<NodeIndex> {
        let graph = &instances.graph;
        (graph
            .node_indices()
            .filter(|&it| graph[it].effect == Some(effect) && graph[it].kind != Kind::Copy))
        .collect()
    };
    let (mut starts, setters) = (
        with_effect(Effect::Panics),
        with_effect(Effect::SetsPanicHook),
    );
    let callers: Vec<NodeIndex> = with_effect(Effect::CallsPanicHook);
    let graph = &mut instances.graph;
    let handed = (setters
        .iter()
        .flat_map(|&it| graph.neighbors_directed(it, Incoming)))
    .flat_map(|it| &graph[it].hands_over);
    let hooks: Vec<NodeIndex> = handed
        .filter(|it| it.1 == Entry::Callback)
        .map(|it| it.0)
        .collect();
    for caller in callers {
        for &hook in &hooks {
            graph.add_edge(caller, hook, Edge::new(None, Means::Object));
        }
        starts.push(caller);
    }
    let chains: Vec<Vec<EdgeIndex>> = (starts.iter())
        .map(|&start| heaviest_chain(graph, start, |edge| edge.is_certain).1)
        .collect();
    for (start, chain) in starts.into_iter().zip(chains) {
        let (first, _): (NodeIndex, NodeIndex) = instances.copy_chain(start, chain);
        let calls = instances.graph.edges_directed(start, Incoming);
        for (call, from) in Vec::from_iter(calls.map(|it| (it.id(), it.source()))) {
            if instances.dead.insert(call) {
                instances
                    .graph
                    .add_edge(from, first, instances.graph[call].clone());
            }
        }
    }
}
