//! `#[deep]`, `grow` and the stacks behind them.

mod asynchronous;
mod blocks;
mod isolated;
mod limit;
mod order;
mod recursion;
mod signatures;
#[path = "../support/stacks.rs"]
mod stacks;
mod threads;
