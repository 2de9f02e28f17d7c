//! The call graph: from the compiler's output to who calls whom.
//!
//! - `instances`: the compiled functions and their direct calls, from IR.
//! - `indirect`: the calls through vtables and pointers.
//! - `generics`: the generic functions that nothing instantiates, from MIR.
//! - `ownership`: the drop of such generic types, from their definitions.
//! - `protection`: the guards that move to a larger stack.
//! - `lowered`: the calls that loops and heap continuations leave behind.

mod agreement;
mod bodies;
mod definitions;
mod dispatch;
mod formatting;
mod generics;
mod indirect;
mod instances;
mod libraries;
mod lowered;
mod ownership;
mod protection;
mod resolver;

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Context, Result};
use petgraph::graph::DiGraph;

use crate::cargo::{Record, Unit, not_understood};
use crate::read::ir::{self, Module};
use crate::source::Site;
pub use agreement::confirm;
use bodies::Bodies;
pub use bodies::Mir;
pub use definitions::{Definition, DefinitionId, Definitions, Role};
use instances::Instances;
pub use ownership::types_with_destructors;
pub use protection::{Growth, target_grows};
pub use resolver::Resolver;

pub type CallGraph = DiGraph<Node, Edge>;

/// A compiled function, a function that was inlined into one, or a generic body.
#[derive(Debug, Default)]
pub struct Node {
    /// The mangled name. A generic body has none.
    pub symbol: Rc<str>,
    /// Its source, if that is the workspace's.
    pub definition: Option<DefinitionId>,
    pub home: Home,
    /// The bytes of stack that a call to it takes.
    pub frame: Option<u32>,
    /// Whether it moves to a larger stack when this one runs low.
    pub is_guard: bool,
    /// Whether it only stands in for code that was also compiled, and that tells more.
    pub is_redundant: bool,
}

/// Whose code a function is. Drop glue is std's, whichever type it drops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Home {
    #[default]
    Std,
    Dependency,
    Workspace,
}

#[derive(Clone, Debug)]
pub struct Edge {
    /// The place of the call, if it is in the workspace.
    pub site: Option<Site>,
    pub means: Means,
    /// Whether the call can really lead there, or only seems to fit.
    pub is_certain: bool,
    /// The frames between caller and callee that no node stands for.
    pub extra_bytes: u32,
}

/// How a call finds its callee, from plain to obscure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Means {
    Name,
    Format,
    Object,
    Pointer,
}

impl Edge {
    fn new(site: Option<Site>, means: Means) -> Self {
        Self {
            site,
            means,
            is_certain: means != Means::Pointer,
            extra_bytes: 0,
        }
    }
}

/// The graph of the functions that were compiled for `units`.
pub fn of_instances(
    units: &[Unit],
    mir: &Mir,
    growth: Growth,
    resolver: &mut Resolver<'_>,
) -> Result<CallGraph> {
    let mut instances: Instances = Instances::default();
    for unit in units {
        let module: Module = unit.read("ll", ir::read)?;
        let record: Record = unit.record()?;
        agreement::of_module(&module, &record)
            .with_context(|| not_understood(&unit.output("ll")))?;
        instances.add(module, &record, unit.package.is_some(), resolver);
    }
    indirect::link(&mut instances, mir, resolver);
    protection::mark_instances(&mut instances, growth);
    lowered::prune(&mut instances, mir, resolver);
    Ok(instances.graph)
}

/// Adds the generic functions and types that have no instance in `graph`.
pub fn add_generics(graph: &mut CallGraph, mir: &Mir, growth: Growth, resolver: &mut Resolver<'_>) {
    let compiled: HashSet<DefinitionId> =
        (graph.node_weights().filter_map(|node| node.definition)).collect();

    let first: usize = graph.node_count();
    for bodies in &mir.units {
        generics::add(graph, bodies, &compiled, growth, resolver);
    }
    ownership::add(graph, growth.with_runtime, resolver);
    let guarded: HashSet<DefinitionId> = protection::guarded_bodies(mir, resolver.definitions);
    for node in graph.node_weights_mut().skip(first) {
        node.is_guard = node.definition.is_some_and(|id| {
            growth.with_runtime && guarded.contains(&id)
                || mir.bodies(id).any(lowered::is_async_loop)
        });
        node.is_redundant |= node.definition.is_none_or(|id| compiled.contains(&id));
    }
}
