//! The ways round a group of functions, and what one level of each costs.
//!
//! A group can hold more cycles than could be listed. The shortest through each call stand for all.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::components;

use super::{Link, Links, Member};
use crate::graph::{Definition, DefinitionId, Definitions, Role};

/// How many links the searches in one group may look at, since a search from every member takes
/// quadratic time. It decides which routes are shown, and never whether there is a finding.
const BUDGET: usize = 500_000;

/// How many links each further search looks at.
const NEARBY: usize = 16;

/// One cycle.
#[derive(Clone, Debug)]
pub struct Route {
    /// Each member, with its call to the next. The last leads to the first.
    pub steps: Vec<(Member, Link)>,
    /// The stack that one level takes.
    pub bytes: Option<u64>,
}

impl Route {
    pub fn is_certain(&self) -> bool {
        self.steps.iter().all(|(_, link)| link.is_certain)
    }

    /// The level at which a stack of this size is used up.
    pub fn overflow_depth(&self, stack_size: u64) -> Option<u64> {
        stack_size.checked_div(self.bytes?)
    }

    /// Its definitions, each once.
    pub fn members(&self) -> Vec<DefinitionId> {
        let mut seen: FxHashSet<DefinitionId> = FxHashSet::default();
        let all = self.steps.iter().map(|(member, _)| member.definition);
        all.filter(|&id| seen.insert(id)).collect()
    }
}

/// The routes in `links`: the certain ones first, and of those the one whose level takes most.
pub(super) fn find(links: &Links, definitions: &Definitions) -> Vec<Route> {
    ranked(links, &shortest_cycles(links, definitions), definitions)
}

/// The shortest route through each of `calls`, in the same order as [`find`] has.
pub(super) fn through(links: &Links, calls: &[EdgeIndex], definitions: &Definitions) -> Vec<Route> {
    let mut searches: FxHashMap<(NodeIndex, bool), Ways> = FxHashMap::default();
    let shortest = |&call: &EdgeIndex| -> Option<Vec<EdgeIndex>> {
        let callee: NodeIndex = links.raw_edges()[call.index()].target();
        [true, false].into_iter().find_map(|only_certain| {
            let search = || -> Ways { ways(links, callee, only_certain, usize::MAX).0 };
            let ways: &Ways = searches
                .entry((callee, only_certain))
                .or_insert_with(search);
            cycle(links, ways, call, definitions)
        })
    };
    ranked(
        links,
        &calls.iter().filter_map(shortest).collect(),
        definitions,
    )
}

fn ranked(
    links: &Links,
    cycles: &BTreeSet<Vec<EdgeIndex>>,
    definitions: &Definitions,
) -> Vec<Route> {
    let mut routes: Vec<Route> = cycles
        .iter()
        .map(|edges| route(links, edges, definitions))
        .collect();
    routes.sort_by_cached_key(|route| {
        let members: Vec<DefinitionId> = route.members();
        let places: Vec<_> = members.iter().map(|&id| place(definitions, id)).collect();
        (
            !route.is_certain(),
            Reverse(route.bytes),
            members.len(),
            places,
        )
    });
    let mut seen: FxHashSet<(Vec<DefinitionId>, Option<u64>)> = FxHashSet::default();
    routes.retain(|route| seen.insert((route.members(), route.bytes)));
    routes
}

/// The shortest cycle through each call, as far as the budget goes, and then only the short ones.
fn shortest_cycles(links: &Links, definitions: &Definitions) -> BTreeSet<Vec<EdgeIndex>> {
    // Where no caller has a choice, the ways through a node are those through its callers.
    let follows_on = |node: NodeIndex| -> bool {
        (links.neighbors_directed(node, Incoming))
            .all(|caller| links.edges(caller).nth(1).is_none())
    };
    let certain: DiGraph<(), ()> =
        links.filter_map(|_, _| Some(()), |_, link| link.is_certain.then_some(()));
    let certain: FxHashSet<NodeIndex> = components(&certain, |_| true)
        .concat()
        .into_iter()
        .collect();
    let mut starts: Vec<NodeIndex> = links.node_indices().collect();
    starts.sort_by_cached_key(|&node| {
        let heaviest: Option<u64> = links.edges(node).filter_map(|it| it.weight().bytes).max();
        (
            follows_on(node),
            !certain.contains(&node),
            Reverse(heaviest),
        )
    });
    let has_doubt: bool = links.edge_weights().any(|link| !link.is_certain);
    let mut budget: usize = BUDGET + 4 * links.edge_count();
    let mut cycles: BTreeSet<Vec<EdgeIndex>> = BTreeSet::new();
    let mut passed: FxHashSet<NodeIndex> = FxHashSet::default();
    for start in starts {
        if follows_on(start) && passed.contains(&start) {
            continue;
        }
        let modes = [(true, certain.contains(&start)), (false, has_doubt)];
        for (only_certain, _) in modes.into_iter().filter(|&(_, is_needed)| is_needed) {
            let is_far: bool = budget > 0 || cycles.is_empty();
            let reach: usize = if is_far { usize::MAX } else { NEARBY };
            let (ways, looked_at): (Ways, usize) = ways(links, start, only_certain, reach);
            budget = budget.saturating_sub(looked_at);
            let closing = links.edges_directed(start, Incoming);
            for edges in closing.filter_map(|back| cycle(links, &ways, back.id(), definitions)) {
                budget = budget.saturating_sub(edges.len());
                passed.extend((edges.iter()).map(|edge| links.raw_edges()[edge.index()].source()));
                cycles.insert(edges);
            }
        }
    }
    cycles
}

/// For each node, the bytes and the last link of the heaviest of the shortest ways to it.
type Ways = FxHashMap<NodeIndex, (u64, Option<EdgeIndex>)>;

/// The ways from `start` that show within `reach` links, and how many links were looked at.
fn ways(links: &Links, start: NodeIndex, only_certain: bool, reach: usize) -> (Ways, usize) {
    let mut ways: Ways = FxHashMap::from_iter([(start, (0, None))]);
    let mut front: Vec<NodeIndex> = vec![start];
    let mut looked_at: usize = 0;
    while !front.is_empty() {
        let mut next: BTreeMap<NodeIndex, (u64, Option<EdgeIndex>)> = BTreeMap::new();
        let edges = front.iter().flat_map(|&node| links.edges(node));
        for edge in edges.take(reach - looked_at) {
            looked_at += 1;
            if !ways.contains_key(&edge.target()) && (edge.weight().is_certain || !only_certain) {
                let bytes: u64 = ways[&edge.source()].0 + edge.weight().bytes.unwrap_or(0);
                let best: &mut (u64, Option<EdgeIndex>) = next.entry(edge.target()).or_default();
                *best = (bytes, Some(edge.id())).max(*best);
            }
        }
        front = next.keys().copied().collect();
        ways.extend(next);
    }
    (ways, looked_at)
}

/// The cycle that `back` closes, starting at the member that comes first in the source.
fn cycle(
    links: &Links,
    ways: &Ways,
    back: EdgeIndex,
    definitions: &Definitions,
) -> Option<Vec<EdgeIndex>> {
    let source = |edge: EdgeIndex| -> NodeIndex { links.raw_edges()[edge.index()].source() };
    let mut edges: Vec<EdgeIndex> = vec![back];
    while let Some(before) = ways.get(&source(*edges.last()?))?.1 {
        edges.push(before);
    }
    edges.reverse();
    let key = |&index: &usize| {
        (
            place(definitions, links[source(edges[index])].definition),
            edges[index],
        )
    };
    let first: usize = (0..edges.len()).min_by_key(key)?;
    edges.rotate_left(first);
    Some(edges)
}

fn route(links: &Links, edges: &[EdgeIndex], definitions: &Definitions) -> Route {
    let step = |edge: &EdgeIndex| -> (Member, Link) {
        (
            links[links.raw_edges()[edge.index()].source()],
            links[*edge].clone(),
        )
    };
    let steps: Vec<(Member, Link)> = edges.iter().map(step).collect();
    // The optimiser can inline a function into itself, so that one round is several levels.
    let mut visits: FxHashMap<(DefinitionId, Option<u64>), u64> = FxHashMap::default();
    for (member, _) in &steps {
        // One definition stands for all the functions that a derive writes for a method.
        let is_many: bool = matches!(
            definitions[member.definition].role,
            Role::Derived(..) | Role::Generated
        );
        *visits
            .entry((member.definition, is_many.then_some(member.function)))
            .or_default() += 1;
    }
    let levels: u64 = visits.into_values().min().unwrap_or(1);
    let bytes: Option<u64> = steps.iter().map(|(_, link)| link.bytes).sum();
    Route {
        steps,
        bytes: bytes.map(|bytes| bytes / levels),
    }
}

fn place(definitions: &Definitions, id: DefinitionId) -> (bool, &std::ffi::OsStr, u32, &str) {
    let definition: &Definition = &definitions[id];
    (
        definition.is_closure(),
        definition.file.as_os_str(),
        definition.line,
        &definition.name,
    )
}
