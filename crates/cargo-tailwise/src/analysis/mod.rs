//! Everything that `check` and `fix` know about a workspace: build, graph, findings.

mod canary;
mod derives;
mod findings;

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use cargo_metadata::cargo_platform::Cfg;
use indicatif::ProgressBar;

use crate::accepted::{self, Entry};
use crate::cargo::{self, CargoOptions, Mode, Unit, Workspace};
use crate::cycles::{self, Finding, Reach};
use crate::graph::{
    self, CallGraph, Definition, DefinitionId, Definitions, Growth, Mir, Resolver, Role,
};
use crate::source::{ItemId, Sources};
use crate::{terminal, units};
pub use derives::{SERDE_DERIVES, StandardDerive, StandardDerives};

/// The stack of a thread that std spawns.
const THREAD_STACK: u64 = 2 << 20;
/// What the linker gives a wasm module.
const WASM_STACK: u64 = 1 << 20;

/// What counts as a finding.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Scope {
    /// The stack that must be enough, in bytes or with a unit such as KiB [default: 2MiB, on wasm 1MiB]
    #[arg(long, value_name = "SIZE", value_parser = units::parse_size)]
    pub stack_size: Option<u64>,
    /// Leave out the cycles that have no member in a selected package
    #[arg(long)]
    pub no_deps: bool,
}

#[derive(Debug)]
pub struct Analysis {
    pub workspace: Workspace,
    pub units: Vec<Unit>,
    pub sources: Sources,
    pub definitions: Definitions,
    pub mir: Mir,
    /// The whole program, without optimisation.
    pub calls: CallGraph,
    pub reach: Reach,
    pub stack_size: u64,
    pub with_dependencies: bool,
    pub is_wasm: bool,
    /// What is neither protected nor accepted, the shallowest first.
    pub findings: Vec<Finding>,
    pub passed: Passed,
    pub growth: Growth,
    /// For each type that a hand-written `Drop` can take apart, the type with that `Drop`.
    pub destructors: HashMap<ItemId, ItemId>,
    pub derives: StandardDerives,
}

/// What is no finding, but worth a word.
#[derive(Debug, Default)]
pub struct Passed {
    /// How many more findings there would be without the `accept` tables.
    pub accepted: usize,
    /// How many more without the `limit`s that fit, where the stack cannot grow.
    pub limited: usize,
    /// How many cycles run on the large stack alone.
    pub sheltered: usize,
    /// The bytes of the largest level among those.
    pub largest_sheltered: Option<u64>,
    /// The selected packages' entries that match no member of a finding.
    pub unused_entries: Vec<Entry>,
    /// Those whose `depth` could not be checked, since a level has no size.
    pub unmeasured_entries: Vec<Entry>,
}

impl Analysis {
    pub fn run_with(options: &CargoOptions, scope: &Scope) -> Result<Self> {
        let workspace: Workspace = Workspace::load(options)?;
        let entries: Vec<Entry> = accepted::of_workspace(&workspace)?;
        let units: Vec<Unit> = cargo::compile(&workspace, options, Mode::Calls)?;
        canary::confirm(&workspace, &units, options)?;
        Self::of_build(workspace, units, entries, options, scope)
    }

    fn of_build(
        workspace: Workspace,
        units: Vec<Unit>,
        entries: Vec<Entry>,
        options: &CargoOptions,
        scope: &Scope,
    ) -> Result<Self> {
        let members = || units.iter().filter(|unit| unit.package.is_some());
        // Only the profile's own build tells the size of its frames.
        let optimised: Option<Vec<Unit>> = (members().any(|unit| unit.is_optimised))
            .then(|| cargo::compile(&workspace, options, Mode::Optimised))
            .transpose()?;
        let start: Instant = Instant::now();
        let progress: ProgressBar = terminal::progress("Analysing", 5, options.quiet);
        let step = |text: &'static str| {
            progress.set_message(text);
            progress.inc(1);
        };

        step("the source");
        let sources: Sources = Sources::load(&units, &workspace.root)?;
        let mut definitions: Definitions = Definitions::default();
        let mut resolver: Resolver<'_> = Resolver {
            sources: &sources,
            units: &units,
            definitions: &mut definitions,
        };
        let (mut target_grows, mut is_wasm): (bool, bool) = (true, false);
        for unit in members() {
            let cfg: Vec<Cfg> = unit.record()?.cfg();
            target_grows &= graph::target_grows(&cfg);
            is_wasm |= cfg
                .iter()
                .any(|each| each.to_string() == "target_family = \"wasm\"");
        }
        let growth: Growth = Growth {
            on_target: target_grows,
            with_runtime: target_grows && runtime_has_std(&units),
        };
        step("generic functions");
        let mir: Mir = Mir::load(&mut resolver)?;
        step("compiled functions");
        let is_selected = |unit: &Unit| -> bool { is_selected(&workspace, unit) };
        let mut calls: CallGraph = graph::of_instances(&units, &mir, growth, &mut resolver)?;
        graph::confirm(&calls, &mir, &resolver)?;
        graph::add_generics(&mut calls, &mir, growth, &mut resolver);
        graph::mark_entries(&mut calls, &resolver, is_selected);
        step("optimised functions");
        let mut optimised: Option<CallGraph> = optimised
            .map(|units| graph::of_instances(&units, &mir, growth, &mut resolver))
            .transpose()?;
        if let Some(calls) = &mut optimised {
            graph::mark_entries(calls, &resolver, is_selected);
        }

        step("cycles");
        let mut analysis: Self = Self {
            destructors: graph::types_with_destructors(&sources),
            reach: Reach::of(&calls),
            stack_size: (scope.stack_size).unwrap_or(if is_wasm {
                WASM_STACK
            } else {
                THREAD_STACK
            }),
            with_dependencies: !scope.no_deps,
            derives: StandardDerives::default(),
            findings: Vec::new(),
            passed: Passed::default(),
            workspace,
            units,
            sources,
            definitions,
            mir,
            calls,
            is_wasm,
            growth,
        };
        analysis.find(entries, optimised.as_ref());
        analysis.derives = StandardDerives::of(&analysis)?;
        drop(progress);
        if !options.quiet {
            let count: String = units::counted(analysis.calls.node_count(), "function");
            let seconds: f64 = start.elapsed().as_secs_f64();
            terminal::status("Analysed", format_args!("{count} in {seconds:.2}s"));
        }
        Ok(analysis)
    }

    pub fn unit(&self, id: DefinitionId) -> &Unit {
        &self.units[self.definitions[id].unit]
    }

    /// Whether it is written in a selected package.
    pub fn is_selected(&self, id: DefinitionId) -> bool {
        self.definitions[id].foreign_path.is_none() && is_selected(&self.workspace, self.unit(id))
    }

    pub fn is_std(&self, id: DefinitionId) -> bool {
        cycles::is_std(&self.definitions[id], &self.units)
    }

    /// The name of the package that it is written in, or `std`.
    pub fn package(&self, id: DefinitionId) -> &str {
        match self.is_std(id) {
            true => "std",
            false => &self.unit(id).package_name,
        }
    }

    /// The names from the crate down to a definition, without traits: `app::ast::Expr::clone`.
    pub fn path(&self, id: DefinitionId) -> String {
        let definition: &Definition = &self.definitions[id];
        if let Some(path) = &definition.foreign_path {
            return path.clone();
        }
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
        // Inside a macro the source has only variables, and the compiled name has their values.
        if let Some(variable) = names.iter().position(|name| name.starts_with('$')) {
            names.truncate(variable);
            let compiled = definition.name.split("::").map(without_trait);
            names.extend(
                compiled
                    .skip_while(|name| names.last() == Some(name))
                    .collect::<Vec<&str>>(),
            );
            return names.join("::");
        }
        names.extend(match definition.role {
            Role::DropGlue(_) => Some("drop"),
            _ => definition.name.rsplit("::").next(),
        });
        names.join("::")
    }
}

/// `Expr` for `<Expr as Clone>`.
fn without_trait(owner: &str) -> &str {
    let inside: Option<(&str, &str)> = owner.strip_prefix('<').and_then(|it| it.split_once(" as "));
    inside.map_or(owner, |(owner, _)| owner)
}

/// Whether the `tailwise` crate is in the build, with its `std` feature.
fn runtime_has_std(units: &[Unit]) -> bool {
    let mut runtimes = units.iter().filter(|unit| unit.crate_name == "tailwise");
    runtimes.any(|runtime| runtime.features.iter().any(|feature| feature == "std"))
}

fn is_selected(workspace: &Workspace, unit: &Unit) -> bool {
    (unit.package).is_some_and(|index| workspace.packages[index].is_selected)
}
