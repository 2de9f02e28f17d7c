//! Writes a plan, builds it in several configurations, and tells which of its edits do not compile,
//! or might not where no build has looked.

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Stdio;

use anyhow::{Result, bail};
use cargo_metadata::diagnostic::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::cargo::CargoOptions;
use tailwise_program::cargo::reports::is_error;
use tailwise_program::source::Builds;

use super::builds::{Build, Builder, Configuration, Depth, Features, Product};
use super::edit::EditedFiles;
use super::files::{Changes, Transaction};
use super::manifest::Manifests;
use super::runtime::RuntimeOptions;
use super::{blame, tidy};
use crate::checked::Checked;
use crate::repair::{Repair, Unseen};

/// Repairs that are at fault, each with what follows "which" in a message about it.
pub(super) type Refusals<'p> = Vec<(&'p Repair, String)>;

pub(super) struct Verifier<'a> {
    analysis: &'a Checked,
    runtime: &'a RuntimeOptions,
    builder: Builder<'a>,
    transaction: &'a Transaction,
    manifests: Manifests<'a>,
    /// The builds with no edit. One is only needed once its configuration fails.
    baselines: FxHashMap<Configuration, Build>,
    /// The last build that broke nothing.
    passed: Build,
}

/// What compiled before some edits, and does not with them.
#[derive(Default)]
struct Breakage {
    errors: Vec<Diagnostic>,
    /// rustdoc only names the test.
    doc_test: Option<String>,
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
            builder: Builder {
                analysis,
                options,
                runtime,
            },
            transaction,
            manifests: Manifests::new(analysis, runtime),
            baselines: FxHashMap::default(),
            passed: Build::default(),
        }
    }

    /// Leaves `plan` on disk if it compiles. Otherwise returns repairs at fault.
    pub fn apply<'p>(&mut self, plan: &'p [Repair]) -> Result<Refusals<'p>> {
        let configurations: Vec<Configuration> = self.builder.configurations(plan);
        let changes: Changes = self.changes(plan, plan.len())?;
        let refused: Refusals<'p> = self.refusals(plan, &changes, configurations[0])?;
        if !refused.is_empty() {
            return Ok(refused);
        }
        // That build has shown the unused imports. Another configuration may still need one.
        let warnings: Vec<Diagnostic> = (self.passed.messages.drain(..).map(|it| it.2)).collect();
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
            for (file, cfgs) in self.passed.files.drain() {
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
            (self.transaction).set(tidy::formatted(self.analysis, plan, changes))?;
        }
        Ok(refused)
    }

    /// The repairs at fault in one quick build of `plan`.
    pub fn probe<'p>(&mut self, plan: &'p [Repair]) -> Result<Refusals<'p>> {
        let configuration: Configuration = Configuration::new(Features::Selected, Depth::Selected);
        self.refusals(plan, &self.changes(plan, plan.len())?, configuration)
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

    /// `None` means that all which compiled without `changes` still does.
    fn attempt(
        &mut self,
        plan: &[Repair],
        changes: &Changes,
        mut configuration: Configuration,
    ) -> Result<Option<Breakage>> {
        self.passed = Build::default();
        loop {
            let baseline: Option<&Build> = self.baselines.get(&configuration);
            let never_built: bool = baseline.is_some_and(|it| it.compiled.is_empty());
            match configuration.depth {
                // What only the tests depend on may not even be fetched.
                Depth::AllTargets if never_built => {
                    configuration.depth = Depth::Selected;
                    continue;
                }
                _ if never_built => return Ok(None),
                _ => {}
            }
            self.transaction.set(changes.clone())?;
            let build: Build = self.builder.build(plan, configuration, Stdio::null())?;
            if !build.succeeded && !self.baselines.contains_key(&configuration) {
                self.transaction.set(Changes::new())?;
                let baseline: Build = self.builder.build(&[], configuration, Stdio::null())?;
                let is_empty: bool = baseline.compiled.is_empty();
                self.baselines.insert(configuration, baseline);
                if is_empty {
                    continue;
                }
            }
            let baseline: Option<&Build> = self.baselines.get(&configuration);
            let breakage: Option<Breakage> = baseline.and_then(|it| Breakage::between(it, &build));
            if breakage.is_none() {
                self.passed = build;
            }
            return Ok(breakage);
        }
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
            self.transaction.set(self.changes(plan, 0)?)?;
            let build: Build = self.builder.build(plan, configuration, Stdio::inherit())?;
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

impl Breakage {
    fn between(before: &Build, after: &Build) -> Option<Self> {
        let broken: Vec<&Product> = before.compiled.difference(&after.compiled).collect();
        if after.succeeded || broken.is_empty() {
            return None;
        }
        let mut breakage: Self = Self::default();
        // A target also has the errors of its build as a test, which may never have compiled.
        let old: FxHashSet<&str> = before.messages.iter().map(|it| &*it.2.message).collect();
        for (package, target, error) in &after.messages {
            let is_its = |it: &&Product| matches!(it, Product::Target(id, own, _) if id == package && **own == *target);
            if is_error(error) && !old.contains(&*error.message) && broken.iter().any(is_its) {
                breakage.errors.push(error.clone());
            }
        }
        let doc_tests = broken.iter().filter_map(|product| match product {
            Product::DocTest(test) => Some(test.item.clone()),
            Product::Target(..) => None,
        });
        breakage.doc_test = doc_tests.min();
        Some(breakage)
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
