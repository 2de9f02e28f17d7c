//! Makes sure that the user can see and undo the edits.

use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Result, bail, ensure};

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
        let git = |arguments: &[&str]| -> Option<String> {
            let output: Output = Command::new("git")
                .args(arguments)
                .current_dir(root)
                .output()
                .ok()?;
            (output.status.success()).then(|| String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let status: Option<String> =
            git(&["--no-optional-locks", "status", "--porcelain", "-unormal"]);
        let Some(status) = status.filter(|_| git(&["check-ignore", "Cargo.toml"]).is_none()) else {
            bail!(
                "git does not track this package, so the edits could not be undone; pass \
                 `--allow-no-vcs` to make them anyway, or `--diff` to see them"
            );
        };
        let is_in_the_way = |line: &&str| -> bool {
            let is_staged: bool = line.as_bytes().get(1) == Some(&b' ');
            !(self.allow_dirty || self.allow_staged && is_staged)
        };
        let files: Vec<&str> = status.lines().filter(is_in_the_way).collect();
        ensure!(
            files.is_empty(),
            "the working tree has uncommitted changes; commit them, or pass `--allow-dirty` to \
             edit it anyway, or `--diff` to see the edits\n\n  {}",
            files.join("\n  ")
        );
        Ok(())
    }
}
