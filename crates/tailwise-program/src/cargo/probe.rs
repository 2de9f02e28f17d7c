//! Asks rustc about a member of the workspace, by checking a changed copy of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use cargo_metadata::diagnostic::Diagnostic;
use tempfile::TempDir;

use super::{Mirror, Record, normalised, process, write};
use crate::model::Unit;

impl Unit {
    /// What rustc says about the crate with `texts` in place of those files. Spans in the crate's own
    /// files get absolute paths.
    pub fn probe(&self, texts: &BTreeMap<PathBuf, String>) -> Result<Vec<Diagnostic>> {
        let Record {
            directory,
            arguments,
            ..
        } = self.record()?;
        let files: Vec<PathBuf> = self.input_files()?;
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
        let mut rustc: Command = self.rustc("")?;
        rustc.args(arguments.iter().map(|it| self.in_mirror(it, &mirror)));
        rustc
            .args(["--emit=metadata", "--cap-lints=allow", "--out-dir"])
            .arg(folder.path())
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
