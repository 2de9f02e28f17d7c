//! Estimates how often leaves and shallow input pass each member of a group, since a guard costs a
//! little on every call.
//!
//! Input comes in at the members that are called from outside. A call in a branch is one that a
//! leaf can skip, so each branch on the way makes a member rarer. Without one, a member further
//! along is passed at least as often as its caller.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use proc_macro2::{Delimiter, TokenTree};
use rustc_hash::FxHashMap;
use tailwise_analysis::cycles::{Finding, Link};
use tailwise_analysis::graph::{DefinitionId, Role};
use tailwise_program::source::{Item, Site};

use crate::checked::Checked;

/// The estimate for a member that all input passes.
pub(super) const ALWAYS: u64 = 1 << 24;

/// The estimate for each member that is reached from those that `is_entry`.
pub(super) fn of(
    analysis: &Checked,
    finding: &Finding,
    is_entry: impl Fn(DefinitionId) -> bool,
) -> FxHashMap<DefinitionId, u64> {
    let definition = |node: NodeIndex| -> DefinitionId { finding.links[node].definition };
    // The branches and the calls on the way to each node.
    let mut front: BinaryHeap<Reverse<(u64, u64, NodeIndex)>> = (finding.links.node_indices())
        .filter(|&node| is_entry(definition(node)))
        .map(|node| Reverse((0, 0, node)))
        .collect();
    let mut is_done: Vec<bool> = vec![false; finding.links.node_count()];
    let mut traffic: FxHashMap<DefinitionId, u64> = FxHashMap::default();
    while let Some(Reverse((branches, calls, node))) = front.pop() {
        if std::mem::replace(&mut is_done[node.index()], true) {
            continue;
        }
        let estimate: u64 = (ALWAYS >> (4 * branches.min(4))) + calls.min(255);
        traffic.entry(definition(node)).or_insert(estimate);
        for edge in finding.links.edges(node) {
            if !is_done[edge.target().index()] {
                let is_branch: bool = can_skip(analysis, definition(node), edge.weight());
                let branches: u64 = branches + u64::from(is_branch);
                front.push(Reverse((branches, calls + 1, edge.target())));
            }
        }
    }
    traffic
}

/// Whether `caller` can return without making this call.
fn can_skip(analysis: &Checked, caller: DefinitionId, link: &Link) -> bool {
    match (&analysis.definitions[caller].role, &link.site) {
        (Role::Function(item), Some(site)) => is_in_branch(&analysis.sources[*item], site),
        // A derive or a drop goes on only through a variant, an `Option` or a collection.
        (Role::Derived(..) | Role::DropGlue(_), _) => true,
        _ => !link.folded.is_empty(),
    }
}

/// Whether `site` stands in an inner block of the function, or after a `return`.
fn is_in_branch(function: &Item, site: &Site) -> bool {
    let mut pending: Vec<TokenTree> = function
        .body()
        .into_iter()
        .flat_map(|b| b.stream())
        .collect();
    while let Some(token) = pending.pop() {
        let bytes: std::ops::Range<usize> = token.span().byte_range();
        match token {
            _ if bytes.start > site.bytes.start => {}
            TokenTree::Ident(word) if word == "return" => return true,
            TokenTree::Group(group) => {
                if group.delimiter() == Delimiter::Brace && bytes.contains(&site.bytes.start) {
                    return true;
                }
                pending.extend(group.stream());
            }
            _ => {}
        }
    }
    false
}
