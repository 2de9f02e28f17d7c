//! The findings for chains of calls that are too large, one for each function that is to blame.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use petgraph::graph::NodeIndex;

use super::room::Overflow;
use super::{Cause, Finding, Link, Member, Route, fold};
use crate::graph::{CallGraph, DefinitionId, Resolver};

/// Each chain is laid to the workspace's function that takes most of it, with its library calls.
pub fn chains(
    calls: &CallGraph,
    mut overflows: Vec<Overflow>,
    resolver: &mut Resolver<'_>,
) -> Vec<Finding> {
    overflows.sort_by_key(|overflow| Reverse(overflow.bytes));
    let mut findings: BTreeMap<DefinitionId, Finding> = BTreeMap::new();
    for Overflow {
        way,
        at,
        bytes,
        margin,
    } in overflows
    {
        let mut steps: Vec<(Member, Link)> = fold(calls, &way, |node| calls[node].definition);
        if steps.is_empty() {
            // A thread that a dependency starts may run none of the workspace's code.
            let largest: Option<NodeIndex> = way
                .iter()
                .map(|step| step.0)
                .max_by_key(|&node| calls[node].frame);
            let id: Option<DefinitionId> = largest.and_then(|node| resolver.of_node(&calls[node]));
            steps = fold(calls, &way, |node| id.filter(|_| Some(node) == largest));
        }
        let Some((blamed, _)) = steps.iter().max_by_key(|(_, link)| link.bytes) else {
            continue;
        };
        let id: DefinitionId = blamed.definition;
        let finding: &mut Finding = findings.entry(id).or_insert_with(|| Finding {
            cause: margin.map_or(Cause::Chain { bytes }, |margin| Cause::Margin {
                bytes,
                margin,
            }),
            members: [id].into(),
            routes: vec![Route {
                steps,
                bytes: Some(bytes),
            }],
            functions: way.iter().map(|step| step.0).collect(),
            ..Finding::default()
        });
        finding.nodes.push(at);
    }
    for finding in findings.values_mut() {
        finding.nodes.sort_unstable();
        finding.nodes.dedup();
    }
    findings.into_values().collect()
}
