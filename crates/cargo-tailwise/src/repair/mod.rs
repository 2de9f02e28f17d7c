//! Chooses the edits that protect the findings. `check` suggests them, and `fix` makes them.

pub mod choice;
mod cover;
mod growth;
mod guards;
mod loops;
mod remedy;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use tailwise_syntax::Lowering;

use crate::analysis::Analysis;
use crate::cycles::{self, Finding};
use crate::graph::DefinitionId;
use crate::source::{Item, ItemId, Kind};
pub use growth::Std;
pub use guards::std_feature;
pub use remedy::suggestions;

/// One edit to the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    pub item: ItemId,
    pub change: Change,
    /// The members whose cycles it ends.
    pub protects: BTreeSet<DefinitionId>,
    /// Whether the crate's users could stop compiling.
    pub is_breaking: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Attribute(Lowering),
    /// A `deep::` derive of this trait.
    Derive(String),
}

impl Change {
    pub fn is_derive_of(&self, of_trait: &str) -> bool {
        matches!(self, Self::Derive(name) if name == of_trait)
    }
}

/// Names a repair in a way that outlasts edits to the source.
pub type RepairKey = (PathBuf, String);

/// What a plan may not use.
#[derive(Debug)]
pub struct Limits {
    pub allows_breaking: bool,
    /// The repairs that were tried and taken back, each with the reason.
    pub refused: HashMap<RepairKey, String>,
}

impl Repair {
    /// The attribute as one would type it, with the runtime under this name.
    pub fn attribute(&self, runtime: &str) -> String {
        match &self.change {
            Change::Attribute(lowering) if runtime == "tailwise" => {
                format!("#[tailwise::{}]", lowering.name())
            }
            Change::Attribute(lowering) => {
                format!("#[{runtime}::{}(crate = {runtime})]", lowering.name())
            }
            Change::Derive(of_trait) => format!("#[derive({runtime}::deep::{of_trait})]"),
        }
    }

    /// The item, as in messages.
    pub fn subject(&self, analysis: &Analysis) -> String {
        let item: &Item = &analysis.sources[self.item];
        match (item.kind, &item.header, self.protects.first()) {
            (Kind::Function, _, Some(&id)) => {
                analysis.definitions[id].name.replace("::{async block}", "")
            }
            (_, Some((Some(of_trait), owner)), _) => format!("impl {of_trait} for {owner}"),
            (_, Some((None, owner)), _) => format!("impl {owner}"),
            (Kind::Module, ..) => format!("mod {}", item.name),
            _ => item.name.clone(),
        }
    }

    /// Such as "`#[tailwise::deep]` on `eval`".
    pub fn describe(&self, analysis: &Analysis) -> String {
        format!(
            "`{}` on `{}`",
            self.attribute("tailwise"),
            self.subject(analysis)
        )
    }

    pub fn key(&self, analysis: &Analysis) -> RepairKey {
        let file: PathBuf = analysis.sources.file_of(self.item).path.clone();
        let scope: String = analysis.sources.scope(self.item).join("::");
        (file, format!("{scope} {}", self.describe(analysis)))
    }
}

impl Limits {
    pub fn new(allows_breaking: bool) -> Self {
        Self {
            allows_breaking,
            refused: HashMap::new(),
        }
    }

    fn guard(&self, analysis: &Analysis, id: DefinitionId) -> Option<Repair> {
        guards::candidate(analysis, id)
            .ok()
            .filter(|repair| self.allow(repair, analysis))
    }

    fn allow(&self, repair: &Repair, analysis: &Analysis) -> bool {
        (self.allows_breaking || !repair.is_breaking)
            && !self.refused.contains_key(&repair.key(analysis))
    }
}

/// The fewest repairs that protect all that can be protected, in source order.
pub fn plan(analysis: &Analysis, limits: &Limits) -> Vec<Repair> {
    let mut repairs: Vec<Repair> = Vec::new();
    let mut rest: Vec<&Finding> = Vec::new();
    let is_own = |each: &&Finding| each.is_cycle() && each.dependency.is_none();
    for finding in analysis.findings.iter().filter(is_own) {
        let whole: Vec<Repair> = loops::candidates(analysis, finding);
        match whole
            .into_iter()
            .find(|repair| limits.allow(repair, analysis))
        {
            Some(repair) => repairs.push(repair),
            None => rest.push(finding),
        }
    }
    merge_into_blocks(analysis, &mut repairs);
    let mut guards: Vec<Repair> = Vec::new();
    for finding in &rest {
        // A new `Drop` restricts the type for good. That is not worth it for a part of a group,
        // whose remedy is then a `Deep<T>` around all of it.
        let is_curable: bool = incurable(analysis, finding, limits).is_empty();
        guards.extend(
            (finding.members.iter())
                .filter_map(|&id| limits.guard(analysis, id))
                .filter(|repair| is_curable || !repair.change.is_derive_of("Drop")),
        );
    }
    let place = |repair: &Repair| -> (PathBuf, usize) {
        let item: &Item = &analysis.sources[repair.item];
        (analysis.sources[item.file].path.clone(), item.head)
    };
    guards.sort_by_cached_key(|repair| (guards::may_lack_leaf(analysis, repair), place(repair)));
    repairs.extend(cover::smallest(&rest, merged(guards)));
    repairs.sort_by_cached_key(place);
    repairs
}

/// The members of the cycles in `finding` that no allowed guard can end.
fn incurable(analysis: &Analysis, finding: &Finding, limits: &Limits) -> BTreeSet<DefinitionId> {
    let is_bare = |&id: &DefinitionId| -> bool { limits.guard(analysis, id).is_none() };
    let bare: HashSet<DefinitionId> = finding.members.iter().copied().filter(is_bare).collect();
    let groups = cycles::groups(&finding.links, |id| bare.contains(&id)).into_iter();
    groups
        .flatten()
        .map(|node| finding.links[node].definition)
        .collect()
}

/// Lets an attribute on a block do the work of those on the functions in it.
fn merge_into_blocks(analysis: &Analysis, repairs: &mut Vec<Repair>) {
    let items: HashSet<(ItemId, String)> =
        repairs.iter().map(|r| (r.item, r.attribute(""))).collect();
    for repair in repairs.iter_mut() {
        let parent: Option<ItemId> = analysis.sources[repair.item].parent;
        if let Some(block) = parent.filter(|&id| analysis.sources[id].kind != Kind::Function)
            && analysis.sources[repair.item].kind == Kind::Function
            && items.contains(&(block, repair.attribute("")))
        {
            repair.item = block;
        }
    }
    *repairs = merged(std::mem::take(repairs));
}

/// Joins the repairs that are one edit, such as a derive that writes several methods.
fn merged(repairs: Vec<Repair>) -> Vec<Repair> {
    let mut joined: Vec<Repair> = Vec::new();
    let mut positions: HashMap<(ItemId, String), usize> = HashMap::new();
    for repair in repairs {
        let key: (ItemId, String) = (repair.item, repair.attribute(""));
        let position: usize = *positions.entry(key).or_insert(joined.len());
        match joined.get_mut(position) {
            Some(same) => same.protects.extend(repair.protects),
            None => joined.push(repair),
        }
    }
    joined
}
