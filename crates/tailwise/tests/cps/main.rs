//! `#[cps]` against the plain function.
#![deny(warnings)]

#[macro_use]
mod oracle;

mod attributes;
mod calls;
mod depth;
mod drops;
mod groups;
mod limit;
mod namesakes;
mod signatures;
mod tail_calls;

#[path = "../support/allocations.rs"]
mod allocations;
