//! Compiles many cases as one program, and runs it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wait_timeout::ChildExt;

use crate::generate::Case;
use crate::toolchain::{Diagnostic, Toolchain};
use crate::variant::{Profile, Variant};

pub(crate) const PRELUDE: &str = include_str!("../support/prelude.rs");

/// A whole batch runs in about a second, but a busy machine may hold it up.
const PATIENCE: Duration = Duration::from_secs(150);

pub(crate) struct Batch<'a> {
    pub toolchain: &'a Toolchain,
    pub cases: &'a [Case],
    pub edition: u32,
    /// Whether runs come with their events in words.
    pub in_words: bool,
}

/// What became of one case in one program.
#[derive(Default)]
pub(crate) struct Fate {
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// One for each input.
    pub runs: Vec<Run>,
    /// How the process ended, if it did so in this case.
    pub crash: Option<String>,
}

/// One call of a case.
pub(crate) struct Run {
    /// The distance between the stack addresses of its calls.
    pub stack: usize,
    /// The distance from its start to the lowest of those.
    pub reach: usize,
    pub log: u64,
    pub log_without_drops: u64,
    pub dropped: u64,
    pub visited: u128,
    pub revisited: bool,
    /// What it returned, or its panic.
    pub result: String,
    pub events: String,
}

impl Batch<'_> {
    /// The fate of each of `slots`. A case that does not compile is taken out, and the rest go on.
    /// `rooms` gives some of them a small stack for their first inputs.
    pub fn run(
        &self,
        variant: Variant,
        profile: Profile,
        slots: &[usize],
        rooms: &[(usize, usize)],
    ) -> Result<BTreeMap<usize, Fate>> {
        let mut fates: BTreeMap<usize, Fate> =
            slots.iter().map(|&slot| (slot, Fate::default())).collect();
        let mut slots: Vec<usize> = slots.to_vec();
        while !slots.is_empty() {
            let (source, starts): (String, Vec<usize>) = self.source(variant, &slots);
            let diagnostics: Vec<Diagnostic> =
                self.toolchain.compile(&source, self.edition, profile)?;
            let has_failed: bool = diagnostics.iter().any(|it| it.is_error);
            for diagnostic in diagnostics
                .into_iter()
                .filter(|it| it.is_error == has_failed)
            {
                let slot: Option<usize> = starts
                    .partition_point(|&start| start <= diagnostic.line)
                    .checked_sub(1);
                match slot.and_then(|slot| fates.get_mut(&slot)) {
                    Some(fate) if has_failed => fate.errors.push(diagnostic),
                    Some(fate) => fate.warnings.push(diagnostic),
                    None => ensure!(
                        !has_failed,
                        "an error outside every case: {}",
                        diagnostic.message
                    ),
                }
            }
            if !has_failed {
                self.execute(variant, &slots, rooms, &mut fates)?;
                break;
            }
            slots.retain(|slot| fates[slot].errors.is_empty());
        }
        Ok(fates)
    }

    /// The program, and the line on which each case starts. A case that is left out leaves blank
    /// lines, so that warnings and panics have the same place in every program.
    fn source(&self, variant: Variant, slots: &[usize]) -> (String, Vec<usize>) {
        let mut source: String = PRELUDE.to_owned();
        let mut starts: Vec<usize> = vec![1 + PRELUDE.lines().count()];
        for (slot, case) in self.cases.iter().enumerate() {
            let lines: usize = case.template.0.matches('\n').count() + 2;
            source += &match slots.contains(&slot) {
                true => format!(
                    "mod case{slot} {{ use super::*;\n{}}}\n",
                    case.template.render(slot, variant)
                ),
                false => "\n".repeat(lines),
            };
            starts.push(starts[slot] + lines);
        }
        let table: String = slots
            .iter()
            .map(|slot| format!("({slot}, case{slot}::run),\n"))
            .collect();
        (
            source + &format!("fn main() {{\nsupport::main(&[\n{table}]);\n}}\n"),
            starts,
        )
    }

    /// After a crash, the program starts again with the next case.
    fn execute(
        &self,
        variant: Variant,
        mut slots: &[usize],
        rooms: &[(usize, usize)],
        fates: &mut BTreeMap<usize, Fate>,
    ) -> Result<()> {
        let output: PathBuf = self.toolchain.path("runs");
        let errors: PathBuf = self.toolchain.path("errors");
        while let Some(first) = slots.first() {
            let mut program: Command = self.toolchain.program();
            program
                .arg(first.to_string())
                .args(rooms.iter().map(|(slot, bytes)| format!("{slot}={bytes}")))
                .args((variant == Variant::Deep).then_some("edge"))
                // That check moves locals to the heap, where no run can tell how much stack it has used.
                .env("ASAN_OPTIONS", "detect_stack_use_after_return=0");
            program
                .args(self.in_words.then_some("events"))
                .stderr(File::create(&errors)?);
            let mut child: Child = program.stdout(File::create(&output)?).spawn()?;
            let status: Option<ExitStatus> = child.wait_timeout(PATIENCE)?;
            if status.is_none() {
                child.kill()?;
                child.wait()?;
            }
            for line in fs::read_to_string(&output)?.lines() {
                let (slot, run): (usize, Run) =
                    parse(line).with_context(|| format!("not a run: {line}"))?;
                fates.entry(slot).or_default().runs.push(run);
            }
            if status.is_some_and(|status| status.success()) {
                break;
            }
            let crashed: usize = slots
                .iter()
                .position(|slot| fates[slot].runs.is_empty())
                .unwrap_or(slots.len() - 1);
            let said: String = fs::read_to_string(&errors)?;
            let summary: &str = said
                .lines()
                .find(|line| line.contains("SUMMARY") || line.contains("overflowed"))
                .unwrap_or_default();
            fates.entry(slots[crashed]).or_default().crash =
                Some(status.map_or("a hang".to_owned(), |it| format!("{it} {summary}")));
            slots = &slots[crashed + 1..];
        }
        Ok(())
    }
}

fn parse(line: &str) -> Option<(usize, Run)> {
    let mut fields: std::str::Split<'_, char> = line.split('\t');
    let slot: usize = fields.next()?.parse().ok()?;
    let run: Run = Run {
        stack: fields.next()?.parse().ok()?,
        reach: fields.next()?.parse().ok()?,
        log: fields.next()?.parse().ok()?,
        log_without_drops: fields.next()?.parse().ok()?,
        dropped: fields.next()?.parse().ok()?,
        visited: fields.next()?.parse().ok()?,
        revisited: fields.next()?.parse().ok()?,
        result: fields.next()?.to_owned(),
        events: fields.next()?.to_owned(),
    };
    Some((slot, run))
}
