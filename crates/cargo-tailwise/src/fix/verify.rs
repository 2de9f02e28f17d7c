//! Writes a plan, builds it with several sets of features, and tells which of its edits do not compile.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::process::{Command, Stdio};

use anyhow::{Result, bail};
use cargo_metadata::diagnostic::Diagnostic;
use cargo_metadata::{Message, PackageId, Target};
use tailwise_syntax::Lowering;

use super::edit::EditedFiles;
use super::files::{Changes, Transaction};
use super::manifest::Manifests;
use super::runtime::{self, RuntimeOptions};
use super::{blame, tidy};
use crate::analysis::Analysis;
use crate::cargo::reports::is_error;
use crate::cargo::{self, CargoOptions, Mode};
use crate::repair::{Change, Repair};

/// A target of a package, and whether it is built as a test.
type TargetKey = (PackageId, Target, bool);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Features {
    /// The user's, and the gates of the edits.
    Selected,
    /// The user's alone.
    GatesClosed,
    All,
    NoDefault,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Depth {
    /// The targets that the user has selected.
    Selected,
    /// Tests and examples too, since an edit can break one.
    AllTargets,
    /// The selected targets with their code, since `#[tailrec]` refuses some types only then.
    Code,
}

type Configuration = (Features, Depth);

pub(super) struct Verifier<'a> {
    analysis: &'a Analysis,
    options: &'a CargoOptions,
    runtime: &'a RuntimeOptions,
    transaction: &'a Transaction,
    manifests: Manifests<'a>,
    /// The workspace's targets that compile with no edit. They are only needed once a build fails.
    baselines: HashMap<Configuration, HashSet<TargetKey>>,
    /// Those of the last build that succeeded.
    warnings: Vec<Diagnostic>,
}

#[derive(Default)]
struct Build {
    succeeded: bool,
    compiled: HashSet<TargetKey>,
    messages: Vec<(PackageId, Target, Diagnostic)>,
}

impl<'a> Verifier<'a> {
    pub fn new(
        analysis: &'a Analysis,
        options: &'a CargoOptions,
        runtime: &'a RuntimeOptions,
        transaction: &'a Transaction,
    ) -> Self {
        Self {
            analysis,
            options,
            runtime,
            transaction,
            manifests: Manifests::new(analysis, runtime),
            baselines: HashMap::new(),
            warnings: Vec::new(),
        }
    }

    /// Leaves `plan` on disk if it compiles. Otherwise returns repairs at fault, with the reason.
    pub fn apply<'p>(&mut self, plan: &'p [Repair]) -> Result<Vec<(&'p Repair, String)>> {
        let mut changes: Changes = self.changes(plan, plan.len())?;
        let configurations: Vec<Configuration> = self.configurations(plan);
        for (index, &configuration) in configurations.iter().enumerate() {
            let refused: Vec<(&Repair, String)> = self.refusals(plan, configuration)?;
            if !refused.is_empty() {
                return Ok(refused);
            }
            // The first build shows the unused imports. If all compile without those, that is enough.
            if index == 0
                && let Some(shorter) = self.without_unused_imports(plan, &changes)?
            {
                changes = shorter;
                break;
            }
        }
        self.transaction
            .set(tidy::formatted(self.analysis, plan, changes))?;
        Ok(Vec::new())
    }

    fn without_unused_imports(
        &mut self,
        plan: &[Repair],
        changes: &Changes,
    ) -> Result<Option<Changes>> {
        let shorter: Changes = tidy::without_unused_imports(
            self.analysis,
            plan,
            self.runtime,
            &self.warnings,
            changes.clone(),
        );
        let mut compiles: bool = shorter != *changes;
        for configuration in self.configurations(plan) {
            compiles = compiles && self.attempt(plan, &shorter, configuration)?.is_none();
        }
        Ok(compiles.then_some(shorter))
    }

    /// The repairs at fault in one quick build of `plan`.
    pub fn probe<'p>(&mut self, plan: &'p [Repair]) -> Result<Vec<(&'p Repair, String)>> {
        self.refusals(plan, (Features::Selected, Depth::Selected))
    }

    fn configurations(&self, plan: &[Repair]) -> Vec<Configuration> {
        let has =
            |is_wanted: fn(&Change) -> bool| plan.iter().any(|repair| is_wanted(&repair.change));
        let selected = || {
            (self.analysis.workspace.packages.iter())
                .filter(|it| it.is_selected)
                .map(|it| &it.manifest)
        };
        let is_gated: bool = selected().any(|package| self.runtime.gate(package).is_some());
        let has_default: bool = selected().any(|package| package.features.contains_key("default"));
        let has_features: bool = selected().any(|package| !package.features.is_empty());
        let others = [
            (Features::GatesClosed, is_gated),
            (Features::All, has_features && !self.options.all_features),
            (
                Features::NoDefault,
                has_default || !self.options.features.is_empty() || self.options.all_features,
            ),
        ];
        // Only these two can break code far from the edit.
        let depth: Depth = match has(|it| it.is_derive_of("Drop") || it.is_derive_of("PartialEq")) {
            true => Depth::AllTargets,
            false => Depth::Selected,
        };
        let mut all: Vec<Configuration> = vec![(Features::Selected, Depth::AllTargets)];
        all.extend(
            (others.into_iter())
                .filter_map(|(features, differs)| differs.then_some((features, depth))),
        );
        if has(|it| *it == Change::Attribute(Lowering::Tailrec)) {
            let features = all
                .clone()
                .into_iter()
                .filter(|it| it.0 != Features::GatesClosed);
            all.extend(features.map(|(features, _)| (features, Depth::Code)));
        }
        all
    }

    fn refusals<'p>(
        &mut self,
        plan: &'p [Repair],
        configuration: Configuration,
    ) -> Result<Vec<(&'p Repair, String)>> {
        let Some(errors) = self.attempt(plan, &self.changes(plan, plan.len())?, configuration)?
        else {
            return Ok(Vec::new());
        };
        let flag: &str = match configuration.0 {
            Features::Selected => "",
            Features::GatesClosed => " with its feature off",
            Features::All => " with `--all-features`",
            Features::NoDefault => " with `--no-default-features`",
        };
        let edits: EditedFiles<'_> = EditedFiles::new(self.analysis, plan, self.runtime);
        let mut blamed: BTreeMap<usize, String> = BTreeMap::new();
        for error in &errors {
            if let Some(index) = blame::culprit(self.analysis, error, plan, &edits) {
                blamed
                    .entry(index)
                    .or_insert_with(|| blame::reason(Some(error), flag));
            }
        }
        if blamed.is_empty() {
            let (index, errors): (usize, Vec<Diagnostic>) =
                self.bisect(plan, errors, configuration, flag)?;
            blamed.insert(index, blame::reason(errors.first(), flag));
        }
        Ok((blamed.into_iter())
            .map(|(index, reason)| (&plan[index], reason))
            .collect())
    }

    /// The manifests of `plan`, and its first `count` repairs.
    fn changes(&self, plan: &[Repair], count: usize) -> Result<Changes> {
        let mut changes: Changes = self.manifests.changes(plan)?;
        changes.extend(EditedFiles::new(self.analysis, &plan[..count], self.runtime).changes());
        Ok(changes)
    }

    /// The errors in the targets that compiled without `changes`. `None` means that those still do.
    fn attempt(
        &mut self,
        plan: &[Repair],
        changes: &Changes,
        configuration: Configuration,
    ) -> Result<Option<Vec<Diagnostic>>> {
        let mut configuration: Configuration = configuration;
        loop {
            let never_built: bool = self
                .baselines
                .get(&configuration)
                .is_some_and(HashSet::is_empty);
            match configuration.1 {
                // What only the tests depend on may not even be fetched.
                Depth::AllTargets if never_built => configuration.1 = Depth::Selected,
                _ if never_built => return Ok(None),
                _ => {}
            }
            self.transaction.set(changes.clone())?;
            let build: Build = self.build(plan, configuration, Stdio::null())?;
            if !build.succeeded && !self.baselines.contains_key(&configuration) {
                self.transaction.set(Changes::new())?;
                let baseline: Build = self.build(&[], configuration, Stdio::null())?;
                let is_empty: bool = baseline.compiled.is_empty();
                self.baselines.insert(configuration, baseline.compiled);
                if is_empty {
                    continue;
                }
            }
            let broken: Vec<&TargetKey> =
                (self.baselines.get(&configuration).into_iter().flatten())
                    .filter(|key| !build.succeeded && !build.compiled.contains(key))
                    .collect();
            if broken.is_empty() {
                self.warnings = build.messages.into_iter().map(|(_, _, it)| it).collect();
                return Ok(None);
            }
            let errors = (build.messages.into_iter()).filter(|(id, target, it)| {
                is_error(it) && broken.iter().any(|key| key.0 == *id && key.1 == *target)
            });
            return Ok(Some(errors.map(|(_, _, error)| error).collect()));
        }
    }

    /// Builds what is on disk, which is `plan` or a part of it.
    fn build(
        &self,
        plan: &[Repair],
        (features, depth): Configuration,
        stderr: Stdio,
    ) -> Result<Build> {
        let workspace = &self.analysis.workspace;
        let mut options: CargoOptions = self.options.clone();
        if matches!(features, Features::All | Features::NoDefault) {
            options.features.clear();
            options.all_features = features == Features::All;
            options.no_default_features = features == Features::NoDefault;
        }
        // A gate that already exists may turn on more than the runtime, such as `std`.
        let is_new = |it: &cargo::Package| {
            (self.runtime.gate(&it.manifest))
                .is_none_or(|gate| !it.manifest.features.contains_key(gate))
        };
        if features == Features::Selected
            || features == Features::NoDefault && workspace.packages.iter().all(is_new)
        {
            let edited: Vec<usize> = plan
                .iter()
                .map(|it| runtime::home(self.analysis, it).1)
                .collect();
            options = self.runtime.opened(&options, workspace, &edited);
        }
        let mut cargo: Command = match depth {
            Depth::Code => cargo::instrumented(workspace, &options, Mode::Calls)?,
            _ => options.check(&workspace.scratch_directory("fix")),
        };
        match depth {
            Depth::Selected => cargo.args(options.target_flags()),
            Depth::AllTargets => cargo.arg("--all-targets"),
            Depth::Code => &mut cargo,
        };
        let mut build: Build = Build::default();
        let is_member = |id: &PackageId| -> bool { workspace.index_of(id).is_some() };
        build.succeeded =
            cargo::run(
                cargo.arg("--keep-going").stderr(stderr),
                |message| match message {
                    Message::CompilerArtifact(it)
                        if is_member(&it.package_id) && !it.target.is_custom_build() =>
                    {
                        build
                            .compiled
                            .insert((it.package_id, it.target, it.profile.test));
                    }
                    Message::CompilerMessage(it) => {
                        build.messages.push((it.package_id, it.target, it.message))
                    }
                    _ => {}
                },
            )?;
        Ok(build)
    }

    /// The first repair with which the build fails, and its errors.
    fn bisect(
        &mut self,
        plan: &[Repair],
        mut errors: Vec<Diagnostic>,
        configuration: Configuration,
        flag: &str,
    ) -> Result<(usize, Vec<Diagnostic>)> {
        let mut failing: Range<usize> = 0..plan.len();
        while !failing.is_empty() {
            let middle: usize = failing.start.midpoint(failing.end);
            match self.attempt(plan, &self.changes(plan, middle)?, configuration)? {
                Some(found) => (errors, failing.end) = (found, middle),
                None => failing.start = middle + 1,
            }
        }
        let Some(index) = failing.end.checked_sub(1) else {
            self.transaction.set(self.changes(plan, 0)?)?;
            let messages = self
                .build(plan, configuration, Stdio::inherit())?
                .messages
                .into_iter();
            for (_, _, error) in messages.filter(|(_, _, it)| is_error(it)) {
                anstream::eprint!("{}", error.rendered.unwrap_or_default());
            }
            bail!("the build fails{flag} once `tailwise` is a dependency, so nothing was fixed");
        };
        Ok((index, errors))
    }
}
