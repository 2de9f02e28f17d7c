//! `cargo tailwise fix`: makes the planned edits, and keeps those that compile and help.

mod edit;
mod files;
mod manifest;
mod vcs;
mod verify;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::analysis::Analysis;
use crate::cargo::{CargoOptions, Workspace};
use crate::check::{self, ReportOptions};
use crate::graph::{Definition, DefinitionId};
use crate::repair::{self, Limits, Repair};
use crate::{cycles, terminal, units};
use edit::EditedFiles;
use files::Transaction;
use manifest::{Dependencies, RuntimeOptions};
use vcs::VcsOptions;
use verify::Verifier;

/// The arguments of `fix`.
#[derive(Debug, clap::Args)]
pub struct Fix {
    /// Show the edits and write nothing
    #[arg(long)]
    diff: bool,
    /// Also make edits that can break the crate's users
    #[arg(long)]
    breaking: bool,
    #[command(flatten)]
    runtime: RuntimeOptions,
    #[command(flatten)]
    vcs: VcsOptions,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    cargo: CargoOptions,
}

impl Fix {
    /// Exits with 1 if cycles are left.
    pub fn run(self) -> Result<ExitCode> {
        // The build may write `Cargo.lock`, so the working tree is judged before it.
        let tree_is_safe: Result<()> = self.vcs.check(&Workspace::load(&self.cargo)?.root);
        let before: Analysis = Analysis::run_with(&self.cargo, &self.report.scope)?;
        let mut limits: Limits = Limits::new(self.breaking);
        let plan: Vec<Repair> = repair::plan(&before, &limits);
        let dependencies: Dependencies<'_> = Dependencies::new(&before, &self.runtime);
        if self.diff {
            return show_diff(&before, &plan, &limits, &dependencies);
        }
        if plan.is_empty() {
            return check::report(&before, &limits, &self.report);
        }
        tree_is_safe?;
        let transaction: Transaction =
            Transaction::begin(before.workspace.root.join("Cargo.lock"))?;
        let mut verifier: Verifier<'_> =
            Verifier::new(&before, &self.cargo, &dependencies, &transaction);
        let (plan, after): (Vec<Repair>, Analysis) = loop {
            let plan: Vec<Repair> = repair::plan(&before, &limits);
            self.status("Trying", units::counted(plan.len(), "edit"));
            let mut refused: Vec<(&Repair, String)> = verifier.apply(&plan)?;
            if refused.is_empty() {
                let after: Analysis = Analysis::run_with(&self.cargo, &self.report.scope)?;
                refused = without_effect(&before, &after, &plan);
                if refused.is_empty() {
                    break (plan, after);
                }
            }
            for (repair, reason) in refused {
                self.status(
                    "Taking back",
                    format!("{}, which {reason}", repair.describe(&before)),
                );
                limits.refused.insert(repair.key(&before), reason);
            }
        };
        transaction.commit();
        for repair in &plan {
            let path: String = before
                .workspace
                .relative(&before.sources.file_of(repair.item).path);
            self.status("Fixed", format!("{path}: {}", repair.describe(&before)));
        }
        check::report(&after, &limits, &self.report)
    }

    fn status(&self, verb: &str, text: String) {
        if !self.cargo.quiet {
            terminal::status(verb, text);
        }
    }
}

/// The repairs that compiled, but whose members are still on a cycle.
fn without_effect<'a>(
    before: &Analysis,
    after: &Analysis,
    plan: &'a [Repair],
) -> Vec<(&'a Repair, String)> {
    let key = |analysis: &Analysis, id: DefinitionId| -> (PathBuf, String, String) {
        let definition: &Definition = &analysis.definitions[id];
        (
            definition.file.clone(),
            definition.name.clone(),
            analysis.path(id),
        )
    };
    let left: HashSet<(PathBuf, String, String)> = (after.findings.iter())
        .flat_map(|finding| finding.members.iter().map(|&id| key(after, id)))
        .collect();
    (plan.iter())
        .filter(|repair| {
            repair
                .protects
                .iter()
                .any(|&id| left.contains(&key(before, id)))
        })
        .map(|repair| (repair, "does not end the cycle".to_owned()))
        .collect()
}

fn show_diff(
    analysis: &Analysis,
    plan: &[Repair],
    limits: &Limits,
    dependencies: &Dependencies<'_>,
) -> Result<ExitCode> {
    let mut changes: BTreeMap<PathBuf, files::Change> =
        EditedFiles::new(analysis, plan, dependencies).changes();
    match dependencies.manifests(plan) {
        Ok(manifests) => changes.extend(manifests),
        Err(error) => terminal::warning(format_args!("{error:#}")),
    }
    for (path, change) in &changes {
        terminal::print_verbatim(change.diff(&analysis.workspace.relative(path)))?;
    }
    let protected: HashSet<&DefinitionId> =
        plan.iter().flat_map(|repair| &repair.protects).collect();
    let is_open = |id: DefinitionId| !protected.contains(&id);
    let mut is_complete: bool = true;
    for (finding, suggestion) in repair::suggestions(analysis, plan, limits) {
        if !cycles::groups(&finding.links, is_open).is_empty() {
            let name: &str = &analysis.definitions[finding.worst().steps[0].0.definition].name;

            terminal::warning(format_args!(
                "a cycle of `{name}` would be left: {suggestion}"
            ));
            is_complete = false;
        }
    }
    Ok(ExitCode::from(u8::from(!is_complete)))
}
