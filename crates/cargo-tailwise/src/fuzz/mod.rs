//! `cargo tailwise fuzz`: looks for inputs that overflow the stack.
//!
//! The crate is built three times with the user's `expression` in it. The analysis of the first gives
//! `hints`. `searchers` run the second, which is instrumented, and propose patterns. `confirming` tries
//! those in the third, which is plain, and `results` shows the ones that overflow.

mod confirming;
mod expression;
mod hints;
mod listing;
mod programs;
mod results;
mod searchers;
mod spelling;

use std::fs;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use tailwise_program::cargo::{self, CargoOptions, Workspace, process};
use tailwise_program::terminal;
use tailwise_program::units::{counted, grouped, size};
use tailwise_search::Settings;
use tempfile::TempDir;

use crate::checked::{Checked, Scope};
use confirming::Confirmer;
use expression::Expression;
use hints::Reached;
use programs::{Programs, Subject};
use results::Results;
use searchers::Searchers;

/// The longest input that libFuzzer makes, unless a seed is longer. Only the pumping makes long ones.
const SHORT_INPUT: usize = 96;
const LONGEST_SEED: u64 = 1 << 20;
/// How often a log, which has no progress bar, gets a line.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// The arguments of `fuzz`.
#[derive(Debug, clap::Args)]
pub struct Fuzz {
    /// What to run, in the scope of the crate's root, with `text: &str` or `bytes: &[u8]` [default: list what would fit]
    #[arg(value_name = "EXPR")]
    expression: Option<String>,
    /// How long to search, after the builds
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = clap::value_parser!(u32).range(1..))]
    time: u32,
    /// Inputs to start from, as files or folders of them
    #[arg(long, value_name = "FILE", num_args = 1..)]
    seed: Vec<PathBuf>,
    /// How to print the results
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: results::Format,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    cargo: CargoOptions,
}

impl Fuzz {
    /// Exits with 1 if an input was found.
    pub fn run(mut self) -> Result<ExitCode> {
        let workspace: Workspace = Workspace::load(&self.cargo)?;
        let subject: Subject = Subject::choose(&workspace, &mut self.cargo)?;
        let Some(written) = &self.expression else {
            return listing::print(
                &Checked::run_with(&self.cargo, &self.scope)?,
                &subject,
                self.message_format,
            );
        };
        let expression: Expression = Expression::parse(written)?;
        let runner = crate::run::runner(self.cargo.quiet).context("`fuzz` cannot run here")?;
        let kept: PathBuf = workspace.scratch_directory("fuzz");
        fs::create_dir_all(&kept)?;
        let folder: TempDir = TempDir::with_prefix_in("run-", &kept)?;
        let path: PathBuf = folder.path().to_owned();
        process::at_interrupt(move || _ = fs::remove_dir_all(path))?;
        let corpus: PathBuf = folder.path().join("corpus");
        let longest_input: usize = self.copy_seeds(&corpus, expression.is_text)?;

        let programs: Programs<'_> =
            Programs::new(folder.path(), &expression, &subject, &self.cargo)?;
        self.scope.lists_all = true;
        let analysis: ManuallyDrop<Checked> =
            ManuallyDrop::new(programs.analyse(workspace, &self.scope)?);
        let (instrumented, plain): (PathBuf, PathBuf) = (
            programs.instrumented(&analysis)?,
            programs.plain(&analysis)?,
        );
        let mut reached: Reached<'_> = Reached::of(&analysis, &instrumented)?;
        let settings: Settings = Settings {
            is_text: expression.is_text,
            stack_size: stack_size(&analysis).try_into()?,
            corpus,
            longest_input,
            words: reached.words(),
            suspects: reached.suspects(),
        };
        if !self.cargo.quiet {
            let stack: String = size(stack_size(&analysis));
            terminal::status(
                "Fuzzing",
                format_args!("`{written}` for {} s, on {stack} of stack", self.time),
            );
        }

        let mut results: Results<'_> =
            Results::new(&analysis, &expression, kept, self.message_format);
        let is_interrupted: &AtomicBool = process::defer_interrupt()?;
        let (start, time): (Instant, Duration) =
            (Instant::now(), Duration::from_secs(self.time.into()));
        let is_over = || is_interrupted.load(Ordering::Relaxed) || start.elapsed() >= time;
        let mut searchers: Searchers = Searchers::start(&instrumented, settings)?;
        let mut confirmer: Confirmer<'_> = Confirmer::new(
            plain,
            runner,
            folder.path(),
            stack_size(&analysis),
            &is_over,
        );
        let progress: ProgressBar =
            terminal::progress("Searching", self.time as usize, self.cargo.quiet);
        let mut logged: Instant = start;
        while !is_over() {
            searchers.receive(confirmer.is_idle(), &mut confirmer, &mut reached)?;
            if let Some(found) = confirmer.step()? {
                progress.suspend(|| results.show(&found, &mut reached))?;
            }
            let state: String = format!(
                "{} runs, {}",
                grouped(searchers.counts.runs),
                counted(results.count(), "input")
            );
            if progress.is_hidden() && !self.cargo.quiet && logged.elapsed() >= LOG_INTERVAL {
                logged = Instant::now();
                terminal::status(
                    "Searching",
                    format_args!("{state} after {} s", start.elapsed().as_secs()),
                );
            }
            progress.set_position(start.elapsed().as_secs());
            progress.set_message(state);
        }
        drop(progress);
        results.finish(&reached, searchers.stop(), self.cargo.quiet)
    }

    /// Returns the length that inputs must be allowed.
    fn copy_seeds(&self, corpus: &Path, is_text: bool) -> Result<usize> {
        fs::create_dir_all(corpus)?;
        let mut longest: usize = SHORT_INPUT;
        for entry in self
            .seed
            .iter()
            .flat_map(|it| walkdir::WalkDir::new(it).follow_links(true))
        {
            let entry: walkdir::DirEntry = entry.context("a seed cannot be read")?;
            if entry.file_type().is_dir() {
                continue;
            }
            let name = entry.path().display();
            ensure!(
                entry.file_type().is_file(),
                "the seed {name} is no plain file"
            );
            ensure!(
                entry.metadata()?.len() <= LONGEST_SEED,
                "the seed {name} is larger than {}",
                size(LONGEST_SEED)
            );
            let bytes: Vec<u8> =
                fs::read(entry.path()).with_context(|| format!("cannot read the seed {name}"))?;
            ensure!(
                !is_text || str::from_utf8(&bytes).is_ok(),
                "the seed {name} is not UTF-8, which `text` must be"
            );
            longest = longest.max(bytes.len());
            fs::write(corpus.join(format!("{:x}", cargo::hash(&bytes))), bytes)?;
        }
        Ok(longest)
    }
}

/// That of the thread which runs each input. It is on this machine, whatever target the package is usually built for.
fn stack_size(analysis: &Checked) -> u64 {
    analysis.stack_size.unwrap_or(spelling::TEST_STACK)
}
