//! Writes a plan, builds it, and tells which of its edits do not compile.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, bail};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use cargo_metadata::{Message, PackageId, Target};

use super::edit::EditedFiles;
use super::files::{self, Transaction};
use super::manifest::Dependencies;
use crate::analysis::Analysis;
use crate::cargo::reports::{is_error, with_call_sites};
use crate::cargo::{self, CargoOptions, normalised};
use crate::repair::Repair;
use crate::source::ItemId;

/// A target of a package, and whether it is built as a test.
type TargetKey = (PackageId, Target, bool);

pub(super) struct Verifier<'a> {
    analysis: &'a Analysis,
    options: &'a CargoOptions,
    dependencies: &'a Dependencies<'a>,
    transaction: &'a Transaction,
    /// All targets count, since an edit can break a test, unless those cannot even be fetched.
    target_flags: Vec<String>,
    /// The workspace's targets that compile with no edit. It is only needed once a build fails.
    baseline: Option<HashSet<TargetKey>>,
}

struct Build {
    succeeded: bool,
    compiled: HashSet<TargetKey>,
    errors: Vec<(PackageId, Target, Diagnostic)>,
}

impl<'a> Verifier<'a> {
    pub fn new(
        analysis: &'a Analysis,
        options: &'a CargoOptions,
        dependencies: &'a Dependencies<'a>,
        transaction: &'a Transaction,
    ) -> Self {
        Self {
            analysis,
            options,
            dependencies,
            transaction,
            target_flags: vec!["--all-targets".to_owned()],
            baseline: None,
        }
    }

    /// Leaves `plan` on disk if it compiles. Otherwise returns repairs at fault, with the reason.
    pub fn apply<'p>(&mut self, plan: &'p [Repair]) -> Result<Vec<(&'p Repair, String)>> {
        if plan.is_empty() {
            return self.transaction.set(BTreeMap::new()).map(|()| Vec::new());
        }
        let Some(errors) = self.attempt(plan, plan.len())? else {
            return Ok(Vec::new());
        };
        let edits: EditedFiles<'_> = EditedFiles::new(self.analysis, plan, self.dependencies);
        let mut blamed: BTreeMap<usize, String> = BTreeMap::new();
        for error in &errors {
            if let Some(index) = self.blame(error, plan, &edits) {
                blamed.entry(index).or_insert_with(|| reason(Some(error)));
            }
        }
        if blamed.is_empty() {
            blamed.extend([self.bisect(plan, errors)?]);
        }
        Ok((blamed.into_iter())
            .map(|(index, reason)| (&plan[index], reason))
            .collect())
    }

    /// Builds with the manifests of `plan` and its first `count` repairs. `None` means success.
    fn attempt(&mut self, plan: &[Repair], count: usize) -> Result<Option<Vec<Diagnostic>>> {
        let mut changes: BTreeMap<PathBuf, files::Change> = self.dependencies.manifests(plan)?;
        changes
            .extend(EditedFiles::new(self.analysis, &plan[..count], self.dependencies).changes());
        self.transaction.set(changes.clone())?;
        let mut build: Build = self.build(Stdio::null())?;
        if build.succeeded {
            return Ok(None);
        }
        if self.baseline.is_none() {
            self.transaction.set(BTreeMap::new())?;
            let mut baseline: Build = self.build(Stdio::null())?;
            let lacks_dependencies: bool = baseline.compiled.is_empty();
            if lacks_dependencies {
                self.target_flags = self.options.target_flags();
                baseline = self.build(Stdio::null())?;
            }
            self.baseline = Some(baseline.compiled);
            self.transaction.set(changes)?;
            if lacks_dependencies {
                build = self.build(Stdio::null())?;
            }
        }
        let broken: Vec<&TargetKey> = (self.baseline.iter().flatten())
            .filter(|key| !build.compiled.contains(key))
            .collect();
        let errors = (build.errors.into_iter())
            .filter(|(id, target, _)| broken.iter().any(|key| key.0 == *id && key.1 == *target));
        Ok((!broken.is_empty()).then(|| errors.map(|(_, _, error)| error).collect()))
    }

    fn build(&self, stderr: Stdio) -> Result<Build> {
        let mut cargo: Command = self
            .options
            .check(&self.analysis.workspace.scratch_directory("fix"));
        cargo
            .args(&self.target_flags)
            .arg("--keep-going")
            .stderr(stderr);

        let mut build: Build = Build {
            succeeded: false,
            compiled: HashSet::new(),
            errors: Vec::new(),
        };
        let is_member = |id: &PackageId| -> bool { self.analysis.workspace.index_of(id).is_some() };
        build.succeeded = cargo::run(&mut cargo, |message| match message {
            Message::CompilerArtifact(artifact) if is_member(&artifact.package_id) => {
                build.compiled.insert((
                    artifact.package_id,
                    artifact.target,
                    artifact.profile.test,
                ));
            }
            Message::CompilerMessage(each) if is_error(&each.message) => {
                build
                    .errors
                    .push((each.package_id, each.target, each.message));
            }
            _ => {}
        })?;
        Ok(build)
    }

    /// The index of the repair that `error` is about, if it is plain to see.
    fn blame(&self, error: &Diagnostic, plan: &[Repair], edits: &EditedFiles<'_>) -> Option<usize> {
        // These arise where a type is used, far from its derive.
        let of_trait: Option<&str> = match error.code.as_ref().map(|code| code.code.as_str()) {
            Some("E0509" | "E0493" | "E0713" | "E0184") => Some("Drop"),
            _ => error
                .message
                .contains("non-structural")
                .then_some("PartialEq"),
        };
        let named: Option<&str> = (error.message.split('`').nth(1))
            .and_then(|written| written.split('<').next()?.rsplit("::").next());
        let suspects: Vec<usize> = (0..plan.len())
            .filter(|&index| match of_trait {
                Some(of_trait) => {
                    plan[index].change.is_derive_of(of_trait)
                        && named == Some(&self.analysis.sources[plan[index].item].name)
                }
                None => (error.spans.iter().flat_map(with_call_sites))
                    .any(|span| self.is_in(span, plan[index].item, edits)),
            })
            .collect();
        let has_drop: bool = plan.iter().any(|repair| repair.change.is_derive_of("Drop"));
        // A new `Drop` can also upset the borrow checker inside a function that has an attribute.
        let is_ambiguous: bool = of_trait.is_none() && has_drop && error.code.is_some();
        match suspects.as_slice() {
            [only] if !is_ambiguous => Some(*only),
            _ => None,
        }
    }

    fn is_in(&self, span: &DiagnosticSpan, item: ItemId, edits: &EditedFiles<'_>) -> bool {
        let Analysis {
            sources, workspace, ..
        } = self.analysis;
        let path: PathBuf = normalised(&workspace.root.join(&span.file_name));
        path == sources.file_of(item).path
            && (edits.origin(&path, span.byte_start as usize))
                .is_some_and(|byte| sources[item].bytes.contains(&byte))
    }

    /// The first repair with which the build fails, and the reason.
    fn bisect(&mut self, plan: &[Repair], mut errors: Vec<Diagnostic>) -> Result<(usize, String)> {
        let mut failing: Range<usize> = 0..plan.len();
        while !failing.is_empty() {
            let middle: usize = failing.start.midpoint(failing.end);
            match self.attempt(plan, middle)? {
                Some(found) => (errors, failing.end) = (found, middle),
                None => failing.start = middle + 1,
            }
        }
        let Some(index) = failing.end.checked_sub(1) else {
            for (_, _, error) in self.build(Stdio::inherit())?.errors {
                anstream::eprint!("{}", error.rendered.unwrap_or_default());
            }
            bail!("the build fails once `tailwise` is a dependency, so nothing was fixed");
        };
        Ok((index, reason(errors.first())))
    }
}

fn reason(error: Option<&Diagnostic>) -> String {
    let Some(error) = error else {
        return "does not compile".to_owned();
    };
    let code: String = error
        .code
        .as_ref()
        .map_or(String::new(), |code| format!("{}: ", code.code));
    let span: Option<&DiagnosticSpan> = error.spans.iter().find(|span| span.is_primary);
    let file: String = span.map_or(String::new(), |span| format!(" in {}", span.file_name));
    format!(
        "does not compile{file} ({code}{})",
        error.message.split(['\n', ';']).next().unwrap_or_default()
    )
}
