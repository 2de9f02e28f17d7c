//! Links each call on an unknown address to every address that fits.
//!
//! Only code that can run takes part, so the pool and the reached code grow together. The calls
//! with one [`Need`] lead to one node, which keeps the number of edges linear.

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::model::mir::Code;
use tailwise_program::model::types::{Type, WITH_OUTPUT};

use super::Open;
use super::fit::{self, Candidate, Need};
use super::unmade::{Unmade, is_ours};
use crate::graph::addresses::{Address, IndirectCall, Table, TableId};
use crate::graph::instances::Instances;
use crate::graph::{
    Edge, Effect, Entry, Home, Kind, Means, Mir, Node, Precedent, Resolver, formatting,
};

pub(super) struct Linked {
    /// The node that each indirect call leads to.
    pub hubs: FxHashMap<usize, NodeIndex>,
    /// The code that can run.
    pub reached: FxHashSet<NodeIndex>,
}

pub(super) fn link(
    instances: &mut Instances,
    open: &Open,
    mir: &Mir,
    precedent: Option<&Precedent>,
    resolver: &Resolver<'_>,
) -> Linked {
    let vtables = instances
        .addresses
        .tables
        .iter()
        .enumerate()
        .filter(|(_, table)| table.is_vtable);
    let traits: FxHashMap<TableId, Vec<Type>> = vtables
        .map(|(id, table)| (id, fit::traits_of(table, instances)))
        .collect();
    let mut pool: Pool<'_> = Pool {
        with_methods: (traits.iter())
            .flat_map(|(id, traits)| {
                traits.iter().filter(|each| {
                    each.segments().len() > 1
                        || is_builtin(each)
                        || instances.addresses.tables[*id].of_trait.is_none()
                })
            })
            .map(|each| each.name().to_owned())
            .collect(),
        traits,
        unmade: Unmade::of(instances, resolver),
        pending: (instances.graph.node_indices())
            .filter(|&node| is_root(&instances.graph[node]))
            .collect(),
        instances,
        mir,
        precedent,
        resolver,
        reached: FxHashSet::default(),
        offered: FxHashSet::default(),
        offers: Vec::new(),
        groups: FxHashMap::default(),
        hubs: FxHashMap::default(),
        hub_of_call: FxHashMap::default(),
        called: FxHashSet::default(),
    };
    for table in pool.instances.addresses.roots.clone() {
        pool.offer(None, Address::Table(table));
    }
    while !pool.pending.is_empty() || !pool.offers.is_empty() {
        while let Some(node) = pool.pending.pop() {
            pool.reach(node, open);
        }
        pool.hand_over_the_rest();
    }
    Linked {
        hubs: pool.hub_of_call,
        reached: pool.reached,
    }
}

/// All of the workspace counts as running, since its cycles are reported whoever calls them.
fn is_root(node: &Node) -> bool {
    node.kind != Kind::Copy && (node.definition.is_some() || node.is_exported())
}

fn is_builtin(of_trait: &Type) -> bool {
    matches!(of_trait.name(), "Fn" | "FnMut") || WITH_OUTPUT.contains(&of_trait.name())
}

struct Pool<'a> {
    instances: &'a mut Instances,
    mir: &'a Mir,
    precedent: Option<&'a Precedent>,
    resolver: &'a Resolver<'a>,
    traits: FxHashMap<TableId, Vec<Type>>,
    /// The names of the traits that some vtable shows by a method.
    with_methods: FxHashSet<String>,
    unmade: Unmade,
    pending: Vec<NodeIndex>,
    reached: FxHashSet<NodeIndex>,
    offered: FxHashSet<Address>,
    /// The addresses that were let out of sight since the last hand-over, and by whom.
    offers: Vec<(Option<NodeIndex>, Address)>,
    /// By slot and machine signature.
    groups: FxHashMap<(Option<u32>, String), Group>,
    hubs: FxHashMap<Need, NodeIndex>,
    hub_of_call: FxHashMap<usize, NodeIndex>,
    /// The candidates that some call fits.
    called: FxHashSet<NodeIndex>,
}

#[derive(Default)]
struct Group {
    hubs: Vec<(Need, NodeIndex)>,
    candidates: Vec<Candidate>,
}

impl Pool<'_> {
    fn reach(&mut self, node: NodeIndex, open: &Open) {
        if !self.reached.insert(node) {
            return;
        }
        self.pending.extend(self.instances.graph.neighbors(node));
        (self.pending).extend(
            self.instances.graph[node]
                .hands_over
                .iter()
                .map(|each| each.0),
        );
        for &address in open.offers.get(&node).into_iter().flatten() {
            self.offer(Some(node), address);
        }
        for &index in open.calls.get(&node).into_iter().flatten() {
            let call: &IndirectCall = &self.instances.addresses.calls[index];
            let Some(mut need) = Need::of(call, self.instances, self.mir) else {
                continue;
            };
            self.instances.graph[node].calls_foreign_pointer |= call.slot.is_none()
                && self
                    .mir
                    .code_of(&call.origin)
                    .any(Code::calls_foreign_pointer);
            need.caller = self.precedent.and_then(|it| it.caller(&call.origin));
            if need.caller.is_some() == self.precedent.is_some() {
                let edge: Edge = call.edge.clone();
                let hub: NodeIndex = self.hub(need);
                self.hub_of_call.insert(index, hub);
                self.instances.graph.add_edge(node, hub, edge);
            }
        }
    }

    fn hub(&mut self, need: Need) -> NodeIndex {
        if let Some(&known) = self.hubs.get(&need) {
            return known;
        }
        let hub: NodeIndex = self.instances.graph.add_node(Node::junction());
        let key: (Option<u32>, String) = (need.slot, need.signature.clone());
        let mut group: Group = self.groups.remove(&key).unwrap_or_default();
        for candidate in &group.candidates {
            self.link(&need, hub, candidate);
        }
        for method in self.unmade.fitting(&need, self.instances) {
            self.instances
                .graph
                .add_edge(hub, method, Edge::new(None, Means::Object));
        }
        group.hubs.push((need.clone(), hub));
        self.groups.insert(key, group);
        self.hubs.insert(need, hub);
        hub
    }

    fn offer(&mut self, maker: Option<NodeIndex>, address: Address) {
        self.offers.push((maker, address));
        let mut pending: Vec<Address> = vec![address];
        while let Some(address) = pending.pop() {
            let id: TableId = match address {
                Address::Function(function) => {
                    // Another maker may cast it to another type.
                    let types: Vec<Type> =
                        fit::pointer_types(function, maker, self.instances, self.mir);
                    if self.offered.insert(address) || types.is_empty() {
                        self.add(
                            None,
                            Candidate {
                                function,
                                types,
                                field: None,
                            },
                        );
                    }
                    continue;
                }
                Address::Table(id) if self.offered.insert(address) => id,
                Address::Table(_) => continue,
            };
            let table: &Table = &self.instances.addresses.tables[id];
            pending.extend(table.tables().map(Address::Table));
            for (offset, function) in table.functions().collect::<Vec<_>>() {
                let (slot, types): (Option<u32>, Vec<Type>) = match self.traits.get(&id) {
                    Some(traits) => (Some(offset), traits.clone()),
                    None => (
                        None,
                        fit::pointer_types(function, None, self.instances, self.mir),
                    ),
                };
                self.add(
                    slot,
                    Candidate {
                        function,
                        types,
                        field: Some(offset),
                    },
                );
            }
        }
    }

    fn add(&mut self, slot: Option<u32>, candidate: Candidate) {
        let is_called: bool =
            self.instances.graph[candidate.function].effect != Some(Effect::OnlyCalledBySystem);
        let Some(signature) =
            (self.instances.signatures.get(&candidate.function)).filter(|_| is_called)
        else {
            return;
        };
        let key: (Option<u32>, String) = (slot, signature.clone());
        let mut group: Group = self.groups.remove(&key).unwrap_or_default();
        for (need, hub) in &group.hubs {
            self.link(need, *hub, &candidate);
        }
        group.candidates.push(candidate);
        self.groups.insert(key, group);
    }

    fn link(&mut self, need: &Need, hub: NodeIndex, candidate: &Candidate) {
        if !need.is_met_by(candidate, self.instances, |name| {
            self.with_methods.contains(name)
        }) {
            return;
        }
        if let Some((precedent, caller)) = self.precedent.zip(need.caller.as_ref())
            && !precedent.allows(caller, &self.instances.graph[candidate.function])
        {
            return;
        }
        let is_own = |own: &Type| {
            is_ours(own, self.resolver) && need.types.iter().any(|it| it.name() == own.name())
        };
        let edge: Edge = match need.slot {
            Some(_) => Edge {
                is_certain: candidate.types.iter().any(is_own),
                ..Edge::new(None, Means::Object)
            },
            None => Edge::new(None, Means::Pointer),
        };
        self.instances.graph.add_edge(hub, candidate.function, edge);
        self.called.insert(candidate.function);
        self.pending.push(candidate.function);
    }

    /// What no call in IR fits may be called by precompiled code, or by the users of a library.
    fn hand_over_the_rest(&mut self) {
        let mut left: FxHashMap<(Address, bool), Vec<NodeIndex>> = FxHashMap::default();
        for (maker, address) in std::mem::take(&mut self.offers) {
            let is_public: bool = maker.is_some_and(|maker| {
                let maker: &Node = &self.instances.graph[maker];
                maker.home == Home::Workspace && self.resolver.units[maker.unit].is_library
            });
            let entry: Entry = if is_public {
                Entry::Public
            } else {
                Entry::Callback
            };
            for &function in left
                .entry((address, is_public))
                .or_insert_with(|| self.uncalled(address, is_public))
                .iter()
            {
                self.pending.push(function);
                match maker {
                    Some(maker) => self.instances.graph[maker]
                        .hands_over
                        .push((function, entry)),
                    // A static has it, such as the list of constructors.
                    None => self.instances.graph[function].entry = Some(Entry::Callback),
                }
            }
        }
    }

    fn uncalled(&self, address: Address, is_public: bool) -> Vec<NodeIndex> {
        let mut found: Vec<NodeIndex> = Vec::new();
        let mut seen: FxHashSet<Address> = FxHashSet::default();
        let mut pending: Vec<Address> = vec![address];
        while let Some(address) = pending.pop() {
            match address {
                Address::Function(function) => found.push(function),
                Address::Table(id) if seen.insert(address) => match self
                    .traits
                    .get(&id)
                    .filter(|_| !is_public)
                {
                    None => pending.extend(
                        self.instances.addresses.tables[id]
                            .entries
                            .iter()
                            .map(|each| each.1),
                    ),
                    // Of other traits, precompiled code knows no method.
                    Some(traits) => {
                        let mut methods: Vec<NodeIndex> = self.instances.addresses.methods(address);
                        let is_closure: bool = traits.iter().any(|each| each.name() == "FnOnce");
                        if is_closure && methods.iter().any(|method| self.called.contains(method)) {
                            continue;
                        }
                        methods.retain(|&method| {
                            is_closure
                                || formatting::is_method(&self.instances.graph[method].symbol)
                        });
                        found.extend(methods);
                    }
                },
                Address::Table(_) => {}
            }
        }
        found.retain(|function| {
            !self.called.contains(function) && self.instances.signatures.contains_key(function)
        });
        found
    }
}
