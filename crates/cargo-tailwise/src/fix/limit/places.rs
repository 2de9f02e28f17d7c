//! Chooses the functions and the calls of a cycle at which its levels are counted.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::graph::EdgeIndex;
use tailwise_analysis::cycles::{self, Finding, Links};
use tailwise_analysis::graph::{DefinitionId, Role};
use tailwise_program::source::ItemId;

use super::edit::Promise;
use super::functions::Functions;
use crate::repair::Problem;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Function(ItemId),
    /// The call at this byte of the function.
    Call(ItemId, usize),
}

/// A cycle, and the places on it that count already.
pub struct Cycle<'a> {
    pub functions: &'a Functions<'a>,
    pub finding: &'a Finding,
    pub counted: BTreeSet<Place>,
}

impl Cycle<'_> {
    fn function(&self, id: DefinitionId) -> Option<ItemId> {
        if let Role::Function(item) = self.functions.analysis.definitions[id].role {
            Some(item)
        } else {
            None
        }
    }

    fn call(&self, edge: EdgeIndex) -> Option<Place> {
        let links: &Links = &self.finding.links;
        let caller: ItemId = self.function(links[links.edge_endpoints(edge)?.0].definition)?;
        let site = links[edge]
            .site
            .as_ref()
            .filter(|it| self.functions.encloses(caller, it))?;
        Some(Place::Call(caller, site.bytes.start))
    }

    fn without(&self, places: &BTreeSet<Place>) -> Links {
        let is_open = |place: Option<Place>| {
            place.is_none_or(|it| !places.contains(&it) && !self.counted.contains(&it))
        };
        self.finding.links.filter_map(
            |_, member| {
                is_open(self.function(member.definition).map(Place::Function)).then_some(*member)
            },
            |edge, link| is_open(self.call(edge)).then(|| link.clone()),
        )
    }

    /// The members of the ways round that pass none of `places`.
    pub fn left_by(&self, places: &BTreeSet<Place>) -> BTreeSet<DefinitionId> {
        let links: Links = self.without(places);
        cycles::groups(&links, |_| true)
            .into_iter()
            .flatten()
            .map(|it| links[it].definition)
            .collect()
    }

    /// The fewest places that end all ways round which any could, and of those the cheapest. One with no `cost` cannot count.
    pub fn cover(&self, cost: impl Fn(Place) -> Option<u64>) -> BTreeSet<Place> {
        let (links, mut problem): (&Links, Problem) = (&self.finding.links, Problem::default());
        let mut candidates: BTreeMap<Place, Option<usize>> = BTreeMap::new();
        let mut add = |problem: &mut Problem, place: Option<Place>| -> Option<usize> {
            (!place.is_some_and(|it| self.counted.contains(&it))).then_some(())?;
            let owner = place.and_then(|it| {
                *candidates
                    .entry(it)
                    .or_insert_with(|| cost(it).map(|it| problem.add_candidate(it)))
            });
            Some(problem.add_node(owner))
        };
        let nodes: Vec<Option<usize>> = links
            .node_weights()
            .map(|it| {
                add(
                    &mut problem,
                    self.function(it.definition).map(Place::Function),
                )
            })
            .collect();
        for (edge, ends) in links.edge_indices().zip(links.raw_edges()) {
            if let (Some(caller), Some(callee)) =
                (nodes[ends.source().index()], nodes[ends.target().index()])
                && let Some(call) = add(&mut problem, self.call(edge))
            {
                problem.add_call(caller, call);
                problem.add_call(call, callee);
            }
        }
        let chosen: Vec<usize> = problem.solve();
        candidates
            .into_iter()
            .filter(|it| it.1.is_some_and(|it| chosen.contains(&it)))
            .map(|it| it.0)
            .collect()
    }

    pub fn promises(&self, places: &BTreeSet<Place>) -> Vec<Promise> {
        let links: &Links = &self.finding.links;
        let name = |id: DefinitionId| self.functions.analysis.definitions[id].name.clone();
        let is_chosen = |place: Option<Place>| {
            place.is_some_and(|it| places.contains(&it) || self.counted.contains(&it))
        };
        let members = self
            .finding
            .members
            .iter()
            .filter(|&&it| is_chosen(self.function(it).map(Place::Function)));
        let calls = links
            .edge_indices()
            .filter(|&it| is_chosen(self.call(it)))
            .filter_map(|it| links.edge_endpoints(it));
        (members.map(|&it| Promise::Function(name(it))))
            .chain(calls.map(|it| {
                Promise::Call(name(links[it.0].definition), name(links[it.1].definition))
            }))
            .collect()
    }
}

impl Place {
    pub fn function(self) -> ItemId {
        let (Self::Function(item) | Self::Call(item, _)) = self;
        item
    }
}
