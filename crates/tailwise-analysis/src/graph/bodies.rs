//! The program's MIR: the workspace's by definition, and any crate's by instance.

use std::collections::HashMap;
use std::ops::Deref;
use std::rc::Rc;

use anyhow::Result;
use tailwise_program::model::ir::Origin;
use tailwise_program::model::mir::{self, Code};
use tailwise_program::model::{self, Unit};

use super::calls::{Call, calls_of};
use super::marks::{self, Marks};
use super::{DefinitionId, Resolver};

/// A body of the workspace, with its calls.
#[derive(Debug)]
pub struct Body {
    mir: Rc<mir::Body>,
    pub calls: Vec<Call>,
}

impl Deref for Body {
    type Target = mir::Body;

    fn deref(&self) -> &mir::Body {
        &self.mir
    }
}

/// The MIR of one member, with the definition of each body.
#[derive(Debug)]
pub struct Bodies {
    pub(super) unit: usize,
    pub(super) list: Vec<(Body, Option<DefinitionId>)>,
}

#[derive(Debug)]
pub struct Mir {
    pub all: model::Bodies,
    pub(super) units: Vec<Bodies>,
    pub(super) marks: Marks,
    by_definition: HashMap<DefinitionId, Vec<(usize, usize)>>,
}

impl Mir {
    pub fn of(all: model::Bodies, resolver: &mut Resolver<'_>) -> Result<Self> {
        let mut units: Vec<Bodies> = Vec::new();
        let mut marks: Marks = Marks::default();
        let mut by_definition: HashMap<DefinitionId, Vec<(usize, usize)>> = HashMap::new();
        let program: &[Unit] = resolver.units;
        for (index, unit) in program.iter().enumerate() {
            if unit.crate_name == marks::RUNTIME && unit.is_library {
                marks.add(unit, all.of_unit(index))?;
            }
            if unit.package.is_none() {
                continue;
            }
            let mut list: Vec<(Body, Option<DefinitionId>)> = Vec::new();
            for mir in all.of_unit(index) {
                let body: Body = Body {
                    calls: calls_of(mir.code()),
                    mir: Rc::clone(mir),
                };
                let definition: Option<DefinitionId> =
                    resolver.of_body(&body, index, &unit.directory);
                if let Some(id) = definition {
                    (by_definition.entry(id.template()).or_default())
                        .push((units.len(), list.len()));
                }
                list.push((body, definition));
            }
            units.push(Bodies { unit: index, list });
        }
        Ok(Self {
            all,
            units,
            marks,
            by_definition,
        })
    }

    /// The code that a compiled function can have been made from.
    pub fn code_of(&self, origin: &Origin) -> impl Iterator<Item = &Code> + use<'_> {
        self.all.of(origin).into_iter().map(mir::Body::code)
    }

    pub fn bodies(&self, id: DefinitionId) -> impl Iterator<Item = &Body> {
        (self.by_definition.get(&id.template()).into_iter().flatten())
            .map(|&(unit, body)| &self.units[unit].list[body].0)
    }
}
