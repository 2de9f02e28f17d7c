//! The sizes that a program gives its threads.
//!
//! ```text
//! let builder = Builder::new().stack_size(32 * 1024);     IR has the number
//! builder.name("io".into()).spawn(copy)                   MIR shows which call takes that builder
//! ```

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;
use tailwise_program::model::mir::{Call, Code, Exit, Operand, Value};
use tailwise_program::model::types::Type;

use crate::cycles::Reach;
use crate::graph::{CallGraph, Edge, Effect, Entry, Mir, Node, lasting_name};

/// One size that a thread can be started with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Size {
    Default,
    Constant(u64),
}

#[derive(Debug, Default)]
pub struct Threads {
    /// By the name of the function that a thread starts with.
    pub(super) sizes: FxHashMap<String, BTreeSet<Size>>,
    /// For those that a dependency starts, its name.
    pools: FxHashMap<String, String>,
    /// The crates whose tasks can run on other threads than their own.
    pub(super) polled_anywhere: FxHashSet<String>,
    /// The calls that set a size which is no constant. Those threads count with the default.
    pub computed: BTreeSet<EdgeIndex>,
}

impl Threads {
    /// The dependency that starts a thread with this function.
    pub fn pool_of(&self, root: &Node) -> Option<&str> {
        self.pools.get(&lasting_name(root)).map(String::as_str)
    }

    /// `calls` is the graph without optimisation.
    pub fn of(calls: &CallGraph, reach: &Reach, mir: &Mir) -> Self {
        let mut threads: Self = Self::default();
        let running = || calls.node_indices().filter(|&it| reach.is_reached(it));
        let calls_with = |effect: Effect| -> Vec<EdgeReference<'_, Edge>> {
            let callees = running().filter(|&it| calls[it].effect == Some(effect));
            callees
                .flat_map(|it| calls.edges_directed(it, Incoming))
                .filter(|it| reach.is_reached(it.source()))
                .collect()
        };
        let mut size_in = |call: EdgeReference<'_, Edge>| -> Size {
            threads
                .computed
                .extend(call.weight().stack_size.is_none().then_some(call.id()));
            call.weight()
                .stack_size
                .map_or(Size::Default, |it| Size::Constant(it.get()))
        };

        let (setters, builds) = (
            calls_with(Effect::SetsPoolStackSize),
            calls_with(Effect::BuildsPool),
        );
        let mut pools: FxHashMap<&str, BTreeSet<Size>> = FxHashMap::default();
        for &setter in &setters {
            pools
                .entry(calls[setter.target()].crate_name())
                .or_default()
                .insert(size_in(setter));
        }
        for build in builds {
            let sizes: &mut BTreeSet<Size> =
                pools.entry(calls[build.target()].crate_name()).or_default();
            let mut near = calls.neighbors(build.source()).chain([build.source()]);
            if !near.any(|node| setters.iter().any(|it| it.source() == node)) {
                sizes.insert(Size::Default);
            }
        }

        // The sizes of the builder that each call is given.
        let mut given: FxHashMap<EdgeIndex, BTreeSet<Size>> = FxHashMap::default();
        for setter in calls_with(Effect::SetsStackSize) {
            let owner: &str = calls[setter.source()].crate_name();
            let sizes: BTreeSet<Size> = match pools.get(owner) {
                Some(sizes) => sizes.clone(),
                None if is_pool(calls, owner) => [Size::Default].into(),
                None => [size_in(setter)].into(),
            };
            for (call, is_sure) in takers(calls, mir, setter.id()) {
                let is_sure: bool = is_sure || pools.contains_key(owner);
                given.entry(call).or_default().extend(
                    sizes
                        .iter()
                        .copied()
                        .chain((!is_sure).then_some(Size::Default)),
                );
            }
        }
        for starter in running() {
            for &(root, _) in calls[starter]
                .hands_over
                .iter()
                .filter(|it| it.1 == Entry::Thread)
            {
                let name: String = lasting_name(&calls[root]);
                let sizes: &mut BTreeSet<Size> = threads.sizes.entry(name.clone()).or_default();
                reached([starter], |node| {
                    sizes.extend(calls[node].entry.map(|_| Size::Default));
                    let callers = calls
                        .edges_directed(node, Incoming)
                        .filter(|it| reach.is_reached(it.source()));
                    let (sized, others): (Vec<_>, Vec<_>) =
                        callers.partition(|it| given.contains_key(&it.id()));
                    for call in sized {
                        sizes.extend(&given[&call.id()]);
                        if calls[call.source()].definition.is_none() {
                            threads
                                .pools
                                .insert(name.clone(), calls[call.source()].crate_name().to_owned());
                        }
                    }
                    others.into_iter().map(|it| it.source())
                });
            }
        }
        let anywhere = calls_with(Effect::PollsOnAnyThread).into_iter();
        threads.polled_anywhere = anywhere
            .map(|it| calls[it.target()].crate_name().to_owned())
            .collect();
        threads
    }
}

/// Whether the size that this crate gives its threads is one that its users set.
fn is_pool(calls: &CallGraph, crate_name: &str) -> bool {
    calls
        .node_weights()
        .any(|it| it.effect == Some(Effect::BuildsPool) && it.crate_name() == crate_name)
}

/// The calls that take the builder which `setter` returns, and whether each can have no other.
fn takers(calls: &CallGraph, mir: &Mir, setter: EdgeIndex) -> FxHashSet<(EdgeIndex, bool)> {
    let mut found: FxHashSet<(EdgeIndex, bool)> = FxHashSet::default();
    reached([(setter, true)], |(maker, is_sure)| {
        let function: NodeIndex = calls.raw_edges()[maker.index()].source();
        let mut returns: Vec<(EdgeIndex, bool)> = Vec::new();
        for code in calls[function].origin.iter().flat_map(|it| mir.code_of(it)) {
            let blocks = || 0..code.blocks.len();
            for start in blocks().filter(|&it| is_call_at(calls, maker, code, it)) {
                let (holders, sinks): (FxHashSet<usize>, Vec<usize>) = follow(code, start);
                let around = reached([0], |it| {
                    code.blocks[it]
                        .terminator
                        .successors
                        .iter()
                        .copied()
                        .filter(move |_| it != start)
                });
                for sink in sinks {
                    let own = calls
                        .edges(function)
                        .filter(|it| is_call_at(calls, it.id(), code, sink));
                    found.extend(own.map(|it| (it.id(), is_sure && !around.contains(&sink))));
                }
                if holders.contains(&0) {
                    let is_end =
                        |&block: &usize| code.blocks[block].terminator.kind == Exit::Return;
                    let is_sure: bool = is_sure && !around.iter().any(is_end);
                    returns.extend(
                        calls
                            .edges_directed(function, Incoming)
                            .map(|it| (it.id(), is_sure)),
                    );
                }
            }
        }
        returns
    });
    found
}

/// The locals that hold the result of the call at the end of `block`, and the blocks whose calls use that up.
fn follow(code: &Code, block: usize) -> (FxHashSet<usize>, Vec<usize>) {
    let call_at = |block: usize| -> Option<&Call> { code.blocks[block].terminator.call() };
    let takes = |operands: &[Operand], local: usize| {
        operands
            .iter()
            .filter_map(Operand::place)
            .any(|it| it.local == local)
    };
    let mut sinks: Vec<usize> = Vec::new();
    let first: Option<usize> = call_at(block).and_then(|it| Some(it.target.as_ref()?.local));
    let holders: FxHashSet<usize> = reached(first, |local| {
        let moves = code
            .statements()
            .filter(|it| matches!(it.value, Value::Use(_)) && takes(it.value.operands(), local));
        let mut next: Vec<usize> = moves.map(|it| it.target.local).collect();
        for (block, call) in (0..code.blocks.len()).filter_map(|it| Some((it, call_at(it)?))) {
            match &call.target {
                _ if !takes(&call.arguments, local) => {}
                Some(result) if code.type_at(result) == &code.locals[local].of_type => {
                    next.push(result.local)
                }
                _ => sinks.push(block),
            }
        }
        next
    });
    (holders, sinks)
}

fn is_call_at(calls: &CallGraph, edge: EdgeIndex, code: &Code, block: usize) -> bool {
    let (edge, end) = (
        &calls.raw_edges()[edge.index()],
        &code.blocks[block].terminator,
    );
    end.position
        .as_ref()
        .is_some_and(|it| it.line == edge.weight.line)
        && end.call().is_some_and(|it| {
            code.type_of(&it.callee).name() == Type::of_symbol(&calls[edge.target()].symbol).name()
        })
}
