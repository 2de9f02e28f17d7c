//! `#[cps]` beside decurse and reblessive.

use crate::harness::Workload;

pub fn workloads() -> Vec<Workload> {
    Vec::new()
}
