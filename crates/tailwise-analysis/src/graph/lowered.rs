//! Takes out the calls that `#[tailrec]` and `#[cps]` leave in the code, but that never nest.
//!
//! - Where only the running program can tell a call from one to a namesake, the written call stays as
//!   a fallback. It is never made if it leads to the very function that it stands in.
//! - Under `#[cps]`, a function starts a run of *steps*. They call one another on the stack only
//!   up to a fixed budget. A cycle that goes back through the function itself is a real one.

use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef, NodeFiltered, Walker};
use tailwise_program::components::reached;
use tailwise_program::model::types::Type;

use super::calls::{Call, calls_of, has_fallbacks};
use super::instances::Instances;
use super::marks::{RUNTIME, is_cps_runtime};
use super::weights::heaviest_chain;
use super::{CallGraph, DefinitionId, Edge, Home, Means, Mir, Resolver};

pub(super) fn prune(
    instances: &mut Instances,
    mir: &Mir,
    cps_budget: u32,
    resolver: &Resolver<'_>,
) {
    let fallbacks: Vec<EdgeIndex> = (instances.graph.node_indices())
        .flat_map(|node| fallbacks(instances, node, mir, resolver))
        .collect();
    instances.dead.extend(fallbacks);
    link_frames(instances);
    let (nested, runs): (Vec<EdgeIndex>, Vec<Run>) = steps(instances);
    instances.dead.extend(nested);
    for Run {
        start,
        others,
        level,
    } in runs
    {
        // The level that crosses the line is on the stack too.
        let most_bytes: u32 = cps_budget.saturating_add(level);
        instances.graph[start].most_bytes = most_bytes;
        let entry: NodeIndex = instances.ends(start).0;
        for step in others {
            instances.graph.add_edge(
                entry,
                step,
                Edge {
                    most_bytes,
                    ..Edge::new(None, Means::Name)
                },
            );
        }
    }
}

/// The steps that one call of a function under `#[cps]` can lead to.
struct Run {
    /// The call of the first.
    start: EdgeIndex,
    others: Vec<NodeIndex>,
    /// The most bytes from one step to the next.
    level: u32,
}

/// MIR shows which calls are fallbacks, and IR has the edges. Names join the two.
fn fallbacks(
    instances: &Instances,
    node: NodeIndex,
    mir: &Mir,
    resolver: &Resolver<'_>,
) -> Vec<EdgeIndex> {
    let graph: &CallGraph = &instances.graph;
    let (Some(id), Some(origin)) = (graph[node].definition, instances.origin(node)) else {
        return Vec::new();
    };
    let mut dead: Vec<EdgeIndex> = Vec::new();
    for body in mir
        .all
        .of(origin)
        .into_iter()
        .filter(|it| has_fallbacks(it))
    {
        let calls: Vec<Call> = calls_of(body.code());
        let named = || {
            calls
                .iter()
                .filter(|call| call.callee.name() == body.function_name())
        };
        let is_also_made = |fallback: &Call| {
            named().any(|call| !call.is_fallback && call.callee == fallback.callee)
        };
        let mut fallbacks = named().filter(|call| call.is_fallback).peekable();
        if fallbacks.peek().is_none() || fallbacks.any(is_also_made) {
            continue;
        }
        let item = |id: DefinitionId| resolver.definitions[id].item();
        let own: Type = Type::of_symbol(&origin.symbol);
        let is_own = |callee: NodeIndex| -> bool {
            let symbol: Type = Type::of_symbol(&graph[callee].symbol);
            match graph[callee].definition {
                Some(other) if graph[callee].home == Home::Workspace => {
                    item(other) == item(id) && symbol == without_closures(&own)
                }
                // An `async fn` polls and drops the future of the call that it never made.
                _ => {
                    resolver.definitions[id].is_async
                        && symbol.flatten().iter().any(|each| {
                            each.name() == "Box" && each.arguments().first() == Some(&own)
                        })
                }
            }
        };
        let hosts = [&node]
            .into_iter()
            .chain(instances.glue_of.get(&node).into_iter().flatten());
        let calls = hosts.flat_map(|&host| graph.edges(host));
        dead.extend(
            calls
                .filter(|edge| is_own(edge.target()))
                .map(|edge| edge.id()),
        );
    }
    dead
}

/// The function that a closure or a coroutine is written in.
fn without_closures(symbol: &Type) -> Type {
    let mut function: Type = symbol.clone();
    if let Type::Path(names) | Type::Member { rest: names, .. } = &mut function {
        names.retain(|each| !each.name.starts_with('{'));
    }
    function
}

/// Leads the code that puts a step on the heap to the functions that will resume and drop it.
fn link_frames(instances: &mut Instances) {
    for (maker, address) in std::mem::take(&mut instances.frame_kinds) {
        for function in instances.addresses.functions(address) {
            // Below a function of such a table, the runtime may name the table again, but not to call that.
            if !leads_within_runtime(instances, function, maker) {
                instances
                    .graph
                    .add_edge(maker, function, Edge::new(None, Means::Name));
            }
        }
    }
}

fn leads_within_runtime(instances: &Instances, from: NodeIndex, to: NodeIndex) -> bool {
    let is_runtime = |node: &NodeIndex| {
        instances
            .origin(*node)
            .is_some_and(|it| it.crate_name == RUNTIME)
    };
    reached([from], |node| {
        instances.graph.neighbors(node).filter(is_runtime)
    })
    .contains(&to)
}

/// The calls from step to step, and the runs.
fn steps(instances: &Instances) -> (Vec<EdgeIndex>, Vec<Run>) {
    let graph: &CallGraph = &instances.graph;
    let is_runtime = |node: NodeIndex| instances.origin(node).is_some_and(is_cps_runtime);
    let is_named = |node: NodeIndex, start: &str| {
        instances
            .origin(node)
            .is_some_and(|it| it.name.starts_with(start))
    };
    let is_step =
        |node: NodeIndex| graph[node].is_cps_step() && graph.neighbors(node).any(is_runtime);
    // From a step to its body, the way leads through the runtime, a closure and std's shims.
    let is_between = |node: NodeIndex| {
        is_runtime(node)
            || is_named(node, "{")
            || is_named(node, "call") && graph[node].home == Home::Std
    };
    let mut nested: Vec<EdgeIndex> = Vec::new();
    let mut runs: Vec<Run> = Vec::new();
    for call in graph
        .edge_references()
        .filter(|edge| is_step(edge.target()))
    {
        if is_named(call.source(), "{async") {
            nested.push(call.id());
            continue;
        }
        let run = NodeFiltered::from_fn(graph, |node| is_step(node) || is_between(node));
        let steps: Vec<NodeIndex> = Dfs::new(&run, call.target())
            .iter(&run)
            .filter(|&it| is_step(it))
            .collect();
        let level = |&step: &NodeIndex| heaviest_chain(graph, step, |it| is_between(it.target())).0;
        runs.push(Run {
            start: call.id(),
            level: steps.iter().map(level).max().unwrap_or(0),
            others: steps[1..].to_vec(),
        });
    }
    (nested, runs)
}
