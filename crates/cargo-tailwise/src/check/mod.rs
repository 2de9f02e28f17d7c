//! `cargo tailwise check`: lists the cycles that can overflow the stack.

mod human;
mod json;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use crate::analysis::Analysis;
use crate::cargo::CargoOptions;
use crate::cycles::{Finding, Route};
use crate::graph::{DefinitionId, Means, Role};
use crate::repair::{self, Limits, Repair};
use crate::source::ItemId;
use crate::{terminal, units};

/// The arguments of `check`.
#[derive(Debug, clap::Args)]
pub struct Check {
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    cargo: CargoOptions,
}

/// How findings are shown.
#[derive(Debug, clap::Args)]
pub(crate) struct ReportOptions {
    /// The stack that depths are predicted for, in bytes or with a unit such as KiB or MiB
    #[arg(long, value_name = "SIZE", default_value = "2MiB", value_parser = units::parse_size)]
    stack_size: u64,
    /// How to print the findings
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

impl Check {
    /// Exits with 1 if there are findings.
    pub fn run(self) -> Result<ExitCode> {
        report(
            &Analysis::run(&self.cargo)?,
            &Limits::new(true),
            &self.report,
        )
    }
}

/// A finding, with all that both formats say about it.
struct Report<'a> {
    analysis: &'a Analysis,
    finding: &'a Finding,
    stack_size: u64,
    suggestion: String,
}

/// Prints the findings, with the repairs that `limits` allow, and returns the exit code.
pub(crate) fn report(
    analysis: &Analysis,
    limits: &Limits,
    options: &ReportOptions,
) -> Result<ExitCode> {
    let plan: Vec<Repair> = repair::plan(analysis, limits);
    for (finding, suggestion) in repair::suggestions(analysis, &plan, limits) {
        let report: Report<'_> = Report {
            analysis,
            finding,
            stack_size: options.stack_size,
            suggestion,
        };
        terminal::print(match options.message_format {
            Format::Human => human::finding(&report),
            Format::Json => json::finding(&report)?,
        })?;
    }
    for entry in &analysis.unused_entries {
        let manifest: &Path = analysis.workspace.packages[entry.package].manifest_path();
        terminal::warning(format_args!(
            "the accepted recursion `{}` in {} matches nothing on an unprotected cycle",
            entry.pattern,
            analysis.workspace.relative(manifest)
        ));
    }
    if options.message_format == Format::Human {
        terminal::print(human::summary(analysis, &plan))?;
    }
    Ok(ExitCode::from(u8::from(!analysis.findings.is_empty())))
}

impl Report<'_> {
    /// What sort of recursion the worst route is.
    fn kind(&self) -> &'static str {
        let route: &Route = self.finding.worst();
        let roles = || {
            (route.steps.iter())
                .map(|(member, _)| &self.analysis.definitions[member.definition].role)
        };
        let is_async = |&id: &DefinitionId| -> bool { self.analysis.definitions[id].is_async };
        let functions: usize = (route.members().into_iter())
            .filter(|&id| !self.analysis.definitions[id].is_closure())
            .count();
        match route.steps.iter().map(|(_, link)| link.means).max() {
            _ if route.members().iter().any(is_async) => "async",
            _ if route.steps.iter().any(|(member, _)| member.is_drop) => "drop",
            _ if roles().all(|role| matches!(role, Role::Derived(..))) => "derive",
            Some(Means::Pointer) => "function-pointer",
            Some(Means::Object) => "trait-object",
            Some(Means::Format) => "format",
            _ if functions > 1 => "mutual",
            _ if route.members().len() > 1 => "closure",
            _ => "direct",
        }
    }

    /// The type whose hand-written `Drop` may already keep this drop shallow.
    fn destructor(&self) -> Option<ItemId> {
        self.finding.worst().members().into_iter().find_map(|id| {
            match self.analysis.definitions[id].role {
                Role::DropGlue(item) => self.analysis.destructors.get(&item).copied(),
                _ => None,
            }
        })
    }

    fn is_certain(&self) -> bool {
        self.finding.worst().is_certain() && self.destructor().is_none()
    }
}
