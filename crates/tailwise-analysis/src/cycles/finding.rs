//! A finding, and the groups of members that findings are made of.

use std::collections::BTreeSet;

use petgraph::graph::{EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;
use tailwise_program::components::components;

use super::{Cycles, Link, Links, Member, Overlaps, Route, routes};
use crate::bounds::{Hint, Hole, Proof};
use crate::graph::{DefinitionId, Definitions};
use crate::stacks::{Chain, Excess};

/// Functions that call one another, with all their instantiations, or a chain that is too large.
#[derive(Debug, Default)]
pub struct Finding {
    pub cause: Cause,
    pub members: BTreeSet<DefinitionId>,
    /// The smallest stack that it runs on, if that is known.
    pub stack_size: Option<u64>,
    /// For a chain, what is large in it.
    pub chain: Option<Chain>,
    /// The groups that its members would be in if no proof had cut a call.
    pub kin: Vec<BTreeSet<DefinitionId>>,
    /// The calls among the members. A chain has none.
    pub links: Links,
    /// The ways round. The first is the one that uses up the stack in the fewest levels.
    pub routes: Vec<Route>,
    /// The functions in the call graph that must not run on a thread's own stack.
    pub nodes: Vec<NodeIndex>,
    /// All functions in the call graph that it passes, the folded ones too.
    pub functions: Vec<NodeIndex>,
    /// The package that closes it, if no member is in a selected one.
    pub dependency: Option<String>,
    /// For that of a dependency, the way to it from the user's own function.
    pub approach: Vec<(Member, Link)>,
    /// Whether only the users of a library expose it, by dropping one of its types.
    pub is_left_to_callers: bool,
    /// Whether only they start it, with a value that they hand in.
    pub is_handed_its_value: bool,
    pub standing: Standing,
    /// What bounds it. For a finding, the one that allows too much.
    pub proofs: Vec<Proof>,
    /// Why it has no bound, if the code shows that.
    pub hole: Option<Hole>,
    /// What its cycles without one look like.
    pub hints: Vec<Hint>,
    /// The most levels that its proofs, its `limit` or its `accept` entry allow.
    pub depth: Option<u64>,
    /// The `depth` of its `accept` entry, if the code contradicts that.
    pub contradicted: Option<u64>,
}

/// Whether a cycle is a finding, or else why not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    #[default]
    Open,
    Bounded,
    /// It has a `limit`.
    Limited,
    Accepted,
    /// It has no bound, but the stack grows.
    Guarded,
    /// It has no bound, but runs on the large stack alone.
    Sheltered,
}

/// Why a finding can overflow the stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    /// Nothing limits its depth.
    #[default]
    Cycle,
    /// It is a cycle of a stated or a proved depth, which does not fit.
    Limit {
        member: DefinitionId,
        excess: Excess,
    },
    /// Its frames do not fit even once. The one route is that chain, and no way round.
    Chain { bytes: u64 },
    /// As `Chain`, from a guard that makes sure of only `margin` bytes.
    Margin { bytes: u64, margin: u64 },
}

impl Finding {
    pub fn worst(&self) -> &Route {
        &self.routes[0]
    }

    /// The shortest route through each of the `links` that `is_wanted`, given its caller and callee.
    pub fn routes_through(
        &self,
        definitions: &Definitions,
        is_wanted: impl Fn(DefinitionId, &Link, DefinitionId) -> bool,
    ) -> Vec<Route> {
        let id = |node: NodeIndex| -> DefinitionId { self.links[node].definition };
        let calls: Vec<EdgeIndex> = (self.links.edge_references())
            .filter(|edge| is_wanted(id(edge.source()), edge.weight(), id(edge.target())))
            .map(|edge| edge.id())
            .collect();
        routes::through(&self.links, &calls, definitions)
    }

    /// Whether it is a hole in a limit, or a depth that the code itself builds.
    pub fn has_line_to_change(&self) -> bool {
        !self.proofs.is_empty() || self.hole.as_ref().is_some_and(Hole::is_in_code)
    }

    /// Whether it only follows a value that it is handed, and so is as deep as that.
    pub fn is_walk(&self) -> bool {
        match &self.hole {
            Some(hole) => matches!(hole, Hole::Nested { .. }),
            None => !self.hints.is_empty() && self.hints.iter().all(|it| *it == Hint::Walk),
        }
    }

    pub fn is_cycle(&self) -> bool {
        matches!(self.cause, Cause::Cycle | Cause::Limit { .. })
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

/// The members of a finding, and their instances among the links.
pub type Group = (BTreeSet<DefinitionId>, BTreeSet<NodeIndex>);

impl Cycles {
    /// The finding for a group in `open`.
    pub fn finding(&self, (members, nodes): Group, definitions: &Definitions) -> Finding {
        let functions: Vec<NodeIndex> = self.functions(nodes.iter().copied());
        let links: Links = subgraph(&self.open, nodes);
        Finding {
            members,
            routes: routes::find(&links, definitions),
            nodes: links.node_weights().map(|member| member.node).collect(),
            functions,
            links,
            ..Finding::default()
        }
    }

    /// The bytes of the largest level of these groups in `open`.
    pub fn largest_level<'a>(
        &self,
        groups: impl Iterator<Item = &'a Group>,
        definitions: &Definitions,
    ) -> Option<u64> {
        let routes = groups
            .flat_map(|it| routes::find(&subgraph(&self.open, it.1.iter().copied()), definitions));
        routes.filter_map(|route| route.bytes).max()
    }
}

/// The groups among the members that `is_kept`, with all instantiations of each in one.
pub fn merged_groups(links: &Links, is_kept: impl Fn(DefinitionId) -> bool) -> Vec<Group> {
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
    let mut merged: Vec<Group> = Vec::new();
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
    merged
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
    let new: FxHashMap<NodeIndex, NodeIndex> = nodes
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
