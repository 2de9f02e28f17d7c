//! Decides which cycles and chains are findings: those that nothing protects, accepts or limits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use petgraph::graph::NodeIndex;
use petgraph::visit::{Bfs, EdgeFiltered, EdgeRef, Reversed, Walker};
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::read::demangled;
use tailwise_program::source::ItemId;

use super::{Analysis, Settings, without_trait};
use crate::accepted::{self, Entry};
use crate::bounds::{self, Functions, Hole};
use crate::cycles::{
    self, Approaches, Bound, Cause, Cutter, Cycles, Excess, Finding, Fit, Group, Links, Overlaps,
    Reach, Route, Scope, Stack, Standing, Step,
};
use crate::filing::by_nested_type;
use crate::graph::{CallGraph, Definition, DefinitionId, Limit, Node, Resolver};
use crate::proved::{ProofId, Proved};

/// A call on wasm also takes room on the engine's own stack, which is about as large as the
/// module's, and of which the compiler knows nothing.
const LEAST_WASM_LEVEL: u64 = 128;

/// An `accept` entry or a `limit`, with the members that it speaks of.
struct Allowance {
    entry: Option<Entry>,
    depth: Option<u64>,
    members: BTreeSet<DefinitionId>,
}

/// The cycles that no proof ends, and what is said of them in the manifest and in attributes.
struct Judged {
    cycles: Cycles,
    groups: Vec<Group>,
    allowances: Vec<Allowance>,
    /// The indices of its bounds are those of the allowances.
    fit: Fit,
}

/// The optimised build, which alone has the sizes of frames.
struct Optimised<'a> {
    calls: &'a CallGraph,
    reach: Reach,
    cycles: Cycles,
}

impl Analysis {
    /// Sizes are those of the `optimised` graph, if there is one.
    pub(crate) fn find(
        &mut self,
        settings: &Settings,
        optimised: Option<&CallGraph>,
    ) -> Result<()> {
        let optimised: Option<Optimised<'_>> = optimised.map(|calls| {
            let reach: Reach = Reach::of(calls);
            let cycles: Cycles =
                self.cycles(Some((calls, &reach)), self.is_untrusted, &mut |_, _| {
                    Vec::new()
                });
            Optimised {
                calls,
                reach,
                cycles,
            }
        });
        let whole: Cycles = self.cycles(None, true, &mut |_, _| Vec::new());
        let mut proved: Proved = self.prove();
        let Judged {
            cycles,
            groups: all,
            mut allowances,
            mut fit,
        } = self.judge(&mut proved, &settings.accepted, optimised.as_ref());
        let overlaps: Overlaps = Overlaps::of(all.iter().map(|it| &it.0));
        (allowances.iter()).try_for_each(|it| self.refuse_namesakes(it, &overlaps))?;

        let calls: &CallGraph = optimised.as_ref().map_or(&self.calls, |it| it.calls);
        let mut resolver: Resolver<'_> = Resolver {
            sources: &self.sources,
            units: &self.units,
            facts: &self.facts,
            definitions: &mut self.definitions,
        };
        let mut chains: Vec<Finding> =
            cycles::chains(calls, std::mem::take(&mut fit.overflows), &mut resolver);
        let exceeded: BTreeMap<DefinitionId, Excess> = (fit.exceeded.values())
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

        let contradicted: BTreeMap<DefinitionId, u64> =
            self.contradicted(&allowances, &all, &cycles, &proved);
        let holds = |(index, each): &(usize, &Allowance)| -> bool {
            !fit.exceeded.contains_key(index)
                && match each.entry {
                    Some(_) if each.depth.is_none() => !self.is_untrusted,
                    Some(_) => !each.members.iter().any(|it| contradicted.contains_key(it)),
                    // A `limit` protects only if it is known to fit, or the stack grows.
                    None => {
                        fit.measured.contains(index)
                            || self.is_untrusted && self.growth.with_runtime
                    }
                }
        };
        let holding: Vec<&Allowance> = allowances
            .iter()
            .enumerate()
            .filter(holds)
            .map(|it| it.1)
            .collect();
        let (groups, allowed) = self.left_of(&all, &cycles.open, &holding, &exceeded);
        let groups: Vec<Group> =
            self.by_wrapper(groups, &cycles.open, |id| exceeded.contains_key(id));
        let groups: Vec<Group> =
            by_nested_type(groups, &cycles, &proved, |id| exceeded.contains_key(id));
        let mut findings: Vec<Finding> = groups
            .into_iter()
            .map(|group| cycles.finding(group, &self.definitions))
            .collect();
        let ended: Vec<(Standing, Group)> = self.ended(&whole, &cycles, &all);
        for (standing, _) in allowed.iter().chain(&ended) {
            *self.passed.counts.entry(*standing).or_default() += 1;
        }
        let sheltered = ended.iter().filter(|it| it.0 == Standing::Sheltered);
        self.passed.largest_sheltered =
            whole.largest_level(sheltered.map(|it| &it.1), &self.definitions);
        let others = (allowed.into_iter().map(|it| (&cycles, it)))
            .chain(ended.into_iter().map(|it| (&whole, it)));
        let mut others: Vec<Finding> = (others.filter(|_| settings.lists_all))
            .map(|(cycles, it)| self.other(cycles, it, &proved))
            .collect();
        for other in others
            .iter_mut()
            .filter(|it| matches!(it.standing, Standing::Accepted | Standing::Limited))
        {
            let stated = holding
                .iter()
                .filter(|it| !it.members.is_disjoint(&other.members))
                .filter_map(|it| it.depth);
            let limits = other
                .functions
                .iter()
                .filter_map(|&it| self.calls[it].limit?.calls());
            other.depth = stated.chain(limits).max();
        }
        if let Some(Optimised { cycles, .. }) = &optimised {
            cycles::measure(&mut findings, &cycles.open, &self.definitions);
            cycles::measure(&mut others, &cycles.open, &self.definitions);
        }
        let uncut: Vec<Group> = cycles::merged_groups(&whole.open, |_| true);
        let kin: Overlaps = Overlaps::of(uncut.iter().map(|it| &it.0));
        for finding in &mut findings {
            finding.kin = kin
                .meeting(&finding.members)
                .map(|it| uncut[it].0.clone())
                .collect();
            finding.contradicted = finding
                .members
                .iter()
                .find_map(|it| contradicted.get(it).copied());
            self.explain(finding, &proved, &exceeded);
        }
        findings.extend(chains);
        self.note_entries(allowances, &fit, &cycles.open);
        (self.findings, self.others) = (self.placed(findings), self.placed(others));
        Ok(())
    }

    /// Those of `graph`, or else of the plain build.
    fn cycles(
        &mut self,
        graph: Option<(&CallGraph, &Reach)>,
        with_protected: bool,
        cutter: Cutter<'_>,
    ) -> Cycles {
        let (calls, reach): (&CallGraph, &Reach) = graph.unwrap_or((&self.calls, &self.reach));
        let mut resolver: Resolver<'_> = Resolver {
            sources: &self.sources,
            units: &self.units,
            facts: &self.facts,
            definitions: &mut self.definitions,
        };
        let scope: Scope = Scope {
            with_dependencies: self.with_dependencies,
            with_protected,
        };
        Cycles::of(calls, reach, &mut resolver, scope, cutter)
    }

    fn prove(&mut self) -> Proved {
        let functions: Functions<'_> = Functions::new(
            &self.calls,
            &self.reach,
            &self.mir,
            &self.layouts,
            &self.units,
        );
        let mut resolver: Resolver<'_> = Resolver {
            sources: &self.sources,
            units: &self.units,
            facts: &self.facts,
            definitions: &mut self.definitions,
        };
        let scope: Scope = Scope {
            with_dependencies: self.with_dependencies,
            with_protected: self.is_untrusted,
        };
        let mut proved: Proved = Proved::default();
        bounds::with_prover(&functions, |prover| {
            Cycles::of(
                &self.calls,
                &self.reach,
                &mut resolver,
                scope,
                &mut |nodes, cut| proved.add(prover, nodes, cut),
            );
        });
        proved
    }

    /// Gives up each proof that allows more than fits, or than an entry states, until all that are left hold.
    fn judge(
        &mut self,
        proved: &mut Proved,
        entries: &[Entry],
        optimised: Option<&Optimised<'_>>,
    ) -> Judged {
        for (entry, depth) in entries.iter().filter_map(|it| Some((it, it.depth?))) {
            let is_meant = |node: NodeIndex| {
                self.calls[node]
                    .definition
                    .is_some_and(|id| self.is_meant(entry, id, &self.path(id)))
            };
            proved
                .above(&self.calls, depth, is_meant)
                .into_iter()
                .for_each(|it| proved.give_up(it, None));
        }
        loop {
            let cycles: Cycles =
                self.cycles(None, self.is_untrusted, &mut |nodes, _| proved.cuts(nodes));
            let groups: Vec<Group> = cycles::merged_groups(&cycles.open, |_| true);
            let members: BTreeSet<DefinitionId> =
                groups.iter().flat_map(|it| &it.0).copied().collect();
            let allowances: Vec<Allowance> = self.allowances(entries, &members);
            let (calls, reach, sized) = optimised
                .map_or((&self.calls, &self.reach, &cycles), |it| {
                    (it.calls, &it.reach, &it.cycles)
                });
            let (ids, of_proofs): (Vec<ProofId>, Vec<Bound>) = proved
                .bounds(&self.calls, optimised.map(|it| it.calls))
                .into_iter()
                .unzip();
            let mut all: Vec<Bound> = bounds(&allowances, &sized.open);
            all.extend(of_proofs);
            let mut fit: Fit = Stack::new(calls, reach, self.stack_size)
                .judge(&all, if self.is_wasm { LEAST_WASM_LEVEL } else { 0 });
            let too_deep: BTreeMap<usize, Excess> = fit.exceeded.split_off(&allowances.len());
            if too_deep.is_empty() {
                return Judged {
                    cycles,
                    groups,
                    allowances,
                    fit,
                };
            }
            too_deep.into_iter().for_each(|(index, excess)| {
                proved.give_up(ids[index - allowances.len()], Some(excess))
            });
        }
    }

    /// Gives a cycle its hole, or the depth that does not fit.
    fn explain(
        &self,
        finding: &mut Finding,
        proved: &Proved,
        exceeded: &BTreeMap<DefinitionId, Excess>,
    ) {
        finding.hole = proved.hole(&finding.functions).cloned();
        let stated = finding
            .members
            .iter()
            .filter_map(|id| Some((*id, *exceeded.get(id)?)));
        let mut excess: Option<(DefinitionId, Excess)> =
            stated.min_by_key(|it| it.1.fitting_depth());
        if let (Some((proof, own)), None) = (
            proved.too_high(&self.calls, &finding.functions),
            &finding.hole,
        ) {
            (finding.depth, finding.proofs) = (Some(proof.depth()), vec![proof.clone()]);
            let mut members = finding.worst().members().into_iter();
            let member: Option<DefinitionId> = members
                .clone()
                .find(|&it| !self.definitions[it].is_closure())
                .or(members.next());
            excess = member.zip(own).or(excess);
        }
        if let Some((member, excess)) = excess {
            (finding.cause, finding.depth) = (Cause::Limit { member, excess }, Some(excess.depth));
            let own = |route: &Route| route.members().contains(&member).then_some(route.bytes);
            finding
                .routes
                .sort_by_cached_key(|route| Reverse(own(route)));
        }
    }

    /// The stated depth of each member whose cycle has a limit with a hole in it, or one that allows more.
    fn contradicted(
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

    fn allowances(&self, entries: &[Entry], members: &BTreeSet<DefinitionId>) -> Vec<Allowance> {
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
    fn left_of(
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

    /// Leads a chain of the optimised build to the same functions in [`Analysis::calls`].
    fn move_to_plain_build(&self, chain: &mut Finding) {
        let is_member = |&node: &NodeIndex| -> bool {
            (self.calls[node].definition).is_some_and(|id| chain.members.contains(&id))
        };
        chain.nodes = self.calls.node_indices().filter(is_member).collect();
        chain.functions = chain.nodes.clone();
    }

    fn note_entries(&mut self, allowances: Vec<Allowance>, fit: &Fit, links: &Links) {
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

    /// Says whose each finding is and how it is reached, and sorts them.
    fn placed(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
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
            (
                finding.standing,
                !finding.has_line_to_change(),
                Reverse(finding.worst().bytes),
                place,
            )
        });
        findings
    }
}

/// One for each allowance, in the same order.
fn bounds(allowances: &[Allowance], links: &Links) -> Vec<Bound> {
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
