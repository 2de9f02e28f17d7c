//! The steps of a stack's deepest path, whose bytes add up to its worst case.

use petgraph::graph::NodeIndex;
use serde::Serialize;
use tailwise_analysis::graph::{CallGraph, Effect, Home, Kind, Means, Node};
use tailwise_analysis::stacks::{Gauge, Stretch, Taker, WorstCase};
use tailwise_program::units::grouped;

use crate::checked::Checked;
use crate::large::{self, Thing, function_name};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    #[default]
    Frame,
    Inlined,
    Levels,
    Between,
    /// What is on the stack beneath its first frame.
    Share,
    #[serde(rename = "share")]
    Interrupt,
}

#[derive(Debug, Default, Serialize)]
pub struct Step {
    pub kind: StepKind,
    pub name: String,
    pub bytes: u64,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(skip)]
    pub is_own: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub large: Vec<Thing>,
}

/// From what is beneath the first frame to the interrupts on top of the last.
pub fn of(analysis: &Checked, case: &WorstCase, gauge: Gauge) -> Vec<Step> {
    let share = |(taker, bytes): (&Taker, u64)| Step {
        kind: match taker {
            Taker::Interrupt(_) => StepKind::Interrupt,
            _ => StepKind::Share,
        },
        name: taker_name(analysis, taker),
        bytes,
        ..Step::default()
    };
    let (on_top, beneath): (Vec<_>, Vec<_>) = case
        .start
        .shares
        .iter()
        .map(|it| (&it.taker, it.bytes))
        .partition(|it| matches!(it.0, Taker::Interrupt(_)));
    let own = case.way.iter().flat_map(|it| steps(analysis, it, gauge));
    beneath
        .into_iter()
        .map(share)
        .chain(own)
        .chain(on_top.into_iter().map(share))
        .collect()
}

fn steps(analysis: &Checked, stretch: &Stretch, gauge: Gauge) -> Vec<Step> {
    let (calls, mut steps): (&CallGraph, Vec<Step>) = (analysis.sized(), Vec::new());
    let node: &Node = &calls[stretch.node];
    if stretch.frame > 0 || node.home == Home::Workspace || node.frame.is_none() {
        let (file, line): (Option<String>, Option<u32>) = place(analysis, stretch.node);
        steps.push(Step {
            kind: if node.is_inlined(calls) {
                StepKind::Inlined
            } else {
                StepKind::Frame
            },
            name: function_name(analysis, stretch.node),
            bytes: stretch.frame,
            file,
            line,
            is_own: node.home == Home::Workspace,
            large: match gauge {
                Gauge::Memory => large::in_frame(analysis, &analysis.large(stretch.node)),
                Gauge::Engine => Vec::new(),
            },
        });
    }
    let call = stretch.call.map(|it| {
        (
            calls[it].means,
            &calls[calls.raw_edges()[it.index()].target()],
        )
    });
    let between: &str = match call {
        None => "the red zone, and the compiler's own routines",
        Some(
            (Means::Format, _)
            | (
                _,
                Node {
                    effect: Some(Effect::MakesArgument),
                    ..
                },
            ),
        ) => "the frames down to where an argument is formatted",
        Some((_, callee)) if callee.is_cps_step() => "the levels that `#[cps]` runs on the stack",
        Some(_) if node.kind == Kind::Junction => {
            "the handlers that call one another before their frames return"
        }
        Some(_) => "the frames of std down to the next call",
    };
    steps.extend((stretch.between > 0).then(|| Step {
        kind: StepKind::Between,
        name: between.to_owned(),
        bytes: stretch.between,
        ..Step::default()
    }));
    let levels = stretch.levels.iter().map(|it| {
        format!(
            "up to {} levels of `{}`, of {} bytes each",
            grouped(it.depth),
            function_name(
                analysis,
                if it.bound.is_some() && calls[it.node].kind != Kind::Junction {
                    it.node
                } else {
                    it.largest
                }
            ),
            grouped(it.level)
        )
    });
    steps.extend(
        levels
            .reduce(|left, right| left + "; " + &right)
            .map(|name| Step {
                kind: StepKind::Levels,
                name,
                bytes: stretch.in_levels,
                ..Step::default()
            }),
    );
    steps
}

pub fn place(analysis: &Checked, node: NodeIndex) -> (Option<String>, Option<u32>) {
    let node: &Node = &analysis.sized()[node];
    let own = node.definition.map(|it| {
        (
            &*analysis.definitions[it].file,
            analysis.definitions[it].line,
        )
    });
    let foreign = node
        .origin
        .as_ref()
        .filter(|_| node.home != Home::Std)
        .map(|it| (&*it.file, it.line));
    own.or(foreign)
        .map(|(file, line)| (analysis.file_name(file), line))
        .unzip()
}

pub fn taker_name(analysis: &Checked, taker: &Taker) -> String {
    match taker {
        Taker::System => "the system's own data and frames".to_owned(),
        Taker::ThreadLocals(_) => "the static thread-locals".to_owned(),
        Taker::Executor => "the executor's frames".to_owned(),
        Taker::ExceptionFrame => "the exception frame".to_owned(),
        Taker::Interrupt(handler) => {
            format!("the interrupt `{}`", analysis.sized()[*handler].symbol)
        }
    }
}
