//! The `cargo tailwise` command.

use std::ffi::OsString;
use std::process::ExitCode;
use std::thread;

use clap::{Parser, Subcommand};
use tailwise_inspect::{explain, growth, trace};
use tailwise_program::cargo::{doc_tests, wrapper};
use tailwise_program::terminal;

use cargo_tailwise::{check, fix, fuzz, run, stack};

/// The model is millions of small values.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// syn recurses as deeply as a file's expressions nest.
const STACK_SIZE: usize = 512 << 20;

/// Finds, explains and repairs recursion that can overflow the stack
#[derive(Debug, Parser)]
#[command(name = "cargo-tailwise", bin_name = "cargo tailwise", version)]
#[command(styles = clap_cargo::style::CLAP_STYLING)]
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
    /// Give the worst case of each thread, task and interrupt against the size of its stack
    Stack(stack::Stack),
    /// Run a program as `cargo run` does, and explain its overflow
    Run(run::Arguments),
    /// Run tests as `cargo test` does, and explain an overflow
    Test(run::Arguments),
    /// Look for inputs that overflow the stack
    Fuzz(fuzz::Fuzz),
    /// Mark each recursive call in a file, and name the attributes that fit
    Explain(explain::Explain),
    /// Run an expression, and print its evaluation step by step
    Trace(trace::Trace),
    /// Measure how calls, stack, heap and time grow, plain and with each attribute that fits
    Growth(growth::Growth),
}

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let outcome: anyhow::Result<ExitCode> = match wrapper::Mode::of_this_process() {
        Some(mode) => wrapper::run(mode, &words),
        None => doc_tests::stand_in(&words).unwrap_or_else(|| start(words)),
    };
    outcome.unwrap_or_else(|error| {
        terminal::error(&error);
        ExitCode::from(terminal::FAILURE)
    })
}

fn start(mut words: Vec<OsString>) -> anyhow::Result<ExitCode> {
    // Cargo passes the subcommand's name on as the first argument.
    if words.get(1).is_some_and(|word| word == "tailwise") {
        words.remove(1);
    }
    if let Some(outcome) = run::dispatch(words.get(1..).unwrap_or_default()) {
        return outcome;
    }
    let arguments: Arguments = Arguments::parse_from(words);
    terminal::choose_colors(arguments.color.unwrap_or_default());
    let work = move || match arguments.command {
        Command::Check(command) => command.run(),
        Command::Fix(command) => command.run(),
        Command::Stack(command) => command.run(),
        Command::Run(command) => command.run("run"),
        Command::Test(command) => command.run("test"),
        Command::Fuzz(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Trace(command) => command.run(),
        Command::Growth(command) => command.run(),
    };
    let worker: thread::Builder = thread::Builder::new().stack_size(STACK_SIZE);
    (worker.spawn(work)?.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
