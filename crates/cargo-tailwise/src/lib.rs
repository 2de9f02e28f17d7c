//! Finds, explains and repairs recursion.
//!
//! A folder uses only those before it here. `cargo` runs the compiler, and `read` and `source` take
//! in its output and the source. `graph` makes a call graph of them, `cycles` finds the cycles and
//! `repair` chooses edits. `scratch` builds changed copies of one file, and `inspect` finds the
//! recursion in it. Then come the commands: `check`, `fix`, `explain`, `trace` and `growth`.
#![forbid(unsafe_code)]

mod accepted;
mod analysis;
mod cargo;
pub mod check;
mod components;
mod cycles;
mod edits;
pub mod explain;
pub mod fix;
mod graph;
pub mod growth;
mod inspect;
pub mod read;
mod repair;
mod scratch;
mod source;
pub mod terminal;
pub mod trace;
mod units;

pub use cargo::{doc_tests, wrapper};
