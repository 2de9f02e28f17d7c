//! One graph for a build, in which some programs have nodes of their own.
//!
//! The binaries of a workspace usually share the nodes of their libraries. On bare metal each has its own `main`, handlers
//! and `#[panic_handler]` under the same symbols, and link-time optimisation gives each its own version of every function.

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_program::components::reached;
use tailwise_program::model::ir::Module;
use tailwise_program::model::{Modules, Precompiled, Unit};

use super::{Build, CallGraph, Maker, Resolver};

impl Maker<'_> {
    pub fn graph(
        &self,
        modules: Modules,
        mut build: Build<'_>,
        resolver: &mut Resolver<'_>,
    ) -> CallGraph {
        let units: &[Unit] = resolver.units;
        let is_optimised: bool = matches!(build, Build::Optimised(_));
        let is_linked = |unit: usize| is_optimised && units[unit].is_linked;
        let is_apart =
            |&unit: &usize| is_linked(unit) || self.is_bare_metal && !units[unit].is_library;
        let apart: Vec<usize> = (0..units.len()).filter(is_apart).collect();
        let within = |own: &FxHashSet<usize>| -> Vec<&(usize, Module)> {
            modules.iter().filter(|it| own.contains(&it.0)).collect()
        };
        // The optimiser has removed what a program does not call, but a selected library's users may call that.
        let covered: FxHashSet<usize> =
            units_of(units, apart.iter().copied().filter(|&it| !is_linked(it)));
        let is_left = |unit: &usize| {
            !covered.contains(unit)
                && !apart.contains(unit)
                && (apart.is_empty() || units[*unit].is_selected)
        };
        let rest: FxHashSet<usize> = units_of(units, (0..units.len()).filter(is_left));
        let mut whole: CallGraph = match rest.is_empty() {
            true => CallGraph::default(),
            false => self.graph_of(&within(&rest), self.precompiled, &mut build, resolver),
        };
        for program in apart {
            let part: CallGraph = if is_linked(program) {
                let own: Vec<&(usize, Module)> = within(&FxHashSet::from_iter([program]));
                let std: Precompiled = own.iter().flat_map(|it| it.1.precompiled.clone()).collect();
                self.graph_of(&own, &std, &mut build, resolver)
            } else {
                self.graph_of(
                    &within(&units_of(units, [program])),
                    self.precompiled,
                    &mut build,
                    resolver,
                )
            };
            append(&mut whole, part, program);
        }
        whole
    }
}

/// `starts` and all that they depend on.
pub fn units_of(units: &[Unit], starts: impl IntoIterator<Item = usize>) -> FxHashSet<usize> {
    reached(starts, |it| units[it].dependencies.iter().copied())
}

fn append(whole: &mut CallGraph, part: CallGraph, program: usize) {
    let first: usize = whole.node_count();
    let moved = |node: NodeIndex| NodeIndex::new(first + node.index());
    let (nodes, edges) = part.into_nodes_edges();
    for mut node in nodes.into_iter().map(|it| it.weight) {
        (node.original, node.summarises) = (node.original.map(moved), node.summarises.map(moved));
        node.hands_over.iter_mut().for_each(|it| it.0 = moved(it.0));
        node.program = Some(program);
        whole.add_node(node);
    }
    for edge in edges {
        whole.add_edge(moved(edge.source()), moved(edge.target()), edge.weight);
    }
}
