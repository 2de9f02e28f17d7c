//! `explain`, `trace` and `growth`: what one function does to the stack.
//!
//! `parsed` reads one file, `scratch` builds changed copies of it, and `inspect` finds the recursion in it. Nothing here
//! knows of the other commands.
#![forbid(unsafe_code)]

pub mod explain;
pub mod growth;
mod inspect;
mod parsed;
mod scratch;
pub mod trace;
