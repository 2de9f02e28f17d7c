//! What became of a recursive call in one build's assembly. It is called gone only where nothing
//! that could be the call is left.

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use tailwise_program::edits::bytes;
use tailwise_program::read::assembly::{self, Flow, Line, Listing, Place, Routine};
use tailwise_syntax::analysis::CallForm;

use crate::inspect::attribute;
use crate::inspect::recursion::{Group, Located, Recursive, Site};
use crate::parsed::{Function, Source};

/// Each holds the lines that show it.
pub enum AsmOutcome<'a> {
    Call(Vec<&'a Line>),
    Jump(Vec<&'a Line>),
    Loop(Vec<&'a Line>),
    /// The function has code, but neither this call nor a loop.
    Gone(Vec<&'a Line>),
    NoCode,
}

/// A group's routines in the debug build, where nothing is inlined. Symbols differ between builds,
/// so these are demangled names.
pub struct Names {
    /// Those of each function's instances.
    instances: HashMap<usize, Vec<String>>,
    /// Those of all that its cycles run through, closures and std's adaptors included.
    on_cycles: HashSet<String>,
}

impl Names {
    pub fn of(source: &Source, group: &Group, debug: &Listing) -> Self {
        let instances: HashMap<usize, Vec<String>> = group
            .functions()
            .map(|it| (it, names_of(source, it, debug)))
            .collect();
        let is_own = |name: &String| instances.values().any(|names| names.contains(name));
        let on_cycles: HashSet<String> =
            (assembly::cycles(&debug.reachable(|it| is_own(&it.name()))).into_iter())
                .map(|cycle| {
                    cycle
                        .into_iter()
                        .map(Routine::name)
                        .collect::<Vec<String>>()
                })
                .filter(|names| names.iter().any(is_own))
                .flatten()
                .collect();
        Self {
            instances,
            on_cycles,
        }
    }
}

/// One group in one listing.
pub struct Reader<'a> {
    source: &'a Source,
    group: &'a Group,
    files: HashSet<u32>,
    names: &'a Names,
    listing: &'a Listing,
    /// What the group's routines lead to, with themselves.
    reachable: Vec<&'a Routine>,
    /// Those of them that lead back to themselves, on a cycle of the group's.
    on_cycles: HashSet<&'a str>,
}

impl<'a> Reader<'a> {
    pub fn new(
        source: &'a Source,
        group: &'a Group,
        listing: &'a Listing,
        names: &'a Names,
    ) -> Self {
        let files: HashSet<u32> = numbers_of(source, listing);
        let own: HashSet<&String> = names.instances.values().flatten().collect();
        let reachable: Vec<&Routine> = listing.reachable(|routine| own.contains(&routine.name()));
        let on_cycles: HashSet<&str> = (assembly::cycles(&reachable).into_iter())
            .filter(|cycle| {
                cycle
                    .iter()
                    .any(|routine| names.on_cycles.contains(&routine.name()))
            })
            .flatten()
            .map(|routine| routine.symbol.as_str())
            .collect();
        Self {
            source,
            group,
            files,
            names,
            listing,
            reachable,
            on_cycles,
        }
    }

    pub fn outcome(&self, member: &Recursive, site: &Site) -> AsmOutcome<'a> {
        let own: Vec<&Routine> = self.instances([member.function]);
        if own.is_empty() {
            return AsmOutcome::NoCode;
        }
        let callees: Vec<&Routine> = self.instances(site.callees.iter().copied());
        let goes_to_callee = |line: &Line| {
            callees
                .iter()
                .any(|it| line.flow.target() == Some(&it.symbol))
        };
        let is_direct: bool = site.is_certain
            && !site.call.within.closure
            && !matches!(site.call.form, CallForm::Value | CallForm::Table);
        let is_computed = |line: &Line| {
            !is_direct && matches!(line.flow, Flow::Call(_)) && has_no_fixed_target(line)
        };
        let is_exact = |line: &Line| {
            (goes_to_callee(line)
                || is_computed(line)
                || (!is_direct && line.flow == Flow::Jump(None)))
                && self.is_at(line, site)
        };
        // The optimiser merges calls, and may move the cycle into a function of std that it has
        // inlined the user's into. So a call that no other site accounts for is taken to be this one.
        let is_unclaimed = |line: &Line| {
            let is_on_cycle: bool = matches!(&line.flow, Flow::Call(Some(target)) if self.on_cycles.contains(target.as_str()));
            (goes_to_callee(line) || is_on_cycle || is_computed(line))
                && !self.group.sites().any(|other| self.is_at(line, other))
        };
        let rows: RangeInclusive<u32> = rows(self.source, site.bytes());
        let is_here = |line: &Line| is_within(line.place, &self.files, &rows);
        // The jump through a table has no place of its own, but it ends the code of the call's line.
        let dispatches = |block: &&[Line]| {
            let is_jump =
                |line: &Line| matches!(line.flow, Flow::Jump(_)) && has_no_fixed_target(line);
            site.call.form == CallForm::Table
                && block.last().is_some_and(is_jump)
                && block.iter().any(is_here)
        };
        let mut blocks = (self.reachable.iter()).flat_map(|routine| {
            routine
                .lines
                .split(|line| matches!(line.flow, Flow::Label(_)))
        });
        if let Some(block) = blocks.find(dispatches) {
            return AsmOutcome::Jump(block.iter().collect());
        }
        let found: Option<(&[Line], usize)> = find(&self.listing.routines, is_exact)
            .or_else(|| find(self.reachable.iter().copied(), is_unclaimed));
        if let Some((lines, index)) = found {
            // After any other call, a jump leaves the frame of whatever made the call behind.
            let is_call: bool = matches!(lines[index].flow, Flow::Call(_)) || !site.is_tail();
            let end: usize = (index + if is_call { 2 } else { 1 }).min(lines.len());
            let around: Vec<&Line> = lines[index.saturating_sub(1)..end].iter().collect();
            return if is_call {
                AsmOutcome::Call(around)
            } else {
                AsmOutcome::Jump(around)
            };
        }
        // The attribute on a block moves the bodies into one function.
        let merged = (self.reachable.iter()).filter(|it| it.name().contains("::__tailrec_"));
        let loops = own
            .iter()
            .chain(&callees)
            .chain(merged)
            .flat_map(|&routine| {
                let lines = |indices: Vec<usize>| {
                    indices
                        .into_iter()
                        .map(|it| &routine.lines[it])
                        .collect::<Vec<&Line>>()
                };
                routine.loops().into_iter().map(lines)
            });
        let is_elsewhere = |lines: &Vec<&Line>| !lines.iter().copied().any(is_here);
        match loops.min_by_key(|lines| (is_elsewhere(lines), lines.len())) {
            Some(lines) => AsmOutcome::Loop(lines),
            None => AsmOutcome::Gone(own[0].lines.iter().collect()),
        }
    }

    fn instances(&self, functions: impl IntoIterator<Item = usize>) -> Vec<&'a Routine> {
        let names: Vec<&String> = functions
            .into_iter()
            .flat_map(|it| &self.names.instances[&it])
            .collect();
        self.reachable
            .iter()
            .copied()
            .filter(|it| names.contains(&&it.name()))
            .collect()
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

/// Whether a call or jump goes to a register's value, or to an element of an array.
fn has_no_fixed_target(line: &Line) -> bool {
    line.flow.target().is_none() || line.text.contains('*')
}

/// A routine's lines and the index of a wanted one, which is a call if there is such a one.
fn find<'a>(
    routines: impl IntoIterator<Item = &'a Routine>,
    is_wanted: impl Fn(&Line) -> bool,
) -> Option<(&'a [Line], usize)> {
    (routines.into_iter())
        .flat_map(|routine| (0..routine.lines.len()).map(|index| (routine.lines.as_slice(), index)))
        .filter(|&(lines, index)| is_wanted(&lines[index]))
        .min_by_key(|&(lines, index)| !matches!(lines[index].flow, Flow::Call(_)))
}

/// In a debug build, a function's routines bear its name, and begin at its signature or its attribute.
pub fn names_of(source: &Source, function: usize, debug: &Listing) -> Vec<String> {
    let attributes = attribute::written(source, function).map(|it| rows(source, it.bytes));
    let mut starts: Vec<RangeInclusive<u32>> = attributes.collect();
    let function: &Function = &source.functions[function];
    let files: HashSet<u32> = numbers_of(source, debug);
    starts.push(rows(
        source,
        function.bytes.start..bytes(&function.item.sig).end,
    ));
    let name: String = format!("::{}", function.name());
    // `#[no_mangle]` leaves the bare name.
    let is_named = |path: String| -> bool {
        format!("::{path}").ends_with(&name) || path.contains(&format!("{name}::<"))
    };
    (debug.routines.iter())
        .filter(|routine| {
            starts
                .iter()
                .any(|rows| is_within(routine.place, &files, rows))
        })
        .map(Routine::name)
        .filter(|name| is_named(name.clone()))
        .collect()
}

/// The numbers that a listing gives to the user's file.
fn numbers_of(source: &Source, listing: &Listing) -> HashSet<u32> {
    let typed: &Path = source.path.strip_prefix(".").unwrap_or(&source.path);
    let files = listing
        .files
        .iter()
        .filter(|(_, path)| path.ends_with(typed));
    files.map(|(&number, _)| number).collect()
}

fn is_within(place: Option<Place>, files: &HashSet<u32>, rows: &RangeInclusive<u32>) -> bool {
    place.is_some_and(|place| files.contains(&place.file) && rows.contains(&place.line))
}

fn rows(source: &Source, bytes: Range<usize>) -> RangeInclusive<u32> {
    position(source, bytes.start).0..=position(source, bytes.end).0
}

/// The line and the byte within it, both from 1.
pub fn position(source: &Source, offset: usize) -> (u32, u32) {
    let before: &str = &source.text[..offset];
    let line_start: usize = before.rfind('\n').map_or(0, |end| end + 1);
    (
        before.matches('\n').count() as u32 + 1,
        (offset - line_start) as u32 + 1,
    )
}
