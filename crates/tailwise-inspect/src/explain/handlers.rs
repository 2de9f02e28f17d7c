//! What `jump!` became in each handler. Macros write most handlers, so they are found in the assembly and not in the text.

use std::collections::BTreeSet;
use std::fmt::Write;

use tailwise_program::read::assembly::{Flow, Line, Listing, Routine};
use tailwise_program::read::demangled;
use tailwise_program::terminal::BOLD;

use super::machine_code::excerpt;

/// Each handler calls this where its window of stack has ended, and a debug build does not inline it.
const PARK: &str = "::tailwise_park";

/// How many instructions before a jump are shown: the test of the stack, and the load of the callee.
const LEAD: usize = 5;

/// Those of the handlers that `is_chosen` by their last name.
pub(super) fn describe(
    debug: &Listing,
    release: &Listing,
    is_chosen: impl Fn(&str) -> bool,
) -> String {
    let parks = |routine: &&Routine| {
        routine
            .lines
            .iter()
            .filter_map(|it| it.flow.target())
            .any(|it| demangled(it).contains(PARK))
    };
    let all: BTreeSet<String> = debug
        .routines
        .iter()
        .filter(parks)
        .map(Routine::name)
        .collect();
    let mut text: String = String::new();
    for name in &all {
        let short: &str = name
            .split("::<")
            .next()
            .unwrap_or(name)
            .rsplit("::")
            .next()
            .unwrap_or(name);
        if !is_chosen(short) {
            continue;
        }
        let lines: Vec<&Line> = release
            .routines
            .iter()
            .filter(|it| it.name() == *name)
            .flat_map(|it| &it.lines)
            .collect();
        let is_jump = |line: &&Line| match &line.flow {
            Flow::Jump(None) | Flow::Branch(None) => true,
            Flow::Jump(Some(target)) | Flow::Branch(Some(target)) => {
                all.contains(&demangled(target))
            }
            _ => false,
        };
        let (words, at): (&str, Option<usize>) = match lines.iter().rposition(is_jump) {
            Some(at) => ("is a `jmp`, which reuses the frame", Some(at)),
            None if lines.is_empty() => ("is gone: the handler was inlined", None),
            None => match lines.iter().rposition(|it| it.flow == Flow::Call(None)) {
                Some(at) => (
                    "is a `call`, as when the result or an argument does not fit the registers",
                    Some(at),
                ),
                None => ("is gone into a loop, or its callee was inlined", None),
            },
        };
        _ = writeln!(text, "{BOLD}release{BOLD:#}: the jump of `{short}` {words}");
        text += &at.map_or(String::new(), |at| {
            excerpt(&lines[at.saturating_sub(LEAD)..=at])
        });
    }
    if !text.is_empty() {
        text += "In a debug build each jump is a `call`. Such frames return within a window of stack, so it is bounded in both builds.\n";
    }
    text
}
