//! The origins and positions of a module in the cache. Thousands of instructions share one origin,
//! which serde would write out for each.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::ir::{Module, Origin, Position};

/// An origin and a file by their indices, a line and a column.
type StoredPosition = (usize, usize, u32, u32);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Origins {
    origins: Vec<Rc<Origin>>,
    files: Vec<Rc<Path>>,
    /// For each function.
    of_functions: Vec<Option<usize>>,
    /// For each use in each function.
    of_uses: Vec<Vec<StoredPosition>>,
}

impl Origins {
    pub fn of(module: &Module) -> Self {
        let mut stored: Self = Self::default();
        let mut indices: FxHashMap<usize, usize> = FxHashMap::default();
        for function in &module.functions {
            let origin =
                (function.origin.as_ref()).map(|it| index(it, &mut stored.origins, &mut indices));
            stored.of_functions.push(origin);
            for each in &function.uses {
                let positions = each.positions.iter().map(|at| {
                    let origin: usize = index(&at.function, &mut stored.origins, &mut indices);
                    (
                        origin,
                        index(&at.file, &mut stored.files, &mut indices),
                        at.line,
                        at.column,
                    )
                });
                stored.of_uses.push(positions.collect());
            }
        }
        stored
    }

    pub fn restore(self, module: &mut Module) -> Option<()> {
        let position = |(origin, file, line, column): StoredPosition| -> Option<Position> {
            let (function, file) = (self.origins.get(origin)?, self.files.get(file)?);
            Some(Position {
                function: Rc::clone(function),
                file: Rc::clone(file),
                line,
                column,
            })
        };
        let mut of_uses = self.of_uses.into_iter();
        for (function, origin) in module.functions.iter_mut().zip(self.of_functions) {
            function.origin = origin.and_then(|index| self.origins.get(index).cloned());
            for each in &mut function.uses {
                each.positions = of_uses
                    .next()?
                    .into_iter()
                    .map(position)
                    .collect::<Option<_>>()?;
            }
        }
        Some(())
    }
}

/// The place of `shared` in `list`, which `indices` remembers by its address.
fn index<T: ?Sized>(
    shared: &Rc<T>,
    list: &mut Vec<Rc<T>>,
    indices: &mut FxHashMap<usize, usize>,
) -> usize {
    *indices.entry(Rc::as_ptr(shared).addr()).or_insert_with(|| {
        list.push(Rc::clone(shared));
        list.len() - 1
    })
}
