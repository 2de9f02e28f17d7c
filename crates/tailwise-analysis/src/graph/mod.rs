//! The call graph: from the compiler's output to who calls whom.
//!
//! - `model`: what the graph says about each function and each call.
//! - `instances`: the compiled functions and their direct calls, from IR.
//! - `indirect`: the calls through vtables and pointers.
//! - `generics`: the generic functions that nothing instantiates, from MIR.
//! - `ownership`: the drop of such generic types, from their definitions.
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
mod calls;
mod control_flow;
mod definitions;
mod dispatch;
mod entries;
mod facts;
mod foreign;
mod formatting;
mod generics;
mod impls;
mod indirect;
mod instances;
mod jumps;
mod libraries;
mod lowered;
mod macros;
mod marks;
mod model;
mod nested_formatting;
mod ownership;
mod precompiled;
mod protection;
mod resolver;

use std::collections::{BTreeSet, HashMap, HashSet};

use petgraph::graph::NodeIndex;
use tailwise_program::model::ir::Module;

pub use agreement::confirm;
use bodies::Bodies;
pub use bodies::{Body, Mir};
pub use calls::{Call, calls_of};
pub use definitions::{Definition, DefinitionId, Definitions, Role};
pub use entries::mark_entries;
pub use facts::{Effect, Facts};
use instances::Instances;
pub use model::{CallGraph, Edge, Entry, Home, Limit, Means, Node, Protection};
pub use ownership::types_with_destructors;
pub use protection::{Growth, target_grows};
pub use resolver::Resolver;

/// The graph of the compiled functions. `modules` has one for each unit.
pub fn of_instances(
    modules: Vec<Module>,
    mir: &Mir,
    growth: Growth,
    resolver: &mut Resolver<'_>,
) -> CallGraph {
    let mut instances: Instances = Instances::new(resolver.facts.clone());
    for (unit, module) in modules.into_iter().enumerate() {
        instances.add(module, unit, resolver);
    }
    instances.pair_closures_with_glue();
    let switches: HashSet<NodeIndex> = protection::mark_instances(&mut instances, mir, growth);
    lowered::prune(&mut instances, mir, resolver);
    indirect::link(&mut instances, &switches, mir, resolver);
    protection::add_ways_around(&mut instances);
    let mut graph: CallGraph = instances.finish();
    jumps::flatten(&mut graph);
    nested_formatting::add(&mut graph, mir);
    graph
}

/// Adds the generic functions and types that have no instance in `graph`. Returns those with a call
/// that could lead back to the workspace, but could not be followed.
pub fn add_generics(
    graph: &mut CallGraph,
    mir: &Mir,
    growth: Growth,
    resolver: &mut Resolver<'_>,
) -> BTreeSet<DefinitionId> {
    let mut compiled: HashMap<DefinitionId, Vec<NodeIndex>> = HashMap::new();
    for node in graph.node_indices().filter(|&node| !graph[node].is_copy) {
        // An `async fn` is compiled as two functions, and its body only if something polls it.
        let is_body = |id: &DefinitionId| -> bool {
            !mir.bodies(*id).any(|body| {
                body.own_type()
                    .is_some_and(|text| text.starts_with("async fn"))
            }) || graph[node]
                .origin
                .as_ref()
                .is_some_and(|it| it.name.starts_with('{'))
        };
        if let Some(id) = graph[node].definition.filter(is_body) {
            compiled.entry(id.template()).or_default().push(node);
        }
    }
    // MIR has no place for a function that a macro named, so only the name shows that it is compiled.
    let name = |id: DefinitionId| -> (usize, Option<&str>) {
        (
            resolver.definitions[id].unit,
            resolver.definitions[id].name.rsplit("::").next(),
        )
    };
    let unplaced: HashSet<_> = compiled
        .keys()
        .filter(|id| mir.bodies(**id).next().is_none())
        .map(|&id| name(id))
        .collect();
    for (id, definition) in resolver.definitions.iter() {
        if definition.role == Role::Generated && unplaced.contains(&name(id)) {
            compiled.entry(id).or_default();
        }
    }
    let first: usize = graph.node_count();
    let mut unfollowed: BTreeSet<DefinitionId> = BTreeSet::new();
    for bodies in &mir.units {
        unfollowed.extend(generics::add(
            graph, bodies, &compiled, mir, growth, resolver,
        ));
    }
    ownership::add(graph, mir, growth.with_runtime, resolver);
    for node in graph.node_indices().skip(first) {
        let instances: Option<&Vec<NodeIndex>> = graph[node]
            .definition
            .and_then(|id| compiled.get(&id.template()));
        graph[node].is_redundant |= graph[node].definition.is_none() || instances.is_some();
        // What only a generic calls is reached through it, with all that is compiled below.
        if let Some(&[only]) = instances.map(Vec::as_slice) {
            graph.add_edge(node, only, Edge::new(None, Means::Name));
        }
    }
    unfollowed.retain(|id| !compiled.contains_key(&id.template()));
    unfollowed
}
