//! `--asm`: what became of each recursive call in the assembly.

use std::collections::HashSet;
use std::fmt::Write;

use anyhow::{Result, ensure};
use tailwise_program::cargo::process::in_parallel;
use tailwise_program::edits::Edits;
use tailwise_program::read;
use tailwise_program::read::assembly::{self, Flow, Line, Listing, Routine};
use tailwise_program::terminal::BOLD;

use super::asm_outcome::{AsmOutcome, Names, Reader, names_of, position};
use crate::inspect::attribute;
use crate::inspect::recursion::{Group, Located};
use crate::parsed::Source;
use crate::scratch::Scratch;

const MOST_LINES: usize = 12;

pub(super) struct Builds {
    debug: Listing,
    release: Listing,
}

impl Builds {
    pub fn of(source: &Source, scratch: &Scratch) -> Result<Self> {
        // These two move the body elsewhere and keep its calls, so the plain code says as much.
        let mut edits: Edits<'_> = source.edits();
        let written =
            (0..source.functions.len()).flat_map(|function| attribute::written(source, function));
        for written in written.filter(|it| !it.attribute.is_loop()) {
            edits.replace(written.bytes.clone(), " ".repeat(written.bytes.len()));
        }
        let text: String = edits.apply();
        let read = |&is_release: &bool| Ok(assembly::read(&scratch.assembly(&text, is_release)?));
        let mut listings: Vec<Listing> = in_parallel(&[false, true], read)?;
        let (release, debug): (Listing, Listing) = (listings.remove(1), listings.remove(0));
        let is_understood: bool =
            debug.routines.is_empty() || debug.routines.iter().any(|it| it.place.is_some());
        ensure!(
            is_understood,
            "the assembly for this processor is not understood"
        );
        Ok(Self { debug, release })
    }

    pub fn describe_handlers(&self, is_chosen: impl Fn(&str) -> bool) -> String {
        super::handlers::describe(&self.debug, &self.release, is_chosen)
    }

    pub fn describe(&self, source: &Source, group: &Group) -> String {
        let names: Names = Names::of(source, group, &self.debug);
        let mut text: String = String::new();
        let mut keeps_frames: Vec<Option<bool>> = Vec::new();
        for (name, listing) in [("debug", &self.debug), ("release", &self.release)] {
            let reader: Reader<'_> = Reader::new(source, group, listing, &names);
            let mut outcomes: Vec<AsmOutcome<'_>> = Vec::new();
            for member in &group.members {
                for site in &member.sites {
                    let outcome: AsmOutcome<'_> = reader.outcome(member, site);
                    let call: Vec<&str> = source.text[site.bytes()].split_whitespace().collect();
                    let line: u32 = position(source, site.bytes().start).0;
                    _ = writeln!(
                        text,
                        "{BOLD}{name}{BOLD:#}: `{}` on line {line} {}",
                        call.join(" "),
                        outcome.words()
                    );
                    text += &excerpt(outcome.lines());
                    outcomes.push(outcome);
                }
            }
            let is_known: bool = !outcomes
                .iter()
                .any(|outcome| matches!(outcome, AsmOutcome::NoCode));
            keeps_frames.push(is_known.then(|| {
                outcomes
                    .iter()
                    .any(|outcome| matches!(outcome, AsmOutcome::Call(_)))
            }));
        }
        let is_lowered: bool = group
            .written(source)
            .is_some_and(|it| !it.attribute.is_loop());
        let conclusion: &str = match keeps_frames[..] {
            _ if is_lowered => {
                "This is the plain function. Its attribute makes it safe at any depth."
            }
            [Some(true), Some(false)] => {
                "Deep input survives only because of the optimiser: a debug build overflows."
            }
            [Some(true), Some(true)] => "The stack grows with the depth in both builds.",
            [Some(false), Some(false)] => "The stack stays flat in both builds.",
            _ => return text,
        };
        format!("{text}{conclusion}\n")
    }
}

/// Those of `functions` that lead back to themselves in a debug build, where macros are expanded.
pub(super) fn on_cycles(
    source: &Source,
    scratch: &Scratch,
    functions: &[usize],
) -> Result<Vec<usize>> {
    let debug: Listing =
        assembly::read(&scratch.assembly(&attribute::plain(source).apply(), false)?);
    let cycles: Vec<Vec<&Routine>> = assembly::cycles(&debug.reachable(|_| true));
    let names: HashSet<String> = cycles.into_iter().flatten().map(Routine::name).collect();
    let is_recursive = |&function: &usize| -> bool {
        (names_of(source, function, &debug).iter()).any(|name| names.contains(name))
    };
    Ok(functions.iter().copied().filter(is_recursive).collect())
}

impl AsmOutcome<'_> {
    fn words(&self) -> &'static str {
        match self {
            Self::Call(_) => "is a `call`, which keeps a frame",
            Self::Jump(_) => "is a `jmp`, which reuses the frame",
            Self::Loop(_) => "is gone into a loop",
            Self::Gone(_) => "is gone: it was inlined, or its result is worked out directly",
            Self::NoCode => {
                "has no code to read, as when nothing in the crate instantiates a generic function"
            }
        }
    }

    fn lines(&self) -> &[&Line] {
        match self {
            Self::Call(lines) | Self::Jump(lines) | Self::Loop(lines) | Self::Gone(lines) => lines,
            Self::NoCode => &[],
        }
    }
}

fn short_name(symbol: &str) -> String {
    const MOST_CHARACTERS: usize = 88;
    let name: String = read::demangled(symbol).replace("scratch::", "");
    match name.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name,
    }
}

pub(super) fn excerpt(lines: &[&Line]) -> String {
    let show = |line: &&Line| match (&line.flow, line.flow.target()) {
        (Flow::Label(_), _) => format!("  {}\n", line.text),
        (_, Some(symbol)) => format!("    {}\n", line.text.replace(symbol, &short_name(symbol))),
        _ => format!("    {}\n", line.text),
    };
    let all = |lines: &[&Line]| lines.iter().map(show).collect::<String>();
    match lines.len() {
        ..=MOST_LINES => all(lines),
        count => format!("{}    …\n{}", all(&lines[..4]), all(&lines[count - 4..])),
    }
}
