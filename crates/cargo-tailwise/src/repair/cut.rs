//! Puts `grow` on the fewest functions that cut the findings off from the entry points.
//!
//! A way from an entry point that passes no such function, as when a library's caller drops one of
//! its types, is left as it is. All other ways are cut. A library's function counts only if it makes the depth
//! itself: for a value that its caller hands in, the caller's own `fix` stands above it.

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_analysis::Analysis;
use tailwise_analysis::cycles::Finding;
use tailwise_analysis::graph::{DefinitionId, Home};
use tailwise_program::components::reached;
use tailwise_program::source::{Item, ItemId};

use super::flow::{Network, Vertex};
use super::foreign::crosses_foreign_code;
use super::obstacle::Obstacle;
use super::planner::{protected_by, unguarded};
use super::{Change, Closure, Planner, Repair, closures, makers};
use crate::checked::Checked;

/// How many functions a closure counts as. Its edit is the larger, and it may run in a hot loop.
const CLOSURE_COST: u64 = 16;

/// Whether it is a cycle with a member in a selected package.
pub(super) fn is_own_cycle(finding: &Finding) -> bool {
    finding.dependency.is_none() && finding.is_cycle()
}

/// The nodes of `finding` that must not run on a small stack, once `guarded` have their guards.
pub(super) fn sinks(
    analysis: &Checked,
    finding: &Finding,
    guarded: &FxHashSet<DefinitionId>,
) -> Vec<NodeIndex> {
    let mut nodes: Vec<NodeIndex> = finding.nodes.clone();
    if is_own_cycle(finding) && finding.members.iter().any(|id| guarded.contains(id)) {
        let left = unguarded(finding, guarded);
        nodes.retain(|&node| {
            analysis.calls[node]
                .definition
                .is_some_and(|id| left.contains(&id))
        });
    }
    nodes
}

/// Tells each `grow` the findings that it is the nearest one above.
pub(super) fn note_shielded(
    analysis: &Checked,
    grows: &mut [Repair],
    guarded: &FxHashSet<DefinitionId>,
) {
    let Analysis { calls, reach, .. } = &**analysis;
    let owners: FxHashMap<DefinitionId, usize> = (grows.iter().enumerate())
        .flat_map(|(index, it)| it.protects.iter().map(move |&id| (id, index)))
        .collect();
    let owner = |node: NodeIndex| owners.get(&calls[node].definition?).copied();
    let above = |node: NodeIndex| {
        let passes = move |&caller: &NodeIndex| {
            owner(node).is_none()
                && reach.is_exposed(caller)
                && reach.callees(calls, caller).next().is_some()
        };
        calls
            .neighbors_directed(node, petgraph::Direction::Incoming)
            .filter(passes)
    };
    for (position, finding) in analysis
        .findings
        .iter()
        .enumerate()
        .filter(|it| !owners.is_empty() && !crosses_foreign_code(analysis, it.1))
    {
        for index in reached(sinks(analysis, finding, guarded), above)
            .into_iter()
            .filter_map(owner)
        {
            grows[index].shields.insert(position);
        }
    }
}

/// What would still run on a thread's own stack, with these `grow`s.
pub(super) fn exposed(analysis: &Checked, grows: &[Repair]) -> FxHashSet<NodeIndex> {
    let (Analysis { calls, reach, .. }, grown) = (&**analysis, protected_by(grows));
    let stays = |node: &NodeIndex| {
        !calls[*node]
            .definition
            .is_some_and(|it| grown.contains(&it))
    };
    reached(reach.roots().iter().copied().filter(stays), |node| {
        reach.callees(calls, node).filter(stays)
    })
}

impl Planner<'_> {
    /// The repairs for what `guarded` leave.
    pub(super) fn cut(&self, guarded: &FxHashSet<DefinitionId>) -> Vec<Repair> {
        let Analysis { calls, reach, .. } = &**self.analysis;
        let targets: Vec<Vec<NodeIndex>> = (self.analysis.findings.iter())
            .map(
                |finding| match crosses_foreign_code(self.analysis, finding) {
                    true => Vec::new(),
                    false => sinks(self.analysis, finding, guarded),
                },
            )
            .collect();
        if targets.iter().all(Vec::is_empty) {
            return Vec::new();
        }
        let mut callers: Vec<Vec<NodeIndex>> = vec![Vec::new(); calls.node_count()];
        for node in calls.node_indices().filter(|&node| reach.is_exposed(node)) {
            (reach.callees(calls, node)).for_each(|callee| callers[callee.index()].push(node));
        }
        let above = |node: NodeIndex| callers[node.index()].iter().copied();
        let region: FxHashSet<NodeIndex> = reached(targets.iter().flatten().copied(), above);

        let makes_depth: FxHashSet<NodeIndex> = makers::above(self.analysis, &targets, |nodes| {
            reached(nodes.iter().copied(), above)
        });
        let is_worth = |node: &NodeIndex| {
            makes_depth.contains(node)
                || calls[*node]
                    .definition
                    .is_some_and(|it| !self.analysis.unit(it).is_library)
        };

        let mut network: Network = Network::new();
        let mut edits: FxHashMap<(ItemId, String, usize), Vertex> = FxHashMap::default();
        let mut repairs: FxHashMap<Vertex, Repair> = FxHashMap::default();
        let mut vertices: FxHashMap<NodeIndex, Vertex> = FxHashMap::default();
        let nodes = || calls.node_indices().filter(|node| region.contains(node));
        for node in nodes() {
            let vertex: Vertex = match Some(node).filter(is_worth).and_then(|it| self.grow(it)) {
                None => network.add(None),
                // All instantiations of a function are one vertex.
                Some(repair) => {
                    let cost: u64 = if repair.change == Change::Grow {
                        1
                    } else {
                        CLOSURE_COST
                    };
                    let vertex: Vertex = *(edits.entry(repair.identity()))
                        .or_insert_with(|| network.add(Some(cost)));
                    let known: &mut Repair = repairs.entry(vertex).or_insert(repair);
                    known.protects.extend(calls[node].definition);
                    vertex
                }
            };
            vertices.insert(node, vertex);
        }
        let can_cut = |node: &NodeIndex| -> bool { repairs.contains_key(&vertices[node]) };
        let roots = reach
            .roots()
            .iter()
            .copied()
            .filter(|it| region.contains(it));
        let open: FxHashSet<NodeIndex> = reached(roots, |node| {
            let passes: bool = !can_cut(&node);
            (reach.callees(calls, node))
                .filter(|it| region.contains(it))
                .filter(move |_| passes)
        });
        for node in nodes() {
            above(node).for_each(|caller| network.link(vertices[&caller], vertices[&node]));
            if open.contains(&node) && can_cut(&node) {
                network.start_at(vertices[&node]);
            }
        }
        for nodes in &targets {
            nodes.iter().for_each(|node| network.end_at(vertices[node]));
            // Nothing leads to dead code, so there only a member will do.
            if !nodes.iter().any(|&node| reach.is_exposed(node)) {
                let member: Option<&NodeIndex> = nodes.iter().find(|node| can_cut(node));
                member.inspect(|node| network.start_at(vertices[node]));
            }
        }

        let is_cut = network.cut();
        repairs.retain(|&vertex, _| is_cut(vertex));
        let mut repairs: Vec<Repair> = repairs.into_values().collect();
        repairs.sort_by_cached_key(Repair::identity);
        repairs
    }

    /// The edit that would run `node` on the large stack.
    fn grow(&self, node: NodeIndex) -> Option<Repair> {
        let analysis: &Checked = self.analysis;
        let id: DefinitionId = analysis.calls[node].definition?;
        let item: ItemId = super::editable_item(self.analysis, id)
            .ok()
            .filter(|_| self.can_grow(id))?;
        let function: &Item = &analysis.sources[item];
        let change: Change = match self.takes_attribute(id, item) {
            Ok(()) if !function.has_attribute("grow") => Change::Grow,
            Err(Obstacle::Closure) if !self.limits.gated.contains(&analysis.unit(id).package?) => {
                // The drop of what it has captured is no part of its body.
                (analysis.calls[node].home == Home::Workspace).then_some(())?;
                let mut sites = analysis
                    .calls
                    .edges(node)
                    .filter_map(|it| it.weight().site.as_ref());
                let call: Option<usize> = sites.next().map(|site| site.bytes.start);
                let line: u32 = analysis.definitions[id].line;
                let closure: Closure = closures::find(&analysis.sources, item, line, call)?;
                Change::Closure((!closure.is_wrapped).then_some(closure)?)
            }
            _ => return None,
        };
        Some(Repair::new(item, change, [id].into())).filter(|it| self.limits.allow(it, analysis))
    }

    /// The members that are called from outside their group.
    pub(super) fn ways_in(&self, finding: &Finding) -> FxHashSet<DefinitionId> {
        let calls = &self.analysis.calls;
        let inside: FxHashSet<NodeIndex> = finding.functions.iter().copied().collect();
        let is_entered = |node: NodeIndex| -> bool {
            let mut callers = calls.neighbors_directed(node, petgraph::Direction::Incoming);
            calls[node].entry.is_some() || callers.any(|caller| !inside.contains(&caller))
        };
        let entered = finding.nodes.iter().filter(|&&node| is_entered(node));
        entered.filter_map(|&node| calls[node].definition).collect()
    }
}
