//! Each crate's part of the model, kept beside the compiler's output until that or this program changes.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::cargo::hash;
use crate::cargo::outputs::FRAMES_EXTENSION;
use crate::model::{Unit, not_understood};

/// A file that starts with a hash of what its contents were made from.
pub(super) struct Entry {
    path: PathBuf,
    stamp: [u8; 8],
}

impl Entry {
    pub fn new(path: PathBuf, inputs: &[&Path], question: impl Hash) -> Self {
        let version = |path: &Path| -> Option<(u64, SystemTime)> {
            let metadata: fs::Metadata = fs::metadata(path).ok()?;
            Some((metadata.len(), metadata.modified().ok()?))
        };
        let program = std::env::current_exe().ok().and_then(|it| version(&it));
        let inputs: Vec<_> = inputs.iter().map(|it| version(it)).collect();
        Self {
            path,
            stamp: hash((inputs, program, question)).to_le_bytes(),
        }
    }

    pub fn is_fresh(&self) -> bool {
        let mut stored: [u8; 8] = [0; 8];
        let read = File::open(&self.path).and_then(|mut it| it.read_exact(&mut stored));
        read.is_ok() && stored == self.stamp
    }

    pub fn store(&self, contents: &impl Serialize) -> Result<()> {
        replace(
            &self.path,
            &postcard::to_extend(contents, self.stamp.to_vec())?,
        )
    }

    pub fn load<T: DeserializeOwned>(&self) -> Result<T> {
        let read = || -> Result<T> {
            let bytes: Vec<u8> = fs::read(&self.path)?;
            Ok(postcard::from_bytes(
                bytes.get(self.stamp.len()..).unwrap_or_default(),
            )?)
        };
        read().with_context(|| not_understood(&self.path))
    }
}

impl Unit {
    /// What `work_out` gave when it was last asked `question` about this build. One answer is kept
    /// for each `topic`.
    pub fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        topic: &str,
        question: impl Hash,
        work_out: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let entry: Entry = Entry::new(
            self.output(topic),
            &[&self.output(FRAMES_EXTENSION)],
            question,
        );
        // Another run may be at the same work, in the same files.
        let lock: File = File::create(entry.path.with_added_extension("lock"))?;
        _ = lock.lock();
        if !entry.is_fresh() {
            entry.store(&work_out()?)?;
        }
        entry.load()
    }
}

/// In one step, since another run may be reading the file.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<File> {
        let mut draft: NamedTempFile =
            NamedTempFile::new_in(path.parent().unwrap_or(Path::new("")))?;
        draft.write_all(bytes)?;
        Ok(draft.persist(path)?)
    };
    write()
        .map(drop)
        .with_context(|| format!("cannot write {}", path.display()))
}
