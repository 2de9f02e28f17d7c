//! What the manifest's `accept` entries and the `limit` attributes allow.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use petgraph::graph::NodeIndex;
use petgraph::visit::{Bfs, EdgeFiltered, EdgeRef, Reversed, Walker};
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::read::demangled;
use tailwise_program::source::ItemId;

use super::{Analysis, without_trait};
use crate::accepted::{self, Entry};
use crate::bounds::Hole;
use crate::cycles::{self, Cycles, Finding, Group, Links, Overlaps, Standing};
use crate::graph::{Definition, DefinitionId, Limit};
use crate::proved::Proved;
use crate::stacks::{Bound, Excess, Fit};

/// An `accept` entry or a `limit`, with the members that it speaks of.
pub(crate) struct Allowance {
    pub entry: Option<Entry>,
    pub depth: Option<u64>,
    pub members: BTreeSet<DefinitionId>,
}

impl Analysis {
    /// The stated depth of each member whose cycle has a limit with a hole in it, or one that allows more.
    pub(crate) fn contradicted(
        &self,
        allowances: &[Allowance],
        groups: &[Group],
        cycles: &Cycles,
        proved: &Proved,
    ) -> BTreeMap<DefinitionId, u64> {
        let mut found: BTreeMap<DefinitionId, u64> = BTreeMap::new();
        let stated = allowances
            .iter()
            .filter(|it| it.entry.is_some())
            .filter_map(|it| Some((&it.members, it.depth?)));
        for (meant, depth) in stated {
            for (members, nodes) in groups.iter().filter(|it| !it.0.is_disjoint(meant)) {
                let functions: Vec<NodeIndex> = cycles.functions(nodes.iter().copied());
                let leaks: bool = matches!(
                    proved.hole(&functions),
                    Some(Hole::Skips { .. } | Hole::Restarts { .. })
                );
                if leaks
                    || proved
                        .too_high(&self.calls, &functions)
                        .is_some_and(|it| it.1.is_none())
                {
                    found.extend(members.intersection(meant).map(|&it| (it, depth)));
                }
            }
        }
        found
    }

    pub(crate) fn allowances(
        &self,
        entries: &[Entry],
        members: &BTreeSet<DefinitionId>,
    ) -> Vec<Allowance> {
        let paths: Vec<(DefinitionId, String)> =
            members.iter().map(|&id| (id, self.path(id))).collect();
        let of_entry = |entry: Entry| -> Allowance {
            let matched = paths
                .iter()
                .filter(|(id, path)| self.is_meant(&entry, *id, path));
            Allowance {
                members: matched.map(|it| it.0).collect(),
                depth: entry.depth,
                entry: Some(entry),
            }
        };
        let mut limits: BTreeMap<DefinitionId, u64> = BTreeMap::new();
        for node in self.calls.node_indices() {
            if let Some(Limit::Calls(depth)) = self.calls[node].limit
                && let Some(id) = self.written_in(node).filter(|id| members.contains(id))
            {
                let known: &mut u64 = limits.entry(id).or_default();
                *known = depth.max(*known);
            }
        }
        let of_limit = |(id, depth): (DefinitionId, u64)| -> Allowance {
            Allowance {
                entry: None,
                depth: Some(depth),
                members: [id].into(),
            }
        };
        (entries.iter().cloned().map(of_entry))
            .chain(limits.into_iter().map(of_limit))
            .collect()
    }

    /// A key that was written for one function must not accept a namesake's cycle unseen.
    pub(crate) fn refuse_namesakes(&self, allowance: &Allowance, groups: &Overlaps) -> Result<()> {
        let is_for_one = |it: &&Entry| {
            it.is_selected && !it.pattern.ends_with("::*") && !it.pattern.contains('$')
        };
        let Some(entry) = allowance.entry.as_ref().filter(is_for_one) else {
            return Ok(());
        };
        // A type's `Drop` and its glue are one thing to the user.
        let subject = |&id: &DefinitionId| -> String {
            let (name, path): (&str, String) = (&self.definitions[id].name, self.path(id));
            match name.contains(" as ") && !path.ends_with("::drop") {
                true => format!("`{path}` (`{name}`)"),
                false => format!("`{path}`"),
            }
        };
        let mut cycles: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
        for id in &allowance.members {
            cycles
                .entry(subject(id))
                .or_default()
                .extend(groups.meeting(&BTreeSet::from([*id])));
        }
        let are_related: bool =
            (cycles.values()).all(|own| cycles.values().all(|it| !it.is_disjoint(own)));
        ensure!(
            are_related,
            "the accepted recursion `{}` in {} matches unrelated cycles: {}; name each one that you mean",
            entry.pattern,
            entry.manifest.display(),
            Vec::from_iter(cycles.into_keys()).join(", ")
        );
        Ok(())
    }

    /// The function that an attribute has written `node` into: a caller whose name its own starts with.
    fn written_in(&self, node: NodeIndex) -> Option<DefinitionId> {
        let name: String = demangled(&self.calls[node].symbol);
        let unnamed = EdgeFiltered::from_fn(&*self.calls, |call| {
            self.calls[call.target()].definition.is_none()
        });
        let callers = Reversed(&unnamed);
        let is_around = |&each: &NodeIndex| {
            each == node || name.starts_with(&(demangled(&self.calls[each].symbol) + "::"))
        };
        (Bfs::new(callers, node).iter(callers).filter(is_around))
            .find_map(|each| self.calls[each].definition)
    }

    /// An entry speaks of its own package's functions, or names the crate of another's.
    pub(crate) fn is_meant(&self, entry: &Entry, id: DefinitionId, path: &str) -> bool {
        let name: &str = &self.definitions[id].name;
        if !self.is_std(id) && self.unit(id).manifest == entry.manifest {
            return accepted::matches(&self.with_macro_type(&entry.pattern, id), name, path);
        }
        entry.is_selected
            && !self.is_selected(id)
            && entry.matches_foreign(self.package(id), name, path)
    }

    /// A key may name the type of an `impl` in a macro by the macro's variable, as in `$name::parse`.
    fn with_macro_type(&self, pattern: &str, id: DefinitionId) -> String {
        let definition: &Definition = &self.definitions[id];
        let item: Option<ItemId> = definition.item().filter(|_| pattern.contains('$'));
        let scope: Vec<&str> = item
            .map(|item| self.sources.scope(item))
            .unwrap_or_default();
        let owner: Option<&str> = definition.name.split("::").next().map(without_trait);
        match scope
            .into_iter()
            .find(|name| name.starts_with('$'))
            .zip(owner)
        {
            Some((variable, owner)) => pattern.replace(variable, owner),
            None => pattern.to_owned(),
        }
    }

    /// A stated depth says nothing about a chain, so only a plain reason accepts one.
    pub(crate) fn accept_chains(
        &mut self,
        chains: &mut Vec<Finding>,
        allowances: &mut [Allowance],
    ) {
        let before: usize = chains.len();
        for allowance in allowances
            .iter_mut()
            .filter(|each| each.depth.is_none() && !self.is_untrusted)
        {
            let Some(entry) = &allowance.entry else {
                continue;
            };
            let is_meant = |chain: &mut Finding| -> bool {
                (chain.members.iter()).any(|&id| self.is_meant(entry, id, &self.path(id)))
            };
            let accepted: Vec<Finding> = chains.extract_if(.., is_meant).collect();
            allowance
                .members
                .extend(accepted.into_iter().flat_map(|chain| chain.members));
        }
        *self.passed.counts.entry(Standing::Accepted).or_default() += before - chains.len();
    }

    /// The groups that the allowances leave of `all`. One with a depth that does not fit stays whole.
    pub(crate) fn left_of(
        &self,
        all: &[Group],
        links: &Links,
        allowances: &[&Allowance],
        exceeded: &BTreeMap<DefinitionId, Excess>,
    ) -> (Vec<Group>, Vec<(Standing, Group)>) {
        let members = |is_wanted: fn(&Allowance) -> bool| -> FxHashSet<DefinitionId> {
            let wanted = allowances.iter().filter(|each| is_wanted(each));
            wanted.flat_map(|each| &each.members).copied().collect()
        };
        let (mut ended, accepted) = (members(|_| true), members(|each| each.entry.is_some()));
        let mut left: Vec<Group> = cycles::merged_groups(links, |id| !ended.contains(&id));
        let shown: FxHashSet<DefinitionId> = left.iter().flat_map(|it| &it.0).copied().collect();
        let is_hidden = |id: &DefinitionId| exceeded.contains_key(id) && !shown.contains(id);
        if exceeded.keys().any(is_hidden) {
            for (members, _) in all
                .iter()
                .filter(|(members, _)| members.iter().any(is_hidden))
            {
                members.iter().for_each(|id| _ = ended.remove(id));
            }
            left = cycles::merged_groups(links, |id| !ended.contains(&id));
        }
        let overlaps: Overlaps = Overlaps::of(left.iter().map(|it| &it.0));
        let is_ended =
            |it: &&Group| !(overlaps.meeting(&it.0)).any(|index| left[index].0.is_subset(&it.0));
        let standing = |group: &Group| match group.0.iter().any(|id| accepted.contains(id)) {
            true => (Standing::Accepted, group.clone()),
            false => (Standing::Limited, group.clone()),
        };
        let standings: Vec<(Standing, Group)> = all.iter().filter(is_ended).map(standing).collect();
        (left, standings)
    }

    pub(crate) fn note_entries(&mut self, allowances: Vec<Allowance>, fit: &Fit, links: &Links) {
        let exposed: FxHashSet<DefinitionId> = (links.node_weights())
            .filter(|member| self.reach.is_exposed(member.node))
            .map(|member| member.definition)
            .collect();
        for (
            index,
            Allowance {
                entry,
                depth,
                members,
            },
        ) in allowances.into_iter().enumerate()
        {
            let Some(entry) = entry.filter(|entry| entry.is_selected) else {
                continue;
            };
            if members.is_empty() {
                if self.with_dependencies || !entry.names_dependency(&self.units) {
                    self.passed.unused_entries.push(entry);
                }
            } else if depth.is_some()
                && !fit.measured.contains(&index)
                && members.iter().any(|id| exposed.contains(id))
            {
                self.passed.unmeasured_entries.push(entry);
            }
        }
    }
}

/// One for each allowance, in the same order.
pub(crate) fn bounds(allowances: &[Allowance], links: &Links) -> Vec<Bound> {
    let mut instances: FxHashMap<DefinitionId, Vec<NodeIndex>> = FxHashMap::default();
    for member in links.node_weights() {
        instances
            .entry(member.definition)
            .or_default()
            .push(member.node);
    }
    let bound = |allowance: &Allowance| -> Bound {
        let members = allowance
            .members
            .iter()
            .filter(|_| allowance.depth.is_some());
        Bound {
            depth: allowance.depth.unwrap_or(0),
            nodes: members
                .filter_map(|id| instances.get(id))
                .flatten()
                .copied()
                .collect(),
            counted: None,
        }
    };
    allowances.iter().map(bound).collect()
}
