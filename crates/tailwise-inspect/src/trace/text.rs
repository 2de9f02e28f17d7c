//! A trace for the terminal: the expression at each step, or else the tree of calls.

use tailwise_program::terminal::{BOLD, DIM};
use tailwise_program::units::grouped;

use super::evaluation::{Evaluation, Line};
use crate::scratch::recording::{Ends, Node, Step, Steps};

/// Deeper calls stay at this indentation, and give their depth as a number.
const MOST_INDENTS: usize = 32;

/// At most `most` lines, and one more where they are cut. Without `is_whole`, the run's end is unknown.
pub(super) fn lines(evaluation: &Evaluation<'_>, most: usize, is_whole: bool) -> Vec<String> {
    let has_expressions: bool = evaluation.has_expressions();
    let (ends, noun): (&Ends, &str) = match has_expressions {
        true => (&evaluation.recording.steps, "steps"),
        false => (&evaluation.recording.calls, "calls"),
    };
    let line = |(step, id): (Step, usize)| -> Option<String> {
        let node: &Node = evaluation.recording.node(id)?;
        if !has_expressions {
            return Some(branch(evaluation, node));
        }
        let Line {
            before,
            focus,
            after,
        } = evaluation.line(step, node)?;
        Some(format!("{before}{BOLD}{focus}{BOLD:#}{after}"))
    };
    let (first, left_out, last): (Steps, usize, Steps) = ends.cut_to(most);
    let mut lines: Vec<String> = first.into_iter().filter_map(line).collect();
    if !is_whole {
        lines.push(format!("{DIM}[cut: the rest is too long to follow]{DIM:#}"));
    } else if left_out > 0 {
        let count: String = grouped(left_out as u64);
        lines.push(format!(
            "{DIM}[{count} {noun} cut from the middle; --lines shows more]{DIM:#}"
        ));
        lines.extend(last.into_iter().filter_map(line));
    }
    lines
}

fn branch(evaluation: &Evaluation<'_>, node: &Node) -> String {
    let indent: String = "  ".repeat(node.depth.min(MOST_INDENTS));
    let depth: String = match node.depth > MOST_INDENTS {
        true => format!("{DIM}[depth {}]{DIM:#} ", grouped(node.depth as u64 + 1)),
        false => String::new(),
    };
    let result: String = match node.result.as_deref() {
        None | Some("()") => String::new(),
        Some(result) => format!(" = {BOLD}{result}{BOLD:#}"),
    };
    format!(
        "{indent}{depth}{}{result}",
        evaluation.label(node.function, &node.arguments)
    )
}
