//! Which methods have `#[track_caller]` from their trait. A caller's location cannot cross to another
//! stack, so an attribute would change the place that a panic names.

use rustc_hash::FxHashSet;
use tailwise_analysis::Analysis;
use tailwise_program::model::ir::Origin;
use tailwise_program::source::{Item, ItemId, Kind, Sources};

use super::Planner;
use crate::checked::Checked;

impl Planner<'_> {
    pub(super) fn tracks_caller(&self, function: ItemId) -> bool {
        let Analysis { sources, mir, .. } = &**self.analysis;
        let item: &Item = &sources[function];
        let is_in_trait_impl: bool =
            (item.parent).is_some_and(|it| matches!(sources[it].header, Some((Some(_), _))));
        if item.has_attribute("track_caller") || !is_in_trait_impl {
            return item.has_attribute("track_caller");
        }
        // The compiler shows it by a parameter that an instance has, and MIR has not.
        let is_tracking = |origin: &Origin| -> bool {
            let written: Option<usize> = mir.code_of(origin).map(|code| code.parameters).min();
            origin.parameters_up_to_location > Some(written.unwrap_or(0))
        };
        let definitions = self.analysis.definitions.of_function(function).iter();
        (definitions.flat_map(|&id| self.origins(id)))
            .any(|it| !it.name.starts_with('{') && is_tracking(it))
            || (self
                .tracking
                .get_or_init(|| tracking_under_cfg(self.analysis)))
            .contains(&item.name)
    }
}

/// The names of the methods that some trait declares with `#[cfg_attr(…, track_caller)]`. This build
/// may not show those.
fn tracking_under_cfg(analysis: &Checked) -> FxHashSet<String> {
    let root = &analysis.workspace.root;
    let files =
        (analysis.units.iter()).flat_map(|unit| unit.source_files(root).unwrap_or_default());
    let texts = files
        .filter_map(|path| std::fs::read_to_string(root.join(path)).ok())
        .filter(|text| {
            ["track_caller", "cfg_attr", "trait "]
                .iter()
                .all(|it| text.contains(it))
        });
    let sources: Sources = Sources::of_texts(texts);
    let is_meant = |item: &&Item| {
        item.parent
            .is_some_and(|it| sources[it].kind == Kind::Trait)
            && item.has_attribute("track_caller")
            && item.has_attribute("cfg_attr")
    };
    (sources.items().map(|it| it.1).filter(is_meant))
        .map(|item| item.name.clone())
        .collect()
}
