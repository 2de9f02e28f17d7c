//! How much stack is left at each function, and where it runs out without endless recursion.
//!
//! A stack starts at a root with its whole size. A guard on a cycle may be reached at any depth, so
//! below it only its margin is certain. A cycle of stated depth takes that many of its worst levels.
//! Any other cycle is a finding of its own, and is only crossed here, by the fewest calls.

use std::collections::{BTreeMap, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::{EdgeFiltered, EdgeRef};
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::components;

use super::Reach;
use super::links::{Step, callers_first};
use crate::graph::{CallGraph, Edge, Protection};

/// The system keeps a thread's own data on its stack, about 4 KiB with glibc. A proved depth leaves
/// it this fraction, which is 8 KiB of 2 MiB.
const SHARE_OF_THE_SYSTEM: u64 = 256;

/// A promise that each of these functions is active at most `depth` times.
#[derive(Debug, Default)]
pub struct Bound {
    pub depth: u64,
    pub nodes: Vec<NodeIndex>,
    /// For a proof, the calls that it counts. It then says that all its levels together are no more
    /// than `depth`, each from one of `nodes` to the next counted call.
    pub counted: Option<Vec<EdgeIndex>>,
}

/// A chain of calls that does not fit.
#[derive(Debug)]
pub struct Overflow {
    /// From the root or the guard to the deepest frame.
    pub way: Vec<Step>,
    /// The function whose frame is the first that does not fit.
    pub at: NodeIndex,
    pub bytes: u64,
    /// The margin of the guard that the chain starts at.
    pub margin: Option<u64>,
}

/// A bound whose levels do not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Excess {
    pub depth: u64,
    /// The bytes of the worst level.
    pub level: u64,
    /// Those of all levels, and of the frames above and below them.
    pub bytes: u64,
    /// The stack, or the margin of a guard above the cycle.
    pub room: u64,
    /// The function of the bound that the worst level passes.
    pub node: NodeIndex,
}

impl Excess {
    /// The greatest depth that would fit.
    pub fn fitting_depth(&self) -> u64 {
        let others: u64 = self.bytes - self.depth.saturating_mul(self.level);
        self.room.saturating_sub(others) / self.level.max(1)
    }
}

#[derive(Debug, Default)]
pub struct Fit {
    pub overflows: Vec<Overflow>,
    /// By the index of the bound.
    pub exceeded: BTreeMap<usize, Excess>,
    /// The bounds whose levels have a size.
    pub measured: FxHashSet<usize>,
}

/// The worst level of one bound in one group.
#[derive(Clone, Copy)]
struct Charge {
    bound: usize,
    depth: u64,
    level: u64,
    /// What it must leave free.
    reserve: u64,
    node: NodeIndex,
}

/// The tightest chain that leads to a function.
#[derive(Clone, Copy)]
struct Room {
    /// What is left below the function's frame.
    bytes: u64,
    /// `None` where a stack or a margin starts.
    caller: Option<Step>,
}

/// A call, or the start of a stack, that takes more than is left.
struct Shortfall {
    caller: Option<Step>,
    callee: NodeIndex,
}

pub struct Stack<'a> {
    calls: &'a CallGraph,
    reach: &'a Reach,
    size: u64,
    /// The strongly connected components between the guards, callers first.
    groups: Vec<Vec<NodeIndex>>,
    group_of: Vec<usize>,
    /// The guards that are on a cycle.
    recurs: Vec<bool>,
}

impl<'a> Stack<'a> {
    pub fn new(calls: &'a CallGraph, reach: &'a Reach, size: u64) -> Self {
        let is_on_stack = |node: NodeIndex| -> bool {
            reach.is_exposed(node) && calls[node].protection != Protection::LargeStack
        };
        let mut recurs: Vec<bool> = vec![false; calls.node_count()];
        for node in components(calls, is_on_stack).concat() {
            recurs[node.index()] = matches!(calls[node].protection, Protection::Guard { .. });
        }
        let between_guards = EdgeFiltered::from_fn(calls, |edge| {
            is_on_stack(edge.source()) && !recurs[edge.target().index()]
        });
        let mut groups: Vec<Vec<NodeIndex>> = kosaraju_scc(&between_guards);
        groups.retain(|nodes| reach.is_exposed(nodes[0]));
        groups.reverse();
        let mut group_of: Vec<usize> = vec![usize::MAX; calls.node_count()];
        for (index, nodes) in groups.iter().enumerate() {
            nodes.iter().for_each(|node| group_of[node.index()] = index);
        }
        Self {
            calls,
            reach,
            size,
            groups,
            group_of,
            recurs,
        }
    }

    /// No level counts as less than `least_level` bytes.
    pub fn judge(&self, bounds: &[Bound], least_level: u64) -> Fit {
        let mut charges: FxHashMap<usize, Vec<Charge>> = self.charges(bounds, least_level);
        let none: FxHashMap<usize, Vec<Charge>> = FxHashMap::default();
        let mut fit: Fit = Fit {
            overflows: self.overflows(&none),
            exceeded: BTreeMap::new(),
            measured: charges.values().flatten().map(|it| it.bound).collect(),
        };
        let known: FxHashSet<NodeIndex> = fit.overflows.iter().map(|it| it.at).collect();
        // A chain ends where it overflows, so one bound that fails can hide another below it.
        while !charges.is_empty() {
            let before: usize = fit.exceeded.len();
            for overflow in self.overflows(&charges) {
                let passed = (overflow.way.iter()).map(|step| self.group_of[step.0.index()]);
                let largest: Option<&Charge> = (passed.filter_map(|group| charges.get(&group)))
                    .flatten()
                    .max_by_key(|charge| charge.bytes());
                let Some(charge) = largest.filter(|_| !known.contains(&overflow.at)) else {
                    continue;
                };
                let excess: Excess = Excess {
                    depth: charge.depth,
                    level: charge.level,
                    bytes: overflow.bytes,
                    room: overflow.margin.unwrap_or(self.size),
                    node: charge.node,
                };
                let worst: &mut Excess = fit.exceeded.entry(charge.bound).or_insert(excess);
                if excess.fitting_depth() < worst.fitting_depth() {
                    *worst = excess;
                }
            }
            if fit.exceeded.len() == before {
                break;
            }
            for list in charges.values_mut() {
                list.retain(|charge| !fit.exceeded.contains_key(&charge.bound));
            }
        }
        fit
    }

    /// For each group, the worst level of each bound in it.
    fn charges(&self, bounds: &[Bound], least_level: u64) -> FxHashMap<usize, Vec<Charge>> {
        let counted: FxHashSet<EdgeIndex> = bounds
            .iter()
            .flat_map(|it| &it.counted)
            .flatten()
            .copied()
            .collect();
        let owners: FxHashMap<NodeIndex, usize> = (bounds
            .iter()
            .enumerate()
            .filter(|it| it.1.counted.is_none()))
        .flat_map(|(index, bound)| bound.nodes.iter().map(move |&node| (node, index)))
        .collect();
        let mut charges: FxHashMap<usize, Vec<Charge>> = FxHashMap::default();
        for (bound, Bound { depth, nodes, .. }) in bounds.iter().enumerate() {
            let ends = |call: EdgeReference<'_, Edge>| {
                counted.contains(&call.id())
                    || owners.get(&call.target()).is_some_and(|&it| it != bound)
            };
            for &node in nodes.iter().filter(|&&node| self.reach.is_exposed(node)) {
                let Some(level) = self.level(node, ends) else {
                    continue;
                };
                let charge: Charge = Charge {
                    bound,
                    depth: *depth,
                    level: level.max(least_level),
                    reserve: bounds[bound]
                        .counted
                        .as_ref()
                        .map_or(0, |_| self.size / SHARE_OF_THE_SYSTEM),
                    node,
                };
                let list: &mut Vec<Charge> =
                    charges.entry(self.group_of[node.index()]).or_default();
                match list.last_mut().filter(|last| last.bound == bound) {
                    Some(last) if last.level >= charge.level => {}
                    Some(last) => *last = charge,
                    None => list.push(charge),
                }
            }
        }
        charges
    }

    /// The heaviest way from `start` back to it, or to a call that `ends` a level.
    fn level(
        &self,
        start: NodeIndex,
        ends: impl Fn(EdgeReference<'_, Edge>) -> bool,
    ) -> Option<u64> {
        self.calls[start].frame?;
        let is_inside = |node: NodeIndex| -> bool {
            self.group_of[node.index()] == self.group_of[start.index()]
        };
        let is_open = |call: EdgeReference<'_, Edge>| is_inside(call.target()) && !ends(call);
        let mut above: FxHashMap<NodeIndex, u64> = FxHashMap::from_iter([(start, 0)]);
        let mut level: Option<u64> = None;
        // What is written to a node after its turn is never read, so no way passes a node twice.
        for node in callers_first(self.calls, start, is_open) {
            let through: u64 = above[&node] + self.frame(node);
            for edge in self
                .calls
                .edges(node)
                .filter(|edge| is_inside(edge.target()))
            {
                let bytes: u64 = through + u64::from(edge.weight().extra_bytes);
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

    fn overflows(&self, charges: &FxHashMap<usize, Vec<Charge>>) -> Vec<Overflow> {
        // The bytes that the call `edge` adds, or the start of a stack at `callee`.
        let cost = |edge: Option<EdgeIndex>, callee: NodeIndex| -> u64 {
            let group: usize = self.group_of[callee.index()];
            let from: Option<NodeIndex> = edge.map(|edge| self.caller(edge));
            let enters: bool = from.is_none_or(|from| self.group_of[from.index()] != group);
            let charged = charges.get(&group).filter(|_| enters).into_iter().flatten();
            let extra: u64 = edge.map_or(0, |edge| self.calls[edge].extra_bytes.into());
            charged.fold(self.frame(callee) + extra, |sum, it| {
                sum.saturating_add(it.bytes())
            })
        };
        let mut rooms: Vec<Option<Room>> = vec![None; self.calls.node_count()];
        let mut shortfalls: Vec<Shortfall> = Vec::new();
        let mut call =
            |rooms: &mut [Option<Room>], left: u64, caller: Option<Step>, callee| match left
                .checked_sub(cost(caller.and_then(|step| step.1), callee))
            {
                None => shortfalls.push(Shortfall { caller, callee }),
                Some(bytes) => self.enter(rooms, callee, Room { bytes, caller }),
            };
        for node in self
            .calls
            .node_indices()
            .filter(|it| self.recurs[it.index()])
        {
            let bytes: u64 = self.margin(node).unwrap_or(self.size);
            rooms[node.index()] = Some(Room {
                bytes,
                caller: None,
            });
        }
        for &root in self.reach.roots() {
            call(&mut rooms, self.size, None, root);
        }
        let mut taken: Vec<EdgeIndex> = Vec::new();
        for nodes in &self.groups {
            let room = |node: &&NodeIndex| rooms[node.index()].map_or(u64::MAX, |it| it.bytes);
            let first: NodeIndex = *nodes.iter().min_by_key(room).unwrap_or(&nodes[0]);
            for edge in self.crossing(first) {
                taken.push(edge);
                let caller: NodeIndex = self.caller(edge);
                if let Some(Room { bytes, .. }) = rooms[caller.index()] {
                    call(
                        &mut rooms,
                        bytes,
                        Some((caller, Some(edge))),
                        self.callee(edge),
                    );
                }
            }
        }
        if shortfalls.is_empty() {
            return Vec::new();
        }

        // For each function, the bytes and the first call of the heaviest chain below it.
        let mut below: Vec<(u64, Option<EdgeIndex>)> = vec![(0, None); self.calls.node_count()];
        let goes_on = |node: NodeIndex| -> bool { !self.recurs[node.index()] };
        for &edge in taken.iter().rev() {
            let (caller, callee): (NodeIndex, NodeIndex) = (self.caller(edge), self.callee(edge));
            let rest: u64 = if goes_on(callee) {
                below[callee.index()].0
            } else {
                0
            };
            let bytes: u64 = cost(Some(edge), callee).saturating_add(rest);
            below[caller.index()] = below[caller.index()].max((bytes, Some(edge)));
        }
        let overflow = |Shortfall { caller, callee }: Shortfall| -> Overflow {
            let before = |step: &Step| -> Option<Step> { rooms[step.0.index()]?.caller };
            let mut way: Vec<Step> = std::iter::successors(caller, before).collect();
            way.reverse();
            let step = |node: NodeIndex| -> Step {
                (node, below[node.index()].1.filter(|_| goes_on(node)))
            };
            way.extend(std::iter::successors(Some(step(callee)), |last| {
                Some(step(self.callee(last.1?)))
            }));
            let margin: Option<u64> = self
                .margin(way[0].0)
                .filter(|_| caller.is_some())
                .filter(|&margin| rooms[way[0].0.index()].is_some_and(|room| room.bytes == margin));
            let first: u64 = if margin.is_some() {
                0
            } else {
                cost(None, way[0].0)
            };
            let costs = way
                .iter()
                .filter_map(|step| Some(cost(step.1, self.callee(step.1?))));
            Overflow {
                bytes: costs.fold(first, u64::saturating_add),
                way,
                at: callee,
                margin,
            }
        };
        shortfalls.into_iter().map(overflow).collect()
    }

    /// Notes a chain that leads to `node`, if it is the tightest so far.
    fn enter(&self, rooms: &mut [Option<Room>], node: NodeIndex, mut room: Room) {
        if let Some(bytes) = self.margin(node).filter(|&margin| margin > room.bytes) {
            room = Room {
                bytes,
                caller: None,
            };
        }
        let known: &mut Option<Room> = &mut rooms[node.index()];
        if !self.recurs[node.index()] && known.is_none_or(|known| room.bytes < known.bytes) {
            *known = Some(room);
        }
    }

    /// The calls out of the group of `first`, and those within it that lead further from `first`.
    /// Each comes after all that lead to it.
    fn crossing(&self, first: NodeIndex) -> Vec<EdgeIndex> {
        let mut edges: Vec<EdgeIndex> = Vec::new();
        if self.calls[first].protection == Protection::LargeStack {
            return edges;
        }
        let mut distances: FxHashMap<NodeIndex, usize> = FxHashMap::from_iter([(first, 0)]);
        let mut pending: VecDeque<NodeIndex> = VecDeque::from([first]);
        while let Some(node) = pending.pop_front() {
            let next: usize = distances[&node] + 1;
            for edge in self.calls.edges(node) {
                let callee: NodeIndex = edge.target();
                let leaves: bool = self.group_of[callee.index()] != self.group_of[node.index()];
                let discover = || -> usize {
                    pending.push_back(callee);
                    next
                };
                if leaves
                    || self.recurs[callee.index()]
                    || *distances.entry(callee).or_insert_with(discover) == next
                {
                    edges.push(edge.id());
                }
            }
        }
        edges
    }

    fn margin(&self, node: NodeIndex) -> Option<u64> {
        match self.calls[node].protection {
            Protection::Guard { margin } => margin,
            _ => None,
        }
    }

    fn frame(&self, node: NodeIndex) -> u64 {
        self.calls[node].frame.unwrap_or(0).into()
    }

    fn caller(&self, edge: EdgeIndex) -> NodeIndex {
        self.calls.raw_edges()[edge.index()].source()
    }

    fn callee(&self, edge: EdgeIndex) -> NodeIndex {
        self.calls.raw_edges()[edge.index()].target()
    }
}

impl Charge {
    fn bytes(&self) -> u64 {
        self.depth
            .saturating_mul(self.level)
            .saturating_add(self.reserve)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::sketch;

    fn judged(graph: &CallGraph, bounds: &[Bound]) -> Fit {
        Stack::new(graph, &Reach::of(graph), 1000).judge(bounds, 0)
    }

    #[test]
    fn a_chain_overflows_at_the_first_frame_that_does_not_fit() {
        let graph = sketch(&[100, 600, 400, 50], &[(0, 1), (0, 2), (1, 2), (2, 3)]);
        let [overflow] = &judged(&graph, &[]).overflows[..] else {
            panic!()
        };
        assert_eq!((overflow.at.index(), overflow.bytes), (2, 1150));
    }

    #[test]
    fn a_stated_depth_counts_its_worst_level() {
        let graph = sketch(
            &[100, 10, 20, 80],
            &[(0, 1), (1, 2), (2, 1), (1, 3), (3, 1)],
        );
        let exceeded = |depth| {
            judged(
                &graph,
                &[Bound {
                    depth,
                    nodes: vec![NodeIndex::new(1)],
                    counted: None,
                }],
            )
            .exceeded
        };
        assert!(exceeded(9).is_empty());
        assert_eq!(
            (exceeded(10)[&0].level, exceeded(10)[&0].fitting_depth()),
            (90, 9)
        );
    }

    #[test]
    fn below_a_guard_on_a_cycle_only_its_margin_is_left() {
        let mut graph = sketch(&[0, 10, 300], &[(0, 1), (1, 1), (1, 2)]);
        graph[NodeIndex::new(1)].protection = Protection::Guard { margin: Some(200) };
        assert_eq!(judged(&graph, &[]).overflows[0].margin, Some(200));
    }
}
