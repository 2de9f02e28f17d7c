//! Checks the compiler's outputs against one another.
//!
//! A reader that skips what it does not know would turn a change of format into an "all clear".
//! IR and MIR describe the same code, so each is a witness for the other.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use tailwise_program::model::types::Type;
use tailwise_program::model::{Unit, not_understood};
use tailwise_program::source::Kind;

use super::{CallGraph, DefinitionId, Mir, Resolver, Role};

/// Of the functions that a unit compiles, some are in its MIR, and some that call there call here.
pub fn confirm(graph: &CallGraph, mir: &Mir, resolver: &Resolver<'_>) -> Result<()> {
    let mut compiled: HashMap<usize, HashSet<DefinitionId>> = HashMap::new();
    let mut callers: HashSet<DefinitionId> = HashSet::new();
    for node in graph.node_indices() {
        if let Some(id) = graph[node].definition
            && matches!(resolver.definitions[id].role, Role::Function(_))
        {
            compiled
                .entry(resolver.definitions[id].unit)
                .or_default()
                .insert(id);
            callers.extend(graph.neighbors(node).next().map(|_| id));
        }
    }
    for (unit, functions) in compiled {
        let unit: &Unit = &resolver.units[unit];
        let is_plain = |id: &&DefinitionId| -> bool {
            let item = resolver.definitions[**id].item().into_iter();
            (item.flat_map(|item| resolver.sources.ancestors(item)))
                .all(|item| resolver.sources[item].kind != Kind::Macro)
        };
        let mut plain = functions.iter().filter(is_plain).peekable();
        ensure!(
            plain.peek().is_none() || plain.any(|&id| mir.bodies(id).next().is_some()),
            "{}: it has none of the compiled functions",
            not_understood(&unit.output("mir"))
        );
        // Only a call to a function with a body in the source is sure to be no intrinsic.
        let names: HashSet<&str> = functions
            .iter()
            .map(|&id| &*resolver.definitions[id].name)
            .collect();
        let calls_another = |id: &DefinitionId| -> bool {
            // The body of an `async fn` need not be compiled along with it.
            let bodies = mir.bodies(*id).filter(|body| body.own_type().is_none());
            let mut calls = bodies.flat_map(|body| &body.calls);
            calls.any(|call| {
                let root: Option<&str> = call.callee.segments().first().map(|it| &*it.name);
                matches!(call.callee, Type::Path(_))
                    && !root.is_some_and(|it| resolver.sources.is_crate(it))
                    && names.contains(call.callee.name())
            })
        };
        ensure!(
            !functions.iter().any(calls_another) || !functions.is_disjoint(&callers),
            "{}: it has none of the calls in MIR",
            not_understood(&unit.output("ll"))
        );
    }
    Ok(())
}
