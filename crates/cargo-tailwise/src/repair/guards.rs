//! The guard that one member can take: `#[deep]` or a `deep::` derive.

use std::path::Path;

use tailwise_syntax::Lowering;

use super::{Change, Repair};
use crate::analysis::Analysis;
use crate::cargo::{Package, Unit};
use crate::graph::{Definition, DefinitionId, Role};
use crate::source::{FileId, Item, ItemId, Kind, WrittenType};

const DERIVES: [&str; 6] = ["Clone", "PartialEq", "PartialOrd", "Ord", "Hash", "Debug"];

/// Why a member can take no guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    StackCannotGrow,
    ConstFunction,
    TracksCaller,
    OwnDestructor,
    OtherDerive,
    NotEditable,
    Closure,
}

pub(super) fn candidate(analysis: &Analysis, id: DefinitionId) -> Result<Repair, Obstacle> {
    let definition: &Definition = &analysis.definitions[id];
    let item_id: ItemId = match definition.item() {
        Some(item) => item,
        // One in a `static` or a `const` has no function around it.
        None if definition.name.starts_with("{closure") => return Err(Obstacle::Closure),
        None => return Err(Obstacle::NotEditable),
    };
    let item: &Item = &analysis.sources[item_id];
    let change: Change = match &definition.role {
        _ if !can_grow(analysis, id) => return Err(Obstacle::StackCannotGrow),
        _ if !is_editable(analysis, id, item_id) => return Err(Obstacle::NotEditable),
        // The attribute guards the `async` blocks of a function too.
        Role::Closure(_) if definition.is_async => Change::Attribute(Lowering::Deep),
        Role::Closure(_) | Role::Generated => return Err(Obstacle::Closure),
        Role::Function(_) if item.is_const => return Err(Obstacle::ConstFunction),
        Role::Function(_) if item.has_attribute("track_caller") => {
            return Err(Obstacle::TracksCaller);
        }
        Role::Function(_) => Change::Attribute(Lowering::Deep),
        Role::Derived(_, of_trait) if DERIVES.contains(&of_trait.as_str()) => {
            let is_std = |(path, _): WrittenType| -> bool {
                let root: &str = path.segments().first().map_or("", |root| &root.name);
                ["std", "core", of_trait].contains(&root)
            };
            if !item.derive_of(of_trait).is_some_and(is_std) {
                return Err(Obstacle::OtherDerive);
            }
            Change::Derive(of_trait.clone())
        }
        Role::Derived(..) => return Err(Obstacle::OtherDerive),
        Role::DropGlue(_) if analysis.destructors.get(&item_id) == Some(&item_id) => {
            return Err(Obstacle::OwnDestructor);
        }
        Role::DropGlue(_) => Change::Derive("Drop".to_owned()),
    };
    let can_break: bool = change.is_derive_of("Drop") || change.is_derive_of("PartialEq");
    Ok(Repair {
        item: item_id,
        change,
        protects: [id].into(),
        is_breaking: can_break && item.is_public && analysis.unit(id).is_library,
    })
}

/// Whether `deep::Drop` might ask for a leaf for this type.
pub(super) fn may_lack_leaf(analysis: &Analysis, repair: &Repair) -> bool {
    let finds_leaf = || -> bool {
        let input: syn::Result<syn::DeriveInput> =
            syn::parse_str(analysis.sources.text(repair.item));
        input.is_ok_and(|input| tailwise_syntax::derive::finds_leaf(&input))
    };
    repair.change.is_derive_of("Drop") && !finds_leaf()
}

/// Whether the stack would grow in this build, once the package has the runtime.
pub(super) fn can_grow(analysis: &Analysis, id: DefinitionId) -> bool {
    let unit: &Unit = analysis.unit(id);
    let Some(package) = unit.package else {
        return false;
    };
    let manifest: &cargo_metadata::Package = &analysis.workspace.packages[package].manifest;
    let has_std: bool = match std_feature(analysis, package) {
        _ if analysis.growth.with_runtime => true,
        Some(feature) => unit
            .features
            .iter()
            .any(|each| Some(each.as_str()) == feature),
        None => (manifest.dependencies.iter())
            .all(|each| each.name != "tailwise" || each.uses_default_features),
    };
    analysis.growth.on_target && has_std
}

/// For a package that can be `no_std`, the feature that gives it `std`, if it has one.
pub fn std_feature(analysis: &Analysis, package: usize) -> Option<Option<&'static str>> {
    let is_no_std = |unit: &Unit| -> bool {
        let root: Option<FileId> = analysis.sources.file_at(&unit.root_file);
        unit.package == Some(package) && root.is_some_and(|root| analysis.sources[root].is_no_std)
    };
    let manifest: &cargo_metadata::Package = &analysis.workspace.packages[package].manifest;
    let mut names = ["std", "use_std", "use-std"].into_iter();
    (analysis.units.iter().any(is_no_std))
        .then(|| names.find(|&n| manifest.features.contains_key(n)))
}

/// Whether the item is the package's own text, which no other crate expands.
pub(super) fn is_editable(analysis: &Analysis, member: DefinitionId, item: ItemId) -> bool {
    let package: Option<&Package> =
        (analysis.unit(member).package).map(|i| &analysis.workspace.packages[i]);
    let path: &Path = &analysis.sources.file_of(item).path;
    let is_exported_macro = |id: ItemId| -> bool {
        analysis.sources[id].kind == Kind::Macro
            && analysis.sources[id].has_attribute("macro_export")
    };
    package.is_some_and(|package| package.is_selected)
        && !analysis.workspace.is_build_output(path)
        && !analysis.sources.ancestors(item).any(is_exported_macro)
}
