//! Checks the compiler's outputs against one another.
//!
//! A reader that skips what it does not know would turn a change of format into an "all clear".
//! IR and MIR describe the same code, so each is a witness for the other.

use anyhow::{Result, ensure};
use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::model::ir::Origin;
use tailwise_program::model::mir::Code;
use tailwise_program::model::types::Type;
use tailwise_program::model::{Unit, not_understood};

use super::{CallGraph, Mir, Resolver, Role};

/// Of the functions that a member compiles, some are in its MIR, and some that call there call here.
pub fn confirm(graph: &CallGraph, mir: &Mir, resolver: &Resolver<'_>) -> Result<()> {
    let mut compiled: FxHashMap<usize, Vec<(NodeIndex, &Origin)>> = FxHashMap::default();
    for node in graph.node_indices() {
        if let Some(definition) = graph[node].definition.map(|id| &resolver.definitions[id])
            && let (Role::Function(_), Some(origin)) = (&definition.role, &graph[node].origin)
        {
            compiled
                .entry(definition.unit)
                .or_default()
                .push((node, origin));
        }
    }
    for (unit, functions) in compiled {
        let unit: &Unit = &resolver.units[unit];
        ensure!(
            functions.iter().any(|it| !mir.all.of(it.1).is_empty()),
            "{}: it has none of the compiled functions",
            not_understood(&unit.output("mir"))
        );
        // Only a call to a function with a body in the source is sure to be no intrinsic.
        let names: FxHashSet<&str> = functions.iter().map(|it| &*it.1.name).collect();
        let is_own = |callee: &Type| matches!(callee, Type::Path(path) if path.len() == 1 && names.contains(callee.name()));
        ensure!(
            functions
                .iter()
                .any(|it| graph.neighbors(it.0).next().is_some())
                || !functions
                    .iter()
                    .any(|it| mir.code_of(it.1).flat_map(Code::callees).any(is_own)),
            "{}: it has none of the calls in MIR",
            not_understood(&unit.output("ir"))
        );
    }
    Ok(())
}
