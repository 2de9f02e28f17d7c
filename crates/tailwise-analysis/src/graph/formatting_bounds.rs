//! The most stack that formatting can take, where `formatting` has only its usual frames.
//!
//! ```text
//! report -> log -> fmt::write -> Point::fmt -> Formatter::pad -> Uart::write_str
//!        '---- argument ------'                              '-- writer --'
//! ```
//!
//! - An *argument* is called from the function that makes it, as far as the graph goes. That edge gets the
//!   heaviest way from there to a call of any `fmt`, through functions whose parameters can hold it.
//! - A *writer* can be any that the program has, so each call of one leads to a copy of the heaviest.

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;

use super::addresses::{Address, Value};
use super::foreign::is_std;
use super::instances::Instances;
use super::weights::{Chains, heaviest_chain, heaviest_chains};
use super::{CallGraph, Edge, Effect, Home, Kind, Means, Node, formatting, panics};

/// An argument that formats the arguments of another format string needs the result of a round before.
const ROUNDS: usize = 2;

impl Instances {
    /// Notes the writers that `running` code makes, and the calls of `core::fmt` that are inlined into compiled code.
    pub(super) fn note_formatting(&mut self, running: &FxHashSet<NodeIndex>) {
        for call in &self.addresses.calls {
            if is_std(&call.origin) && call.origin.module == "fmt" {
                self.unlinked
                    .entry(call.caller)
                    .or_default()
                    .push(call.signature.clone());
            }
        }
        let passed = self
            .addresses
            .passes
            .iter()
            .filter_map(|it| Some((it.host, it.value?)));
        for (host, value) in passed.chain(self.addresses.escapes.iter().copied()) {
            if let Value::Address(Address::Table(id)) = value
                && let table = &self.addresses.tables[id]
                && table.is_vtable
                && table.of_trait.as_ref().is_none_or(|it| it == "Write")
                && running.contains(&host)
            {
                let is_writer = |node: &NodeIndex| {
                    let function: NodeIndex = match self.graph[*node].kind {
                        Kind::Junction => self.graph.neighbors(*node).next().unwrap_or(*node),
                        _ => *node,
                    };
                    self.signatures
                        .get(&function)
                        .is_none_or(|it| formatting::is_writing(it))
                };
                let methods: Vec<NodeIndex> = self.addresses.methods(Address::Table(id));
                if let [write_str, write_char, _write_fmt] = methods[..]
                    && is_writer(&write_str)
                    && is_writer(&write_char)
                {
                    self.writers.extend([(host, write_str), (host, write_char)]);
                }
            }
        }
    }

    /// The heaviest way from each start of a panic to the `fmt` of an argument of its message.
    pub(super) fn above_messages(&self, starts: &[NodeIndex]) -> FxHashMap<NodeIndex, u32> {
        let way = |&start: &NodeIndex| {
            Some((
                start,
                self.above_arguments([start].into_iter(), true)
                    .get(&start)?
                    .0,
            ))
        };
        starts.iter().filter_map(way).collect()
    }

    /// Raises `most_bytes` on the edges of arguments. `messages` is the result of [`Self::above_messages`].
    pub(super) fn bound_arguments(&mut self, messages: &FxHashMap<NodeIndex, u32>) {
        let arguments: Vec<(EdgeIndex, NodeIndex)> = (self.graph.edge_references())
            .filter(|&it| is_argument(&self.graph, it))
            .map(|it| (it.id(), host(&self.graph, it.source())))
            .collect();
        let mut calls: FxHashMap<NodeIndex, Vec<EdgeIndex>> = FxHashMap::default();
        for &(_, host) in &arguments {
            calls.entry(host).or_insert_with(|| self.direct_calls(host));
        }
        let mut starts: Vec<NodeIndex> = calls
            .values()
            .flatten()
            .map(|&it| self.ends(it).1)
            .collect();
        starts.retain(|&it| carries(&self.graph, it) && !panics::is_start(&self.graph[it]));
        starts.sort_unstable();
        for _ in 0..ROUNDS {
            let above: Chains = self.above_arguments(starts.iter().copied(), false);
            let bytes = |&call: &EdgeIndex| -> Option<u32> {
                let (caller, callee): (NodeIndex, NodeIndex) = self.ends(call);
                let own: u32 = match self.graph[callee].summarises {
                    Some(start) => *messages.get(&start)?,
                    // Before the panics are cut, what returns may be a part of one, and its own would be the second.
                    None if panics::is_start(&self.graph[caller])
                        && messages.contains_key(&callee) =>
                    {
                        messages[&callee]
                    }
                    None => above.get(&callee)?.0,
                };
                Some(own.saturating_add(self.graph[call].bytes_between()))
            };
            let most: FxHashMap<NodeIndex, u32> = (calls
                .iter()
                .filter_map(|(&host, calls)| Some((host, calls.iter().filter_map(bytes).max()?))))
            .collect();
            for &(call, host) in &arguments {
                let is_direct: bool = self.graph[call].means == Means::Format;
                let counted: u32 = if is_direct {
                    0
                } else {
                    self.formatting.of_write
                };
                let known: &mut u32 = &mut self.graph[call].most_bytes;
                *known = most
                    .get(&host)
                    .map_or(0, |it| it.saturating_sub(counted))
                    .max(*known);
            }
        }
    }

    /// Where the panic handler formats nothing, the arguments of std's own messages are never called.
    pub(super) fn drop_messages(&mut self) {
        let graph: &CallGraph = &self.graph;
        let only_panics = |host: NodeIndex| {
            let mut calls = self
                .direct_calls(host)
                .into_iter()
                .map(|it| &graph[self.ends(it).1])
                .peekable();
            graph[host].home == Home::Std
                && (panics::is_start(&graph[host])
                    || calls.peek().is_some() && calls.all(panics::is_start))
        };
        let unused = graph
            .edge_references()
            .filter(|&it| is_argument(graph, it) && only_panics(host(graph, it.source())));
        let unused: Vec<EdgeIndex> = unused.map(|it| it.id()).collect();
        self.dead.extend(unused);
    }

    /// The heaviest ways from `starts` to a call of some `fmt`.
    fn above_arguments(&self, starts: impl Iterator<Item = NodeIndex>, in_panic: bool) -> Chains {
        let is_followed = |call: EdgeReference<'_, Edge>| {
            carries(&self.graph, call.target())
                && (!panics::is_start(&self.graph[call.target()])
                    || in_panic && !panics::is_second(&self.graph, call))
                && !self.dead.contains(&call.id())
        };
        let end = |node: NodeIndex| {
            self.calls_pointer(node, |it| it == formatting::SIGNATURE)
                .then_some(0)
        };
        heaviest_chains(&self.graph, starts, is_followed, end)
    }

    /// The calls of `host` and of what is inlined into it, other than those of arguments.
    fn direct_calls(&self, host: NodeIndex) -> Vec<EdgeIndex> {
        let graph: &CallGraph = &self.graph;
        let parts = reached([host], |it| {
            graph
                .neighbors(it)
                .filter(|&it| graph[it].is_inlined(graph))
        });
        let calls = parts.into_iter().flat_map(|it| graph.edges(it));
        (calls.filter(|&it| !is_argument(graph, it) && !graph[it.target()].is_inlined(graph)))
            .map(|it| it.id())
            .collect()
    }

    /// Leads each call of a writer to the node that it returns.
    ///
    /// An adapter, such as the one that indents `{:#?}`, writes to another writer. Its frame counts in
    /// each call of the function that makes it, since there are as many adapters as such calls.
    pub(super) fn join_writers(&mut self) -> NodeIndex {
        let any: NodeIndex = self.graph.add_node(Node::junction());
        let mut callers: Vec<NodeIndex> = self.unlinked.keys().copied().collect();
        callers.retain(|&it| self.calls_pointer(it, formatting::is_writing));
        callers.sort_unstable();
        let (adapters, others): (Vec<_>, Vec<_>) = std::mem::take(&mut self.writers)
            .into_iter()
            .partition(|it| {
                self.graph[it.0].kind == Kind::Declared && callers.binary_search(&it.1).is_ok()
            });
        self.writers = others;
        for (maker, adapter) in adapters {
            let bytes: u32 = self.graph[adapter].frame.unwrap_or(0);
            for call in Vec::from_iter(self.graph.edges_directed(maker, Incoming).map(|it| it.id()))
            {
                self.graph[call].most_bytes = bytes.max(self.graph[call].most_bytes);
            }
        }
        for caller in callers {
            self.graph
                .add_edge(caller, any, Edge::new(None, Means::Name));
        }
        any
    }

    /// Gives `any` a copy of each writer's heaviest chain, as far as the graph has that now.
    pub(super) fn copy_writers(&mut self, any: NodeIndex) {
        let mut writers: Vec<NodeIndex> = self.writers.iter().map(|it| it.1).collect();
        writers.sort_unstable();
        writers.dedup();
        let is_followed = |call: EdgeReference<'_, Edge>| {
            let callee: &Node = &self.graph[call.target()];
            !self.dead.contains(&call.id())
                && (!panics::is_start(callee) || callee.summarises.is_some())
        };
        let chains: Vec<Vec<EdgeIndex>> = (writers
            .iter()
            .map(|&it| heaviest_chain(&self.graph, it, is_followed).1))
        .collect();
        for (writer, chain) in writers.into_iter().zip(chains) {
            let first: NodeIndex = self.summarise(writer, chain);
            // Only the sizes are meant. A proof must not take these for calls of the functions.
            for index in first.index()..self.graph.node_count() {
                let copy: &mut Node = &mut self.graph[NodeIndex::new(index)];
                *copy = Node {
                    kind: Kind::Copy,
                    symbol: copy.symbol.clone(),
                    frame: copy.frame,
                    extras: copy.extras,
                    effect: copy.effect.filter(|_| !copy.has_code()),
                    slots: copy.slots.take(),
                    summarises: copy.summarises,
                    ..Node::default()
                };
            }
            self.graph
                .add_edge(any, first, Edge::new(None, Means::Name));
        }
    }
}

/// Whether the edge stands for a later call of an argument.
fn is_argument(graph: &CallGraph, call: EdgeReference<'_, Edge>) -> bool {
    let makes_argument = |node: NodeIndex| graph[node].effect == Some(Effect::MakesArgument);
    !makes_argument(call.source())
        && (call.weight().means == Means::Format || makes_argument(call.target()))
}

/// Whether it can be handed an argument. Of precompiled code, no types are known.
fn carries(graph: &CallGraph, node: NodeIndex) -> bool {
    graph[node].is_inlined(graph)
        || graph[node]
            .origin
            .as_ref()
            .is_none_or(|it| it.takes_formatting)
}

/// The function whose frame `node` has.
fn host(graph: &CallGraph, node: NodeIndex) -> NodeIndex {
    let outer = |&node: &NodeIndex| match graph[node].original {
        Some(original) => Some(original),
        // An inlined function's first edge is that from its host.
        None => (graph[node].kind == Kind::Inlined)
            .then(|| graph.neighbors_directed(node, Incoming).last())?,
    };
    std::iter::successors(Some(node), outer)
        .last()
        .unwrap_or(node)
}
