//! The call graph with its cycles unrolled, so that the heaviest way through it is a bound.
//!
//! A function on a cycle has two vertices: one on the way in, and one on the way out. Between them
//! stand the levels, if their number is known.
//!
//! ```text
//! main -> list -> item -> (63 levels) -> list -> item -> number
//! ```
//!
//! A cycle of unknown depth is *loose*. It is only crossed, by the fewest calls, so the result is a lower bound.

use std::collections::VecDeque;

use petgraph::Direction::Incoming;
use petgraph::algo::toposort;
use petgraph::graph::{self, DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::levels::Groups;
use super::{Charge, Gauge};
use crate::cycles::components_among;
use crate::graph::{CallGraph, Protection};

pub(super) type VertexId = graph::NodeIndex<usize>;
pub(super) type WayId = graph::EdgeIndex<usize>;

#[derive(Debug)]
pub(super) struct Vertex {
    pub node: NodeIndex,
    pub bytes: u64,
    /// What it can take below its frame with no call.
    pub below: u64,
    /// What a guard makes sure of.
    pub margin: Option<u64>,
    /// Empty, unless it stands for the levels of a group and not for `node`.
    pub levels: Vec<Charge>,
}

#[derive(Debug)]
pub(super) struct Way {
    pub call: Option<EdgeIndex>,
    pub bytes: u64,
}

/// A function on a way, with all that follows it up to the next.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub node: NodeIndex,
    pub call: Option<EdgeIndex>,
    pub frame: u64,
    /// The frames that no node stands for.
    pub between: u64,
    pub levels: Vec<Charge>,
    /// What those add to the frames that are on the way anyway.
    pub in_levels: u64,
}

#[derive(Debug)]
pub(super) struct Ways {
    pub graph: DiGraph<Vertex, Way, usize>,
    pub callers_first: Vec<VertexId>,
    /// By node, the vertex that a call from outside its group leads to.
    entries: Vec<VertexId>,
    pub loose: Vec<Vec<NodeIndex>>,
}

/// For each vertex, the bytes of its heaviest way, its own included, and how that goes on.
#[derive(Debug)]
pub(super) struct Heaviest(Vec<Option<(u64, Option<WayId>)>>);

impl Ways {
    /// A call in `once` is made, but never while it is active.
    pub fn new(
        calls: &CallGraph,
        groups: &Groups,
        charges: &[Charge],
        once: &[EdgeIndex],
        gauge: Gauge,
    ) -> Self {
        let vertex = |node: NodeIndex| Vertex {
            node,
            bytes: gauge.frame(&calls[node]),
            below: calls[node].extras.below.into(),
            margin: match calls[node].protection {
                Protection::Guard { margin } => margin,
                _ => None,
            },
            levels: Vec::new(),
        };
        let mut graph: DiGraph<Vertex, Way, usize> = DiGraph::default();
        let mut entries: Vec<VertexId> = calls
            .node_indices()
            .map(|it| graph.add_node(vertex(it)))
            .collect();
        for guard in calls.node_indices().filter(|it| groups.recurs[it.index()]) {
            entries[guard.index()] = graph.add_node(Vertex {
                margin: None,
                ..vertex(guard)
            });
        }

        let mut levels: FxHashMap<usize, Vec<Charge>> = FxHashMap::default();
        charges
            .iter()
            .for_each(|it| levels.entry(it.group).or_default().push(it.clone()));
        let mut back: FxHashSet<EdgeIndex> = charges
            .iter()
            .flat_map(|it| &it.calls)
            .chain(once)
            .copied()
            .collect();
        let mut loose: Vec<Vec<NodeIndex>> = Vec::new();
        let mut outward: FxHashMap<NodeIndex, VertexId> = FxHashMap::default();
        let mut middles: FxHashMap<usize, VertexId> = FxHashMap::default();
        for (group, nodes) in groups.all.iter().enumerate() {
            outward.extend(nodes.iter().map(|&it| (it, graph.add_node(vertex(it)))));
            let own: Vec<Vec<NodeIndex>> = components_among(calls, nodes, &back);
            let firsts: Vec<NodeIndex> = own.iter().map(|it| cross(calls, it, &mut back)).collect();
            if let Some(levels) = levels.remove(&group) {
                // The ways in and out are each a part of a level, and have no more than one counted call between them.
                let least: Option<u64> = levels
                    .iter()
                    .map(|it| it.level * u64::from(it.is_whole))
                    .min();
                let bytes: u64 = levels
                    .iter()
                    .fold(0, |sum, it| it.bytes().saturating_add(sum));
                let bytes: u64 = bytes.saturating_sub(least.unwrap_or(0));
                middles.insert(
                    group,
                    graph.add_node(Vertex {
                        node: levels[0].node,
                        bytes,
                        below: 0,
                        margin: None,
                        levels,
                    }),
                );
            } else if own.first() == Some(nodes) {
                entries[firsts[0].index()] = outward[&firsts[0]];
            }
            loose.extend(own);
        }

        let mut left: FxHashSet<NodeIndex> = FxHashSet::default();
        for call in calls
            .edge_references()
            .filter(|it| calls[it.source()].protection != Protection::LargeStack)
        {
            let (caller, callee): (NodeIndex, NodeIndex) = (call.source(), call.target());
            let inward = |node: NodeIndex| VertexId::new(node.index());
            let group: Option<usize> = groups
                .of_node(caller)
                .filter(|&it| Some(it) == groups.of_node(callee));
            let (first, second): (VertexId, Option<VertexId>) = match group {
                None => (entries[callee.index()], Some(entries[callee.index()])),
                Some(_) if !back.contains(&call.id()) => (inward(callee), Some(outward[&callee])),
                Some(group) => match middles.get(&group) {
                    None => (outward[&callee], None),
                    Some(&middle) => {
                        if left.insert(callee) {
                            graph.add_edge(
                                middle,
                                outward[&callee],
                                Way {
                                    call: None,
                                    bytes: 0,
                                },
                            );
                        }
                        (middle, None)
                    }
                },
            };
            for (from, to) in [(inward(caller), first)]
                .into_iter()
                .chain(outward.get(&caller).copied().zip(second))
            {
                graph.add_edge(
                    from,
                    to,
                    Way {
                        call: Some(call.id()),
                        bytes: call.weight().bytes_between().into(),
                    },
                );
            }
        }
        let callers_first: Vec<VertexId> =
            toposort(&graph, None).expect("each cycle has lost a call");
        Self {
            graph,
            callers_first,
            entries,
            loose,
        }
    }

    pub fn entry(&self, node: NodeIndex) -> VertexId {
        self.entries[node.index()]
    }

    /// The ways to a vertex for which `end` gives the bytes below its frame.
    pub fn heaviest_to(&self, end: impl Fn(VertexId) -> Option<u64>) -> Heaviest {
        self.heaviest(end, |_, _| true)
    }

    /// The ways to any end. One ends at a guard whose margin is enough for all below it.
    pub fn needs(&self) -> Heaviest {
        self.heaviest(
            |it| Some(self.graph[it].below),
            |vertex, bytes| vertex.margin.is_none_or(|it| bytes > it),
        )
    }

    fn heaviest(
        &self,
        end: impl Fn(VertexId) -> Option<u64>,
        goes_on: impl Fn(&Vertex, u64) -> bool,
    ) -> Heaviest {
        let mut all: Heaviest = Heaviest(vec![None; self.graph.node_count()]);
        for &id in self.callers_first.iter().rev() {
            let onward = (self.graph.edges(id)).filter_map(|it| {
                Some((
                    all.bytes(it.target())?.saturating_add(it.weight().bytes),
                    Some(it.id()),
                ))
            });
            let onward = onward.max().filter(|it| goes_on(&self.graph[id], it.0));
            all.0[id.index()] = (onward.max(end(id).map(|it| (it, None))))
                .map(|it| (it.0.saturating_add(self.graph[id].bytes), it.1));
        }
        all
    }

    /// The vertices of the heaviest way from `start`, each with how it goes on.
    pub fn follow(&self, heaviest: &Heaviest, start: VertexId) -> Vec<(VertexId, Option<WayId>)> {
        let step = |id: VertexId| (id, heaviest.0[id.index()].and_then(|it| it.1));
        std::iter::successors(Some(step(start)), |last| {
            Some(step(self.graph.raw_edges()[last.1?.index()].target()))
        })
        .collect()
    }

    pub fn stretches(&self, steps: &[(VertexId, Option<WayId>)]) -> Vec<Stretch> {
        let mut all: Vec<Stretch> = Vec::new();
        for &(id, way) in steps {
            let (vertex, way): (&Vertex, Option<&Way>) =
                (&self.graph[id], way.map(|it| &self.graph[it]));
            match all.last_mut().filter(|_| !vertex.levels.is_empty()) {
                Some(last) => (last.levels, last.in_levels) = (vertex.levels.clone(), vertex.bytes),
                None => all.push(Stretch {
                    node: vertex.node,
                    call: way.and_then(|it| it.call),
                    frame: vertex.bytes,
                    between: way.map_or(vertex.below, |it| it.bytes),
                    levels: Vec::new(),
                    in_levels: 0,
                }),
            }
        }
        all
    }
}

impl Heaviest {
    pub fn bytes(&self, id: VertexId) -> Option<u64> {
        self.0[id.index()].map(|it| it.0)
    }
}

impl Stretch {
    pub fn bytes(&self) -> u64 {
        (self.frame + self.between).saturating_add(self.in_levels)
    }
}

/// Adds to `back` the calls among `nodes` that lead no further from the one that they are entered at, and returns that.
fn cross(calls: &CallGraph, nodes: &[NodeIndex], back: &mut FxHashSet<EdgeIndex>) -> NodeIndex {
    let is_inside = |node: NodeIndex| nodes.binary_search(&node).is_ok();
    let is_entered = |&node: &NodeIndex| {
        calls[node].entry.is_some() || !calls.neighbors_directed(node, Incoming).all(is_inside)
    };
    let first: NodeIndex = nodes.iter().copied().find(is_entered).unwrap_or(nodes[0]);
    let mut distances: FxHashMap<NodeIndex, usize> = FxHashMap::from_iter([(first, 0)]);
    let mut pending: VecDeque<NodeIndex> = VecDeque::from([first]);
    while let Some(node) = pending.pop_front() {
        let next: usize = distances[&node] + 1;
        for call in calls.edges(node).filter(|it| is_inside(it.target())) {
            let discover = || -> usize {
                pending.push_back(call.target());
                next
            };
            if !back.contains(&call.id())
                && *distances.entry(call.target()).or_insert_with(discover) != next
            {
                back.insert(call.id());
            }
        }
    }
    first
}
