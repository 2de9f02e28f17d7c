//! Which methods have `#[track_caller]` from their trait. A caller's location cannot cross to another
//! stack, so an attribute would change the place that a panic names.

use std::collections::HashMap;

use tailwise_analysis::Analysis;
use tailwise_analysis::graph::DefinitionId;
use tailwise_program::source::{Item, ItemId, Kind, Sources};

use super::Planner;
use crate::checked::Checked;

/// Those of `Index` and `IndexMut`, the only stable ones in std that an impl can define.
const IN_STD: [&str; 2] = ["index", "index_mut"];

/// The names of the methods that some trait in the build declares with `#[track_caller]`, each with
/// whether that depends on a `cfg`.
pub(super) type Declared = HashMap<String, bool>;

impl Planner<'_> {
    pub(super) fn tracks_caller(&self, function: ItemId) -> bool {
        let Analysis { sources, calls, .. } = &**self.analysis;
        let item: &Item = &sources[function];
        let is_in_trait_impl: bool =
            (item.parent).is_some_and(|it| matches!(sources[it].header, Some((Some(_), _))));
        if item.has_attribute("track_caller") || !is_in_trait_impl {
            return item.has_attribute("track_caller");
        }
        let declared: Option<&bool> =
            (self.tracking.get_or_init(|| declared(self.analysis))).get(&item.name);
        // The compiler shows it only in an instance, by a parameter that MIR does not have.
        let is_tracking = |&id: &DefinitionId| -> Option<bool> {
            let mut origins =
                (self.instances(id).iter()).filter_map(|&it| calls[it].origin.as_ref());
            let compiled: Option<usize> = origins
                .find(|it| !it.name.starts_with('{'))?
                .parameters_up_to_location;
            let body = self
                .analysis
                .mir
                .bodies(id)
                .find(|it| it.own_type().is_none());
            let written: usize = body.map_or(0, |it| it.code().parameters);
            Some(compiled.is_some_and(|count| count > written))
        };
        let definitions: &[DefinitionId] = self.analysis.definitions.of_function(function);
        match definitions.iter().filter_map(is_tracking).max() {
            Some(is_tracking) => is_tracking || declared == Some(&true),
            None => declared.is_some(),
        }
    }
}

fn declared(analysis: &Checked) -> Declared {
    let files = (analysis.units.iter()).flat_map(|unit| {
        unit.source_files(&analysis.workspace.root)
            .unwrap_or_default()
    });
    let texts = files
        .filter_map(|path| std::fs::read_to_string(analysis.workspace.root.join(path)).ok())
        .filter(|text| text.contains("track_caller") && text.contains("trait "));
    let sources: Sources = Sources::of_texts(texts);
    let mut declared: Declared = IN_STD.map(|name| (name.to_owned(), false)).into();
    for (_, item) in sources.items() {
        if item
            .parent
            .is_some_and(|it| sources[it].kind == Kind::Trait)
            && item.has_attribute("track_caller")
        {
            *declared.entry(item.name.clone()).or_default() |= item.has_attribute("cfg_attr");
        }
    }
    declared
}
