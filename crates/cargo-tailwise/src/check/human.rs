//! A finding in the layout of a rustc diagnostic.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use rustc_hash::FxHashMap;
use tailwise_analysis::cycles::Cause;
use tailwise_program::source::{FileId, Site, SourceFile};

use super::Report;
use super::marks::Mark;
use crate::checked::Checked;

/// Of a dependency's plain cycles only the shallowest is shown in full, unless `is_each_wanted`. The
/// others follow it, a line each.
pub(super) fn findings(reports: &[Report<'_>], is_each_wanted: bool) -> String {
    let mut blocks: Vec<String> = Vec::new();
    let mut positions: FxHashMap<&str, usize> = FxHashMap::default();
    for report in reports {
        let is_plain: bool = report.finding.cause == Cause::Cycle
            && report.recorded_level.is_none()
            && !report.is_listed
            && !report.finding.has_line_to_change();
        let package: Option<&str> = report
            .finding
            .dependency
            .as_deref()
            .filter(|_| is_plain && !is_each_wanted);
        match package.map(|it| *positions.entry(it).or_insert(blocks.len())) {
            Some(earlier) if earlier < blocks.len() => {
                blocks[earlier] += &rendered(Group::with_title(
                    Level::WARNING.primary_title(report.title()),
                ));
            }
            _ => blocks.push(finding(report)),
        }
    }
    blocks.into_iter().map(|block| block + "\n").collect()
}

fn rendered(group: Group<'_>) -> String {
    Renderer::styled().render(&[group]) + "\n"
}

fn finding(report: &Report<'_>) -> String {
    let marks: Vec<Mark> = report.marks();
    let mut files: Vec<(FileId, Vec<(&Site, &str)>)> = Vec::new();
    for (site, label) in marks
        .iter()
        .filter_map(|it| Some((it.site.as_ref()?, &*it.label)))
    {
        match files.iter_mut().find(|(file, _)| *file == site.file) {
            Some((_, marks)) => marks.push((site, label)),
            None => files.push((site.file, vec![(site, label)])),
        }
    }
    let level: Level<'_> = if report.is_listed {
        Level::NOTE
    } else {
        Level::WARNING
    };
    let group: Group<'_> = Group::with_title(level.primary_title(report.title()))
        .elements((files.iter()).map(|(file, marks)| snippet(report.analysis, *file, marks)))
        .elements((report.notes().into_iter()).map(|note| Level::NOTE.message(note)))
        .elements((!report.is_listed).then(|| Level::HELP.message(report.help())));
    rendered(group)
}

fn snippet<'a>(
    analysis: &'a Checked,
    id: FileId,
    marks: &[(&Site, &'a str)],
) -> Snippet<'a, Annotation<'a>> {
    let file: &SourceFile = &analysis.sources[id];
    let line = |byte: Option<usize>| -> u32 { file.line_of(byte.unwrap_or(0)) };
    let first: u32 = line(marks.iter().map(|(site, _)| site.bytes.start).min());
    let last: u32 = line(marks.iter().map(|(site, _)| site.bytes.end).max());
    let start: usize = file.line_bytes(first).unwrap_or_default().start;
    let end: usize = file.line_bytes(last).unwrap_or_default().end;
    let annotation = |&(site, label): &(&Site, &'a str)| -> Annotation<'a> {
        let bytes: Range<usize> = site.bytes.start - start..site.bytes.end - start;
        match label {
            "" => AnnotationKind::Visible.span(bytes),
            _ => AnnotationKind::Primary.span(bytes).label(label),
        }
    };
    Snippet::source(&file.text[start..end])
        .line_start(first as usize)
        .path(analysis.workspace.relative(&file.path))
        .annotations(marks.iter().map(annotation))
}
