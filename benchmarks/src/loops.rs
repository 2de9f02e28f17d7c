//! `#[tailrec]` beside hand-written loops and tailcall.

use crate::harness::Workload;

pub fn workloads() -> Vec<Workload> {
    Vec::new()
}
