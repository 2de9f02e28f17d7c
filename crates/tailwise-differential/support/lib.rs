//! What every generated program links to. It is compiled once, by rustc, and optimised.

mod effects;
mod harness;
mod values;

pub use std::fmt::Write as _;

pub use effects::{again, done, draw, flip, input, lower, pick, rare, report, tick, visit};
pub use harness::{block_on, main, pause};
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
        $crate::guard($id)
    };
}
