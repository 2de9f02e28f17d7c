//! Decides which cycles and chains are findings: those that nothing protects, accepts or limits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};
use petgraph::graph::NodeIndex;
use petgraph::visit::{Bfs, EdgeFiltered, EdgeRef, Reversed, Walker};
use tailwise_program::read::demangled;
use tailwise_program::source::ItemId;

use super::{Analysis, without_trait};
use crate::accepted::{self, Entry};
use crate::cycles::{
    self, Approaches, Bound, Cause, Cycles, Excess, Finding, Group, Links, Overlaps, Reach, Route,
    Stack, Step, Verdict,
};
use crate::graph::{CallGraph, Definition, DefinitionId, Limit, Node, Resolver};

/// A call on wasm also takes room on the engine's own stack, which is about as large as the
/// module's, and of which the compiler knows nothing.
const LEAST_WASM_LEVEL: u64 = 128;

/// An `accept` entry or a `limit`, with the members that it speaks of.
struct Allowance {
    entry: Option<Entry>,
    depth: Option<u64>,
    members: BTreeSet<DefinitionId>,
}

impl Analysis {
    /// Sizes are those of the `optimised` graph, if there is one.
    pub(crate) fn find(
        &mut self,
        entries: Vec<Entry>,
        optimised: Option<&CallGraph>,
    ) -> Result<()> {
        let optimised: Option<(&CallGraph, Reach)> = optimised.map(|it| (it, Reach::of(it)));
        let units = &self.units;
        let mut resolver: Resolver<'_> = Resolver {
            sources: &self.sources,
            units,
            facts: &self.facts,
            definitions: &mut self.definitions,
        };
        let is_own = |each: &Definition| -> bool {
            each.foreign_path.is_none() && units[each.unit].is_selected
        };
        let mut cycles_of = |calls: &CallGraph, reach: &Reach| -> Cycles {
            Cycles::of(calls, reach, &mut resolver, is_own, self.with_dependencies)
        };
        let cycles: Cycles = cycles_of(&self.calls, &self.reach);
        let measured: Option<Cycles> = optimised
            .as_ref()
            .map(|(calls, reach)| cycles_of(calls, reach));

        let all: Vec<Group> = cycles::merged_groups(&cycles.open, |_| true);
        let members: BTreeSet<DefinitionId> = all.iter().flat_map(|it| &it.0).copied().collect();
        let mut allowances: Vec<Allowance> = self.allowances(entries, &members);
        let overlaps: Overlaps = Overlaps::of(all.iter().map(|it| &it.0));
        (allowances.iter()).try_for_each(|it| self.refuse_namesakes(it, &overlaps))?;

        let (calls, reach): (&CallGraph, &Reach) = match &optimised {
            Some((calls, reach)) => (calls, reach),
            None => (&self.calls, &self.reach),
        };
        let sized: &Links = &measured.as_ref().unwrap_or(&cycles).open;
        let mut verdict: Verdict = Stack::new(calls, reach, self.stack_size).judge(
            &bounds(&allowances, sized),
            if self.is_wasm { LEAST_WASM_LEVEL } else { 0 },
        );
        let mut resolver: Resolver<'_> = Resolver {
            sources: &self.sources,
            units: &self.units,
            facts: &self.facts,
            definitions: &mut self.definitions,
        };
        let mut chains: Vec<Finding> =
            cycles::chains(calls, std::mem::take(&mut verdict.overflows), &mut resolver);
        let exceeded: BTreeMap<DefinitionId, Excess> = (verdict.exceeded.values())
            .filter_map(|excess| Some((resolver.of_node(&calls[excess.node])?, *excess)))
            .collect();
        if optimised.is_some() {
            chains
                .iter_mut()
                .for_each(|chain| self.move_to_plain_build(chain));
        }
        chains.retain(|it| {
            self.with_dependencies || it.members.iter().any(|&id| self.is_selected(id))
        });
        self.accept_chains(&mut chains, &mut allowances);

        // A `limit` protects only if it is known to fit.
        let holds = |(index, each): &(usize, &Allowance)| -> bool {
            !verdict.exceeded.contains_key(index)
                && (each.entry.is_some() || verdict.measured.contains(index))
        };
        let holding: Vec<&Allowance> = allowances
            .iter()
            .enumerate()
            .filter(holds)
            .map(|it| it.1)
            .collect();
        let groups: Vec<Group> = self.left_of(&all, &cycles.open, &holding, &exceeded);
        let groups: Vec<Group> =
            self.by_wrapper(groups, &cycles.open, |id| exceeded.contains_key(id));
        self.findings = (groups.into_iter())
            .map(|group| cycles.finding(group, &self.definitions))
            .collect();
        if let Some(measured) = &measured {
            cycles::measure(&mut self.findings, &measured.open, &self.definitions);
        }
        for finding in &mut self.findings {
            let excesses = (finding.members.iter()).filter_map(|id| exceeded.get_key_value(id));
            if let Some((&member, &excess)) = excesses.min_by_key(|it| it.1.fitting_depth()) {
                finding.cause = Cause::Limit { member, excess };
                let own = |route: &Route| route.members().contains(&member).then_some(route.bytes);
                finding
                    .routes
                    .sort_by_cached_key(|route| Reverse(own(route)));
            }
        }
        self.findings.extend(chains);
        self.note_entries(allowances, &verdict, &cycles.open);
        self.count_sheltered(&cycles, &all);
        self.place_findings();
        Ok(())
    }

    fn allowances(&self, entries: Vec<Entry>, members: &BTreeSet<DefinitionId>) -> Vec<Allowance> {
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
        (entries.into_iter().map(of_entry))
            .chain(limits.into_iter().map(of_limit))
            .collect()
    }

    /// A key that was written for one function must not accept a namesake's cycle unseen.
    fn refuse_namesakes(&self, allowance: &Allowance, groups: &Overlaps) -> Result<()> {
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
        let unnamed = EdgeFiltered::from_fn(&self.calls, |call| {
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
    fn is_meant(&self, entry: &Entry, id: DefinitionId, path: &str) -> bool {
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
    fn accept_chains(&mut self, chains: &mut Vec<Finding>, allowances: &mut [Allowance]) {
        let before: usize = chains.len();
        for allowance in allowances.iter_mut().filter(|each| each.depth.is_none()) {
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
        self.passed.accepted += before - chains.len();
    }

    /// The groups that the allowances leave of `all`. One with a depth that does not fit stays whole.
    fn left_of(
        &mut self,
        all: &[Group],
        links: &Links,
        allowances: &[&Allowance],
        exceeded: &BTreeMap<DefinitionId, Excess>,
    ) -> Vec<Group> {
        let members = |is_wanted: fn(&Allowance) -> bool| -> HashSet<DefinitionId> {
            let wanted = allowances.iter().filter(|each| is_wanted(each));
            wanted.flat_map(|each| &each.members).copied().collect()
        };
        let (mut ended, accepted) = (members(|_| true), members(|each| each.entry.is_some()));
        let mut left: Vec<Group> = cycles::merged_groups(links, |id| !ended.contains(&id));
        let shown: HashSet<DefinitionId> = left.iter().flat_map(|it| &it.0).copied().collect();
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
        for (members, _) in all {
            if !(overlaps.meeting(members)).any(|it| left[it].0.is_subset(members)) {
                match members.iter().any(|id| accepted.contains(id)) {
                    true => self.passed.accepted += 1,
                    false => self.passed.limited += 1,
                }
            }
        }
        left
    }

    /// Leads a chain of the optimised build to the same functions in [`Analysis::calls`].
    fn move_to_plain_build(&self, chain: &mut Finding) {
        let is_member = |&node: &NodeIndex| -> bool {
            (self.calls[node].definition).is_some_and(|id| chain.members.contains(&id))
        };
        chain.nodes = self.calls.node_indices().filter(is_member).collect();
        chain.functions = chain.nodes.clone();
    }

    fn note_entries(&mut self, allowances: Vec<Allowance>, verdict: &Verdict, links: &Links) {
        let exposed: HashSet<DefinitionId> = (links.node_weights())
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
                && !verdict.measured.contains(&index)
                && members.iter().any(|id| exposed.contains(id))
            {
                self.passed.unmeasured_entries.push(entry);
            }
        }
    }

    /// A cycle that also runs unprotected, in another instance, does not count.
    fn count_sheltered(&mut self, cycles: &Cycles, open: &[Group]) {
        let overlaps: Overlaps = Overlaps::of(open.iter().map(|it| &it.0));
        let mut groups: Vec<Group> = cycles::merged_groups(&cycles.sheltered, |_| true);
        groups.retain(|(members, _)| {
            !overlaps
                .meeting(members)
                .any(|it| members.is_subset(&open[it].0))
        });
        self.passed.sheltered = groups.len();
        self.passed.largest_sheltered = cycles.largest_sheltered(groups, &self.definitions);
    }

    /// Says whose each finding is and how it is reached, and sorts them.
    fn place_findings(&mut self) {
        let mut findings: Vec<Finding> = std::mem::take(&mut self.findings);
        let is_own = |node: &Node| node.definition.filter(|&id| self.is_selected(id));
        let mut approaches: Option<Approaches> = None;
        for finding in &mut findings {
            finding.is_left_to_callers = self.reach.is_left_to_callers(&finding.nodes);
            if finding.members.iter().any(|&id| self.is_selected(id)) {
                continue;
            }
            finding.dependency = self.closing_package(finding);
            let find = || Approaches::of(&self.calls, &self.reach, |node| is_own(node).is_some());
            let way: Vec<Step> = approaches.get_or_insert_with(find).to(&finding.nodes);
            finding.approach = cycles::fold(&self.calls, &way, |node| is_own(&self.calls[node]));
        }
        findings.sort_by_cached_key(|finding| {
            let first: &Definition = &self.definitions[finding.worst().steps[0].0.definition];
            let place = (first.file.clone(), first.line, first.name.clone());
            (Reverse(finding.worst().bytes), place)
        });
        self.findings = findings;
    }
}

/// One for each allowance, in the same order.
fn bounds(allowances: &[Allowance], links: &Links) -> Vec<Bound> {
    let mut instances: HashMap<DefinitionId, Vec<NodeIndex>> = HashMap::new();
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
        }
    };
    allowances.iter().map(bound).collect()
}
