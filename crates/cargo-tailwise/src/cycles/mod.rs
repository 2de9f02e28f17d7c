//! From the call graph to cycles: which of the workspace's functions are on one, and at what cost.

mod links;
mod overlaps;
mod routes;

use std::collections::{BTreeSet, HashMap};

use petgraph::graph::{EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::components::components;
use crate::graph::{DefinitionId, Definitions};
pub use links::{Link, Links, Member, condense};
pub use overlaps::Overlaps;
pub use routes::Route;

/// Functions that call one another, with all their instantiations.
#[derive(Debug)]
pub struct Finding {
    pub members: BTreeSet<DefinitionId>,
    /// The calls among the members.
    pub links: Links,
    /// The ways round. The first is the one that uses up the stack in the fewest calls.
    pub routes: Vec<Route>,
}

impl Finding {
    pub fn worst(&self) -> &Route {
        &self.routes[0]
    }
}

/// Takes the sizes from an optimised build, in which a cycle may not show at all.
pub fn measure(findings: &mut [Finding], optimised: &Links, definitions: &Definitions) {
    let mut nodes: Overlaps = Overlaps::default();
    for node in optimised.node_indices() {
        nodes.add(node.index(), [&optimised[node].definition]);
    }
    for finding in findings {
        let links: Links = subgraph(
            optimised,
            nodes.meeting(&finding.members).map(NodeIndex::new),
        );
        let measured: Vec<Route> = routes::find(&links, definitions);
        if measured.is_empty() {
            finding
                .routes
                .iter_mut()
                .for_each(|route| route.bytes = None);
        } else {
            finding.routes = measured;
        }
    }
}

/// The findings among the members that `is_kept`.
pub fn findings(
    links: &Links,
    definitions: &Definitions,
    is_kept: impl Fn(DefinitionId) -> bool,
) -> Vec<Finding> {
    let mut groups: Vec<(BTreeSet<DefinitionId>, Vec<NodeIndex>)> = (groups(links, is_kept))
        .into_iter()
        .map(|nodes| {
            (
                nodes.iter().map(|&node| links[node].definition).collect(),
                nodes,
            )
        })
        .collect();
    groups.sort_by_key(|(members, _)| std::cmp::Reverse(members.len()));
    let mut merged: Vec<(BTreeSet<DefinitionId>, BTreeSet<NodeIndex>)> = Vec::new();
    let mut overlaps: Overlaps = Overlaps::default();
    for (members, nodes) in groups {
        match overlaps
            .meeting(&members)
            .find(|&larger| members.is_subset(&merged[larger].0))
        {
            Some(larger) => merged[larger].1.extend(nodes),
            None => {
                overlaps.add(merged.len(), &members);
                merged.push((members, nodes.into_iter().collect()));
            }
        }
    }
    let finding = |(members, nodes): (BTreeSet<DefinitionId>, BTreeSet<NodeIndex>)| -> Finding {
        let links: Links = subgraph(links, nodes);
        Finding {
            members,
            routes: routes::find(&links, definitions),
            links,
        }
    };
    merged.into_iter().map(finding).collect()
}

/// The sets of nodes that are on cycles together, among the members that `is_kept`.
pub fn groups(links: &Links, is_kept: impl Fn(DefinitionId) -> bool) -> Vec<Vec<NodeIndex>> {
    let mut groups: Vec<Vec<NodeIndex>> = components(links, |node| is_kept(links[node].definition));
    groups.retain(|nodes| nodes.iter().any(|&node| links[node].is_reported));
    groups
}

/// `nodes` and the links among them, which keep their order.
fn subgraph(links: &Links, nodes: impl IntoIterator<Item = NodeIndex>) -> Links {
    let mut part: Links = Links::default();
    let new: HashMap<NodeIndex, NodeIndex> = nodes
        .into_iter()
        .map(|node| (node, part.add_node(links[node])))
        .collect();
    let mut edges: Vec<EdgeReference<'_, Link>> = (new.keys().flat_map(|&node| links.edges(node)))
        .filter(|edge| new.contains_key(&edge.target()))
        .collect();
    edges.sort_by_key(EdgeRef::id);
    for edge in edges {
        part.add_edge(
            new[&edge.source()],
            new[&edge.target()],
            edge.weight().clone(),
        );
    }
    part
}
