//! A finding as one line of JSON.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::Report;
use crate::analysis::Analysis;
use crate::cycles;
use crate::graph::{Definition, DefinitionId};

#[derive(Serialize)]
struct Finding<'a> {
    members: Vec<Member<'a>>,
    kind: &'a str,
    certain: bool,
    bytes_per_level: Option<u64>,
    overflow_depth: Option<u64>,
    suggestion: &'a str,
    routes: Vec<Route<'a>>,
}

#[derive(Serialize)]
struct Member<'a> {
    name: &'a str,
    path: String,
    file: String,
    line: u32,
}

#[derive(Serialize)]
struct Route<'a> {
    members: Vec<&'a str>,
    bytes_per_level: Option<u64>,
    overflow_depth: Option<u64>,
}

pub(super) fn finding(report: &Report<'_>) -> Result<String> {
    let analysis: &Analysis = report.analysis;
    let worst: &cycles::Route = report.finding.worst();
    let member = |id: DefinitionId| -> Member<'_> {
        let definition: &Definition = &analysis.definitions[id];
        Member {
            name: &definition.name,
            path: analysis.path(id),
            file: analysis.workspace.relative(&definition.file),
            line: definition.line,
        }
    };
    let route = |route: &cycles::Route| -> Route<'_> {
        Route {
            members: (route.members().into_iter())
                .map(|id| analysis.definitions[id].name.as_str())
                .collect(),
            bytes_per_level: route.bytes,
            overflow_depth: route.overflow_depth(report.stack_size),
        }
    };
    let first: Vec<DefinitionId> = worst.members();
    let on_route: BTreeSet<DefinitionId> = first.iter().copied().collect();
    let others = report.finding.members.difference(&on_route);
    let mut others: Vec<Member<'_>> = others.copied().map(member).collect();
    others.sort_by_cached_key(|each| (each.file.clone(), each.line, each.name));
    let finding: Finding<'_> = Finding {
        members: first.iter().copied().map(member).chain(others).collect(),
        kind: report.kind(),
        certain: report.is_certain(),
        bytes_per_level: worst.bytes,
        overflow_depth: worst.overflow_depth(report.stack_size),
        suggestion: &report.suggestion,
        routes: report.finding.routes.iter().map(route).collect(),
    };
    Ok(serde_json::to_string(&finding)? + "\n")
}
