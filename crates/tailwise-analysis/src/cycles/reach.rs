//! What the entry points lead to, and on which stack it runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::{Dfs, EdgeFiltered, EdgeRef, Visitable};

use super::links::Step;
use crate::graph::{CallGraph, Entry, Home, Node, Protection};

/// A bit for each node.
type Nodes = <CallGraph as Visitable>::Map;

#[derive(Debug, Default)]
pub struct Reach {
    roots: Vec<NodeIndex>,
    /// What can run on a thread's own stack.
    exposed: Nodes,
    /// The same, were it not for the library's callers who drop its types.
    exposed_within: Nodes,
    reached: Nodes,
}

impl Reach {
    pub fn of(calls: &CallGraph) -> Self {
        let roots: Vec<NodeIndex> = (calls.node_indices())
            .filter(|&node| calls[node].entry.is_some())
            .collect();
        let is_within = |&root: &NodeIndex| -> bool {
            calls[root].entry != Some(Entry::Public) || calls[root].home != Home::Std
        };
        let within: Vec<NodeIndex> = roots.iter().copied().filter(is_within).collect();
        Self {
            exposed: flood(calls, roots.clone(), stays_on_stack),
            exposed_within: flood(calls, within, stays_on_stack),
            reached: flood(calls, roots.clone(), |_| true),
            roots,
        }
    }

    /// The functions that a stack starts with.
    pub fn roots(&self) -> &[NodeIndex] {
        &self.roots
    }

    /// What `node` calls on its caller's stack.
    pub fn callees(&self, calls: &CallGraph, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let stays: bool = stays_on_stack(&calls[node]);
        calls.neighbors(node).filter(move |_| stays)
    }

    /// Whether a root leads to it without a move to the large stack.
    pub fn is_exposed(&self, node: NodeIndex) -> bool {
        self.exposed[node.index()]
    }

    /// Whether it runs, but only ever on the large stack.
    pub fn is_sheltered(&self, node: NodeIndex) -> bool {
        self.is_reached(node) && !self.is_exposed(node)
    }

    pub fn is_reached(&self, node: NodeIndex) -> bool {
        self.reached[node.index()]
    }

    /// Whether only the users of a library expose these nodes, by dropping one of its types.
    pub fn is_left_to_callers(&self, nodes: &[NodeIndex]) -> bool {
        nodes.iter().any(|&node| self.is_exposed(node))
            && !nodes.iter().any(|node| self.exposed_within[node.index()])
    }
}

fn stays_on_stack(node: &Node) -> bool {
    node.protection != Protection::LargeStack
}

fn flood(calls: &CallGraph, starts: Vec<NodeIndex>, goes_on: fn(&Node) -> bool) -> Nodes {
    let followed = EdgeFiltered::from_fn(calls, |call| goes_on(&calls[call.source()]));
    let mut search: Dfs<NodeIndex, Nodes> = Dfs::from_parts(starts, calls.visit_map());
    while search.next(&followed).is_some() {}
    search.discovered
}

/// The most telling way from the user's own code to each function.
pub struct Approaches(Vec<Option<Way>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    cost: u64,
    /// The step before.
    from: Option<Step>,
}

// What a way costs, in calls. One that surely runs, and runs unprotected, tells more.
const DOUBTFUL_CALL: u64 = 100;
const FROM_TYPE: u64 = 1_000;
const SHELTERED_CALL: u64 = 10_000;
const FROM_ELSEWHERE: u64 = 1_000_000;

impl Approaches {
    pub fn of(calls: &CallGraph, reach: &Reach, is_own: impl Fn(&Node) -> bool) -> Self {
        let mut pending: BinaryHeap<Reverse<(Way, NodeIndex)>> = BinaryHeap::new();
        for node in calls.node_indices().filter(|&node| reach.is_reached(node)) {
            let cost: u64 = match (is_own(&calls[node]), calls[node].home, calls[node].entry) {
                (true, Home::Workspace, _) => 0,
                (_, _, None) => continue,
                (true, ..) => FROM_TYPE,
                (false, ..) => FROM_ELSEWHERE,
            };
            pending.push(Reverse((Way { cost, from: None }, node)));
        }
        let mut ways: Vec<Option<Way>> = vec![None; calls.node_count()];
        while let Some(Reverse((way, node))) = pending.pop() {
            if ways[node.index()].is_some() {
                continue;
            }
            ways[node.index()] = Some(way);
            let is_safe: bool = !reach.is_exposed(node) || !stays_on_stack(&calls[node]);
            let called = calls
                .edges(node)
                .map(|edge| (edge.target(), Some(edge.id())));
            let handed = calls[node].hands_over.iter().map(|&(to, _)| (to, None));
            for (next, edge) in called.chain(handed) {
                let is_doubtful = |edge: EdgeIndex| -> bool { !calls[edge].is_certain };
                let cost: u64 = (way.cost + 1)
                    + DOUBTFUL_CALL * u64::from(edge.is_some_and(is_doubtful))
                    + SHELTERED_CALL * u64::from(is_safe);
                if ways[next.index()].is_none() {
                    let from: Option<Step> = Some((node, edge));
                    pending.push(Reverse((Way { cost, from }, next)));
                }
            }
        }
        Self(ways)
    }

    /// The way to the nearest of `nodes`, which it ends with.
    pub fn to(&self, nodes: &[NodeIndex]) -> Vec<Step> {
        let way = |node: NodeIndex| -> Option<Way> { self.0[node.index()] };
        let nearest: Option<(u64, NodeIndex)> = (nodes.iter())
            .filter_map(|&node| Some((way(node)?.cost, node)))
            .min();
        let last: Option<Step> = nearest.map(|(_, node)| (node, None));
        let mut steps: Vec<Step> = std::iter::successors(last, |step| way(step.0)?.from).collect();
        steps.reverse();
        steps
    }
}

#[test]
fn a_function_is_sheltered_only_if_every_way_to_it_moves_to_the_large_stack() {
    let mut graph = crate::graph::sketch(&[0; 5], &[(0, 1), (1, 2), (1, 3), (0, 3)]);
    graph[NodeIndex::new(1)].protection = Protection::LargeStack;
    let reach = Reach::of(&graph);
    let each = |is: fn(&Reach, NodeIndex) -> bool| {
        Vec::from_iter((0..5).filter(|&it| is(&reach, NodeIndex::new(it))))
    };
    assert_eq!(each(Reach::is_sheltered), [2]);
    assert_eq!(each(Reach::is_reached), [0, 1, 2, 3]);
}
