//! The ways through code without MIR.
//!
//! An *anchor* is a node that a proof can reason about: a function with source, or the drop glue of a
//! type outside std. For `items.iter().map(size).sum()`, a way leads from `sum` to the anchor `size`.

use std::collections::BTreeSet;
use std::rc::Rc;

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;
use tailwise_program::components::reached;

use super::Functions;
use crate::graph::{Effect, Entry, Home, Kind, Means};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Way {
    /// The anchor, or a stand-in that makes no call to one.
    pub to: NodeIndex,
    pub indirection: Indirection,
}

/// The calls through a vtable or a pointer on a way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Indirection {
    None,
    /// This node makes the only one.
    Once(NodeIndex),
    Many,
}

impl Functions<'_> {
    pub fn is_anchor(&self, node: NodeIndex) -> bool {
        self.has_source(node) || self.dropped_by(node).is_some()
    }

    /// The ways that start with `edge`, among the nodes that `is_passed`.
    pub fn ways_within(
        &self,
        edge: EdgeIndex,
        is_passed: impl Fn(NodeIndex) -> bool,
    ) -> BTreeSet<Way> {
        let first: Way = self.step(edge, Indirection::None);
        let all: FxHashSet<Way> =
            reached([first].into_iter().filter(|it| is_passed(it.to)), |way| {
                let edges = self.calls.edges(way.to).filter(|_| !self.is_anchor(way.to));
                let onward = edges.filter(|it| is_passed(it.target()));
                Vec::from_iter(onward.map(|it| self.step(it.id(), way.indirection)))
            });
        let is_end =
            |node: NodeIndex| self.is_anchor(node) || self.calls[node].home == Home::StandIn;
        all.into_iter().filter(|it| is_end(it.to)).collect()
    }

    /// The ways that start with `edge`, but for those into a panic, from which nothing returns.
    pub fn ways(&self, edge: EdgeIndex) -> Rc<[Way]> {
        let leads_on: &FxHashSet<NodeIndex> = self.index.leads_to_anchor.get_or_init(|| {
            let is_end = |&node: &NodeIndex| {
                self.has_source(node)
                    || self.calls[node].is_drop_glue()
                    || self.calls[node].home == Home::StandIn
            };
            reached(self.calls.node_indices().filter(is_end), |node| {
                let callers = self.calls.neighbors_directed(node, Incoming);
                callers.filter(|&it| self.calls[it].effect != Some(Effect::Panics))
            })
        });
        let find = || {
            self.ways_within(edge, |it| leads_on.contains(&it))
                .into_iter()
                .collect()
        };
        let first: Way = self.step(edge, Indirection::None);
        if first.indirection != Indirection::None {
            return find();
        }
        if let Some(known) = self.ways.borrow().get(&first.to) {
            return Rc::clone(known);
        }
        let found: Rc<[Way]> = find();
        self.ways.borrow_mut().insert(first.to, Rc::clone(&found));
        found
    }

    fn step(&self, edge: EdgeIndex, before: Indirection) -> Way {
        let call: &petgraph::graph::Edge<_> = &self.calls.raw_edges()[edge.index()];
        // A junction is a part of the call that leads to it.
        let is_indirect: bool = matches!(call.weight.means, Means::Object | Means::Pointer)
            && (before == Indirection::None || self.calls[call.source()].kind != Kind::Junction);
        Way {
            to: call.target(),
            indirection: match before {
                _ if !is_indirect => before,
                Indirection::None => Indirection::Once(call.source()),
                _ => Indirection::Many,
            },
        }
    }

    /// The functions that drop glue runs: the `drop` of its type, and of all that the type owns.
    pub fn destructors(&self, glue: NodeIndex) -> Rc<[NodeIndex]> {
        let find = || {
            let below: FxHashSet<NodeIndex> = reached([glue], |node| {
                let edges = self.calls.edges(node).filter(|_| !self.has_source(node));
                Vec::from_iter(
                    edges
                        .flat_map(|it| self.ways(it.id()).to_vec())
                        .map(|it| it.to),
                )
            });
            BTreeSet::from_iter(below.into_iter().filter(|&it| self.has_source(it)))
                .into_iter()
                .collect()
        };
        Rc::clone(
            self.destructors
                .borrow_mut()
                .entry(glue)
                .or_insert_with(find),
        )
    }

    /// The live anchors with a way to `node`, and how it is entered from outside the graph.
    pub fn callers(&self, node: NodeIndex) -> (BTreeSet<NodeIndex>, Option<Entry>) {
        let callers = |it: NodeIndex| {
            (self.calls.neighbors_directed(it, Incoming)).filter(|&it| self.reach.is_reached(it))
        };
        let above: FxHashSet<NodeIndex> = reached(self.with_copies(node).flat_map(callers), |it| {
            callers(it).filter(move |_| !self.is_anchor(it))
        });
        let passed = above.iter().copied().filter(|&it| !self.is_anchor(it));
        let entry = |it: NodeIndex| match self.calls[it].home {
            Home::StandIn => Some(Entry::Public),
            _ => self.calls[it].entry,
        };
        let entry: Option<Entry> = self.with_copies(node).chain(passed).filter_map(entry).min();
        let anchors = above.into_iter().filter(|&it| self.is_anchor(it));
        (anchors.map(|it| self.original(it)).collect(), entry)
    }
}
