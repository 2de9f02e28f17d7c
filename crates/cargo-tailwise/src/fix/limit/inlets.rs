//! The cycles and the loops by which depth comes in. A walk over a tree is none, since it is bounded once the tree is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::graph::NodeIndex;
use tailwise_analysis::bounds::{Hint, Hole, Line, NestingLoop};
use tailwise_analysis::cycles::{Cause, Finding};
use tailwise_analysis::graph::{DefinitionId, Node, Role};
use tailwise_program::model::mir::Code;
use tailwise_program::model::types::Type;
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
    let open = || {
        analysis
            .findings
            .iter()
            .filter(|it| it.cause == Cause::Cycle)
    };
    let takes_input = |finding: &&Finding| {
        finding.dependency.is_none()
            && !finding.is_walk()
            && finding
                .nodes
                .iter()
                .any(|&it| analysis.reach.is_reached(it))
            && finding.nodes.iter().any(|&it| has_own_result(analysis, it))
    };
    let mut loops: BTreeMap<(&Path, u32), Loop<'_>> = BTreeMap::new();
    for written in analysis
        .nesting_loops
        .iter()
        .filter(|_| open().next().is_some())
    {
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
        known.subjects.insert(&written.subject);
    }
    let loops = loops.into_values().filter(|it| !it.definitions.is_empty());
    open()
        .filter(takes_input)
        .map(Inlet::Cycle)
        .chain(loops.map(Inlet::Loop))
        .collect()
}

/// Whether it is a function whose error is not its caller's to choose. A `Deserialize` goes as deep as the caller's format lets it.
fn has_own_result(analysis: &Checked, node: NodeIndex) -> bool {
    let node: &Node = &analysis.calls[node];
    let is_callers = |code: &Code| {
        let error: Option<(&Type, &Type)> = code.locals[0]
            .of_type
            .arguments()
            .get(1)
            .and_then(Type::as_trait_item);
        error.is_some_and(|it| it.0.as_parameter().is_some())
    };
    node.definition
        .is_some_and(|it| matches!(analysis.definitions[it].role, Role::Function(_)))
        && !node
            .origin
            .iter()
            .flat_map(|it| analysis.mir.code_of(it))
            .any(is_callers)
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

    /// What to say of it, if it is left for a cause that shows in the code.
    pub fn remark(&self, analysis: &Checked) -> Option<String> {
        let own: String = self.describe(analysis);
        Some(match (self, self.skipping_call()) {
            (Self::Loop(it), _) if it.written.is_counted => format!(
                "{own} has a count, but `check` cannot prove that this bounds the tree; `fuzz` can test it"
            ),
            (_, Some((at, test))) => format!(
                "{own} is left: the call at {} does not pass the limit at {}, and must be made to by hand",
                place(analysis, at),
                place(analysis, test)
            ),
            _ => format!("{own} gets no limit: {}", self.obstacle(analysis)?),
        })
    }

    /// Such as "the cycle of `Parser::value`".
    pub fn describe(&self, analysis: &Checked) -> String {
        match self {
            Self::Cycle(finding) => format!(
                "the cycle of `{}`",
                analysis.definitions[finding.worst().steps[0].0.definition].name
            ),
            Self::Loop(own) => format!("the loop in `{}`", own.written.at.function),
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

fn place(analysis: &Checked, line: &Line) -> String {
    format!("{}:{}", analysis.workspace.relative(&line.file), line.line)
}
