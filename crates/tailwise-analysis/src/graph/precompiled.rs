//! The frames of precompiled std, and its direct calls. For its other calls, see `callbacks`.

use std::collections::VecDeque;

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;
use tailwise_program::model::Precompiled;

use super::formatting::FormattingFrames;
use super::instances::Instances;
use super::{CallGraph, Edge, Effect, Home, Kind, Means};

impl Instances {
    /// Gives each function that is only called so far its frame and its callees.
    pub(super) fn add_precompiled(&mut self, precompiled: &Precompiled) {
        for node in (0..).map(NodeIndex::new) {
            let Some(called) = self.graph.node_weight_mut(node) else {
                break;
            };
            let Some(function) = precompiled
                .get(&*called.symbol)
                .filter(|_| called.kind == Kind::Declared)
            else {
                continue;
            };
            (called.frame, called.home) = (Some(function.frame), Home::Std);
            for callee in function
                .callees
                .iter()
                .filter(|it| precompiled.contains_key(*it))
            {
                let callee: NodeIndex = self.node(callee);
                self.graph
                    .add_edge(node, callee, Edge::new(None, Means::Name));
            }
        }
        add_frames_above_write(&mut self.graph, &self.formatting);
    }
}

/// `format_args!` leads to each argument's `fmt` through a function that has returned by then. The
/// edge to that function gets the frames that are really between: `write_fmt`, or those of `format!`.
fn add_frames_above_write(graph: &mut CallGraph, frames: &FormattingFrames) {
    let known = (graph
        .node_indices()
        .filter(|&it| graph[it].kind == Kind::Declared))
    .filter_map(|node| Some((node, frames.get(&graph[node].symbol)?)));
    let mut pending: VecDeque<(NodeIndex, u32)> = known.collect();
    let mut below: FxHashMap<NodeIndex, u32> = FxHashMap::default();
    while let Some((node, bytes)) = pending.pop_front() {
        for caller in graph
            .neighbors_directed(node, Incoming)
            .filter(|&it| graph[it].origin.is_some())
        {
            let is_first: bool = !below.contains_key(&caller);
            let most: &mut u32 = below.entry(caller).or_default();
            *most = bytes.max(*most);
            if is_first && graph[caller].home == Home::Std {
                pending.push_back((
                    caller,
                    bytes.saturating_add(graph[caller].frame.unwrap_or(0)),
                ));
            }
        }
    }
    let makes_argument = |node: NodeIndex| graph[node].effect == Some(Effect::MakesArgument);
    let calls: Vec<_> = (graph
        .edge_references()
        .filter(|it| makes_argument(it.target())))
    .filter_map(|call| Some((call.id(), *below.get(&call.source())?)))
    .collect();
    for (call, bytes) in calls {
        graph[call].extra_bytes = bytes.saturating_sub(frames.of_write);
    }
}
