//! `check` and `fix`.
//!
//! A folder uses only those before it here. `checked` builds and analyses a workspace, and `repair`
//! chooses edits. Then come the commands.
#![forbid(unsafe_code)]

pub mod check;
mod checked;
pub mod fix;
pub mod fuzz;
mod overflow;
mod repair;
pub mod run;
