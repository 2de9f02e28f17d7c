//! What the cycles of a known depth take: so many of their worst levels.

use std::collections::BTreeMap;

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::components;

use crate::cycles::{Reach, callers_first};
use crate::graph::{CallGraph, Depth, Edge, Effect, Home, Node, Protection};

/// A promise that each of these functions is active at most `depth` times.
#[derive(Clone, Debug, Default)]
pub struct Bound {
    pub depth: u64,
    pub nodes: Vec<NodeIndex>,
    /// For a proof, the calls that it counts. It then says that all its levels together are no more
    /// than `depth`, each from one of `nodes` to the next counted call.
    pub counted: Option<Vec<EdgeIndex>>,
}

/// Which stack is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gauge {
    #[default]
    Memory,
    /// On wasm, the engine's own, which has the locals and the return addresses.
    Engine,
}

/// The worst level of one bound in one group.
#[derive(Clone, Debug)]
pub struct Charge {
    /// The index of the bound, unless it is one of the table of facts.
    pub bound: Option<usize>,
    pub depth: u64,
    pub level: u64,
    /// The function of the bound that the worst level passes.
    pub node: NodeIndex,
    /// The function of its group with the largest frame.
    pub largest: NodeIndex,
    pub(super) group: usize,
    /// The calls that start a level.
    pub(super) calls: Vec<EdgeIndex>,
    /// Whether the way from one of those to the next is a whole level.
    pub(super) is_whole: bool,
}

/// The cycles between the guards.
#[derive(Debug)]
pub(super) struct Groups {
    pub all: Vec<Vec<NodeIndex>>,
    index: Vec<Option<u32>>,
    /// The guards that are on a cycle. One may be reached at any depth, so below it only its margin is certain.
    pub recurs: Vec<bool>,
}

impl Gauge {
    pub(super) fn frame(self, node: &Node) -> u64 {
        match self {
            Self::Memory => node.frame.unwrap_or(0).into(),
            Self::Engine => node.extras.in_engine.into(),
        }
    }
}

impl Charge {
    pub fn bytes(&self) -> u64 {
        self.depth.saturating_mul(self.level)
    }
}

impl Groups {
    pub fn of(calls: &CallGraph, reach: &Reach) -> Self {
        let stays = |node: NodeIndex| calls[node].protection != Protection::LargeStack;
        let mut recurs: Vec<bool> = vec![false; calls.node_count()];
        for node in components(calls, |it| reach.is_exposed(it) && stays(it)).concat() {
            recurs[node.index()] = calls[node].is_guard();
        }
        let all: Vec<Vec<NodeIndex>> = components(calls, |it| stays(it) && !recurs[it.index()]);
        let mut index: Vec<Option<u32>> = vec![None; calls.node_count()];
        for (group, nodes) in (0..).zip(&all) {
            nodes
                .iter()
                .for_each(|node| index[node.index()] = Some(group));
        }
        Self { all, index, recurs }
    }

    pub fn of_node(&self, node: NodeIndex) -> Option<usize> {
        self.index[node.index()].map(|it| it as usize)
    }

    /// Those of std's sorts and their like, where no other code is on their cycle. A length has so many `bits`.
    pub fn known_charges(&self, calls: &CallGraph, gauge: Gauge, bits: u64) -> Vec<Charge> {
        let depth_of = |node: NodeIndex| match calls[node].effect? {
            Effect::Shallow(Depth::Calls(count)) => Some(count.into()),
            Effect::Shallow(Depth::Logarithm { calls, bits: step }) => {
                Some(u64::from(calls) * (bits / u64::from(step) + 1))
            }
            _ => None,
        };
        let mut bounds: Vec<Bound> = Vec::new();
        for nodes in &self.all {
            // Closures and iterators pass the calls on, but are no levels of their own.
            let is_known = |&node: &NodeIndex| {
                depth_of(node).is_some()
                    || calls[node].home == Home::Std && !calls[node].is_drop_glue()
            };
            if !nodes.iter().all(is_known) {
                continue;
            }
            let mut by_depth: BTreeMap<u64, Vec<NodeIndex>> = BTreeMap::new();
            for &node in nodes {
                depth_of(node)
                    .into_iter()
                    .for_each(|it| by_depth.entry(it).or_default().push(node));
            }
            bounds.extend(by_depth.into_iter().map(|(depth, nodes)| Bound {
                depth,
                nodes,
                counted: None,
            }));
        }
        let charges = self.charges(calls, &bounds, gauge).into_iter();
        charges.map(|it| Charge { bound: None, ..it }).collect()
    }

    /// For each group, the worst level of each bound in it.
    pub fn charges(&self, calls: &CallGraph, bounds: &[Bound], gauge: Gauge) -> Vec<Charge> {
        let counted: FxHashSet<EdgeIndex> = bounds
            .iter()
            .flat_map(|it| &it.counted)
            .flatten()
            .copied()
            .collect();
        let stated = bounds
            .iter()
            .enumerate()
            .filter(|it| it.1.counted.is_none());
        let owners: FxHashMap<NodeIndex, usize> = (stated
            .flat_map(|(index, bound)| bound.nodes.iter().map(move |&node| (node, index))))
        .collect();
        let mut charges: Vec<Charge> = Vec::new();
        for (index, bound) in bounds.iter().enumerate() {
            let ends = |call: EdgeReference<'_, Edge>| {
                counted.contains(&call.id())
                    || owners.get(&call.target()).is_some_and(|&it| it != index)
            };
            let mut by_group: BTreeMap<usize, Vec<NodeIndex>> = BTreeMap::new();
            for &node in &bound.nodes {
                self.of_node(node)
                    .into_iter()
                    .for_each(|it| by_group.entry(it).or_default().push(node));
            }
            for (group, nodes) in by_group {
                let levels = nodes
                    .iter()
                    .filter_map(|&it| Some((self.level(calls, it, gauge, ends)?, it)));
                let Some((level, node)) = levels.rev().max_by_key(|it| it.0) else {
                    continue;
                };
                let own: Option<FxHashSet<&EdgeIndex>> =
                    bound.counted.as_ref().map(|it| it.iter().collect());
                let starts = nodes
                    .iter()
                    .flat_map(|&it| calls.edges_directed(it, Incoming))
                    .filter(|it| {
                        self.of_node(it.source()) == Some(group)
                            && own.as_ref().is_none_or(|own| own.contains(&it.id()))
                    });
                charges.push(Charge {
                    bound: Some(index),
                    depth: bound.depth,
                    level,
                    node,
                    largest: self.all[group]
                        .iter()
                        .copied()
                        .max_by_key(|&it| gauge.frame(&calls[it]))
                        .unwrap_or(node),
                    group,
                    calls: starts.map(|it| it.id()).collect(),
                    is_whole: own.is_some() || nodes.len() == 1,
                });
            }
        }
        charges
    }

    /// The heaviest way from `start` back to it, or to a call that `ends` a level.
    fn level(
        &self,
        calls: &CallGraph,
        start: NodeIndex,
        gauge: Gauge,
        ends: impl Fn(EdgeReference<'_, Edge>) -> bool,
    ) -> Option<u64> {
        calls[start].frame?;
        let is_inside = |node: NodeIndex| self.of_node(node) == self.of_node(start);
        let is_open = |call: EdgeReference<'_, Edge>| is_inside(call.target()) && !ends(call);
        let mut above: FxHashMap<NodeIndex, u64> = FxHashMap::from_iter([(start, 0)]);
        let mut level: Option<u64> = None;
        // What is written to a node after its turn is never read, so no way passes a node twice.
        for node in callers_first(calls, start, is_open) {
            let through: u64 = above[&node] + gauge.frame(&calls[node]);
            for edge in calls.edges(node).filter(|edge| is_inside(edge.target())) {
                let (call, callee): (&Edge, &Node) = (edge.weight(), &calls[edge.target()]);
                // Each level can fill a window of its own. The way into a panic is taken only once.
                let is_window: bool = call.is_jump || callee.is_cps_step();
                let bytes: u64 = through
                    + u64::from(if is_window {
                        call.bytes_between()
                    } else {
                        call.extra_bytes
                    });
                if edge.target() == start || ends(edge) {
                    level = level.max(Some(bytes));
                } else {
                    let known: &mut u64 = above.entry(edge.target()).or_default();
                    *known = bytes.max(*known);
                }
            }
        }
        level
    }
}
