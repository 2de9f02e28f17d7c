//! Where each local of a body is assigned, and where it may still be read.

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::FxHashSet;
use tailwise_program::components::reached;
use tailwise_program::model::mir::{
    Block, Code, Exit, Operand, Place, Projection, Statement, Value,
};

use super::Function;

#[derive(Debug, Default)]
pub struct Liveness {
    /// For each block, its place in reverse post-order.
    pub order: Vec<usize>,
    /// For each block, the locals that may be read later, in rising order.
    pub live: Vec<Vec<usize>>,
    /// For each local, the block and the statement of each assignment that is not through a pointer.
    pub assignments: Vec<Vec<(usize, usize)>>,
    /// The locals that can change through a pointer.
    pub lent: FxHashSet<usize>,
}

impl Liveness {
    pub fn of(function: &Function) -> Self {
        let Code { blocks, locals, .. } = function.code();
        let mut graph: DiGraph<(), ()> = DiGraph::new();
        blocks.iter().for_each(|_| _ = graph.add_node(()));
        let mut liveness: Self = Self {
            order: vec![0; blocks.len()],
            live: vec![Vec::new(); blocks.len()],
            assignments: vec![Vec::new(); locals.len()],
            lent: FxHashSet::default(),
        };
        // For each local, the blocks that read it before they assign all of it, and those that do that.
        let mut reads: Vec<Vec<usize>> = vec![Vec::new(); locals.len()];
        let mut kills: FxHashSet<(usize, usize)> = FxHashSet::default();
        for (index, block) in blocks.iter().enumerate() {
            graph.extend_with_edges(
                block
                    .terminator
                    .successors
                    .iter()
                    .map(|&it| (index as u32, it as u32)),
            );
            for (position, (used, target)) in accesses(block).enumerate() {
                let partial = target
                    .filter(|it| it.as_local().is_none())
                    .map(|it| it.local);
                for local in used
                    .into_iter()
                    .chain(partial)
                    .filter(|&it| !kills.contains(&(it, index)))
                {
                    reads[local].push(index);
                }
                kills.extend(target.and_then(Place::as_local).map(|it| (it, index)));
                if let Some(place) =
                    target.filter(|it| !it.projections.contains(&Projection::Deref))
                {
                    liveness.assignments[place.local].push((index, position));
                }
            }
            for Statement { value, .. } in &block.statements {
                liveness.lent.extend(match value {
                    Value::Reference {
                        place,
                        is_mutable: true,
                    }
                    | Value::RawPointer(place) => {
                        (!place.projections.contains(&Projection::Deref)).then_some(place.local)
                    }
                    _ => function.box_read_by(value).map(|it| it.local),
                });
            }
        }
        for (local, readers) in reads.into_iter().enumerate() {
            let before = |block: usize| {
                let blocks = graph.neighbors_directed(NodeIndex::new(block), petgraph::Incoming);
                blocks
                    .map(NodeIndex::index)
                    .filter(|&it| !kills.contains(&(local, it)))
            };
            reached(readers, before)
                .into_iter()
                .for_each(|it| liveness.live[it].push(local));
        }
        if !blocks.is_empty() {
            for (rank, block) in DfsPostOrder::new(&graph, NodeIndex::new(0))
                .iter(&graph)
                .enumerate()
            {
                liveness.order[block.index()] = blocks.len() - rank;
            }
        }
        liveness
    }
}

/// For each statement and then the terminator: the locals that it reads, and the place that it assigns.
fn accesses(block: &Block) -> impl Iterator<Item = (Vec<usize>, Option<&Place>)> {
    let locals = |operands: &[Operand]| {
        Vec::from_iter(operands.iter().filter_map(|it| Some(it.place()?.local)))
    };
    let statements = block.statements.iter().map(move |it| match &it.value {
        Value::Reference { place, .. } | Value::RawPointer(place) => {
            (vec![place.local], Some(&it.target))
        }
        value => (locals(value.operands()), Some(&it.target)),
    });
    statements.chain([match &block.terminator.kind {
        Exit::Return => (vec![0], None),
        Exit::Switch { operand, .. } | Exit::Assert(operand, _) => {
            (locals(std::slice::from_ref(operand)), None)
        }
        Exit::Drop(place) => (vec![place.local], None),
        Exit::Call(call) => (
            [
                locals(&call.arguments),
                locals(std::slice::from_ref(&call.callee)),
            ]
            .concat(),
            call.target.as_ref(),
        ),
        Exit::Resume | Exit::Goto | Exit::Other => (Vec::new(), None),
    }])
}
