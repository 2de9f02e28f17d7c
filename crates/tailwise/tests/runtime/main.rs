//! The growing stack in other people's processes: what it takes, where it stops, what it lets through.

#[path = "../support/isolation.rs"]
mod isolation;
mod large_values;
mod refusal;
#[path = "../support/stacks.rs"]
mod stacks;
