//! Compiles changed copies of the user's file, within copies of the rest of its crate.

pub mod compile;
pub mod program;
pub mod recording;
pub mod run;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use tailwise_bundle::Built;
use tailwise_program::cargo::process::{self, Finished};
use tailwise_program::cargo::reports::inputs;
use tailwise_program::cargo::{Invocation, Surroundings, is_same_file};
use tempfile::TempDir;

use crate::parsed::{Source, read_as_rustc};

/// The name under which a scratch copy finds the `tailwise` crate, whatever else it depends on.
pub const RUNTIME: &str = "__tailwise";
/// The name under which it finds the probe.
pub const PROBE: &str = "__probe";

/// How to build the file's crate.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Features of the file's package to activate
    #[arg(short = 'F', long, value_name = "FEATURES")]
    features: Vec<String>,
    /// The edition of a file that is in no package
    #[arg(long, value_name = "YEAR", default_value = "2024", value_parser = ["2015", "2018", "2021", "2024"])]
    edition: String,
    #[arg(skip)]
    pub is_release: bool,
}

/// A temporary directory, which is removed when this drops, and what rustc needs to be told.
pub struct Scratch {
    directory: TempDir,
    copies: AtomicUsize,
    rustc: PathBuf,
    file: PathBuf,
    /// The file's path in messages.
    shown: PathBuf,
    root: PathBuf,
    /// Everything that rustc reads for the crate.
    inputs: Vec<PathBuf>,
    /// The error, if the package's dependencies cannot be built.
    invocation: Result<Invocation, String>,
    is_release: bool,
    /// By their `Library`.
    libraries: [OnceLock<Result<Built, String>>; 3],
}

impl Scratch {
    pub fn new(source: &Source, options: &Options) -> Result<Self> {
        let file: PathBuf = source.path.canonicalize()?;
        let mut scratch: Self = Self {
            directory: TempDir::with_prefix("tailwise-")
                .context("cannot make a temporary directory")?,
            copies: AtomicUsize::new(0),
            rustc: rustc_for(&file)?,
            shown: source.path.clone(),
            root: file.clone(),
            file,
            inputs: Vec::new(),
            invocation: Ok(Invocation::default()),
            is_release: options.is_release,
            libraries: Default::default(),
        };
        let directory: PathBuf = scratch.directory.path().to_owned();
        // Other threads may still be writing a copy into it.
        process::at_interrupt(move || {
            _ = (0..100).find(|_| fs::remove_dir_all(&directory).is_ok())
        })?;
        if let Some(package) =
            Surroundings::of(&scratch.file, &options.features, options.is_release)
        {
            for target in package.targets_near(&scratch.file) {
                scratch.root = target.src_path.canonicalize()?;
                let invocation: Result<Invocation> =
                    package.invocation(target, &scratch.new_folder()?);
                scratch.invocation = invocation.map_err(|error| format!("{error:#}"));
                if scratch.invocation.is_err() || scratch.list_inputs()? {
                    return Ok(scratch);
                }
            }
        }
        scratch.invocation = Ok(Invocation::alone(&options.edition));
        scratch.root = scratch.file.clone();
        scratch.list_inputs()?;
        Ok(scratch)
    }

    /// The text of the crate's other Rust files.
    pub fn modules(&self) -> impl Iterator<Item = String> {
        let is_module =
            |path: &&PathBuf| **path != self.file && path.extension().is_some_and(|it| it == "rs");
        self.inputs
            .iter()
            .filter(is_module)
            .flat_map(|path| read_as_rustc(path))
    }

    /// The text of the crate's root.
    pub fn root_text(&self) -> Result<String> {
        read_as_rustc(&self.root)
    }

    /// Whether a feature of the package is on.
    pub fn has_feature(&self, name: &str) -> bool {
        let mut flags = self.invocation.iter().flat_map(|it| &it.flags);
        flags.any(|(_, value)| *value == format!("feature=\"{name}\""))
    }

    pub fn does_not_compile(&self) -> String {
        let place: &str = if self.root == self.file {
            ""
        } else {
            " in its package"
        };
        format!("{} does not compile{place}", self.shown.display())
    }

    fn new_folder(&self) -> Result<PathBuf> {
        let number: usize = self.copies.fetch_add(1, Ordering::Relaxed);
        let folder: PathBuf = self.directory.path().join(number.to_string());
        fs::create_dir(&folder)?;
        Ok(folder)
    }

    /// Asks rustc what it reads for the crate, and returns whether the file is among that.
    fn list_inputs(&mut self) -> Result<bool> {
        let list: PathBuf = self.new_folder()?.join("inputs");
        let mut rustc: Command = self.rustc(&read_as_rustc(&self.file)?, self.is_release)?;
        process::output(
            rustc
                .arg(&self.root)
                .args(["--crate-type=lib", "--emit=dep-info", "-o"])
                .arg(&list),
            "",
        )?;
        let rules: String = fs::read_to_string(list).unwrap_or_default();
        self.inputs = inputs(&rules)
            .filter(|input| input.is_absolute() && input.is_file())
            .collect();
        // A crate that does not parse has no list, and rustc will say so again.
        Ok(self.inputs.is_empty()
            || self
                .inputs
                .iter()
                .any(|input| is_same_file(input, &self.file)))
    }
}

/// The compiler that rustup picks in the file's directory.
fn rustc_for(file: &Path) -> Result<PathBuf> {
    if let Some(rustc) = std::env::var_os("RUSTC") {
        return Ok(rustc.into());
    }
    let directory: &Path = file.parent().unwrap_or(file);
    let sysroot: Finished = process::output(
        Command::new("rustc")
            .arg("--print=sysroot")
            .current_dir(directory),
        "",
    )?;
    ensure!(
        sysroot.succeeded(),
        "rustc does not run:\n{}",
        sysroot.stderr
    );
    let rustc: PathBuf = Path::new(sysroot.stdout.trim()).join("bin").join("rustc");
    let rustc: PathBuf = rustc.with_extension(std::env::consts::EXE_EXTENSION);
    Ok(if rustc.exists() {
        rustc
    } else {
        "rustc".into()
    })
}
