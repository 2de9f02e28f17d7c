//! Colours, and the two streams: results go to stdout, status and errors to stderr.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use clap::builder::Styles;

/// The exit code of a failure. Findings exit with 1, so CI can tell the two apart.
pub const FAILURE: u8 = 2;

const GOOD: Style = AnsiColor::BrightGreen.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
const LITERAL: Style = AnsiColor::BrightCyan.on_default().bold();

/// The colours of cargo's own `--help`.
pub const HELP_STYLES: Styles = Styles::styled()
    .header(GOOD)
    .usage(GOOD)
    .literal(LITERAL)
    .placeholder(AnsiColor::Cyan.on_default())
    .error(ERROR);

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

/// Something that the user should know, but that is neither a result nor a failure.
pub fn warning(text: impl Display) {
    anstream::eprintln!("{WARNING}warning{WARNING:#}: {text}");
}

/// A failure, with its causes.
pub fn error(error: &anyhow::Error) {
    anstream::eprintln!("{ERROR}error{ERROR:#}: {error:#}");
}
