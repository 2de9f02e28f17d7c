//! Writes edits and builds them, and tells what compiled before and does not now.

use std::process::Stdio;

use anyhow::Result;
use cargo_metadata::diagnostic::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::cargo::reports::is_error;

use super::builds::{Build, Builder, Configuration, Depth, Product};
use super::files::{Changes, Transaction};

pub(super) struct Trials<'a> {
    pub builder: Builder<'a>,
    pub transaction: &'a Transaction,
    /// The builds with no edit. One is only needed once its configuration fails.
    baselines: FxHashMap<Configuration, Build>,
    /// The last build that broke nothing.
    pub passed: Build,
}

/// What compiled before some edits, and does not with them.
#[derive(Default)]
pub(super) struct Breakage {
    pub errors: Vec<Diagnostic>,
    /// rustdoc only names the test.
    pub doc_test: Option<String>,
}

impl<'a> Trials<'a> {
    pub fn new(builder: Builder<'a>, transaction: &'a Transaction) -> Self {
        Self {
            builder,
            transaction,
            baselines: FxHashMap::default(),
            passed: Build::default(),
        }
    }

    /// `None` means that all which compiled without `changes` still does.
    pub fn attempt(
        &mut self,
        edited: &[usize],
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
            let build: Build = self.builder.build(edited, configuration, Stdio::null())?;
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
