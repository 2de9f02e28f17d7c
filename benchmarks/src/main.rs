//! Prints tailwise's ratios to plain code and to its peers, with each target and whether it is met.
//!
//! `cargo run --release -p benchmarks -- [FILTER]...` runs the workloads whose names contain a
//! filter, or all but the slow ones under `adoption/`. `--list` prints the names. A nightly compiler
//! adds `become` to the peers.
#![cfg_attr(has_become, feature(explicit_tail_calls), allow(incomplete_features))]

mod adoption;
mod cps;
mod deep;
mod derives;
mod groups;
mod handlers;
mod harness;
mod loops;
mod tail;
mod trees;

use std::env;
use std::process::ExitCode;

use harness::{Report, Workload};

fn main() -> ExitCode {
    let (flags, filters): (Vec<String>, Vec<String>) =
        env::args().skip(1).partition(|word| word.starts_with('-'));
    if flags.iter().any(|flag| flag != "--list") {
        eprintln!("usage: benchmarks [--list] [FILTER]...");
        return ExitCode::from(2);
    }
    let areas: [fn() -> Vec<Workload>; 8] = [
        loops::workloads,
        groups::workloads,
        handlers::workloads,
        deep::workloads,
        derives::workloads,
        tail::workloads,
        cps::workloads,
        adoption::workloads,
    ];
    let chosen: Vec<Workload> = areas
        .iter()
        .flat_map(|area| area())
        .filter(|workload| {
            let is_default: bool = !workload.name.starts_with(adoption::AREA) || !flags.is_empty();
            (filters.is_empty() && is_default)
                || filters.iter().any(|part| workload.name.contains(part))
        })
        .collect();
    if chosen.is_empty() {
        eprintln!("no workload matches; `--list` prints their names");
        return ExitCode::from(2);
    }
    if !flags.is_empty() {
        chosen.iter().for_each(|one| println!("{}", one.name));
        return ExitCode::SUCCESS;
    }

    let build: &str = if harness::DEBUG { "debug" } else { "release" };
    println!(
        "A {build} build; times are the best of {} interleaved rounds.",
        harness::ROUNDS
    );
    let (mut met, mut targets): (usize, usize) = (0, 0);
    for workload in chosen {
        let report: Report = (workload.measure)();
        println!("\n{}\n{report}", workload.name);
        met += report.met();
        targets += report.targets();
    }
    println!("\n{met} of {targets} targets met.");
    ExitCode::SUCCESS
}
