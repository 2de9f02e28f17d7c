//! Takes out the cycles of `become`, which ends its caller's frame, and of `jump!`, which does so within a window.
//!
//! Functions that jump to one another are never on the stack together. So the jumps among them go,
//! and whoever calls one of them may be calling any, by a junction whose edges are the only jumps left.

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::components;

use super::marks::{JUMP, Window};
use super::{CallGraph, Edge, Kind, Means, Node};

fn is_handlers_jump(node: &Node) -> bool {
    node.origin.as_ref().is_some_and(|it| it.name == JUMP)
}

pub(super) fn flatten(graph: &mut CallGraph, window: Window) {
    for call in graph.edge_indices() {
        let ends = &graph.raw_edges()[call.index()];
        graph[call].is_jump |=
            is_handlers_jump(&graph[ends.source()]) || is_handlers_jump(&graph[ends.target()]);
    }
    if !graph.edge_weights().any(|edge| edge.is_jump) {
        return;
    }
    // A node that only joins an indirect call to its targets has no frame to end.
    let keeps_no_frame = |graph: &CallGraph, edge: EdgeIndex| {
        let caller: &Node = &graph[graph.raw_edges()[edge.index()].source()];
        graph[edge].is_jump || caller.kind == Kind::Junction
    };
    let jumps: DiGraph<(), ()> = graph.filter_map(
        |_, _| Some(()),
        |edge, _| keeps_no_frame(graph, edge).then_some(()),
    );
    let groups: Vec<Vec<NodeIndex>> = components(&jumps, |_| true);
    let mut inner: FxHashSet<EdgeIndex> = FxHashSet::default();
    let mut entries: FxHashMap<EdgeIndex, NodeIndex> = FxHashMap::default();
    for members in &groups {
        let any: NodeIndex = graph.add_node(Node::junction());
        for edge in members
            .iter()
            .flat_map(|&it| graph.edges_directed(it, Incoming))
        {
            match keeps_no_frame(graph, edge.id()) && members.binary_search(&edge.source()).is_ok()
            {
                true => _ = inner.insert(edge.id()),
                false => _ = entries.insert(edge.id(), any),
            }
        }
        let largest = |size: fn(&Node) -> u32| {
            members
                .iter()
                .map(|&it| size(&graph[it]))
                .max()
                .unwrap_or(0)
        };
        let frame: u32 = largest(|it| it.frame.unwrap_or(0).max(it.extras.in_engine));
        let most_bytes: u32 = largest(|it| is_handlers_jump(it).into()) * window.bytes(frame);
        for &member in members {
            graph.add_edge(
                any,
                member,
                Edge {
                    most_bytes,
                    is_jump: true,
                    ..Edge::new(None, Means::Name)
                },
            );
        }
    }
    for edge in graph
        .edge_indices()
        .filter(|edge| entries.contains_key(edge))
    {
        let caller: NodeIndex = graph.raw_edges()[edge.index()].source();
        graph.add_edge(caller, entries[&edge], graph[edge].clone());
    }
    *graph = graph.filter_map(
        |_, node| Some(node.clone()),
        |edge, weight| (!inner.contains(&edge)).then(|| weight.clone()),
    );
}

#[test]
fn a_cycle_is_left_only_where_it_has_a_call() {
    let has_cycle = |calls: &[(u32, u32, bool)]| {
        let edge = |is_jump| Edge {
            is_jump,
            ..Edge::new(None, Means::Name)
        };
        let mut graph = CallGraph::from_edges(calls.iter().map(|it| (it.0, it.1, edge(it.2))));
        flatten(&mut graph, Window::Calls(1));
        !components(&graph, |_| true).is_empty()
    };
    let ring = [(0, 1, true), (1, 2, true), (2, 0, true)];
    assert!(!has_cycle(&ring));
    assert!(has_cycle(&[&ring[..], &[(1, 0, false)]].concat()));
    assert!(has_cycle(
        &[&ring[..], &[(2, 3, true), (3, 0, false)]].concat()
    ));
}
