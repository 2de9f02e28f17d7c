//! How each package uses the runtime: under which name, and behind which feature.

use anyhow::{Result, bail, ensure};
use cargo_metadata::semver::Version;
use cargo_metadata::{Dependency, DependencyKind, Package};
use tailwise_program::cargo::{CargoOptions, Workspace};
use tailwise_program::model::Unit;
use tailwise_program::source::ItemId;

use super::origin::{OriginOptions, RUNTIME};
use super::publishing::WITHOUT_DEPENDENCY;
use crate::checked::Checked;

/// The runtime's `rust-version`. A test keeps this equal to its manifest.
const RUST_VERSION: Version = Version::new(1, 85, 0);

#[derive(Debug, clap::Args)]
pub(super) struct RuntimeOptions {
    /// Write every edit under this feature, with an optional dependency
    #[arg(long, value_name = "FEATURE", value_parser = feature_name)]
    pub behind: Option<String>,
    /// Edit a package even if its `rust-version` is below the runtime's
    #[arg(long)]
    ignore_rust_version: bool,
    #[command(flatten)]
    pub origin: OriginOptions,
}

impl RuntimeOptions {
    /// The feature that the package's edits stand under: the one that was asked for, or else the one
    /// that turns on its optional dependency.
    pub fn gate<'a>(&'a self, package: &'a Package) -> Option<&'a str> {
        self.behind.as_deref().or_else(|| {
            let name: &str = key(declared(package).find(|each| each.optional)?);
            let turns_on =
                |entry: &String| entry.trim_start_matches("dep:").split('/').next() == Some(name);
            let features = package
                .features
                .iter()
                .filter(|(_, list)| list.iter().any(turns_on));
            // The narrowest is the likeliest to be meant for it.
            let (feature, _) =
                features.min_by_key(|(it, list)| (*it == "default", *it == name, list.len()))?;
            Some(feature)
        })
    }

    /// `options`, with the gate of each selected package on, if it has that feature or is `edited`.
    pub fn opened(
        &self,
        options: &CargoOptions,
        workspace: &Workspace,
        edited: &[usize],
    ) -> CargoOptions {
        let mut options: CargoOptions = options.clone();
        let here = std::env::current_dir().unwrap_or_default();
        for (index, package) in workspace.packages.iter().enumerate() {
            let manifest: &Package = &package.manifest;
            let exists =
                |gate: &&str| edited.contains(&index) || manifest.features.contains_key(*gate);
            if let Some(gate) = self
                .gate(manifest)
                .filter(|_| package.is_selected)
                .filter(exists)
            {
                // Cargo's first resolver takes no package name for the current package.
                let is_current: bool = (package.manifest_path().parent())
                    .is_some_and(|it| it == workspace.root || here.starts_with(it));
                options.features.push(match is_current {
                    true => gate.to_owned(),
                    false => format!("{}/{gate}", manifest.name),
                });
            }
        }
        options
    }

    /// Whether the package would get a dependency by path or from git, whose manifest every cargo must read.
    pub fn adds_unpublished(&self, package: &Package) -> bool {
        declared(package).next().is_none()
            && !self.origin.is_published(package.manifest_path.as_ref())
    }

    /// Fails if the edits would keep the package from building with the Rust that it promises.
    pub fn check_rust_version(&self, package: &Package) -> Result<()> {
        let Some(version) = package
            .rust_version
            .as_ref()
            .filter(|it| !self.ignore_rust_version && **it < RUST_VERSION)
        else {
            return Ok(());
        };
        let needed: u64 = RUST_VERSION.minor;
        let (reason, gate): (&str, &str) = match (
            self.gate(package),
            self.adds_unpublished(package),
        ) {
            (Some(_), false) => return Ok(()),
            (None, false) => ("", "pass `--behind FEATURE` to make the edits optional, "),
            (_, true) => (
                ", even behind a feature that is off, since an older cargo cannot read its manifest",
                "",
            ),
        };
        bail!(
            "`{}` has `rust-version = \"1.{}\"`, and `tailwise` needs Rust 1.{needed}{reason}; {gate}raise `rust-version` to 1.{needed}, \
             or pass `--ignore-rust-version`; {WITHOUT_DEPENDENCY}",
            package.name,
            version.minor,
        )
    }
}

fn feature_name(text: &str) -> Result<String> {
    let is_start = |each: char| each.is_alphanumeric() || each == '_';
    let is_name: bool =
        text.starts_with(is_start) && text.chars().all(|it| is_start(it) || "-+.".contains(it));
    ensure!(
        is_name,
        "a feature's name has only letters, digits, `_`, `-`, `+` and `.`"
    );
    ensure!(
        text != "default",
        "name a feature that can be off, and list it under `default`"
    );
    Ok(text.to_owned())
}

/// The package's entries for the runtime.
pub(super) fn declared(package: &Package) -> impl Iterator<Item = &Dependency> {
    (package.dependencies.iter())
        .filter(|each| each.name == RUNTIME && each.kind != DependencyKind::Build)
}

/// What the manifest calls a dependency.
pub(super) fn key(dependency: &Dependency) -> &str {
    dependency.rename.as_deref().unwrap_or(&dependency.name)
}

/// What the package's source calls the runtime.
pub(super) fn name_in(package: &Package) -> String {
    declared(package)
        .next()
        .map_or(RUNTIME, key)
        .replace('-', "_")
}

/// The unit whose package an edit of `item` belongs to, and that package's position.
pub(super) fn home(analysis: &Checked, item: ItemId) -> (&Unit, usize) {
    let units = analysis.sources.file_of(item).units.iter();
    (units.filter_map(|&index| Some((&analysis.units[index], analysis.units[index].package?))))
        .min_by_key(|(unit, _)| unit.is_for_development)
        .expect("only the files of the workspace's packages are edited")
}

#[test]
fn the_rust_version_is_that_of_the_runtime() {
    let line = format!("rust-version = \"1.{}\"", RUST_VERSION.minor);
    assert!(include_str!("../../../tailwise/Cargo.toml").contains(&line));
}
