//! Writes the user's files, each at once or not at all, and puts them back unless the run ends well.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use similar::TextDiff;
use tempfile::NamedTempFile;

use crate::terminal;

/// A file as it was read, and as it should become.
#[derive(Clone, Debug)]
pub(super) struct Change {
    pub old: String,
    pub new: String,
}

impl Change {
    /// In the unified format, which `git apply` and `patch -p1` take.
    pub fn diff(&self, path: &str) -> String {
        (TextDiff::from_lines(&self.old, &self.new).unified_diff())
            .header(&format!("a/{path}"), &format!("b/{path}"))
            .to_string()
    }
}

/// The files that differ from how they were found. Dropping it, or a signal, puts them back.
pub(super) struct Transaction(Arc<Mutex<State>>);

struct State {
    written: BTreeMap<PathBuf, Change>,
    /// Cargo rewrites the lock file when a manifest gains a dependency.
    lock_file: (PathBuf, Option<String>),
}

impl Transaction {
    pub fn begin(lock_file: PathBuf) -> Result<Self> {
        let locked: Option<String> = fs::read_to_string(&lock_file).ok();
        let state: Arc<Mutex<State>> = Arc::new(Mutex::new(State {
            written: BTreeMap::new(),
            lock_file: (lock_file, locked),
        }));
        let shared: Arc<Mutex<State>> = Arc::clone(&state);
        ctrlc::set_handler(move || {
            // The lock is held to the end, so that the main thread writes nothing more.
            let mut state: MutexGuard<'_, State> = lock(&shared);
            state.roll_back();
            terminal::error(&anyhow::anyhow!("interrupted"));
            std::process::exit(terminal::FAILURE.into());
        })?;
        Ok(Self(state))
    }

    /// Makes `changes` the only difference from the files as they were found.
    pub fn set(&self, changes: BTreeMap<PathBuf, Change>) -> Result<()> {
        for path in changes.keys() {
            let is_writable: bool = !fs::metadata(path)?.permissions().readonly();
            ensure!(
                is_writable,
                "{} is read-only, so nothing was fixed",
                path.display()
            );
        }
        lock(&self.0).set(changes)
    }

    pub fn commit(self) {
        lock(&self.0).written.clear();
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        lock(&self.0).roll_back();
    }
}

impl State {
    fn set(&mut self, changes: BTreeMap<PathBuf, Change>) -> Result<()> {
        let stale = self
            .written
            .keys()
            .filter(|path| !changes.contains_key(*path));
        for path in stale.cloned().collect::<Vec<PathBuf>>() {
            self.put_back(&path)?;
        }
        for (path, change) in changes {
            let current: &str = self
                .written
                .get(&path)
                .map_or(&change.old, |known| &known.new);
            replace(&path, current, &change.new)?;
            self.written.insert(path, change);
        }
        Ok(())
    }

    fn roll_back(&mut self) {
        for path in self.written.keys().cloned().collect::<Vec<PathBuf>>() {
            if let Err(error) = self.put_back(&path) {
                terminal::warning(format_args!("an edit was not taken back: {error:#}"));
            }
        }
    }

    fn put_back(&mut self, path: &Path) -> Result<()> {
        let Some(change) = self.written.remove(path) else {
            return Ok(());
        };
        replace(path, &change.new, &change.old)?;
        if let (lock_file, Some(locked)) = &self.lock_file
            && path.ends_with("Cargo.toml")
        {
            replace(lock_file, &fs::read_to_string(lock_file)?, locked)?;
        }
        Ok(())
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Swaps in a new file, unless somebody else has changed the old one.
fn replace(path: &Path, expected: &str, new: &str) -> Result<()> {
    if expected == new {
        return Ok(());
    }
    let write = || -> Result<()> {
        // A symbolic link stays one.
        let real: PathBuf = fs::canonicalize(path)?;
        let metadata: fs::Metadata = fs::metadata(&real)?;
        let mut draft: NamedTempFile = NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        draft.write_all(new.as_bytes())?;
        draft.as_file().set_permissions(metadata.permissions())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root can give a file away, and only root needs to.
            fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid())).ok();
        }
        draft.as_file().sync_all()?;
        let is_untouched: bool = fs::read(&real)? == expected.as_bytes();
        ensure!(
            is_untouched,
            "it was changed while `fix` ran, and is left as it is"
        );
        draft.persist(&real)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
