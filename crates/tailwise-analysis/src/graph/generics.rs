//! The generic functions that nothing instantiates.
//!
//! Their MIR is instantiated here as far as the workspace's own types go: `Vec<T>`'s impl of a
//! trait leads back to `Tree` when `Tree` calls it, and nowhere when `Wrap<T>` does.

use std::collections::HashMap;

use petgraph::graph::NodeIndex;
use tailwise_program::model::types::{Shape, Type};
use tailwise_program::source::{ItemId, Site};

use super::definitions::site_at;
use super::dispatch::{Callee, Dispatch};
use super::impls::{Bindings, any_type};
use super::protection::InMir;
use super::{
    Bodies, CallGraph, Definition, DefinitionId, Edge, Growth, Home, Means, Mir, Node, Protection,
    Resolver, Role, lowered,
};
use crate::graph::{Body, Call};

/// A type that grows with each call, as in polymorphic recursion, becomes any type past this size.
const MAX_TYPE_SIZE: usize = 16;
/// Past so many instances of one body, so does every type that is made of others.
const MAX_INSTANCES: usize = 2048;

pub(super) fn add(
    graph: &mut CallGraph,
    bodies: &Bodies,
    compiled: &HashMap<DefinitionId, Vec<NodeIndex>>,
    mir: &Mir,
    growth: Growth,
    resolver: &Resolver<'_>,
) -> Vec<DefinitionId> {
    let mut walk: Walk<'_> = Walk {
        graph,
        bodies,
        resolver,
        protection: InMir {
            facts: resolver.facts,
            mir,
            growth,
        },
        growth,
        dispatch: Dispatch::new(bodies, resolver),
        closures: HashMap::new(),
        coroutines: HashMap::new(),
        holders: HashMap::new(),
        visitors: HashMap::new(),
        nodes: HashMap::new(),
        instance_counts: HashMap::new(),
        pending: Vec::new(),
        unfollowed: Vec::new(),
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
        match body.own_type() {
            Some(text) if text.starts_with("closure@") => drop(walk.closures.insert(text, index)),
            Some(_) => {
                let item: Option<ItemId> = walk.item(index);
                walk.coroutines
                    .entry((item, body.function_name()))
                    .or_default()
                    .push(index);
            }
            None => {}
        }
    }
    for (index, (_, definition)) in bodies.list.iter().enumerate() {
        if definition
            .is_some_and(|id| !compiled.contains_key(&id.template()) && !is_wrapper(id, resolver))
        {
            walk.node(index, Vec::new());
        }
    }
    while let Some((node, body, bindings)) = walk.pending.pop() {
        walk.add_calls(node, body, &bindings);
    }
    walk.unfollowed
}

/// Whether it is the closure that an attribute has wrapped a function's body in.
fn is_wrapper(id: DefinitionId, resolver: &Resolver<'_>) -> bool {
    let definition: &Definition = &resolver.definitions[id];
    matches!(definition.role, Role::Closure(function)
        if definition.line < resolver.sources.file_of(function).line_of(resolver.sources[function].head))
}

struct Walk<'a> {
    graph: &'a mut CallGraph,
    bodies: &'a Bodies,
    resolver: &'a Resolver<'a>,
    protection: InMir<'a>,
    growth: Growth,
    dispatch: Dispatch<'a>,
    /// The body of each closure, by the text of its type.
    closures: HashMap<&'a str, usize>,
    /// The bodies of the coroutines in each function.
    coroutines: HashMap<(Option<ItemId>, &'a str), Vec<usize>>,
    /// The bodies in each function that an attribute moved code into.
    holders: HashMap<&'a str, Vec<usize>>,
    /// The methods of serde's visitors in the derive of each type.
    visitors: HashMap<Option<ItemId>, Vec<usize>>,
    nodes: HashMap<(usize, Bindings), NodeIndex>,
    instance_counts: HashMap<usize, usize>,
    pending: Vec<(NodeIndex, usize, Bindings)>,
    unfollowed: Vec<DefinitionId>,
}

impl<'a> Walk<'a> {
    fn add_calls(&mut self, caller: NodeIndex, index: usize, bindings: &Bindings) {
        let body: &Body = &self.bodies.list[index].0;
        let item: Option<ItemId> = self.item(index);
        let parameters: Vec<&str> =
            item.map_or(Vec::new(), |id| self.resolver.sources.parameters(id));
        let bound = |each: &Type| -> Option<Type> {
            let name: &str = match each {
                Type::Built(Shape::Impl, _) => "impl",
                _ => each.as_parameter().filter(|name| {
                    parameters.contains(name) || bindings.iter().any(|each| each.0 == *name)
                })?,
            };
            let binding: Option<&(String, Type)> = bindings.iter().find(|each| each.0 == name);
            Some(binding.map_or(Type::Unknown, |binding| binding.1.clone()))
        };
        for call in &body.calls {
            if lowered::holds_bodies(call.callee.name()) {
                if !lowered::holds_bodies(body.function_name()) {
                    for moved in self.moved_bodies(body, call.callee.name()) {
                        self.add_edge(caller, Callee::new(moved, Vec::new()), None);
                    }
                }
                continue;
            }
            let path: Type = match call.callee.substitute(&bound) {
                Type::Built(Shape::FunctionItem, mut path) => path.pop().unwrap_or(Type::Unknown),
                other => other,
            };

            let callees: Vec<Callee> = self.dispatch.callees(&path, self.growth.with_runtime);
            let may_lead_back = |part: &&Type| {
                matches!(part, Type::Built(Shape::FunctionPointer | Shape::Dyn, _))
                    || self.dispatch.item_of(part).is_some()
            };
            if callees.is_empty() && path.flatten().iter().any(may_lead_back) {
                self.unfollowed.extend(self.bodies.list[index].1);
            }
            // Without its source, nothing tells which parameter of a callee is which.
            let is_foreign: bool = callees
                .iter()
                .all(|callee| self.item(callee.body).is_none());
            for callee in callees {
                if call.is_fallback && item.is_some() && self.item(callee.body) == item {
                    continue;
                }
                self.add_edge(caller, callee, Some(call));
            }
            if is_foreign {
                let caller: NodeIndex = match self.protection.of_closure(&path) {
                    Some(protection) => self.protected(caller, protection),
                    None => caller,
                };
                self.add_callbacks(caller, index, bindings, &path, call);
            }
        }
        if body.function_name() == "deserialize" {
            // The deserialiser, which is a parameter, calls the visitor that the derive wrote.
            for visitor in self.visitors.get(&item).cloned().unwrap_or_default() {
                self.add_edge(caller, Callee::new(visitor, bindings.clone()), None);
            }
        }
        if body.own_type().is_none() {
            for coroutine in self
                .coroutines
                .get(&(item, body.function_name()))
                .cloned()
                .unwrap_or_default()
            {
                if !body.calls.iter().any(|call| self.spawns(call, coroutine)) {
                    self.add_edge(caller, Callee::new(coroutine, bindings.clone()), None);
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
        let returned: Vec<&Type> = call.result.flatten();
        for part in path.flatten() {
            match part {
                Type::Anonymous(text) if !returned.contains(&part) => {
                    let Some(&closure) = self.closures.get(text.as_str()) else {
                        continue;
                    };
                    let is_own: bool = self.item(closure) == self.item(index);
                    let bindings: Bindings = if is_own { bindings.clone() } else { Vec::new() };
                    self.add_edge(caller, Callee::new(closure, bindings), Some(call));
                }
                Type::Built(Shape::FunctionItem, function) => {
                    let function: &Type = function.first().unwrap_or(&Type::Unknown);
                    if !returned.iter().any(|each| each.name() == function.name()) {
                        // The call that is given the function shows more than the one that runs it.
                        let names_it = |it: &&Call| {
                            it.callee
                                .flatten()
                                .iter()
                                .any(|it| it.name() == function.name())
                        };
                        let call: &Call = self.bodies.list[index]
                            .0
                            .calls
                            .iter()
                            .find(names_it)
                            .unwrap_or(call);
                        for callee in self.dispatch.callees(function, self.growth.with_runtime) {
                            self.add_edge(caller, callee, Some(call));
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn spawns(&self, call: &Call, coroutine: usize) -> bool {
        let own_type: Option<&str> = self.bodies.list[coroutine].0.own_type();
        let is_it = |each: &&Type| matches!(each, Type::Anonymous(t) if Some(&**t) == own_type);
        call.callee.name().starts_with("spawn") && call.callee.flatten().iter().any(is_it)
    }

    /// A node for the frames of `grow` or its like, which `caller` calls.
    fn protected(&mut self, caller: NodeIndex, protection: Protection) -> NodeIndex {
        let node: NodeIndex = self.graph.add_node(Node::default());
        self.graph[node].protect(protection);
        self.graph
            .add_edge(caller, node, Edge::new(None, Means::Name));
        node
    }

    fn add_edge(&mut self, caller: NodeIndex, callee: Callee, call: Option<&Call>) {
        let directory = &self.resolver.units[self.bodies.unit].directory;
        let site: Option<Site> = (call.and_then(|call| call.position.as_ref())).and_then(|at| {
            site_at(
                self.resolver.sources,
                &directory.join(&at.file),
                at.line,
                at.column,
            )
        });
        let edge: Edge = Edge {
            is_certain: callee.is_certain,
            ..Edge::new(site, callee.means)
        };
        let callee: NodeIndex = self.node(callee.body, callee.bindings);
        self.graph.add_edge(caller, callee, edge);
    }

    fn node(&mut self, body: usize, mut bindings: Bindings) -> NodeIndex {
        let is_ours = |part: &&Type| -> bool {
            matches!(
                part,
                Type::Anonymous(_) | Type::Built(Shape::FunctionItem | Shape::Dyn, _)
            ) || self.dispatch.item_of(part).is_some()
        };
        bindings.retain(|(_, bound)| bound.flatten().iter().any(is_ours));
        bindings.sort_by(|left, right| left.0.cmp(&right.0));
        bindings.dedup_by(|left, right| left.0 == right.0);
        let mut key: (usize, Bindings) = (body, bindings);
        let count: &mut usize = self.instance_counts.entry(body).or_default();
        let is_crowded: bool = *count >= MAX_INSTANCES && !self.nodes.contains_key(&key);
        for (_, bound) in &mut key.1 {
            if bound.flatten().len() > if is_crowded { 1 } else { MAX_TYPE_SIZE } {
                *bound = any_type();
            }
        }
        // Here only a function leads to its coroutines, so a guard in one of them covers them all.
        let (own, item): (&Body, Option<ItemId>) = (
            &self.bodies.list[body].0,
            self.bodies.list[body]
                .1
                .and_then(|id| self.resolver.definitions[id].item()),
        );
        let coroutines = self
            .coroutines
            .get(&(item, own.function_name()))
            .filter(|_| own.own_type().is_none());
        *self.nodes.entry(key).or_insert_with_key(|(_, bindings)| {
            *count += 1;
            // A derive may spread one method over several bodies, as that of `deep::Serialize` does.
            let is_derived = |id: &DefinitionId| {
                matches!(self.resolver.definitions[*id].role, Role::Derived(..))
            };
            let parts = (self.bodies.list[body].1.filter(is_derived).into_iter())
                .flat_map(|id| self.protection.mir.bodies(id));
            let protection: Protection = (coroutines.into_iter().flatten().chain([&body]))
                .map(|&index| &self.bodies.list[index].0)
                .chain(parts)
                .map(|body| self.protection.of_body(body))
                .find(|protection| *protection != Protection::None)
                .unwrap_or_default();
            let node: NodeIndex = self.graph.add_node(Node {
                definition: self.bodies.list[body].1,
                is_redundant: self.bodies.list[body]
                    .1
                    .is_some_and(|id| is_wrapper(id, self.resolver)),
                unit: self.bodies.unit,
                home: Home::Workspace,
                ..Node::default()
            });
            self.graph[node].protect(protection);
            self.pending.push((node, body, bindings.clone()));
            node
        })
    }

    /// The function, or the type of the derive, that a body stands in.
    fn item(&self, body: usize) -> Option<ItemId> {
        self.resolver.definitions[self.bodies.list[body].1?].item()
    }
}
