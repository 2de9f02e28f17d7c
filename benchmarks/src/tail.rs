//! `Tail` beside tailcall and tramp.

use crate::harness::Workload;

pub fn workloads() -> Vec<Workload> {
    Vec::new()
}
