//! The `cargo tailwise` command.

use std::ffi::OsString;
use std::process::ExitCode;

use cargo_tailwise::{check, fix, inspect, terminal, wrapper};
use clap::{Parser, Subcommand};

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
    /// List the recursion that can overflow the stack
    Check(check::Check),
    /// Protect that recursion with the fewest edits
    Fix(fix::Fix),
    #[command(flatten)]
    Inspect(inspect::Command),
}

fn main() -> ExitCode {
    if let Some(code) = inspect::wrap_rustc() {
        return code;
    }
    let words: Vec<OsString> = std::env::args_os().collect();
    let outcome: anyhow::Result<ExitCode> = match wrapper::Mode::of_this_process() {
        Some(mode) => wrapper::run(mode, &words),
        None => run(words),
    };
    outcome.unwrap_or_else(|error| {
        terminal::error(&error);
        ExitCode::from(terminal::FAILURE)
    })
}

fn run(mut words: Vec<OsString>) -> anyhow::Result<ExitCode> {
    // Cargo passes the subcommand's name on as the first argument.
    if words.get(1).is_some_and(|word| word == "tailwise") {
        words.remove(1);
    }
    let arguments: Arguments = Arguments::parse_from(words);
    terminal::choose_colors(arguments.color.unwrap_or_default());
    match arguments.command {
        Command::Check(command) => command.run(),
        Command::Fix(command) => command.run(),
        Command::Inspect(command) => command.run(),
    }
}
