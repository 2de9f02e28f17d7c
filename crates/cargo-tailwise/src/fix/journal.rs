//! A record on disk of what a run is about to write, so that the next one can take it back if this
//! one is killed.
//!
//! It is a file beside `Cargo.lock`, with one JSON object a line. A line is on disk before the write
//! that it announces. The running `fix` holds a lock on the file, and removes it at the end.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

const NAME: &str = ".tailwise-fix.journal";

/// A text that a file has. The first for each file is how it was found, with none if it was missing.
#[derive(Serialize, Deserialize)]
pub(super) struct Version {
    /// From the workspace's root, so that it holds if the workspace is moved.
    pub path: PathBuf,
    pub text: Option<String>,
}

pub(super) struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    pub fn create(root: &Path) -> Result<Self> {
        let path: PathBuf = root.join(NAME);
        let file: File =
            File::create_new(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Self::locked(file, path)
    }

    /// The one that a killed run has left.
    pub fn find(root: &Path) -> Result<Option<(Self, Vec<Version>)>> {
        let path: PathBuf = root.join(NAME);
        let mut journal: Self = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => Self::locked(file?, path)?,
        };
        let mut bytes: Vec<u8> = Vec::new();
        io::Read::read_to_end(&mut journal.file, &mut bytes)?;
        // A line with no end was being written, so nothing has followed from it.
        let lines = bytes
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| line.ends_with(b"\n"));
        let versions: Vec<Version> = (lines.map(serde_json::from_slice).collect::<Result<_, _>>())
            .with_context(|| {
                format!(
                    "{} is damaged, so the edits of an interrupted `fix` cannot be taken back; \
                     restore the files from git, and remove it",
                    journal.path.display()
                )
            })?;
        Ok(Some((journal, versions)))
    }

    fn locked(file: File, path: PathBuf) -> Result<Self> {
        // On a file system without locks, two runs at once are the user's to avoid.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!("another `cargo tailwise fix` is running in this workspace");
        }
        Ok(Self { file, path })
    }

    pub fn record(&mut self, versions: &[Version]) -> Result<()> {
        for version in versions {
            self.file
                .write_all((serde_json::to_string(version)? + "\n").as_bytes())?;
        }
        Ok(self.file.sync_data()?)
    }

    pub fn remove(self) -> Result<()> {
        fs::remove_file(&self.path)
            .with_context(|| format!("cannot remove {}", self.path.display()))
    }
}
