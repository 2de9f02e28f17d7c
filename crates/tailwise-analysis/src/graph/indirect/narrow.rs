//! The places where far too much would fit, and where IR shows what is really there.
//!
//! Going by types alone, each boxed future would poll every other with its output, and nearly every
//! error could hold itself by way of an `io::Error`.

use std::collections::BTreeSet;

use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::model::ir::Origin;
use tailwise_program::model::mir::Code;
use tailwise_program::model::types::Type;

use super::pool::Linked;
use crate::graph::addresses::{Address, IndirectCall, Value};
use crate::graph::foreign::is_std;
use crate::graph::instances::Instances;
use crate::graph::{Edge, Effect, Mir};

type Objects = BTreeSet<Address>;

pub(super) fn objects(instances: &mut Instances, linked: &Linked, mir: &Mir) {
    let mut calls: FxHashMap<NodeIndex, Vec<usize>> = FxHashMap::default();
    for (index, call) in instances.addresses.calls.iter().enumerate() {
        calls.entry(call.host).or_default().push(index);
    }
    let view: View<'_> = View { instances, linked };
    let mut narrowed: Vec<(EdgeIndex, Objects, bool)> = Vec::new();
    for node in instances
        .graph
        .node_indices()
        .filter(|node| instances.signatures.contains_key(node))
    {
        let found = view.awaits(node, mir).into_iter();
        narrowed.extend(found.map(|(edge, objects)| (edge, objects, true)));
    }
    narrowed.extend(
        view.io_errors()
            .into_iter()
            .map(|(edge, objects)| (edge, objects, false)),
    );
    let mut copies: FxHashMap<(NodeIndex, Objects), Option<NodeIndex>> = FxHashMap::default();
    for (edge, objects, is_certain) in narrowed {
        let (caller, callee): (NodeIndex, NodeIndex) = instances.ends(edge);
        let copy: Option<NodeIndex> =
            *(copies.entry((callee, objects))).or_insert_with_key(|(_, objects)| {
                copy_for(instances, &calls, callee, objects, is_certain)
            });
        if let Some(copy) = copy
            && instances.dead.insert(edge)
        {
            instances
                .graph
                .add_edge(caller, copy, instances.graph[edge].clone());
        }
    }
}

/// A copy of `start`, and of the glue below it, whose call on an object leads to `objects` only.
fn copy_for(
    instances: &mut Instances,
    calls: &FxHashMap<NodeIndex, Vec<usize>>,
    start: NodeIndex,
    objects: &Objects,
    is_certain: bool,
) -> Option<NodeIndex> {
    let mut way: Vec<EdgeIndex> = Vec::new();
    let mut last: NodeIndex = start;
    while !calls.contains_key(&last) {
        let inner = instances
            .graph
            .edges(last)
            .find(|edge| instances.dropped_type(edge.target()).is_some())?;
        way.push(Some(inner.id()).filter(|edge| !way.contains(edge))?);
        last = inner.target();
    }
    let (first, caller): (NodeIndex, NodeIndex) = instances.copy_chain(start, way);
    for &index in &calls[&last] {
        let call: &IndirectCall = &instances.addresses.calls[index];
        for target in objects
            .iter()
            .filter_map(|&object| instances.addresses.target(object, call.slot))
        {
            instances.graph.add_edge(
                caller,
                target,
                Edge {
                    is_certain,
                    ..call.edge.clone()
                },
            );
        }
    }
    Some(first)
}

/// Whether a coroutine keeps a `dyn Future` across an `await` in a variable of the user's.
fn holds_future(code: &Code) -> bool {
    let is_future = |part: &Type| part.as_object().is_some_and(|it| it.name() == "Future");
    let named = (code.variables.iter())
        .filter(|it| it.name != "__awaitee" && it.place.as_local().is_none());
    named
        .flat_map(|it| code.type_at(&it.place).flatten())
        .any(is_future)
}

struct View<'a> {
    instances: &'a Instances,
    linked: &'a Linked,
}

impl View<'_> {
    /// The polls and drops of the boxed futures that a coroutine awaits as soon as they are made.
    fn awaits(&self, coroutine: NodeIndex, mir: &Mir) -> Vec<(EdgeIndex, Objects)> {
        let Some(origin) = self
            .instances
            .origin(coroutine)
            .filter(|it| it.name.starts_with("{async"))
        else {
            return Vec::new();
        };
        // For each type of future, what is awaited, and how many more awaits than polls there are.
        let mut awaited: FxHashMap<Type, (Vec<Value>, isize)> = FxHashMap::default();
        for (edge, future) in self.calls(coroutine, "into_future") {
            let passes = self
                .instances
                .addresses
                .passes_of(edge)
                .iter()
                .filter(|pass| pass.position == 1);
            let mut values: Vec<Value> = passes.filter_map(|pass| pass.value).collect();
            values.extend(values.is_empty().then_some(Value::Unknown));
            let entry: &mut (Vec<Value>, isize) = awaited.entry(future).or_default();
            entry.0.extend(values);
            entry.1 += 1;
        }
        if awaited.is_empty() {
            return Vec::new();
        }
        let mut uses: Vec<(EdgeIndex, Type)> = self.calls(coroutine, "poll");
        for (_, future) in &uses {
            awaited.entry(future.clone()).or_default().1 -= 1;
        }
        if !mir.code_of(origin).any(holds_future) {
            for host in self
                .instances
                .glue_of
                .get(&coroutine)
                .into_iter()
                .flatten()
                .chain([&coroutine])
            {
                uses.extend(self.calls(*host, "drop_"));
            }
        }
        let objects: FxHashMap<Type, Objects> = (awaited.into_iter())
            .filter(|(_, (_, surplus))| *surplus >= 0)
            .filter_map(|(future, (values, _))| Some((future, self.resolve(values)?)))
            .collect();
        uses.into_iter()
            .filter_map(|(edge, future)| Some((edge, objects.get(&future)?.clone())))
            .collect()
    }

    /// The calls of std's functions whose name starts so, on a `Pin<Box<dyn Future>>`, with that type.
    fn calls(&self, caller: NodeIndex, name: &str) -> Vec<(EdgeIndex, Type)> {
        let on_future = |callee: NodeIndex| -> Option<Type> {
            let origin: &Origin = self
                .instances
                .origin(callee)
                .filter(|it| is_std(it) && it.name.starts_with(name))?;
            let future: Type = (self.instances.dropped_type(callee))
                .or_else(|| Some(Type::of_symbol(&origin.symbol).as_trait_item()?.0.clone()))?;
            let boxed: &Type = future
                .arguments()
                .first()
                .filter(|_| future.name() == "Pin")?;
            boxed.arguments().first()?.as_object()?;
            Some(future)
        };
        let edges = self.instances.graph.edges(caller);
        edges
            .filter_map(|edge| Some((edge.id(), on_future(edge.target())?)))
            .collect()
    }

    /// The drop of the box in an `io::Error`, which holds what `Error::new` or `Error::other` made.
    fn io_errors(&self) -> Vec<(EdgeIndex, Objects)> {
        let graph = &self.instances.graph;
        let mut values: Vec<Value> = Vec::new();
        let mut drops: Vec<EdgeIndex> = Vec::new();
        for node in graph
            .node_indices()
            .filter(|it| self.linked.reached.contains(it))
        {
            // A message holds no other error.
            let is_text = |it: &Type| it.name() == "String" || it.to_string() == "&str";
            if graph[node].effect == Some(Effect::DropsIoError) {
                drops.extend(graph.edges(node).map(|edge| edge.id()));
            } else if graph[node].effect == Some(Effect::MakesIoError)
                && !Type::of_symbol(&graph[node].symbol)
                    .arguments()
                    .iter()
                    .any(is_text)
            {
                let converts = |callee: &NodeIndex| {
                    self.instances
                        .origin(*callee)
                        .is_some_and(|it| it.name == "into")
                };
                values.push(
                    graph
                        .neighbors(node)
                        .find(converts)
                        .map_or(Value::Unknown, Value::ResultOf),
                );
            }
        }
        let objects: Option<Objects> = self.resolve(values);
        drops
            .into_iter()
            .filter_map(|edge| Some((edge, objects.clone()?)))
            .collect()
    }

    /// The vtables that `values` can be, if they are all known.
    fn resolve(&self, mut values: Vec<Value>) -> Option<Objects> {
        let mut objects: Objects = Objects::new();
        let mut seen: FxHashSet<Value> = FxHashSet::default();
        while let Some(value) = values.pop() {
            match value {
                _ if !seen.insert(value) => {}
                Value::Address(address) => drop(objects.insert(address)),
                Value::ResultOf(function) => {
                    values.extend(self.instances.addresses.returns.get(&function)?)
                }
                Value::ResultOfCall(index) => {
                    values.extend(self.targets(index)?.into_iter().map(Value::ResultOf));
                }
                Value::Parameter(_) | Value::Unknown => return None,
            }
        }
        Some(objects)
    }

    fn targets(&self, index: usize) -> Option<Vec<NodeIndex>> {
        let call: &IndirectCall = &self.instances.addresses.calls[index];
        if call
            .values
            .iter()
            .any(|value| matches!(value, Value::Address(_) | Value::Parameter(_)))
        {
            return None;
        }
        Some(
            self.instances
                .graph
                .neighbors(*self.linked.hubs.get(&index)?)
                .collect(),
        )
    }
}
