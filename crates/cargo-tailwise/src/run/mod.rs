//! `cargo tailwise run` and `test`: cargo's commands, with a report after an overflow.
//!
//! This process becomes cargo, with the command as its runner. The runner becomes the program, with
//! `tailwise-watch` preloaded. No process stands between the program and its caller, so input, output,
//! signals and the exit code need no passing on.

#[cfg(target_os = "linux")]
mod watched;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use cargo_config2::Config;
use tailwise_program::cargo::{process, wrapper};
use tailwise_program::terminal;

/// The first argument of the runner. The watcher and the program follow.
const RUNNER: &str = "__watch";

/// The file that gets the [`Crash`](crate::overflow::Crash) as JSON, in place of a report.
pub(crate) const JSON_VARIABLE: &str = "CARGO_TAILWISE_CRASH";

/// The arguments of `run` and `test`, for `--help`. They go to cargo as they were typed.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Those of cargo's command of this name
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// Runs the command, if `words` are one of this module's. They start after the program's name.
pub fn dispatch(words: &[OsString]) -> Option<Result<ExitCode>> {
    let (name, rest): (&OsString, &[OsString]) = words.split_first()?;
    Some(match (name.to_str()?, rest) {
        ("run" | "test", [only]) if only == "--help" || only == "-h" => return None,
        (name @ ("run" | "test"), _) => cargo(name, rest),
        #[cfg(target_os = "linux")]
        (RUNNER, [watcher, program, arguments @ ..]) => {
            watched::start(watcher.as_ref(), program.as_ref(), arguments)
        }
        #[cfg(target_os = "linux")]
        (tailwise_watch::SUBCOMMAND, [fault]) => watched::report(fault),
        _ => return None,
    })
}

impl Arguments {
    /// For arguments that follow a flag of the command's own.
    pub fn run(self, subcommand: &str) -> Result<ExitCode> {
        cargo(subcommand, &self.arguments)
    }
}

/// The words that start a program under watch, when its path follows them.
pub(crate) fn runner(is_quiet: bool) -> Result<[OsString; 3]> {
    let is_supported: bool = cfg!(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ));
    ensure!(is_supported, "that takes Linux on x86-64 or aarch64");
    let watcher: PathBuf = tailwise_bundle::watcher(is_quiet)?;
    Ok([
        wrapper::this_program()?.into(),
        RUNNER.into(),
        watcher.into(),
    ])
}

fn cargo(subcommand: &str, arguments: &[OsString]) -> Result<ExitCode> {
    let mut cargo: Command = process::cargo();
    // Before the subcommand, a `--config` would be replaced by one of the user's.
    cargo.arg(subcommand);
    let own = arguments
        .iter()
        .take_while(|it| *it != "--")
        .map(|it| it.to_string_lossy().into_owned());
    match runner_setting(&own.collect::<Vec<String>>()) {
        Ok(setting) => _ = cargo.arg("--config").arg(setting),
        Err(error) => warn_unwatched(&error),
    }
    process::hand_over_to(cargo.args(arguments))
}

/// The `--config` value that makes this command cargo's runner. `flags` are cargo's own.
fn runner_setting(flags: &[String]) -> Result<String> {
    let config: Config = Config::load()?;
    let mut has_runner: bool = values(flags, "--config").any(|it| it.contains("runner"));
    for target in config.build_target_for_config(values(flags, "--target"))? {
        has_runner |= config.runner(&target)?.is_some();
    }
    ensure!(!has_runner, "cargo's configuration has a runner of its own");
    let words: [OsString; 3] = runner(flags.iter().any(|it| it == "--quiet" || it == "-q"))?;
    let words: Option<toml_edit::Array> = words.iter().map(|it| it.to_str()).collect();
    Ok(format!(
        "target.'cfg(all())'.runner={}",
        words.context("the command's path is not UTF-8")?
    ))
}

fn values<'a>(flags: &'a [String], name: &str) -> impl Iterator<Item = &'a str> {
    (flags.iter().enumerate()).filter_map(move |(index, flag)| match flag.strip_prefix(name)? {
        "" => flags.get(index + 1).map(String::as_str),
        attached => attached.strip_prefix('='),
    })
}

fn warn_unwatched(cause: &anyhow::Error) {
    terminal::warning(format_args!("an overflow will not be explained: {cause:#}"));
}
