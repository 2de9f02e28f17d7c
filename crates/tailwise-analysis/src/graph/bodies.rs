//! The program's MIR, with the runtime's marks in it.

use anyhow::Result;
use tailwise_program::model::ir::Origin;
use tailwise_program::model::mir::Code;
use tailwise_program::model::{Bodies, Unit};

use super::marks::{self, Marks};

#[derive(Debug)]
pub struct Mir {
    pub all: Bodies,
    pub(super) marks: Marks,
}

impl Mir {
    pub fn of(all: Bodies, units: &[Unit]) -> Result<Self> {
        let mut marks: Marks = Marks::default();
        for (index, unit) in units.iter().enumerate() {
            if unit.crate_name == marks::RUNTIME && unit.is_library {
                marks.add(unit, all.of_unit(index))?;
            }
        }
        Ok(Self { all, marks })
    }

    /// The code that a compiled function can have been made from.
    pub fn code_of(&self, origin: &Origin) -> impl Iterator<Item = &Code> + use<'_> {
        self.all.of(origin).into_iter().map(|it| it.code())
    }
}
