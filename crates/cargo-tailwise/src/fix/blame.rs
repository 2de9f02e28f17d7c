//! From a compile error to the edit that has caused it.

use std::path::PathBuf;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use tailwise_program::cargo::normalised;
use tailwise_program::cargo::reports::with_call_sites;

use super::edit::EditedFiles;
use crate::checked::Checked;
use crate::repair::{Change, Repair};

/// The index of the repair that `error` is about, if it is plain to see.
pub(super) fn culprit(
    analysis: &Checked,
    error: &Diagnostic,
    plan: &[Repair],
    edits: &EditedFiles<'_>,
) -> Option<usize> {
    let (sources, workspace) = (&analysis.sources, &analysis.workspace);
    // These arise where a type is used, far from its derive.
    let of_trait: Option<&str> = match error.code.as_ref().map(|code| code.code.as_str()) {
        Some("E0509" | "E0493" | "E0713" | "E0184") => Some("Drop"),
        _ => error
            .message
            .contains("non-structural")
            .then_some("PartialEq"),
    };
    let named: Option<&str> = (error.message.split('`').nth(1))
        .and_then(|written| written.split('<').next()?.rsplit("::").next());
    let spans: Vec<&DiagnosticSpan> = (error.spans.iter().filter(|it| it.is_primary))
        .flat_map(with_call_sites)
        .collect();
    let places: Vec<(PathBuf, usize)> = (spans.iter())
        .filter_map(|span| {
            let path: PathBuf = normalised(&workspace.root.join(&span.file_name));
            let byte: usize = edits.origin(&path, span.byte_start as usize)?;
            Some((path, byte))
        })
        .collect();
    let is_suspect = |repair: &Repair| match of_trait {
        Some(of_trait) => {
            repair.change.is_derive_of(of_trait) && named == Some(&sources[repair.item].name)
        }
        None => (places.iter()).any(|(path, byte)| {
            sources[repair.item].bytes.contains(byte) && *path == sources.file_of(repair.item).path
        }),
    };
    let mut suspects: Vec<usize> = (0..plan.len())
        .filter(|&index| is_suspect(&plan[index]))
        .collect();
    let is_in_expansion = |index: &usize| -> bool {
        let code: String = plan[*index].change.code("");
        let name: &str = match &plan[*index].change {
            Change::Derive(of_trait) => of_trait,
            _ => code
                .trim_start_matches(':')
                .split('(')
                .next()
                .unwrap_or_default(),
        };
        let mut expansions = spans.iter().filter_map(|span| span.expansion.as_ref());
        expansions.any(|it| {
            it.macro_decl_name
                .trim_end_matches([')', ']'])
                .ends_with(&format!("::{name}"))
        })
    };
    if suspects.iter().any(is_in_expansion) {
        suspects.retain(is_in_expansion);
    } else if of_trait.is_none() && is_from_borrow_checker(error) {
        // A new `Drop` can upset the borrow checker inside a function that has an attribute.
        (!plan.iter().any(|repair| repair.change.is_derive_of("Drop"))).then_some(())?;
    }
    match suspects.as_slice() {
        [only] => Some(*only),
        _ => None,
    }
}

fn is_from_borrow_checker(error: &Diagnostic) -> bool {
    let codes: [&str; 7] = [
        "E0382", "E0499", "E0502", "E0505", "E0506", "E0597", "E0716",
    ];
    error
        .code
        .as_ref()
        .is_some_and(|it| codes.contains(&&*it.code))
}

/// What follows "which" in a message about the edit.
pub(super) fn reason(error: Option<&Diagnostic>, flag: &str) -> String {
    let Some(error) = error else {
        return format!("does not compile{flag}");
    };
    let code: String =
        (error.code.as_ref()).map_or(String::new(), |code| format!("{}: ", code.code));
    let span: Option<&DiagnosticSpan> = error.spans.iter().find(|span| span.is_primary);
    let file: String = span.map_or(String::new(), |span| format!(" in {}", span.file_name));
    let message: &str = error.message.split(['\n', ';']).next().unwrap_or_default();
    format!("does not compile{flag}{file} ({code}{message})")
}
