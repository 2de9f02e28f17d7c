//! Leaves the edited files as tidy as they were: formatted, and with no import that nothing uses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Package;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use tailwise_program::cargo::normalised;
use tailwise_program::cargo::process::{self, Finished};

use super::edit::separator;
use super::files::{Change, Changes};
use super::runtime::RuntimeOptions;
use crate::checked::Checked;
use crate::repair::Repair;

/// The package of a source file.
fn package_of<'a>(analysis: &'a Checked, path: &Path) -> Option<&'a Package> {
    let units = analysis.sources[analysis.sources.file_at(path)?]
        .units
        .iter()
        .map(|&it| &analysis.units[it]);
    let index: usize = units
        .filter(|it| it.package.is_some())
        .min_by_key(|it| it.is_for_development)?
        .package?;
    Some(&analysis.workspace.packages[index].manifest)
}

/// Runs rustfmt on each source file that it would have left as it was.
pub(super) fn formatted(analysis: &Checked, mut changes: Changes) -> Changes {
    for (path, change) in &mut changes {
        let format =
            |text: &str| -> Option<String> { rustfmt(path, package_of(analysis, path)?, text) };
        if format(&change.old).as_ref() == Some(&change.old)
            && let Some(new) = format(&change.new)
        {
            change.new = new;
        }
    }
    changes
}

/// rustfmt's text, with the line ends and the byte order mark of `text`.
fn rustfmt(path: &Path, package: &Package, text: &str) -> Option<String> {
    let code: &str = text.trim_start_matches('\u{feff}');
    // It looks for its configuration from the current directory upwards.
    let mut rustfmt: Command =
        Command::new(std::env::var_os("RUSTFMT").unwrap_or("rustfmt".into()));
    rustfmt
        .args(["--edition", package.edition.as_str()])
        .current_dir(path.parent()?);
    let output: Finished = process::output(&mut rustfmt, code)
        .ok()
        .filter(Finished::succeeded)?;
    let lines: String = output.stdout.replace("\r\n", "\n");
    let line_end: &str = if code.contains("\r\n") { "\r\n" } else { "\n" };
    Some(text[..text.len() - code.len()].to_owned() + &lines.replace('\n', line_end))
}

/// Silences the `warnings` about imports that only served the derives which `plan` replaces. Such an
/// import goes, unless the other side of a gate still needs it.
pub(super) fn without_unused_imports(
    analysis: &Checked,
    plan: &[Repair],
    options: &RuntimeOptions,
    warnings: &[Diagnostic],
    mut changes: Changes,
) -> Changes {
    let mut edits: BTreeMap<PathBuf, BTreeSet<(usize, usize, String)>> = BTreeMap::new();
    let bytes = |span: &DiagnosticSpan| -> Range<usize> {
        span.byte_start as usize..span.byte_end as usize
    };
    for warning in warnings.iter().filter(|it| {
        it.code
            .as_ref()
            .is_some_and(|it| it.code == "unused_imports")
    }) {
        let Some(first) = warning.spans.first() else {
            continue;
        };
        let path: PathBuf = normalised(&analysis.workspace.root.join(&first.file_name));
        let Some((Change { new, .. }, package)) =
            changes.get(&path).zip(package_of(analysis, &path))
        else {
            continue;
        };
        let is_replaced = |span: &DiagnosticSpan| -> bool {
            let name: &str = new
                .get(bytes(span))
                .and_then(|it| it.split_whitespace().next()?.rsplit("::").next())
                .unwrap_or("");
            plan.iter().any(|repair| repair.change.is_derive_of(name))
        };
        if !warning.spans.iter().all(is_replaced) {
            continue;
        }
        let own: &mut BTreeSet<(usize, usize, String)> = edits.entry(path).or_default();
        if let Some(gate) = options.gate(package) {
            own.extend(new[..bytes(first).start].rfind("use ").map(|at| {
                let attribute: String =
                    format!("#[cfg_attr(feature = \"{gate}\", allow(unused_imports))]");
                (at, at, attribute + &separator(new, at))
            }));
        } else {
            let suggested: Vec<(usize, usize, String)> =
                (warning.children.iter().flat_map(|child| &child.spans))
                    .filter_map(|it| {
                        Some((
                            bytes(it).start,
                            bytes(it).end,
                            it.suggested_replacement.clone()?,
                        ))
                    })
                    .collect();
            // rustc does not always suggest the edit.
            let names = warning.spans.iter().filter(|_| suggested.is_empty());
            own.extend(
                names
                    .filter_map(|it| with_comma(new, bytes(it)))
                    .map(|it| (it.start, it.end, String::new())),
            );
            own.extend(suggested);
        }
    }
    for (path, edits) in edits {
        let Some(change) = changes.get_mut(&path) else {
            continue;
        };
        // Two targets can each suggest their own edit of one import.
        let mut done: usize = change.new.len();
        for (start, end, text) in edits.into_iter().rev() {
            if end <= done {
                change.new.replace_range(start..end, &text);
                done = start;
            }
        }
    }
    changes
}

/// A name in a list, with the comma that parts it from its neighbour.
fn with_comma(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    match text[name.end..].strip_prefix(',') {
        Some(rest) => Some(name.start..text.len() - rest.trim_start_matches(' ').len()),
        None => Some(text[..name.start].trim_end().strip_suffix(',')?.len()..name.end),
    }
}
