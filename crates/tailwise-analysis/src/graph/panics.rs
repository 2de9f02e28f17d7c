//! The way into a panic, with the program's hook or handler.
//!
//! Nearly every function can panic, and so can a hook, but a second panic aborts. So each call that
//! starts one leads to a copy of the heaviest chain below it, which has no way back.

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;

use super::instances::Instances;
use super::weights::heaviest_chain;
use super::{CallGraph, Edge, Effect, Entry, Kind, Means, Node};

pub(super) fn is_start(node: &Node) -> bool {
    matches!(node.effect, Some(Effect::Panics | Effect::CallsPanicHook))
}

/// Below the start of a panic, whether this call would start another.
pub(super) fn is_second(graph: &CallGraph, call: EdgeReference<'_, Edge>) -> bool {
    is_start(&graph[call.target()]) && !is_start(&graph[call.source()])
}

fn with_effect(graph: &CallGraph, is_meant: impl Fn(&Node) -> bool) -> Vec<NodeIndex> {
    graph
        .node_indices()
        .filter(|&it| is_meant(&graph[it]) && graph[it].kind != Kind::Copy)
        .collect()
}

pub(super) fn hooks(graph: &CallGraph) -> Vec<NodeIndex> {
    let setters: Vec<NodeIndex> = with_effect(graph, |it| it.effect == Some(Effect::SetsPanicHook));
    let handed = (setters
        .iter()
        .flat_map(|&it| graph.neighbors_directed(it, Incoming)))
    .flat_map(|it| &graph[it].hands_over);
    handed
        .filter(|it| it.1 == Entry::Callback)
        .map(|it| it.0)
        .collect()
}

/// Links the `hooks`, and returns the functions that start a panic.
pub(super) fn starts(instances: &mut Instances, hooks: &[NodeIndex]) -> Vec<NodeIndex> {
    let starts: Vec<NodeIndex> = with_effect(&instances.graph, is_start);
    let mut callers: Vec<NodeIndex> = with_effect(&instances.graph, |it| {
        it.effect == Some(Effect::CallsPanicHook)
    });
    // Link-time optimisation may have inlined that function.
    if callers.is_empty() {
        callers.extend(
            starts
                .iter()
                .filter(|&&it| instances.calls_pointer(it, |_| true)),
        );
    }
    for caller in callers {
        for &hook in hooks {
            instances
                .graph
                .add_edge(caller, hook, Edge::new(None, Means::Object));
        }
    }
    starts
}

pub(super) fn cut(instances: &mut Instances, starts: &[NodeIndex]) {
    let is_followed = |call: EdgeReference<'_, Edge>| {
        !instances.dead.contains(&call.id()) && !is_second(&instances.graph, call)
    };
    let chains: Vec<Vec<EdgeIndex>> = starts
        .iter()
        .map(|&it| heaviest_chain(&instances.graph, it, is_followed).1)
        .collect();
    for (&start, chain) in starts.iter().zip(chains) {
        let first: NodeIndex = instances.summarise(start, chain);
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
