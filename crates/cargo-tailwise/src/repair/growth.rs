//! Whether a package has `std`, which the growing stack needs, and an allocator, which `#[cps]` does.

use cargo_metadata::Dependency;
use tailwise_program::model::Unit;
use tailwise_program::source::{SourceFile, Std};

use crate::checked::Checked;

/// When a member links `std`.
pub fn std_of(analysis: &Checked, package: usize) -> Std {
    let root = |unit: &Unit| -> Option<&SourceFile> {
        let file: &SourceFile = &analysis.sources[analysis.sources.file_at(&unit.root_file)?];
        (unit.package == Some(package) && file.is_no_std).then_some(file)
    };
    let features = &analysis.workspace.packages[package].manifest.features;
    (analysis.units.iter().find_map(root)).map_or(Std::Always, |file| {
        Std::of_root(file, |it| features.contains_key(it))
    })
}

/// Whether the runtime would have `std` in the build of `unit`.
pub(super) fn reaches_runtime(std: &Std, analysis: &Checked, unit: &Unit) -> bool {
    let declared: Option<&Dependency> = (unit.package.into_iter())
        .flat_map(|package| &analysis.workspace.packages[package].manifest.dependencies)
        .find(|each| each.name == "tailwise");
    let asks_for_std = |it: &Dependency| -> bool {
        it.uses_default_features || it.features.iter().any(|feature| feature == "std")
    };
    match std {
        Std::With(feature) => unit.features.contains(feature),
        Std::Never => declared.is_some_and(asks_for_std),
        Std::Always => analysis.growth.with_runtime || declared.is_none_or(asks_for_std),
    }
}

pub fn always_allocates(analysis: &Checked, unit: &Unit) -> bool {
    (analysis.sources.file_at(&unit.root_file))
        .is_some_and(|it| analysis.sources[it].always_allocates())
}
