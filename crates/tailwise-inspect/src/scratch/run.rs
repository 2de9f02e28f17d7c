//! Runs a scratch program within limits, and reads what its probe has measured.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tailwise_program::cargo::process::{self, Finished};
use tailwise_program::edits::Edited;
use tailwise_program::units::{grouped, parse_size, size};

use super::recording::Recording;

/// How much of what the program prints is kept.
const MOST_PRINTED: u64 = 16 << 10;

/// The program watches the time itself, so that it can report. This is for one that is stuck.
const GRACE: Duration = Duration::from_secs(10);

/// When to stop a run.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Limits {
    /// Stop a run after this many seconds
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    pub timeout: Duration,
    /// The stack that a run may use; a main thread usually has the default
    #[arg(long, value_name = "SIZE", default_value = "8MiB", value_parser = parse_size)]
    pub stack_size: u64,
    /// Stop a run that uses more memory than this
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = parse_size)]
    pub memory: u64,
}

impl Limits {
    /// For a copy whose probes enlarge its frames, which must not be what overflows.
    pub fn with_ample_stack(self) -> Self {
        let stack_size: u64 = self.stack_size.max(1 << 30);
        Self {
            stack_size,
            memory: self.memory.saturating_add(stack_size),
            ..self
        }
    }
}

fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds: Duration = Duration::try_from_secs_f64(text.trim_end_matches('s').parse()?)?;
    ensure!(!seconds.is_zero(), "a run needs some time");
    Ok(seconds.min(Duration::from_secs(u32::MAX.into())))
}

/// A compiled scratch program.
pub struct Program {
    pub path: PathBuf,
    /// The user's file, as a panic names it.
    pub file: String,
    /// What was done to that file, the last step first.
    pub edits: Vec<Edited>,
}

/// What a run is asked to do.
#[derive(Clone, Copy)]
pub struct Request {
    pub limits: Limits,
    pub n: u64,
    pub most_calls: u64,
    /// How many calls to report in detail, from each end of the run.
    pub keep: usize,
    /// How many calls an earlier run has made.
    pub expected_calls: u64,
    /// Whether to repeat the expression, for its best time.
    pub is_timed: bool,
}

impl Request {
    pub fn within(limits: Limits) -> Self {
        Self {
            limits,
            n: 0,
            most_calls: u64::MAX,
            keep: 0,
            expected_calls: 0,
            is_timed: false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Returned,
    Panicked,
    Overflowed,
    TimedOut,
    OutOfMemory,
    /// It made as many calls as it was allowed.
    CutShort,
    /// `n` does not fit its type.
    TooLarge,
    /// The process ended without a report.
    #[default]
    Died,
}

/// What a run measured, up to its end.
#[derive(Default, Deserialize)]
pub struct Run {
    pub end: End,
    /// The value, the panic's place and message, or how the process died.
    pub output: String,
    pub calls: u64,
    /// The most active calls, if the probes follow their returns.
    pub depth: u64,
    /// The most frames of watched functions that the stack pointer showed.
    pub frames: u64,
    pub stack: u64,
    pub heap: u64,
    pub nanoseconds: u64,
    pub samples: Vec<Sample>,
    pub recording: Recording,
    /// What the user's code wrote to stdout and stderr.
    #[serde(skip)]
    pub printed: String,
}

/// The state at the start of one call.
#[derive(Deserialize)]
pub struct Sample {
    pub frames: u64,
    pub stack: u64,
    pub heap: u64,
    pub function: usize,
    pub arguments: Vec<String>,
}

impl Program {
    /// A panic's place and message, with the line and column of the user's own text.
    fn relocated(&self, panic: &str) -> Option<String> {
        let rest: &str = panic.strip_prefix(&format!("at {}:", self.file))?;
        let (line, rest): (&str, &str) = rest.split_once(':')?;
        let (column, message): (&str, &str) = rest.split_once(':')?;
        let place: (usize, usize) = (line.parse().ok()?, column.parse().ok()?);
        let (line, column): (usize, usize) =
            (self.edits.iter()).try_fold(place, |place, edited| edited.place_before(place))?;
        Some(format!("at {}:{line}:{column}:{message}", self.file))
    }

    pub fn run(&self, request: Request) -> Result<Run> {
        let report: &Path = &self.path.with_extension("json");
        let mut program: Command = Command::new(&self.path);
        for (name, value) in [
            ("N", request.n),
            ("CALLS", request.most_calls),
            ("STACK", request.limits.stack_size),
            ("MEMORY", request.limits.memory),
            (
                "MILLISECONDS",
                request.limits.timeout.as_millis().try_into()?,
            ),
            ("KEEP", request.keep.try_into()?),
            ("EXPECTED", request.expected_calls),
            ("TIMED", request.is_timed.into()),
        ] {
            program.env(format!("TAILWISE_PROBE_{name}"), value.to_string());
        }
        program.env("TAILWISE_PROBE_REPORT", report);
        let timeout: Option<Duration> = Some(request.limits.timeout + GRACE);
        let finished: Finished =
            process::output_within(program.stdin(Stdio::null()), timeout, MOST_PRINTED)?;
        let mut run: Run = match (fs::read(report), finished.status) {
            (Ok(json), Some(_)) => {
                serde_json::from_slice(&json).context("the scratch program's report is broken")?
            }
            (_, None) => Run {
                end: End::TimedOut,
                ..Run::default()
            },
            _ if finished.stderr.contains("has overflowed its stack") => Run {
                end: End::Overflowed,
                ..Run::default()
            },
            (_, Some(status)) => Run {
                output: status.to_string(),
                ..Run::default()
            },
        };
        _ = fs::remove_file(report);
        if run.end == End::Panicked {
            run.output = self.relocated(&run.output).unwrap_or(run.output);
        }
        run.printed = finished.stdout + &finished.stderr;
        Ok(run)
    }
}

impl Run {
    /// What went wrong, to follow the expression as the subject of a sentence.
    pub fn failure(&self, limits: Limits) -> Option<String> {
        Some(match self.end {
            End::Returned => return None,
            End::Panicked => format!("panicked {}", self.output),
            End::Overflowed if self.calls == 0 => {
                "overflowed the stack, outside the watched functions".to_owned()
            }
            End::Overflowed => format!(
                "overflowed the stack of {} at depth {} (--stack-size)",
                size(limits.stack_size),
                grouped(self.depth.max(self.frames)),
            ),
            End::TimedOut => format!(
                "timed out: it was still running after {:?} (--timeout)",
                limits.timeout
            ),
            End::OutOfMemory => format!(
                "passed the memory cap of {} (--memory)",
                size(limits.memory)
            ),
            End::CutShort => format!("was stopped after {} calls", grouped(self.calls)),
            End::TooLarge => "cannot run, as the size does not fit the type of `n`".to_owned(),
            End::Died => format!("ended the process ({})", self.output),
        })
    }
}
