//! Copies of functions, which give one caller a part of what a function calls.

use petgraph::graph::{EdgeIndex, NodeIndex};

use super::instances::Instances;
use super::{Kind, Node};

impl Instances {
    /// A second node for a function, with none of its calls.
    pub fn copy(&mut self, node: NodeIndex) -> NodeIndex {
        let copy: Node = Node {
            kind: Kind::Copy,
            original: self.graph[node].original.or(Some(node)),
            entry: None,
            hands_over: Vec::new(),
            ..self.graph[node].clone()
        };
        self.graph.add_node(copy)
    }

    /// Copies `start` and a chain of calls from it. Returns the first copy and the last.
    pub fn copy_chain(
        &mut self,
        start: NodeIndex,
        calls: Vec<EdgeIndex>,
    ) -> (NodeIndex, NodeIndex) {
        let first: NodeIndex = self.copy(start);
        let last: NodeIndex = calls.into_iter().fold(first, |caller, call| {
            let callee: NodeIndex = self.copy(self.ends(call).1);
            self.graph
                .add_edge(caller, callee, self.graph[call].clone());
            callee
        });
        (first, last)
    }

    /// The same for the heaviest chain, which stands for all below `start`. Returns the first copy.
    pub fn summarise(&mut self, start: NodeIndex, calls: Vec<EdgeIndex>) -> NodeIndex {
        let first: NodeIndex = self.copy_chain(start, calls).0;
        self.graph[first].summarises = Some(start);
        first
    }
}
