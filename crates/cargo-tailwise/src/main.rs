//! The `cargo tailwise` command.

use std::ffi::OsString;
use std::process::ExitCode;

use cargo_tailwise::{inspect, terminal};
use clap::{Parser, Subcommand};

/// The exit code of a failure. Findings exit with 1, so CI can tell the two apart.
const FAILURE: u8 = 2;

/// Finds, explains and repairs recursion that can overflow the stack
#[derive(Debug, Parser)]
#[command(name = "cargo-tailwise", bin_name = "cargo tailwise", version)]
#[command(styles = terminal::HELP_STYLES)]
struct Arguments {
    /// When to use colours [default: auto]
    #[arg(long, global = true, value_name = "WHEN", env = "CARGO_TERM_COLOR")]
    #[arg(hide_env = true)]
    color: Option<clap::ColorChoice>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    Inspect(inspect::Command),
}

fn main() -> ExitCode {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    // Cargo passes the subcommand's name on as the first argument.
    if words.get(1).is_some_and(|word| word == "tailwise") {
        words.remove(1);
    }
    let arguments: Arguments = Arguments::parse_from(words);
    terminal::choose_colors(arguments.color.unwrap_or_default());
    let outcome: anyhow::Result<ExitCode> = match arguments.command {
        Command::Inspect(command) => command.run(),
    };
    outcome.unwrap_or_else(|error| {
        terminal::error(&error);
        ExitCode::from(FAILURE)
    })
}
