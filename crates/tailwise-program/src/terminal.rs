//! Colours, and the two streams: results go to stdout, status and errors to stderr.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::ColorChoice;
use anstyle::Style;
use clap_cargo::style::{ERROR, GOOD, WARN};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The exit code of a failure. Findings exit with 1, so CI can tell the two apart.
pub const FAILURE: u8 = 2;

/// For what matters most in a result.
pub const BOLD: Style = Style::new().bold();
/// For what matters least.
pub const DIM: Style = Style::new().dimmed();

/// Sets, for the whole process, whether styles are kept or stripped.
pub fn choose_colors(choice: clap::ColorChoice) {
    let choice: ColorChoice = match choice {
        clap::ColorChoice::Auto => ColorChoice::Auto,
        clap::ColorChoice::Always => ColorChoice::Always,
        clap::ColorChoice::Never => ColorChoice::Never,
    };
    choice.write_global();
}

/// The value of `--color` for a child whose stderr is shown on ours.
pub fn child_color() -> &'static str {
    match anstream::AutoStream::choice(&io::stderr()) {
        ColorChoice::Never => "never",
        _ => "always",
    }
}

/// Writes a result to stdout, without its styles where colours are off.
///
/// A reader that has gone away, as `head` does, is no failure.
pub fn print(text: impl Display) -> io::Result<()> {
    unless_closed(write!(anstream::stdout().lock(), "{text}"))
}

/// As [`print()`], for the user's own text: a control character in it is no style to strip.
pub fn print_verbatim(text: impl Display) -> io::Result<()> {
    unless_closed(write!(io::stdout().lock(), "{text}"))
}

fn unless_closed(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// A line of progress in cargo's layout, such as `   Analysing 12 crates`.
pub fn status(verb: &str, text: impl Display) {
    anstream::eprintln!("{GOOD}{verb:>12}{GOOD:#} {text}");
}

/// A bar in cargo's layout, which only a terminal shows, and which is cleared when it drops.
pub fn progress(verb: &'static str, total: usize, is_quiet: bool) -> ProgressBar {
    if is_quiet {
        return ProgressBar::hidden();
    }
    let style: ProgressStyle =
        ProgressStyle::with_template("{prefix:>12.cyan.bold} [{bar:25}] {wide_msg}")
            .expect("the template is valid");
    (ProgressBar::new(total as u64).with_prefix(verb))
        .with_style(style.progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear)
}

/// Something that the user should know, but that is neither a result nor a failure.
pub fn warning(text: impl Display) {
    anstream::eprintln!("{WARN}warning{WARN:#}: {text}");
}

/// A failure, with its causes.
pub fn error(error: &anyhow::Error) {
    anstream::eprintln!("{ERROR}error{ERROR:#}: {error:#}");
}
