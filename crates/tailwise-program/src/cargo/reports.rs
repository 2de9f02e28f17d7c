//! What rustc says about a compilation: its diagnostics, and the files that it read.

use std::path::PathBuf;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};

/// Whether the diagnostic stops the build.
pub fn is_error(diagnostic: &Diagnostic) -> bool {
    matches!(
        diagnostic.level,
        DiagnosticLevel::Error | DiagnosticLevel::Ice
    )
}

/// The span, and then the call of each macro that it comes from.
pub fn with_call_sites(span: &DiagnosticSpan) -> impl Iterator<Item = &DiagnosticSpan> {
    std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span))
}

/// The inputs in the output of `--emit=dep-info`. Each has an empty rule of its own.
pub fn inputs(rules: &str) -> impl Iterator<Item = PathBuf> {
    (rules.lines().filter(|line| !line.starts_with('#')))
        .filter_map(|line| Some(line.strip_suffix(':')?.replace("\\ ", " ").into()))
}

/// The variables that `env!` has read, from the same output.
pub fn variables_read(rules: &str) -> impl Iterator<Item = (&str, String)> {
    rules.lines().filter_map(|line| {
        let (name, value) = line.strip_prefix("# env-dep:")?.split_once('=')?;
        Some((name, value.replace("\\\\", "\\")))
    })
}
