//! Folds the frames of std and of dependencies into the calls between the workspace's functions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::components::components;
use crate::graph::{CallGraph, DefinitionId, Edge, Home, Means};
use crate::source::Site;

/// The workspace's functions that are on an unguarded cycle, and the calls between them.
pub type Links = DiGraph<Member, Link>;

/// One instantiation of a definition.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub definition: DefinitionId,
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
    pub folded: Vec<Rc<str>>,
    /// The most obscure means on the way.
    pub means: Means,
    pub is_certain: bool,
}

impl Link {
    /// This link, continued through the frame of `edge`'s source to its target.
    fn then(&self, graph: &CallGraph, edge: EdgeReference<'_, Edge>) -> Self {
        let frame: Option<u32> = graph[edge.source()].frame;
        let extra: u64 = edge.weight().extra_bytes.into();
        Self {
            site: self.site.clone().or_else(|| edge.weight().site.clone()),
            bytes: (self.bytes.zip(frame)).map(|(bytes, frame)| bytes + u64::from(frame) + extra),
            folded: self.folded.clone(),
            means: self.means.max(edge.weight().means),
            is_certain: self.is_certain && edge.weight().is_certain,
        }
    }

    fn weight(&self) -> (bool, Option<u64>) {
        (self.is_certain, self.bytes)
    }
}

pub fn condense(graph: &CallGraph, is_selected: impl Fn(DefinitionId) -> bool) -> Links {
    let mut links: Links = Links::new();
    for component in components(graph, |node| !graph[node].is_guard) {
        let mut members: BTreeMap<NodeIndex, NodeIndex> = BTreeMap::new();
        for &node in &component {
            if let Some(definition) = graph[node].definition {
                let member: Member = Member {
                    definition,
                    is_reported: !graph[node].is_redundant && is_selected(definition),
                    is_drop: graph[node].home == Home::Std,
                };
                members.insert(node, links.add_node(member));
            }
        }
        let inside: HashSet<NodeIndex> = component.into_iter().collect();
        for (&node, &member) in &members {
            let mut calls: Vec<EdgeReference<'_, Edge>> = graph.edges(node).collect();
            // petgraph lists the newest edge first.
            calls.reverse();
            let mut seen: HashSet<(NodeIndex, &Option<Site>)> = HashSet::new();
            for call in calls {
                if inside.contains(&call.target())
                    && seen.insert((call.target(), &call.weight().site))
                {
                    for (callee, link) in follow(graph, &inside, call) {
                        links.add_edge(member, members[&callee], link);
                    }
                }
            }
        }
    }
    links
}

/// The heaviest way from `call` to each member that it reaches without passing another.
fn follow(
    graph: &CallGraph,
    inside: &HashSet<NodeIndex>,
    call: EdgeReference<'_, Edge>,
) -> BTreeMap<NodeIndex, Link> {
    let start: Link = Link {
        site: None,
        bytes: Some(0),
        folded: Vec::new(),
        means: Means::Name,
        is_certain: true,
    };
    let is_folded = |node: NodeIndex| inside.contains(&node) && graph[node].definition.is_none();
    let order: Vec<NodeIndex> = callers_first(graph, call.target(), is_folded);
    let mut done: HashSet<NodeIndex> = HashSet::new();
    let mut best: HashMap<NodeIndex, Link> =
        HashMap::from([(call.target(), start.then(graph, call))]);
    for node in order {
        done.insert(node);
        let Some(mut link) = best.remove(&node) else {
            continue;
        };
        if graph[node].frame != Some(0) {
            link.folded.push(Rc::clone(&graph[node].symbol));
        }
        for edge in graph.edges(node) {
            if !inside.contains(&edge.target()) || done.contains(&edge.target()) {
                continue;
            }
            let longer: Link = link.then(graph, edge);
            if (best.get(&edge.target())).is_none_or(|known| known.weight() < longer.weight()) {
                best.insert(edge.target(), longer);
            }
        }
    }
    best.into_iter().collect()
}

/// The nodes that `start` reaches through those that `is_open`, in reverse post-order.
fn callers_first(
    graph: &CallGraph,
    start: NodeIndex,
    is_open: impl Fn(NodeIndex) -> bool,
) -> Vec<NodeIndex> {
    let mut order: Vec<NodeIndex> = Vec::new();
    let mut seen: HashSet<NodeIndex> = HashSet::new();
    let mut stack: Vec<(NodeIndex, bool)> = vec![(start, false)];
    while let Some((node, is_finished)) = stack.pop() {
        if is_finished {
            order.push(node);
        } else if is_open(node) && seen.insert(node) {
            stack.push((node, true));
            stack.extend(graph.neighbors(node).map(|callee| (callee, false)));
        }
    }
    order.reverse();
    order
}
