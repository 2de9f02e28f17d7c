//! The cheapest set of vertices that every way from some sources to some sinks passes.

use petgraph::Direction::Incoming;
use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;
use tailwise_program::components::reached;

const ENDLESS: u64 = u64::MAX / 4;

/// One that can be cut has two ends, with its cost as the capacity between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vertex {
    entry: NodeIndex,
    exit: NodeIndex,
}

pub struct Network {
    graph: DiGraph<(), u64>,
    source: NodeIndex,
    sink: NodeIndex,
}

impl Network {
    pub fn new() -> Self {
        let mut graph: DiGraph<(), u64> = DiGraph::new();
        Self {
            source: graph.add_node(()),
            sink: graph.add_node(()),
            graph,
        }
    }

    /// Without a cost it cannot be cut.
    pub fn add(&mut self, cost: Option<u64>) -> Vertex {
        let entry: NodeIndex = self.graph.add_node(());
        let exit: NodeIndex = cost.map_or(entry, |cost| {
            let exit: NodeIndex = self.graph.add_node(());
            self.graph.add_edge(entry, exit, cost);
            exit
        });
        Vertex { entry, exit }
    }

    pub fn link(&mut self, from: Vertex, to: Vertex) {
        if from != to {
            self.graph.add_edge(from.exit, to.entry, ENDLESS);
        }
    }

    /// It must have a cost.
    pub fn start_at(&mut self, vertex: Vertex) {
        self.graph.add_edge(self.source, vertex.entry, ENDLESS);
    }

    pub fn end_at(&mut self, vertex: Vertex) {
        self.graph.add_edge(vertex.exit, self.sink, ENDLESS);
    }

    /// Tells which vertices are in the cut. Of equally cheap ones it is the nearest to the sources.
    pub fn cut(&self) -> impl Fn(Vertex) -> bool + use<> {
        let (_, flows): (u64, Vec<u64>) = dinics(&self.graph, self.source, self.sink);
        let residual: FxHashSet<NodeIndex> = reached([self.source], |node| {
            let onward =
                (self.graph.edges(node)).filter(|it| flows[it.id().index()] < *it.weight());
            let back =
                (self.graph.edges_directed(node, Incoming)).filter(|it| flows[it.id().index()] > 0);
            onward
                .map(|it| it.target())
                .chain(back.map(|it| it.source()))
        });
        move |vertex| residual.contains(&vertex.entry) && !residual.contains(&vertex.exit)
    }
}
