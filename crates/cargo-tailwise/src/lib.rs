//! Finds, explains and repairs recursion.
#![forbid(unsafe_code)]

pub mod inspect;
pub mod terminal;
