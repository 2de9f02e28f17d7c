//! Leads each use of a lazy static or a thread-local to the one function that makes its value.

use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::FxHashMap;

use crate::graph::addresses::{Address, Value};
use crate::graph::instances::Instances;
use crate::graph::weights::heaviest_chain;
use crate::graph::{Edge, Effect, Means};

pub(super) fn link(instances: &mut Instances) {
    let mut uses: Vec<(EdgeIndex, NodeIndex)> = Vec::new();
    for pass in &instances.addresses.passes {
        if let Some(Value::Address(Address::Table(id))) = pass.value
            && let [(_, Address::Function(maker))] = instances.addresses.tables[id].entries[..]
            && !instances.dead.contains(&pass.edge)
        {
            uses.push((pass.edge, maker));
        }
    }
    let mut frames: FxHashMap<NodeIndex, u32> = FxHashMap::default();
    for (edge, maker) in uses {
        let (caller, callee): (NodeIndex, NodeIndex) = instances.ends(edge);
        let mut call: Edge = instances.graph[edge].clone();
        match instances.graph[callee].effect {
            // The call would lead to the maker of every static of that type.
            Some(Effect::ForcesLazy) if instances.addresses.passes_of(edge).len() == 1 => {
                instances.dead.insert(edge);
                call.extra_bytes = *(frames.entry(callee)).or_insert_with(|| {
                    heaviest_chain(&instances.graph, callee, |it| {
                        it.weight().means != Means::Pointer
                    })
                    .0
                });
            }
            Some(Effect::ReadsThreadLocal) => {
                call.extra_bytes = instances.graph[callee].frame.unwrap_or(0)
            }
            _ => continue,
        }
        instances.graph.add_edge(caller, maker, call);
    }
}
