//! Runs the comparison on any number of functions. Exits with 1 on a fault, and with 2 on a failure.

use std::process::ExitCode;

use clap::Parser;
use tailwise_differential::{Report, Settings, compare};

fn main() -> ExitCode {
    let show_progress = |report: &Report| eprintln!("{}", report.summary());
    match compare(&Settings::parse(), show_progress) {
        Ok(report) => {
            print!("{report}");
            ExitCode::from(u8::from(!report.is_clean()))
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
