//! `check`, `fix`, `stack`, `run`, `test` and `fuzz`.
//!
//! `checked` builds and analyses a workspace, `repair` chooses edits, `large` says what makes a frame
//! large, and `overflow` reports a crash. Each other folder is a command.
#![forbid(unsafe_code)]

pub mod check;
mod checked;
pub mod fix;
pub mod fuzz;
mod large;
mod overflow;
mod repair;
pub mod run;
pub mod stack;
