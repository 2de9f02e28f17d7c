//! Finds, explains and repairs recursion.
//!
//! For `check` and `fix`, data flows one way: `build` runs the compiler, `read` and `source` take
//! in its output and the source, `graph` makes a call graph of them, `cycles` finds the cycles,
//! `repair` chooses edits, and then `check` prints them or `fix` makes them.
#![forbid(unsafe_code)]

mod accepted;
mod analysis;
mod cargo;
pub mod check;
mod components;
mod cycles;
mod edits;
pub mod fix;
mod graph;
pub mod inspect;
pub mod read;
mod repair;
mod source;
pub mod terminal;
mod units;

pub use cargo::wrapper;
