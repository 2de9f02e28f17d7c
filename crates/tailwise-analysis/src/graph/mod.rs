//! The call graph: from the compiler's output to who calls whom.
//!
//! - `model`: what the graph says about each function and each call.
//! - `instances`: the compiled functions and their direct calls, from IR.
//! - `indirect`: the calls through vtables and pointers.
//! - `precompiled`, `callbacks`, `panics`: the code of std that comes compiled, and its calls back.
//! - `formatting_bounds`: the most stack that formatting can take.
//! - `precedent`: what the unoptimised build tells about an optimised one.
//! - `programs`: the binaries that need a graph each.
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
mod copies;
mod definitions;
mod destructors;
mod entries;
mod facts;
mod foreign;
mod formatting;
mod formatting_bounds;
mod indirect;
mod instances;
mod jumps;
mod lowered;
mod marks;
mod model;
mod nested_formatting;
mod panics;
mod precedent;
mod precompiled;
mod programs;
mod protection;
mod red_zones;
mod resolver;
mod weights;

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::model::Precompiled;
use tailwise_program::model::ir::Module;

pub use agreement::confirm;
pub use bodies::Mir;
pub use calls::{Call, calls_of};
pub use definitions::{Definition, DefinitionId, Definitions, Role};
pub use destructors::types_with_destructors;
pub use facts::{Depth, Effect, Facts};
pub(crate) use foreign::{Names, dropped_type};
use instances::Instances;
pub use marks::{Window, cps_budget};
pub use precedent::{Precedent, name as lasting_name};
pub use programs::units_of;

#[cfg(test)]
pub(crate) use model::sketch;
pub use model::{CallGraph, Edge, Entry, Home, Kind, Limit, Means, Node, Protection};
pub use protection::{Growth, target_grows};
pub use resolver::Resolver;

/// What the graphs of all builds of a workspace share.
pub struct Maker<'a> {
    pub precompiled: &'a Precompiled,
    pub mir: &'a Mir,
    pub growth: Growth,
    /// As [`cps_budget`].
    pub cps_budget: u32,
    pub window: Window,
    pub is_bare_metal: bool,
}

/// Which build a graph is of.
pub enum Build<'a> {
    /// It leaves a precedent, if one is wanted.
    Plain(Option<&'a mut Precedent>),
    Optimised(&'a Precedent),
}

impl Maker<'_> {
    /// The graph of modules in which each symbol has one meaning.
    fn graph_of(
        &self,
        modules: &[&(usize, Module)],
        precompiled: &Precompiled,
        build: &mut Build<'_>,
        resolver: &mut Resolver<'_>,
    ) -> CallGraph {
        let mut instances: Instances = Instances::new(resolver.facts.clone(), precompiled);
        for (unit, module) in modules {
            instances.add(module, *unit, resolver);
        }
        instances.pair_closures_with_glue();
        let switches: FxHashSet<NodeIndex> =
            protection::mark_instances(&mut instances, self.mir, self.growth);
        lowered::prune(&mut instances, self.mir, self.cps_budget, resolver);
        let precedent: Option<&Precedent> = if let Build::Optimised(it) = build {
            Some(it)
        } else {
            None
        };
        indirect::link(&mut instances, &switches, self.mir, precedent, resolver);
        let hooks: Vec<NodeIndex> = match precedent {
            Some(precedent) => precedent.mark(&mut instances.graph),
            None => panics::hooks(&instances.graph),
        };
        if let Build::Plain(Some(precedent)) = build {
            precedent.add(&instances, &hooks);
        }
        protection::add_ways_around(&mut instances);
        entries::mark_vectors(&mut instances, precompiled.contains_key("main"));
        instances.add_precompiled(precompiled);

        // A panic formats its message, and formatting can panic. So each is bounded before the other, and after it.
        let starts: Vec<NodeIndex> = panics::starts(&mut instances, &hooks);
        let writers: NodeIndex = instances.join_writers();
        instances.bound_arguments(&FxHashMap::default());
        let messages: FxHashMap<NodeIndex, u32> = instances.above_messages(&starts);
        if messages.is_empty() && !self.precompiled.is_empty() {
            instances.drop_messages();
        }
        instances.bound_arguments(&messages);
        instances.copy_writers(writers);
        panics::cut(&mut instances, &starts);
        instances.bound_arguments(&messages);
        instances.copy_writers(writers);

        let write_frame: u32 = instances.formatting.of_write;
        let mut graph: CallGraph = instances.finish();
        jumps::flatten(&mut graph, self.window);
        nested_formatting::add(&mut graph, self.mir, write_frame);
        entries::mark_entries(&mut graph, resolver);
        graph
    }
}
