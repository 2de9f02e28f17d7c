//! How cargo compiles the crate that a file belongs to.
//!
//! Cargo builds the dependencies, and then runs this program in place of rustc, which hands the
//! command line back. So features, build scripts and renamed dependencies need no code here.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Metadata, MetadataCommand, Target};
use serde::{Deserialize, Serialize};

use super::Options;
use super::process::{self, Finished};
use crate::inspect::is_same_file;
use crate::{cargo, terminal};

/// It is both the variable that makes this program a wrapper, and the `--cfg` of the wanted crate.
const MARK: &str = "TAILWISE_INSPECT";

/// The flags with a value that say what a crate is, and not what is made of it.
const KEPT_FLAGS: [&str; 7] = [
    "--crate-name",
    "--edition",
    "--cfg",
    "--extern",
    "--target",
    "-L",
    "-l",
];

/// What rustc needs to compile a crate, besides its root.
#[derive(Default, Deserialize, Serialize)]
pub struct Invocation {
    pub flags: Vec<(String, String)>,
    pub environment: Vec<(String, String)>,
}

/// Acts as cargo's wrapper around rustc, if one of these commands has started this process as that.
pub fn wrap_rustc() -> Option<ExitCode> {
    env::var_os(MARK)?;
    let mut words = env::args_os().skip(1);
    let rustc: OsString = words.next()?;
    let words: Vec<OsString> = words.collect();
    if words.iter().all(|word| word != MARK) {
        let has_passed: bool = Command::new(rustc)
            .args(words)
            .status()
            .is_ok_and(|it| it.success());
        return Some(ExitCode::from(u8::from(!has_passed)));
    }
    let mut invocation: Invocation = Invocation::default();
    let mut words = words.into_iter().filter_map(|word| word.into_string().ok());
    while let Some(word) = words.next() {
        let (flag, value): (&str, Option<&str>) = word
            .split_once('=')
            .map_or((&word, None), |(flag, value)| (flag, Some(value)));
        if KEPT_FLAGS.contains(&flag) {
            let value: String = value
                .map(str::to_owned)
                .or_else(|| words.next())
                .unwrap_or_default();
            // A library is compiled against the metadata alone, but a program is linked.
            let linkable: Option<String> = value
                .strip_suffix(".rmeta")
                .map(|stem| format!("{stem}.rlib"));
            invocation
                .flags
                .push((flag.to_owned(), linkable.unwrap_or(value)));
        }
    }
    invocation.environment = env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .filter(|(name, _)| name != MARK && !name.ends_with("MAKEFLAGS"))
        .collect();
    println!("{MARK}{}", serde_json::to_string(&invocation).ok()?);
    // A failure, so that cargo asks again the next time.
    Some(ExitCode::FAILURE)
}

/// The package whose directory holds a file.
pub struct Package {
    package: cargo_metadata::Package,
    lock_file: PathBuf,
}

impl Package {
    pub fn around(file: &Path) -> Result<Option<Self>> {
        let mut manifests = file
            .ancestors()
            .skip(1)
            .map(|directory| directory.join("Cargo.toml"));
        let Some(manifest) = manifests.find(|manifest| manifest.is_file()) else {
            return Ok(None);
        };
        let cargo: Finished = process::run(
            cargo::cargo()
                .args([
                    "metadata",
                    "--no-deps",
                    "--format-version=1",
                    "--manifest-path",
                ])
                .arg(&manifest),
        )?;
        if !cargo.succeeded() {
            let reason: &str = cargo.stderr.trim();
            terminal::warning(format_args!(
                "the file is taken alone, as cargo cannot read its package:\n{reason}"
            ));
            return Ok(None);
        }
        let metadata: Metadata = MetadataCommand::parse(&cargo.stdout)?;
        let lock_file: PathBuf = metadata.workspace_root.join("Cargo.lock").into();
        let package: Option<cargo_metadata::Package> = (metadata.packages.into_iter())
            .find(|it| is_same_file(it.manifest_path.as_ref(), &manifest));
        Ok(package.map(|package| Self { package, lock_file }))
    }

    /// The targets that `file` may be a part of, the likeliest first.
    pub fn targets_near(&self, file: &Path) -> Vec<&Target> {
        let mut targets: Vec<&Target> = (self.package.targets.iter())
            .filter(|target| {
                !target.is_custom_build() && may_include(target.src_path.as_ref(), file)
            })
            .collect();
        targets.sort_by_key(|target| !is_same_file(target.src_path.as_ref(), file));
        targets
    }

    /// Builds what `target` depends on. `spare` takes the output of a package that needs no cache.
    pub fn invocation(
        &self,
        target: &Target,
        options: &Options,
        spare: &Path,
    ) -> Result<Invocation> {
        let is_self_contained: bool = self.package.dependencies.is_empty();
        let was_locked: bool = self.lock_file.exists();
        let mut cargo: Command = cargo::cargo();
        cargo.args([
            "rustc",
            "--manifest-path",
            self.package.manifest_path.as_str(),
        ]);
        cargo.current_dir(
            self.package
                .manifest_path
                .parent()
                .context("a manifest is a file")?,
        );
        match target.kind.first().map(ToString::to_string).as_deref() {
            Some(kind @ ("bin" | "example" | "test" | "bench")) => {
                cargo.arg(format!("--{kind}={}", target.name))
            }
            _ => cargo.arg("--lib"),
        };
        let features = target.required_features.iter().chain(&options.features);
        cargo.args(features.map(|feature| format!("--features={feature}")));
        // The scratch program catches panics, and is linked from machine code.
        let profile: &str = if options.is_release { "release" } else { "dev" };
        cargo.arg(format!("--profile={profile}"));
        cargo.arg(format!("--config=profile.{profile}.panic='unwind'"));
        cargo.arg(format!("--config=profile.{profile}.lto=false"));
        cargo
            .args(["--", "--cfg", MARK])
            .env(MARK, "1")
            .env("RUSTC_WORKSPACE_WRAPPER", env::current_exe()?);
        if is_self_contained {
            cargo
                .env("CARGO_TARGET_DIR", spare)
                .env("CARGO_BUILD_BUILD_DIR", spare);
        } else {
            terminal::status(
                "Compiling",
                format_args!("the dependencies of {}", self.package.name),
            );
        }
        let mut invocation: Result<Invocation> = self.ask(&mut cargo);
        if invocation
            .as_ref()
            .is_ok_and(|it| it.flags.iter().any(|(flag, _)| flag == "--target"))
        {
            invocation = self.ask(cargo.env("CARGO_BUILD_TARGET", "host-tuple"));
        }
        if is_self_contained && !was_locked {
            _ = fs::remove_file(&self.lock_file);
        }
        invocation
    }

    fn ask(&self, cargo: &mut Command) -> Result<Invocation> {
        let cargo: Finished = process::run(cargo)?;
        ensure!(
            !cargo.succeeded(),
            "cargo did not run its wrapper around rustc"
        );
        match cargo
            .stdout
            .lines()
            .find_map(|line| line.strip_prefix(MARK))
        {
            Some(json) => Ok(serde_json::from_str(json)?),
            None => bail!(
                "cargo cannot build what {} needs:\n{}",
                self.package.name,
                cargo.stderr.trim_end()
            ),
        }
    }
}

/// A quick test, which spares building a package for a file that only lies in its directory.
fn may_include(root: &Path, file: &Path) -> bool {
    let Ok(root) = root.canonicalize() else {
        return false;
    };
    let below: Option<&Path> = root
        .parent()
        .and_then(|directory| file.strip_prefix(directory).ok());
    let first: Option<Component<'_>> = below.and_then(|path| path.components().next());
    let text: String = fs::read_to_string(&root).unwrap_or_default();
    let is_named = |path: &Path| {
        path.file_stem()
            .is_some_and(|stem| text.contains(&*stem.to_string_lossy()))
    };
    root == file
        || first.is_some_and(|first| is_named(first.as_ref()))
        || (text.contains("path") && is_named(file))
}
