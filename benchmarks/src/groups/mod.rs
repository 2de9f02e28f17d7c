//! Groups under `#[tailrec]`, beside the loops that a person would write and nightly's `become`.

mod machines;
mod pairs;
mod scanner;

use crate::harness::{DEBUG, Race, Report, Workload};

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("groups/scanner of five states", scanner::scan),
        Workload::new("groups/two functions, by index", pairs::by_index),
        Workload::new("groups/two functions, by slice", pairs::by_slice),
        Workload::new("groups/machine by match", machines::by_match),
        Workload::new("groups/machine by table", machines::by_table),
        Workload::new(
            "groups/machine by table, of 32 handlers",
            machines::by_wide_table,
        ),
        Workload::new(
            "groups/machine by table, in a struct",
            machines::in_a_struct,
        ),
    ]
}

/// Declares the module `lowered`, whose calls are `return`s, and on nightly the module `guaranteed`.
macro_rules! both_ways {
    ($module:ident) => {
        $module!(lowered, return, tailwise::tailrec);
        #[cfg(has_become)]
        $module!(guaranteed, become, allow(dead_code));
    };
}

/// Adds `become` to a race, on nightly.
macro_rules! with_become {
    ($race:expr, $run:expr) => {{
        let race = $race;
        #[cfg(has_become)]
        let race = race.entrant("become", $run);
        race
    }};
}

use {both_ways, with_become};

/// Runs a race whose targets are ratios to the loop in release, and to `become` in release and in debug.
fn judge(race: Race<'_, u64>, to_loop: Option<f64>, to_become: [Option<f64>; 2]) -> Report {
    let mut report: Report = race.run();
    if let Some(factor) = to_loop.filter(|_| !DEBUG) {
        report = report.at_most("tailrec", factor, "loop");
    }
    match to_become[usize::from(DEBUG)] {
        Some(factor) if cfg!(has_become) => report.at_most("tailrec", factor, "become"),
        _ => report,
    }
}
