//! Writes the user's files, each at once or not at all, and puts them back unless the run ends well.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use similar::TextDiff;
use tailwise_program::cargo::process;
use tailwise_program::terminal;

use super::journal::{Journal, Version};

/// Cargo rewrites it when a manifest gains a dependency.
pub(super) const LOCK_FILE: &str = "Cargo.lock";

/// A file as it was read, and as it should become.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Change {
    pub old: String,
    pub new: String,
}

pub(super) type Changes = BTreeMap<PathBuf, Change>;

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
    root: PathBuf,
    /// There is none until a file is written.
    journal: Option<Journal>,
    /// Each text that a file has had, as in the journal.
    history: BTreeMap<PathBuf, Vec<Option<String>>>,
    /// What differs from the state that was last kept, and the lock file in that state.
    on_trial: Changes,
    kept_lock: Option<String>,
    found_lock: Option<String>,
    is_over: bool,
}

impl Transaction {
    /// First takes back what a killed run has left.
    pub fn begin(root: &Path) -> Result<Self> {
        if let Some((journal, versions)) = Journal::find(root)? {
            let mut state: State = State::new(root);
            for version in versions {
                state
                    .history
                    .entry(root.join(version.path))
                    .or_default()
                    .push(version.text);
            }
            // Only the edits are the killed run's: the user may have updated the lock file since.
            let found: Option<Vec<Option<String>>> = state.history.remove(&root.join(LOCK_FILE));
            let is_edited = |(path, texts): (&PathBuf, &Vec<Option<String>>)| {
                is_manifest(path) && fs::read_to_string(path).ok() != texts[0]
            };
            let is_torn: bool =
                (state.found_lock.as_ref()).is_some_and(|it| !it.contains("[[package]]"));
            if let Some(found) = found.filter(|_| is_torn || state.history.iter().any(is_edited)) {
                state.found_lock = found.into_iter().next().flatten();
            }
            state.journal = Some(journal);
            state.roll_back()?;
            terminal::status("Restored", "the files that an interrupted `fix` had edited");
        }
        let state: Arc<Mutex<State>> = Arc::new(Mutex::new(State::new(root)));
        let shared: Arc<Mutex<State>> = Arc::clone(&state);
        process::at_interrupt(move || lock(&shared).give_up())?;
        Ok(Self(state))
    }

    /// Makes `changes` the only difference from the files as they were found or last kept.
    pub fn set(&self, changes: Changes) -> Result<()> {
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

    /// Lets later changes build on the files as they are now.
    pub fn keep(&self) {
        let mut state: MutexGuard<'_, State> = lock(&self.0);
        state.on_trial.clear();
        state.kept_lock = fs::read_to_string(state.root.join(LOCK_FILE)).ok();
    }

    pub fn commit(self) -> Result<()> {
        let mut state: MutexGuard<'_, State> = lock(&self.0);
        state.journal.take().map(Journal::remove).transpose()?;
        state.is_over = true;
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        lock(&self.0).give_up();
    }
}

impl State {
    fn new(root: &Path) -> Self {
        let locked: Option<String> = fs::read_to_string(root.join(LOCK_FILE)).ok();
        Self {
            root: root.to_owned(),
            journal: None,
            history: BTreeMap::new(),
            on_trial: Changes::new(),
            kept_lock: locked.clone(),
            found_lock: locked,
            is_over: false,
        }
    }

    fn set(&mut self, changes: Changes) -> Result<()> {
        ensure!(!self.is_over, "interrupted");
        let mut writes: Changes = Changes::new();
        for (path, change) in self.on_trial.iter().chain(&changes) {
            let old: &String = self.on_trial.get(path).map_or(&change.old, |it| &it.new);
            let new: &String = changes.get(path).map_or(&change.old, |it| &it.new);
            if old != new {
                let (old, new): (String, String) = (old.clone(), new.clone());
                writes.insert(path.clone(), Change { old, new });
            }
        }
        self.announce(&writes)?;
        for (path, change) in &writes {
            replace(path, &change.old, &change.new)?;
        }
        if writes.keys().any(|path| is_manifest(path)) && self.kept_lock.is_some() {
            self.put_lock(self.kept_lock.as_deref())?;
        }
        self.on_trial = changes;
        Ok(())
    }

    fn announce(&mut self, writes: &Changes) -> Result<()> {
        let version = |path: &Path, text: Option<String>| -> Version {
            let path: PathBuf = path.strip_prefix(&self.root).unwrap_or(path).to_owned();
            Version { path, text }
        };
        let mut versions: Vec<Version> = Vec::new();
        for (path, change) in writes {
            let texts: &mut Vec<Option<String>> = self.history.entry(path.clone()).or_default();
            for text in [&change.old, &change.new].map(|text| Some(text.clone())) {
                if !texts.contains(&text) {
                    versions.push(version(path, text.clone()));
                    texts.push(text);
                }
            }
        }
        let journal: &mut Journal = match &mut self.journal {
            _ if versions.is_empty() => return Ok(()),
            Some(journal) => journal,
            none => {
                versions.push(version(LOCK_FILE.as_ref(), self.found_lock.clone()));
                none.insert(Journal::create(&self.root)?)
            }
        };
        journal.record(&versions)
    }

    fn give_up(&mut self) {
        if !std::mem::replace(&mut self.is_over, true)
            && let Err(error) = self.roll_back()
        {
            terminal::warning(format_args!(
                "the next `fix` must take the edits back: {error:#}"
            ));
        }
    }

    /// Puts back each file that has one of this run's texts. The manifests come last, and keep the
    /// dependency if a file that the user has saved meanwhile may need it.
    fn roll_back(&mut self) -> Result<()> {
        let mut files: Vec<(&PathBuf, &Vec<Option<String>>)> = self.history.iter().collect();
        files.sort_by_key(|(path, _)| is_manifest(path));
        let mut needs_runtime: bool = false;
        for (path, texts) in files {
            draft_of(path).and_then(fs::remove_file).ok();
            let now: Option<String> = fs::read_to_string(path).ok();
            let (Some(text), Some(Some(found))) = (&now, texts.first()) else {
                continue;
            };
            if !texts.contains(&now) || needs_runtime && is_manifest(path) && text != found {
                needs_runtime |= text.contains("tailwise");
                terminal::warning(format_args!("{} is left as it is now", path.display()));
            } else {
                replace(path, text, found)?;
            }
        }
        if !needs_runtime {
            self.put_lock(self.found_lock.as_deref())?;
        }
        self.journal.take().map(Journal::remove).transpose()?;
        Ok(())
    }

    fn put_lock(&self, text: Option<&str>) -> Result<()> {
        let path: PathBuf = self.root.join(LOCK_FILE);
        draft_of(&path).and_then(fs::remove_file).ok();
        match (fs::read_to_string(&path), text) {
            (Ok(now), Some(text)) => replace(&path, &now, text),
            (Ok(_), None) => Ok(fs::remove_file(&path)?),
            (Err(_), _) => Ok(()),
        }
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_manifest(path: &Path) -> bool {
    path.ends_with("Cargo.toml")
}

/// Where a new text is written first. The name is fixed, so that the next run can remove it.
fn draft_of(path: &Path) -> std::io::Result<PathBuf> {
    Ok(fs::canonicalize(path)?.with_added_extension("tailwise-draft"))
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
        let mut draft: File = File::create_new(draft_of(path)?)?;
        draft.set_permissions(metadata.permissions())?;
        draft.write_all(new.as_bytes())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root can give a file away, and only root needs to.
            fchown(&draft, Some(metadata.uid()), Some(metadata.gid())).ok();
        }
        draft.sync_all()?;
        let is_untouched: bool = fs::read(&real)? == expected.as_bytes();
        ensure!(
            is_untouched,
            "it was changed while `fix` ran, and is left as it is"
        );
        Ok(fs::rename(draft_of(path)?, &real)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
