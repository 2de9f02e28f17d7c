//! Everything that `check` and `fix` know about a workspace: build, graph, cycles.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::time::Instant;

use anyhow::Result;

use crate::accepted::{self, Entry};
use crate::cargo::{self, CargoOptions, Mode, Unit, Workspace};
use crate::cycles::{self, Finding, Links, Overlaps};
use crate::graph::{
    self, CallGraph, Definition, DefinitionId, Definitions, Growth, Mir, Resolver, Role,
};
use crate::source::{ItemId, Sources};
use crate::terminal;

#[derive(Debug)]
pub struct Analysis {
    pub workspace: Workspace,
    pub units: Vec<Unit>,
    pub sources: Sources,
    pub definitions: Definitions,
    pub mir: Mir,
    /// The cycles that are neither protected nor accepted, the shallowest first.
    pub findings: Vec<Finding>,
    /// How many more findings there would be without the `accept` tables.
    pub accepted: usize,
    /// The entries of those tables that match no member of an unprotected cycle.
    pub unused_entries: Vec<Entry>,
    pub growth: Growth,
    /// For each type that a hand-written `Drop` can take apart, the type with that `Drop`.
    pub destructors: HashMap<ItemId, ItemId>,
}

impl Analysis {
    pub fn run(options: &CargoOptions) -> Result<Self> {
        let workspace: Workspace = Workspace::load(options)?;
        let entries: Vec<Entry> = accepted::load(&workspace)?;
        let units: Vec<Unit> = cargo::compile(&workspace, options, Mode::Calls)?;
        let start: Instant = Instant::now();
        let sources: Sources = Sources::load(&units, &workspace.root)?;
        let mut definitions: Definitions = Definitions::default();
        let mut resolver: Resolver<'_> = Resolver {
            sources: &sources,
            units: &units,
            definitions: &mut definitions,
        };
        let members = || units.iter().filter(|unit| unit.package.is_some());
        let mut target_grows: bool = true;
        for unit in members() {
            target_grows &= graph::target_grows(&unit.record()?.cfg());
        }
        let growth: Growth = Growth {
            on_target: target_grows,
            with_runtime: target_grows && runtime_has_std(&units),
        };
        let mir: Mir = Mir::load(&mut resolver)?;
        let mut calls: CallGraph = graph::of_instances(&units, &mir, growth, &mut resolver)?;

        graph::confirm(&calls, &mir, &resolver)?;
        graph::add_generics(&mut calls, &mir, growth, &mut resolver);
        let is_optimised: bool = members().any(|unit| unit.is_optimised);
        let mut analysis: Self = Self {
            destructors: graph::types_with_destructors(&sources),
            workspace,
            units,
            sources,
            definitions,
            mir,
            findings: Vec::new(),
            accepted: 0,
            unused_entries: Vec::new(),
            growth,
        };
        analysis.find(
            &cycles::condense(&calls, |id| analysis.is_selected(id)),
            entries,
        );
        if !options.quiet {
            let (count, seconds): (usize, f64) =
                (calls.node_count(), start.elapsed().as_secs_f64());
            terminal::status(
                "Analysed",
                format_args!("{count} functions in {seconds:.2}s"),
            );
        }
        drop(calls);
        if is_optimised && !analysis.findings.is_empty() {
            analysis.measure(options)?;
        }
        let Self {
            findings,
            definitions,
            ..
        } = &mut analysis;
        findings.sort_by_cached_key(|finding| {
            let first: &Definition = &definitions[finding.worst().steps[0].0.definition];
            (
                Reverse(finding.worst().bytes),
                first.file.clone(),
                first.line,
                first.name.clone(),
            )
        });
        Ok(analysis)
    }

    fn find(&mut self, links: &Links, entries: Vec<Entry>) {
        let all: Vec<Finding> = cycles::findings(links, &self.definitions, |_| true);
        let mut accepted: HashSet<DefinitionId> = HashSet::new();
        for entry in entries {
            let is_match = |&id: &DefinitionId| -> bool {
                self.unit(id).package == Some(entry.package)
                    && entry.matches(&self.definitions[id].name, &self.path(id))
            };
            let members = all
                .iter()
                .flat_map(|finding| finding.members.iter().copied());
            let matched: Vec<DefinitionId> = members.filter(is_match).collect();
            if matched.is_empty() && self.workspace.packages[entry.package].is_selected {
                self.unused_entries.push(entry);
            }
            accepted.extend(matched);
        }
        if accepted.is_empty() {
            self.findings = all;
            return;
        }
        self.findings = cycles::findings(links, &self.definitions, |id| !accepted.contains(&id));
        let left: Overlaps = Overlaps::of(self.findings.iter().map(|finding| &finding.members));
        let is_gone = |finding: &&Finding| -> bool {
            !left
                .meeting(&finding.members)
                .any(|it| self.findings[it].members.is_subset(&finding.members))
        };
        self.accepted = all.iter().filter(is_gone).count();
    }

    /// Replaces the sizes with those of the profile's own, optimised build.
    fn measure(&mut self, options: &CargoOptions) -> Result<()> {
        let optimised: Vec<Unit> = cargo::compile(&self.workspace, options, Mode::Optimised)?;
        let mut resolver: Resolver<'_> = Resolver {
            sources: &self.sources,
            units: &self.units,
            definitions: &mut self.definitions,
        };
        let calls: CallGraph =
            graph::of_instances(&optimised, &self.mir, self.growth, &mut resolver)?;
        let links: Links = cycles::condense(&calls, |_| true);
        cycles::measure(&mut self.findings, &links, &self.definitions);
        Ok(())
    }

    pub fn unit(&self, id: DefinitionId) -> &Unit {
        &self.units[self.definitions[id].unit]
    }

    fn is_selected(&self, id: DefinitionId) -> bool {
        (self.unit(id).package).is_some_and(|index| self.workspace.packages[index].is_selected)
    }

    /// The names from the crate down to a definition, without traits: `app::ast::Expr::clone`.
    pub fn path(&self, id: DefinitionId) -> String {
        let definition: &Definition = &self.definitions[id];
        let mut names: Vec<&str> = vec![&self.unit(id).crate_name];
        names.extend(
            definition
                .item()
                .into_iter()
                .flat_map(|item| self.sources.scope(item)),
        );
        if let Role::Closure(item) | Role::Derived(item, _) | Role::DropGlue(item) = definition.role
        {
            names.push(&self.sources[item].name);
        }
        names.extend(match definition.role {
            Role::DropGlue(_) => Some("drop"),
            _ => definition.name.rsplit("::").next(),
        });
        names.join("::")
    }
}

/// Whether the `tailwise` crate is in the build, with its `std` feature.
fn runtime_has_std(units: &[Unit]) -> bool {
    let mut runtimes = units.iter().filter(|unit| unit.crate_name == "tailwise");
    runtimes.any(|runtime| runtime.features.iter().any(|feature| feature == "std"))
}
