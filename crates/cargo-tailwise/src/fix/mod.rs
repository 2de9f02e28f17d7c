//! `cargo tailwise fix`: makes the planned edits, and keeps those that compile and help.
//!
//! A round plans, writes, builds and checks again, and starts over without each edit that has failed.
//! Rounds follow one another until a plan is empty, so a second run finds nothing to do.

mod blame;
mod builds;
mod derives;
mod edit;
mod files;
mod journal;
mod limit;
mod manifest;
mod origin;
mod publishing;
mod runtime;
mod tidy;
mod trials;
mod vcs;
mod verify;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use tailwise_program::cargo::{CargoOptions, Workspace};
use tailwise_program::{terminal, units};

use crate::check::{self, ReportOptions};
use crate::checked::Checked;
use crate::repair::{self, Limits, Repair, RepairKey};
use edit::EditedFiles;
use files::{Changes, Transaction};
use limit::LimitOptions;
use manifest::Manifests;
use publishing::Lock;
use runtime::RuntimeOptions;
use vcs::VcsOptions;
use verify::{Refusals, Verifier};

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
    limit: LimitOptions,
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
    /// Exits with 1 if findings are left.
    pub fn run(self) -> Result<ExitCode> {
        let transaction: Transaction = Transaction::begin(&Workspace::load(&self.cargo)?.root)?;
        // That may have restored the manifests.
        let workspace: Workspace = Workspace::load(&self.cargo)?;
        // The build may write `Cargo.lock`, so the working tree is judged before it.
        let tree_is_safe: Result<()> = self.vcs.check(&workspace.root);
        if let Some(levels) = self.limit.levels {
            return self.write_limit(levels, transaction, tree_is_safe);
        }
        let lock: Lock = Lock::read(&workspace.root);
        let mut analysis: Checked = self.analyse(&workspace, &[])?;
        let mut limits: Limits = self.limits(&workspace);
        let plan: Vec<Repair> = repair::plan(&analysis, &limits);
        if self.diff {
            transaction.commit()?;
            return self.show_diff(&analysis, &plan, &limits);
        }
        // The lock file is now up to date, and each attempt starts from that.
        transaction.keep();
        if !plan.is_empty() {
            tree_is_safe?;
            // A package that cannot take the dependency ends the run before any edit.
            let manifests: Changes =
                Manifests::new(&analysis, &self.runtime).changes(&plan, plan.len())?;
            if self.runtime.behind.is_some() {
                lock.must_hold(&workspace.root, manifests, &self.cargo, &transaction)?;
            }
            publishing::warn(&analysis, &plan, &self.runtime);
        }
        let mut done: Vec<(RepairKey, String)> = Vec::new();
        while let Some((plan, after)) = self.round(&analysis, &mut limits, &transaction)? {
            transaction.keep();
            for repair in &plan {
                let path: String = analysis
                    .workspace
                    .relative(&analysis.sources.file_of(repair.item).path);
                done.push((
                    repair.key(&analysis),
                    format!("{path}: {}", repair.describe(&analysis)),
                ));
            }
            // No edit is made twice, so the rounds end.
            for repair in repair::plan(&after, &limits) {
                if done.iter().any(|(key, _)| *key == repair.key(&after)) {
                    limits
                        .refused
                        .insert(repair.key(&after), "is there already".to_owned());
                }
            }
            analysis = after;
        }
        transaction.commit()?;
        for (_, text) in done {
            self.status("Fixed", text);
        }
        check::report(&analysis, &limits, &self.report)
    }

    fn limits(&self, workspace: &Workspace) -> Limits {
        let is_gated = |&index: &usize| {
            self.runtime
                .gate(&workspace.packages[index].manifest)
                .is_some()
        };
        Limits {
            gated: (0..workspace.packages.len()).filter(is_gated).collect(),
            ..Limits::new(self.breaking)
        }
    }

    fn analyse(&self, workspace: &Workspace, edited: &[usize]) -> Result<Checked> {
        Checked::run_with(
            &self.runtime.opened(&self.cargo, workspace, edited),
            &self.report.scope,
        )
    }

    /// Leaves a plan on disk that compiles and helps, and returns it with the analysis that follows.
    fn round(
        &self,
        before: &Checked,
        limits: &mut Limits,
        transaction: &Transaction,
    ) -> Result<Option<(Vec<Repair>, Checked)>> {
        let mut verifier: Verifier<'_> =
            Verifier::new(before, &self.cargo, &self.runtime, transaction);
        loop {
            let plan: Vec<Repair> = repair::plan(before, limits);
            if plan.is_empty() {
                return transaction.set(Changes::new()).map(|()| None);
            }
            let mut refused: Refusals<'_> = self.outside_git(before, &plan);
            if refused.is_empty() {
                self.status("Trying", units::counted(plan.len(), "edit"));
                refused = verifier.apply(&plan)?;
            }
            if refused.is_empty() {
                let edited: Vec<usize> = plan
                    .iter()
                    .map(|it| runtime::home(before, it.item).1)
                    .collect();
                let after: Checked = self.analyse(&before.workspace, &edited)?;
                let useless = repair::ineffective(before, &after, &plan).into_iter();
                refused.extend(useless.map(|repair| (repair, "does not end the cycle".to_owned())));
                if refused.is_empty() {
                    return Ok(Some((plan, after)));
                }
            }
            for (repair, reason) in refused {
                self.status(
                    "Leaving out",
                    format!("{}, which {reason}", repair.describe(before)),
                );
                limits.refused.insert(repair.key(before), reason);
            }
        }
    }

    /// The repairs in files whose edits git could not undo.
    fn outside_git<'p>(&self, analysis: &Checked, plan: &'p [Repair]) -> Refusals<'p> {
        let mut objections: BTreeMap<&Path, Option<String>> = BTreeMap::new();
        let refusal = |repair: &'p Repair| -> Option<(&Repair, String)> {
            let package = &analysis.workspace.packages[runtime::home(analysis, repair.item).1];
            let mut files = [
                &analysis.sources.file_of(repair.item).path,
                package.manifest_path(),
            ]
            .into_iter();
            let cause: String = files.find_map(|it| {
                objections
                    .entry(it)
                    .or_insert_with(|| self.vcs.objection(it))
                    .clone()
            })?;
            Some((repair, format!("needs `--allow-no-vcs`, since {cause}")))
        };
        plan.iter().filter_map(refusal).collect()
    }

    fn show_diff(&self, analysis: &Checked, plan: &[Repair], limits: &Limits) -> Result<ExitCode> {
        let mut changes: Changes = EditedFiles::new(analysis, plan, &self.runtime).changes();
        publishing::warn(analysis, plan, &self.runtime);
        match Manifests::new(analysis, &self.runtime).changes(plan, plan.len()) {
            Ok(manifests) => changes.extend(manifests),
            Err(error) => terminal::warning(format_args!("{error:#}")),
        }
        for (path, change) in tidy::formatted(analysis, changes) {
            terminal::print_verbatim(change.diff(&analysis.workspace.relative(&path)))?;
        }
        let left: Vec<bool> = repair::left_over(analysis, plan);
        for ((finding, suggestion), _) in repair::suggestions(analysis, plan, limits)
            .zip(&left)
            .filter(|it| *it.1)
        {
            let name: &str = &analysis.definitions[finding.worst().steps[0].0.definition].name;
            terminal::warning(format_args!(
                "a finding for `{name}` would be left: {suggestion}"
            ));
        }
        Ok(ExitCode::from(u8::from(left.contains(&true))))
    }

    fn status(&self, verb: &str, text: String) {
        if !self.cargo.quiet {
            terminal::status(verb, text);
        }
    }
}
