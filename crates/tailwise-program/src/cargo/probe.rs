//! Asks rustc about a member of the workspace, by checking a changed copy of it.

use std::collections::BTreeMap;
use std::fs;
use std::io::read_to_string;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use cargo_metadata::diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::reports::{inputs, variables_read};
use super::{Mirror, Record, normalised, process, write};
use crate::model::Unit;

/// The variables that a procedural macro may read unseen. Others may hold secrets, so none is kept.
const KEPT_VARIABLES: [&str; 6] = [
    "CARGO_PKG_",
    "CARGO_MANIFEST_",
    "CARGO_CRATE_NAME",
    "CARGO_BIN_",
    "OUT_DIR",
    "RUSTUP_TOOLCHAIN",
];

/// How cargo ran rustc for a crate, without the flags that write files.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct CommandLine {
    program: PathBuf,
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
}

impl CommandLine {
    /// For the wrapper, whose own environment is that of rustc.
    pub fn new(program: &Path, arguments: &[String]) -> Self {
        let mut kept: Vec<String> = Vec::new();
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            if word == "--out-dir" {
                words.next();
            } else if !word.starts_with("--emit=") {
                kept.push(word.clone());
            }
        }
        let is_kept = |name: &str| KEPT_VARIABLES.iter().any(|start| name.starts_with(start));
        Self {
            program: program.to_owned(),
            arguments: kept,
            environment: (super::wrapper::environment().filter(|it| is_kept(&it.0))).collect(),
        }
    }
}

impl Unit {
    /// What rustc says about the crate with `texts` in place of those files. Spans in the crate's own
    /// files get absolute paths.
    pub fn probe(&self, texts: &BTreeMap<PathBuf, String>) -> Result<Vec<Diagnostic>> {
        let Record {
            directory,
            command_line,
            ..
        } = self.record()?;
        let rules: String = self.read("d", |file| Ok(read_to_string(file)?))?;
        let mut files: Vec<PathBuf> = inputs(&rules).map(|it| directory.join(it)).collect();
        files.retain(|file| file.is_file());
        let folder: TempDir = tempfile::tempdir_in(self.stem.parent().unwrap_or(&self.stem))?;
        let mirror: Mirror = Mirror::of(&files, folder.path().join("copy"))?;
        let mut originals: BTreeMap<PathBuf, &Path> = BTreeMap::new();
        let changed: BTreeMap<PathBuf, (&PathBuf, &String)> = (texts.iter())
            .filter_map(|it| Some((it.0.canonicalize().ok()?, it)))
            .collect();
        for file in &files {
            if let Some(&(path, text)) = changed.get(&file.canonicalize()?) {
                write(&mirror.path(file), text.as_bytes())?;
                originals.insert(normalised(&mirror.path(file)), path);
            }
        }
        let start: PathBuf = mirror.path(&directory);
        fs::create_dir_all(&start)?;
        let mut rustc: Command = Command::new(&command_line.program);
        for argument in &command_line.arguments {
            match Path::new(argument) {
                root if root.is_absolute() && normalised(root) == self.root_file => {
                    rustc.arg(mirror.path(root))
                }
                _ => rustc.arg(argument),
            };
        }
        rustc
            .args(["--emit=metadata", "--cap-lints=allow", "--out-dir"])
            .arg(folder.path())
            .envs(command_line.environment)
            .envs(variables_read(&rules))
            .current_dir(&start);
        let finished: process::Finished = process::output(&mut rustc, "")?;
        ensure!(
            finished.status.is_some_and(|it| it.code().is_some()),
            "rustc was stopped while it checked a copy of {}",
            self.root_file.display()
        );
        let mut diagnostics: Vec<Diagnostic> = (finished.stderr.lines())
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect();
        for span in diagnostics.iter_mut().flat_map(|it| &mut it.spans) {
            if let Some(original) = originals.get(&normalised(&start.join(&span.file_name))) {
                span.file_name = original.to_string_lossy().into_owned();
            }
        }
        Ok(diagnostics)
    }
}
