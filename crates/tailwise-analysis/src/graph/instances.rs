//! The compiled functions, and the calls that name their callee.

use std::num::NonZero;
use std::rc::Rc;

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::model::ir::{
    Function, Global, Module, Origin, Position, Source, Target, Use,
};
use tailwise_program::model::types::Type;
use tailwise_program::model::{Precompiled, STAND_INS};

use super::addresses::{Address, Addresses, IndirectCall, Pass, TableId, Value};
use super::definitions::site_of;
use super::entries::is_vector_table;
use super::foreign::{dropped_type, is_std};
use super::formatting::FormattingFrames;
use super::{
    CallGraph, DefinitionId, Edge, Effect, Facts, Home, Kind, Limit, Means, Node, Resolver,
};
use super::{formatting, marks, red_zones};

/// The inlined functions of one host, by their caller, their symbol and the place of the call.
type Inlined<'a> = FxHashMap<(NodeIndex, &'a str, u32, u32), NodeIndex>;

/// The most that the C library takes to register a callback, or to start a thread.
const REGISTERING: u32 = 4 << 10;

const BUILT_IN: [&str; 6] = ["bcmp", "memcmp", "memcpy", "memmove", "memset", "strlen"];

/// The graph, and what is needed to add the calls that name no callee.
pub(super) struct Instances {
    pub graph: CallGraph,
    pub facts: Facts,
    pub formatting: FormattingFrames,
    /// The machine signature of each function with a body.
    pub signatures: FxHashMap<NodeIndex, String>,
    /// The edge that leads to each inlined function.
    pub inlined: FxHashMap<NodeIndex, EdgeIndex>,
    pub addresses: Addresses,
    /// The drop glue of each coroutine, and of each of the workspace's closures.
    pub glue_of: FxHashMap<NodeIndex, Vec<NodeIndex>>,
    /// The addresses that the runtime of `#[cps]` takes, which are in no pool.
    pub frame_kinds: Vec<(NodeIndex, Address)>,
    /// The names of all type parameters in the program.
    pub parameters: FxHashSet<String>,
    /// The calls that are never made. They stay until the end, since removal renumbers edges.
    pub dead: FxHashSet<EdgeIndex>,
    /// The functions in a processor's table of interrupts.
    pub vectors: Vec<NodeIndex>,
    /// The signatures of each function's calls through pointers that get no edge: those of std.
    pub unlinked: FxHashMap<NodeIndex, Vec<String>>,
    /// Each function that makes a `fmt::Write` object, with one of its methods.
    pub writers: Vec<(NodeIndex, NodeIndex)>,
    /// Each edge to a function that is lent to precompiled code, with the function that it is lent to.
    pub lent: Vec<(EdgeIndex, NodeIndex)>,
    by_symbol: FxHashMap<Rc<str>, NodeIndex>,
    definitions: FxHashMap<String, Option<DefinitionId>>,
}

/// The module that is being added.
struct Scope<'a> {
    globals: FxHashMap<&'a str, (&'a Global, TableId)>,
    /// The offset of a vtable's first method.
    first_method: u32,
    is_optimised: bool,
}

impl Instances {
    pub fn new(facts: Facts, precompiled: &Precompiled) -> Self {
        Self {
            formatting: FormattingFrames::of(precompiled, &facts),
            facts,
            graph: Default::default(),
            signatures: Default::default(),
            inlined: Default::default(),
            addresses: Default::default(),
            glue_of: Default::default(),
            frame_kinds: Default::default(),
            parameters: Default::default(),
            dead: Default::default(),
            vectors: Default::default(),
            unlinked: Default::default(),
            writers: Default::default(),
            lent: Default::default(),
            by_symbol: Default::default(),
            definitions: Default::default(),
        }
    }

    pub fn add(&mut self, module: &Module, unit: usize, to: &mut Resolver<'_>) {
        let is_library: bool = to.units[unit].package.is_some() && to.units[unit].is_library;
        let scope: Scope<'_> = self.add_globals(module, is_library);
        for function in &module.functions {
            let Some(origin) = &function.origin else {
                continue;
            };
            let node: NodeIndex = self.node(&function.symbol);
            if (self.signatures.insert(node, function.signature.clone())).is_some() {
                // Each codegen unit optimises its own copy in its own way.
                if module.is_optimised {
                    let known: &mut Node = &mut self.graph[node];
                    known.frame = known.frame.max(function.frame);
                    known.extras = known.extras.max(function.extras);
                    self.add_uses(node, origin, function, &scope, to);
                }
                continue;
            }
            // A function that makes a format argument has returned before its edge is taken.
            let frame: Option<u32> = if self.graph[node].effect == Some(Effect::MakesArgument) {
                Some(0)
            } else {
                function.frame
            };
            self.graph[node] = Node {
                symbol: Rc::clone(&self.graph[node].symbol),
                kind: Kind::Compiled,
                frame,
                extras: function.extras,
                slots: (!function.slots.is_empty()).then(|| function.slots.as_slice().into()),
                entry: self.graph[node].entry,
                effect: self.graph[node].effect,
                protection: self.graph[node].protection,
                ..self.describe(origin, unit, to)
            };
            self.add_uses(node, origin, function, &scope, to);
        }
        self.parameters.extend(module.parameters.iter().cloned());
    }

    fn add_globals<'a>(&mut self, module: &'a Module, is_library: bool) -> Scope<'a> {
        let globals: &[Global] = &module.globals;
        let tables = globals.iter().filter(|global| !global.is_alias);
        let scope: Scope<'_> = Scope {
            globals: tables
                .map(|global| (&*global.symbol, (global, self.addresses.table(global))))
                .collect(),
            first_method: if module.has_short_pointers { 12 } else { 24 },
            is_optimised: module.is_optimised,
        };
        for global in globals.iter().filter(|global| !global.entries.is_empty()) {
            let entries: Vec<(u32, Address)> = (global.entries.iter())
                .map(|(offset, symbol)| (*offset, self.address(symbol, &scope)))
                .collect();
            if let Some(&(_, table)) = scope.globals.get(&*global.symbol) {
                if global.section.as_deref().is_some_and(is_vector_table) {
                    self.vectors
                        .extend(entries.iter().flat_map(|it| self.addresses.functions(it.1)));
                }
                self.addresses.fill(table, global, entries, &self.graph);
                // The linker keeps what `llvm.used` lists, such as constructors.
                if global.symbol.starts_with("llvm.") || is_library && !global.is_private {
                    self.addresses.roots.push(table);
                }
            } else if let [(_, Address::Function(function))] = entries[..] {
                let alias: NodeIndex = self.node(&global.symbol);
                (self.graph[alias].kind, self.graph[alias].frame) = (Kind::Junction, Some(0));
                self.graph
                    .add_edge(alias, function, Edge::new(None, Means::Name));
            }
        }
        scope
    }

    fn add_uses(
        &mut self,
        host: NodeIndex,
        origin: &Rc<Origin>,
        function: &Function,
        scope: &Scope<'_>,
        resolver: &mut Resolver<'_>,
    ) {
        let mut inlined: Inlined<'_> = FxHashMap::default();
        // What each use stands for where it is the source of a value.
        let mut values: Vec<Option<Value>> = Vec::new();
        let mut edges: Vec<(&Use, EdgeIndex)> = Vec::new();
        let mut indirect: Vec<(usize, Vec<Source>)> = Vec::new();
        let builder_frames: Option<u32> = self.builder_frames(function);

        for each in &function.uses {
            let (caller, edge): (NodeIndex, Edge) =
                self.caller(host, each, scope, &mut inlined, resolver);
            let edge: Edge = Edge {
                is_jump: each.is_jump,
                ..edge
            };
            let origin: &Rc<Origin> = each.positions.last().map_or(origin, |at| &at.function);
            let indirect_call =
                |slot: Option<u32>, field: Option<u32>, signature: &str| IndirectCall {
                    host,
                    caller,
                    edge: Edge {
                        means: slot.map_or(Means::Pointer, |_| Means::Object),
                        ..edge.clone()
                    },
                    origin: Rc::clone(origin),
                    slot,
                    field,
                    signature: signature.to_owned(),
                    values: Vec::new(),
                };
            values.push(match &each.target {
                Target::Call(callee) => {
                    let callee: NodeIndex = self.node(callee);
                    let format =
                        || indirect_call(Some(scope.first_method), None, formatting::SIGNATURE);
                    indirect.extend(self.add_builder_calls(callee, each, format));
                    let sets_size: bool = matches!(
                        self.graph[callee].effect,
                        Some(Effect::SetsStackSize | Effect::SetsPoolStackSize)
                    );
                    // The size is their one parameter that is no pointer.
                    let size: Option<u64> = sets_size
                        .then(|| (0..3).find_map(|it| each.number(it)))
                        .flatten();
                    let edge: Edge = Edge {
                        stack_size: size.and_then(NonZero::new),
                        ..edge
                    };
                    edges.push((each, self.graph.add_edge(caller, callee, edge)));
                    let limit: Option<Limit> = marks::limit(&self.graph[callee].symbol, each);
                    self.graph[caller].limit = limit.or(self.graph[caller].limit);
                    red_zones::note_call(&mut self.graph[callee], each);
                    Some(Value::ResultOf(callee))
                }
                Target::Address(symbol) => match self.modelled_call(
                    symbol,
                    origin,
                    builder_frames,
                    scope.globals.get(&**symbol).map(|each| each.0),
                ) {
                    Some((callee, means, extra_bytes)) => {
                        let callee: NodeIndex = self.node(callee);
                        self.graph.add_edge(
                            caller,
                            callee,
                            Edge {
                                means,
                                extra_bytes,
                                ..edge
                            },
                        );
                        None
                    }
                    None if marks::is_cps_runtime(origin) => {
                        let kind: Address = self.address(symbol, scope);
                        self.frame_kinds.push((caller, kind));
                        None
                    }
                    None => Some(Value::Address(self.address(symbol, scope))),
                },
                Target::Inlined => None,
                Target::Indirect { .. } if marks::is_cps_runtime(origin) => None,
                Target::Indirect {
                    slot,
                    field,
                    signature,
                    sources,
                } => {
                    indirect.push((self.addresses.calls.len(), sources.clone()));
                    self.addresses
                        .calls
                        .push(indirect_call(*slot, *field, signature));
                    Some(Value::ResultOfCall(self.addresses.calls.len() - 1))
                }
            });
        }
        let value = |source: &Source| -> Option<Value> {
            match *source {
                Source::Address(index) | Source::Result(index) => values[index],
                Source::Parameter(position) => Some(Value::Parameter(position)),
                Source::Number(_) | Source::Unknown => Some(Value::Unknown),
            }
        };
        for (call, sources) in indirect {
            self.addresses.calls[call].values = sources.iter().filter_map(value).collect();
        }
        for (each, edge) in edges {
            let arguments = each
                .arguments
                .iter()
                .filter(|(_, source)| !matches!(source, Source::Number(_)));
            self.addresses
                .passes
                .extend(arguments.map(|(position, source)| Pass {
                    host,
                    edge,
                    position: *position,
                    value: value(source),
                }));
        }
        (self.addresses.escapes).extend(
            function
                .escaped
                .iter()
                .filter_map(value)
                .map(|each| (host, each)),
        );
        if function
            .returned
            .iter()
            .any(|source| matches!(source, Source::Address(_) | Source::Result(_)))
        {
            (self.addresses.returns)
                .insert(host, function.returned.iter().filter_map(value).collect());
        }
        red_zones::note_red_zones(&mut self.graph, inlined.into_values(), &function.red_zones);
    }

    /// The node that makes a use, which may be a function inlined into `host`, and an edge from it.
    fn caller<'a>(
        &mut self,
        host: NodeIndex,
        instruction: &'a Use,
        scope: &Scope<'_>,
        inlined: &mut Inlined<'a>,
        resolver: &mut Resolver<'_>,
    ) -> (NodeIndex, Edge) {
        let mut caller: NodeIndex = host;
        let mut place: Option<&Position> = instruction.positions.first();
        for inner in instruction.positions.iter().skip(1) {
            let origin: &Rc<Origin> = &inner.function;
            // A proof of a bound reads the MIR of a dependency's functions, so each needs its node.
            let is_read: bool =
                !scope.is_optimised && !is_std(origin) && origin.crate_name != marks::RUNTIME;
            if !is_read
                && self.definition(origin, resolver).is_none()
                && !red_zones::needs_node(origin, &self.facts)
            {
                continue;
            }
            let (line, column): (u32, u32) = place.map_or((0, 0), |at| (at.line, at.column));
            let outer: NodeIndex = caller;
            caller = *(inlined.entry((outer, &origin.symbol, line, column))).or_insert_with(|| {
                let node: Node = Node {
                    symbol: origin.symbol.as_str().into(),
                    kind: Kind::Inlined,
                    frame: Some(0),
                    effect: self.facts.of_symbol(&origin.symbol),
                    ..self.describe(origin, self.graph[host].unit, resolver)
                };
                let node: NodeIndex = self.graph.add_node(node);
                let edge: Edge = self.edge(outer, place, resolver);
                self.inlined
                    .insert(node, self.graph.add_edge(outer, node, edge));
                node
            });
            place = Some(inner);
        }
        (caller, self.edge(caller, place, resolver))
    }

    fn describe(&mut self, origin: &Rc<Origin>, unit: usize, resolver: &mut Resolver<'_>) -> Node {
        let definition: Option<DefinitionId> = self.definition(origin, resolver);
        let home: Home = match definition {
            _ if is_std(origin) => Home::Std,
            Some(_) => Home::Workspace,
            None if origin.crate_name == STAND_INS => Home::StandIn,
            None => Home::Dependency,
        };
        Node {
            definition,
            origin: Some(Rc::clone(origin)),
            unit,
            home,
            ..Node::default()
        }
    }

    fn definition(&mut self, origin: &Origin, to: &mut Resolver<'_>) -> Option<DefinitionId> {
        if is_std(origin) && !origin.name.starts_with("drop_") {
            return None;
        }
        if let Some(known) = self.definitions.get(&origin.symbol) {
            return *known;
        }
        let definition: Option<DefinitionId> = to.of_origin(origin);
        self.definitions.insert(origin.symbol.clone(), definition);
        definition
    }

    fn edge(&self, caller: NodeIndex, at: Option<&Position>, to: &Resolver<'_>) -> Edge {
        let own: Option<&Position> = at.filter(|_| self.graph[caller].home == Home::Workspace);
        Edge {
            line: at.map_or(0, |at| at.line),
            ..Edge::new(own.and_then(|at| site_of(to.sources, at)), Means::Name)
        }
    }

    fn address(&mut self, symbol: &str, scope: &Scope<'_>) -> Address {
        match scope.globals.get(symbol) {
            Some(&(_, table)) => Address::Table(table),
            None => Address::Function(self.node(symbol)),
        }
    }

    pub fn find(&self, symbol: &str) -> Option<NodeIndex> {
        self.by_symbol.get(symbol).copied()
    }

    pub fn node(&mut self, symbol: &str) -> NodeIndex {
        if let Some(known) = self.find(symbol) {
            return known;
        }
        let is_rust: bool = ["_R", "_ZN", "__rust", "rust_"]
            .iter()
            .any(|start| symbol.starts_with(start));
        let symbol: Rc<str> = symbol.into();
        let effect: Option<Effect> = self.facts.of_symbol(&symbol);
        let node: NodeIndex = self.graph.add_node(Node {
            symbol: Rc::clone(&symbol),
            effect,
            frame: match effect {
                Some(Effect::Takes(bytes)) => Some(bytes),
                Some(Effect::CallsLater) => Some(REGISTERING),
                _ => None,
            },
            home: if is_rust { Home::Std } else { Home::Native },
            ..Node::default()
        });
        self.by_symbol.insert(symbol, node);
        node
    }

    /// Finds the glue that drops what a closure has captured, and gives it the closure's definition.
    pub fn pair_closures_with_glue(&mut self) {
        let is_wanted = |node: &NodeIndex| -> bool {
            let name: &str = self.origin(*node).map_or("", |origin| &origin.name);
            name.starts_with("{async")
                || name.starts_with('{') && self.graph[*node].home == Home::Workspace
        };
        let compiled = || {
            self.graph
                .node_indices()
                .filter(|&node| self.graph[node].kind == Kind::Compiled)
        };
        let closures: FxHashMap<Type, NodeIndex> = (compiled().filter(is_wanted))
            .map(|node| (Type::of_symbol(&self.graph[node].symbol), node))
            .collect();
        let pairs: Vec<(NodeIndex, NodeIndex)> = (compiled()
            .filter(|&node| self.graph[node].symbol.contains("NC")))
        .filter_map(|glue| Some((*closures.get(&self.dropped_type(glue)?)?, glue)))
        .collect();
        for (closure, glue) in pairs {
            self.graph[glue].definition = self.graph[closure].definition;
            self.glue_of.entry(closure).or_default().push(glue);
        }
    }

    pub fn origin(&self, node: NodeIndex) -> Option<&Origin> {
        self.graph[node].origin.as_deref()
    }

    /// The type that `node` drops, if it is drop glue.
    pub fn dropped_type(&self, node: NodeIndex) -> Option<Type> {
        dropped_type(self.origin(node)?)
    }

    pub fn ends(&self, edge: EdgeIndex) -> (NodeIndex, NodeIndex) {
        let edge: &petgraph::graph::Edge<Edge> = &self.graph.raw_edges()[edge.index()];
        (edge.source(), edge.target())
    }

    pub fn finish(mut self) -> CallGraph {
        // The calls of std and of the runtime into the system lead back to nothing.
        for node in self.graph.node_indices() {
            let is_own = |caller: NodeIndex| {
                self.origin(caller).is_some_and(|it| {
                    !is_std(it) && ![marks::RUNTIME, marks::SWITCHER].contains(&&*it.crate_name)
                })
            };
            if self.graph[node].home == Home::Native
                && (BUILT_IN.contains(&&*self.graph[node].symbol)
                    || !self.graph.neighbors_directed(node, Incoming).any(is_own))
            {
                self.graph[node].home = Home::Std;
            }
        }
        let mut dead: Vec<EdgeIndex> = self.dead.into_iter().collect();
        // Removing an edge renumbers the last one.
        dead.sort_unstable();
        for edge in dead.into_iter().rev() {
            self.graph.remove_edge(edge);
        }
        self.graph
    }
}
