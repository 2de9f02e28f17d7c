//! Whether an attribute fits a group. The attribute itself judges the syntax, and then rustc checks
//! a copy that has it on, so the answer is the one that the user would get.

use std::collections::BTreeMap;
use std::iter;

use anyhow::Result;
use cargo_metadata::diagnostic::Diagnostic;
use proc_macro2::TokenStream;
use tailwise_program::cargo::process::in_parallel;
use tailwise_program::edits::{Edited, Edits};
use tailwise_syntax::held_refusal::{self, HeldRefusal};

use super::attribute::{self, Attribute, Placement};
use super::recursion::Group;
use crate::parsed::Source;
use crate::scratch::{Scratch, compile::Compiled};

pub type Verdict = Result<Placement, Vec<Refusal>>;

/// One error that the attribute would cause.
#[derive(Clone)]
pub struct Refusal {
    /// What is wrong, in words and without the advice.
    pub cause: String,
    /// The held value that it is about.
    pub held: Option<HeldRefusal>,
    /// Its offset in the user's file, if rustc reported it.
    pub at: Option<usize>,
}

impl Refusal {
    /// An error's first line is its cause, and the others are advice.
    fn of_message(message: &str, at: Option<usize>) -> Self {
        Self {
            cause: message.lines().next().unwrap_or_default().to_owned(),
            held: None,
            at,
        }
    }

    /// The refusal of a held value, if `report` has the marker of one.
    fn of_marker(report: &Diagnostic, at: Option<usize>) -> Option<Self> {
        let mut parts = iter::once(report).chain(&report.children);
        let held: HeldRefusal = parts.find_map(|part| HeldRefusal::decode(&part.message))?;
        Some(Self {
            cause: held.to_string(),
            held: Some(held),
            at,
        })
    }
}

/// Tries attributes on groups, and remembers the verdicts.
pub struct Fitting<'a> {
    source: &'a Source,
    scratch: &'a Scratch,
    /// By the group's first function.
    verdicts: BTreeMap<(usize, Attribute), Verdict>,
    plain_compiles: bool,
    /// Why types were not checked, so that the verdicts rest on syntax alone.
    pub unchecked: Option<String>,
}

/// One attribute on several groups. Most copies compile, so this is quicker than one by one.
struct Trial<'a> {
    attribute: Attribute,
    groups: Vec<(&'a Group, Placement)>,
}

impl<'a> Fitting<'a> {
    pub fn new(source: &'a Source, scratch: &'a Scratch) -> Self {
        Self {
            source,
            scratch,
            verdicts: BTreeMap::new(),
            plain_compiles: false,
            unchecked: None,
        }
    }

    pub fn verdict(&self, group: &Group, attribute: Attribute) -> Option<&Verdict> {
        self.verdicts.get(&key(group, attribute))
    }

    pub fn placement(&self, group: &Group, attribute: Attribute) -> Option<Placement> {
        self.verdict(group, attribute)?.as_ref().ok().copied()
    }

    /// Those of `groups` that `attribute` fits, with its place on each.
    pub fn placements<'g>(
        &self,
        attribute: Attribute,
        groups: &[&'g Group],
    ) -> Vec<(&'g Group, Placement)> {
        groups
            .iter()
            .filter_map(|&group| Some((group, self.placement(group, attribute)?)))
            .collect()
    }

    /// The cheapest attribute that has been found to fit.
    pub fn cheapest(&self, group: &Group) -> Option<(Attribute, Placement)> {
        let mut attributes = Attribute::LOOPS.into_iter().chain(Attribute::GENERAL);
        attributes.find_map(|attribute| Some((attribute, self.placement(group, attribute)?)))
    }

    /// Tries just enough to know the cheapest attribute for each group.
    pub fn find_cheapest(&mut self, groups: &[&'a Group]) -> Result<()> {
        self.attempt(&Attribute::LOOPS, groups)?;
        let others: Vec<&Group> = groups
            .iter()
            .copied()
            .filter(|group| self.cheapest(group).is_none())
            .collect();
        self.attempt(&Attribute::GENERAL, &others)
    }

    pub fn attempt(&mut self, attributes: &[Attribute], groups: &[&'a Group]) -> Result<()> {
        let mut trials: Vec<Trial<'a>> = Vec::new();
        for &attribute in attributes {
            let mut trial: Trial<'a> = Trial {
                attribute,
                groups: Vec::new(),
            };
            for &group in groups {
                // The other forms add nothing where every call is a tail call.
                let is_idle: bool =
                    matches!(attribute, Attribute::Accumulate | Attribute::Tabulate)
                        && group.sites().all(|it| it.is_tail());
                if is_idle || self.verdict(group, attribute).is_some() {
                    continue;
                }
                let verdict: Verdict = by_syntax(self.source, group, attribute);
                trial
                    .groups
                    .extend(verdict.as_ref().ok().map(|&placement| (group, placement)));
                self.verdicts.insert(key(group, attribute), verdict);
            }
            trials.push(trial);
        }
        if self.unchecked.is_none()
            && let Err(error) = self.by_types(trials)
        {
            self.unchecked = Some(format!("{error:#}"));
        }
        Ok(())
    }

    fn by_types(&mut self, mut trials: Vec<Trial<'a>>) -> Result<()> {
        let (source, scratch): (&Source, &Scratch) = (self.source, self.scratch);
        let plain: Edits<'_> = attribute::plain(source);
        while !trials.is_empty() {
            trials.retain(|trial| !trial.groups.is_empty());
            let copy = |trial: &Trial<'_>| -> (bool, Edited) {
                let mut edits: Edits<'_> = plain.clone();
                trial.attribute.put(
                    source,
                    &trial.groups,
                    Some(held_refusal::OPTION),
                    &mut edits,
                );
                (trial.attribute.is_loop(), edits.finish())
            };
            let copies: Vec<(bool, Edited)> = trials.iter().map(copy).collect();
            // A loop refuses some held values only when its code is generated.
            let results: Vec<Compiled> = in_parallel(&copies, |(is_loop, copy)| match is_loop {
                true => scratch.mir(&copy.text),
                false => scratch.check(&copy.text),
            })?;
            self.plain_compiles |= results.iter().any(|compiled| compiled.errors.is_empty());
            if !self.plain_compiles && !results.is_empty() {
                scratch
                    .check(&plain.apply())?
                    .or_fail(&scratch.does_not_compile())?;
                self.plain_compiles = true;
            }
            for ((trial, (_, copy)), compiled) in std::mem::take(&mut trials)
                .into_iter()
                .zip(copies)
                .zip(results)
            {
                let at = |report: &Diagnostic| Some(copy.origin(scratch.bytes_of(report)?.start).0);
                let marked = |report: &Diagnostic| Refusal::of_marker(report, at(report));
                let errors = compiled.errors.iter().map(|error| {
                    marked(error).unwrap_or_else(|| Refusal::of_message(&error.message, at(error)))
                });
                // A generic held value is refused by a lint, and a copy's lints only warn.
                let lints = compiled.warnings.iter().filter_map(marked);
                trials.extend(self.blame(trial, lints.chain(errors).collect()));
            }
        }
        Ok(())
    }

    /// Gives each error to the group that it lies in, and returns what has to be tried again.
    fn blame(
        &mut self,
        Trial { attribute, groups }: Trial<'a>,
        refusals: Vec<Refusal>,
    ) -> Vec<Trial<'a>> {
        if refusals.is_empty() {
            return Vec::new();
        }
        let innermost = |at: usize| {
            self.source
                .functions
                .iter()
                .rposition(|it| it.bytes.contains(&at))
        };
        let mut others: Vec<(&Group, Placement)> = Vec::new();
        for &(group, placement) in &groups {
            let is_own = |refusal: &&Refusal| {
                groups.len() == 1
                    || group
                        .functions()
                        .any(|it| refusal.at.and_then(innermost) == Some(it))
            };
            let own: Vec<Refusal> = refusals.iter().filter(is_own).cloned().collect();
            if own.is_empty() {
                others.push((group, placement));
            } else {
                self.verdicts.insert(key(group, attribute), Err(own));
            }
        }
        let batch: usize = if others.len() == groups.len() {
            1
        } else {
            groups.len()
        };
        others
            .chunks(batch)
            .map(|groups| Trial {
                attribute,
                groups: groups.to_vec(),
            })
            .collect()
    }
}

fn key(group: &Group, attribute: Attribute) -> (usize, Attribute) {
    (group.members[0].function, attribute)
}

fn by_syntax(source: &Source, group: &Group, attribute: Attribute) -> Verdict {
    let mut messages: Vec<String> =
        vec!["the functions do not stand in one `mod` or `impl`".to_owned()];
    for placement in attribute.placements(source, group) {
        match lower(source, group, attribute, attribute.options(), placement) {
            Ok(_) => return Ok(placement),
            Err(errors) => messages = errors.into_iter().map(|error| error.to_string()).collect(),
        }
    }
    Err(messages
        .iter()
        .map(|message| Refusal::of_message(message, None))
        .collect())
}

/// What the attribute makes of the group.
pub fn lower(
    source: &Source,
    group: &Group,
    attribute: Attribute,
    options: TokenStream,
    placement: Placement,
) -> syn::Result<TokenStream> {
    let lower_item = |item: String| attribute.lowering().lower(options.clone(), item.parse()?);
    placement
        .items(source, group)
        .into_iter()
        .map(lower_item)
        .collect()
}
