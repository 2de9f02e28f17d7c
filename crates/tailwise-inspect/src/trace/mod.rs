//! `cargo tailwise trace`: an expression's evaluation, step by step.
//!
//! The expression runs twice. A copy whose frames keep their size gives the figures and the way the
//! run ends, and then one with much larger frames gives the values.

mod evaluation;
mod instrument;
mod page;
mod template;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tailwise_program::edits::Edited;
use tailwise_program::terminal;
use tailwise_program::units::{counted, grouped};

use crate::inspect;
use crate::inspect::attribute::{self, Attribute};
use crate::inspect::probes::Probe;
use crate::inspect::recursion::Recursion;
use crate::inspect::subject::{self, Attempt, Subject, Version};
use crate::parsed::Source;
use crate::scratch::Scratch;
use crate::scratch::run::{End, Limits, Program, Request, Run};
use evaluation::Evaluation;
use instrument::{Detail, Templates};

/// The time for a further run whose end is not going to be shown.
const BRIEFLY: Duration = Duration::from_secs(1);

/// The arguments of `trace`.
#[derive(Debug, clap::Args)]
pub struct Trace {
    /// Print at most this many lines, and cut the rest from the middle
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=100_000))]
    lines: u32,
    /// Also write a page on which to step through the frames, plain beside lowered
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    common: subject::Arguments,
}

impl Trace {
    /// Runs the command. An `Err` is a failure to show, with exit code 2.
    pub fn run(self) -> Result<ExitCode> {
        inspect::check_output(self.html.as_deref(), &self.common.file)?;
        let source: Source = self.common.source()?;
        let scratch: Scratch = self.common.scratch(&source)?;
        let recursion: Recursion = Recursion::of(&source, &scratch)?;
        let subject: Subject<'_> =
            Subject::new(&self.common, (&source, &scratch, &recursion), false)?;
        let written: Option<Attribute> = (subject.functions.iter())
            .find_map(|&function| Some(attribute::written(&source, function).next()?.attribute));

        let (detailed, templates): (Edited, Templates) =
            instrument::copy(&subject, Detail::Operands);
        let mut compiled: Vec<Attempt> =
            subject.compile(&[subject.copy(Version::AsWritten, Probe::Mark), detailed])?;
        let marked: Program = subject.program(compiled.remove(0))?;
        let (traced, templates): (Program, Templates) =
            instrument::program(&subject, compiled.remove(0), templates)?;
        let real: Run = marked.run(Request::within(self.common.limits))?;
        if !real.printed.is_empty() {
            anstream::eprintln!("{}", real.printed.trim_end_matches('\n'));
        }
        let expression: &str = self.common.expression.trim();
        if real.calls == 0 && real.end == End::Returned {
            bail!(
                "`{expression}` returned {} without a call of {}",
                real.output,
                source.names(subject.functions)
            );
        }
        let followed: Run = traced.run(self.second_request(&real, written))?;
        let evaluation: Evaluation<'_> = Evaluation {
            source: &source,
            recording: &followed.recording,
            templates: &templates,
        };

        let is_whole: bool = match real.end {
            End::Returned | End::Panicked => followed.end == real.end,
            _ => followed.calls >= real.calls,
        };
        let mut lines: Vec<String> = text::lines(&evaluation, self.lines as usize, is_whole);
        if !subject.is_direct {
            lines.insert(0, expression.to_owned());
        }
        let last_value: Option<&String> = evaluation
            .calls()
            .filter(|it| it.depth == 0)
            .last()
            .and_then(|it| it.result.as_ref());
        if real.end == End::Returned
            && (!is_whole || (!subject.is_direct && last_value != Some(&real.output)))
        {
            lines.push(real.output.clone());
        }
        lines.extend((real.calls > 0).then(|| summary(&real, &followed, written)));
        terminal::print(
            lines
                .into_iter()
                .map(|line| line + "\n")
                .collect::<String>(),
        )?;

        let failure: Option<String> = real
            .failure(self.common.limits)
            .map(|what| format!("`{expression}` {what}"));
        if let Some(path) = &self.html {
            inspect::write_output(
                path,
                &page::write(&self.common, &subject, &evaluation, written, &real)?,
            )?;
        }
        let Some(failure) = failure else {
            return Ok(ExitCode::SUCCESS);
        };
        terminal::error(&anyhow!(failure));
        Ok(ExitCode::from(inspect::RUN_FAILED))
    }

    fn second_request(&self, real: &Run, written: Option<Attribute>) -> Request {
        let mut limits: Limits = self.common.limits.with_ample_stack();
        // Under `tabulate`, the plain function may never get to the end.
        if real.end == End::TimedOut || written == Some(Attribute::Tabulate) {
            limits.timeout = limits.timeout.min(BRIEFLY);
        }
        let was_stopped: bool =
            matches!(real.end, End::Overflowed | End::OutOfMemory | End::TimedOut);
        Request {
            most_calls: if was_stopped { real.calls } else { u64::MAX },
            keep: (self.lines as usize)
                .div_ceil(2)
                .max(if self.html.is_some() {
                    page::MOST_CALLS
                } else {
                    0
                }),
            expected_calls: real.calls,
            ..Request::within(limits)
        }
    }
}

fn summary(real: &Run, followed: &Run, written: Option<Attribute>) -> String {
    let depth: u64 = match written {
        Some(attribute) if attribute.is_loop() => real.frames,
        _ if followed.calls >= real.calls => followed.depth,
        _ => followed.depth.max(real.frames),
    };
    let remark: String = match written {
        Some(attribute) if attribute.is_loop() => {
            format!(", with {attribute}; the steps are the plain function's")
        }
        Some(attribute) => format!(", with {attribute}"),
        None => String::new(),
    };
    format!(
        "{}{}, peak depth {}, peak stack {} bytes{remark}",
        counted(real.calls as usize, "call"),
        if real.end == End::Returned {
            ""
        } else {
            " so far"
        },
        grouped(depth),
        grouped(real.stack),
    )
}
