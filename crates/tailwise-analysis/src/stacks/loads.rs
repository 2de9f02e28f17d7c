//! What is on a stack besides its own calls: the interrupts on top of `main`, and the executor above a task.

use std::collections::BTreeMap;

use petgraph::graph::NodeIndex;

use super::ways::{Heaviest, Ways};
use super::{Role, Share, Start, Taker};
use crate::graph::{CallGraph, Effect};

/// `starts` with those shares.
pub(super) fn loaded(
    starts: &[Start],
    calls: &CallGraph,
    ways: &Ways,
    needs: &Heaviest,
) -> Vec<Start> {
    let mut all: Vec<Start> = starts.to_vec();
    for start in all.iter_mut().filter(|it| it.role == Role::Main) {
        // Of the handlers with one priority only one can be active. One with none has its own.
        let mut worst: BTreeMap<Result<i64, NodeIndex>, Share> = BTreeMap::new();
        for handler in start.interrupts(starts, calls) {
            let bytes: u64 = needs
                .bytes(ways.entry(handler.root))
                .unwrap_or(0)
                .saturating_add(handler.shared_bytes());
            let share: Share = Share {
                taker: Taker::Interrupt(handler.root),
                bytes,
            };
            let known: &mut Share = worst
                .entry(handler.priority.ok_or(handler.root))
                .or_insert(share.clone());
            if known.bytes < bytes {
                *known = share;
            }
        }
        start.shares.extend(worst.into_values());
    }
    if starts.iter().any(|it| it.role == Role::Task) {
        let polls = |node: NodeIndex| calls[node].effect == Some(Effect::PollsTask);
        let above: Heaviest = ways.heaviest_to(|it| polls(ways.graph[it].node).then_some(0));
        let to_poll = |start: &Start| above.bytes(ways.entry(start.root)).unwrap_or(0);
        // tokio's workers are tasks themselves.
        let worker: u64 = starts
            .iter()
            .filter(|it| it.role == Role::Task)
            .map(to_poll)
            .max()
            .unwrap_or(0);
        for task in all.iter_mut().filter(|it| it.role == Role::Task) {
            let hosts = task.hosts.iter().map(|&it| &starts[it]);
            let taken = |host: &Start| to_poll(host).saturating_add(host.shared_bytes());
            if let Some(host) =
                hosts.max_by_key(|it| i128::from(taken(it)) - i128::from(it.size.unwrap_or(0)))
            {
                (task.size, task.sized_by, task.shares) =
                    (host.size, host.sized_by, host.shares.clone());
                task.shares.push(Share {
                    taker: Taker::Executor,
                    bytes: to_poll(host).saturating_add(worker),
                });
            }
        }
    }
    all
}

impl Start {
    /// Those of `starts` that can interrupt it.
    pub(super) fn interrupts<'a>(
        &self,
        starts: &'a [Start],
        calls: &'a CallGraph,
    ) -> impl Iterator<Item = &'a Start> + use<'a> {
        let (is_main, program) = (self.role == Role::Main, calls[self.root].program);
        starts.iter().filter(move |it| {
            is_main && it.role == Role::Interrupt && calls[it.root].program == program
        })
    }
}
