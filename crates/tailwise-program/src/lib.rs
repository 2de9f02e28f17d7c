//! Builds a workspace, and reads what rustc leaves behind into a model of the program.
//!
//! `cargo` runs the compiler, `read` parses its output and `source` scans the source. The result is
//! a [`model::Program`], which is plain data. `crash` reads a backtrace. Nothing here knows what a finding is.
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "only tailwise's command uses this crate")]

pub mod cargo;
pub mod components;
pub mod crash;
pub mod edits;
mod generics;
pub mod load;
pub mod model;
pub mod read;
pub mod source;
pub mod terminal;
pub mod units;
