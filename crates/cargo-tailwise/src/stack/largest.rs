//! `--largest`: the largest frames and futures of the code that runs.

use std::cmp::Reverse;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use serde::Serialize;
use tailwise_analysis::cycles::Reach;
use tailwise_analysis::graph::CallGraph;
use tailwise_program::model::memory::LargeType;

use super::path::place;
use crate::checked::Checked;
use crate::large::{self, Thing};

#[derive(Debug, Serialize)]
pub struct Largest {
    /// `frame` or `future`.
    pub kind: &'static str,
    pub name: String,
    pub package: String,
    pub bytes: u64,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub large: Vec<Thing>,
}

pub fn of(analysis: &Checked, count: usize) -> Vec<Largest> {
    let calls: &CallGraph = analysis.sized();
    let reach: Reach = Reach::of(calls);
    // The frame of a C function is only an allowance.
    let is_measured = |&node: &NodeIndex| {
        reach.is_reached(node) && calls[node].frame > Some(0) && calls[node].has_code()
    };
    let mut nodes: Vec<NodeIndex> = calls.node_indices().filter(is_measured).collect();
    nodes.sort_by_key(|&it| Reverse(calls[it].frame));
    let frame = |node: NodeIndex| -> Largest {
        let (file, line): (Option<String>, Option<u32>) = place(analysis, node);
        Largest {
            kind: "frame",
            name: large::function_name(analysis, node),
            package: large::package_of(analysis, large::crate_of(&calls[node])),
            bytes: calls[node].frame.unwrap_or(0).into(),
            file,
            line,
            large: large::in_frame(analysis, &analysis.large(node)),
        }
    };
    let future = |future: &LargeType| Largest {
        kind: "future",
        name: large::short(&future.name),
        package: large::package_of(analysis, &future.name),
        bytes: future.bytes,
        file: future.place.as_ref().map(|it| analysis.file_name(&it.file)),
        line: future.place.as_ref().map(|it| it.line),
        large: large::in_type(
            analysis,
            &analysis.large_types.parts(&future.name, future.bytes),
        ),
    };
    // Of the instances of a generic, the largest stands for all.
    let distinct = |all: &mut dyn Iterator<Item = Largest>| -> Vec<Largest> {
        let mut seen: FxHashSet<(String, Option<String>, Option<u32>)> = FxHashSet::default();
        all.filter(|it| seen.insert((it.name.clone(), it.file.clone(), it.line)))
            .take(count)
            .collect()
    };
    let mut all: Vec<Largest> = distinct(&mut nodes.into_iter().map(frame));
    all.extend(distinct(&mut analysis.large_types.futures().map(future)));
    all
}
