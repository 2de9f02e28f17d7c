//! A cycle in a few words, for a command that has its own report.

use rustc_hash::FxHashMap;
use tailwise_analysis::cycles::{Finding, Standing};
use tailwise_analysis::graph::Definition;

use super::Report;
use super::marks::Place;
use crate::checked::Checked;
use crate::repair::{self, BY_HAND, Limits};

pub(crate) struct Digest {
    /// `file:line`.
    pub place: String,
    /// Such as "`a` and `b` recurse".
    pub subject: String,
    pub verdict: &'static str,
    /// It is empty for a cycle that is no finding.
    pub help: String,
}

/// One for each finding, and for each of the other cycles.
pub(crate) fn digests(analysis: &Checked) -> FxHashMap<*const Finding, Digest> {
    let limits: Limits = Limits::new(false);
    let findings = repair::suggestions(analysis, &repair::plan(analysis, &limits), &limits)
        .collect::<Vec<_>>();
    let digest = |(finding, suggestion): (&Finding, String)| -> (*const Finding, Digest) {
        // The command's own code has called the dependency, so no function of the user's is there to edit.
        let is_direct: bool = finding.dependency.is_some()
            && finding
                .approach
                .iter()
                .all(|it| analysis.definitions[it.0.definition].item().is_none());
        let report: Report<'_> = Report {
            analysis,
            finding,
            routes: &finding.routes,
            new_calls: &[],
            recorded_level: None,
            suggestion: if is_direct { BY_HAND } else { &suggestion },
            is_listed: finding.standing != Standing::Open,
        };
        let Place { file, line, .. } = report.place();
        let first: &Definition = &analysis.definitions[report.subjects()[0]];
        let place: String = match is_direct {
            true => format!("{}:{}", report.analysis.file_name(&first.file), first.line),
            false => format!("{file}:{line}"),
        };
        (
            finding,
            Digest {
                place,
                subject: report.subject(),
                verdict: report.verdict(),
                help: report.help(),
            },
        )
    };
    findings
        .into_iter()
        .chain(analysis.others.iter().map(|it| (it, String::new())))
        .map(digest)
        .collect()
}
