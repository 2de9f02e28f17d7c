//! From the call graph to cycles: which of the workspace's functions are on one, and at what cost.

mod links;
mod routes;

use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;

use crate::components::components;
use crate::graph::{DefinitionId, Definitions};
pub use links::{Link, Links, Member, condense};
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

    /// Takes the sizes from an optimised build, in which the cycle may not show at all.
    pub fn measure(&mut self, optimised: &Links, definitions: &Definitions) {
        let links: Links = subgraph(optimised, |_, each| self.members.contains(&each.definition));
        let measured: Vec<Route> = routes::find(&links, definitions);
        if measured.is_empty() {
            self.routes.iter_mut().for_each(|route| route.bytes = None);
        } else {
            self.routes = measured;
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
    for (members, nodes) in groups {
        match merged
            .iter_mut()
            .find(|(larger, _)| members.is_subset(larger))
        {
            Some((_, all)) => all.extend(nodes),
            None => merged.push((members, nodes.into_iter().collect())),
        }
    }
    let finding = |(members, nodes): (BTreeSet<DefinitionId>, BTreeSet<NodeIndex>)| -> Finding {
        let links: Links = subgraph(links, |node, _| nodes.contains(&node));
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

fn subgraph(links: &Links, is_kept: impl Fn(NodeIndex, &Member) -> bool) -> Links {
    links.filter_map(
        |node, member| is_kept(node, member).then_some(*member),
        |_, link| Some(link.clone()),
    )
}
