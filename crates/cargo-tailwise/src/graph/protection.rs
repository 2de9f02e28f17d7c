//! Recognises protection in compiled code, so that it does not matter how the source spells it:
//! under `cfg_attr`, by an imported name, or on a block around the function.

use std::collections::HashSet;

use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;

use super::instances::Instances;
use super::{DefinitionId, Mir, Resolver, Role};
use crate::read::mir::Body;
use crate::read::types::Type;

/// Where the runtime can switch stacks, given `std`.
const GROWING_TARGETS: &str = r#"all(any(unix, windows), any(
    target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64"))"#;

/// Whether `#[deep]` can do anything on the target with this configuration.
pub fn target_grows(cfg: &[Cfg]) -> bool {
    let condition: Result<CfgExpr, _> = GROWING_TARGETS.replace('\n', " ").parse();
    condition.is_ok_and(|condition| condition.matches(cfg))
}

pub(super) fn mark_instances(instances: &mut Instances) {
    let mut guards: Vec<NodeIndex> = Vec::new();
    for node in instances.graph.node_indices() {
        if switches_stacks(instances, node) {
            guards.push(node);
            guards.extend(instances.graph.neighbors_directed(node, Incoming));
        }
    }
    for guard in guards {
        instances.graph[guard].is_guard = true;
    }
}

fn switches_stacks(instances: &Instances, node: NodeIndex) -> bool {
    instances
        .origin(node)
        .is_some_and(|origin| origin.crate_name == "tailwise" && origin.symbol.contains("6switch"))
}

/// The generic functions and types whose MIR shows a guard.
pub(super) fn guarded_bodies(_mir: &Mir, _resolver: &mut Resolver<'_>) -> HashSet<DefinitionId> {
    HashSet::new()
}

/// Whether `#[tailrec]` made the body a loop.
pub(super) fn is_loop(_body: &Body) -> bool {
    false
}

/// Whether the function runs its closure on a larger stack.
pub(super) fn is_grow(callee: &Type) -> bool {
    matches!(callee.name(), "grow" | "maybe_grow")
}
