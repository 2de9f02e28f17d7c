//! Builds a workspace and analyses it: all that `check` and `fix` know.

mod accept_tables;
mod canary;
mod derives;

use std::ops::Deref;
use std::time::Instant;

use anyhow::Result;
use indicatif::ProgressBar;
use tailwise_analysis::accepted::Entry;
use tailwise_analysis::{Analysis, Settings};
use tailwise_program::cargo::{self, CargoOptions, Mode, Workspace};
use tailwise_program::model::{Program, Unit};
use tailwise_program::{load, terminal, units};

pub use derives::{SERDE_DERIVES, STD_DERIVES, StandardDerive, StandardDerives};

/// What counts as a finding.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Scope {
    /// The stack that must be enough, in bytes or with a unit such as KiB [default: 2MiB, on wasm 1MiB]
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
        let mut accepted: Vec<Entry> = accept_tables::of_workspace(&workspace)?;
        let compile = |mode: Mode| -> Result<Vec<Unit>> {
            let mut units: Vec<Unit> = cargo::compile(&workspace, options, mode)?;
            adapt(&mut units, mode)?;
            Ok(units)
        };
        let units: Vec<Unit> = compile(Mode::Calls)?;
        canary::confirm(&workspace, &units, options)?;
        accepted.extend(accept_tables::of_dependencies(&units));
        let is_optimised: bool = units
            .iter()
            .any(|it| it.package.is_some() && it.is_optimised);
        let optimised: Option<Vec<Unit>> =
            is_optimised.then(|| compile(Mode::Optimised)).transpose()?;
        Self::of_build(workspace, units, optimised, accepted, options, scope)
    }

    fn of_build(
        workspace: Workspace,
        units: Vec<Unit>,
        optimised: Option<Vec<Unit>>,
        accepted: Vec<Entry>,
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
            accepted,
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
