//! The compiled functions, and the calls that name their callee.

use std::collections::HashMap;
use std::rc::Rc;

use petgraph::graph::NodeIndex;

use super::definitions::site_at;
use super::resolver::dropped_type;
use super::{
    CallGraph, DefinitionId, Edge, Entry, Home, Location, Means, Node, Resolver, formatting,
    protection,
};
use crate::cargo::Record;
use crate::read::ir::{Function, Global, Module, Origin, Position, Target, Use};
use crate::read::types::Type;
use crate::source::Site;

/// Locals that are aligned to more than this make a function round its stack pointer down.
const STACK_ALIGNMENT: u32 = 16;

/// The graph, and what is needed to add the calls that name no callee.
#[derive(Default)]
pub(super) struct Instances {
    pub graph: CallGraph,
    /// The unit that is being added.
    pub unit: usize,
    /// The source and the machine signature of each function with a body.
    pub functions: HashMap<NodeIndex, (Rc<Origin>, String)>,
    pub indirect_calls: Vec<IndirectCall>,
    pub vtables: Vec<Vtable>,
    /// The functions whose address the workspace takes, each with the function that does.
    pub addresses: Vec<(NodeIndex, Option<NodeIndex>)>,
    /// The source of each inlined function.
    pub inlined: HashMap<NodeIndex, Rc<Origin>>,
    /// The vtables that std makes to start a thread, each with its maker.
    threads: Vec<(NodeIndex, usize)>,
    by_symbol: HashMap<Rc<str>, NodeIndex>,
    definitions: HashMap<String, Option<DefinitionId>>,
}

pub(super) struct IndirectCall {
    pub caller: NodeIndex,
    pub site: Option<Site>,
    /// The innermost function that the call is written in.
    pub origin: Rc<Origin>,
    pub slot: Option<u32>,
    pub signature: String,
}

pub(super) struct Vtable {
    pub of_trait: Type,
    pub entries: Vec<(u32, NodeIndex)>,
    /// The functions outside std that make an object with it.
    pub makers: Vec<NodeIndex>,
}

/// What the names of one module's globals mean.
struct Globals<'a> {
    by_symbol: HashMap<&'a str, (&'a Global, Option<usize>)>,
    is_member: bool,
}

impl Instances {
    pub fn add(&mut self, module: Module, record: &Record, is_member: bool, to: &mut Resolver<'_>) {
        let mut globals: Globals<'_> = Globals {
            by_symbol: HashMap::new(),
            is_member,
        };
        for global in &module.globals {
            let vtable: Option<usize> = self.add_global(global, is_member);
            globals.by_symbol.insert(&global.symbol, (global, vtable));
        }
        // The call instruction pushes the return address, which LLVM does not count.
        let return_address: u32 = match module.triple.split('-').next() {
            Some("x86_64") => 8,
            Some("i686" | "i586") => 4,
            _ => 0,
        };
        // On wasm, calls take room on the engine's own stack, of which LLVM knows nothing.
        let has_sizes: bool = !module.triple.starts_with("wasm");
        for function in &module.functions {
            let Some(origin) = &function.origin else {
                continue;
            };
            let node: NodeIndex = self.node(&function.symbol);
            let facts: (Rc<Origin>, String) = (Rc::clone(origin), function.signature.clone());
            if self.functions.insert(node, facts).is_some() {
                continue;
            }
            let padding: u32 = function.alignment * u32::from(function.alignment > STACK_ALIGNMENT);
            let frame: Option<u32> = match record.frames.get(&function.symbol) {
                _ if !has_sizes => None,
                // It has returned by the time that its edge is taken.
                _ if formatting::makes_argument(origin) => Some(0),
                size => size.map(|size| size.saturating_add(return_address + padding)),
            };
            self.graph[node] =
                self.describe(Rc::clone(&self.graph[node].symbol), origin, frame, to);
            self.add_uses(node, function, &globals, to);
        }
    }

    /// Marks the functions that are not Rust's, and what is given to code without IR.
    pub fn finish(&mut self) {
        for node in self.graph.node_weights_mut() {
            if node.frame.is_none()
                && node.origin.is_none()
                && !node.symbol.starts_with("_R")
                && !node.symbol.starts_with("_ZN")
            {
                node.home = Home::Native;
            }
        }
        for (maker, vtable) in std::mem::take(&mut self.threads) {
            let methods = self.vtables[vtable]
                .entries
                .iter()
                .map(|entry| (entry.1, Entry::Thread));
            self.graph[maker].hands_over.extend(methods);
        }
    }

    /// Returns the index of the global's vtable, if it is one.
    fn add_global(&mut self, global: &Global, is_member: bool) -> Option<usize> {
        let entries: Vec<(u32, NodeIndex)> = (global.entries.iter())
            .filter(|(_, symbol)| !symbol.starts_with("alloc_") && !symbol.starts_with("anon."))
            .map(|(offset, symbol)| (*offset, self.node(symbol)))
            .collect();
        if global.is_alias {
            let alias: NodeIndex = self.node(&global.symbol);
            self.graph[alias].frame = Some(0);
            (self.graph).add_edge(alias, entries.first()?.1, Edge::new(None, Means::Name));
        } else if let Some(name) = &global.name {
            self.vtables.push(Vtable {
                of_trait: Type::parse(name).as_trait_item()?.1.clone(),
                entries,
                makers: Vec::new(),
            });
            return Some(self.vtables.len() - 1);
        } else if is_member {
            (self.addresses).extend(entries.into_iter().map(|(_, function)| (function, None)));
        }
        None
    }

    fn add_uses(
        &mut self,
        host: NodeIndex,
        function: &Function,
        globals: &Globals<'_>,
        resolver: &mut Resolver<'_>,
    ) {
        let mut inlined: HashMap<(NodeIndex, &str, u32, u32), NodeIndex> = HashMap::new();
        for each in &function.uses {
            let mut caller: NodeIndex = host;
            let mut place: Option<&Position> = each.positions.first();
            for inner in each.positions.iter().skip(1) {
                let origin: &Rc<Origin> = &inner.function;
                if self.definition(origin, resolver).is_none() && !protection::may_guard(origin) {
                    continue;
                }
                let (line, column): (u32, u32) = place.map_or((0, 0), |at| (at.line, at.column));
                let outer: NodeIndex = caller;
                caller =
                    *(inlined.entry((outer, &origin.symbol, line, column))).or_insert_with(|| {
                        let node: Node =
                            self.describe(origin.symbol.as_str().into(), origin, Some(0), resolver);
                        let node: NodeIndex = self.graph.add_node(node);
                        let edge: Edge = Edge::new(self.site(outer, place, resolver), Means::Name);
                        self.graph.add_edge(outer, node, edge);
                        self.inlined.insert(node, Rc::clone(origin));
                        node
                    });
                place = Some(inner);
            }
            let site: Option<Site> = self.site(caller, place, resolver);
            self.add_use(caller, site, each, function, globals);
        }
    }

    fn add_use(
        &mut self,
        caller: NodeIndex,
        site: Option<Site>,
        instruction: &Use,
        function: &Function,
        globals: &Globals<'_>,
    ) {
        let innermost: Option<&Rc<Origin>> = (instruction.positions.last())
            .map(|position| &position.function)
            .or(function.origin.as_ref());
        let Some(origin) = innermost else {
            return;
        };
        let (callee, means, extra_bytes): (&str, Means, u32) = match &instruction.target {
            Target::Call(callee) => (callee, Means::Name, 0),
            Target::Indirect { slot, signature } => {
                return self.indirect_calls.push(IndirectCall {
                    caller,
                    site,
                    origin: Rc::clone(origin),
                    slot: *slot,
                    signature: signature.clone(),
                });
            }
            Target::Address(symbol) => match globals.by_symbol.get(symbol.as_str()) {
                Some((global, vtable)) if !global.is_alias => {
                    let Some((method, frames)) = formatting::debug_call(global, function) else {
                        if let Some(vtable) = vtable.filter(|_| !is_std(origin)) {
                            self.vtables[vtable].makers.push(caller);
                        } else if origin.name.starts_with("spawn") {
                            self.threads.extend(vtable.map(|vtable| (caller, vtable)));
                        }
                        return;
                    };
                    (method, Means::Format, frames)
                }
                _ if formatting::is_method(symbol) => {
                    (symbol, Means::Format, formatting::WRITE_FRAMES)
                }
                // The intrinsic behind `catch_unwind` takes the closure's caller by its address.
                _ if is_std(origin) && symbol.contains("7do_call") => (symbol, Means::Name, 16),
                _ => {
                    if globals.is_member && self.graph[caller].home == Home::Workspace {
                        let function: NodeIndex = self.node(symbol);
                        self.addresses.push((function, Some(caller)));
                    }
                    return;
                }
            },
        };
        let callee: NodeIndex = self.node(callee);
        let edge: Edge = Edge {
            extra_bytes,
            location: instruction.positions.first().map(|at| Location {
                file: Rc::clone(&at.file),
                line: at.line,
                column: at.column,
            }),
            ..Edge::new(site, means)
        };
        self.graph.add_edge(caller, callee, edge);
    }

    fn describe(
        &mut self,
        symbol: Rc<str>,
        origin: &Rc<Origin>,
        frame: Option<u32>,
        resolver: &mut Resolver<'_>,
    ) -> Node {
        let definition: Option<DefinitionId> = self.definition(origin, resolver);
        let home: Home = match definition {
            _ if is_std(origin) => Home::Std,
            Some(_) => Home::Workspace,
            None => Home::Dependency,
        };
        Node {
            symbol,
            definition,
            origin: Some(Rc::clone(origin)),
            unit: self.unit,
            home,
            frame,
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

    fn site(&self, caller: NodeIndex, at: Option<&Position>, to: &Resolver<'_>) -> Option<Site> {
        let at: &Position = at.filter(|_| self.graph[caller].home == Home::Workspace)?;
        site_at(to.sources, &at.file, at.line, at.column)
    }

    fn node(&mut self, symbol: &str) -> NodeIndex {
        if let Some(&known) = self.by_symbol.get(symbol) {
            return known;
        }
        let symbol: Rc<str> = symbol.into();
        let node: NodeIndex = self.graph.add_node(Node {
            symbol: Rc::clone(&symbol),
            ..Node::default()
        });
        self.by_symbol.insert(symbol, node);
        node
    }

    /// The source of a function or of an inlined one.
    pub fn origin(&self, node: NodeIndex) -> Option<&Origin> {
        let function: Option<&Rc<Origin>> = self.functions.get(&node).map(|(origin, _)| origin);
        function
            .or_else(|| self.inlined.get(&node))
            .map(AsRef::as_ref)
    }

    /// The type that `node` drops, if it is drop glue.
    pub fn dropped_type(&self, node: NodeIndex) -> Option<Type> {
        dropped_type(self.origin(node)?)
    }
}

fn is_std(origin: &Origin) -> bool {
    matches!(&*origin.crate_name, "core" | "alloc" | "std")
}
