//! The workspace's packages, and which of them the flags select.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Metadata, PackageId};

use super::{CargoOptions, process};

/// A cargo workspace, or a package that stands alone.
#[derive(Debug)]
pub struct Workspace {
    /// The directory of the root manifest.
    pub root: PathBuf,
    /// The members.
    pub packages: Vec<Package>,
    target_directory: PathBuf,
}

/// A member of the workspace.
#[derive(Debug)]
pub struct Package {
    /// Whether its cycles are reported.
    pub is_selected: bool,
    /// What its manifest says.
    pub manifest: cargo_metadata::Package,
}

impl Package {
    /// Its `Cargo.toml`.
    pub fn manifest_path(&self) -> &Path {
        self.manifest.manifest_path.as_std_path()
    }
}

impl Workspace {
    /// Asks cargo.
    pub fn load(options: &CargoOptions) -> Result<Self> {
        let mut parsed: Option<Metadata> = None;
        let succeeded: bool = process::stream(
            (options.cargo("metadata")).args(["--format-version=1", "--no-deps"]),
            |stdout| parsed = serde_json::from_reader(stdout).ok(),
        )?;
        ensure!(
            succeeded,
            "cargo cannot read the workspace, so nothing was checked"
        );
        let metadata: Metadata = parsed.context("cargo's metadata is not understood")?;
        let is_selected = |package: &cargo_metadata::Package| -> bool {
            let is_in = |specs: &[String]| -> bool { specs.iter().any(|s| names(s, package)) };
            if options.workspace {
                !is_in(&options.exclude)
            } else if options.package.is_empty() {
                metadata.workspace_default_members.contains(&package.id)
            } else {
                is_in(&options.package)
            }
        };
        for spec in &options.package {
            ensure!(
                metadata.packages.iter().any(|each| names(spec, each)),
                "`{spec}` is no member of this workspace, and only members can be checked"
            );
        }
        let packages: Vec<Package> = (metadata.packages.iter())
            .map(|package| Package {
                is_selected: is_selected(package),
                manifest: package.clone(),
            })
            .collect();
        let target_directory: PathBuf = match &options.target_dir {
            Some(directory) => std::path::absolute(directory)?,
            None => metadata.target_directory.into(),
        };
        Ok(Self {
            root: metadata.workspace_root.into(),
            packages,
            target_directory,
        })
    }

    /// The index of a member.
    pub fn index_of(&self, id: &PackageId) -> Option<usize> {
        self.packages
            .iter()
            .position(|each| each.manifest.id == *id)
    }

    /// A target directory that none of the user's builds shares.
    pub fn scratch_directory(&self, name: &str) -> PathBuf {
        self.target_directory.join("tailwise").join(name)
    }

    /// Whether a build script wrote the file.
    pub fn is_build_output(&self, path: &Path) -> bool {
        path.starts_with(self.scratch_directory(""))
    }

    /// `path` from the root, with forward slashes.
    pub fn relative(&self, path: &Path) -> String {
        let path: &Path = path.strip_prefix(&self.root).unwrap_or(path);
        path.to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }
}

/// Whether `spec` is the package's id, or its name or a glob for that, with or without a version.
fn names(spec: &str, package: &cargo_metadata::Package) -> bool {
    let (name, version): (&str, &str) = spec.split_once('@').unwrap_or((spec, ""));
    let is_named: bool = glob::Pattern::new(name).is_ok_and(|name| name.matches(&package.name));
    spec == package.id.repr || is_named && package.version.to_string().starts_with(version)
}
