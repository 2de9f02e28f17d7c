//! `#[cps]` against the plain function.
#![deny(warnings)]
#![allow(
    clippy::boxed_local,
    clippy::needless_return,
    clippy::never_loop,
    clippy::toplevel_ref_arg,
    reason = "odd forms are what is tested"
)]

#[macro_use]
mod oracle;

mod arguments;
mod attributes;
mod calls;
mod depth;
mod drops;
mod groups;
mod limit;
mod namesakes;
mod signatures;
mod tail_arguments;
mod tail_borrows;
mod tail_calls;

#[path = "../support/allocations.rs"]
mod allocations;
