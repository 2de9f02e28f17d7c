//! The flags that are passed on to cargo.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::terminal;

const PACKAGES: &str = "Package Selection";
const TARGETS: &str = "Target Selection";
const FEATURES: &str = "Feature Selection";
const COMPILATION: &str = "Compilation Options";
const MANIFEST: &str = "Manifest Options";

/// What to build, in cargo's own words.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct CargoOptions {
    /// Do not print progress
    #[arg(short, long)]
    pub quiet: bool,
    /// Override a cargo configuration value
    #[arg(long, value_name = "KEY=VALUE|PATH")]
    pub config: Vec<String>,

    /// Package to check
    #[arg(short, long, value_name = "SPEC", help_heading = PACKAGES)]
    pub package: Vec<String>,
    /// Check all packages in the workspace
    #[arg(long, help_heading = PACKAGES)]
    pub workspace: bool,
    /// Exclude packages from the check
    #[arg(long, value_name = "SPEC", requires = "workspace", help_heading = PACKAGES)]
    pub exclude: Vec<String>,

    /// Check only this package's library
    #[arg(long, help_heading = TARGETS)]
    pub lib: bool,
    /// Check all binaries
    #[arg(long, help_heading = TARGETS)]
    pub bins: bool,
    /// Check only the specified binary
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    pub bin: Vec<String>,
    /// Check all examples
    #[arg(long, help_heading = TARGETS)]
    pub examples: bool,
    /// Check only the specified example
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    pub example: Vec<String>,
    /// Check all targets that have `test = true` set
    #[arg(long, help_heading = TARGETS)]
    pub tests: bool,
    /// Check only the specified test target
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    pub test: Vec<String>,
    /// Check all targets that have `bench = true` set
    #[arg(long, help_heading = TARGETS)]
    pub benches: bool,
    /// Check only the specified bench target
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    pub bench: Vec<String>,
    /// Check all targets
    #[arg(long, help_heading = TARGETS)]
    pub all_targets: bool,

    /// Space or comma separated list of features to activate
    #[arg(short = 'F', long, help_heading = FEATURES)]
    pub features: Vec<String>,
    /// Activate all available features
    #[arg(long, help_heading = FEATURES)]
    pub all_features: bool,
    /// Do not activate the `default` feature
    #[arg(long, help_heading = FEATURES)]
    pub no_default_features: bool,

    /// Measure the frames of the release profile
    #[arg(short, long, help_heading = COMPILATION)]
    pub release: bool,
    /// Measure the frames of the specified profile
    #[arg(long, value_name = "NAME", conflicts_with = "release", help_heading = COMPILATION)]
    pub profile: Option<String>,
    /// Check for the target triple
    #[arg(long, value_name = "TRIPLE", help_heading = COMPILATION)]
    pub target: Option<String>,
    /// Directory for all generated artifacts, which go in its `tailwise` folder
    #[arg(long, value_name = "DIRECTORY", help_heading = COMPILATION)]
    pub target_dir: Option<PathBuf>,
    /// Number of parallel jobs
    #[arg(short, long, value_name = "N", allow_hyphen_values = true, help_heading = COMPILATION)]
    pub jobs: Option<String>,

    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH", help_heading = MANIFEST)]
    pub manifest_path: Option<PathBuf>,
    /// Assert that `Cargo.lock` will remain unchanged
    #[arg(long, help_heading = MANIFEST)]
    pub locked: bool,
    /// Run without accessing the network
    #[arg(long, help_heading = MANIFEST)]
    pub offline: bool,
    /// Equivalent to specifying both --locked and --offline
    #[arg(long, help_heading = MANIFEST)]
    pub frozen: bool,
}

impl CargoOptions {
    /// Quiet and offline, for a package of the command's own, with the same target and configuration.
    pub fn for_package(&self, manifest: PathBuf, target_dir: PathBuf) -> Self {
        Self {
            quiet: true,
            offline: true,
            config: self.config.clone(),
            target: self.target.clone(),
            manifest_path: Some(manifest),
            target_dir: Some(target_dir),
            ..Self::default()
        }
    }

    /// The name of the profile that they select.
    pub fn profile_name(&self) -> &str {
        self.profile
            .as_deref()
            .unwrap_or(if self.release { "release" } else { "dev" })
    }

    /// `cargo SUBCOMMAND`, with the flags that every subcommand takes.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo: Command = super::process::cargo();
        cargo.args([subcommand, "--color", terminal::child_color()]);
        cargo.args(switches([
            ("--quiet", self.quiet),
            ("--locked", self.locked),
            ("--offline", self.offline),
            ("--frozen", self.frozen),
        ]));
        cargo.args(values("--config", &self.config));
        if let Some(path) = &self.manifest_path {
            cargo.arg("--manifest-path").arg(path);
        }
        cargo
    }

    /// `cargo check` into `directory`, with JSON on stdout and without the [`target_flags`].
    ///
    /// [`target_flags`]: Self::target_flags
    pub fn check(&self, directory: &Path) -> Command {
        let mut cargo: Command = self.build("check");
        cargo.arg("--message-format=json-diagnostic-rendered-ansi");
        super::build_into(&mut cargo, directory);
        cargo
    }

    /// `cargo SUBCOMMAND`, with the flags that every build takes.
    pub(super) fn build(&self, subcommand: &str) -> Command {
        let mut cargo: Command = self.cargo(subcommand);
        cargo
            .args(switches([
                ("--workspace", self.workspace),
                ("--all-features", self.all_features),
                ("--no-default-features", self.no_default_features),
                ("--release", self.release),
            ]))
            .args(values("--package", &self.package))
            .args(values("--exclude", &self.exclude))
            .args(values("--features", &self.features))
            .args(values("--profile", self.profile.as_slice()))
            .args(values("--target", self.target.as_slice()))
            .args(values("--jobs", self.jobs.as_slice()));
        cargo
    }

    /// The flags that choose among a package's library, binaries, tests and so on.
    pub fn target_flags(&self) -> Vec<String> {
        switches([
            ("--lib", self.lib),
            ("--bins", self.bins),
            ("--examples", self.examples),
            ("--tests", self.tests),
            ("--benches", self.benches),
            ("--all-targets", self.all_targets),
        ])
        .chain(values("--bin", &self.bin))
        .chain(values("--example", &self.example))
        .chain(values("--test", &self.test))
        .chain(values("--bench", &self.bench))
        .collect()
    }
}

fn switches<const N: usize>(flags: [(&str, bool); N]) -> impl Iterator<Item = String> {
    (flags.into_iter())
        .filter(|(_, is_on)| *is_on)
        .map(|(flag, _)| flag.to_owned())
}

fn values(flag: &str, values: &[String]) -> impl Iterator<Item = String> {
    values.iter().map(move |value| format!("{flag}={value}"))
}
