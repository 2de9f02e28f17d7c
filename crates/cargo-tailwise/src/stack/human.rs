//! The tables that a person reads.

use std::fmt::Write;

use tailwise_analysis::stacks::{Gauge, Role};
use tailwise_program::units::{counted, grouped, size};

use super::largest::Largest;
use super::path::{Step, StepKind};
use super::rows::{Answer, Row, kind_of};
use crate::check::{abridged, most_named};
use crate::large::Thing;

/// What each sort of unknown is, around its names.
const UNKNOWNS: [(&str, &str, &str); 5] = [
    ("cycle", "no bound: the recursion through ", ""),
    ("depth", "unknown: the depth of the recursion through ", ""),
    (
        "function",
        "unknown: what ",
        " can take, since the build has no code for that",
    ),
    ("assembly", "unknown: what the assembly in ", " can take"),
    (
        "pointer",
        "unknown: where the `extern` pointers in ",
        " lead",
    ),
];

pub fn stacks(rows: &[&Row], is_verbose: bool) -> String {
    let has_programs: bool = rows
        .iter()
        .filter(|it| it.role == Some(Role::Main) && it.stack == Gauge::Memory)
        .count()
        > 1;
    let mut table: Vec<[String; 4]> = vec![["Worst case", "Size", "", "Stack"].map(String::from)];
    let mut details: Vec<Vec<String>> = vec![Vec::new()];
    for row in rows {
        let verdict: &str = match row.fits {
            Some(true) => "fits",
            Some(false) => "overflows",
            None => "",
        };
        table.push([
            answer(row),
            row.size.map_or("unknown".to_owned(), size),
            verdict.to_owned(),
            title(row, has_programs),
        ]);
        details.push(notes(row, is_verbose));
    }
    let width = |column: usize| {
        table
            .iter()
            .map(|it| it[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let (first, second, third): (usize, usize, usize) = (width(0), width(1), width(2));
    let mut text: String = String::new();
    for ([answer, size, verdict, title], notes) in table.iter().zip(details) {
        _ = writeln!(
            text,
            "{answer:>first$}  {size:>second$}  {verdict:third$}  {title}"
        );
        for note in notes {
            _ = writeln!(text, "{:1$}{note}", "", first + second + third + 8);
        }
    }
    text + "\n"
}

pub fn path(row: &Row, is_verbose: bool) -> String {
    let mut text: String = format!("{}\n", heading(row));
    notes(row, is_verbose)
        .iter()
        .for_each(|it| _ = writeln!(text, "  {it}"));
    let width: usize = grouped(row.bytes).len().max("Total".len());
    _ = writeln!(text, "\n{:>width$}  {:>width$}  Function", "Bytes", "Total");
    let mut total: u64 = 0;
    for step in &row.path {
        total = total.saturating_add(step.bytes);
        _ = writeln!(
            text,
            "{:>width$}  {:>width$}  {}{}",
            grouped(step.bytes),
            grouped(total),
            step_name(step),
            at(&step.file, step.line)
        );
        // A value is worth a line if it is much of the whole.
        let is_much = |it: &Thing| 50 * it.bytes * it.count >= row.bytes;
        if step.large.first().is_some_and(is_much) {
            text += &things(&step.large, 2 * width + 6);
        }
    }
    text + "\n"
}

pub fn largest(all: &[Largest]) -> String {
    let mut text: String = String::new();
    for kind in all.chunk_by(|left, right| left.kind == right.kind) {
        let width: usize = grouped(kind[0].bytes).len().max("Bytes".len());
        _ = writeln!(text, "{:>width$}  Largest {}s", "Bytes", kind[0].kind);
        for each in kind {
            _ = writeln!(
                text,
                "{:>width$}  {}{}",
                grouped(each.bytes),
                each.name,
                at(&each.file, each.line)
            );
            text += &things(&each.large, width + 4);
        }
        text.push('\n');
    }
    text
}

/// `shown` is how many of them have a row.
pub fn counts(rows: &[Row], shown: usize) -> String {
    let count = |is_meant: &dyn Fn(&Row) -> bool| rows.iter().filter(|it| is_meant(it)).count();
    let parts: [(usize, &str); 5] = [
        (count(&|it| it.fits == Some(true)), "large enough"),
        (count(&|it| it.fits == Some(false)), "too small"),
        (
            count(&|it| it.fits.is_none() && it.answer == Answer::Unbounded),
            "unbounded",
        ),
        (
            count(&|it| it.fits.is_none() && it.answer != Answer::Unbounded),
            "with something unknown",
        ),
        (rows.len() - shown, "of them shown only with `-v`"),
    ];
    let parts = parts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, state)| format!(", {} {state}", grouped(*count as u64)));
    counted(rows.len(), "stack") + &parts.collect::<String>().replacen(',', ":", 1)
}

pub fn heading(row: &Row) -> String {
    let verdict: &str = if row.fits == Some(false) {
        ", which overflows"
    } else {
        ""
    };
    let size: String = row
        .size
        .map_or(String::new(), |it| format!(" on a stack of {}", size(it)));
    format!("{}: {}{size}{verdict}", title(row, false), answer(row))
}

pub fn step_name(step: &Step) -> String {
    match step.kind {
        StepKind::Frame => step.name.clone(),
        StepKind::Inlined => format!("{} (inlined)", step.name),
        _ => format!("({})", step.name),
    }
}

fn answer(row: &Row) -> String {
    match row.answer {
        Answer::AtMost => format!("at most {} bytes", grouped(row.bytes)),
        Answer::AtLeast => format!("at least {} bytes", grouped(row.bytes)),
        Answer::Unbounded => "unbounded".to_owned(),
    }
}

fn title(row: &Row, has_programs: bool) -> String {
    let kind: &str = kind_of(row.role);
    let mut title: String = match row.role {
        Some(Role::Main) => kind.to_owned(),
        Some(Role::Thread | Role::Task) if row.file.is_none() => {
            format!("a {kind} of {}", row.name)
        }
        None => format!(
            "`{}`, which no entry point calls on its own stack",
            row.name
        ),
        Some(_) => format!("{kind} `{}`", row.name),
    };
    if let Some(program) = row.program.as_ref().filter(|_| has_programs) {
        title += &format!(" of `{program}`");
    }
    title
        + if row.stack == Gauge::Engine {
            ", in the wasm engine"
        } else {
            ""
        }
        + &at(&row.file, row.line)
}

fn notes(row: &Row, is_verbose: bool) -> Vec<String> {
    let most: usize = most_named(is_verbose);
    let mut notes: Vec<String> = Vec::new();
    let interrupts = row.path.iter().filter(|it| it.kind == StepKind::Interrupt);
    if let bytes @ 1.. = interrupts.map(|it| it.bytes).sum() {
        notes.push(format!(
            "{} of those bytes are for the interrupts on top of it",
            grouped(bytes)
        ));
    }
    for (kind, before, after) in UNKNOWNS
        .iter()
        .filter(|it| it.0 == "cycle" || is_verbose || row.answer != Answer::Unbounded)
    {
        let names: Vec<String> = row
            .unknown
            .iter()
            .filter(|it| it.kind == *kind)
            .map(|it| it.name.clone())
            .collect();
        notes.extend(
            (!names.is_empty()).then(|| format!("{before}{}{after}", abridged(&names, most))),
        );
    }
    notes.extend(
        row.grows.then(|| {
            "the stack grows below a guard, and what runs there is not counted".to_owned()
        }),
    );
    notes
}

fn things(all: &[Thing], indent: usize) -> String {
    all.iter()
        .map(|it| format!("{:indent$}{}{}\n", "", it.text(), at(&it.file, it.line)))
        .collect()
}

fn at(file: &Option<String>, line: Option<u32>) -> String {
    file.as_ref()
        .zip(line)
        .map_or(String::new(), |(file, line)| format!(", at {file}:{line}"))
}
