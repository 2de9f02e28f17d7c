//! A finding in the layout of a rustc diagnostic.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use tailwise_program::source::{FileId, Site, SourceFile};

use super::Report;
use super::marks::Mark;
use crate::checked::Checked;

pub(super) fn finding(report: &Report<'_>) -> String {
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
    let group: Group<'_> = Group::with_title(Level::WARNING.primary_title(report.title()))
        .elements((files.iter()).map(|(file, marks)| snippet(report.analysis, *file, marks)))
        .elements((report.notes().into_iter()).map(|note| Level::NOTE.message(note)))
        .element(Level::HELP.message(report.suggestion));
    Renderer::styled().render(&[group]) + "\n\n"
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
