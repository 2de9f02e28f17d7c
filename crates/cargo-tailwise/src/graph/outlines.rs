//! The outlines of all crates' MIR, found from a function in IR.

use std::collections::HashMap;
use std::path::Path;

use crate::cargo::Unit;
use crate::read::ir::Origin;
use crate::read::outline::Outline;
use crate::read::types::Type;

/// By the name of the crate, and then by that of the function.
#[derive(Debug, Default)]
pub(super) struct Outlines(HashMap<String, HashMap<String, Vec<Outline>>>);

impl Outlines {
    pub fn add(&mut self, unit: &Unit, outlines: Vec<Outline>) {
        let by_name: &mut HashMap<String, Vec<Outline>> =
            self.0.entry(unit.crate_name.clone()).or_default();
        let folder: &Path = unit.manifest.parent().unwrap_or(&unit.manifest);
        for mut outline in outlines {
            // Debug info places what another crate's macro writes at the call of that macro.
            (outline.in_impl).take_if(|place| {
                Path::new(&place.file).is_absolute() && !Path::new(&place.file).starts_with(folder)
            });
            by_name
                .entry(outline.function.clone())
                .or_default()
                .push(outline);
        }
    }

    /// Whether a crate other than this one has a free function of that name.
    pub fn has_namesake(&self, name: &str, crate_name: &str) -> bool {
        let others = self.0.iter().filter(|(other, _)| *other != crate_name);
        others
            .filter_map(|(_, all)| all.get(name))
            .flatten()
            .any(|each| each.in_impl.is_none())
    }

    /// Those that `origin` can be. MIR names a method only by the place of its `impl`.
    pub fn of(&self, origin: &Origin) -> Vec<&Outline> {
        let is_anonymous: bool = origin.name.starts_with('{');
        let symbol: Type = Type::of_symbol(&origin.symbol);
        let mut names = symbol.segments().iter().map(|each| &each.name);
        let name: &str = names
            .rfind(|name| !name.starts_with('{'))
            .unwrap_or(&origin.name);
        let named = self.0.get(&origin.crate_name).and_then(|all| all.get(name));
        let mut found: Vec<&Outline> = named
            .into_iter()
            .flatten()
            .filter(|each| each.is_anonymous == is_anonymous)
            .collect();
        let line_before = |each: &Outline| -> Option<u32> {
            let place = each.in_impl.as_ref()?;
            (place.line <= origin.line && origin.file.ends_with(&place.file)).then_some(place.line)
        };
        if let Some(nearest) = found.iter().filter_map(|each| line_before(each)).max() {
            found.retain(|each| each.in_impl.is_none() || line_before(each) == Some(nearest));
        }
        found
    }
}
