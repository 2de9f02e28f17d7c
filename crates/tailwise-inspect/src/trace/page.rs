//! `--html`: one self-contained page. This gathers its data, and `page/script.js` draws it.

use anyhow::Result;
use serde::Serialize;
use tailwise_program::edits::Edited;

use super::evaluation::{Evaluation, Line};
use crate::inspect::attribute::{Attribute, Placement};
use crate::inspect::fitting::Fitting;
use crate::inspect::probes::Probe;
use crate::inspect::recursion::Group;
use crate::inspect::subject::{Arguments, Subject, Version};
use crate::scratch::recording::{Node, Step};
use crate::scratch::run::{End, Limits, Program, Request, Run, Sample};

/// The page follows this many calls, from the start of the run.
pub(super) const MOST_CALLS: usize = 1000;

#[derive(Serialize)]
struct Page<'a> {
    expression: &'a str,
    file: String,
    profile: &'a str,
    value: Option<&'a str>,
    failure: Option<String>,
    /// Whether the run has more calls than the page.
    is_cut: bool,
    panicked: Option<Panicked>,
    calls: Vec<Call<'a>>,
    plain: Side,
    lowered: Option<Side>,
}

/// The call in whose own code the run ended. It may lie beyond the page's calls.
#[derive(Serialize)]
struct Panicked {
    index: usize,
    label: String,
    depth: usize,
}

#[derive(Serialize)]
struct Call<'a> {
    label: String,
    /// Whether the label shows its arguments in full, so that an equal label is the same problem.
    is_exact: bool,
    depth: usize,
    result: Option<&'a str>,
    /// The expression when the call starts, and when it has returned.
    lines: Option<[Option<Line>; 2]>,
}

/// One version of the functions, as it was measured.
#[derive(Serialize)]
struct Side {
    name: String,
    /// Where its frames are: `stack`, `loop`, `table` or `heap`.
    kind: &'static str,
    calls: u64,
    stack: u64,
    heap: u64,
    /// The peak of the whole run, where the page does not show all of it.
    depth: Option<u64>,
    value: Option<String>,
    failure: Option<String>,
    /// At the start of each call: frames on the stack, stack bytes and heap bytes.
    samples: Vec<[u64; 3]>,
    /// Its calls, if they are not those of the plain function.
    labels: Vec<String>,
}

pub(super) fn write(
    arguments: &Arguments,
    subject: &Subject<'_>,
    evaluation: &Evaluation<'_>,
    written: Option<Attribute>,
    real: &Run,
) -> Result<String> {
    let has_expressions: bool = evaluation.has_expressions();
    let calls = evaluation.calls().take(MOST_CALLS).map(|node: &Node| Call {
        label: evaluation.label(node.function, &node.arguments),
        is_exact: node
            .arguments
            .iter()
            .all(|value| value != "_" && !value.ends_with('…')),
        depth: node.depth,
        result: node.result.as_deref(),
        lines: has_expressions
            .then(|| [Step::Call, Step::Reduce].map(|step| evaluation.line(step, node))),
    });
    let limits: Limits = Limits {
        timeout: arguments.limits.timeout.min(super::BRIEFLY * 2),
        ..arguments.limits
    };
    let is_cut: bool = evaluation.recording.calls.count > MOST_CALLS;
    let depth: Option<u64> = is_cut.then(|| peak_depth(subject, limits)).transpose()?;
    let measure = |version: Version<'_>, attribute: Option<Attribute>| {
        side(subject, evaluation, limits, version, attribute, depth)
    };
    let panicked: Option<&Node> = (evaluation.recording.panicked)
        .filter(|_| real.end == End::Panicked)
        .and_then(|id| evaluation.recording.node(id));
    let lowered: Option<Result<Side>> = match written {
        Some(_) => Some(measure(Version::AsWritten, written)),
        None => {
            suggestion(subject)?.map(|(it, groups)| measure(Version::With(it, &groups), Some(it)))
        }
    };
    let page: Page<'_> = Page {
        expression: arguments.expression.trim(),
        file: subject
            .source
            .path
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string(),
        profile: arguments.profile(),
        value: (real.end == End::Returned).then_some(&real.output),
        failure: real
            .failure(arguments.limits)
            .map(|what| format!("It {what}")),
        is_cut,
        panicked: panicked.map(|node| Panicked {
            index: node.id,
            label: evaluation.label(node.function, &node.arguments),
            depth: node.depth,
        }),
        calls: calls.collect(),
        plain: measure(Version::Plain, None)?,
        lowered: lowered.transpose()?,
    };
    // Within a `script` element, only `<` can begin markup. The user's text goes in last.
    let data: String = serde_json::to_string(&page)?.replace('<', "\\u003c");
    Ok(include_str!("page/index.html")
        .replacen("/* style */", include_str!("page/style.css"), 1)
        .replacen("/* script */", include_str!("page/script.js"), 1)
        .replacen("/* data */", &data, 1))
}

type Suggestion<'a> = (Attribute, Vec<(&'a Group, Placement)>);

/// The cheapest attribute that fits the dearest group, on all groups that it fits.
fn suggestion<'a>(subject: &Subject<'a>) -> Result<Option<Suggestion<'a>>> {
    let mut fitting: Fitting<'_> = Fitting::new(subject.source, subject.scratch);
    fitting.find_cheapest(&subject.groups)?;
    let cheapest = subject
        .groups
        .iter()
        .filter_map(|group| Some(fitting.cheapest(group)?.0));
    let Some(attribute) = cheapest.max().filter(|_| fitting.unchecked.is_none()) else {
        return Ok(None);
    };
    fitting.attempt(&[attribute], &subject.groups)?;
    Ok(Some((
        attribute,
        fitting.placements(attribute, &subject.groups),
    )))
}

/// How deep the calls go where no stack stops them.
fn peak_depth(subject: &Subject<'_>, limits: Limits) -> Result<u64> {
    let copy: Edited = subject.copy(Version::Plain, Probe::Level);
    let counted: Program = subject.program(subject.compile(&[copy])?.remove(0))?;
    Ok(counted
        .run(Request::within(limits.with_ample_stack()))?
        .depth)
}

fn side(
    subject: &Subject<'_>,
    evaluation: &Evaluation<'_>,
    limits: Limits,
    version: Version<'_>,
    attribute: Option<Attribute>,
    depth: Option<u64>,
) -> Result<Side> {
    let mut copies: Vec<Edited> = vec![subject.copy(version, Probe::Mark)];
    copies.extend(
        (attribute == Some(Attribute::Tabulate)).then(|| subject.copy(version, Probe::Label)),
    );
    let request: Request = Request {
        keep: MOST_CALLS,
        ..Request::within(limits)
    };
    let runs = subject
        .compile(&copies)?
        .into_iter()
        .map(|compiled| subject.program(compiled)?.run(request));
    let runs: Vec<Run> = runs.collect::<Result<_>>()?;
    let label = |sample: &Sample| evaluation.label(sample.function, &sample.arguments);
    Ok(Side {
        name: attribute.map_or("plain".to_owned(), |attribute| attribute.to_string()),
        kind: match attribute {
            None | Some(Attribute::Deep) => "stack",
            Some(Attribute::Tailrec | Attribute::Accumulate | Attribute::DropEarly) => "loop",
            Some(Attribute::Tabulate) => "table",
            Some(Attribute::Cps) => "heap",
        },
        calls: runs[0].calls,
        stack: runs[0].stack,
        heap: runs[0].heap,
        depth: match runs[0].end {
            _ if attribute.is_some_and(Attribute::is_loop) => None,
            End::Overflowed => Some(runs[0].frames),
            _ => depth,
        },
        value: (runs[0].end == End::Returned).then(|| runs[0].output.clone()),
        failure: runs[0].failure(limits),
        samples: runs[0]
            .samples
            .iter()
            .map(|it| [it.frames, it.stack, it.heap])
            .collect(),
        labels: runs[1..]
            .iter()
            .flat_map(|run| &run.samples)
            .map(label)
            .collect(),
    })
}
