//! The ways round a group of functions, and what one level of each costs.
//!
//! A group can hold more cycles than could be listed. The shortest through each call stand for all.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;

use super::{Link, Links, Member};
use crate::graph::{Definition, DefinitionId, Definitions};

/// One cycle.
#[derive(Debug)]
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
        let mut seen: HashSet<DefinitionId> = HashSet::new();
        let all = self.steps.iter().map(|(member, _)| member.definition);
        all.filter(|&id| seen.insert(id)).collect()
    }
}

/// The routes in `links`: the certain ones first, and of those the one with most bytes a call.
pub(super) fn find(links: &Links, definitions: &Definitions) -> Vec<Route> {
    let mut cycles: HashSet<Vec<EdgeIndex>> = HashSet::new();
    // Where no caller has a choice, the ways through a node are those through its callers.
    let follows_on = |node: NodeIndex| -> bool {
        (links.neighbors_directed(node, Incoming))
            .all(|caller| links.edges(caller).nth(1).is_none())
    };
    let mut starts: Vec<NodeIndex> = links.node_indices().collect();
    starts.sort_by_key(|&node| follows_on(node));
    let has_doubt: bool = links.edge_weights().any(|link| !link.is_certain);
    let mut passed: HashSet<NodeIndex> = HashSet::new();
    for start in starts {
        if follows_on(start) && passed.contains(&start) {
            continue;
        }
        for only_certain in std::iter::once(true).chain(has_doubt.then_some(false)) {
            let ways: HashMap<NodeIndex, (u64, Option<EdgeIndex>)> =
                ways(links, start, only_certain);
            let closing = links.edges_directed(start, Incoming);
            for edges in closing.filter_map(|back| cycle(links, &ways, back.id(), definitions)) {
                passed.extend(
                    edges
                        .iter()
                        .map(|edge| links.raw_edges()[edge.index()].source()),
                );
                cycles.insert(edges);
            }
        }
    }
    let mut cycles: Vec<Vec<EdgeIndex>> = cycles.into_iter().collect();
    cycles.sort_unstable();
    let mut routes: Vec<Route> = cycles.iter().map(|edges| route(links, edges)).collect();
    routes.sort_by_cached_key(|route| {
        let members: Vec<DefinitionId> = route.members();
        let is_named = |id: &&DefinitionId| !definitions[**id].is_closure();
        let calls: u64 = members.iter().filter(is_named).count().max(1) as u64;
        let places: Vec<_> = members.iter().map(|&id| place(definitions, id)).collect();
        let bytes: Option<u64> = route.bytes.map(|bytes| bytes / calls);
        (!route.is_certain(), Reverse(bytes), calls, places)
    });
    let mut seen: HashSet<(Vec<DefinitionId>, Option<u64>)> = HashSet::new();
    routes.retain(|route| seen.insert((route.members(), route.bytes)));
    routes
}

/// For each node, the bytes and the last link of the heaviest of the shortest ways from `start`.
fn ways(
    links: &Links,
    start: NodeIndex,
    only_certain: bool,
) -> HashMap<NodeIndex, (u64, Option<EdgeIndex>)> {
    let mut ways: HashMap<NodeIndex, (u64, Option<EdgeIndex>)> =
        HashMap::from([(start, (0, None))]);
    let mut front: Vec<NodeIndex> = vec![start];
    while !front.is_empty() {
        let mut next: HashMap<NodeIndex, (u64, Option<EdgeIndex>)> = HashMap::new();
        for edge in front.iter().flat_map(|&node| links.edges(node)) {
            if !ways.contains_key(&edge.target()) && (edge.weight().is_certain || !only_certain) {
                let bytes: u64 = ways[&edge.source()].0 + edge.weight().bytes.unwrap_or(0);
                let best: &mut (u64, Option<EdgeIndex>) = next.entry(edge.target()).or_default();
                *best = (bytes, Some(edge.id())).max(*best);
            }
        }
        front = next.keys().copied().collect();
        ways.extend(next);
    }
    ways
}

/// The cycle that `back` closes, starting at the member that comes first in the source.
fn cycle(
    links: &Links,
    ways: &HashMap<NodeIndex, (u64, Option<EdgeIndex>)>,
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

fn route(links: &Links, edges: &[EdgeIndex]) -> Route {
    let step = |edge: &EdgeIndex| -> (Member, Link) {
        (
            links[links.raw_edges()[edge.index()].source()],
            links[*edge].clone(),
        )
    };
    let steps: Vec<(Member, Link)> = edges.iter().map(step).collect();
    // The optimiser can inline a function into itself, so that one round is several levels.
    let mut visits: HashMap<DefinitionId, u64> = HashMap::new();
    for (member, _) in &steps {
        *visits.entry(member.definition).or_default() += 1;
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
