//! Shows each input as it is found, and at the end what became of each finding.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap_cargo::style::{ERROR, HEADER};
use rustc_hash::FxHashMap;
use serde::Serialize;
use tailwise_analysis::cycles::{Finding, Standing};
use tailwise_program::cargo::{self, hash};
use tailwise_program::terminal::{self, BOLD};
use tailwise_program::units::{counted, grouped, listed, size};
use tailwise_search::Counts;

use super::confirming::{self, Found};
use super::expression::Expression;
use super::hints::{Cycle, Reached};
use super::spelling;
use crate::check::{self, Digest, plain_name};
use crate::checked::Checked;
use crate::overflow::Owners;

const NO_PROOF: &str = "That proves nothing: the search tries only inputs in which a part repeats, and only for so long. \
    A `--seed` that nests a little helps it through a strict format.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
}

pub struct Results<'a> {
    analysis: &'a Checked,
    expression: &'a Expression,
    /// Where the inputs go.
    folder: PathBuf,
    format: Format,
    start: Instant,
    digests: FxHashMap<*const Finding, Digest>,
    /// Of each result so far: the finding that it lies in, and its functions.
    shown: Vec<(Option<*const Finding>, BTreeSet<String>)>,
}

#[derive(Serialize)]
struct Line<'a> {
    input: &'a PathBuf,
    pattern: &'a str,
    size: usize,
    functions: Vec<String>,
    levels: Option<u64>,
    bytes_per_level: Option<u64>,
    verdict: Option<&'a str>,
    suggestion: Option<&'a str>,
    test: &'a str,
    seconds: f64,
}

impl<'a> Results<'a> {
    pub fn new(
        analysis: &'a Checked,
        expression: &'a Expression,
        folder: PathBuf,
        format: Format,
    ) -> Self {
        Self {
            analysis,
            expression,
            folder,
            format,
            digests: check::digests(analysis),
            start: Instant::now(),
            shown: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.shown.len()
    }

    pub fn show(&mut self, found: &Found, reached: &mut Reached<'_>) -> Result<()> {
        let Found {
            pattern,
            count,
            crash,
        } = found;
        let input: Vec<u8> = pattern.input(*count);
        let name: String = format!("overflow_{:08x}", hash(&input) as u32);
        let file: PathBuf = self.folder.join(&name);
        cargo::write(&file, &input)?;
        let names: Vec<&str> = crash
            .overflow
            .rows()
            .iter()
            .map(|it| &*it.call.function)
            .collect();
        let finding: Option<*const Finding> = reached.confirm(&names).map(std::ptr::from_ref);
        let digest: Option<&Digest> = finding.and_then(|it| self.digests.get(&it));
        let help: Option<&str> = digest.map(|it| &*it.help).filter(|it| !it.is_empty());
        let spelt: String = spelling::pattern(pattern, *count, self.expression.is_text);
        let test: String = spelling::test(
            &name,
            pattern,
            *count,
            &file,
            self.expression,
            super::stack_size(self.analysis),
        );
        let functions: BTreeSet<String> = confirming::functions(crash);
        let is_variant: bool = self
            .shown
            .iter()
            .any(|it| it.0 == finding && !it.1.is_disjoint(&functions));
        self.shown.push((finding, functions));
        if self.format == Format::Json {
            let cycle = crash.overflow.cycle.as_ref();
            let line: Line<'_> = Line {
                input: &file,
                pattern: &spelt,
                size: input.len(),
                functions: names.into_iter().map(plain_name).collect(),
                levels: cycle.map(|it| it.levels),
                bytes_per_level: cycle.map(|it| it.bytes / it.levels),
                verdict: digest.map(|it| it.verdict),
                suggestion: help,
                test: &test,
                seconds: self.start.elapsed().as_millis() as f64 / 1000.0,
            };
            return Ok(terminal::print_verbatim(
                serde_json::to_string(&line)? + "\n",
            )?);
        }
        let (bytes, stack): (String, String) = (
            counted(input.len(), "byte"),
            size(super::stack_size(self.analysis)),
        );
        let mut text: String = format!("{ERROR}overflow{ERROR:#}{BOLD}: {spelt}{BOLD:#}\n");
        text += &format!(
            "  these {bytes} overflow {stack} of stack, and are in {}\n",
            self.analysis.workspace.relative(&file)
        );
        text += &crash.frames(&Owners::of(&self.analysis.workspace, crash.calls()));
        // Another way round a cycle that has been shown has the same cure.
        text.extend(
            help.filter(|_| !is_variant)
                .map(|it| format!("{HEADER}help{HEADER:#}: {it}\n")),
        );
        terminal::print(text)?;
        Ok(terminal::print_verbatim(format_args!("\n{test}\n"))?)
    }

    pub fn finish(self, reached: &Reached<'_>, counts: Counts, is_quiet: bool) -> Result<ExitCode> {
        let (findings, others): (Vec<&Cycle<'_>>, Vec<&Cycle<'_>>) = reached
            .cycles
            .iter()
            .partition(|it| it.finding.standing == Standing::Open || it.is_confirmed);
        let mut text: String = match findings.len() {
            0 => "EXPR reaches no finding of `check`\n".to_owned(),
            count => format!("EXPR reaches {} of `check`:\n", counted(count, "finding")),
        };
        for is_confirmed in [true, false] {
            for cycle in findings.iter().filter(|it| it.is_confirmed == is_confirmed) {
                let Digest { place, subject, .. } =
                    &self.digests[&std::ptr::from_ref(cycle.finding)];
                text += &match (is_confirmed, cycle.depth) {
                    (true, _) => format!("  {ERROR}confirmed{ERROR:#}      {place}: {subject}\n"),
                    (false, 0) => {
                        format!("  not confirmed  {place}: {subject}; no call of it was seen\n")
                    }
                    (false, depth) => format!(
                        "  not confirmed  {place}: {subject}; the greatest depth seen is {}\n",
                        grouped(depth.into())
                    ),
                };
            }
        }
        if !others.is_empty() {
            text += &format!(
                "and {} that `check` passes\n",
                counted(others.len(), "cycle")
            );
        }
        let unplaced: usize = self.shown.iter().filter(|it| it.0.is_none()).count();
        if unplaced > 0 {
            text += &format!("{} in no finding\n", counted(unplaced, "overflow"));
        }
        let Counts {
            runs,
            panics,
            hangs,
            allocations,
            crashes,
        } = counts;
        let ends = [
            (panics, "panicked"),
            (hangs, "took too long"),
            (allocations, "took too much memory"),
            (crashes, "aborted or exited"),
        ];
        let ends: Vec<String> = ends
            .iter()
            .filter(|it| it.0 > 0)
            .map(|(count, end)| format!("{} {end}", grouped(*count)))
            .collect();
        let ends: String = if ends.is_empty() {
            String::new()
        } else {
            format!(", of which {}", listed(ends))
        };
        text += &format!(
            "{} runs in {} s{ends}\n",
            grouped(runs),
            self.start.elapsed().as_secs()
        );
        text += &match self.count() {
            0 => format!("no input was found. {NO_PROOF}\n"),
            count => format!(
                "{} found; what is not confirmed may overflow all the same\n",
                counted(count, "input")
            ),
        };
        match self.format {
            Format::Human => terminal::print(text)?,
            Format::Json if is_quiet => {}
            Format::Json => anstream::eprint!("{text}"),
        }
        Ok(ExitCode::from(u8::from(self.count() > 0)))
    }
}
