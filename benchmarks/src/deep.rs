//! `#[deep]` beside plain code, stacker, recursive and stacksafe.

use std::hint::black_box;

use crate::harness::{Race, Report, Workload};

pub fn workloads() -> Vec<Workload> {
    vec![Workload::new("deep/fib(30)", fib)]
}

fn fib() -> Report {
    fn plain(n: u64) -> u64 {
        if n < 2 {
            n
        } else {
            plain(n - 1) + plain(n - 2)
        }
    }
    Race::new(832_040)
        .entrant("plain", || plain(black_box(30)))
        .run()
}
