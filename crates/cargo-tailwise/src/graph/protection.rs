//! Recognises protection in compiled code, so that it does not matter how the source spells it:
//! under `cfg_attr`, by an imported name, or on a block around the function.

use std::collections::HashSet;

use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;

use super::instances::Instances;
use super::{Definition, DefinitionId, Definitions, Mir, Protection, Role, lowered};
use crate::read::ir::Origin;
use crate::read::mir::Call;
use crate::read::types::Type;
use crate::source::ItemId;

/// Where the runtime can switch stacks, given `std`. A test keeps this equal to its manifest.
const GROWING_TARGETS: &str = "all(not(miri), any(\
    all(windows, any(target_arch = \"x86_64\", target_arch = \"x86\")), \
    all(target_vendor = \"apple\", any(target_arch = \"x86_64\", target_arch = \"aarch64\")), \
    all(any(target_os = \"linux\", target_os = \"android\", target_os = \"freebsd\", \
    target_os = \"netbsd\"), any(target_arch = \"x86_64\", target_arch = \"x86\", \
    target_arch = \"aarch64\", target_arch = \"arm\", target_arch = \"riscv64\", \
    target_arch = \"loongarch64\"))))";

/// The function that `#[deep]` nests in each guarded one.
const GUARD: &str = "tailwise_guard";

pub(super) const GUARDED: Protection = Protection::Guard {
    margin: Some(640 << 10),
};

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

/// Whether an attribute wrote the function, so that it is no member of its own.
pub(super) fn is_scaffolding(name: &str) -> bool {
    name == GUARD || lowered::holds_bodies(name)
}

/// Whether the function needs a node of its own even where it is inlined.
pub(super) fn may_guard(origin: &Origin) -> bool {
    matches!(&*origin.crate_name, "tailwise" | "stacker") || is_scaffolding(&origin.name)
}

pub(super) fn mark_instances(instances: &mut Instances, growth: Growth) {
    let callers = |node: NodeIndex| instances.graph.neighbors_directed(node, Incoming);
    let mut guards: Vec<NodeIndex> = Vec::new();
    for node in instances.graph.node_indices() {
        let Some(origin) = instances.origin(node) else {
            continue;
        };
        match origin.crate_name.as_str() {
            "stacker" if growth.on_target && origin.name.ends_with("grow") => guards.push(node),
            // These only enter their caller again, on another stack if there is one.
            "tailwise" if origin.file.ends_with("stack/switch.rs") => {
                guards.push(node);
                for caller in callers(node).filter(|_| growth.with_runtime) {
                    guards.push(caller);
                    // `deep::Drop` moves the fields away before the glue comes to them.
                    if instances
                        .origin(caller)
                        .is_some_and(|each| each.name == "drop")
                    {
                        let is_glue = |&glue: &NodeIndex| instances.dropped_type(glue).is_some();
                        guards.extend(callers(caller).filter(is_glue));
                    }
                }
            }
            _ => {}
        }
    }
    for guard in guards {
        let is_large: bool = growth.with_runtime
            && instances
                .origin(guard)
                .is_some_and(|it| it.crate_name == "tailwise" && it.name.starts_with("grow"));
        instances.graph[guard].protect(if is_large {
            Protection::LargeStack
        } else {
            GUARDED
        });
    }
}

/// The generic functions, derives and drop glue whose MIR shows a guard.
pub(super) fn guarded_bodies(mir: &Mir, definitions: &Definitions) -> HashSet<DefinitionId> {
    let has_call = |id: DefinitionId, is_wanted: fn(&Call) -> bool| -> bool {
        mir.bodies(id).any(|body| body.calls.iter().any(is_wanted))
    };
    let checks_room = |call: &Call| -> bool { call.callee.name() == "has_room" };
    let is_guard = |call: &Call| -> bool {
        // The runtime's `Guarded` always holds an `async` block, unlike a namesake of the user's.
        matches!(call.callee.segments(), [.., owner, _]
            if owner.name == "Guarded" && matches!(owner.arguments[..], [Type::Anonymous(_)]))
            || call.callee.name() == GUARD
    };
    let mut functions: HashSet<ItemId> = HashSet::new();
    let mut types: HashSet<ItemId> = HashSet::new();
    for (id, definition) in definitions.iter() {
        match &definition.role {
            Role::Function(item) | Role::Closure(item) if has_call(id, is_guard) => {
                functions.insert(*item);
            }
            Role::Derived(item, _) if is_drop(definition) && has_call(id, checks_room) => {
                types.insert(*item);
            }
            _ => {}
        }
    }
    let is_guarded = |(id, definition): &(DefinitionId, &Definition)| -> bool {
        match &definition.role {
            Role::Function(item) => functions.contains(item),
            Role::Derived(..) => has_call(*id, checks_room),
            Role::DropGlue(item) => types.contains(item),
            Role::Closure(_) | Role::Generated => false,
        }
    };
    definitions
        .iter()
        .filter(is_guarded)
        .map(|(id, _)| id)
        .collect()
}

fn is_drop(definition: &Definition) -> bool {
    definition.name.ends_with("::drop")
}

/// Whether a function of another crate runs its closure on a larger stack.
pub(super) fn grows_for_closure(callee: &Type, growth: Growth) -> bool {
    match callee.name() {
        "maybe_grow" => growth.on_target,
        "grow" => growth.with_runtime,
        _ => false,
    }
}

#[test]
fn the_growing_targets_are_those_of_the_runtime() {
    let manifest: &str = include_str!("../../../tailwise/Cargo.toml");
    assert!(manifest.contains(&format!("'cfg({GROWING_TARGETS})'")));
}
