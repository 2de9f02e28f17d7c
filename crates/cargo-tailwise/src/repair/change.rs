//! One repair, and the limits that the user has set on repairs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use tailwise_analysis::graph::DefinitionId;
use tailwise_program::source::{Item, ItemId, Kind};
use tailwise_syntax::Lowering;

use super::Closure;
use crate::checked::Checked;

/// One edit to the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    pub item: ItemId,
    pub change: Change,
    /// The definitions that it covers. The cycles through them end.
    pub protects: BTreeSet<DefinitionId>,
    /// The positions of the findings that it moves to the large stack.
    pub shields: BTreeSet<usize>,
    /// Whether the crate's users could stop compiling.
    pub is_breaking: bool,
    /// Whether only a build can tell if it fits.
    pub is_doubtful: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Attribute(Lowering),
    /// `#[grow]`.
    Grow,
    /// A `deep::` derive of this trait.
    Derive(String),
    /// `grow` around the body of a closure in the item.
    Closure(Closure),
}

impl Change {
    pub fn is_derive_of(&self, of_trait: &str) -> bool {
        matches!(self, Self::Derive(name) if name == of_trait)
    }

    /// Whether it can stop code from compiling that is far from the edit.
    pub fn restricts_type(&self) -> bool {
        self.is_derive_of("Drop") || self.is_derive_of("PartialEq")
    }

    /// Whether it moves its callees to the large stack, and so need not stand on a cycle.
    pub fn is_grow(&self) -> bool {
        matches!(self, Self::Grow | Self::Closure(_))
    }

    /// Such as "`#[tailwise::deep]` on `eval`".
    pub fn describe(&self, subject: &str) -> String {
        let code: String = self.code("tailwise");
        match self {
            Self::Closure(Closure { number, .. }) => {
                format!("`{code}` around the body of closure {number} in `{subject}`")
            }
            _ => format!("`#[{code}]` on `{subject}`"),
        }
    }

    /// What a message adds if only a build can tell whether it fits.
    pub fn doubt(&self) -> &'static str {
        match self {
            Self::Attribute(Lowering::Tailrec) => " if it fits there, or else a guard",
            Self::Attribute(Lowering::Cps) => " if it fits there",
            _ if self.is_derive_of("PartialEq") => {
                " if it fits there, or else `#[tailwise::grow]` where values are compared"
            }
            _ => " if it fits there, or else `#[tailwise::grow]` where the value is dropped",
        }
    }

    /// What one would type inside `#[…]`, or the function to call, with the runtime under this name.
    pub fn code(&self, runtime: &str) -> String {
        let name: &str = match self {
            Self::Attribute(lowering) => lowering.name(),
            Self::Grow => "grow",
            Self::Derive(of_trait) => return format!("derive({runtime}::deep::{of_trait})"),
            Self::Closure(_) => return format!("{runtime}::grow"),
        };
        match runtime {
            "tailwise" => format!("{runtime}::{name}"),
            _ => format!("{runtime}::{name}(crate = {runtime})"),
        }
    }
}

/// Names a repair in a way that outlasts edits to the source.
pub type RepairKey = (PathBuf, String);

/// What a plan may and may not use.
#[derive(Debug, Default)]
pub struct Limits {
    pub allows_breaking: bool,
    /// The positions of the packages whose edits stand under `cfg_attr`, which no closure can.
    pub gated: BTreeSet<usize>,
    /// The repairs that were tried and taken back, each with the reason.
    pub refused: FxHashMap<RepairKey, String>,
}

impl Limits {
    pub fn new(allows_breaking: bool) -> Self {
        Self {
            allows_breaking,
            ..Self::default()
        }
    }

    pub(super) fn refusal(&self, repair: &Repair, analysis: &Checked) -> Option<&String> {
        let key: Option<RepairKey> = (!self.refused.is_empty()).then(|| repair.key(analysis));
        self.refused.get(&key?)
    }

    pub(super) fn allow(&self, repair: &Repair, analysis: &Checked) -> bool {
        (self.allows_breaking || !repair.is_breaking) && self.refusal(repair, analysis).is_none()
    }
}

impl Repair {
    pub(super) fn new(item: ItemId, change: Change, protects: BTreeSet<DefinitionId>) -> Self {
        Self {
            item,
            change,
            protects,
            shields: BTreeSet::new(),
            is_breaking: false,
            is_doubtful: false,
        }
    }

    /// The item, as in messages.
    pub fn subject(&self, analysis: &Checked) -> String {
        let item: &Item = &analysis.sources[self.item];
        let own: Option<&DefinitionId> = analysis.definitions.of_function(self.item).first();
        match (item.kind, &item.header, own) {
            (Kind::Function, _, Some(&id)) => analysis.definitions[id].name.clone(),
            (_, Some((Some(of_trait), owner)), _) => format!("impl {of_trait} for {owner}"),
            (_, Some((None, owner)), _) => format!("impl {owner}"),
            (Kind::Module, ..) => format!("mod {}", item.name),
            _ => item.name.clone(),
        }
    }

    pub fn describe(&self, analysis: &Checked) -> String {
        self.change.describe(&self.subject(analysis))
    }

    pub fn key(&self, analysis: &Checked) -> RepairKey {
        let file: PathBuf = analysis.sources.file_of(self.item).path.clone();
        let scope: String = analysis.sources.scope(self.item).join("::");
        (file, format!("{scope} {}", self.describe(analysis)))
    }

    /// The same for all repairs that are one edit, such as a derive that writes several methods.
    pub(super) fn identity(&self) -> (ItemId, String, usize) {
        let closure: usize = match &self.change {
            Change::Closure(closure) => closure.number,
            _ => 0,
        };
        (self.item, self.change.code(""), closure)
    }
}
