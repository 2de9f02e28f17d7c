//! The call graph: from the compiler's output to who calls whom.
//!
//! - `model`: what the graph says about each function and each call.
//! - `instances`: the compiled functions and their direct calls, from IR.
//! - `indirect`: the calls through vtables and pointers.
//! - `precompiled`, `callbacks`, `panics`: the code of std that comes compiled, and its calls back.
//! - `protection`: the guards and the moves to the large stack, by the runtime's `marks`.
//! - `lowered`: the calls that loops and heap continuations leave behind.
//! - `jumps`, `nested_formatting`: the cycles that `become` ends, and those that `core::fmt` adds.
//! - `facts`: what is known of particular libraries.
//! - `entries`: where a stack starts.
//! - `resolver`: from a compiled function to its name and its place.

mod addresses;
mod agreement;
mod bodies;
mod builders;
mod callbacks;
mod calls;
mod control_flow;
mod definitions;
mod destructors;
mod entries;
mod facts;
mod foreign;
mod formatting;
mod indirect;
mod instances;
mod jumps;
mod lowered;
mod marks;
mod model;
mod nested_formatting;
mod panics;
mod precompiled;
mod protection;
mod red_zones;
mod resolver;
mod weights;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_program::model::{Modules, Precompiled};

pub use agreement::confirm;
pub use bodies::Mir;
pub use calls::{Call, calls_of};
pub use definitions::{Definition, DefinitionId, Definitions, Role};
pub use destructors::types_with_destructors;
pub use entries::mark_entries;
pub use facts::{Effect, Facts};
pub(crate) use foreign::{Names, dropped_type};
use instances::Instances;

#[cfg(test)]
pub(crate) use model::sketch;
pub use model::{CallGraph, Edge, Entry, Home, Kind, Limit, Means, Node, Protection};
pub use protection::{Growth, target_grows};
pub use resolver::Resolver;

/// The graph of the compiled functions.
pub fn of_instances(
    modules: Modules,
    precompiled: &Precompiled,
    mir: &Mir,
    growth: Growth,
    resolver: &mut Resolver<'_>,
) -> CallGraph {
    let mut instances: Instances = Instances::new(resolver.facts.clone(), precompiled);
    for (unit, module) in modules {
        instances.add(module, unit, resolver);
    }
    instances.pair_closures_with_glue();
    let switches: FxHashSet<NodeIndex> = protection::mark_instances(&mut instances, mir, growth);
    lowered::prune(&mut instances, mir, resolver);
    indirect::link(&mut instances, &switches, mir, resolver);
    protection::add_ways_around(&mut instances);
    instances.add_precompiled(precompiled);
    panics::cut(&mut instances);
    let write_frame: u32 = instances.formatting.of_write;
    let mut graph: CallGraph = instances.finish();
    jumps::flatten(&mut graph);
    nested_formatting::add(&mut graph, mir, write_frame);
    graph
}
