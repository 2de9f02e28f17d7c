//! The calls through vtables and function pointers.

use std::collections::{HashMap, HashSet};

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::instances::{IndirectCall, Instances, Vtable};
use super::{CallGraph, DefinitionId, Edge, Home, Means, Mir, Resolver};
use crate::read::types::{Shape, Type};

/// How many calls lie at most between making a callback or a future and calling it.
const NEARBY: usize = 3;

type NewEdge = (NodeIndex, NodeIndex, Edge);

pub(super) fn link(instances: &mut Instances, mir: &Mir, resolver: &Resolver<'_>) {
    let edges: Vec<NewEdge> = Linker::new(instances, mir, resolver).calls();
    instances.graph.extend_with_edges(edges);
    // These follow the edges above: a method of a trait object often makes the future.
    let edges: Vec<NewEdge> = polls(instances);
    instances.graph.extend_with_edges(edges);
    for (glue, closure) in closure_drops(instances) {
        instances.graph[glue].definition = instances.graph[closure].definition;
    }
}

struct Linker<'a> {
    instances: &'a Instances,
    mir: &'a Mir,
    resolver: &'a Resolver<'a>,
    /// The methods of the workspace's traits, with their symbols' types, by the trait's name.
    methods: HashMap<String, Vec<(Type, NodeIndex)>>,
    /// The drop glue of the workspace's types.
    drop_glue: HashMap<Type, Vec<NodeIndex>>,
    /// For each function of a dependency, the callbacks that the workspace may have handed to it.
    callbacks: HashMap<NodeIndex, Vec<(Option<u32>, NodeIndex)>>,
}

impl<'a> Linker<'a> {
    fn new(instances: &'a Instances, mir: &'a Mir, resolver: &'a Resolver<'a>) -> Self {
        let mut linker: Self = Self {
            instances,
            mir,
            resolver,
            methods: HashMap::new(),
            drop_glue: HashMap::new(),
            callbacks: HashMap::new(),
        };
        let graph: &CallGraph = &instances.graph;
        for node in graph.node_indices() {
            if graph[node].definition.is_none() || !instances.functions.contains_key(&node) {
                continue;
            }
            if let Some(dropped) = instances.dropped_type(node) {
                linker.drop_glue.entry(dropped).or_default().push(node);
                continue;
            }
            let symbol: Type = Type::of_symbol(&graph[node].symbol);
            // The impl for `Box<dyn Trait>` only forwards, unless a vtable shows otherwise.
            if let Some((owner, of_trait)) = symbol.as_trait_item()
                && linker.is_ours(of_trait)
                && !forwards_to(owner, of_trait)
            {
                let name: String = of_trait.name().to_owned();
                linker.methods.entry(name).or_default().push((symbol, node));
            }
        }
        let objects = instances.vtables.iter().flat_map(|vtable| {
            let methods = vtable.entries.iter().filter(|(slot, _)| *slot > 0);
            methods
                .flat_map(|&(slot, to)| vtable.makers.iter().map(move |&by| (by, Some(slot), to)))
        });
        let pointers = (instances.addresses.iter()).filter_map(|&(to, by)| Some((by?, None, to)));
        for (maker, slot, callback) in objects.chain(pointers) {
            if graph[maker].home == Home::Workspace {
                for node in nearby(graph, maker, |node| graph[node].home == Home::Dependency) {
                    linker
                        .callbacks
                        .entry(node)
                        .or_default()
                        .push((slot, callback));
                }
            }
        }
        linker
    }

    fn calls(&self) -> Vec<NewEdge> {
        let mut edges: Vec<NewEdge> = Vec::new();
        for call in &self.instances.indirect_calls {
            let (means, mut targets): (Means, Vec<(NodeIndex, bool)>) = match call.slot {
                Some(slot) => (Means::Object, self.object_targets(call, slot)),
                None => (Means::Pointer, self.pointer_targets(call)),
            };
            if self.instances.graph[call.caller].home == Home::Dependency {
                let handed = self.callbacks.get(&call.caller).into_iter().flatten();
                targets.extend(
                    handed
                        .filter(|each| each.0 == call.slot)
                        .map(|each| (each.1, false)),
                );
            }
            targets.sort_by_key(|&(target, is_certain)| (target, !is_certain));
            targets.dedup_by_key(|(target, _)| *target);
            for (target, is_certain) in targets {
                if self
                    .instances
                    .functions
                    .get(&target)
                    .is_some_and(|f| f.1 == call.signature)
                {
                    let edge: Edge = Edge {
                        is_certain,
                        ..Edge::new(call.site.clone(), means)
                    };
                    edges.push((call.caller, target, edge));
                }
            }
        }
        edges
    }

    /// Each function that the call could reach, and whether that is certain.
    fn object_targets(&self, call: &IndirectCall, slot: u32) -> Vec<(NodeIndex, bool)> {
        let symbol: Type = Type::of_symbol(&call.origin.symbol);
        let mut objects: Vec<&Type> = symbol
            .flatten()
            .into_iter()
            .filter_map(Type::as_object)
            .collect();
        // Nearly every error type holds an `io::Error`, which can hold any error. None nests so.
        if slot == 0
            && objects
                .first()
                .is_some_and(|object| object.name() == "Error")
        {
            return Vec::new();
        }
        let is_for_object: bool = !objects.is_empty();
        let mut targets: Vec<(NodeIndex, bool)> = Vec::new();
        for callee in self.callees(call) {
            let Some((owner, of_trait)) = callee.as_trait_item() else {
                continue;
            };
            objects.extend(owner.as_object());
            if owner.as_object().is_some() || is_for_object && owner.as_parameter().is_some() {
                let methods = self
                    .methods_of(of_trait)
                    .filter(|m| m.0.name() == callee.name());
                targets.extend(methods.map(|method| (method.1, true)));
            }
        }
        if slot == 0 {
            let methods = objects
                .iter()
                .take(1)
                .flat_map(|object| self.methods_of(object));
            let owners = methods.filter_map(|method| Some(method.0.as_trait_item()?.0));
            let glue = owners
                .filter_map(|owner| self.drop_glue.get(owner))
                .flatten();
            targets.extend(glue.map(|&glue| (glue, true)));
        }
        for vtable in self
            .instances
            .vtables
            .iter()
            .filter(|each| !each.makers.is_empty())
        {
            let of_trait: &Type = &vtable.of_trait;
            let is_called: bool = match objects.as_slice() {
                // A dependency's own code names no trait here, but it mostly calls its own.
                [] => {
                    let home: Option<&str> = of_trait.segments().first().map(|root| &*root.name);
                    self.instances.graph[call.caller].home == Home::Dependency
                        && home == Some(&call.origin.crate_name)
                }
                objects => objects.iter().any(|object| is_same_trait(object, of_trait)),
            };
            if is_called && of_trait.name() != "Future" {
                targets.extend(entry(vtable, slot).map(|to| (to, self.is_ours(of_trait))));
            }
        }
        targets
    }

    fn pointer_targets(&self, call: &IndirectCall) -> Vec<(NodeIndex, bool)> {
        let graph: &CallGraph = &self.instances.graph;
        let is_pointer = |each: &&Type| matches!(each, Type::Built(Shape::FunctionPointer, _));
        // std calls a pointer for its user only as the `Fn` that the pointer is.
        let shim: Type = match call.origin.name.starts_with("call") {
            true => Type::of_symbol(&call.origin.symbol),
            false => Type::Unknown,
        };
        let pointers: Vec<&Type> = (self.callees(call))
            .chain(shim.as_trait_item().map(|(owner, _)| owner))
            .filter(is_pointer)
            .collect();
        if pointers.is_empty() && graph[call.caller].home != Home::Workspace {
            return Vec::new();
        }
        let fits = |target: NodeIndex| -> bool {
            let Some(id) = graph[target].definition.filter(|_| !pointers.is_empty()) else {
                return true;
            };
            let parameters: Vec<&str> = ([Some(id), graph[call.caller].definition].into_iter())
                .filter_map(|id| self.resolver.definitions[id?].item())
                .flat_map(|item| self.resolver.sources.parameters(item))
                .collect();
            let is_open = |name: &str| -> bool { parameters.contains(&name) };
            let mut bodies = self.mir.bodies(id).peekable();
            bodies.peek().is_none()
                || bodies.any(|body| {
                    pointers
                        .iter()
                        .any(|p| p.resembles(&body.pointer_type, is_open))
                })
        };
        (self.instances.addresses.iter())
            .filter(|(to, _)| {
                self.instances
                    .functions
                    .get(to)
                    .is_some_and(|f| f.1 == call.signature)
            })
            .filter(|(to, _)| fits(*to))
            .map(|(to, _)| (*to, false))
            .collect()
    }

    /// What MIR says that the caller calls.
    fn callees(&self, call: &IndirectCall) -> impl Iterator<Item = &'a Type> + use<'a> {
        let definition: Option<DefinitionId> = self.instances.graph[call.caller].definition;
        let mir: &'a Mir = self.mir;
        (definition.into_iter().flat_map(|id| mir.bodies(id)))
            .flat_map(|body| &body.calls)
            .map(|call| &call.callee)
    }

    fn methods_of(&self, of_trait: &Type) -> impl Iterator<Item = &(Type, NodeIndex)> {
        (self.methods.get(of_trait.name()).into_iter().flatten()).filter(move |(method, _)| {
            (method.as_trait_item()).is_some_and(|(_, own)| is_same_trait(of_trait, own))
        })
    }

    fn is_ours(&self, of_trait: &Type) -> bool {
        let root: Option<&String> = of_trait.segments().first().map(|root| &root.name);
        (self.resolver.units.iter()).any(|u| u.package.is_some() && Some(&u.crate_name) == root)
    }
}

/// Links each `await` of a `dyn Future` to the futures that are made close by.
///
/// Going by the trait alone, every boxed future of a program would poll every other.
fn polls(instances: &Instances) -> Vec<NewEdge> {
    let graph: &CallGraph = &instances.graph;
    let mut made_by: HashMap<NodeIndex, Vec<&Vtable>> = HashMap::new();
    for vtable in instances
        .vtables
        .iter()
        .filter(|each| each.of_trait.name() == "Future")
    {
        for &maker in &vtable.makers {
            made_by.entry(maker).or_default().push(vtable);
        }
    }
    let mut edges: Vec<NewEdge> = Vec::new();
    for call in instances
        .indirect_calls
        .iter()
        .filter(|call| call.origin.name == "poll")
    {
        let Some(slot) = call.slot else {
            continue;
        };
        for awaiting in graph.edges_directed(call.caller, Incoming) {
            if graph[awaiting.source()].home != Home::Workspace {
                continue;
            }
            let is_plain = |node: NodeIndex| -> bool {
                graph[node].home != Home::Std
                    && instances
                        .origin(node)
                        .is_some_and(|o| !o.name.starts_with("{async"))
            };
            let mut makers: Vec<NodeIndex> = nearby(graph, awaiting.source(), is_plain);
            makers.push(awaiting.source());
            for vtable in makers
                .iter()
                .filter_map(|maker| made_by.get(maker))
                .flatten()
            {
                let edge: Edge = Edge {
                    extra_bytes: graph[call.caller].frame.unwrap_or(0),
                    ..Edge::new(awaiting.weight().site.clone(), Means::Object)
                };
                edges.extend(entry(vtable, slot).map(|poll| (awaiting.source(), poll, edge)));
            }
        }
    }
    edges
}

/// Pairs the drop glue of each boxed closure with the closure, whose captures it drops.
fn closure_drops(instances: &Instances) -> Vec<(NodeIndex, NodeIndex)> {
    let closures = instances
        .vtables
        .iter()
        .filter(|each| each.of_trait.name().starts_with("Fn"));
    let pair = |vtable: &Vtable| -> Option<(NodeIndex, NodeIndex)> {
        let (glue, closure): (NodeIndex, NodeIndex) = (entry(vtable, 0)?, vtable.entries.last()?.1);
        let mut bodies = std::iter::once(closure).chain(instances.graph.neighbors(closure));
        let body: NodeIndex = bodies.find(|&node| instances.graph[node].home == Home::Workspace)?;
        Some((glue, body))
    };
    closures.filter_map(pair).collect()
}

fn entry(vtable: &Vtable, slot: u32) -> Option<NodeIndex> {
    Some(vtable.entries.iter().find(|entry| entry.0 == slot)?.1)
}

/// The functions that a few calls from `start` reach, through those that `is_open`.
fn nearby(
    graph: &CallGraph,
    start: NodeIndex,
    is_open: impl Fn(NodeIndex) -> bool,
) -> Vec<NodeIndex> {
    let mut seen: HashSet<NodeIndex> = HashSet::from([start]);
    let mut found: Vec<NodeIndex> = Vec::new();
    let mut front: Vec<NodeIndex> = vec![start];
    for _ in 0..NEARBY {
        front = (front
            .iter()
            .flat_map(|&node| graph.neighbors_directed(node, Outgoing)))
        .filter(|&node| is_open(node) && seen.insert(node))
        .collect();
        found.extend(&front);
    }
    found
}

/// Whether `owner` is `dyn Trait`, or a pointer to that.
fn forwards_to(owner: &Type, of_trait: &Type) -> bool {
    let is_pointer: bool = matches!(owner.name(), "" | "Box" | "Rc" | "Arc" | "Pin");
    let mut objects = owner.flatten().into_iter().filter_map(Type::as_object);
    is_pointer && objects.any(|object| object.name() == of_trait.name())
}

/// Compares a trait as written, perhaps without the start of its path, with a full one.
fn is_same_trait(written: &Type, full: &Type) -> bool {
    // MIR of a generic function names parameters, which are short by custom and can be any type.
    let is_parameter =
        |name: &str| -> bool { name.len() <= 2 && name.starts_with(char::is_uppercase) };
    let modules = written.segments().iter().rev().skip(1);
    let is_in_path = |name: &String| -> bool {
        name == "std" || full.segments().iter().any(|each| each.name == *name)
    };
    written.resembles(full, is_parameter) && modules.map(|each| &each.name).all(is_in_path)
}
