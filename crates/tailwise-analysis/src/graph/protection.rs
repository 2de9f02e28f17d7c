//! Recognises protection in compiled code, so that it does not matter how the source spells it:
//! under `cfg_attr`, by an imported name, or on a block around the function.

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;
use tailwise_program::model::ir::Origin;
use tailwise_program::model::{Cfg, CfgExpr};

use super::instances::Instances;
use super::red_zones::is_foreign_guard;
use super::{CallGraph, Edge, Effect, Mir, Protection, marks};

/// Where the runtime can switch stacks, given `std`. A test keeps this equal to its manifest.
const GROWING_TARGETS: &str = "all(not(miri), any(\
    all(windows, any(target_arch = \"x86_64\", target_arch = \"x86\")), \
    all(target_vendor = \"apple\", any(target_arch = \"x86_64\", target_arch = \"aarch64\")), \
    all(any(target_os = \"linux\", target_os = \"android\", target_os = \"freebsd\", \
    target_os = \"netbsd\"), any(target_arch = \"x86_64\", target_arch = \"x86\", \
    target_arch = \"aarch64\", target_arch = \"arm\", target_arch = \"riscv64\", \
    target_arch = \"loongarch64\"))))";

/// Whether the stack can grow in this build.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// The target allows it, so `stacker` protects.
    pub on_target: bool,
    /// The runtime is also there with `std`, so `#[deep]` and its like protect.
    pub with_runtime: bool,
}

/// Whether `#[deep]` can do anything on the target with this configuration.
pub fn target_grows(cfg: &[Cfg]) -> bool {
    let condition: Result<CfgExpr, _> = GROWING_TARGETS.parse();
    condition.is_ok_and(|condition| condition.matches(cfg))
}

/// Marks the protected functions, and returns those that move to another stack.
pub(super) fn mark_instances(
    instances: &mut Instances,
    mir: &Mir,
    growth: Growth,
) -> FxHashSet<NodeIndex> {
    let graph: &CallGraph = &instances.graph;
    let mut switches: FxHashSet<NodeIndex> = FxHashSet::default();
    let mut protected: Vec<(NodeIndex, Protection)> = Vec::new();
    for node in graph.node_indices() {
        let Some(origin) = instances.origin(node) else {
            continue;
        };
        if is_foreign_guard(graph[node].effect) {
            switches.extend((graph[node].effect == Some(Effect::Grows)).then_some(node));
            protected.push(match graph[node].protection {
                _ if !growth.on_target => (node, Protection::None),
                Protection::None => (node, Protection::Guard { margin: None }),
                noted => (node, noted),
            });
        } else if let Some(protection) = mir.marks.of_switch(origin) {
            // Where it has no other stack, it only enters its caller again, and is never called.
            switches.insert(node);
            protected.push((node, protection));
            let callers = graph
                .neighbors_directed(node, Incoming)
                .filter(|_| growth.with_runtime);
            protected.extend(callers.map(|caller| (caller, protection)));
        } else if growth.with_runtime && marks::is_nested_grow(&origin.name) {
            // It drops the arguments only on unwinding from calls that cannot panic.
            protected.push((node, Protection::LargeStack));
        } else if growth.with_runtime && takes_fields(origin, mir) {
            protected.extend(glue_around(instances, node).map(|glue| (glue, marks::GUARD)));
        }
    }
    for (node, protection) in protected {
        instances.graph[node].protection = protection;
    }
    switches
}

/// Whether it is a `drop` that moves the fields away before the glue comes to them.
fn takes_fields(origin: &Origin, mir: &Mir) -> bool {
    origin.name == "drop"
        && (mir.all.of(origin).iter()).any(|it| it.calls_by_name(marks::TAKES_EVERY_WAY_BACK))
}

fn glue_around(instances: &Instances, drop: NodeIndex) -> impl Iterator<Item = NodeIndex> {
    let callers = instances.graph.neighbors_directed(drop, Incoming);
    callers.filter(|&glue| instances.dropped_type(glue).is_some())
}

/// Leads the callers of guarded drop glue around its guard, to the fields that it leaves behind.
pub(super) fn add_ways_around(instances: &mut Instances) {
    let graph: &CallGraph = &instances.graph;
    let is_mark = |node: &NodeIndex| -> bool {
        (instances.origin(*node))
            .is_some_and(|it| it.crate_name == marks::RUNTIME && it.name == marks::LEAVES_BEHIND)
    };
    let mut ways: Vec<(NodeIndex, NodeIndex, Edge)> = Vec::new();
    for left in graph
        .node_indices()
        .filter(is_mark)
        .flat_map(|mark| graph.edges(mark))
    {
        for drop in graph.neighbors_directed(left.source(), Incoming) {
            let guarded = glue_around(instances, drop).filter(|&glue| graph[glue].is_guard());
            ways.extend(guarded.map(|glue| (glue, left.target(), left.weight().clone())));
        }
    }
    for (glue, left, edge) in ways {
        let copy: NodeIndex = instances.copy(glue);
        let graph: &mut CallGraph = &mut instances.graph;
        graph[copy].protection = Protection::None;
        graph.add_edge(copy, left, edge);
        let calls = graph
            .edges_directed(glue, Incoming)
            .filter(|call| !instances.dead.contains(&call.id()));
        let calls: Vec<(NodeIndex, NodeIndex, Edge)> = calls
            .map(|call| (call.source(), copy, call.weight().clone()))
            .collect();
        graph.extend_with_edges(calls);
    }
}

#[test]
fn the_growing_targets_are_those_of_the_runtime() {
    let manifest: &str = include_str!("../../../tailwise/Cargo.toml");
    assert!(manifest.contains(&format!("'cfg({GROWING_TARGETS})'")));
}
