//! A patch as data.

use std::collections::BTreeSet;
use std::ops::Range;

use tailwise_analysis::bounds::Line;
use tailwise_program::source::{FileId, ItemId, Kind, List, WrittenCall};
use tailwise_program::units;

use crate::checked::Checked;

#[derive(Default)]
pub struct Patch {
    pub parts: Vec<Part>,
    pub literals: Vec<Literal>,
    /// Whether some configuration has no use for the constant.
    pub allows_unused: bool,
}

/// A struct expression that rustc has found without the new fields.
#[derive(PartialEq, Eq)]
pub struct Literal {
    pub state: ItemId,
    pub file: FileId,
    pub fields: List,
    /// Whether it is in a method of that struct, and so goes on with the depth of `self`.
    pub inherits: bool,
}

/// One count, with all its edits.
pub struct Part {
    pub carrier: Carrier,
    pub edits: Vec<Edit>,
    /// By the position of each of its inlets, what must be on no unbounded cycle afterwards.
    pub promises: Vec<(usize, Promise)>,
}

/// Where a count is kept. The first that fits is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carrier {
    Existing,
    Field,
    Parameter,
    ThreadLocal,
}

/// Functions are named as in messages, since the analysis of the patched code has other ids.
#[derive(Clone)]
pub enum Promise {
    /// No cycle passes this function, nor the one that its body has moved to.
    Function(String),
    /// No cycle has a call from the first to the second.
    Call(String, String),
    /// The call at this line is no longer seen to skip the limit.
    Mended(Line),
    /// A loop keeps its count even where the tree is not proved, since another carrier would do no better.
    Nothing,
}

#[derive(Clone)]
pub struct Edit {
    /// The function that it is made in, or the struct.
    pub item: ItemId,
    pub change: Change,
}

#[derive(Clone)]
pub enum Change {
    /// The struct gets these counts.
    Fields(Counts),
    /// The body moves to a new function, which this one calls between a step up and one down.
    Split(State, Counts),
    /// One call is made between those steps.
    Wrap(State, WrittenCall),
    /// A loop steps the chain after this byte. It may need a `;` first.
    Step(State, usize, bool),
    /// The function starts with a test of its parameter.
    Test,
    /// It starts with a test of the thread-local, and a guard that steps that.
    Enter,
    /// It starts with this statement.
    Prologue(String),
    /// It gets the count as a parameter, or if it keeps its signature, its body does.
    Parameter {
        carried: Carried,
        keeps_signature: bool,
    },
    /// A call of such a function passes the count.
    Argument {
        call: WrittenCall,
        callee: ItemId,
        passed: Passed,
    },
    /// These bytes become this code.
    Text(Range<usize>, String),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// The calls that are under way.
    pub depth: bool,
    /// The nodes that loops have put on top of a tree.
    pub chain: bool,
}

/// How a function gets at the struct with the counts.
#[derive(Clone, PartialEq, Eq)]
pub enum State {
    /// Such as `self` or `self.reader`.
    Place(String),
    /// The new parameter, which is [`Carried::Struct`].
    Parameter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carried {
    /// The depth, by value.
    Number,
    /// A `&mut` to a new struct with both counts, since a chain is counted on the way up.
    Struct,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passed {
    First,
    Same,
    Next,
}

impl Patch {
    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.parts.iter().flat_map(|it| &it.edits)
    }

    /// How `function` gets the count, and whether it keeps its signature.
    pub fn parameter_of(&self, function: ItemId) -> Option<(Carried, bool)> {
        self.edits().find_map(|it| match it.change {
            Change::Parameter {
                carried,
                keeps_signature,
            } if it.item == function => Some((carried, keeps_signature)),
            _ => None,
        })
    }
}

impl Part {
    fn counting(&self) -> impl Iterator<Item = &Edit> {
        let is_plumbing = |it: &Change| {
            matches!(
                it,
                Change::Fields(_) | Change::Parameter { .. } | Change::Argument { .. }
            )
        };
        self.edits.iter().filter(move |it| !is_plumbing(&it.change))
    }

    pub fn path(&self, analysis: &Checked) -> String {
        let first: &Edit = self.counting().next().unwrap_or(&self.edits[0]);
        analysis
            .workspace
            .relative(&analysis.sources.file_of(first.item).path)
    }

    /// Such as "a count in a field of `Parser`, tested in `expr`".
    pub fn describe(&self, analysis: &Checked) -> String {
        let sources = &analysis.sources;
        let name = |item: ItemId| match sources
            .ancestors(item)
            .find(|&it| sources[it].kind == Kind::Macro)
        {
            Some(rules) => format!("`{}!`", sources[rules].name),
            None => format!("`{}`", sources[item].name),
        };
        let functions: BTreeSet<String> = self.counting().map(|it| name(it.item)).collect();
        let functions: String = units::listed(Vec::from_iter(functions));
        let place: String = match self.carrier {
            Carrier::Existing => {
                return format!("the limit that is there, now passed in {functions}");
            }
            Carrier::Field => format!("a field of {}", name(self.edits[0].item)),
            Carrier::Parameter => "a parameter".to_owned(),
            Carrier::ThreadLocal => "a thread-local".to_owned(),
        };
        format!("a count in {place}, tested in {functions}")
    }
}
