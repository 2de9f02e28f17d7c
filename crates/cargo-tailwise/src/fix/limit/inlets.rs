//! The cycles and the loops by which depth comes in. A walk over a tree is none, since it is bounded once the tree is.

use std::collections::{BTreeMap, BTreeSet};

use tailwise_analysis::bounds::{Hint, Hole, Line, NestingLoop};
use tailwise_analysis::cycles::{Cause, Finding};
use tailwise_analysis::graph::{DefinitionId, Role};
use tailwise_program::source::ItemId;

use crate::checked::Checked;

pub enum Inlet<'a> {
    Cycle(&'a Finding),
    Loop(Loop<'a>),
}

/// One loop in the source. A macro can make many functions of it.
pub struct Loop<'a> {
    pub written: &'a NestingLoop,
    pub definitions: BTreeSet<DefinitionId>,
    /// The names of the types that it nests.
    pub subjects: BTreeSet<&'a str>,
}

pub fn of(analysis: &Checked) -> Vec<Inlet<'_>> {
    let mut loops: BTreeMap<(&std::path::Path, u32), Loop<'_>> = BTreeMap::new();
    let mut inlets: Vec<Inlet<'_>> = Vec::new();
    for finding in analysis
        .findings
        .iter()
        .filter(|it| it.cause == Cause::Cycle)
    {
        if let Some(Hole::Nested {
            subject, makers, ..
        }) = &finding.hole
        {
            for written in makers.iter().flat_map(|it| &it.loops) {
                let new = || Loop {
                    written,
                    definitions: BTreeSet::new(),
                    subjects: BTreeSet::new(),
                };
                let known: &mut Loop<'_> = loops
                    .entry((&written.at.file, written.at.line))
                    .or_insert_with(new);
                known
                    .definitions
                    .extend(analysis.calls[written.node].definition);
                known.subjects.insert(subject);
            }
        } else if finding.dependency.is_none()
            && !finding.is_walk()
            && finding
                .nodes
                .iter()
                .any(|&it| analysis.reach.is_reached(it))
            && finding
                .members
                .iter()
                .any(|&it| matches!(analysis.definitions[it].role, Role::Function(_)))
        {
            inlets.push(Inlet::Cycle(finding));
        }
    }
    inlets.extend(
        loops
            .into_values()
            .filter(|it| !it.definitions.is_empty())
            .map(Inlet::Loop),
    );
    inlets
}

impl<'a> Inlet<'a> {
    pub fn definitions(&self) -> &BTreeSet<DefinitionId> {
        match self {
            Self::Cycle(finding) => &finding.members,
            Self::Loop(own) => &own.definitions,
        }
    }

    /// The functions that it is written in.
    pub fn functions(&self, analysis: &Checked) -> BTreeSet<ItemId> {
        let item = |&id: &DefinitionId| match analysis.definitions[id].role {
            Role::Function(item) | Role::Closure(item) => Some(item),
            _ => None,
        };
        self.definitions().iter().filter_map(item).collect()
    }

    /// A call that goes round without the limit that the cycle has, and that limit's test.
    pub fn skipping_call(&self) -> Option<(&'a Line, &'a Line)> {
        match self {
            Self::Cycle(Finding {
                hole: Some(Hole::Skips { at, test } | Hole::Restarts { at, test }),
                ..
            }) => Some((at, test)),
            _ => None,
        }
    }

    /// Why it gets no edit, whatever its functions are like.
    pub fn obstacle(&self, analysis: &Checked) -> Option<String> {
        let finding: &Finding = match self {
            Self::Cycle(finding) => finding,
            Self::Loop(own) if own.written.is_counted => return Some("it has one".to_owned()),
            Self::Loop(own) => {
                let reason: &str =
                    "it keeps the open nodes in a collection; limit the length of that by hand";
                return own
                    .written
                    .assignments
                    .is_empty()
                    .then(|| reason.to_owned());
            }
        };
        self.skipping_call().is_none().then_some(())?;
        // A second limit on any part of the cycle would take away the options of the first.
        let is_kin = |other: &&Finding| {
            other.members == finding.members || other.kin.iter().any(|it| finding.kin.contains(it))
        };
        let test: &Line = analysis
            .findings
            .iter()
            .filter(is_kin)
            .find_map(own_limit)?;
        Some(format!(
            "it has a limit of its own at {}, which stays as it is",
            place(analysis, test)
        ))
    }

    /// What to say of a loop that has a count, and is an inlet all the same.
    pub fn doubt(&self, analysis: &Checked) -> Option<String> {
        matches!(self, Self::Loop(own) if own.written.is_counted).then(|| {
            format!("{} has a count, but `check` cannot prove that this bounds the tree; `fuzz` can test it", self.describe(analysis))
        })
    }

    /// Such as "the cycle of `Parser::value`".
    pub fn describe(&self, analysis: &Checked) -> String {
        match self {
            Self::Cycle(finding) => format!(
                "the cycle of `{}`",
                analysis.definitions[finding.worst().steps[0].0.definition].name
            ),
            Self::Loop(own) => format!("the loop at {}", place(analysis, &own.written.at)),
        }
    }
}

/// The test of a limit that the cycle has, though that does not hold or is not proved to.
fn own_limit(finding: &Finding) -> Option<&Line> {
    match &finding.hole {
        Some(
            Hole::Skips { test, .. } | Hole::Restarts { test, .. } | Hole::Lifted { test, .. },
        ) => Some(test),
        _ => finding.hints.iter().find_map(|it| {
            if let Hint::Counted(test) = it {
                Some(test)
            } else {
                None
            }
        }),
    }
}

pub fn place(analysis: &Checked, line: &Line) -> String {
    format!("{}:{}", analysis.workspace.relative(&line.file), line.line)
}
