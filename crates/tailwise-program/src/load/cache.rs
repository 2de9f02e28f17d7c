//! Each crate's part of the model, kept beside the compiler's output until that or this program changes.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::origins::Origins;
use crate::cargo::hash;
use crate::cargo::wrapper::FRAMES_EXTENSION;
use crate::model::ir::Module;
use crate::model::mir::Body;
use crate::model::{Unit, not_understood};

const EXTENSION: &str = "model";

/// The file starts with this, for what it was made from.
type Stamp = [u8; 8];

fn stamp(unit: &Unit) -> Stamp {
    let inputs = ["ll", "mir", FRAMES_EXTENSION].map(|extension| unit.output(extension));
    let version = |path: PathBuf| {
        fs::metadata(path)
            .ok()
            .map(|it| (it.len(), it.modified().ok()))
    };
    let program = std::env::current_exe().ok().and_then(version);
    hash((inputs.map(version), program)).to_le_bytes()
}

pub(super) fn is_fresh(unit: &Unit) -> bool {
    let mut stored: Stamp = Stamp::default();
    let read = File::open(unit.output(EXTENSION)).and_then(|mut it| it.read_exact(&mut stored));
    read.is_ok() && stored == stamp(unit)
}

pub(super) fn store(unit: &Unit, module: Module, bodies: Vec<Body>) -> Result<()> {
    let path: PathBuf = unit.output(EXTENSION);
    let origins: Origins = Origins::of(&module);
    let bytes: Vec<u8> = postcard::to_extend(&(module, origins, bodies), stamp(unit).to_vec())?;
    replace(&path, &bytes)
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
        let path: PathBuf = self.output(topic);
        let stamp: Stamp = hash((stamp(self), question)).to_le_bytes();
        let stored: Vec<u8> = fs::read(&path).unwrap_or_default();
        if let Some(Ok(answer)) = stored.strip_prefix(&stamp).map(postcard::from_bytes) {
            return Ok(answer);
        }
        let answer: T = work_out()?;
        replace(&path, &postcard::to_extend(&answer, stamp.to_vec())?)?;
        Ok(answer)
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

pub(super) fn load(unit: &Unit) -> Result<(Module, Vec<Body>)> {
    let path: PathBuf = unit.output(EXTENSION);
    let read = || -> Result<(Module, Vec<Body>)> {
        let bytes: Vec<u8> = fs::read(&path)?;
        let (mut module, origins, bodies): (Module, Origins, Vec<Body>) =
            postcard::from_bytes(bytes.get(size_of::<Stamp>()..).unwrap_or_default())?;
        origins.restore(&mut module).context("it is cut short")?;
        Ok((module, bodies))
    };
    read().with_context(|| not_understood(&path))
}
