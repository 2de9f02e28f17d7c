//! A copy of a crate's files, which can be changed and compiled while the user's stay as they are.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};

use super::{normalised, write};

/// A folder that stands for the root of the file system, so relative paths lead where they did.
pub struct Mirror(pub PathBuf);

impl Mirror {
    /// Copies `files`, whose paths are absolute, into `folder`.
    pub fn of(files: &[PathBuf], folder: PathBuf) -> Result<Self> {
        let mirror: Self = Self(folder);
        for file in files {
            // The real root swallows a `..` too many, which here would lead out of the copy.
            ensure!(
                normalised(&mirror.path(file)).starts_with(normalised(&mirror.0)),
                "{} leads above the root of the file system",
                file.display()
            );
            write(&mirror.path(file), &fs::read(file)?)?;
        }
        Ok(mirror)
    }

    /// Where the copy of `original` is.
    pub fn path(&self, original: &Path) -> PathBuf {
        let is_below_root =
            |part: &Component<'_>| !matches!(part, Component::Prefix(_) | Component::RootDir);
        let below: PathBuf = original.components().filter(is_below_root).collect();
        self.0.join(below)
    }
}
