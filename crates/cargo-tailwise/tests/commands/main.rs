//! `check`, `fix`, `run`, `test` and `fuzz`, run as a user runs them.

mod accepting;
mod baseline;
mod failures;
mod findings;
mod fixing;
mod flags;
mod formats;
mod fuzzing;
mod generics;
mod limits;
mod manifests;
mod project;
mod protection;
mod reaching;
mod running;
mod stacks;
mod through_std;
mod verdicts;

/// A library with one cycle, which `#[deep]` repairs.
const COUNT: &str =
    "pub fn count(n: u64) -> u64 {\n    if n == 0 { 0 } else { 1 + count(n - 1) }\n}\n";
