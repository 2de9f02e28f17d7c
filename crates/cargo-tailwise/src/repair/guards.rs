//! The guard that one member can take: `#[deep]`, or a `deep::` derive.

use std::path::Path;

use tailwise_analysis::graph::{Definition, DefinitionId, Role};
use tailwise_program::cargo::Package;
use tailwise_program::components::reached;
use tailwise_program::source::{Item, ItemId, Kind, Mentions, Sources};
use tailwise_syntax::Lowering;

use super::obstacle::Obstacle;
use super::{Change, Planner, Repair, fields, foreign, types};
use crate::checked::{Checked, StandardDerive};

impl Planner<'_> {
    pub(super) fn guard(&self, id: DefinitionId) -> Result<Repair, Obstacle> {
        if let Some(known) = self.guards.borrow().get(&id) {
            return known.clone();
        }
        let guard: Result<Repair, Obstacle> = self.choose_guard(id);
        self.guards.borrow_mut().insert(id, guard.clone());
        guard
    }

    fn choose_guard(&self, id: DefinitionId) -> Result<Repair, Obstacle> {
        let sources: &Sources = &self.analysis.sources;
        let item: ItemId = editable_item(self.analysis, id)?;
        let of_trait: &str = match &self.analysis.definitions[id].role {
            _ if !self.can_grow(id) => return Err(Obstacle::StackCannotGrow),
            Role::Derived(..) if self.foreign().surrounds(id) => return Err(Obstacle::Foreign),
            Role::Derived(_, name) => self.standard_derive(item, name)?,
            Role::DropGlue(_) => self.drop_obstacle(id, item).map_or(Ok("Drop"), Err)?,
            _ if sources[item].has_attribute("deep") => return Err(Obstacle::Guarded),
            _ => {
                self.takes_attribute(id, item)?;
                return Ok(Repair::new(
                    item,
                    Change::Attribute(Lowering::Deep),
                    [id].into(),
                ));
            }
        };
        let mut repair: Repair =
            Repair::new(item, Change::Derive(of_trait.to_owned()), [id].into());
        if repair.change.restricts_type() {
            let mentions: &Mentions = self.unseen.mentions();
            repair.is_breaking = self.analysis.unit(id).is_library
                && types::can_break(self.analysis, item, of_trait, mentions);
            let has_constant: bool = types::has_constant(sources, item, mentions);
            repair.is_doubtful = match of_trait {
                // What it borrows must outlive a type with a `Drop`, which code may not have seen to.
                "Drop" => {
                    has_constant
                        || types::has_lifetimes(sources, item)
                        || !fields::takes_drop(self.analysis, item)
                }
                _ => has_constant && fields::fits_pattern(self.analysis, item),
            } || self.unseen.at_risk_from(&repair).is_some();
        }
        Ok(repair)
    }

    /// The trait of the derive that goes by `name`, if that is std's or serde's in every build.
    fn standard_derive(&self, item: ItemId, name: &str) -> Result<&'static str, Obstacle> {
        let Some(StandardDerive { of_trait, written }) = self.analysis.derives.get(item, name)
        else {
            let path = self.analysis.sources[item].derive_of(name).map(|it| it.0);
            return Err(match path.as_ref().map(|it| it.segments()) {
                Some([.., module, _]) if module.name == "deep" => Obstacle::Guarded,
                _ => Obstacle::OtherDerive,
            });
        };
        let mut rebinding =
            (written.0.segments().iter()).filter_map(|it| self.unseen.may_rebind(item, &it.name));
        rebinding
            .next()
            .map_or(Ok(of_trait), |place| Err(Obstacle::Rebound(place)))
    }

    /// Whether `#[deep]` or `#[grow]` on `function` would cover this definition in it, and change
    /// nothing else.
    pub(super) fn takes_attribute(
        &self,
        id: DefinitionId,
        function: ItemId,
    ) -> Result<(), Obstacle> {
        let definition: &Definition = &self.analysis.definitions[id];
        match definition.role {
            Role::Derived(..) | Role::DropGlue(_) | Role::Generated => Err(Obstacle::Generated),
            _ if self.foreign().surrounds(id) || self.analysis.sources[function].is_extern => {
                Err(Obstacle::Foreign)
            }
            // The attributes take the `async` blocks of a function too.
            Role::Closure(_) if !definition.is_async => Err(Obstacle::Closure),
            _ if self.analysis.sources[function].is_const => Err(Obstacle::ConstFunction),
            _ => self.must_stay_as_it_is(function).map_or(Ok(()), Err),
        }
    }

    /// Why no attribute may go on `item`, which would also rewrite the functions inside it.
    pub(super) fn must_stay_as_it_is(&self, item: ItemId) -> Option<Obstacle> {
        let sources: &Sources = &self.analysis.sources;
        let obstacle = |inner: ItemId| match &sources[inner] {
            Item {
                kind: Kind::Function,
                ..
            } if foreign::is_extern(sources, inner) => Some(Obstacle::Foreign),
            // An attribute sees a written `#[track_caller]` inside its item, and passes over it.
            it if inner != item && it.has_attribute("track_caller") => None,
            Item {
                kind: Kind::Function,
                ..
            } if self.tracks_caller(inner) => Some(Obstacle::TracksCaller),
            _ => None,
        };
        let inside = reached([item], |outer| self.children(outer).iter().copied());
        inside.into_iter().filter_map(obstacle).min()
    }
}

/// The item that a member is written in, if `fix` may edit that.
pub fn editable_item(analysis: &Checked, id: DefinitionId) -> Result<ItemId, Obstacle> {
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
