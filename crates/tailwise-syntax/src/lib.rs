//! The analysis of recursive calls, and the lowerings behind tailwise's attributes.
//!
//! This is a plain library on `syn`, so the attributes and `cargo tailwise` read the same analysis.
#![forbid(unsafe_code)]

pub mod analysis;
mod attributes;
mod cps;
mod deep;
pub mod derive;
mod emit;
mod errors;
mod fragments;
mod limit;
mod lowering;
mod options;
mod tailrec;
mod target;
mod visit_mut;

pub use lowering::Lowering;
pub use target::Target;
