//! The growing stack in other people's processes: what it takes, where it stops, what it lets through.

mod addresses;
mod containers;
mod exemptions;
mod foreign;
mod isolation;
mod large_values;
mod limit;
mod memory;
mod refusal;
#[path = "../support/stacks.rs"]
mod stacks;
