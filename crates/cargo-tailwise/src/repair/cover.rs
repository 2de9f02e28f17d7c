//! Chooses the fewest guards that leave no cycle which one of them could end.
//!
//! That problem is NP-hard. Small answers are searched for exactly, and larger ones greedily.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::NodeIndex;

use super::{Change, Repair};
use crate::cycles::{self, Finding, Links, Overlaps};
use crate::graph::DefinitionId;

/// How many nodes and links the exact search may visit for one finding.
const SEARCH_BUDGET: usize = 1_000_000;

pub(super) fn smallest(findings: &[&Finding], candidates: Vec<Repair>) -> Vec<Repair> {
    let cover: Cover<'_> = Cover {
        by_member: (candidates.iter().enumerate())
            .flat_map(|(index, repair)| repair.protects.iter().map(move |&id| (id, index)))
            .collect(),
        candidates: &candidates,
    };
    let protecting: Overlaps = Overlaps::of(candidates.iter().map(|repair| &repair.protects));
    let concerned: Overlaps = Overlaps::of(findings.iter().map(|finding| &finding.members));
    let mut chosen: Vec<usize> = Vec::new();
    let mut is_chosen: Vec<bool> = vec![false; candidates.len()];
    // The choices for other findings must not use up one's budget.
    let chosen_for = |finding: &Finding, is_chosen: &[bool]| -> Vec<usize> {
        protecting
            .meeting(&finding.members)
            .filter(|&index| is_chosen[index])
            .collect()
    };
    for finding in findings {
        let mut own: Vec<usize> = chosen_for(finding, &is_chosen);
        let inherited: usize = own.len();
        while let Some(&best) = cover.open(&finding.links, &own).first() {
            let exact: Option<Vec<usize>> = cover.search(&finding.links, &own);
            own.extend(exact.unwrap_or_else(|| vec![best]));
        }
        own.iter().for_each(|&index| is_chosen[index] = true);
        chosen.extend(&own[inherited..]);
    }
    // A later choice can make an earlier one needless.
    for &index in chosen.iter().rev() {
        is_chosen[index] = false;
        let is_open = |finding: &Finding| -> bool {
            !cover
                .open(&finding.links, &chosen_for(finding, &is_chosen))
                .is_empty()
        };
        is_chosen[index] = concerned
            .meeting(&candidates[index].protects)
            .any(|it| is_open(findings[it]));
    }
    chosen
        .into_iter()
        .filter(|&index| is_chosen[index])
        .map(|index| candidates[index].clone())
        .collect()
}

struct Cover<'a> {
    candidates: &'a [Repair],
    by_member: HashMap<DefinitionId, usize>,
}

impl Cover<'_> {
    /// The candidates that are still on a cycle, the most promising first.
    fn open(&self, links: &Links, chosen: &[usize]) -> Vec<usize> {
        let is_kept =
            |id: DefinitionId| self.by_member.get(&id).is_none_or(|r| !chosen.contains(r));
        let mut traffic: HashMap<usize, usize> = HashMap::new();
        for group in cycles::groups(links, is_kept) {
            let inside: HashSet<NodeIndex> = group.iter().copied().collect();
            for node in group {
                let Some(&candidate) = self.by_member.get(&links[node].definition) else {
                    continue;
                };
                let degree = |direction: petgraph::Direction| -> usize {
                    let others = links.neighbors_directed(node, direction);
                    let others: HashSet<NodeIndex> =
                        others.filter(|n| inside.contains(n)).collect();
                    // Nothing else can end a function's call to itself.
                    others.len() + usize::from(others.contains(&node)) * inside.len()
                };
                *traffic.entry(candidate).or_default() += degree(Incoming) * degree(Outgoing);
            }
        }
        let mut open: Vec<usize> = traffic.keys().copied().collect();
        open.sort_by_key(|&index| {
            let repair: &Repair = &self.candidates[index];
            let is_derive: bool = matches!(repair.change, Change::Derive(_));
            (
                is_derive,
                Reverse(traffic[&index]),
                repair.is_breaking,
                index,
            )
        });
        open
    }

    /// The smallest set that completes `chosen`, if the budget is enough to find it.
    fn search(&self, links: &Links, chosen: &[usize]) -> Option<Vec<usize>> {
        let mut open: Vec<usize> = self.open(links, chosen);
        open.sort_by_key(|&index| self.candidates[index].is_breaking);
        let tries: usize = SEARCH_BUDGET / (links.node_count() + links.edge_count());
        // Sets as positions in `open`, all of one size before any of the next.
        let mut sets: Vec<Vec<usize>> = vec![Vec::new()];
        let mut next: usize = 0;
        while let Some(set) = sets.get(next).cloned() {
            for position in set.last().map_or(0, |last| last + 1)..open.len() {
                let larger: Vec<usize> = [&set[..], &[position]].concat();
                let added: Vec<usize> = larger.iter().map(|&position| open[position]).collect();
                if self.is_complete(links, &[chosen, &added].concat()) {
                    return Some(added);
                }
                sets.push(larger);
            }
            next += 1;
            if sets.len() > tries / (1 + chosen.len()) {
                break;
            }
        }
        None
    }

    fn is_complete(&self, links: &Links, chosen: &[usize]) -> bool {
        let is_kept =
            |id: DefinitionId| self.by_member.get(&id).is_none_or(|r| !chosen.contains(r));
        let mut left = cycles::groups(links, is_kept).into_iter().flatten();
        !left.any(|node| self.by_member.contains_key(&links[node].definition))
    }
}
