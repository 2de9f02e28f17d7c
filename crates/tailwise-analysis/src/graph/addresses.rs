//! What the compiled code does with the addresses of functions and vtables. Data only.

use std::rc::Rc;

use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::FxHashMap;
use tailwise_program::model::ir::{Global, Origin};

use super::{CallGraph, Edge};

pub(super) type TableId = usize;

#[derive(Default)]
pub(super) struct Addresses {
    pub tables: Vec<Table>,
    /// The statics that code outside the graph can read.
    pub roots: Vec<TableId>,
    pub calls: Vec<IndirectCall>,
    /// In the order of their edges.
    pub passes: Vec<Pass>,
    /// What each function puts where it is not followed.
    pub escapes: Vec<(NodeIndex, Value)>,
    /// What each function returns, unless that is wholly unknown.
    pub returns: FxHashMap<NodeIndex, Vec<Value>>,
    statics: FxHashMap<String, TableId>,
}

/// A vtable, a constant or a static.
#[derive(Default)]
pub(super) struct Table {
    /// By offset.
    pub entries: Vec<(u32, Address)>,
    pub is_vtable: bool,
    /// The last name of a vtable's trait, if debug info has it.
    pub of_trait: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Address {
    Function(NodeIndex),
    Table(TableId),
}

/// One thing that a pointer can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Address(Address),
    /// The machine parameter at this position.
    Parameter(usize),
    ResultOf(NodeIndex),
    /// That of one of [`Addresses::calls`].
    ResultOfCall(usize),
    Unknown,
}

pub(super) struct IndirectCall {
    /// The compiled function that holds it.
    pub host: NodeIndex,
    /// That, or a function that was inlined into it.
    pub caller: NodeIndex,
    pub edge: Edge,
    /// The innermost function that the call is written in.
    pub origin: Rc<Origin>,
    pub slot: Option<u32>,
    pub field: Option<u32>,
    pub signature: String,
    /// What the vtable can be, or else the pointer.
    pub values: Vec<Value>,
}

/// An argument of a direct call.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub host: NodeIndex,
    pub edge: EdgeIndex,
    pub position: usize,
    /// None for an address whose calls are modelled where it is taken.
    pub value: Option<Value>,
}

impl Addresses {
    /// The table of a global. A static has the same one in every module.
    pub fn table(&mut self, global: &Global) -> TableId {
        let new: TableId = self.tables.len();
        let id: TableId = match global.is_private || global.symbol.starts_with("llvm.") {
            true => new,
            false => *self.statics.entry(global.symbol.clone()).or_insert(new),
        };
        self.tables.resize_with(new.max(id + 1), Table::default);
        id
    }

    pub fn fill(
        &mut self,
        id: TableId,
        global: &Global,
        entries: Vec<(u32, Address)>,
        graph: &CallGraph,
    ) {
        let starts_well: bool = match entries.first() {
            Some(&(0, Address::Function(glue))) => graph[glue].symbol.contains("drop_"),
            Some((0, Address::Table(_))) => false,
            _ => true,
        };
        self.tables[id] = Table {
            entries,
            is_vtable: global.may_be_vtable && starts_well,
            of_trait: global.of_trait.clone(),
        };
    }

    /// The arguments of a direct call that are not wholly unknown.
    pub fn passes_of(&self, edge: EdgeIndex) -> &[Pass] {
        let start: usize = self.passes.partition_point(|pass| pass.edge < edge);
        let length: usize = self.passes[start..].partition_point(|pass| pass.edge == edge);
        &self.passes[start..start + length]
    }

    /// The function that a call through `slot` of a vtable, or through a plain pointer, reaches.
    pub fn target(&self, address: Address, slot: Option<u32>) -> Option<NodeIndex> {
        match (address, slot) {
            (Address::Function(function), None) => Some(function),
            (Address::Table(id), Some(slot)) => self.tables[id]
                .functions()
                .find(|each| each.0 == slot)
                .map(|each| each.1),
            _ => None,
        }
    }

    /// The function, or those that stand directly in the table.
    pub fn functions(&self, address: Address) -> Vec<NodeIndex> {
        match address {
            Address::Function(function) => vec![function],
            Address::Table(id) => self.tables[id].functions().map(|each| each.1).collect(),
        }
    }

    /// What can be called with an address that is only borrowed.
    pub fn methods(&self, address: Address) -> Vec<NodeIndex> {
        let glue: Option<NodeIndex> = self.target(address, Some(0));
        self.functions(address)
            .into_iter()
            .filter(|&each| Some(each) != glue)
            .collect()
    }

    /// Whether it is that of a function or a vtable, and not of a table that may hold those.
    pub fn is_code(&self, address: Address) -> bool {
        match address {
            Address::Function(_) => true,
            Address::Table(id) => self.tables[id].is_vtable,
        }
    }
}

impl Table {
    pub fn functions(&self) -> impl Iterator<Item = (u32, NodeIndex)> {
        self.entries
            .iter()
            .filter_map(|&(offset, address)| match address {
                Address::Function(function) => Some((offset, function)),
                Address::Table(_) => None,
            })
    }

    pub fn tables(&self) -> impl Iterator<Item = TableId> {
        self.entries
            .iter()
            .filter_map(|&(_, address)| match address {
                Address::Function(_) => None,
                Address::Table(id) => Some(id),
            })
    }
}
