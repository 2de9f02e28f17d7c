//! The workspace's MIR, by definition.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;

use super::marks::{self, Marks};
use super::outlines::Outlines;
use super::{DefinitionId, Resolver};
use crate::read::ir::Origin;
use crate::read::mir::{self, Body};
use crate::read::outline::{self, Outline};

/// The MIR of one unit, with the definition of each body.
#[derive(Debug)]
pub struct Bodies {
    pub(super) unit: usize,
    pub(super) list: Vec<(Body, Option<DefinitionId>)>,
}

/// The MIR of the whole workspace, and what is needed of that of its dependencies.
#[derive(Debug, Default)]
pub struct Mir {
    pub(super) units: Vec<Bodies>,
    pub(super) marks: Marks,
    pub(super) outlines: Outlines,
    by_definition: HashMap<DefinitionId, Vec<(usize, usize)>>,
}

impl Mir {
    pub fn load(resolver: &mut Resolver<'_>) -> Result<Self> {
        let mut mir: Self = Self::default();
        for (index, unit) in resolver.units.iter().enumerate() {
            mir.outlines.add(unit, unit.read("mir", outline::read)?);
            if unit.crate_name == marks::RUNTIME && unit.is_library {
                mir.marks.add(unit, &unit.read("mir", mir::read)?)?;
            }
            if unit.package.is_none() {
                continue;
            }
            let directory: PathBuf = unit.record()?.directory;
            let mut list: Vec<(Body, Option<DefinitionId>)> = Vec::new();
            for body in unit.read("mir", mir::read)? {
                let definition: Option<DefinitionId> = resolver.of_body(&body, index, &directory);
                if let Some(id) = definition {
                    let place: (usize, usize) = (mir.units.len(), list.len());
                    mir.by_definition
                        .entry(id.template())
                        .or_default()
                        .push(place);
                }
                list.push((body, definition));
            }
            mir.units.push(Bodies { unit: index, list });
        }
        Ok(mir)
    }

    /// The outlines that a compiled function can have, as far as they are wanted.
    pub(super) fn outlines_of(
        &self,
        origin: &Origin,
        is_wanted: impl Fn(&Outline) -> bool,
    ) -> Vec<&Outline> {
        self.outlines
            .of(origin)
            .into_iter()
            .filter(|each| is_wanted(each))
            .collect()
    }

    /// Whether a compiled function may call a pointer to a foreign function.
    pub fn calls_foreign_pointer(&self, origin: &Origin) -> bool {
        let is_foreign = |it: &Outline| it.pointers.iter().any(|it| it.contains("extern \""));
        !self.outlines_of(origin, is_foreign).is_empty()
    }

    pub fn bodies(&self, id: DefinitionId) -> impl Iterator<Item = &Body> {
        (self.by_definition.get(&id.template()).into_iter().flatten())
            .map(|&(unit, body)| &self.units[unit].list[body].0)
    }
}
