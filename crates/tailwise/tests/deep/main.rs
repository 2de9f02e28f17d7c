//! `#[deep]`, `grow` and the stacks behind them.

mod asynchronous;
mod blocks;
mod grow;
mod large;
mod limit;
mod opaque;
mod order;
mod recursion;
mod signatures;
#[path = "../support/stacks.rs"]
mod stacks;
mod threads;
