//! Which cycles make one finding, and which package a finding is reported under.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;
use tailwise_program::components::reached;

use crate::Analysis;
use crate::bounds::{Growth, Hole};
use crate::cycles::{Cycles, Finding, Group, Links};
use crate::graph::{DefinitionId, Means};
use crate::proved::Proved;

/// Impls for these only pass a call on to the object that they point at.
const POINTERS: [&str; 5] = ["&", "Box", "Rc", "Arc", "Pin"];

impl Analysis {
    /// Joins the cycles of each wrapper type: one that holds a trait object, and forwards each
    /// method of the trait to it. `is_apart` tells the members whose cycle needs its own finding.
    pub(crate) fn by_wrapper(
        &self,
        groups: Vec<Group>,
        links: &Links,
        is_apart: impl Fn(&DefinitionId) -> bool,
    ) -> Vec<Group> {
        joined(groups, |(members, nodes)| {
            let mut calls = nodes.iter().flat_map(|&node| links.edges(node));
            let is_by_object: bool =
                calls.any(|it| nodes.contains(&it.target()) && it.weight().means == Means::Object);
            (is_by_object && !members.iter().any(&is_apart)).then(|| self.wrappers(members))?
        })
    }

    /// The path of each member's type with its trait, if all are a trait's methods.
    fn wrappers(&self, members: &BTreeSet<DefinitionId>) -> Option<BTreeSet<String>> {
        let mut wrappers: BTreeSet<String> = BTreeSet::new();
        for &id in members
            .iter()
            .filter(|&&id| !self.definitions[id].is_closure())
        {
            let header: &str = self.definitions[id]
                .name
                .strip_prefix('<')?
                .rsplit_once(">::")?
                .0;
            let is_pointer = |name: &&str| {
                (header.strip_prefix(name))
                    .is_some_and(|rest| *name == "&" || rest.starts_with([' ', '<']))
            };
            if !POINTERS.iter().any(is_pointer) {
                wrappers.insert(format!("{} {header}", self.path(id).rsplit_once("::")?.0));
            }
        }
        (!wrappers.is_empty()).then_some(wrappers)
    }

    /// The package that closes a cycle outside the workspace. A generic library such as serde has
    /// most of the members, but it recurses only for the types of a package that depends on it.
    pub(crate) fn closing_package(&self, finding: &Finding) -> Option<String> {
        let mut shares: BTreeMap<usize, usize> = BTreeMap::new();
        for &id in finding.members.iter().filter(|&&id| !self.is_std(id)) {
            *shares.entry(self.definitions[id].unit).or_default() += 1;
        }
        if shares.is_empty() {
            // std's generics alone: it is closed by the crate that has instantiated them.
            for &node in &finding.nodes {
                *shares.entry(self.calls[node].unit).or_default() += 1;
            }
        }
        let dependencies = |unit: usize| self.units[unit].dependencies.iter().copied();
        let upstream: FxHashSet<usize> =
            reached(shares.keys().flat_map(|&it| dependencies(it)), dependencies);
        let rank = |(&unit, &count): (&usize, &usize)| {
            (
                !upstream.contains(&unit),
                count,
                &self.units[unit].package_name,
            )
        };
        shares.iter().map(rank).max().map(|(.., name)| name.clone())
    }
}

/// Joins the drops and the walks of each type that a loop nests, since one change ends them all.
pub(crate) fn by_nested_type(
    groups: Vec<Group>,
    cycles: &Cycles,
    proved: &Proved,
    is_apart: impl Fn(&DefinitionId) -> bool,
) -> Vec<Group> {
    joined(groups, |(members, nodes)| {
        match proved.hole(&cycles.functions(nodes.iter().copied()))? {
            Hole::Nested {
                path,
                growth: Growth::Loop,
                ..
            } if !members.iter().any(&is_apart) => Some(path.clone()),
            _ => None,
        }
    })
}

/// Joins the groups that have the same key.
fn joined<Key: Ord>(groups: Vec<Group>, key: impl Fn(&Group) -> Option<Key>) -> Vec<Group> {
    let mut joined: Vec<Group> = Vec::new();
    let mut positions: BTreeMap<Key, usize> = BTreeMap::new();
    for group in groups {
        match key(&group).map(|it| *positions.entry(it).or_insert(joined.len())) {
            Some(earlier) if earlier < joined.len() => {
                joined[earlier].0.extend(group.0);
                joined[earlier].1.extend(group.1);
            }
            _ => joined.push(group),
        }
    }
    joined
}
