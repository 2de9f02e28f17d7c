//! The call graph: from the compiler's output to who calls whom.
//!
//! - `instances`: the compiled functions and their direct calls, from IR.
//! - `indirect`: the calls through vtables and pointers.
//! - `generics`: the generic functions that nothing instantiates, from MIR.
//! - `ownership`: the drop of such generic types, from their definitions.
//! - `protection`: the guards that move to a larger stack.
//! - `lowered`: the calls that loops and heap continuations leave behind.

mod agreement;
mod bodies;
mod definitions;
mod dispatch;
mod entries;
mod foreign;
mod formatting;
mod generics;
mod indirect;
mod instances;
mod libraries;
mod lowered;
mod model;
mod ownership;
mod protection;
mod resolver;

use std::collections::HashSet;

use anyhow::{Context, Result};

use crate::cargo::{Record, Unit, not_understood};
use crate::read::ir::{self, Module};
pub use agreement::confirm;
use bodies::Bodies;
pub use bodies::Mir;
pub use definitions::{Definition, DefinitionId, Definitions, Role};
pub use entries::mark_entries;
use instances::Instances;
pub use model::{CallGraph, Edge, Entry, Home, Limit, Location, Means, Node, Protection};
pub use ownership::types_with_destructors;
pub use protection::{Growth, target_grows};
pub use resolver::Resolver;

/// The graph of the functions that were compiled for `units`.
pub fn of_instances(
    units: &[Unit],
    mir: &Mir,
    growth: Growth,
    resolver: &mut Resolver<'_>,
) -> Result<CallGraph> {
    let mut instances: Instances = Instances::default();
    for (index, unit) in units.iter().enumerate() {
        let module: Module = unit.read("ll", ir::read)?;
        let record: Record = unit.record()?;
        agreement::of_module(&module, &record)
            .with_context(|| not_understood(&unit.output("ll")))?;
        instances.unit = index;
        instances.add(module, &record, unit.package.is_some(), resolver);
    }
    instances.finish();
    indirect::link(&mut instances, mir, resolver);
    protection::mark_instances(&mut instances, growth);
    lowered::prune(&mut instances, mir, resolver);
    Ok(instances.graph)
}

/// Adds the generic functions and types that have no instance in `graph`.
pub fn add_generics(graph: &mut CallGraph, mir: &Mir, growth: Growth, resolver: &mut Resolver<'_>) {
    let compiled: HashSet<DefinitionId> =
        (graph.node_weights().filter_map(|node| node.definition)).collect();

    let first: usize = graph.node_count();
    for bodies in &mir.units {
        generics::add(graph, bodies, &compiled, growth, resolver);
    }
    ownership::add(graph, growth.with_runtime, resolver);
    let guarded: HashSet<DefinitionId> = protection::guarded_bodies(mir, resolver.definitions);
    for node in graph.node_weights_mut().skip(first) {
        match node.definition {
            Some(id) if growth.with_runtime && guarded.contains(&id) => {
                node.protect(protection::GUARDED)
            }
            Some(id) if mir.bodies(id).any(lowered::is_async_loop) => {
                node.protect(Protection::Loop)
            }
            _ => {}
        }
        node.is_redundant |= node.definition.is_none_or(|id| compiled.contains(&id));
    }
}
