//! Looks for inputs that overflow the stack, inside the program that `cargo tailwise fuzz` has built.
//!
//! Such an input is long, and gains no coverage on the way, so a fuzzer alone seldom gets there. Here libFuzzer
//! explores short inputs, and a part of each is *pumped*: repeated, to see whether a recursion grows with it.
//!
//! ```text
//! a=[1]   cut as   "a=" "[" "1" "]" ""   is pumped to   a=[[[[[[[[1]]]]]]]]
//! ```
//!
//! The search only proposes a [`Pattern`]. The command confirms it in a build without instrumentation.
#![cfg_attr(not(feature = "engine"), forbid(unsafe_code))]

#[cfg(all(feature = "engine", target_os = "linux"))]
mod engine;
mod pattern;
mod protocol;

#[cfg(all(feature = "engine", target_os = "linux"))]
pub use engine::main;
pub use pattern::{Part, Pattern};
pub use protocol::{Counts, Message, Settings, WORN};
