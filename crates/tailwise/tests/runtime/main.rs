//! The growing stack in other people's processes: what it takes, where it stops, what it lets through.

mod addresses;
mod allocator;
mod containers;
mod exemptions;
mod foreign;
mod isolation;
mod large_values;
mod limit;
mod memory;
mod overflow;
mod plain_depth;
mod refusal;
mod sandbox;
mod signals;
#[path = "../support/stacks.rs"]
mod stacks;
