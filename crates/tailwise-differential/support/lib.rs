//! What every generated program links to. It is compiled once, by rustc, and optimised.

mod effects;
mod harness;
mod hazards;
pub mod trampoline;
mod values;

pub use std::fmt::Write as _;

pub use effects::{again, done, draw, flip, input, lower, pick, rare, report, tick, visit};
pub use harness::{block_on, main, pause};
pub use hazards::*;
pub use values::*;

/// A macro that tailwise does not know.
#[macro_export]
macro_rules! after {
    ($value:expr) => {
        $crate::tick(0, $value)
    };
}

#[macro_export]
macro_rules! made {
    ($id:expr) => {
        $crate::hold($id)
    };
}

/// A statement that declares a held value.
#[macro_export]
macro_rules! keep {
    ($name:ident = $id:expr) => {
        let $name = $crate::hold($id);
    };
    ($id:expr) => {
        let _kept = $crate::hold($id);
    };
}
