//! What `explain`, `trace` and `growth` share: the recursion in one source file.
//!
//! `recursion` finds its cycles. Whatever types or a run must decide is tried on a scratch copy,
//! whose text `placing` and `probes` edit.

pub mod attribute;
pub mod fitting;
mod placing;
pub mod probes;
pub mod recursion;
pub mod subject;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tailwise_program::cargo::is_same_file;

/// The exit code when the expression panics, overflows or passes a limit.
pub const RUN_FAILED: u8 = 1;

/// Refuses, before any work is done, an output that would overwrite Rust code or has no directory.
pub fn check_output(output: Option<&Path>, file: &Path) -> Result<()> {
    let Some(output) = output else { return Ok(()) };
    let is_rust: bool = is_same_file(output, file)
        || output
            .extension()
            .is_some_and(|extension| extension == "rs");
    ensure!(
        !is_rust,
        "{} is a Rust file; name another one for the output",
        output.display()
    );
    let has_directory: bool = std::path::absolute(output)?
        .parent()
        .is_some_and(Path::is_dir);
    ensure!(
        has_directory,
        "cannot write {}: its directory does not exist",
        output.display()
    );
    Ok(())
}

pub fn write_output(output: &Path, contents: &str) -> Result<()> {
    fs::write(output, contents).with_context(|| format!("cannot write {}", output.display()))?;
    tailwise_program::terminal::status("Wrote", output.display());
    Ok(())
}
