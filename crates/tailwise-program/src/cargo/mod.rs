//! The one way to cargo and rustc, for workspaces and scratch programs alike.
//!
//! A workspace is compiled so that rustc leaves its IR, its MIR and its frame sizes behind. That is a
//! `cargo check` in a target directory of its own, with this program as the wrapper around rustc. So
//! the user's flags and cache stay as they are, nothing is linked, and the code that only runs during
//! the build (build scripts, and what they and macros need) is left alone.

pub mod doc_tests;
mod files;
mod group;
pub mod harness;
mod invocation;
mod mirror;
mod options;
pub(crate) mod outputs;
mod probe;
pub mod process;
mod record;
pub mod reports;
mod shipping;
mod workspace;
pub mod wrapper;

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::Hash;
use std::io::{BufReader, read_to_string};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use cargo_metadata::{Artifact, Message};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Unit, not_understood};
pub(crate) use files::read_file;
pub use files::{build_into, hash, is_same_file, normalised, user_cache, write};
pub use invocation::Surroundings;
pub use mirror::Mirror;
pub use options::CargoOptions;
use record::Record;
use reports::{inputs, is_error};
pub use workspace::{Package, Workspace};
pub use wrapper::{Invocation, Mode};

impl Unit {
    /// The crate behind `artifact`, unless it was built to run during the build.
    pub fn of(workspace: &Workspace, artifact: Artifact) -> Option<Self> {
        let [metadata] = artifact.filenames.as_slice() else {
            return None;
        };
        let stem: &str = (metadata.file_name()?.strip_suffix(".rmeta"))?.strip_prefix("lib")?;
        let target: &cargo_metadata::Target = &artifact.target;
        let is_for_development: bool = target.is_example() || target.is_test() || target.is_bench();
        let (package_name, version): (&str, &str) = name_and_version(&artifact.package_id.repr);
        let package: Option<usize> = workspace.index_of(&artifact.package_id);
        Some(Self {
            package_name: package_name.to_owned(),
            version: version.to_owned(),
            manifest: artifact.manifest_path.into(),
            crate_name: target.name.replace('-', "_"),
            package,
            is_selected: package.is_some_and(|index| workspace.packages[index].is_selected),
            root_file: normalised(target.src_path.as_std_path()),
            is_library: !(is_for_development || target.is_bin() || target.is_proc_macro()),
            is_for_development,
            is_optimised: artifact.profile.opt_level != "0",
            stem: metadata.with_file_name(stem).into(),
            features: artifact.features,
            ..Self::default()
        })
    }

    /// Reads the output with this extension.
    pub(crate) fn read<T>(
        &self,
        extension: &str,
        reader: fn(BufReader<File>) -> Result<T>,
    ) -> Result<T> {
        read_file(&self.output(extension), reader)
    }

    /// All that rustc has read for it, by absolute paths.
    fn input_files(&self) -> Result<Vec<PathBuf>> {
        let rules: String = self.read("d", |file| Ok(read_to_string(file)?))?;
        Ok(inputs(&rules)
            .map(|it| self.directory.join(it))
            .filter(|it| it.is_file())
            .collect())
    }

    /// One of rustc's arguments, for a copy of the crate. Only an absolute path to its root must change.
    fn in_mirror(&self, argument: &str, mirror: &Mirror) -> PathBuf {
        match Path::new(argument) {
            root if root.is_absolute() && normalised(root) == self.root_file => mirror.path(root),
            other => other.to_owned(),
        }
    }

    /// The Rust files that it was compiled from, some relative to the workspace's `root`.
    pub fn source_files(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let rules: String = self.read("d", |file| Ok(read_to_string(file)?))?;
        let is_root = |file: &PathBuf| -> bool { normalised(&root.join(file)) == self.root_file };
        let files: Vec<PathBuf> = inputs(&rules)
            .filter(|file| is_root(file) || file.extension().is_some_and(|e| e == "rs"))
            .collect();
        ensure!(files.iter().any(is_root), not_understood(&self.output("d")));
        Ok(files)
    }
}

/// A target directory in which all is built with the wrapper's `flags`.
fn directory_for(workspace: &Workspace, name: &str, flags: impl Hash) -> Result<PathBuf> {
    let directory: PathBuf = workspace.scratch_directory(name);
    // Cargo does not know those flags, and would keep what other ones have made.
    let made_with: PathBuf = directory.join(format!("flags-{:x}", hash(flags)));
    if !made_with.exists() {
        _ = fs::remove_dir_all(&directory);
        write(&made_with, b"")?;
    }
    Ok(directory)
}

/// The command that [`compile`] runs.
pub fn instrumented(workspace: &Workspace, options: &CargoOptions, mode: Mode) -> Result<Command> {
    let flags: [Vec<&str>; 2] = [true, false].map(|it| wrapper::added_flags(mode, it));
    let directory: PathBuf = directory_for(
        workspace,
        mode.name(),
        (flags, record::EXTENSION, outputs::FRAMES_EXTENSION),
    )?;
    let mut cargo: Command = options.check(&directory);
    cargo.args(options.target_flags());
    mode.wrap(&mut cargo)?;
    // Tells apart the builds that cargo takes for one: those of two checkouts that share a target
    // directory, and those of two versions of this program.
    let stamp: String = format!("{}-{:x}", env!("CARGO_PKG_VERSION"), hash(&workspace.root));
    cargo.env(wrapper::STAMP_VARIABLE, stamp);
    Ok(cargo)
}

/// Compiles what `options` select. Errors are shown as rustc renders them; warnings are not.
pub fn compile(workspace: &Workspace, options: &CargoOptions, mode: Mode) -> Result<Vec<Unit>> {
    let mut cargo: Command = instrumented(workspace, options, mode)?;
    let mut units: Vec<Unit> = Vec::new();
    let mut shown: FxHashSet<String> = FxHashSet::default();
    let succeeded: bool = run(&mut cargo, |message| match message {
        Message::CompilerArtifact(artifact) => units.extend(Unit::of(workspace, artifact)),
        Message::CompilerMessage(message) if is_error(&message.message) => {
            let text: String = message.message.rendered.unwrap_or_default();
            if shown.insert(text.clone()) {
                anstream::eprint!("{text}");
            }
        }
        _ => {}
    })?;
    ensure!(succeeded, "the build failed, so nothing was checked");
    ensure!(
        units.iter().any(|unit| unit.is_selected),
        "these flags select no target, so nothing was checked"
    );
    // Cargo reports crates as they finish, and the findings must not depend on that order.
    units.sort_by_cached_key(|unit| (!unit.is_library, unit.root_file.clone(), unit.stem.clone()));
    add_records(&mut units)?;
    Ok(units)
}

fn add_records(units: &mut [Unit]) -> Result<()> {
    let indices: FxHashMap<OsString, usize> = (units.iter().enumerate())
        .filter_map(|(index, unit)| Some((unit.metadata().file_stem()?.to_owned(), index)))
        .collect();
    for unit in units {
        let record: Record = unit.record()?;
        let index = |(_, value): (&str, &str)| {
            indices
                .get(Path::new(value.split_once('=')?.1).file_stem()?)
                .copied()
        };
        unit.dependencies = record::flags(&record.arguments, "--extern")
            .into_iter()
            .filter_map(index)
            .collect();
        let kinds: Vec<(&str, &str)> = record::flags(&record.arguments, "--crate-type");
        unit.exports_generics = kinds
            .iter()
            .any(|it| matches!(it.1, "lib" | "rlib" | "dylib"));
        (unit.is_incremental, unit.is_linked) = (record.is_incremental, record.is_linked);
        let options = record::flags(&record.arguments, "-C").into_iter();
        unit.link_arguments = (options.filter_map(|it| it.1.split_once('=')))
            .filter(|it| matches!(it.0, "link-arg" | "link-args"))
            .flat_map(|it| it.1.split_whitespace().map(str::to_owned))
            .collect();
        unit.cfg = record.cfg.iter().filter_map(|it| it.parse().ok()).collect();
        (unit.directory, unit.compiler) = (record.directory, record.compiler);
    }
    Ok(())
}

/// Runs cargo to its end, hands over each message, and returns whether it succeeded.
pub fn run(cargo: &mut Command, receive: impl FnMut(Message)) -> Result<bool> {
    process::stream(cargo, |stdout| {
        Message::parse_stream(stdout).flatten().for_each(receive)
    })
}

/// Reads a package's id: `URL#name@version`, or `URL#version` where the URL's path ends in the name.
fn name_and_version(id: &str) -> (&str, &str) {
    let (url, rest): (&str, &str) = id.rsplit_once('#').unwrap_or((id, ""));
    let path: &str = url.split('?').next().unwrap_or(url);
    (rest.split_once('@')).unwrap_or((path.rsplit('/').next().unwrap_or(path), rest))
}
