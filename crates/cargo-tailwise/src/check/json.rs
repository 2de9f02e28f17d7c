//! A finding as one line of JSON.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use tailwise_analysis::cycles::{self, Cause};
use tailwise_analysis::graph::{Definition, DefinitionId};
use tailwise_program::source::Site;

use super::marks::Place;
use super::selection::NewCall;
use super::{Report, plain_name};
use crate::checked::Checked;
use crate::large::Thing;

#[derive(Serialize)]
struct Finding<'a> {
    package: &'a str,
    members: Vec<Member<'a>>,
    kind: &'a str,
    certain: bool,
    verdict: &'a str,
    depth: Option<u64>,
    reason: Option<String>,
    evidence: Vec<Evidence<'a>>,
    bytes_per_level: Option<u64>,
    overflow_depth: Option<u64>,
    suggestion: String,
    routes: Vec<Route<'a>>,
    functions: BTreeSet<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    through: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Vec<Call>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    new_calls: Vec<Call>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    large: Vec<Thing>,
    #[serde(flatten)]
    need: Option<Need>,
}

/// What something of a known depth takes.
#[derive(Serialize)]
struct Need {
    bytes_needed: u64,
    bytes_available: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    stated_depth: Option<u64>,
}

#[derive(Serialize)]
struct Evidence<'a> {
    role: &'a str,
    name: &'a str,
    file: String,
    line: u32,
}

/// A function, and the place where it makes a call.
#[derive(Default, Serialize)]
struct Call {
    name: String,
    file: Option<String>,
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callee: Option<String>,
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
    let analysis: &Checked = report.analysis;
    let worst: &cycles::Route = report.route();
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
            overflow_depth: report
                .finding
                .stack_size
                .and_then(|it| route.overflow_depth(it)),
        }
    };
    let call = |id: DefinitionId, site: &Option<Site>| -> Call {
        let definition: &Definition = &analysis.definitions[id];
        let site: Option<Site> = site.clone().or_else(|| definition.site(&analysis.sources));
        let (file, line) = (site.map(|site| Place::of(analysis, &site)))
            .map(|place| (place.file, place.line))
            .unzip();
        Call {
            name: definition.name.clone(),
            file,
            line,
            callee: None,
        }
    };
    let path = || -> Vec<Call> {
        let own = (report.finding.approach.iter())
            .map(|(member, link)| call(member.definition, &link.site));
        let foreign = (report.way_in().into_iter()).map(|name| Call {
            name,
            ..Call::default()
        });
        own.chain(foreign).collect()
    };
    let new_call = |each: &NewCall| -> Call {
        Call {
            callee: Some(analysis.definitions[each.callee].name.clone()),
            ..call(each.caller, &each.site)
        }
    };
    let need = |bytes_needed: u64, bytes_available: u64, stated_depth: Option<u64>| -> Need {
        Need {
            bytes_needed,
            bytes_available,
            stated_depth,
        }
    };
    let (bytes_per_level, overflow_depth, need): (Option<u64>, Option<u64>, Option<Need>) =
        match report.finding.cause {
            Cause::Cycle => (worst.bytes, report.overflow_depth(), None),
            Cause::Limit { excess, .. } => (
                Some(excess.level),
                Some(excess.fitting_depth()),
                Some(need(excess.bytes, excess.room, Some(excess.depth))),
            ),
            Cause::Chain { bytes } => (
                None,
                None,
                Some(need(
                    bytes,
                    report.finding.stack_size.unwrap_or_default(),
                    None,
                )),
            ),
            Cause::Margin { bytes, margin } => (None, None, Some(need(bytes, margin, None))),
        };
    let symbols: BTreeSet<&str> = (report.finding.functions.iter())
        .map(|&node| &*analysis.calls[node].symbol)
        .filter(|symbol| !symbol.is_empty())
        .collect();
    let mut first: Vec<DefinitionId> = worst.members();
    // A chain starts with the function that is to blame.
    first.sort_by_key(|id| !report.finding.members.contains(id));
    let on_route: BTreeSet<DefinitionId> = first.iter().copied().collect();
    let others = report.finding.members.difference(&on_route);
    let mut others: Vec<Member<'_>> = others.copied().map(member).collect();
    others.sort_by_cached_key(|each| (each.file.clone(), each.line, each.name));
    let finding: Finding<'_> = Finding {
        members: first.iter().copied().map(member).chain(others).collect(),
        kind: report.kind(),
        certain: report.is_certain(),
        bytes_per_level,
        overflow_depth,
        verdict: report.verdict(),
        depth: report.finding.depth,
        reason: Some(report.reasons().join("; ")).filter(|it| !it.is_empty()),
        evidence: (report.evidence().into_iter())
            .map(|it| Evidence {
                role: it.role,
                name: &it.line.function,
                file: analysis.workspace.relative(&it.line.file),
                line: it.line.line,
            })
            .collect(),
        suggestion: report.help(),
        routes: (report.routes.iter().filter(|_| report.finding.is_cycle()))
            .map(route)
            .collect(),
        package: report.package(),
        functions: symbols.into_iter().map(plain_name).collect(),
        through: (worst.steps.iter().flat_map(|(_, link)| link.folded.iter()))
            .map(|symbol| plain_name(symbol))
            .collect(),
        path: report.finding.dependency.is_some().then(path),
        new_calls: report.new_calls.iter().map(new_call).collect(),
        large: report.things(),
        need,
    };
    Ok(serde_json::to_string(&finding)? + "\n")
}
