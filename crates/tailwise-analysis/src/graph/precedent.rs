//! What the unoptimised build tells about an optimised one.
//!
//! Inlining hides which object a call is made on, and the functions by which a thread or a hook is known.
//! But optimisation adds no behaviour, so what a pointer cannot be in the one build it cannot be in the other.

use std::rc::Rc;

use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;
use tailwise_program::model::ir::Origin;
use tailwise_program::read::demangled;

use super::instances::Instances;
use super::{CallGraph, Entry, Kind, Means, Node};

/// Functions go by their demangled names, since a symbol also tells which crate made the instance.
#[derive(Debug, Default)]
pub struct Precedent {
    /// For each function with indirect calls, where those can lead.
    targets: FxHashMap<String, FxHashSet<Rc<str>>>,
    hooks: FxHashSet<String>,
    threads: FxHashSet<String>,
}

impl Precedent {
    pub(super) fn add(&mut self, instances: &Instances, hooks: &[NodeIndex]) {
        let graph: &CallGraph = &instances.graph;
        let mut copies: FxHashMap<NodeIndex, Vec<NodeIndex>> = FxHashMap::default();
        for copy in graph.node_indices() {
            graph[copy]
                .original
                .into_iter()
                .for_each(|it| copies.entry(it).or_default().push(copy));
        }
        let mut names: FxHashMap<NodeIndex, Rc<str>> = FxHashMap::default();
        for call in &instances.addresses.calls {
            let callers = copies
                .get(&call.caller)
                .into_iter()
                .flatten()
                .chain([&call.caller]);
            let first = callers
                .flat_map(|&it| graph.edges(it))
                .filter(|it| it.weight().means != Means::Name);
            let behind_junction = |node: NodeIndex| {
                graph
                    .neighbors(node)
                    .filter(move |_| graph[node].kind == Kind::Junction)
            };
            let targets = reached(first.map(|it| it.target()), behind_junction).into_iter();
            let own: &mut FxHashSet<Rc<str>> = self
                .targets
                .entry(demangled(&call.origin.symbol))
                .or_default();
            own.extend(
                targets.map(|it| {
                    Rc::clone(names.entry(it).or_insert_with(|| name(&graph[it]).into()))
                }),
            );
        }
        self.hooks.extend(hooks.iter().map(|&it| name(&graph[it])));
        let handed = graph.node_weights().flat_map(|it| &it.hands_over);
        self.threads.extend(
            handed
                .filter(|it| it.1 == Entry::Thread)
                .map(|it| name(&graph[it.0])),
        );
    }

    /// The name of a function with an indirect call, if that can lead anywhere.
    pub(super) fn caller(&self, origin: &Origin) -> Option<String> {
        Some(demangled(&origin.symbol))
            .filter(|it| self.targets.get(it).is_some_and(|it| !it.is_empty()))
    }

    pub(super) fn allows(&self, caller: &str, target: &Node) -> bool {
        self.targets[caller].contains(&*name(target))
    }

    /// Marks the functions that threads start with, and returns the panic hooks.
    pub(super) fn mark(&self, graph: &mut CallGraph) -> Vec<NodeIndex> {
        let mut hooks: Vec<NodeIndex> = Vec::new();
        for node in graph.node_indices() {
            // Both are behind a `dyn Fn`, and so a closure or a shim.
            let is_callable = |it: &Origin| it.name.starts_with('{') || it.name.starts_with("call");
            if graph[node].kind == Kind::Compiled
                && graph[node].origin.as_deref().is_some_and(is_callable)
            {
                let own: String = name(&graph[node]);
                hooks.extend(self.hooks.contains(&own).then_some(node));
                if self.threads.contains(&own) {
                    graph[node].entry = Some(Entry::Thread);
                }
            }
        }
        hooks
    }
}

/// The same in each build.
pub fn name(node: &Node) -> String {
    demangled(node.origin.as_ref().map_or(&*node.symbol, |it| &it.symbol))
}
