//! A finding in the layout of a rustc diagnostic.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use super::Report;
use crate::analysis::Analysis;
use crate::cycles::{Link, Member, Route};
use crate::graph::{Definition, DefinitionId, Means, Role};
use crate::repair::Repair;
use crate::source::{FileId, Site, SourceFile};
use crate::units::{counted, grouped, listed, size};

/// More members than this are counted, not named.
const MAX_NAMED: usize = 4;

pub(super) fn finding(report: &Report<'_>) -> String {
    let marks: Vec<Mark> = marks(report);
    let mut files: Vec<FileId> = Vec::new();
    for mark in &marks {
        if !files.contains(&mark.site.file) {
            files.push(mark.site.file);
        }
    }
    let group: Group<'_> = Group::with_title(Level::WARNING.primary_title(title(report)))
        .elements(
            files
                .into_iter()
                .map(|file| snippet(report.analysis, file, &marks)),
        )
        .elements(
            notes(report)
                .into_iter()
                .map(|note| Level::NOTE.message(note)),
        )
        .element(Level::HELP.message(&report.suggestion));
    Renderer::styled().render(&[group]) + "\n\n"
}

pub(super) fn summary(analysis: &Analysis, plan: &[Repair]) -> String {
    let mut text: String = match analysis.findings.len() {
        0 => "no unprotected recursion".to_owned(),
        count => counted(count, "unprotected cycle"),
    };
    if analysis.accepted > 0 {
        text += &format!(", {} accepted", analysis.accepted);
    }
    if !plan.is_empty() {
        let is_breaking: bool = plan.iter().any(|repair| repair.is_breaking);
        let flag: &str = if is_breaking { " --breaking" } else { "" };
        text += &format!(
            "; `cargo tailwise fix{flag}` would make {}",
            counted(plan.len(), "edit")
        );
    }
    text + "\n"
}

fn title(report: &Report<'_>) -> String {
    let route: &Route = report.finding.worst();
    let mut members: Vec<DefinitionId> = route.members();
    let is_closure = |id: &DefinitionId| -> bool { report.analysis.definitions[*id].is_closure() };
    let is_drop: bool = report.kind() == "drop";
    if is_drop {
        members.retain(|&id| {
            (route.steps.iter()).any(|(each, _)| each.is_drop && each.definition == id)
        });
    } else if !members.iter().all(is_closure) {
        members.retain(|id| !is_closure(id));
    }
    let names: String = names(report.analysis, &members);
    let subject: String = if is_drop {
        format!("dropping {names}")
    } else {
        names
    };
    let verb: &str = match (report.is_certain(), is_drop || members.len() == 1) {
        (false, _) => "may recurse",
        (true, true) => "recurses",
        (true, false) => "recurse",
    };
    match route.overflow_depth(report.stack_size) {
        Some(depth) => {
            let stack: String = size(report.stack_size);
            format!(
                "{subject} {verb}: {stack} of stack overflows at depth {}",
                grouped(depth)
            )
        }
        None => format!("{subject} {verb}"),
    }
}

struct Mark {
    site: Site,
    kind: AnnotationKind,
    label: String,
}

fn marks(report: &Report<'_>) -> Vec<Mark> {
    let analysis: &Analysis = report.analysis;
    let steps: &[(Member, Link)] = &report.finding.worst().steps;
    let mut marks: Vec<Mark> = Vec::new();
    let mut add = |site: Option<Site>, kind: AnnotationKind, label: String| {
        if let Some(site) = site.filter(|site| marks.iter().all(|mark| mark.site != *site)) {
            marks.push(Mark { site, kind, label });
        }
    };
    for (index, (member, link)) in steps.iter().enumerate() {
        let caller: &Definition = &analysis.definitions[member.definition];
        let callee: &Member = &steps[(index + 1) % steps.len()].0;
        // An `async fn` leads to its own coroutine, which is no call.
        if caller.is_async
            && link.site.is_none()
            && callee.definition == member.definition
            && !member.is_drop
        {
            continue;
        }
        let own_site: Option<Site> = caller.site(&analysis.sources);
        let site: Option<Site> = match &caller.role {
            Role::Derived(item, of_trait) => {
                analysis.sources[*item]
                    .derive_of(of_trait)
                    .map(|(_, bytes)| Site {
                        file: analysis.sources[*item].file,
                        bytes,
                    })
            }
            _ => link.site.clone(),
        };
        add(
            site.or(own_site.clone()),
            AnnotationKind::Primary,
            label(analysis, callee, link),
        );
        if !caller.is_closure() {
            add(own_site, AnnotationKind::Visible, String::new());
        }
    }
    marks
}

fn label(analysis: &Analysis, callee: &Member, link: &Link) -> String {
    let definition: &Definition = &analysis.definitions[callee.definition];
    let action: String = match definition.role {
        Role::DropGlue(_) => format!("drops {}", names(analysis, &[callee.definition])),
        Role::Closure(_) if definition.is_async => "polls the block".to_owned(),
        Role::Closure(_) if callee.is_drop => "drops the closure".to_owned(),
        Role::Closure(_) => "runs the closure".to_owned(),
        _ => format!("calls `{}`", definition.name),
    };
    let means: &str = match link.means {
        Means::Pointer => " by a function pointer",
        Means::Object => " on a trait object",
        Means::Name | Means::Format => "",
    };
    match link.folded.len() {
        0 => format!("{action}{means}"),
        count => format!(
            "{action}{means}, through {}",
            counted(count, "library frame")
        ),
    }
}

fn snippet<'a>(
    analysis: &'a Analysis,
    id: FileId,
    marks: &'a [Mark],
) -> Snippet<'a, Annotation<'a>> {
    let file: &SourceFile = &analysis.sources[id];
    let marks = || marks.iter().filter(|mark| mark.site.file == id);
    let line = |byte: Option<usize>| -> u32 { file.line_of(byte.unwrap_or(0)) };
    let first: u32 = line(marks().map(|mark| mark.site.bytes.start).min());
    let last: u32 = line(marks().map(|mark| mark.site.bytes.end).max());
    let start: usize = file.line_bytes(first).unwrap_or_default().start;
    let end: usize = file.line_bytes(last).unwrap_or_default().end;
    let annotation = |mark: &'a Mark| -> Annotation<'a> {
        let bytes: Range<usize> = mark.site.bytes.start - start..mark.site.bytes.end - start;
        mark.kind
            .span(bytes)
            .label(Some(&*mark.label).filter(|label| !label.is_empty()))
    };
    Snippet::source(&file.text[start..end])
        .line_start(first as usize)
        .path(analysis.workspace.relative(&file.path))
        .annotations(marks().map(annotation))
}

fn notes(report: &Report<'_>) -> Vec<String> {
    let analysis: &Analysis = report.analysis;
    let route: &Route = report.finding.worst();
    let is_compiled: bool = route.steps.iter().all(|(_, link)| link.bytes.is_some());
    let mut notes: Vec<String> = vec![match route.bytes {
        Some(bytes) => format!("each level takes {} bytes of stack", grouped(bytes)),
        None if is_compiled => "the optimised build shows no such call, so its size is unknown; \
             nothing makes the optimiser keep it so"
            .to_owned(),
        None if !analysis.growth.on_target => "the size of a level is unknown".to_owned(),
        None => "nothing here instantiates it, so the size of a level is unknown".to_owned(),
    }];
    let heaviest: Option<&Route> = (report.finding.routes.iter().rev())
        .filter(|other| other.is_certain() && other.bytes > route.bytes.map(|own| own + own / 10))
        .max_by_key(|other| other.bytes);
    if let Some((other, depth)) =
        heaviest.and_then(|r| Some((r, r.overflow_depth(report.stack_size)?)))
    {
        let names: String = names(analysis, &other.members());
        notes.push(format!(
            "a longer way round, through {names}, overflows at depth {}",
            grouped(depth)
        ));
    }
    let others: usize = report.finding.members.len() - route.members().len();
    if others > 0 {
        let others: String = counted(others, "more member");
        notes.push(format!(
            "its group has {others}, which `--message-format json` lists"
        ));
    }
    if let Some(item) = report.destructor() {
        let name: &str = &analysis.sources[item].name;
        notes.push(format!(
            "`{name}` has a `Drop` of its own, which may already unlink it in a loop"
        ));
    }
    let doubt: Option<&(Member, Link)> = route.steps.iter().find(|(_, link)| !link.is_certain);
    notes.extend(doubt.map(|(_, link)| match link.means {
        Means::Pointer => "the pointer's target is matched by its signature alone".to_owned(),
        Means::Object => "the object is matched by its trait alone".to_owned(),
        Means::Name | Means::Format => {
            "this holds for a type that keeps the default methods".to_owned()
        }
    }));
    notes
}

/// "`a`", "`a` and `b`", "`a`, `b`, `c`, `d` and 3 more". Drop glue goes by its type.
fn names(analysis: &Analysis, members: &[DefinitionId]) -> String {
    let name = |id: &DefinitionId| -> String {
        match &analysis.definitions[*id] {
            Definition {
                role: Role::DropGlue(item),
                ..
            } => format!("`{}`", analysis.sources[*item].name),
            other => format!("`{}`", other.name),
        }
    };
    let mut names: Vec<String> = members.iter().take(MAX_NAMED).map(name).collect();
    if members.len() > MAX_NAMED {
        names.push(format!("{} more", members.len() - MAX_NAMED));
    }
    listed(names)
}
