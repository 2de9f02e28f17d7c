//! Follows each address from where it is taken, down through arguments, to the calls that use it.
//!
//! A function that calls its parameter gets a copy for each address that it is given, and the copy
//! makes only the calls on that address. So two callers of `with(&|| …)` never seem to call each
//! other's closures.

use std::collections::BTreeMap;

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;
use tailwise_program::model::types::Type;

use super::Open;
use crate::graph::addresses::{Address, Pass, Value};
use crate::graph::callbacks::{calls_back, may_keep};
use crate::graph::instances::Instances;
use crate::graph::{Edge, Effect, Entry, Facts, Home, Means, Node, formatting};

/// A function, and the position of a machine parameter.
type Parameter = (NodeIndex, usize);

pub(super) fn follow(instances: &mut Instances, switches: &FxHashSet<NodeIndex>) -> Open {
    let uses: Uses = Uses::of(instances);
    let mut walk: Walk<'_> = Walk {
        budget: instances.graph.node_count().max(1 << 16),
        instances,
        uses: &uses,
        open: Open::default(),
        copies: FxHashMap::default(),
        pending: Vec::new(),
    };
    walk.start_unknown();
    walk.start_known(switches);
    while let Some((parameter, address, copy)) = walk.pending.pop() {
        walk.fill(parameter, address, copy);
    }
    walk.open
}

/// What functions do with their parameters.
#[derive(Default)]
struct Uses {
    /// The indirect calls on each.
    calls: FxHashMap<Parameter, Vec<usize>>,
    /// The direct calls that pass each on.
    passes: FxHashMap<Parameter, Vec<Pass>>,
    /// Those that are called, here or further down.
    called: FxHashSet<Parameter>,
    /// Those that go out of sight, here or further down.
    kept: FxHashSet<Parameter>,
    /// Those that go to code without IR, which may keep them.
    handed: FxHashSet<Parameter>,
}

impl Uses {
    fn of(instances: &Instances) -> Self {
        let mut uses: Self = Self::default();
        for (index, call) in instances.addresses.calls.iter().enumerate() {
            for value in &call.values {
                if let Value::Parameter(position) = value {
                    uses.calls
                        .entry((call.host, *position))
                        .or_default()
                        .push(index);
                }
            }
        }
        let mut givers: FxHashMap<Parameter, Vec<Parameter>> = FxHashMap::default();
        for pass in &instances.addresses.passes {
            if let Some(Value::Parameter(position)) = pass.value
                && !instances.dead.contains(&pass.edge)
            {
                let taker: Parameter = (instances.ends(pass.edge).1, pass.position);
                givers.entry(taker).or_default().push((pass.host, position));
                uses.passes
                    .entry((pass.host, position))
                    .or_default()
                    .push(*pass);
            }
        }
        let with_givers = |takers: Vec<Parameter>| -> FxHashSet<Parameter> {
            reached(takers, |taker| {
                givers.get(&taker).into_iter().flatten().copied()
            })
        };
        let unseen = |is_wanted: fn(&Node, &Facts) -> bool| -> Vec<Parameter> {
            let takers = givers
                .keys()
                .copied()
                .filter(|taker| instances.origin(taker.0).is_none());
            takers
                .filter(|taker| is_wanted(&instances.graph[taker.0], &instances.facts))
                .collect()
        };
        let stored = instances
            .addresses
            .escapes
            .iter()
            .filter_map(|&(host, value)| match value {
                Value::Parameter(position) => Some((host, position)),
                _ => None,
            });
        uses.called = with_givers(
            uses.calls
                .keys()
                .copied()
                .chain(unseen(calls_back))
                .collect(),
        );
        uses.kept = with_givers(stored.collect());
        uses.handed = with_givers(unseen(may_keep));
        uses
    }
}

struct Walk<'a> {
    instances: &'a mut Instances,
    uses: &'a Uses,
    open: Open,
    /// The copy of a function for each address that a parameter has. None is any in the pool.
    copies: FxHashMap<(Parameter, Option<Address>), NodeIndex>,
    pending: Vec<(Parameter, Option<Address>, NodeIndex)>,
    /// Past so many copies, an address goes to the pool instead, which loses no call.
    budget: usize,
}

impl Walk<'_> {
    /// Links the calls whose address comes out of memory, and the callers that pass such a one.
    fn start_unknown(&mut self) {
        let instances: &Instances = self.instances;
        let is_unknown = |value: &Value| !matches!(value, Value::Address(_) | Value::Parameter(_));
        let in_tables = instances
            .addresses
            .tables
            .iter()
            .flat_map(|table| table.functions());
        let mut taken: FxHashSet<NodeIndex> = in_tables.map(|(_, function)| function).collect();
        let values = (instances
            .addresses
            .passes
            .iter()
            .filter_map(|pass| pass.value))
        .chain(instances.addresses.escapes.iter().map(|escape| escape.1));
        taken.extend(values.filter_map(|value| match value {
            Value::Address(Address::Function(function)) => Some(function),
            _ => None,
        }));
        // Most parameters that reach precompiled code are data. An unknown one needs no copy there.
        let mut called: Vec<Parameter> = self.uses.calls.keys().copied().collect();
        called.sort_unstable();
        let mut seen: FxHashSet<Parameter> = called.iter().copied().collect();
        let mut unknown: Vec<(EdgeIndex, Parameter)> = Vec::new();
        let mut anywhere: Vec<Parameter> = Vec::new();
        while let Some(parameter) = called.pop() {
            // The users of a library can put any of its methods in a vtable.
            let function: &Node = &instances.graph[parameter.0];
            let is_method: bool = function.home == Home::Workspace
                && Type::of_symbol(&function.symbol).as_trait_item().is_some();
            anywhere.extend((is_method || taken.contains(&parameter.0)).then_some(parameter));
            for edge in instances.graph.edges_directed(parameter.0, Incoming) {
                let passes = || {
                    (instances.addresses.passes_of(edge.id()).iter())
                        .filter(|pass| pass.position == parameter.1)
                };
                if passes().next().is_none()
                    || passes().any(|pass| pass.value.as_ref().is_some_and(is_unknown))
                {
                    unknown.push((edge.id(), parameter));
                }
                for pass in passes() {
                    if let Some(Value::Parameter(position)) = pass.value
                        && seen.insert((pass.host, position))
                    {
                        called.push((pass.host, position));
                    }
                }
            }
        }
        for (index, call) in instances.addresses.calls.iter().enumerate() {
            if call.values.iter().any(is_unknown) {
                self.open.calls.entry(call.caller).or_default().push(index);
            }
        }
        for (edge, parameter) in unknown {
            if !self.instances.dead.contains(&edge) {
                self.pass(self.instances.ends(edge).0, edge, parameter.1, None);
            }
        }
        // Whoever calls such a function through its address gives it arguments that are not followed.
        for parameter in anywhere {
            self.fill(parameter, None, parameter.0);
        }
    }

    fn start_known(&mut self, switches: &FxHashSet<NodeIndex>) {
        for index in 0..self.instances.addresses.calls.len() {
            let caller: NodeIndex = self.instances.addresses.calls[index].caller;
            for value in self.instances.addresses.calls[index].values.clone() {
                if let Value::Address(address) = value {
                    self.call(caller, index, Some(address));
                }
            }
        }
        let stored = self
            .instances
            .addresses
            .escapes
            .iter()
            .map(|&(host, value)| (host, Some(value), None));
        let passed = self
            .instances
            .addresses
            .passes
            .iter()
            .map(|pass| (pass.host, pass.value, Some(*pass)));
        let taken: Vec<(NodeIndex, Address, Option<Pass>)> = (stored.chain(passed))
            .filter_map(|(host, value, pass)| match value? {
                Value::Address(address) => Some((host, address, pass)),
                _ => None,
            })
            .collect();
        for (host, address, pass) in taken {
            let is_vtable: bool =
                matches!(address, Address::Table(_)) && self.instances.addresses.is_code(address);
            let starts_thread: bool =
                self.instances.graph[host].effect == Some(Effect::StartsThread);
            match pass {
                _ if is_vtable && switches.contains(&host) => {
                    self.call_back(host, &Edge::new(None, Means::Name), address)
                }
                _ if is_vtable && starts_thread => self.hand_over(host, address, Entry::Thread),
                Some(pass) if self.instances.addresses.is_code(address) => {
                    self.start_pass(pass, address)
                }
                _ => self.offer(host, address),
            }
        }
    }

    fn start_pass(&mut self, pass: Pass, address: Address) {
        let (caller, callee): (NodeIndex, NodeIndex) = self.instances.ends(pass.edge);
        let taker: Parameter = (callee, pass.position);
        let is_unseen: bool = self.instances.origin(callee).is_none();
        let is_handed: bool = self.uses.handed.contains(&taker)
            || is_unseen && may_keep(&self.instances.graph[callee], &self.instances.facts);
        if is_handed {
            self.hand_over(pass.host, address, Entry::Callback);
        }
        if is_handed || self.uses.kept.contains(&taker) {
            self.offer(pass.host, address);
        }
        if let Address::Table(id) = address {
            // These are the vtables of supertraits, which an upcast loads.
            for inner in self.instances.addresses.tables[id]
                .tables()
                .collect::<Vec<_>>()
            {
                self.offer(pass.host, Address::Table(inner));
            }
        }
        if !self.instances.dead.contains(&pass.edge) {
            self.pass(caller, pass.edge, pass.position, Some(address));
        }
    }

    /// Gives `copy` the calls that its function makes with `address` in `parameter`.
    fn fill(&mut self, parameter: Parameter, address: Option<Address>, copy: NodeIndex) {
        let mut inlined: BTreeMap<NodeIndex, NodeIndex> = BTreeMap::from([(parameter.0, copy)]);
        for &index in self.uses.calls.get(&parameter).into_iter().flatten() {
            let caller: NodeIndex =
                self.within(self.instances.addresses.calls[index].caller, &mut inlined);
            self.call(caller, index, address);
        }
        for pass in self.uses.passes.get(&parameter).into_iter().flatten() {
            let (caller, callee): (NodeIndex, NodeIndex) = self.instances.ends(pass.edge);
            if self.uses.called.contains(&(callee, pass.position)) {
                let caller: NodeIndex = self.within(caller, &mut inlined);
                self.pass(caller, pass.edge, pass.position, address);
            }
        }
    }

    /// The copy of a function that was inlined into the one being filled.
    fn within(
        &mut self,
        node: NodeIndex,
        copies: &mut BTreeMap<NodeIndex, NodeIndex>,
    ) -> NodeIndex {
        let mut way: Vec<EdgeIndex> = Vec::new();
        let mut outer: NodeIndex = node;
        while !copies.contains_key(&outer) {
            way.push(self.instances.inlined[&outer]);
            outer = self.instances.ends(self.instances.inlined[&outer]).0;
        }
        for edge in way.into_iter().rev() {
            let (outer, inner): (NodeIndex, NodeIndex) = self.instances.ends(edge);
            let copy: NodeIndex = self.instances.copy(inner);
            let edge: Edge = self.instances.graph[edge].clone();
            self.instances.graph.add_edge(copies[&outer], copy, edge);
            copies.insert(inner, copy);
        }
        copies[&node]
    }

    fn call(&mut self, caller: NodeIndex, index: usize, address: Option<Address>) {
        let Some(address) = address else {
            return self.open.calls.entry(caller).or_default().push(index);
        };
        let instances: &mut Instances = self.instances;
        if let Some(target) = instances
            .addresses
            .target(address, instances.addresses.calls[index].slot)
        {
            (instances.graph).add_edge(
                caller,
                target,
                instances.addresses.calls[index].edge.clone(),
            );
        }
    }

    /// Makes `caller` repeat the call `edge`, as far as it concerns the argument at `position`.
    fn pass(
        &mut self,
        caller: NodeIndex,
        edge: EdgeIndex,
        position: usize,
        mut address: Option<Address>,
    ) {
        let callee: NodeIndex = self.instances.ends(edge).1;
        let edge: Edge = self.instances.graph[edge].clone();
        let parameter: Parameter = (callee, position);
        if self.instances.origin(callee).is_none() {
            if let Some(address) =
                address.filter(|_| calls_back(&self.instances.graph[callee], &self.instances.facts))
            {
                let is_certain: bool = self.instances.graph[callee].home != Home::Native;
                let first: usize = self.instances.graph.edge_count();
                self.call_back(
                    caller,
                    &Edge {
                        is_certain,
                        means: Means::Object,
                        ..edge
                    },
                    address,
                );
                let added = (first..self.instances.graph.edge_count()).map(EdgeIndex::new);
                self.instances.lent.extend(added.map(|it| (it, callee)));
            }
            return;
        }
        if !self.uses.called.contains(&parameter) {
            return;
        }
        if self.copies.len() >= self.budget
            && let Some(address) = address.take()
        {
            self.offer(caller, address);
        }
        let copy: NodeIndex = *self.copies.entry((parameter, address)).or_insert_with(|| {
            let copy: NodeIndex = self.instances.copy(callee);
            self.pending.push((parameter, address, copy));
            copy
        });
        self.instances.graph.add_edge(caller, copy, edge);
    }

    fn call_back(&mut self, caller: NodeIndex, edge: &Edge, address: Address) {
        for method in self.instances.addresses.methods(address) {
            let symbol: &str = &self.instances.graph[method].symbol;
            let edge: Edge = match formatting::is_method(symbol) {
                _ if formatting::is_never_called(symbol) => continue,
                true => Edge {
                    means: Means::Format,
                    extra_bytes: self.instances.formatting.of_write,
                    ..edge.clone()
                },
                false => edge.clone(),
            };
            self.instances.graph.add_edge(caller, method, edge);
        }
    }

    fn offer(&mut self, maker: NodeIndex, address: Address) {
        self.open.offers.entry(maker).or_default().push(address);
    }

    fn hand_over(&mut self, maker: NodeIndex, address: Address, entry: Entry) {
        let methods = self.instances.addresses.methods(address).into_iter();
        (self.instances.graph[maker].hands_over).extend(methods.map(|method| (method, entry)));
    }
}
