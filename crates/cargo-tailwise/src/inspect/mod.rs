//! The commands that look at one source file: `explain`, `trace` and `growth`.
//!
//! `source` parses the file and `recursion` finds its cycles. Whatever types or a run must decide is
//! tried on a copy: `attribute` and `probes` edit the text, and `scratch` compiles and runs it.

mod attribute;
mod explain;
mod fitting;
mod growth;
mod probes;
mod recursion;
mod scratch;
mod source;
mod subject;
mod trace;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result, ensure};

pub use scratch::wrap_rustc;

const BOLD: anstyle::Style = anstyle::Style::new().bold();
const DIM: anstyle::Style = anstyle::Style::new().dimmed();

/// The exit code when the expression panics, overflows or passes a limit.
const RUN_FAILED: u8 = 1;

/// Parsing and analysis recurse as deeply as the file's expressions nest.
const STACK_SIZE: usize = 512 << 20;

/// A command on one source file.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Mark each recursive call in a file, and name the cheapest attribute that fits
    Explain(explain::Explain),
    /// Run an expression, and print its evaluation step by step
    Trace(trace::Trace),
    /// Measure how calls, stack, heap and time grow, plain and with each attribute that fits
    Growth(growth::Growth),
}

impl Command {
    /// Runs the command. An `Err` is a failure to show, with exit code 2.
    pub fn run(self) -> Result<ExitCode> {
        scratch::process::catch_interrupts()?;
        let work = move || match self {
            Self::Explain(command) => command.run(),
            Self::Trace(command) => command.run(),
            Self::Growth(command) => command.run(),
        };
        let worker: thread::JoinHandle<Result<ExitCode>> =
            thread::Builder::new().stack_size(STACK_SIZE).spawn(work)?;
        let outcome: Result<ExitCode> = worker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        scratch::process::ensure_not_interrupted()?;
        outcome
    }
}

/// Refuses, before any work is done, an output that would overwrite Rust code or has no directory.
fn check_output(output: Option<&Path>, file: &Path) -> Result<()> {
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

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize()
        .is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

fn write_output(output: &Path, contents: &str) -> Result<()> {
    fs::write(output, contents).with_context(|| format!("cannot write {}", output.display()))?;
    crate::terminal::status("Wrote", output.display());
    Ok(())
}
