//! Builds a workspace and analyses it: all that `check` and `fix` know.

mod canary;
mod derives;
mod settings;

use std::ops::Deref;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use indicatif::ProgressBar;
use tailwise_analysis::{Analysis, Settings};
use tailwise_program::cargo::{self, CargoOptions, Mode, Workspace};
use tailwise_program::model::{Program, Unit};
use tailwise_program::{load, terminal, units};

pub use derives::{SERDE_DERIVES, STD_DERIVES, StandardDerive, StandardDerives};

use settings::Manifests;

/// What counts as a finding.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Scope {
    /// The size of each stack that the program gives none, in bytes or with a unit such as KiB [default: 2MiB, on wasm 1MiB]
    #[arg(long, value_name = "SIZE", value_parser = units::parse_size)]
    pub stack_size: Option<u64>,
    /// Leave out the cycles that have no member in a selected package
    #[arg(long)]
    pub no_deps: bool,
    #[arg(skip)]
    pub is_untrusted: bool,
    #[arg(skip)]
    pub lists_all: bool,
    #[arg(skip)]
    pub trusts_callers: bool,
    #[arg(skip)]
    pub surveys_stacks: bool,
}

/// An [`Analysis`], with what only cargo and rustc can add to it.
#[derive(Debug)]
pub struct Checked {
    pub workspace: Workspace,
    pub derives: StandardDerives,
    analysis: Analysis,
}

impl Deref for Checked {
    type Target = Analysis;

    fn deref(&self) -> &Analysis {
        &self.analysis
    }
}

impl Checked {
    /// A unit of the package whose folder has this file.
    pub fn unit_with(&self, file: &Path) -> Option<&Unit> {
        let holders = self
            .units
            .iter()
            .filter(|it| it.manifest.parent().is_some_and(|it| file.starts_with(it)));
        holders.max_by_key(|it| it.manifest.components().count())
    }

    /// The path of a dependency's file, from the folder that has its package.
    pub fn file_name(&self, file: &Path) -> String {
        if self.sources.file_at(file).is_some() {
            return self.workspace.relative(file);
        }
        let package: Option<&Path> = self.unit_with(file).and_then(|it| it.manifest.parent());
        let name: Option<&Path> = package
            .or(file.ancestors().find(|it| it.ends_with("library")))
            .and_then(|it| file.strip_prefix(it.parent()?).ok());
        name.unwrap_or(file).display().to_string()
    }

    pub fn run_with(options: &CargoOptions, scope: &Scope) -> Result<Self> {
        Self::adapted(Workspace::load(options)?, options, scope, |_, _| Ok(()))
    }

    /// `adapt` can put something else in the place of the units of each build.
    pub fn adapted(
        workspace: Workspace,
        options: &CargoOptions,
        scope: &Scope,
        adapt: impl Fn(&mut [Unit], Mode) -> Result<()>,
    ) -> Result<Self> {
        let mut manifests: Manifests = settings::of_workspace(&workspace)?;
        let compile = |mode: Mode| -> Result<Vec<Unit>> {
            let mut units: Vec<Unit> = cargo::compile(&workspace, options, mode)?;
            adapt(&mut units, mode)?;
            Ok(units)
        };
        let units: Vec<Unit> = compile(Mode::Calls)?;
        canary::confirm(&workspace, &units, options)?;
        manifests.accepted.extend(settings::of_dependencies(&units));
        let is_optimised: bool = units
            .iter()
            .any(|it| it.package.is_some() && it.is_optimised);
        let optimised: Option<Vec<Unit>> =
            is_optimised.then(|| compile(Mode::Optimised)).transpose()?;
        Self::of_build(workspace, units, optimised, manifests, options, scope)
    }

    fn of_build(
        workspace: Workspace,
        units: Vec<Unit>,
        optimised: Option<Vec<Unit>>,
        manifests: Manifests,
        options: &CargoOptions,
        scope: &Scope,
    ) -> Result<Self> {
        let start: Instant = Instant::now();
        let progress: ProgressBar = terminal::progress("Analysing", 2, options.quiet);
        progress.set_message("the compiler's output");
        let program: Program = load::program(units, optimised.as_deref(), &workspace.root)?;
        progress.inc(1);
        progress.set_message("the calls");
        let settings: Settings = Settings {
            stack_size: scope.stack_size,
            with_dependencies: !scope.no_deps,
            accepted: manifests.accepted,
            packages: manifests.packages,
            surveys_stacks: scope.surveys_stacks,
            is_untrusted: scope.is_untrusted,
            lists_all: scope.lists_all,
            trusts_callers: scope.trusts_callers,
        };
        let analysis: Analysis = Analysis::of(program, settings)?;
        let derives: StandardDerives = StandardDerives::of(&analysis)?;
        drop(progress);
        if !options.quiet {
            let count: String = units::counted(analysis.calls.node_count(), "function");
            let seconds: f64 = start.elapsed().as_secs_f64();
            terminal::status("Analysed", format_args!("{count} in {seconds:.2}s"));
        }
        Ok(Self {
            workspace,
            derives,
            analysis,
        })
    }
}
