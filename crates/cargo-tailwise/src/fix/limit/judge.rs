//! Has rustc and the analysis judge a patch. rustc also finds the struct expressions that need the new fields.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use petgraph::graph::NodeIndex;
use similar::{DiffOp, DiffTag, TextDiff};
use tailwise_analysis::bounds::Line;
use tailwise_analysis::cycles::{Cause, Finding};
use tailwise_program::cargo::normalised;
use tailwise_program::cargo::reports::{is_error, with_call_sites};
use tailwise_program::edits::Edits;
use tailwise_program::model::Unit;
use tailwise_program::source::{Builds, FileId, Item, ItemId, Sources};

use super::edit::{Change, Literal, Part, Patch, Promise};
use super::exits::Exits;
use super::inlets::{self, Inlet};
use super::names::{UNCOUNTED, WITH_PARAMETER};
use super::writing::Writer;
use crate::checked::Checked;
use crate::fix::builds::Extent;
use crate::fix::files::{self, Changes};
use crate::fix::trials::Trials;
use crate::fix::{blame, runtime, tidy};
use crate::repair::Unseen;

const MISSING_FIELD: &str = "E0063";

/// What is wrong with one part of a patch.
pub struct Fault {
    pub part: usize,
    /// The inlet or the function at fault, if it is just one.
    pub inlet: Option<usize>,
    pub function: Option<ItemId>,
    pub reason: String,
}

pub struct Judge<'a> {
    analysis: &'a Checked,
    trials: Trials<'a>,
    exits: &'a Exits,
    pub levels: u32,
}

impl<'a> Judge<'a> {
    pub fn new(trials: Trials<'a>, exits: &'a Exits, levels: u32) -> Self {
        Self {
            analysis: trials.builder.analysis,
            trials,
            exits,
            levels,
        }
    }

    fn files(&self, patch: &Patch) -> BTreeMap<FileId, Edits<'a>> {
        Writer::files(self.analysis, patch, self.exits, self.levels)
    }

    pub fn changes(&self, patch: &Patch) -> Changes {
        let change = |edits: Edits<'_>| files::Change {
            old: edits.text.to_owned(),
            new: edits.apply(),
        };
        self.files(patch)
            .into_iter()
            .map(|(id, it)| (self.analysis.sources[id].path.clone(), change(it)))
            .collect()
    }

    /// Checks a copy of each edited crate, and writes nothing.
    pub fn probe(&self, patch: &mut Patch) -> Result<Vec<Fault>> {
        let homes = patch
            .edits()
            .map(|it| runtime::home(self.analysis, it.item).0);
        let units: BTreeMap<&PathBuf, &Unit> = homes.map(|it| (&it.root_file, it)).collect();
        for unit in units.into_values() {
            loop {
                let texts: BTreeMap<PathBuf, String> = self
                    .changes(patch)
                    .into_iter()
                    .map(|(path, it)| (path, it.new))
                    .collect();
                let errors: Vec<Diagnostic> = unit
                    .probe(&texts)?
                    .into_iter()
                    .filter(|it| is_error(it) && !it.spans.is_empty())
                    .collect();
                if errors.is_empty() {
                    break;
                } else if !self.complete(patch, &errors) {
                    return Ok(self.blame(patch, &errors, ""));
                }
            }
        }
        Ok(Vec::new())
    }

    /// Leaves the patch on disk if it breaks no build.
    pub fn build(&mut self, patch: &mut Patch) -> Result<Vec<Fault>> {
        let homes = patch
            .edits()
            .map(|it| runtime::home(self.analysis, it.item))
            .collect();
        let extent: Extent<'_> = Extent {
            homes,
            reaches_tests: true,
            needs_code: false,
        };
        let mut seen: Builds = Builds::default();
        for configuration in self.trials.builder.configurations(&extent) {
            while let Some(breakage) =
                self.trials
                    .attempt(&[], &self.changes(patch), configuration)?
            {
                if !self.complete(patch, &breakage.errors) {
                    return Ok(self.blame(patch, &breakage.errors, configuration.difference()));
                }
            }
            let warnings: Vec<Diagnostic> = self
                .trials
                .passed
                .messages
                .drain(..)
                .map(|it| it.2)
                .collect();
            self.complete(patch, &warnings);
            self.trials
                .passed
                .files
                .drain()
                .for_each(|(file, cfgs)| seen.entry(file).or_default().extend(cfgs));
        }
        self.trials
            .transaction
            .set(tidy::formatted(self.analysis, self.changes(patch)))?;
        let unseen: Unseen<'_> = Unseen::new(self.analysis, seen);
        let fault = |(position, part): (usize, &Part)| {
            let state: ItemId = part
                .edits
                .iter()
                .find(|it| matches!(it.change, Change::Fields(_)))?
                .item;
            let reason: String = format!(
                "a field could break the code at {} that `fix` does not build",
                unseen.may_construct(state)?
            );
            Some(Fault {
                part: position,
                inlet: None,
                function: None,
                reason,
            })
        };
        Ok(patch.parts.iter().enumerate().filter_map(fault).collect())
    }

    /// Adds what these diagnostics ask for, and returns whether there is any.
    fn complete(&self, patch: &mut Patch, diagnostics: &[Diagnostic]) -> bool {
        let (sources, files) = (&self.analysis.sources, self.files(patch));
        let before: (usize, bool) = (patch.literals.len(), patch.allows_unused);
        let states: Vec<ItemId> = patch
            .edits()
            .filter(|it| matches!(it.change, Change::Fields(_)))
            .map(|it| it.item)
            .collect();
        for diagnostic in diagnostics {
            let Some((file, byte, is_new)) = origins(self.analysis, diagnostic, &files).next()
            else {
                continue;
            };
            match diagnostic.code.as_ref().map(|it| &*it.code) {
                Some("dead_code" | "unused_macros") => patch.allows_unused |= is_new,
                Some(MISSING_FIELD) => {
                    let named = || {
                        diagnostic
                            .message
                            .split(|it: char| !it.is_alphanumeric() && it != '_')
                    };
                    let state = states
                        .iter()
                        .find(|&&it| named().any(|word| word == sources[it].name));
                    let literal = state
                        .zip(sources[file].spot(byte).and_then(|it| it.fields()))
                        .map(|(&state, fields)| Literal {
                            state,
                            file,
                            fields,
                            inherits: is_in_method(sources, file, byte, state),
                        });
                    patch
                        .literals
                        .extend(literal.filter(|it| !patch.literals.contains(it)));
                }
                _ => {}
            }
        }
        before != (patch.literals.len(), patch.allows_unused)
    }

    /// An error that lies in no edited item is laid to the first part, so that each attempt gives up something.
    fn blame(&self, patch: &Patch, errors: &[Diagnostic], difference: &str) -> Vec<Fault> {
        let files: BTreeMap<FileId, Edits<'_>> = self.files(patch);
        let fault = |part: usize, function: Option<ItemId>, error: Option<&Diagnostic>| Fault {
            part,
            inlet: None,
            function,
            reason: format!(
                "{}, which {}",
                patch.parts[part].describe(self.analysis),
                blame::reason(error, difference)
            ),
        };
        let placed = |error: &Diagnostic| {
            let item: ItemId = item_with(
                self.analysis,
                error,
                &files,
                patch.edits().map(|it| it.item),
            )?;
            let part: usize = patch
                .parts
                .iter()
                .position(|it| it.edits.iter().any(|it| it.item == item))?;
            Some(fault(part, Some(item), Some(error)))
        };
        let faults: Vec<Fault> = errors.iter().filter_map(placed).collect();
        if faults.is_empty() {
            vec![fault(0, None, errors.first())]
        } else {
            faults
        }
    }
}

fn is_in_method(sources: &Sources, file: FileId, byte: usize, of_struct: ItemId) -> bool {
    let mut around = sources
        .around(file, sources[file].line_of(byte))
        .map(|it| it.1)
        .filter(|it| it.bytes.contains(&byte));
    let has_receiver: bool = around
        .next()
        .and_then(Item::signature)
        .is_some_and(|it| it.has_receiver);
    has_receiver
        && around
            .next()
            .is_some_and(|it| it.own_name() == sources[of_struct].name)
}

/// Where a diagnostic's code was before the edits, and whether it is new. The calls of its macros follow.
fn origins(
    analysis: &Checked,
    diagnostic: &Diagnostic,
    files: &BTreeMap<FileId, Edits<'_>>,
) -> impl Iterator<Item = (FileId, usize, bool)> {
    let origin = |span: &DiagnosticSpan| {
        let file: FileId = analysis
            .sources
            .file_at(&normalised(&analysis.workspace.root.join(&span.file_name)))?;
        let byte: usize = span.byte_start as usize;
        Some(files.get(&file).map_or((file, byte, false), |it| {
            (file, it.origin(byte).0, it.origin(byte).1 > 0)
        }))
    };
    diagnostic
        .spans
        .iter()
        .filter(|it| it.is_primary)
        .flat_map(with_call_sites)
        .filter_map(origin)
}

/// The innermost of `items` that a diagnostic is about.
pub fn item_with(
    analysis: &Checked,
    diagnostic: &Diagnostic,
    files: &BTreeMap<FileId, Edits<'_>>,
    items: impl Iterator<Item = ItemId>,
) -> Option<ItemId> {
    let (sources, items): (_, Vec<ItemId>) = (&analysis.sources, items.collect());
    origins(analysis, diagnostic, files).find_map(|(file, byte, _)| {
        let around = items
            .iter()
            .copied()
            .filter(|&it| sources[it].file == file && sources[it].bytes.contains(&byte));
        around.min_by_key(|&it| sources[it].bytes.len())
    })
}

/// The inlets whose promises the analysis of the patched code does not bear out.
pub fn unproved(patch: &Patch, before: &Checked, after: &Checked) -> Vec<Fault> {
    let is_broken = |promise: &Promise| match promise {
        Promise::Function(own) => calls_on_cycles(after).any(|it| is_same(it.0, own)),
        Promise::Mended(old) => inlets::of(after)
            .iter()
            .filter_map(Inlet::skipping_call)
            .any(|it| is_same_line((before, old), (after, it.0))),
        Promise::Call(caller, callee) => {
            calls_on_cycles(after).any(|it| is_same(it.0, caller) && is_same(it.1, callee))
        }
        Promise::Nothing => false,
    };
    let mut faults: Vec<Fault> = Vec::new();
    for (position, part) in patch.parts.iter().enumerate() {
        for (inlet, _) in part.promises.iter().filter(|it| is_broken(&it.1)) {
            let reason: String = format!("{}, which is not proved to hold", part.describe(before));
            faults.push(Fault {
                part: position,
                inlet: Some(*inlet),
                function: None,
                reason,
            });
        }
    }
    faults
}

/// Whether the patch has made the `new` line of the `old` one, or left that as it was.
fn is_same_line((before, old): (&Checked, &Line), (after, new): (&Checked, &Line)) -> bool {
    let text = |analysis: &Checked| {
        analysis
            .sources
            .file_at(&old.file)
            .map_or(String::new(), |it| analysis.sources[it].text.clone())
    };
    let lines: (usize, usize) = (old.line as usize - 1, new.line as usize - 1);
    let joins = |change: &DiffOp| {
        let (tag, from, to) = change.as_tag_tuple();
        from.contains(&lines.0)
            && to.contains(&lines.1)
            && (tag != DiffTag::Equal || lines.0 - from.start == lines.1 - to.start)
    };
    old.file == new.file
        && TextDiff::from_lines(text(before), text(after))
            .ops()
            .iter()
            .any(joins)
}

/// The names of each caller and its callee.
fn calls_on_cycles(analysis: &Checked) -> impl Iterator<Item = (&str, &str)> {
    analysis
        .findings
        .iter()
        .filter(|it| it.cause == Cause::Cycle)
        .flat_map(|Finding { links, .. }| {
            let name = |node: NodeIndex| &*analysis.definitions[links[node].definition].name;
            links
                .raw_edges()
                .iter()
                .map(move |it| (name(it.source()), name(it.target())))
        })
}

/// Whether `new` is the function `old`, or one that its body has moved to.
fn is_same(new: &str, old: &str) -> bool {
    new.strip_prefix(old).is_some_and(|rest| {
        rest.is_empty()
            || [WITH_PARAMETER, UNCOUNTED].contains(&rest.trim_end_matches(char::is_numeric))
    })
}
