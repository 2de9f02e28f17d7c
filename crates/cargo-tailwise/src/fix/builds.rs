//! The builds that test a plan: which they are, and what each has compiled.

use std::io::read_to_string;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;
use cargo_metadata::cargo_platform::Cfg;
use cargo_metadata::diagnostic::Diagnostic;
use cargo_metadata::{Artifact, Message, Package, PackageId, Target};
use rustc_hash::FxHashSet;
use tailwise_program::cargo::doc_tests::{self, DocTest};
use tailwise_program::cargo::{self, CargoOptions, Mode, Workspace, process};
use tailwise_program::model::Unit;
use tailwise_program::source::Builds;

use super::runtime::RuntimeOptions;
use crate::checked::Checked;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Configuration {
    pub features: Features,
    pub depth: Depth,
    /// What the members get for `debug_assertions`, in place of the profile's.
    pub debug_assertions: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Features {
    /// The user's, and the gates of the edits.
    Selected,
    /// The user's alone.
    GatesClosed,
    All,
    NoDefault,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Depth {
    /// The targets that the user has selected.
    Selected,
    /// Tests and examples too, since an edit can break one.
    AllTargets,
    /// The selected targets with their code, since `#[tailrec]` refuses some types only then.
    Code,
    DocTests,
}

/// Something that compiles or does not.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Product {
    /// A target of a package, and whether it is built as a test.
    Target(PackageId, Box<Target>, bool),
    DocTest(DocTest),
}

#[derive(Default)]
pub(super) struct Build {
    pub succeeded: bool,
    pub compiled: FxHashSet<Product>,
    pub messages: Vec<(PackageId, Target, Diagnostic)>,
    /// What the compiler has read with the edits turned on.
    pub files: Builds,
}

/// What a set of edits can break.
pub(super) struct Extent<'a> {
    /// The unit of each edit, and the position of its package.
    pub homes: Vec<(&'a Unit, usize)>,
    /// Whether tests and examples can stop compiling, under any features.
    pub reaches_tests: bool,
    /// Whether an error may show only when code is generated.
    pub needs_code: bool,
}

impl Extent<'_> {
    pub fn packages(&self) -> Vec<usize> {
        self.homes.iter().map(|it| it.1).collect()
    }
}

pub(super) struct Builder<'a> {
    pub analysis: &'a Checked,
    pub options: &'a CargoOptions,
    pub runtime: &'a RuntimeOptions,
}

impl Configuration {
    pub fn new(features: Features, depth: Depth) -> Self {
        Self {
            features,
            depth,
            debug_assertions: None,
        }
    }

    /// How it differs from the user's own build, for a message.
    pub fn difference(self) -> &'static str {
        match (self.features, self.debug_assertions) {
            (_, Some(true)) => " with `debug_assertions`",
            (_, Some(false)) => " without `debug_assertions`",
            (Features::Selected, _) => "",
            (Features::GatesClosed, _) => " with its feature off",
            (Features::All, _) => " with `--all-features`",
            (Features::NoDefault, _) => " with `--no-default-features`",
        }
    }
}

impl Builder<'_> {
    /// The builds that the edits must pass. The slow ones come last.
    pub fn configurations(&self, edits: &Extent<'_>) -> Vec<Configuration> {
        let selected = || {
            (self.analysis.workspace.packages.iter())
                .filter(|it| it.is_selected)
                .map(|it| &it.manifest)
        };
        let is_gated: bool = selected().any(|package| self.runtime.gate(package).is_some());
        let has_default: bool = selected().any(|package| package.features.contains_key("default"));
        let has_features: bool = selected().any(|package| !package.features.is_empty());
        let has_more: bool = has_features && !self.options.all_features;
        let has_less: bool =
            has_default || !self.options.features.is_empty() || self.options.all_features;
        let depth: Depth = match edits.reaches_tests {
            true => Depth::AllTargets,
            false => Depth::Selected,
        };
        let others = [
            (Features::GatesClosed, is_gated),
            (Features::All, has_more),
            (Features::NoDefault, has_less),
        ];
        let mut all: Vec<Configuration> =
            vec![Configuration::new(Features::Selected, Depth::AllTargets)];
        all.extend((others.iter().filter(|it| it.1)).map(|it| Configuration::new(it.0, depth)));
        let own: &Unit = edits.homes[0].0;
        all.push(Configuration {
            debug_assertions: Some(!own.has_cfg("debug_assertions")),
            ..Configuration::new(Features::Selected, depth)
        });
        if edits.needs_code {
            let open = (all.clone().into_iter()).filter(|it| it.features != Features::GatesClosed);
            all.extend(open.map(|it| Configuration {
                depth: Depth::Code,
                ..it
            }));
        }
        let is_documented = |&(unit, package): &(&Unit, usize)| -> bool {
            let targets: &[Target] = &self.analysis.workspace.packages[package].manifest.targets;
            unit.is_library && targets.iter().any(|it| it.doctest)
        };
        if edits.homes.iter().any(is_documented) {
            all.push(Configuration::new(Features::Selected, Depth::DocTests));
            if has_more && depth == Depth::AllTargets {
                all.push(Configuration::new(Features::All, Depth::DocTests));
            }
        }
        all
    }

    /// Builds what is on disk, with the gates of the `edited` packages open.
    pub fn build(
        &self,
        edited: &[usize],
        configuration: Configuration,
        stderr: Stdio,
    ) -> Result<Build> {
        let workspace: &Workspace = &self.analysis.workspace;
        let options: CargoOptions = self.options_for(edited, configuration);
        let directory: PathBuf = workspace.scratch_directory("fix");
        let mut cargo: Command = match configuration.depth {
            Depth::Code => cargo::instrumented(workspace, &options, Mode::Calls)?,
            Depth::DocTests => doc_tests::command(&options, &directory)?,
            Depth::Selected | Depth::AllTargets => {
                let mut check: Command = options.check(&directory);
                check.env("CARGO_INCREMENTAL", "0");
                check
            }
        };
        let mut build: Build = Build::default();
        match configuration.depth {
            Depth::Selected => cargo.args(options.target_flags()),
            Depth::AllTargets => cargo.arg("--all-targets"),
            Depth::Code => &mut cargo,
            Depth::DocTests => {
                build.succeeded = process::stream(cargo.stderr(stderr), |stdout| {
                    let passed = doc_tests::passed(&read_to_string(stdout).unwrap_or_default());
                    build
                        .compiled
                        .extend(passed.into_iter().map(Product::DocTest));
                })?;
                return Ok(build);
            }
        };
        let mut artifacts: Vec<Artifact> = Vec::new();
        let receive = |message: Message| match message {
            Message::CompilerArtifact(it) if !it.target.is_custom_build() => artifacts.push(it),
            Message::CompilerMessage(it) => {
                build.messages.push((it.package_id, it.target, it.message))
            }
            _ => {}
        };
        build.succeeded = cargo::run(cargo.arg("--keep-going").stderr(stderr), receive)?;
        for artifact in artifacts {
            if let Some(package) = workspace.index_of(&artifact.package_id) {
                let Artifact {
                    package_id,
                    target,
                    profile,
                    ..
                } = artifact.clone();
                (build.compiled).insert(Product::Target(package_id, target.into(), profile.test));
                self.note_files(&mut build.files, package, artifact)?;
            }
        }
        Ok(build)
    }

    fn options_for(&self, edited: &[usize], configuration: Configuration) -> CargoOptions {
        let (workspace, features) = (&self.analysis.workspace, configuration.features);
        let mut options: CargoOptions = self.options.clone();
        if matches!(features, Features::All | Features::NoDefault) {
            options.features.clear();
            options.all_features = features == Features::All;
            options.no_default_features = features == Features::NoDefault;
        }
        if let Some(is_on) = configuration.debug_assertions {
            let profile: &str = self.options.profile_name();
            // The dependencies stay as they are built.
            for Package { name, version, .. } in workspace.packages.iter().map(|it| &it.manifest) {
                options.config.push(format!(
                    "profile.{profile}.package.\"{name}@{version}\".debug-assertions={is_on}"
                ));
            }
        }
        // A gate that already exists may turn on more than the runtime, such as `std`.
        let is_new = |it: &cargo::Package| {
            (self.runtime.gate(&it.manifest))
                .is_none_or(|gate| !it.manifest.features.contains_key(gate))
        };
        if features == Features::Selected
            || features == Features::NoDefault && workspace.packages.iter().all(is_new)
        {
            options = self.runtime.opened(&options, workspace, edited);
        }
        options
    }

    /// The configuration of `artifact` is that of its package in the analysis, with its own features
    /// and profile.
    fn note_files(&self, files: &mut Builds, package: usize, artifact: Artifact) -> Result<()> {
        let workspace: &Workspace = &self.analysis.workspace;
        let gate: Option<&str> = self.runtime.gate(&workspace.packages[package].manifest);
        let switches = [
            ("test", artifact.profile.test),
            ("debug_assertions", artifact.profile.debug_assertions),
        ];
        let analysed: Option<&Unit> =
            (self.analysis.units.iter()).find(|it| it.package == Some(package));
        let Some((analysed, unit)) = analysed.zip(Unit::of(workspace, artifact)) else {
            return Ok(());
        };
        if gate.is_some_and(|gate| !unit.features.iter().any(|it| it == gate)) {
            return Ok(());
        }
        let mut cfg: Vec<String> = analysed.cfg.iter().map(Cfg::to_string).collect();
        cfg.retain(|it| {
            !it.starts_with("feature =") && !switches.iter().any(|(name, _)| name == it)
        });
        cfg.extend(switches.iter().filter(|it| it.1).map(|it| it.0.to_owned()));
        cfg.extend(unit.features.iter().map(|it| format!("feature = \"{it}\"")));
        let cfg: Vec<Cfg> = cfg.iter().filter_map(|it| it.parse().ok()).collect();
        for file in unit.source_files(&workspace.root)? {
            let path: PathBuf = cargo::normalised(&workspace.root.join(file));
            files.entry(path).or_default().push(cfg.clone());
        }
        Ok(())
    }
}
