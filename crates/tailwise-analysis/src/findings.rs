//! Decides which cycles and chains are findings: those that nothing protects, accepts or limits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use petgraph::graph::{EdgeIndex, NodeIndex};

use super::{Analysis, Settings};
use crate::accepted::Entry;
use crate::allowances::{self, Allowance};
use crate::bounds::{self, Functions, Method};
use crate::cycles::{
    self, Approaches, Cause, Cutter, Cycles, Finding, Group, Overlaps, Reach, Route, Scope,
    Standing, Step,
};
use crate::filing::by_nested_type;
use crate::graph::{CallGraph, Definition, DefinitionId, Mir, Node, Resolver};
use crate::proved::{ProofId, Proved};
use crate::stacks::{Bound, Excess, Fit, Overflow, Stacks};

/// A method would borrow all of the analysis, and its graph is read beside this.
macro_rules! resolver {
    ($analysis:ident) => {
        Resolver {
            sources: &$analysis.sources,
            units: &$analysis.units,
            facts: &$analysis.facts,
            definitions: &mut $analysis.definitions,
        }
    };
}

/// The cycles that no proof ends, and what is said of them in the manifest and in attributes.
struct Judged {
    cycles: Cycles,
    groups: Vec<Group>,
    allowances: Vec<Allowance>,
    /// The indices of its bounds are those of the allowances.
    fit: Fit,
    /// Those of the allowances, and then those of all proofs, whether or not they fit.
    bounds: Vec<Bound>,
}

/// The build that has the sizes of frames.
struct Sized<'a> {
    calls: &'a CallGraph,
    stacks: Stacks<'a>,
    /// Its cycles, if it is an optimised build.
    optimised: Option<Cycles>,
    overflows: Vec<Overflow>,
}

impl Analysis {
    /// `calls` is the graph that has the sizes. This analysis does not have it yet, if it `is_optimised`.
    pub(crate) fn find(
        &mut self,
        settings: &Settings,
        calls: &CallGraph,
        is_optimised: bool,
    ) -> Result<()> {
        let reach: Reach = Reach::of(calls);
        let stacks: Stacks<'_> = self.stacks(calls, &reach);
        let sized: Sized<'_> = Sized {
            calls,
            overflows: stacks.chains(),
            stacks,
            optimised: is_optimised.then(|| {
                self.cycles(Some((calls, &reach)), self.is_untrusted, &mut |_, _| {
                    Vec::new()
                })
            }),
        };
        let whole: Cycles = self.cycles(None, true, &mut |_, _| Vec::new());
        let mut proved: Proved = self.prove(settings.trusts_callers);
        let Judged {
            cycles,
            groups: all,
            mut allowances,
            fit,
            mut bounds,
        } = self.judge(&mut proved, &settings.accepted, &sized);
        let Sized {
            stacks,
            optimised,
            overflows,
            ..
        } = sized;
        let overlaps: Overlaps = Overlaps::of(all.iter().map(|it| &it.0));
        (allowances.iter()).try_for_each(|it| self.refuse_namesakes(it, &overlaps))?;

        let mut resolver: Resolver<'_> = resolver!(self);
        let mir: Option<&Mir> = (!is_optimised).then_some(&self.mir);
        let mut chains: Vec<Finding> = cycles::chains(calls, overflows, &mut resolver, |it| {
            self.large_types.chain(calls, it, mir)
        });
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
        if let Some(cycles) = &optimised {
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
        self.add_stack_sizes(findings.iter_mut().chain(&mut others));
        if settings.surveys_stacks {
            for (bound, allowance) in bounds.iter_mut().zip(&allowances) {
                bound.nodes.retain(|_| {
                    !allowance
                        .members
                        .iter()
                        .any(|it| contradicted.contains_key(it))
                });
            }
            let unbounded = findings
                .iter()
                .filter(|it| it.cause == Cause::Cycle && it.proofs.is_empty());
            let open: BTreeSet<DefinitionId> =
                unbounded.flat_map(|it| &it.members).copied().collect();
            let once: Vec<EdgeIndex> = if is_optimised {
                Vec::new()
            } else {
                proved.dead()
            };
            let mut resolver: Resolver<'_> = resolver!(self);
            self.surveys = stacks.surveys(&bounds, &once, |it| {
                resolver.of_node(it).filter(|it| open.contains(it))
            });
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
        let scope: Scope = self.scope(with_protected);
        Cycles::of(calls, reach, &mut resolver!(self), scope, cutter)
    }

    fn scope(&self, with_protected: bool) -> Scope {
        Scope {
            with_dependencies: self.with_dependencies,
            with_protected,
        }
    }

    fn prove(&mut self, trusts_callers: bool) -> Proved {
        let functions: Functions<'_> = Functions::new(
            &self.calls,
            &self.reach,
            &self.mir,
            &self.layouts,
            &self.units,
            trusts_callers,
        );
        let scope: Scope = self.scope(self.is_untrusted);
        let mut proved: Proved = Proved::default();
        self.nesting_loops = bounds::with_prover(&functions, |prover| {
            let cutter: Cutter<'_> = &mut |nodes, cut| proved.add(prover, nodes, cut);
            Cycles::of(
                &self.calls,
                &self.reach,
                &mut resolver!(self),
                scope,
                cutter,
            );
            prover.nesting_loops()
        });
        proved
    }

    /// Gives up each proof that allows more than fits, or than an entry states, until all that are left hold.
    fn judge(&mut self, proved: &mut Proved, entries: &[Entry], sized: &Sized<'_>) -> Judged {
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
        let of_proofs: Vec<(ProofId, Bound)> =
            proved.bounds(&self.calls, sized.optimised.as_ref().map(|_| sized.calls));
        loop {
            let cycles: Cycles =
                self.cycles(None, self.is_untrusted, &mut |nodes, _| proved.cuts(nodes));
            let groups: Vec<Group> = cycles::merged_groups(&cycles.open, |_| true);
            let members: BTreeSet<DefinitionId> =
                groups.iter().flat_map(|it| &it.0).copied().collect();
            let allowances: Vec<Allowance> = self.allowances(entries, &members);
            let stated: Vec<Bound> = allowances::bounds(
                &allowances,
                &sized.optimised.as_ref().unwrap_or(&cycles).open,
            );
            let (ids, standing): (Vec<ProofId>, Vec<Bound>) = of_proofs
                .iter()
                .filter(|it| proved.stands(it.0))
                .cloned()
                .unzip();
            let mut fit: Fit = sized
                .stacks
                .judge(&[&stated[..], &standing].concat(), &sized.overflows);
            let mut too_deep: BTreeMap<usize, Excess> = fit.exceeded.split_off(&allowances.len());
            if too_deep.is_empty() {
                return Judged {
                    cycles,
                    groups,
                    allowances,
                    fit,
                    bounds: stated
                        .into_iter()
                        .chain(of_proofs.into_iter().map(|it| it.1))
                        .collect(),
                };
            }
            // A parser that drops its tree has that walk's levels below it, and may well fit without them.
            let is_walk =
                |index: &usize| proved.method(ids[index - allowances.len()]) == Method::Data;
            if too_deep.keys().any(is_walk) {
                too_deep.retain(|index, _| is_walk(index));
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
        finding.is_handed_its_value = finding.nodes.iter().all(|it| proved.handed.contains(it));
        finding.hints = proved.hints(&finding.functions);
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

    /// Leads a chain of the optimised build to the same functions in [`Analysis::calls`].
    fn move_to_plain_build(&self, chain: &mut Finding) {
        let is_member = |&node: &NodeIndex| -> bool {
            (self.calls[node].definition).is_some_and(|id| chain.members.contains(&id))
        };
        chain.nodes = self.calls.node_indices().filter(is_member).collect();
        chain.functions = chain.nodes.clone();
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
