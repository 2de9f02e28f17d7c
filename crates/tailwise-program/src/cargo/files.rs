//! Paths, and the files and folders that the command writes.

use crate::model::not_understood;
use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) fn read_file<T>(path: &Path, reader: fn(BufReader<File>) -> Result<T>) -> Result<T> {
    let read = || -> Result<T> { reader(BufReader::with_capacity(1 << 16, File::open(path)?)) };
    read().with_context(|| not_understood(path))
}

/// `path` without `.` and `..`, so that two spellings of one file are equal.
pub fn normalised(path: &Path) -> PathBuf {
    let mut clean: PathBuf = PathBuf::new();
    for component in path.components() {
        match component {
            std::path::Component::CurDir => {}
            std::path::Component::ParentDir if clean.pop() => {}
            other => clean.push(other),
        }
    }
    clean
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    (one.canonicalize()).is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Writes a file, and the directories above it.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Where all of the user's projects keep what depends only on the compiler.
pub fn user_cache() -> Result<PathBuf> {
    match std::env::var_os("TAILWISE_CACHE").filter(|value| !value.is_empty()) {
        Some(cache) => Ok(std::path::absolute(cache)?),
        None => Ok(etcetera::choose_base_strategy()
            .context("there is no home directory for the cache; set TAILWISE_CACHE")?
            .cache_dir()
            .join("tailwise")),
    }
}

pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// By flags, since a build script that runs cargo would inherit variables, and wait for this build's lock.
pub fn build_into(cargo: &mut Command, directory: &Path) {
    let quoted: toml_edit::Value = directory.to_string_lossy().as_ref().into();
    cargo.arg("--target-dir").arg(directory);
    cargo.arg(format!("--config=build.build-dir={quoted}"));
}
