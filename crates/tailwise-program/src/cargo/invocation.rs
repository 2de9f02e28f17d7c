//! How cargo compiles the crate that a file belongs to.
//!
//! Cargo builds the dependencies, and the wrapper hands the crate's own command line back. So
//! features, build scripts and renamed dependencies need no code here.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cargo_metadata::Target;

use super::process::{self, Finished};
use super::wrapper::{Invocation, Mode, WANTED};
use super::{CargoOptions, Workspace, is_same_file};
use crate::terminal;

/// The package whose directory holds a file.
pub struct Surroundings {
    options: CargoOptions,
    package: cargo_metadata::Package,
    lock_file: PathBuf,
}

impl Surroundings {
    pub fn of(file: &Path, features: &[String], is_release: bool) -> Option<Self> {
        let manifest: PathBuf = (file.ancestors().skip(1))
            .map(|directory| directory.join("Cargo.toml"))
            .find(|manifest| manifest.is_file())?;
        let options: CargoOptions = CargoOptions {
            quiet: true,
            manifest_path: Some(manifest.clone()),
            features: features.to_vec(),
            release: is_release,
            ..CargoOptions::default()
        };
        let Ok(workspace) = Workspace::load(&options) else {
            terminal::warning("the file is taken alone, as cargo cannot read its package");
            return None;
        };
        let mut members = workspace.packages.into_iter();
        Some(Self {
            options,
            package: (members.find(|it| is_same_file(it.manifest_path(), &manifest)))?.manifest,
            lock_file: workspace.root.join("Cargo.lock"),
        })
    }

    /// The targets that `file` may be a part of, the likeliest first.
    pub fn targets_near(&self, file: &Path) -> Vec<&Target> {
        let mut targets: Vec<&Target> = (self.package.targets.iter())
            .filter(|it| !it.is_custom_build() && may_include(it.src_path.as_ref(), file))
            .collect();
        targets.sort_by_key(|target| !is_same_file(target.src_path.as_ref(), file));
        targets
    }

    /// Builds what `target` depends on. `spare` takes the output of a package that needs no cache.
    pub fn invocation(&self, target: &Target, spare: &Path) -> Result<Invocation> {
        let mut cargo: Command = self.options.build("rustc");
        Mode::Invocation.wrap(&mut cargo)?;
        cargo.current_dir((self.package.manifest_path.parent()).context("a manifest is a file")?);
        // The scratch program catches panics, and is linked from machine code.
        for profile in ["dev", "release"] {
            cargo.arg(format!("--config=profile.{profile}.panic='unwind'"));
            cargo.arg(format!("--config=profile.{profile}.lto=false"));
        }
        // A test's target would otherwise be built with the profile for tests.
        cargo.args((!self.options.release).then_some("--profile=dev"));
        let is_self_contained: bool = self.package.dependencies.is_empty();
        let new_lock: Option<PathBuf> =
            (is_self_contained && !self.lock_file.exists()).then(|| self.lock_file.clone());
        let remove_lock = move || _ = new_lock.as_ref().map(fs::remove_file);
        process::at_interrupt(remove_lock.clone())?;
        if is_self_contained {
            super::build_into(&mut cargo, spare);
        } else {
            let name: &str = &self.package.name;
            terminal::status("Compiling", format_args!("the dependencies of {name}"));
        }
        let mut invocation: Result<Invocation> =
            ask(select(&mut cargo, target), &self.package.name);
        let is_cross = |it: &Invocation| it.flags.iter().any(|(flag, _)| flag == "--target");
        if invocation.as_ref().is_ok_and(is_cross) {
            invocation = ask(
                cargo.env("CARGO_BUILD_TARGET", "host-tuple"),
                &self.package.name,
            );
        }
        remove_lock();
        invocation
    }
}

/// Ends the arguments of `cargo rustc`, so that it builds what `target` needs and the wrapper answers.
pub(super) fn select<'a>(cargo: &'a mut Command, target: &Target) -> &'a mut Command {
    match target.kind.first().map(ToString::to_string).as_deref() {
        Some(kind @ ("bin" | "example" | "test" | "bench")) => {
            cargo.arg(format!("--{kind}={}", target.name))
        }
        _ => cargo.arg("--lib"),
    };
    cargo.args((target.required_features.iter()).map(|it| format!("--features={it}")));
    cargo.args(["--", "--cfg", WANTED])
}

pub(super) fn ask(cargo: &mut Command, package: &str) -> Result<Invocation> {
    let Finished { stdout, stderr, .. } = process::output(cargo, "")?;
    let json: &str =
        (stdout.lines().find_map(|line| line.strip_prefix(WANTED))).with_context(|| {
            format!(
                "cargo cannot build what {package} needs:\n{}",
                stderr.trim()
            )
        })?;
    Ok(serde_json::from_str(json)?)
}

/// A quick test, which spares building a package for a file that only lies in its directory.
fn may_include(root: &Path, file: &Path) -> bool {
    let Ok(root) = root.canonicalize() else {
        return false;
    };
    let below: Option<&Path> = (root.parent()).and_then(|folder| file.strip_prefix(folder).ok());
    let first: Option<Component<'_>> = below.and_then(|path| path.components().next());
    let text: String = fs::read_to_string(&root).unwrap_or_default();
    let is_named = |path: &Path| -> bool {
        (path.file_stem()).is_some_and(|stem| text.contains(&*stem.to_string_lossy()))
    };
    root == file
        || first.is_some_and(|first| is_named(first.as_ref()))
        || (text.contains("path") && is_named(file))
}
