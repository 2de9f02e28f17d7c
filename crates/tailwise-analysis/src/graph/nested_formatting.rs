//! Recursion inside `core::fmt`, over a chain that another cycle has built on its way down.
//!
//! ```text
//! fn check(path: &dyn Display) { check(&format_args!("{path}[0]")) }      each level wraps the path
//! fn fmt(&self, to: &mut Formatter) { write!(Indent(to), "{}", self.0) }  each level wraps the writer
//! ```
//!
//! Formatting the innermost one passes every wrapper, and no guard of the cycle that made them.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_program::components::{components, reached};
use tailwise_program::model::ir::Origin;
use tailwise_program::model::mir::{Code, Operand, Value};
use tailwise_program::model::types::Type;

use super::{CallGraph, Edge, Effect, Home, Means, Mir, Node};

const NESTED_ARGUMENTS: &str = "<core::fmt::Arguments as core::fmt::Display>::fmt";

pub(super) fn add(graph: &mut CallGraph, mir: &Mir, write_frame: u32) {
    let mut wrappers_of_arguments: Vec<NodeIndex> = Vec::new();
    // Each adapter's method, with the functions that wrap a writer in it.
    let mut adapters: BTreeMap<NodeIndex, Vec<NodeIndex>> = BTreeMap::new();
    for cycle in components(graph, |_| true) {
        let origins = || {
            cycle
                .iter()
                .filter_map(|&node| graph[node].origin.as_deref())
        };
        let names: FxHashSet<&str> = origins().map(|it| &*it.name).collect();
        for &node in cycle.iter().filter(|&&node| graph[node].home != Home::Std) {
            let callees = || {
                graph
                    .neighbors(node)
                    .filter_map(|it| Some((it, graph[it].origin.as_deref()?)))
            };
            if let Some(origin) = &graph[node].origin
                && callees().any(|(callee, _)| graph[callee].effect == Some(Effect::MakesArgument))
                && mir
                    .code_of(origin)
                    .any(|code| passes_arguments(code, &names))
            {
                wrappers_of_arguments.push(node);
            }
            for (callee, _) in callees().filter(|(_, it)| it.name == "write_fmt") {
                for method in writers_to_formatter(graph, callee, mir) {
                    adapters.entry(method).or_default().push(node);
                }
            }
        }
    }
    let again: Edge = Edge {
        extra_bytes: write_frame,
        ..Edge::new(None, Means::Format)
    };
    for node in wrappers_of_arguments {
        let nested: NodeIndex = graph.add_node(nested_arguments(graph[node].unit));
        graph.add_edge(node, nested, Edge::new(None, Means::Format));
        graph.add_edge(nested, nested, again.clone());
    }
    if adapters.is_empty() {
        return;
    }
    // A chain is no more certain than the cycle that builds it.
    let certain_calls = graph.filter_map(|_, _| Some(()), |_, it| it.is_certain.then_some(()));
    let certain: FxHashSet<NodeIndex> = (components(&certain_calls, |_| true).into_iter())
        .flatten()
        .collect();
    for (method, wrappers) in adapters {
        let again: Edge = Edge {
            is_certain: wrappers.iter().any(|it| certain.contains(it)),
            ..Edge::new(None, Means::Object)
        };
        graph.add_edge(method, method, again);
    }
}

/// Whether it makes an `Arguments`, and gives that, or something that holds it, to one of `callees`.
fn passes_arguments(code: &Code, callees: &FxHashSet<&str>) -> bool {
    let is_arguments = |it: &Type| it.name() == "Arguments" && it.segments().len() == 3;
    let results = code.calls().filter_map(|call| call.target.as_ref());
    let made = results
        .filter(|it| is_arguments(code.type_at(it)))
        .map(|it| it.local);
    let holders: FxHashSet<usize> = reached(made, |local| {
        let reads = move |value: &Value| match value {
            Value::Reference { place, .. } => place.local == local,
            _ => (value.operands().iter().filter_map(Operand::place)).any(|it| it.local == local),
        };
        (code.statements().filter(move |it| reads(&it.value))).map(|it| it.target.local)
    });
    let is_held = |argument: &Operand| {
        argument
            .place()
            .is_some_and(|it| holders.contains(&it.local))
    };
    (code.calls()).any(|call| {
        let callee: &Type = code.type_of(&call.callee);
        // Formatting them uses them up.
        callees.contains(callee.name())
            && !callee.is_in_std()
            && callee.name() != "write_fmt"
            && call.arguments.iter().any(is_held)
    })
}

/// The methods below `write_fmt` of a `fmt::Write` that holds a `Formatter`.
fn writers_to_formatter(graph: &CallGraph, write_fmt: NodeIndex, mir: &Mir) -> Vec<NodeIndex> {
    let is_formatter = |it: &Type| it.flatten().iter().any(|part| part.name() == "Formatter");
    let is_adapter = |&node: &NodeIndex| {
        let origin: Option<&Origin> = graph[node].origin.as_deref();
        origin.is_some_and(|origin| {
            graph[node].home != Home::Std
                && origin.name == "write_str"
                && (is_formatter(&Type::of_symbol(&origin.symbol))
                    || mir
                        .code_of(origin)
                        .flat_map(|it| &it.locals)
                        .any(|it| is_formatter(&it.of_type)))
        })
    };
    let below: FxHashSet<NodeIndex> = reached([write_fmt], |node| {
        graph
            .neighbors(node)
            .filter(move |_| graph[node].home == Home::Std)
    });
    below.into_iter().filter(is_adapter).collect()
}

/// A node for precompiled code, which has none of its own.
fn nested_arguments(unit: usize) -> Node {
    let origin: Origin = Origin {
        symbol: NESTED_ARGUMENTS.to_owned(),
        name: "fmt".to_owned(),
        crate_name: "core".to_owned(),
        module: "fmt".to_owned(),
        file: Path::new("library/core/src/fmt/mod.rs").into(),
        line: 1,
        dropped_at: None,
        is_main: false,
        takes_formatting: false,
        parameters_up_to_location: None,
        output: None,
        type_arguments: Vec::new(),
    };
    Node {
        symbol: NESTED_ARGUMENTS.into(),
        origin: Some(Rc::new(origin)),
        unit,
        ..Node::junction()
    }
}
