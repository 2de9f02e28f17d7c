//! The generic functions that nothing instantiates.
//!
//! Their MIR is instantiated here as far as the workspace's own types go: `Vec<T>`'s impl of a
//! trait leads back to `Tree` when `Tree` calls it, and nowhere when `Wrap<T>` does.

use std::collections::{HashMap, HashSet};

use petgraph::graph::NodeIndex;

use super::dispatch::{Bindings, Callee, Dispatch};
use super::{
    Bodies, CallGraph, DefinitionId, Edge, Growth, Home, Node, Resolver, Role, lowered, protection,
};
use crate::read::mir::{Body, Call};
use crate::read::types::{Shape, Type};
use crate::source::{Item, ItemId, Site};

/// Types that grow with each call, as in polymorphic recursion, are given up at this size.
const MAX_TYPE_SIZE: usize = 16;
/// Further instances of a body share the one without bindings.
const MAX_INSTANCES: usize = 64;

pub(super) fn add(
    graph: &mut CallGraph,
    bodies: &Bodies,
    compiled: &HashSet<DefinitionId>,
    growth: Growth,
    resolver: &Resolver<'_>,
) {
    let mut walk: Walk<'_> = Walk {
        graph,
        bodies,
        resolver,
        growth,
        dispatch: Dispatch::new(bodies, resolver),
        closures: HashMap::new(),
        coroutines: HashMap::new(),
        holders: HashMap::new(),
        visitors: HashMap::new(),
        nodes: HashMap::new(),
        instance_counts: HashMap::new(),
        pending: Vec::new(),
    };
    for (index, (body, definition)) in bodies.list.iter().enumerate() {
        if lowered::holds_bodies(body.function_name()) {
            walk.holders
                .entry(body.function_name())
                .or_default()
                .push(index);
        }
        if let Some(Role::Derived(item, _)) = definition.map(|id| &resolver.definitions[id].role)
            && body.function_name().starts_with("visit_")
        {
            walk.visitors.entry(Some(*item)).or_default().push(index);
        }
        match &body.own_type {
            Some(text) if text.starts_with("closure@") => drop(walk.closures.insert(text, index)),
            Some(_) => {
                let item: Option<ItemId> = walk.item(index);
                walk.coroutines.entry(item).or_default().push(index);
            }
            None => {}
        }
        if definition.is_some_and(|id| !compiled.contains(&id)) {
            walk.node(index, Vec::new());
        }
    }
    while let Some((node, body, bindings)) = walk.pending.pop() {
        walk.add_calls(node, body, &bindings);
    }
}

struct Walk<'a> {
    graph: &'a mut CallGraph,
    bodies: &'a Bodies,
    resolver: &'a Resolver<'a>,
    growth: Growth,
    dispatch: Dispatch<'a>,
    /// The body of each closure, by the text of its type.
    closures: HashMap<&'a str, usize>,
    /// The bodies of the coroutines in each function.
    coroutines: HashMap<Option<ItemId>, Vec<usize>>,
    /// The bodies in each function that an attribute moved code into.
    holders: HashMap<&'a str, Vec<usize>>,
    /// The methods of serde's visitors in the derive of each type.
    visitors: HashMap<Option<ItemId>, Vec<usize>>,
    nodes: HashMap<(usize, Bindings), NodeIndex>,
    instance_counts: HashMap<usize, usize>,
    pending: Vec<(NodeIndex, usize, Bindings)>,
}

impl Walk<'_> {
    fn add_calls(&mut self, caller: NodeIndex, index: usize, bindings: &Bindings) {
        let body: &Body = &self.bodies.list[index].0;
        let item: Option<ItemId> = self.item(index);
        let parameters: Vec<&str> =
            item.map_or(Vec::new(), |id| self.resolver.sources.parameters(id));
        let bound = |each: &Type| -> Option<Type> {
            let name: &str = match each {
                Type::Built(Shape::Impl, _) => "impl",
                _ => each
                    .as_parameter()
                    .filter(|name| parameters.contains(name))?,
            };
            let binding: Option<&(String, Type)> = bindings.iter().find(|each| each.0 == name);
            Some(binding.map_or(Type::Unknown, |binding| binding.1.clone()))
        };
        for call in body.calls.iter().filter(|call| !call.is_fallback) {
            if lowered::holds_bodies(call.callee.name()) {
                if !lowered::holds_bodies(body.function_name()) {
                    for moved in self.moved_bodies(body, call.callee.name()) {
                        self.add_edge(caller, index, Callee::new(moved, Vec::new()), "");
                    }
                }
                continue;
            }
            let path: Type = match call.callee.substitute(&bound) {
                Type::Built(Shape::FunctionItem, mut path) => path.pop().unwrap_or(Type::Unknown),
                other => other,
            };

            let callees: Vec<Callee> = self.dispatch.callees(&path, self.growth.with_runtime);
            let is_foreign: bool = callees.is_empty();
            for callee in callees {
                self.add_edge(caller, index, callee, path.name());
            }
            if is_foreign && !protection::grows_for_closure(&path, self.growth) {
                self.add_callbacks(caller, index, bindings, &path, call);
            }
        }
        if body.function_name() == "deserialize" {
            // The deserialiser, which is a parameter, calls the visitor that the derive wrote.
            for visitor in self.visitors.get(&item).cloned().unwrap_or_default() {
                self.add_edge(caller, index, Callee::new(visitor, bindings.clone()), "");
            }
        }
        if body.own_type.is_none() && item.is_some() {
            for coroutine in self.coroutines.get(&item).cloned().unwrap_or_default() {
                if !body.calls.iter().any(|call| self.spawns(call, coroutine)) {
                    self.add_edge(
                        caller,
                        index,
                        Callee::new(coroutine, bindings.clone()),
                        "async",
                    );
                }
            }
        }
    }

    /// The bodies that run when `entry` calls `holder`, a function that an attribute wrote.
    fn moved_bodies(&self, entry: &Body, holder: &str) -> Vec<usize> {
        let body = |index: usize| -> &Body { &self.bodies.list[index].0 };
        let mut found: Vec<usize> = Vec::new();
        let mut holders: Vec<&str> = vec![holder];
        while let Some(name) = holders.pop() {
            let mut named: Vec<usize> = self.holders.get(name).cloned().unwrap_or_default();
            if named
                .iter()
                .any(|&index| body(index).in_impl == entry.in_impl)
            {
                named.retain(|&index| body(index).in_impl == entry.in_impl);
            }
            named.retain(|index| !found.contains(index));
            let calls = named.iter().flat_map(|&index| &body(index).calls);
            holders.extend(calls.map(|call| call.callee.name()));
            found.extend(named);
        }
        found
    }

    /// A foreign function is taken to call each closure that it is given and does not return.
    fn add_callbacks(
        &mut self,
        caller: NodeIndex,
        index: usize,
        bindings: &Bindings,
        path: &Type,
        call: &Call,
    ) {
        let name: &str = path.name();
        if name.starts_with("spawn") || ["drop", "forget", "size_of", "push"].contains(&name) {
            return;
        }
        let returned: Vec<&Type> = call.result.iter().flat_map(Type::flatten).collect();
        for part in path.flatten() {
            match part {
                Type::Anonymous(text) if !returned.contains(&part) => {
                    let Some(&closure) = self.closures.get(text.as_str()) else {
                        continue;
                    };
                    let is_own: bool = self.item(closure) == self.item(index);
                    let bindings: Bindings = if is_own { bindings.clone() } else { Vec::new() };
                    self.add_edge(caller, index, Callee::new(closure, bindings), name);
                }
                Type::Built(Shape::FunctionItem, function) => {
                    let function: &Type = function.first().unwrap_or(&Type::Unknown);
                    if !returned.iter().any(|each| each.name() == function.name()) {
                        for callee in self.dispatch.callees(function, self.growth.with_runtime) {
                            self.add_edge(caller, index, callee, function.name());
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn spawns(&self, call: &Call, coroutine: usize) -> bool {
        let own_type: &Option<String> = &self.bodies.list[coroutine].0.own_type;
        let is_it =
            |each: &&Type| matches!(each, Type::Anonymous(t) if Some(t) == own_type.as_ref());
        call.callee.name().starts_with("spawn") && call.callee.flatten().iter().any(is_it)
    }

    fn add_edge(&mut self, caller: NodeIndex, index: usize, callee: Callee, word: &str) {
        let edge: Edge = Edge {
            is_certain: callee.is_certain,
            ..Edge::new(self.site(index, word), callee.means)
        };
        let callee: NodeIndex = self.node(callee.body, callee.bindings);
        self.graph.add_edge(caller, callee, edge);
    }

    /// MIR has no spans, so the call is found by its name.
    fn site(&self, index: usize, word: &str) -> Option<Site> {
        let definition: DefinitionId = self.bodies.list[index].1?;
        let (Role::Function(id) | Role::Closure(id)) = self.resolver.definitions[definition].role
        else {
            return None;
        };
        let item: &Item = &self.resolver.sources[id];
        let is_format: bool = word.starts_with("new_d");
        let is_call = |each: &str| -> bool {
            each == word || is_format && ["write", "writeln", "format"].contains(&each)
        };
        Some(Site {
            file: item.file,
            bytes: item.find_word(is_call)?,
        })
    }

    fn node(&mut self, body: usize, mut bindings: Bindings) -> NodeIndex {
        bindings.retain(|(_, bound)| {
            let parts: Vec<&Type> = bound.flatten();
            let is_ours = |part: &&Type| -> bool {
                matches!(
                    part,
                    Type::Anonymous(_) | Type::Built(Shape::FunctionItem | Shape::Dyn, _)
                ) || self.dispatch.item_of(part).is_some()
            };
            parts.len() <= MAX_TYPE_SIZE && parts.iter().any(is_ours)
        });
        bindings.sort_by(|left, right| left.0.cmp(&right.0));
        bindings.dedup_by(|left, right| left.0 == right.0);
        let mut key: (usize, Bindings) = (body, bindings);
        let count: &mut usize = self.instance_counts.entry(body).or_default();
        if *count >= MAX_INSTANCES && !self.nodes.contains_key(&key) {
            key.1.clear();
        }
        *self.nodes.entry(key).or_insert_with_key(|(_, bindings)| {
            *count += 1;
            let node: NodeIndex = self.graph.add_node(Node {
                definition: self.bodies.list[body].1,
                home: Home::Workspace,
                ..Node::default()
            });
            self.pending.push((node, body, bindings.clone()));
            node
        })
    }

    /// The function, or the type of the derive, that a body stands in.
    fn item(&self, body: usize) -> Option<ItemId> {
        self.resolver.definitions[self.bodies.list[body].1?].item()
    }
}
