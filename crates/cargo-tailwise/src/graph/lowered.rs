//! Takes out the calls that `#[tailrec]` and `#[cps]` leave in the code, but that never nest.
//!
//! - A call that might have been to a namesake stays as a fallback, behind a constant condition.
//! - Under `#[cps]`, a function starts a run of *steps*. They call one another on the stack only
//!   up to a fixed budget. A cycle that goes back through the function itself is a real one.

use std::collections::{HashMap, HashSet};

use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;

use super::instances::Instances;
use super::{CallGraph, DefinitionId, Edge, Means, Mir, Resolver};
use crate::read::ir::Origin;
use crate::read::mir::Body;
use crate::read::types::Type;
use crate::source::ItemId;

const STEP: &str = "__cps_";
/// The function that holds the loop of a `#[tailrec]` group.
const DRIVER: &str = "__tailrec_";

/// Whether an attribute moved the user's code into a function of this name.
pub(super) fn holds_bodies(name: &str) -> bool {
    name.starts_with(STEP) || name.starts_with(DRIVER)
}

/// Whether the function is the part of the runtime that keeps steps on the heap and resumes them.
pub(super) fn is_machinery(origin: &Origin) -> bool {
    origin.crate_name == "tailwise" && origin.symbol.contains("8tailwise5___cps")
}

/// The name of the function whose step holds the code with this symbol.
pub(super) fn stepped_function(symbol: &str) -> Option<String> {
    let symbol: Type = symbol.contains(STEP).then(|| Type::of_symbol(symbol))?;
    let mut names = symbol.segments().iter().map(|each| &*each.name);
    names
        .find_map(|name| name.strip_prefix(STEP))
        .map(str::to_owned)
}

/// Whether an attribute wrote the item, and in it others with the names of the user's functions.
pub(super) fn has_decoys(name: &str) -> bool {
    holds_bodies(name) || name.starts_with("__TailCall")
}

/// Whether `body` is an `async fn` that only seems to await itself.
pub(super) fn is_async_loop(body: &Body) -> bool {
    body.own_type
        .as_ref()
        .is_some_and(|text| text.starts_with("async fn"))
        && (body.calls.iter())
            .any(|call| call.is_fallback && call.callee.name() == body.function_name())
}

pub(super) fn prune(instances: &mut Instances, mir: &Mir, resolver: &Resolver<'_>) {
    let mut dead: HashSet<EdgeIndex> = fallbacks(instances, mir, resolver);
    let (nested, starts): (Vec<EdgeIndex>, Vec<(NodeIndex, NodeIndex)>) = steps(instances, &dead);
    dead.extend(nested);
    let graph: &mut CallGraph = &mut instances.graph;
    for (entry, step) in starts {
        graph.add_edge(entry, step, Edge::new(None, Means::Name));
    }
    instances.dead = dead;
    for node in graph.node_weights_mut() {
        if node
            .definition
            .is_some_and(|id| mir.bodies(id).any(is_async_loop))
        {
            node.protect(super::Protection::Loop);
        }
    }
}

/// MIR shows which calls are fallbacks, and IR has the edges. Names join the two.
fn fallbacks(instances: &Instances, mir: &Mir, resolver: &Resolver<'_>) -> HashSet<EdgeIndex> {
    let graph: &CallGraph = &instances.graph;
    let mut by_holder: HashMap<&str, Vec<&Body>> = HashMap::new();
    for body in mir
        .all_bodies()
        .filter(|body| holds_bodies(body.function_name()))
    {
        by_holder
            .entry(body.function_name())
            .or_default()
            .push(body);
    }
    let mut dead: HashSet<EdgeIndex> = HashSet::new();
    for node in graph.node_indices() {
        let mut bodies: Vec<&Body> = graph[node]
            .definition
            .iter()
            .flat_map(|&id| mir.bodies(id))
            .collect();
        if graph[node].symbol.contains(STEP) || graph[node].symbol.contains(DRIVER) {
            let symbol: Type = Type::of_symbol(&graph[node].symbol);
            let holders = symbol
                .segments()
                .iter()
                .filter_map(|each| by_holder.get(&*each.name));
            bodies.extend(holders.flatten());
        }
        let calls = || bodies.iter().flat_map(|body| &body.calls);
        if !calls().any(|call| call.is_fallback) {
            continue;
        }
        for edge in graph.edges(node) {
            let Some(callee) = instances.origin(edge.target()) else {
                continue;
            };
            let Some(target) = graph[edge.target()].definition else {
                continue;
            };
            let has = |is_fallback: bool| -> bool {
                calls().any(|call| {
                    call.is_fallback == is_fallback && call.callee.name() == callee.name
                })
            };
            // Where a true namesake is called too, the dead call is the one that stays in the block.
            let item = |id: DefinitionId| -> Option<ItemId> { resolver.definitions[id].item() };
            let block = |id: DefinitionId| -> Option<ItemId> { resolver.sources[item(id)?].parent };
            let is_step: bool = graph[node].symbol.contains(STEP);
            let is_own: bool = graph[node].definition.is_none_or(|id| {
                item(id) == item(target)
                    || is_step && block(id).is_some() && block(id) == block(target)
            });
            if has(true) && (is_own || !has(false)) {
                dead.insert(edge.id());
            }
        }
    }
    dead
}

/// The calls from step to step, and for each function that starts a run, the steps of that run.
fn steps(
    instances: &Instances,
    dead: &HashSet<EdgeIndex>,
) -> (Vec<EdgeIndex>, Vec<(NodeIndex, NodeIndex)>) {
    let graph: &CallGraph = &instances.graph;
    let is_step = |node: NodeIndex| {
        instances
            .origin(node)
            .is_some_and(|each| each.name.starts_with(STEP))
    };
    // The runtime's functions and a step's closures all have it in their path or arguments.
    let is_in_run = |node: NodeIndex| graph[node].symbol.contains("__cps");
    let mut nested: Vec<EdgeIndex> = Vec::new();
    let mut starts: Vec<(NodeIndex, NodeIndex)> = Vec::new();
    for call in graph
        .edge_references()
        .filter(|edge| is_in_run(edge.target()) && is_step(edge.target()))
    {
        if is_in_run(call.source()) {
            nested.push(call.id());
            continue;
        }
        let mut seen: HashSet<NodeIndex> = HashSet::from([call.target()]);
        let mut pending: Vec<NodeIndex> = vec![call.target()];
        while let Some(node) = pending.pop() {
            for edge in graph.edges(node).filter(|edge| !dead.contains(&edge.id())) {
                if is_in_run(edge.target()) && seen.insert(edge.target()) {
                    pending.push(edge.target());
                    starts.extend(is_step(edge.target()).then_some((call.source(), edge.target())));
                }
            }
        }
    }
    (nested, starts)
}
