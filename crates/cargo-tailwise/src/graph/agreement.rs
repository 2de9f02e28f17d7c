//! Checks the compiler's outputs against one another.
//!
//! A reader that skips what it does not know would turn a change of format into an "all clear".
//! IR, MIR and the frame sizes describe the same code, so each is a witness for the others.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

use super::{CallGraph, DefinitionId, Mir, Resolver, Role};
use crate::cargo::{Record, Unit, not_understood};
use crate::read::ir::{Function, Module};
use crate::source::Kind;

/// Functions and frames come together, and so do functions and their sources.
pub(super) fn of_module(module: &Module, record: &Record) -> Result<()> {
    let functions: &[Function] = &module.functions;
    let has_frame = |each: &Function| -> bool { record.frames.contains_key(&each.symbol) };
    let is_empty: bool = functions.is_empty() && record.frames.is_empty();
    ensure!(
        is_empty || functions.iter().any(has_frame),
        "its functions and frame sizes do not match"
    );
    let mut mangled = functions
        .iter()
        .filter(|each| each.symbol.starts_with("_R"))
        .peekable();
    ensure!(
        mangled.peek().is_none() || mangled.any(|each| each.origin.is_some()),
        "its functions have no debug info"
    );
    Ok(())
}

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
            let bodies = mir.bodies(*id).filter(|body| body.own_type.is_none());
            let mut calls = bodies.flat_map(|body| &body.calls);
            calls.any(|call| {
                call.callee
                    .as_parameter()
                    .is_some_and(|name| names.contains(name))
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
