//! `--asm`: what became of each recursive call in the assembly.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::inspect::assembly::{self, Flow, Line, Listing, Place, Routine};
use crate::inspect::recursion::{Group, Recursive, Site};
use crate::inspect::scratch::Scratch;
use crate::inspect::scratch::process::in_parallel;
use crate::inspect::source::edits::{Edits, bytes};
use crate::inspect::source::{Function, Source};
use crate::inspect::{BOLD, attribute};

const MOST_LINES: usize = 12;

pub(super) struct Builds {
    debug: Listing,
    release: Listing,
}

enum Fate<'a> {
    Call(Vec<&'a Line>),
    Jump(Vec<&'a Line>),
    Loop(Vec<&'a Line>),
    /// The function has code, but neither this call nor a loop.
    Gone(Vec<&'a Line>),
    NoCode,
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

    pub fn describe(&self, source: &Source, group: &Group) -> String {
        let symbols: Symbols<'_> = group
            .functions()
            .map(|it| (it, symbols_of(source, it, &self.debug)))
            .collect();
        let mut text: String = String::new();
        let mut keeps_frames: Vec<Option<bool>> = Vec::new();
        for (name, listing) in [("debug", &self.debug), ("release", &self.release)] {
            let reader: Reader<'_> = Reader::new(source, group, listing, &symbols);
            let mut fates: Vec<Fate<'_>> = Vec::new();
            for member in &group.members {
                for site in &member.sites {
                    let fate: Fate<'_> = reader.fate(member, site);
                    let call: Vec<&str> = source.text[site.bytes()].split_whitespace().collect();
                    let line: u32 = position(source, site.bytes().start).0;
                    _ = writeln!(
                        text,
                        "{BOLD}{name}{BOLD:#}: `{}` on line {line} {}",
                        call.join(" "),
                        fate.words()
                    );
                    text += &excerpt(fate.lines());
                    fates.push(fate);
                }
            }
            let is_known: bool = !fates.iter().any(|fate| matches!(fate, Fate::NoCode));
            keeps_frames
                .push(is_known.then(|| fates.iter().any(|fate| matches!(fate, Fate::Call(_)))));
        }
        let is_guarded: bool =
            super::written_on(source, group).is_some_and(|it| !it.attribute.is_loop());
        let conclusion: &str = match keeps_frames[..] {
            _ if is_guarded => {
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

impl Fate<'_> {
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

/// The symbols of each function's instances, which are the same in both builds.
type Symbols<'a> = HashMap<usize, Vec<&'a str>>;

/// One group in one listing.
struct Reader<'a> {
    source: &'a Source,
    group: &'a Group,
    files: HashSet<u32>,
    symbols: &'a Symbols<'a>,
    by_symbol: HashMap<&'a str, &'a Routine>,
}

impl<'a> Reader<'a> {
    fn new(
        source: &'a Source,
        group: &'a Group,
        listing: &'a Listing,
        symbols: &'a Symbols<'a>,
    ) -> Self {
        Self {
            source,
            group,
            files: numbers_of(source, listing),
            symbols,
            by_symbol: listing
                .routines
                .iter()
                .map(|it| (it.symbol.as_str(), it))
                .collect(),
        }
    }

    fn fate(&self, member: &Recursive, site: &Site) -> Fate<'a> {
        let own: Vec<&Routine> = self.instances([member.function]);
        if own.is_empty() {
            return Fate::NoCode;
        }
        let callees: Vec<&Routine> = self.instances(site.callees.iter().copied());
        let reachable: Vec<&Routine> = self.reachable(self.instances(self.group.functions()));
        let lines = || {
            reachable
                .iter()
                .flat_map(|it| (0..it.lines.len()).map(move |index| (&it.lines, index)))
        };
        let goes_to_callee = |line: &Line| {
            callees
                .iter()
                .any(|it| line.flow.target() == Some(&it.symbol))
        };
        let is_exact = |line: &Line| {
            let is_computed: bool = matches!(line.flow, Flow::Call(None) | Flow::Jump(None));
            (goes_to_callee(line) || (is_computed && !site.is_certain)) && self.is_at(line, site)
        };
        // Calls that the optimiser has merged have no column, and those through std lie in std.
        let is_unclaimed = |line: &Line| {
            goes_to_callee(line) && !self.group.sites().any(|other| self.is_at(line, other))
        };
        let tests: [&dyn Fn(&Line) -> bool; 2] = [&is_exact, &is_unclaimed];
        for is_meant in tests {
            let found = lines().filter(|(lines, index)| is_meant(&lines[*index]));
            if let Some((lines, index)) =
                found.min_by_key(|(lines, index)| !matches!(lines[*index].flow, Flow::Call(_)))
            {
                let is_call: bool = matches!(lines[index].flow, Flow::Call(_));
                let end: usize = (index + if is_call { 2 } else { 1 }).min(lines.len());
                let around: Vec<&Line> = lines[index.saturating_sub(1)..end].iter().collect();
                return if is_call {
                    Fate::Call(around)
                } else {
                    Fate::Jump(around)
                };
            }
        }
        let rows: RangeInclusive<u32> = rows(self.source, site.bytes());
        let loops = own.iter().chain(&callees).flat_map(|&routine| {
            let lines = |indices: Vec<usize>| {
                indices
                    .into_iter()
                    .map(|it| &routine.lines[it])
                    .collect::<Vec<&Line>>()
            };
            routine.loops().into_iter().map(lines)
        });
        let is_elsewhere = |lines: &Vec<&Line>| {
            !lines
                .iter()
                .any(|line| is_within(line.place, &self.files, &rows))
        };
        match loops.min_by_key(|lines| (is_elsewhere(lines), lines.len())) {
            Some(lines) => Fate::Loop(lines),
            None => Fate::Gone(own[0].lines.iter().collect()),
        }
    }

    fn instances(&self, functions: impl IntoIterator<Item = usize>) -> Vec<&'a Routine> {
        let symbols = functions
            .into_iter()
            .flat_map(|function| &self.symbols[&function]);
        symbols
            .filter_map(|symbol| self.by_symbol.get(symbol).copied())
            .collect()
    }

    fn reachable(&self, mut routines: Vec<&'a Routine>) -> Vec<&'a Routine> {
        let mut seen: HashSet<&str> = routines.iter().map(|it| it.symbol.as_str()).collect();
        let mut done: usize = 0;
        while let Some(&routine) = routines.get(done) {
            let targets = routine.lines.iter().filter_map(|line| line.flow.target());
            routines.extend(
                targets
                    .filter(|&it| seen.insert(it))
                    .filter_map(|it| self.by_symbol.get(it)),
            );
            done += 1;
        }
        routines
    }

    /// A call is placed at its start, and a method's at the name.
    fn is_at(&self, line: &Line, site: &Site) -> bool {
        let starts: [usize; 2] = [site.bytes().start, site.name_bytes().start];
        line.place.is_some_and(|place| {
            self.files.contains(&place.file)
                && starts
                    .iter()
                    .any(|&start| position(self.source, start) == (place.line, place.column))
        })
    }
}

/// In a debug build, a function's routines begin at its signature and bear its name.
fn symbols_of<'a>(source: &Source, function: usize, debug: &'a Listing) -> Vec<&'a str> {
    let function: &Function = &source.functions[function];
    let files: HashSet<u32> = numbers_of(source, debug);
    let rows: RangeInclusive<u32> =
        rows(source, function.bytes.start..bytes(&function.item.sig).end);
    let name: String = format!("::{}", function.name());
    let is_named = |path: String| path.ends_with(&name) || path.contains(&format!("{name}::<"));
    (debug.routines.iter())
        .filter(|routine| {
            is_within(routine.place, &files, &rows) && is_named(readable(&routine.symbol))
        })
        .map(|routine| routine.symbol.as_str())
        .collect()
}

/// The numbers that a listing gives to the user's file.
fn numbers_of(source: &Source, listing: &Listing) -> HashSet<u32> {
    let typed: &Path = source.path.strip_prefix(".").unwrap_or(&source.path);
    let files = listing
        .files
        .iter()
        .filter(|(_, path)| Path::new(path).ends_with(typed));
    files.map(|(&number, _)| number).collect()
}

fn is_within(place: Option<Place>, files: &HashSet<u32>, rows: &RangeInclusive<u32>) -> bool {
    place.is_some_and(|place| files.contains(&place.file) && rows.contains(&place.line))
}

fn rows(source: &Source, bytes: Range<usize>) -> RangeInclusive<u32> {
    position(source, bytes.start).0..=position(source, bytes.end).0
}

/// The line and the byte within it, both from 1.
fn position(source: &Source, offset: usize) -> (u32, u32) {
    let before: &str = &source.text[..offset];
    let line_start: usize = before.rfind('\n').map_or(0, |end| end + 1);
    (
        before.matches('\n').count() as u32 + 1,
        (offset - line_start) as u32 + 1,
    )
}

fn readable(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

fn excerpt(lines: &[&Line]) -> String {
    let show = |line: &&Line| match (&line.flow, line.flow.target()) {
        (Flow::Label(_), _) => format!("  {}\n", line.text),
        (_, Some(symbol)) => format!(
            "    {}\n",
            line.text
                .replace(symbol, &readable(symbol).replace("scratch::", ""))
        ),
        _ => format!("    {}\n", line.text),
    };
    let all = |lines: &[&Line]| lines.iter().map(show).collect::<String>();
    match lines.len() {
        ..=MOST_LINES => all(lines),
        count => format!("{}    …\n{}", all(&lines[..4]), all(&lines[count - 4..])),
    }
}
