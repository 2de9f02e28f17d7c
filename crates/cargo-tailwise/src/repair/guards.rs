//! The guard that one member can take: `#[deep]`, with a limit or without, or a `deep::` derive.

use std::path::Path;

use tailwise_syntax::Lowering;

use super::{Change, Planner, Repair, types};
use crate::analysis::Analysis;
use crate::cargo::Package;
use crate::graph::{Definition, DefinitionId, Role};
use crate::source::{Item, ItemId, Kind, WrittenType};

const STD_DERIVES: [&str; 6] = ["Clone", "PartialEq", "PartialOrd", "Ord", "Hash", "Debug"];
pub const SERDE_DERIVES: [&str; 2] = ["Serialize", "Deserialize"];

/// Why a member can take no guard. A help line names the first of those on a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    StackCannotGrow,
    /// It has one, which does not end the cycle.
    Guarded,
    ConstFunction,
    TracksCaller,
    OwnDestructor,
    MovedOutOf,
    Pinned,
    OtherDerive,
    /// A macro that the workspace cannot edit, or a build script, writes it.
    Generated,
    Closure,
    NotSelected,
}

impl Planner<'_> {
    pub(super) fn guard(&self, id: DefinitionId) -> Result<Repair, Obstacle> {
        let definition: &Definition = &self.analysis.definitions[id];
        let item: ItemId = self.editable_item(id)?;
        let change: Change = match &definition.role {
            _ if !self.can_grow(id) => return Err(Obstacle::StackCannotGrow),
            Role::Derived(_, of_trait) => derive(&self.analysis.sources[item], of_trait)?,
            Role::DropGlue(_) => self.drop_derive(item)?,
            _ if self.analysis.sources[item].has_attribute("deep") => {
                return Err(Obstacle::Guarded);
            }
            _ => {
                takes_attribute(definition, &self.analysis.sources[item])?;
                Change::Attribute(Lowering::Deep)
            }
        };
        let is_breaking: bool = match &change {
            Change::Derive(of_trait) if of_trait == "Drop" || of_trait == "PartialEq" => {
                self.analysis.sources[item].is_public
                    && self.analysis.unit(id).is_library
                    && types::can_break(&self.analysis.sources, item, of_trait, self.constants())
            }
            _ => false,
        };
        Ok(Repair {
            is_breaking,
            is_doubtful: change.is_derive_of("Drop")
                && !types::surely_takes_drop(&self.analysis.sources, item),
            ..Repair::new(item, change, [id].into())
        })
    }

    /// `#[deep]` with the user's limit, if the function returns a `Result`. rustc judges its error.
    pub(super) fn limit(&self, id: DefinitionId) -> Option<Repair> {
        let options: &String = self.limits.depth.as_ref()?;
        let (definition, item): (&Definition, ItemId) =
            (&self.analysis.definitions[id], self.editable_item(id).ok()?);
        let is_function: bool = matches!(definition.role, Role::Function(_));
        let has_attribute: bool = self.analysis.sources[item].has_attribute("deep");
        // The count is a thread-local.
        (is_function && !has_attribute && self.has_std(id)).then_some(())?;
        takes_attribute(definition, &self.analysis.sources[item]).ok()?;
        let function: syn::ImplItemFn = syn::parse_str(self.analysis.sources.text(item)).ok()?;
        let mut words = crate::source::identifiers(&function.sig.output);
        words.find(|word| word.to_string().ends_with("Result"))?;
        Some(Repair::new(
            item,
            Change::Limit(options.clone()),
            [id].into(),
        ))
    }

    fn drop_derive(&self, item: ItemId) -> Result<Change, Obstacle> {
        let derive: Option<WrittenType> = self.analysis.sources[item].derive_of("Drop");
        if derive.is_some() {
            Err(Obstacle::Guarded)
        } else if self.analysis.destructors.get(&item) == Some(&item) {
            Err(Obstacle::OwnDestructor)
        } else if types::is_pinned(&self.analysis.sources, item) {
            Err(Obstacle::Pinned)
        } else if self.moved_out_of().contains(&item) {
            Err(Obstacle::MovedOutOf)
        } else {
            Ok(Change::Derive("Drop".to_owned()))
        }
    }

    /// The item that a member is written in, if `fix` may edit that.
    pub(super) fn editable_item(&self, id: DefinitionId) -> Result<ItemId, Obstacle> {
        let analysis: &Analysis = self.analysis;
        let package: Option<&Package> =
            (analysis.unit(id).package).map(|index| &analysis.workspace.packages[index]);
        let item: ItemId = match analysis.definitions[id].item() {
            _ if !package.is_some_and(|it| it.is_selected) => return Err(Obstacle::NotSelected),
            Some(item) => item,
            // One in a `static` or a `const` has no function around it.
            None if analysis.definitions[id].name.ends_with("{closure}") => {
                return Err(Obstacle::Closure);
            }
            None => return Err(Obstacle::Generated),
        };
        let path: &Path = &analysis.sources.file_of(item).path;
        // Other crates expand such a macro, and they may lack the runtime.
        let is_exported_macro = |id: ItemId| -> bool {
            analysis.sources[id].kind == Kind::Macro
                && analysis.sources[id].has_attribute("macro_export")
        };
        let is_own: bool = !analysis.workspace.is_build_output(path)
            && !analysis.sources.ancestors(item).any(is_exported_macro);
        is_own.then_some(item).ok_or(Obstacle::Generated)
    }
}

/// Whether `#[deep]` or `#[grow]` on `function` would cover this definition in it.
pub(super) fn takes_attribute(definition: &Definition, function: &Item) -> Result<(), Obstacle> {
    match definition.role {
        // The attributes take the `async` blocks of a function too.
        Role::Closure(_) if !definition.is_async => Err(Obstacle::Closure),
        Role::Derived(..) | Role::DropGlue(_) | Role::Generated => Err(Obstacle::Generated),
        _ if function.is_const => Err(Obstacle::ConstFunction),
        _ if function.has_attribute("track_caller") => Err(Obstacle::TracksCaller),
        _ => Ok(()),
    }
}

fn derive(item: &Item, of_trait: &str) -> Result<Change, Obstacle> {
    let (path, _): WrittenType = item.derive_of(of_trait).ok_or(Obstacle::OtherDerive)?;
    let names: Vec<&str> = path.segments().iter().map(|it| &*it.name).collect();
    let is_known: bool = match names[..] {
        [.., "deep", _] => return Err(Obstacle::Guarded),
        [_] => STD_DERIVES.contains(&of_trait) || SERDE_DERIVES.contains(&of_trait),
        ["std" | "core", ..] => STD_DERIVES.contains(&of_trait),
        ["serde" | "serde_derive", _] => SERDE_DERIVES.contains(&of_trait),
        _ => false,
    };
    (is_known.then(|| Change::Derive(of_trait.to_owned()))).ok_or(Obstacle::OtherDerive)
}
