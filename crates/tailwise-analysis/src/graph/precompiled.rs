//! The frames of precompiled std, and its calls.
//!
//! A function whose address std takes is called from there, as far as the graph goes. The frames
//! down to the pointer's real call are put on that edge.

use std::collections::{BTreeMap, VecDeque};

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;
use tailwise_program::model::Precompiled;

use super::formatting::{self, FormattingFrames};
use super::instances::Instances;
use super::panics;
use super::weights::{Chains, heaviest_chains};
use super::{CallGraph, Edge, Effect, Home, Kind, Means};

impl Instances {
    /// Gives each function that is only called so far its frame and its callees.
    pub(super) fn add_precompiled(&mut self, precompiled: &Precompiled) {
        // By signature, each function that takes an address, and that address.
        let mut taken: BTreeMap<String, Vec<(NodeIndex, NodeIndex)>> = BTreeMap::new();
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
            (called.frame, called.extras, called.home) =
                (Some(function.frame), function.extras, Home::Std);
            match called.effect {
                Some(Effect::PrintsBacktrace) => continue,
                Some(Effect::CallsPanicHook) => {}
                _ if function.diverges => called.effect = Some(Effect::Panics),
                _ => {}
            }
            for callee in &function.callees {
                let callee: NodeIndex = self.node(callee);
                self.graph
                    .add_edge(node, callee, Edge::new(None, Means::Name));
            }
            for symbol in &function.addresses {
                let address: NodeIndex = self.node(symbol);
                let signature: Option<&String> = (self.signatures.get(&address))
                    .or(precompiled.get(symbol).map(|it| &it.signature));
                if let Some(signature) = signature {
                    taken
                        .entry(signature.clone())
                        .or_default()
                        .push((node, address));
                }
            }
            self.unlinked.insert(node, function.indirect_calls.clone());
        }
        add_frames_above_write(&mut self.graph, &self.formatting);
        for (signature, pairs) in taken {
            self.add_pointer_calls(&signature, pairs);
        }
        let lent = std::mem::take(&mut self.lent);
        let above: Chains = self.above_pointer_calls(lent.iter().map(|it| it.1), |_| true);
        for (call, borrower) in lent {
            self.graph[call].most_bytes = above.get(&borrower).map_or(0, |it| it.0);
        }
    }

    fn add_pointer_calls(&mut self, signature: &str, taken: Vec<(NodeIndex, NodeIndex)>) {
        if formatting::is_writing(signature) {
            return self.writers.extend(taken);
        }
        let above: Chains =
            self.above_pointer_calls(taken.iter().map(|it| it.0), |it| it == signature);
        for (taker, address) in taken.into_iter().filter(|it| it.0 != it.1) {
            let (means, extra_bytes): (Means, u32) = match above.get(&taker) {
                _ if signature == formatting::SIGNATURE => {
                    (Means::Format, self.formatting.of_write)
                }
                Some((bytes, _)) => (Means::Object, bytes - self.graph[taker].frame.unwrap_or(0)),
                // It is kept for later, as a thread's start or a destructor is.
                None => continue,
            };
            self.graph.add_edge(
                taker,
                address,
                Edge {
                    extra_bytes,
                    ..Edge::new(None, means)
                },
            );
        }
    }

    /// The ways within precompiled code to a call through a pointer whose signature `is_wanted`.
    fn above_pointer_calls(
        &self,
        starts: impl Iterator<Item = NodeIndex>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Chains {
        let is_followed = |call: EdgeReference<'_, Edge>| {
            call.weight().means == Means::Name
                && self.graph[call.target()].kind == Kind::Declared
                && !panics::is_second(&self.graph, call)
        };
        heaviest_chains(&self.graph, starts, is_followed, |it| {
            self.calls_pointer(it, &is_wanted).then_some(0)
        })
    }

    /// Whether `node` makes a call with such a signature, which has no edge.
    pub(super) fn calls_pointer(&self, node: NodeIndex, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.unlinked
            .get(&node)
            .is_some_and(|all| all.iter().any(|it| is_wanted(it)))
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
