//! Folds the frames of libraries into the calls between the functions that a finding names.

use std::collections::BTreeMap;
use std::rc::Rc;

use petgraph::graph::{DiGraph, EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeFiltered, EdgeRef};
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::cargo::hash;
use tailwise_program::source::Site;

use crate::graph::{CallGraph, DefinitionId, Edge, Home, Means, Node};

/// The functions that are on an unguarded cycle, and the calls between them.
pub type Links = DiGraph<Member, Link>;

/// A function on a way through the call graph, and the call by which the way goes on.
pub type Step = (NodeIndex, Option<EdgeIndex>);

/// One instantiation of a definition.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub definition: DefinitionId,
    /// Its place in the call graph.
    pub node: NodeIndex,
    /// A hash of its symbol, which the inlined copies of one function share.
    pub(super) function: u64,
    /// Whether a cycle through it is a finding.
    pub is_reported: bool,
    /// Whether it drops a type, or what a closure has captured.
    pub is_drop: bool,
}

/// A call from one member that leads to another.
#[derive(Clone, Debug)]
pub struct Link {
    pub site: Option<Site>,
    /// The caller's frame and all folded ones.
    pub bytes: Option<u64>,
    /// The symbols of the functions in between.
    pub folded: Rc<[Rc<str>]>,
    /// The most obscure means on the way.
    pub means: Means,
    pub is_certain: bool,
}

impl Member {
    pub(super) fn new(calls: &CallGraph, node: NodeIndex, definition: DefinitionId) -> Self {
        let function: &Node = &calls[node];
        Self {
            definition,
            node,
            function: hash(&calls[node].symbol),
            is_reported: true,
            is_drop: function.is_drop_glue()
                || function.home == Home::Std && function.origin.is_none(),
        }
    }
}

impl Link {
    /// The link that passes `steps`, of which the first is the caller.
    fn along(calls: &CallGraph, steps: &[Step]) -> Self {
        let edges = || steps.iter().filter_map(|step| Some(&calls[step.1?]));
        let folded = steps[1..].iter().map(|step| &calls[step.0]);
        Self {
            site: edges().find_map(|edge| edge.site.clone()),
            bytes: steps.iter().map(|&step| bytes_of(calls, step)).sum(),
            folded: (folded.filter(|node| node.frame != Some(0)))
                .map(|node| Rc::clone(&node.symbol))
                .collect(),
            means: edges().map(|edge| edge.means).max().unwrap_or(Means::Name),
            is_certain: edges().all(|edge| edge.is_certain),
        }
    }
}

/// The stack that a step takes, up to the next function's frame.
fn bytes_of(calls: &CallGraph, (node, edge): Step) -> Option<u64> {
    let extra: u32 = edge.map_or(0, |edge| calls[edge].extra_bytes);
    Some(u64::from(calls[node].frame?) + u64::from(extra))
}

/// A way as the members on it, each with what follows it up to the next.
pub fn fold(
    calls: &CallGraph,
    way: &[Step],
    member: impl Fn(NodeIndex) -> Option<DefinitionId>,
) -> Vec<(Member, Link)> {
    let stretch = |steps: &[Step]| -> Option<(Member, Link)> {
        let first: Member = Member::new(calls, steps[0].0, member(steps[0].0)?);
        // A way may end in code without IR, whose frame is unknown.
        let bytes: Option<u64> = Some(steps.iter().filter_map(|&step| bytes_of(calls, step)).sum());
        Some((
            first,
            Link {
                bytes,
                ..Link::along(calls, steps)
            },
        ))
    };
    (way.chunk_by(|_, next| member(next.0).is_none()))
        .filter_map(stretch)
        .collect()
}

/// Adds the `members` of a strongly connected `component`, and the links among them that are not `cut`.
pub(super) fn add(
    links: &mut Links,
    calls: &CallGraph,
    component: &[NodeIndex],
    members: &[Member],
    cut: &FxHashSet<EdgeIndex>,
) {
    let added: BTreeMap<NodeIndex, NodeIndex> = (members.iter())
        .map(|&member| (member.node, links.add_node(member)))
        .collect();
    let inside: FxHashSet<NodeIndex> = component.iter().copied().collect();
    let is_open = |call: EdgeReference<'_, Edge>| {
        inside.contains(&call.target()) && !cut.contains(&call.id())
    };
    let mut onward: FxHashMap<NodeIndex, Vec<(NodeIndex, Vec<Step>)>> = FxHashMap::default();
    for (&node, &member) in &added {
        let mut edges: Vec<EdgeReference<'_, Edge>> = calls.edges(node).collect();
        // petgraph lists the newest edge first.
        edges.reverse();
        let mut seen: FxHashSet<(NodeIndex, &Option<Site>)> = FxHashSet::default();
        for call in edges {
            let start: NodeIndex = call.target();
            if !is_open(call) || !seen.insert((start, &call.weight().site)) {
                continue;
            }
            let ways =
                (onward.entry(start)).or_insert_with(|| follow(calls, &is_open, &added, start));
            for (callee, rest) in ways {
                let steps: Vec<Step> = [&[(node, Some(call.id()))], &rest[..]].concat();
                links.add_edge(member, added[callee], Link::along(calls, &steps));
            }
        }
    }
}

/// The heaviest way from `start` to each member that it reaches without passing another.
fn follow(
    calls: &CallGraph,
    is_open: &dyn Fn(EdgeReference<'_, Edge>) -> bool,
    members: &BTreeMap<NodeIndex, NodeIndex>,
    start: NodeIndex,
) -> Vec<(NodeIndex, Vec<Step>)> {
    let is_folded =
        |call: EdgeReference<'_, Edge>| is_open(call) && !members.contains_key(&call.target());
    let mut done: FxHashSet<NodeIndex> = FxHashSet::default();
    if members.contains_key(&start) {
        return vec![(start, Vec::new())];
    }
    // A way's certainty and bytes, and its last step.
    type Way = ((bool, Option<u64>), Option<Step>);
    let mut best: BTreeMap<NodeIndex, Way> = BTreeMap::from([(start, ((true, Some(0)), None))]);
    for node in callers_first(calls, start, is_folded) {
        done.insert(node);
        let ((is_certain, bytes), _): Way = best[&node];
        for edge in calls.edges(node) {
            if !is_open(edge) || done.contains(&edge.target()) {
                continue;
            }
            let step: Step = (node, Some(edge.id()));
            let weight: (bool, Option<u64>) = (
                is_certain && edge.weight().is_certain,
                bytes.and_then(|bytes| Some(bytes + bytes_of(calls, step)?)),
            );
            if (best.get(&edge.target())).is_none_or(|known| known.0 < weight) {
                best.insert(edge.target(), (weight, Some(step)));
            }
        }
    }
    let way_to = |(&member, way): (&NodeIndex, &Way)| -> (NodeIndex, Vec<Step>) {
        let mut steps: Vec<Step> = std::iter::successors(way.1, |step| best[&step.0].1).collect();
        steps.reverse();
        (member, steps)
    };
    (best.iter().filter(|(node, _)| !done.contains(node)))
        .map(way_to)
        .collect()
}

/// The nodes that `start` reaches by the calls that `is_open`, in reverse post-order.
pub fn callers_first(
    calls: &CallGraph,
    start: NodeIndex,
    is_open: impl Fn(EdgeReference<'_, Edge>) -> bool,
) -> Vec<NodeIndex> {
    let open = EdgeFiltered::from_fn(calls, is_open);
    // A set of its own, since a bit for each node of the graph would take longer than most searches.
    let mut search: DfsPostOrder<NodeIndex, FxHashSet<NodeIndex>> = DfsPostOrder::default();
    search.stack.push(start);
    let mut order: Vec<NodeIndex> = std::iter::from_fn(|| search.next(&open)).collect();
    order.reverse();
    order
}

#[test]
fn the_frames_between_two_members_are_those_of_the_heaviest_way() {
    let graph = crate::graph::sketch(&[1, 10, 20, 300], &[(0, 1), (1, 2), (1, 3), (2, 0), (3, 2)]);
    let member = NodeIndex::new(0);
    let [(callee, steps)] = &follow(
        &graph,
        &|_| true,
        &[(member, member)].into(),
        NodeIndex::new(1),
    )[..] else {
        panic!()
    };
    assert_eq!(
        (*callee, Link::along(&graph, steps).bytes),
        (member, Some(330))
    );
}
