//! The findings for chains of calls that are too large, one for each function that is to blame.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use petgraph::graph::NodeIndex;

use super::{Cause, Finding, Link, Member, Route, Step, fold};
use crate::graph::{CallGraph, DefinitionId, Resolver};
use crate::stacks::{Chain, Overflow};

/// Each chain is laid to the workspace's function that takes most of it, with its library calls.
pub fn chains(
    calls: &CallGraph,
    mut overflows: Vec<Overflow>,
    resolver: &mut Resolver<'_>,
    describe: impl Fn(&Overflow) -> Chain,
) -> Vec<Finding> {
    overflows.sort_by_key(|overflow| Reverse(overflow.bytes.saturating_sub(overflow.room)));
    let mut findings: BTreeMap<DefinitionId, Finding> = BTreeMap::new();
    for overflow in overflows {
        let Overflow {
            at, bytes, room, ..
        } = overflow;
        let way: Vec<Step> = overflow.way.iter().map(|it| (it.node, it.call)).collect();
        let mut steps: Vec<(Member, Link)> = fold(calls, &way, |node| calls[node].definition);
        if steps.is_empty() {
            // A thread that a dependency starts may run none of the workspace's code.
            let largest: Option<NodeIndex> = way
                .iter()
                .map(|step| step.0)
                .filter(|&node| calls[node].origin.is_some())
                .max_by_key(|&node| calls[node].frame);
            let id: Option<DefinitionId> = largest.and_then(|node| resolver.of_node(&calls[node]));
            steps = fold(calls, &way, |node| id.filter(|_| Some(node) == largest));
        }
        // The levels of a sort, and a panic's message, count for the function above them.
        let mut own = steps.iter_mut().peekable();
        let mut link: Option<&mut Link> = None;
        let mut has_overflowed: bool = false;
        for stretch in &overflow.way {
            if let Some((_, next)) = own.next_if(|it| it.0.node == stretch.node) {
                (next.bytes, next.is_certain) = (Some(0), true);
                link = Some(next);
            }
            has_overflowed |= stretch.node == at;
            if let Some(Link {
                bytes: Some(sum),
                is_certain,
                ..
            }) = link.as_deref_mut()
            {
                *sum = sum.saturating_add(stretch.bytes());
                *is_certain &= has_overflowed || stretch.call.is_none_or(|it| calls[it].is_certain);
            }
        }
        let Some((blamed, _)) = steps.iter().max_by_key(|(_, link)| link.bytes) else {
            continue;
        };
        let id: DefinitionId = blamed.definition;
        let finding: &mut Finding = findings.entry(id).or_insert_with(|| Finding {
            cause: match overflow.start {
                Some(_) => Cause::Chain { bytes },
                None => Cause::Margin {
                    bytes,
                    margin: room,
                },
            },
            stack_size: Some(room),
            chain: Some(describe(&overflow)),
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
