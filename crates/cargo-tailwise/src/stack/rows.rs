//! Each stack's worst case, as plain data.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use anyhow::{Result, ensure};
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use serde::{Serialize, Serializer};
use tailwise_analysis::accepted;
use tailwise_analysis::graph::{CallGraph, DefinitionId, Home, Kind, Node};
use tailwise_analysis::stacks::{Doubt, Gauge, Role, SizedBy, Start, Survey, WorstCase};

use super::path::{self, Step, place};
use crate::check::{self, plain_name};
use crate::checked::Checked;
use crate::large::{self, function_name};

/// Of a library's public functions, and of the callbacks, only so many are shown without `--verbose`.
const MAX_OF_A_KIND: usize = 5;

#[derive(Debug, Serialize)]
pub struct Row {
    /// `None` for a function that no entry point leads to.
    #[serde(rename = "kind", serialize_with = "as_kind")]
    pub role: Option<Role>,
    pub name: String,
    /// The binary that it is a part of, if that is known.
    pub program: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(serialize_with = "as_stack")]
    pub stack: Gauge,
    pub answer: Answer,
    /// For an unbounded stack, those of one pass through each cycle.
    pub bytes: u64,
    pub size: Option<u64>,
    pub sized_by: &'static str,
    /// `None` unless that is certain.
    pub fits: Option<bool>,
    /// Whether a guard can move to another stack.
    pub grows: bool,
    pub unknown: Vec<Unknown>,
    pub path: Vec<Step>,
}

/// How the reports name a row's role.
pub fn kind_of(role: Option<Role>) -> &'static str {
    match role {
        Some(Role::Main) => "main",
        Some(Role::Thread) => "thread",
        Some(Role::Task) => "task",
        Some(Role::Interrupt) => "interrupt",
        Some(Role::Exported) => "exported",
        Some(Role::Public) => "public",
        Some(Role::Callback) => "callback",
        None => "function",
    }
}

fn as_kind<S: Serializer>(role: &Option<Role>, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(kind_of(*role))
}

fn as_stack<S: Serializer>(gauge: &Gauge, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(match gauge {
        Gauge::Memory => "memory",
        Gauge::Engine => "engine",
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    AtMost,
    AtLeast,
    Unbounded,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unknown {
    /// `cycle`, `depth`, `function`, `assembly` or `pointer`.
    pub kind: &'static str,
    pub name: String,
}

/// One for each entry point that runs code of the workspace, and for any other that does not fit.
pub fn all(analysis: &Checked) -> Vec<Row> {
    let calls: &CallGraph = analysis.sized();
    let mut cases: Vec<(&Survey, WorstCase)> = (analysis.surveys.iter().flat_map(|survey| {
        survey
            .worst_cases(calls)
            .into_iter()
            .map(move |it| (survey, it))
    }))
    .collect();
    cases.retain(|(_, case)| {
        let root: &Node = &calls[case.start.root];
        let is_own: bool = root.definition.is_some_and(|it| analysis.is_selected(it));
        match case.start.role {
            // What reports the result of `main` is on its stack afterwards.
            Role::Main if root.home == Home::Std && root.origin.is_some() => {
                case.overflows() || case.is_unbounded()
            }
            Role::Thread | Role::Task if root.is_for_stand_ins() => {
                case.overflows() || case.is_unbounded()
            }
            Role::Main | Role::Thread | Role::Task | Role::Public => true,
            Role::Interrupt | Role::Exported | Role::Callback => {
                is_own || case.overflows() || case.is_unbounded()
            }
        }
    });
    cases.sort_by_key(|(_, it)| {
        let program: Option<usize> = calls[it.start.root]
            .program
            .filter(|_| it.start.role < Role::Exported);
        (
            it.start.role.max(Role::Interrupt),
            program,
            it.start.role,
            Reverse((it.is_unbounded(), it.bytes)),
        )
    });
    let mut rows: Vec<Row> = cases
        .iter()
        .map(|(survey, case)| row(analysis, survey, case))
        .collect();
    // Of the instances of a generic function, the worst stands for all.
    let mut seen: FxHashSet<(String, String)> = FxHashSet::default();
    rows.retain(|it| {
        it.role == Some(Role::Thread)
            || seen.insert((
                it.name.clone(),
                format!("{:?}", (it.role, &it.program, &it.file, it.line, it.stack)),
            ))
    });
    rows
}

/// Those that a person is shown.
pub fn shown(rows: &[Row], is_verbose: bool) -> Vec<&Row> {
    let is_many = |row: &Row| {
        matches!(
            row.role,
            Some(Role::Exported | Role::Public | Role::Callback)
        ) && !is_verbose
    };
    let kinds = rows.chunk_by(|left, right| left.role == right.role);
    kinds
        .flat_map(|it| {
            it.iter().take(if is_many(&it[0]) {
                MAX_OF_A_KIND
            } else {
                usize::MAX
            })
        })
        .collect()
}

/// The deepest path through the functions that `pattern` names.
pub fn through(analysis: &Checked, pattern: &str) -> Result<Vec<Row>> {
    let (calls, named): (&CallGraph, FxHashSet<DefinitionId>) =
        (analysis.sized(), check::named(analysis, pattern));
    let last: &str = pattern.rsplit("::").next().unwrap_or(pattern);
    let is_named = |&node: &NodeIndex| {
        let Node {
            definition, symbol, ..
        } = &calls[node];
        let is_foreign = || {
            symbol.contains(last)
                && accepted::matches(pattern, &plain_name(symbol), &plain_name(symbol))
        };
        **symbol == *pattern || definition.map_or_else(is_foreign, |it| named.contains(&it))
    };
    let meant: BTreeSet<NodeIndex> = calls.node_indices().filter(is_named).collect();
    ensure!(
        !meant.is_empty(),
        "`{pattern}` names no function in this build{}",
        if named.is_empty() {
            ""
        } else {
            ": the optimiser has left nothing of it but a part of its callers' frames"
        }
    );
    let of_survey = |survey: &Survey| match survey.through(calls, |it| meant.contains(&it)) {
        Some(case) => Some(row(analysis, survey, &case)),
        None => {
            let cases = meant.iter().map(|&root| {
                survey.whole(
                    calls,
                    &Start {
                        root,
                        ..Start::default()
                    },
                )
            });
            let case: WorstCase = cases.max_by_key(|it| it.bytes)?;
            Some(Row {
                role: None,
                name: function_name(analysis, case.start.root),
                ..row(analysis, survey, &case)
            })
        }
    };
    Ok(analysis.surveys.iter().filter_map(of_survey).collect())
}

fn row(analysis: &Checked, survey: &Survey, case: &WorstCase) -> Row {
    let (calls, start): (&CallGraph, &Start) = (analysis.sized(), &case.start);
    let named: NodeIndex = first_own(calls, start.root).unwrap_or(start.root);
    let (file, line): (Option<String>, Option<u32>) =
        if calls[named].home == Home::Workspace || start.role > Role::Task {
            place(analysis, named)
        } else {
            (None, None)
        };
    let answer: Answer = match case.doubts.is_empty() {
        true => Answer::AtMost,
        false if case.is_unbounded() => Answer::Unbounded,
        false => Answer::AtLeast,
    };
    let unit = &analysis.units[calls[start.root].program.unwrap_or(calls[named].unit)];
    let unknown: BTreeSet<Unknown> = case
        .doubts
        .iter()
        .map(|&it| unknown(analysis, it))
        .collect();
    Row {
        role: Some(start.role),
        name: match start.role {
            Role::Main => "main".to_owned(),
            Role::Interrupt | Role::Exported => calls[start.root].symbol.to_string(),
            Role::Public => function_name(analysis, start.root),
            Role::Thread | Role::Task if calls[named].home != Home::Workspace => {
                let owner: &str = analysis
                    .sizes
                    .threads
                    .pool_of(&calls[named])
                    .unwrap_or(large::crate_of(&calls[named]));
                large::package_of(analysis, owner)
            }
            _ => function_name(analysis, named),
        },
        program: (unit.package.is_some() && !unit.is_library && start.role != Role::Public)
            .then(|| unit.crate_name.clone()),
        file,
        line,
        stack: survey.gauge,
        answer,
        bytes: case.bytes,
        size: start.size,
        sized_by: match start.sized_by {
            SizedBy::Default => "default",
            SizedBy::Setting => "setting",
            SizedBy::Target => "target",
            SizedBy::Linker => "linker",
            SizedBy::Builder => "builder",
        },
        fits: start
            .size
            .map(|_| !case.overflows())
            .filter(|&fits| !fits || answer == Answer::AtMost),
        grows: case.grows,
        unknown: unknown.into_iter().collect(),
        path: path::of(analysis, case, survey.gauge),
    }
}

/// The nearest function of the workspace that `root` leads to by calls that name their callee.
fn first_own(calls: &CallGraph, root: NodeIndex) -> Option<NodeIndex> {
    let mut seen: FxHashSet<NodeIndex> = FxHashSet::default();
    let mut pending: VecDeque<NodeIndex> = VecDeque::from([root]);
    while let Some(node) = pending.pop_front() {
        if calls[node].home == Home::Workspace {
            return Some(node);
        }
        let is_open = |&it: &NodeIndex| {
            matches!(calls[it].kind, Kind::Compiled | Kind::Inlined) && !calls[it].is_drop_glue()
        };
        pending.extend(
            calls
                .neighbors(node)
                .filter(is_open)
                .filter(|&it| seen.insert(it)),
        );
    }
    None
}

fn unknown(analysis: &Checked, doubt: Doubt) -> Unknown {
    let (kind, node): (&str, NodeIndex) = match doubt {
        Doubt::Unbounded(node) => ("cycle", node),
        Doubt::Depth(node) => ("depth", node),
        Doubt::Frame(node) => ("function", node),
        Doubt::Assembly(node) => ("assembly", node),
        Doubt::Pointer(node) => ("pointer", node),
    };
    Unknown {
        kind,
        name: function_name(analysis, node),
    }
}
