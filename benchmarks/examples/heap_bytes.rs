//! Prints the heap bytes a level that each evaluator takes on a chain.
//!
//! It is a program of its own because its counting allocator would slow the timed workloads.
#![expect(
    dead_code,
    unused_imports,
    reason = "the modules are shared with the timed workloads"
)]

#[path = "../../crates/tailwise/tests/support/allocations.rs"]
mod allocations;
#[path = "../src/cps/evaluators.rs"]
mod evaluators;
#[path = "../src/harness/mod.rs"]
mod harness;
#[path = "../src/trees.rs"]
mod trees;

use allocations::Usage;
use harness::Report;
use trees::{CHAIN_LEVELS, Tree};

fn main() {
    let tree: Tree = trees::chain(CHAIN_LEVELS);
    let mut report: Report = Report::default();
    for (name, evaluate) in evaluators::ON_THE_HEAP {
        let (value, usage): (u64, Usage) = allocations::measure(|| evaluate(&tree));
        assert_eq!(value, tree.value, "`{name}` gave a wrong answer");
        report = report.figure(name, usage.peak_bytes as f64 / CHAIN_LEVELS as f64, "bytes");
    }
    println!("Peak heap a level, on a chain of {CHAIN_LEVELS}\n{report}");
}
