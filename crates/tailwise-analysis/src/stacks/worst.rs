//! The worst case of each stack, and what keeps that from being a bound.

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;
use tailwise_program::components::reached;

use super::loads::loaded;
use super::ways::{Heaviest, VertexId, WayId, Ways};
use super::{Bound, Charge, Gauge, Role, Stacks, Start, Stretch};
use crate::graph::{CallGraph, DefinitionId, Effect, Home, Kind, Node, Protection};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// A cycle with no bound, by one of its functions.
    Unbounded(NodeIndex),
    /// One that is accepted or known to be shallow, with no depth.
    Depth(NodeIndex),
    /// A function that the build does not have.
    Frame(NodeIndex),
    Assembly(NodeIndex),
    /// A function that calls a pointer to an `extern` function.
    Pointer(NodeIndex),
}

#[derive(Debug)]
pub struct WorstCase {
    pub start: Start,
    pub bytes: u64,
    pub way: Vec<Stretch>,
    pub doubts: BTreeSet<Doubt>,
    /// Whether a guard can move to another stack. What runs below it does not count.
    pub grows: bool,
}

/// The stacks of one build, with every depth that is known.
#[derive(Debug)]
pub struct Survey {
    pub gauge: Gauge,
    starts: Vec<Start>,
    ways: Ways,
    needs: Heaviest,
    /// For each function on a loose cycle, what that is.
    cycles: FxHashMap<NodeIndex, Doubt>,
}

impl Stacks<'_> {
    /// The calls in `once` are never made while they are active. `open` gives a function's member of a finding.
    pub fn surveys(
        &self,
        bounds: &[Bound],
        once: &[EdgeIndex],
        mut open: impl FnMut(&Node) -> Option<DefinitionId>,
    ) -> Vec<Survey> {
        let calls: &CallGraph = self.calls;
        let entered_once = calls
            .node_indices()
            .filter(|&it| calls[it].effect == Some(Effect::NeverReentered));
        let once: Vec<EdgeIndex> = (entered_once
            .flat_map(|it| calls.edges_directed(it, Incoming))
            .map(|it| it.id()))
        .chain(once.iter().copied())
        .collect();
        let survey = |&gauge: &Gauge| -> Survey {
            let charges: Vec<Charge> = [
                self.groups.charges(calls, bounds, gauge),
                self.known_charges(gauge),
            ]
            .concat();
            let ways: Ways = Ways::new(calls, &self.groups, &charges, &once, gauge);
            let mut cycles: FxHashMap<NodeIndex, Doubt> = FxHashMap::default();
            for nodes in &ways.loose {
                let mut named: Vec<NodeIndex> = nodes.clone();
                named.sort_by_key(|&it| {
                    (
                        calls[it].definition.is_none(),
                        calls[it].symbol.is_empty(),
                        calls[it].home == Home::Std,
                    )
                });
                let member: Option<NodeIndex> =
                    named.iter().copied().find(|&it| open(&calls[it]).is_some());
                let doubt: Doubt = member.map_or(Doubt::Depth(named[0]), Doubt::Unbounded);
                cycles.extend(nodes.iter().map(|&it| (it, doubt)));
            }
            let needs: Heaviest = ways.needs();
            Survey {
                gauge,
                starts: loaded(&self.starts(gauge), calls, &ways, &needs),
                ways,
                needs,
                cycles,
            }
        };
        self.gauges.iter().map(survey).collect()
    }
}

impl Survey {
    /// Each entry point's, and that of each task which an executor on such a stack calls.
    pub fn worst_cases(&self, calls: &CallGraph) -> Vec<WorstCase> {
        let mut all: Vec<WorstCase> = self.starts.iter().map(|it| self.whole(calls, it)).collect();
        let is_task = |node: &Node| {
            node.effect == Some(Effect::IsTask)
                && node.entry.is_none()
                && node.kind == Kind::Compiled
        };
        for task in calls.node_indices().filter(|&it| is_task(&calls[it])) {
            all.extend(self.through(calls, |it| it == task).map(|mut case| {
                (case.start.root, case.start.role) = (task, Role::Task);
                case
            }));
        }
        all
    }

    /// The way that leaves least of its stack, among those through a function that `is_meant`.
    pub fn through(
        &self,
        calls: &CallGraph,
        is_meant: impl Fn(NodeIndex) -> bool,
    ) -> Option<WorstCase> {
        let below = |id: VertexId| -> Option<u64> {
            let vertex = &self.ways.graph[id];
            (vertex.levels.is_empty() && is_meant(vertex.node))
                .then(|| Some(self.needs.bytes(id)? - vertex.bytes))?
        };
        let above: Heaviest = self.ways.heaviest_to(below);
        let excess = |start: &Start| -> Option<i128> {
            let bytes: u64 = above
                .bytes(self.ways.entry(start.root))?
                .saturating_add(start.shared_bytes());
            Some(i128::from(bytes) - i128::from(start.size.unwrap_or(0)))
        };
        let start: &Start = self
            .starts
            .iter()
            .rev()
            .filter(|it| excess(it).is_some())
            .max_by_key(|it| excess(it))?;
        let mut steps: Vec<(VertexId, Option<WayId>)> =
            self.ways.follow(&above, self.ways.entry(start.root));
        let last: VertexId = steps.pop()?.0;
        steps.extend(self.ways.follow(&self.needs, last));
        // Only what is above or below such a function can be on its ways.
        let leads_there = |id: &VertexId| above.bytes(*id).is_some();
        let before = reached([self.ways.entry(start.root)], |it| {
            self.ways.graph.neighbors(it).filter(leads_there)
        });
        let meant: Vec<VertexId> = before
            .iter()
            .copied()
            .filter(|&it| below(it).is_some())
            .collect();
        Some(self.case(calls, start, &steps, before, meant))
    }

    /// The worst case of `start`, which need be no entry point.
    pub fn whole(&self, calls: &CallGraph, start: &Start) -> WorstCase {
        let root: VertexId = self.ways.entry(start.root);
        self.case(
            calls,
            start,
            &self.ways.follow(&self.needs, root),
            [],
            vec![root],
        )
    }

    /// The doubts are those of `passed`, and of all below `tops`.
    fn case(
        &self,
        calls: &CallGraph,
        start: &Start,
        steps: &[(VertexId, Option<WayId>)],
        passed: impl IntoIterator<Item = VertexId>,
        mut tops: Vec<VertexId>,
    ) -> WorstCase {
        let way: Vec<Stretch> = self.ways.stretches(steps);
        tops.extend(
            start
                .interrupts(&self.starts, calls)
                .map(|it| self.ways.entry(it.root)),
        );
        let summarised = |id: VertexId| {
            calls[self.ways.graph[id].node]
                .summarises
                .map(|it| self.ways.entry(it))
        };
        let (mut doubts, mut grows): (BTreeSet<Doubt>, bool) = Default::default();
        for id in reached(tops, |it| {
            self.ways.graph.neighbors(it).chain(summarised(it))
        })
        .into_iter()
        .chain(passed)
        {
            let node: NodeIndex = self.ways.graph[id].node;
            let function: &Node = &calls[node];
            grows |= function.protection != Protection::None;
            doubts.extend(self.cycles.get(&node));
            doubts.extend(function.frame.is_none().then_some(Doubt::Frame(node)));
            doubts.extend(
                function
                    .extras
                    .has_assembly
                    .then_some(Doubt::Assembly(node)),
            );
            doubts.extend(
                function
                    .calls_foreign_pointer
                    .then_some(Doubt::Pointer(node)),
            );
        }
        let bytes: u64 = way.iter().fold(start.shared_bytes(), |sum, it| {
            it.bytes().saturating_add(sum)
        });
        WorstCase {
            start: start.clone(),
            bytes,
            way,
            doubts,
            grows,
        }
    }
}

impl WorstCase {
    pub fn is_unbounded(&self) -> bool {
        matches!(self.doubts.first(), Some(Doubt::Unbounded(_)))
    }

    pub fn overflows(&self) -> bool {
        self.start.size.is_some_and(|it| self.bytes > it)
    }
}
