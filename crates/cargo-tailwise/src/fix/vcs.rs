//! Makes sure that the user can see and undo the edits.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use tailwise_program::cargo::process::{self, Finished};

#[derive(Debug, clap::Args)]
pub(super) struct VcsOptions {
    /// Fix code even if the working directory is dirty or has staged changes
    #[arg(long)]
    allow_dirty: bool,
    /// Fix code even if the working directory has staged changes
    #[arg(long)]
    allow_staged: bool,
    /// Fix code even if a VCS was not detected
    #[arg(long)]
    allow_no_vcs: bool,
}

impl VcsOptions {
    /// Applies the rules of `cargo fix`.
    pub fn check(&self, root: &Path) -> Result<()> {
        if self.allow_no_vcs {
            return Ok(());
        }
        if let Some(cause) = self.objection(&root.join("Cargo.toml")) {
            bail!(
                "{cause}, so the edits could not be undone; pass `--allow-no-vcs` to make them \
                 anyway, or `--diff` to see them"
            );
        }
        let output: Finished = git(root, &["status", "--porcelain", "-unormal"])?;
        ensure!(
            output.succeeded(),
            "git cannot tell what has changed: {}",
            said(&output)
        );
        let is_in_the_way = |line: &&str| -> bool {
            let is_staged: bool = line.as_bytes().get(1) == Some(&b' ');
            !(self.allow_dirty || self.allow_staged && is_staged)
        };
        let files: Vec<&str> = output.stdout.lines().filter(is_in_the_way).collect();
        ensure!(
            files.is_empty(),
            "the working tree has uncommitted changes; commit them, or pass `--allow-dirty` to \
             edit it anyway, or `--diff` to see the edits\n\n  {}",
            files.join("\n  ")
        );
        Ok(())
    }

    /// Why git could not undo an edit of this file, unless the user does not mind.
    pub fn objection(&self, file: &Path) -> Option<String> {
        (!self.allow_no_vcs).then_some(())?;
        // A link may lead out of the repository, or into another.
        let real: PathBuf = std::fs::canonicalize(file).ok()?;
        let name: String = format!("./{}", real.file_name()?.display());
        let output: Finished = match git(real.parent()?, &["check-ignore", "--quiet", &name]) {
            Ok(output) => output,
            Err(error) => return Some(format!("{error:#}")),
        };
        match output.status.and_then(|status| status.code()) {
            Some(1) => None,
            Some(0) => Some(format!("git ignores {}", file.display())),
            _ if said(&output).contains("not a git repository (or any") => {
                Some(format!("{} is in no git repository", file.display()))
            }
            _ => Some(format!("git refuses the repository ({})", said(&output))),
        }
    }
}

fn git(directory: &Path, arguments: &[&str]) -> Result<Finished> {
    let mut git: Command = Command::new("git");
    git.arg("--no-optional-locks")
        .args(arguments)
        .current_dir(directory)
        .env("LC_ALL", "C");
    process::output(&mut git, "").context("git cannot be run")
}

/// git's message on one line.
fn said(output: &Finished) -> String {
    output
        .stderr
        .split_whitespace()
        .collect::<Vec<&str>>()
        .join(" ")
}
