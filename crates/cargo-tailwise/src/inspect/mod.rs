//! The commands that look at one source file: `explain`, `trace` and `growth`.

use std::process::ExitCode;

/// A command on one source file.
#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    /// Runs the command. An `Err` is a failure to show, with exit code 2.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}

/// Acts as cargo's wrapper around rustc, if one of these commands has started this process as that.
pub fn wrap_rustc() -> Option<ExitCode> {
    None
}
