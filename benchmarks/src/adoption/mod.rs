//! What it costs to adopt tailwise: build time, code size, and instructions on ordinary input.
//!
//! These workloads build packages of their own, so they take minutes and run only when named.

mod builds;
mod package;
mod shallow;

use crate::harness::Workload;

pub const AREA: &str = "adoption/";

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("adoption/clean build", builds::clean_build),
        Workload::new("adoption/1,000 functions", builds::thousand_functions),
        Workload::new("adoption/json on shallow input", shallow::json),
        Workload::new("adoption/sqlparser on shallow input", shallow::sqlparser),
    ]
}
