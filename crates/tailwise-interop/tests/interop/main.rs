//! The attributes and derives among other crates, and in crates unlike this one.

mod attributes;
mod consumers;
mod cps;
#[path = "../../../tailwise/tests/support/stacks.rs"]
mod stacks;
mod tailrec;
mod with_stacker;
