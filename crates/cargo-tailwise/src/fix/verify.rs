//! Writes a plan, builds it in several configurations, and tells which of its edits do not compile,
//! or might not where no build has looked.

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Stdio;

use anyhow::{Result, bail};
use cargo_metadata::diagnostic::Diagnostic;
use tailwise_program::cargo::CargoOptions;
use tailwise_program::cargo::reports::is_error;
use tailwise_program::source::Builds;
use tailwise_syntax::Lowering;

use super::builds::{Build, Builder, Configuration, Depth, Extent};
use super::edit::EditedFiles;
use super::files::{Changes, Transaction};
use super::manifest::Manifests;
use super::runtime::{self, RuntimeOptions};
use super::trials::{Breakage, Trials};
use super::{blame, tidy};
use crate::checked::Checked;
use crate::repair::{Change, Repair, Unseen};

/// Repairs that are at fault, each with what follows "which" in a message about it.
pub(super) type Refusals<'p> = Vec<(&'p Repair, String)>;

pub(super) struct Verifier<'a> {
    analysis: &'a Checked,
    runtime: &'a RuntimeOptions,
    trials: Trials<'a>,
    manifests: Manifests<'a>,
}

impl<'a> Verifier<'a> {
    pub fn new(
        analysis: &'a Checked,
        options: &'a CargoOptions,
        runtime: &'a RuntimeOptions,
        transaction: &'a Transaction,
    ) -> Self {
        Self {
            analysis,
            runtime,
            trials: Trials::new(
                Builder {
                    analysis,
                    options,
                    runtime,
                },
                transaction,
            ),
            manifests: Manifests::new(analysis, runtime),
        }
    }

    /// Leaves `plan` on disk if it compiles. Otherwise returns repairs at fault.
    pub fn apply<'p>(&mut self, plan: &'p [Repair]) -> Result<Refusals<'p>> {
        let configurations: Vec<Configuration> =
            self.trials.builder.configurations(&self.extent(plan));
        let changes: Changes = self.changes(plan, plan.len())?;
        let refused: Refusals<'p> = self.refusals(plan, &changes, configurations[0])?;
        if !refused.is_empty() {
            return Ok(refused);
        }
        // That build has shown the unused imports. Another configuration may still need one.
        let warnings: Vec<Diagnostic> =
            (self.trials.passed.messages.drain(..).map(|it| it.2)).collect();
        let shorter: Changes = tidy::without_unused_imports(
            self.analysis,
            plan,
            self.runtime,
            &warnings,
            changes.clone(),
        );
        let mut is_shorter: bool = shorter != changes;
        for &configuration in &configurations {
            is_shorter = is_shorter && self.attempt(plan, &shorter, configuration)?.is_none();
        }
        let changes: Changes = if is_shorter { shorter } else { changes };

        let (slow, quick): (Vec<Configuration>, Vec<Configuration>) = (configurations.iter())
            .partition(|it| matches!(it.depth, Depth::Code | Depth::DocTests));
        let mut seen: Builds = Builds::default();
        for configuration in quick {
            let refused: Refusals<'p> = self.refusals(plan, &changes, configuration)?;
            if !refused.is_empty() {
                return Ok(refused);
            }
            for (file, cfgs) in self.trials.passed.files.drain() {
                seen.entry(file).or_default().extend(cfgs);
            }
        }
        let mut refused: Refusals<'p> = untested(self.analysis, plan, seen);
        for configuration in slow {
            if refused.is_empty() && !is_shorter {
                refused = self.refusals(plan, &changes, configuration)?;
            }
        }
        if refused.is_empty() {
            (self.trials.transaction).set(tidy::formatted(self.analysis, changes))?;
        }
        Ok(refused)
    }

    fn refusals<'p>(
        &mut self,
        plan: &'p [Repair],
        changes: &Changes,
        configuration: Configuration,
    ) -> Result<Refusals<'p>> {
        let Some(breakage) = self.attempt(plan, changes, configuration)? else {
            return Ok(Vec::new());
        };
        let difference: &str = configuration.difference();
        let edits: EditedFiles<'_> = EditedFiles::new(self.analysis, plan, self.runtime);
        let mut blamed: BTreeMap<usize, String> = BTreeMap::new();
        for error in &breakage.errors {
            if let Some(index) = blame::culprit(self.analysis, error, plan, &edits) {
                (blamed.entry(index)).or_insert_with(|| blame::reason(Some(error), difference));
            }
        }
        if blamed.is_empty() {
            let (index, breakage): (usize, Breakage) =
                self.bisect(plan, breakage, configuration)?;
            let reason: String = match breakage.doc_test {
                Some(test) => format!("stops the doc test `{test}` from compiling{difference}"),
                None => blame::reason(breakage.errors.first(), difference),
            };
            blamed.insert(index, reason);
        }
        Ok((blamed.into_iter())
            .map(|(index, reason)| (&plan[index], reason))
            .collect())
    }

    /// The manifests of `plan`, and its first `count` repairs.
    fn changes(&self, plan: &[Repair], count: usize) -> Result<Changes> {
        let mut changes: Changes = self.manifests.changes(plan, count)?;
        changes.extend(EditedFiles::new(self.analysis, &plan[..count], self.runtime).changes());
        Ok(changes)
    }

    fn extent(&self, plan: &[Repair]) -> Extent<'a> {
        Extent {
            homes: plan
                .iter()
                .map(|it| runtime::home(self.analysis, it.item))
                .collect(),
            reaches_tests: plan.iter().any(|it| it.change.restricts_type()),
            needs_code: plan
                .iter()
                .any(|it| it.change == Change::Attribute(Lowering::Tailrec)),
        }
    }

    fn attempt(
        &mut self,
        plan: &[Repair],
        changes: &Changes,
        configuration: Configuration,
    ) -> Result<Option<Breakage>> {
        self.trials
            .attempt(&self.extent(plan).packages(), changes, configuration)
    }

    /// The first repair with which the build fails, and how.
    fn bisect(
        &mut self,
        plan: &[Repair],
        mut breakage: Breakage,
        configuration: Configuration,
    ) -> Result<(usize, Breakage)> {
        let mut failing: Range<usize> = 0..plan.len();
        while !failing.is_empty() {
            let middle: usize = failing.start.midpoint(failing.end);
            match self.attempt(plan, &self.changes(plan, middle)?, configuration)? {
                Some(found) => (breakage, failing.end) = (found, middle),
                None => failing.start = middle + 1,
            }
        }
        let Some(index) = failing.end.checked_sub(1) else {
            self.trials.transaction.set(self.changes(plan, 0)?)?;
            let build: Build = self.trials.builder.build(
                &self.extent(plan).packages(),
                configuration,
                Stdio::inherit(),
            )?;
            for (_, _, error) in build.messages.into_iter().filter(|it| is_error(&it.2)) {
                anstream::eprint!("{}", error.rendered.unwrap_or_default());
            }
            let difference: &str = configuration.difference();
            bail!(
                "the build fails{difference} once `tailwise` is a dependency, so nothing was fixed"
            );
        };
        Ok((index, breakage))
    }
}

/// The repairs that could break code which is in none of the builds that have `seen` the plan.
fn untested<'p>(analysis: &Checked, plan: &'p [Repair], seen: Builds) -> Refusals<'p> {
    let unseen: Unseen<'_> = Unseen::new(analysis, seen);
    let refusal = |repair: &'p Repair| -> Option<(&Repair, String)> {
        let place: String = unseen.at_risk_from(repair)?;
        Some((
            repair,
            format!("could break the code at {place} that `fix` does not build"),
        ))
    };
    plan.iter().filter_map(refusal).collect()
}
