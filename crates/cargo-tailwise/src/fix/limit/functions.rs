//! What the compiler's output says of the workspace's functions, each as it is written: its MIR, and who calls it how.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_analysis::bounds::Line;
use tailwise_analysis::graph::{DefinitionId, Means, Role};
use tailwise_program::components::reached;
use tailwise_program::model::mir::{Code, SourcePosition};
use tailwise_program::source::{FileId, Item, ItemId, Kind, Site, Spot, WrittenCall};

use crate::checked::Checked;
use crate::repair;

pub struct Functions<'a> {
    pub analysis: &'a Checked,
    /// The instances of each function, and of the closures in it.
    nodes: FxHashMap<ItemId, Vec<NodeIndex>>,
    may_write: Box<dyn Fn(&Path) -> bool + 'a>,
    writable: RefCell<FxHashMap<FileId, bool>>,
}

/// A call by name, in a function or in one of its closures.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Caller {
    pub function: ItemId,
    pub byte: usize,
    pub is_in_closure: bool,
}

#[derive(Default)]
pub struct Callers {
    pub named: BTreeSet<Caller>,
    /// Whether it is an entry point, or is called through a pointer, by a library or by another crate's macro.
    pub has_others: bool,
}

impl<'a> Functions<'a> {
    pub fn new(analysis: &'a Checked, may_write: impl Fn(&Path) -> bool + 'a) -> Self {
        let mut nodes: FxHashMap<ItemId, Vec<NodeIndex>> = FxHashMap::default();
        for node in analysis.calls.node_indices() {
            if let Some(Role::Function(item) | Role::Closure(item)) = analysis.calls[node]
                .definition
                .map(|it| &analysis.definitions[it].role)
            {
                nodes.entry(*item).or_default().push(node);
            }
        }
        Self {
            analysis,
            nodes,
            may_write: Box::new(may_write),
            writable: RefCell::default(),
        }
    }

    pub fn item(&self, id: ItemId) -> &'a Item {
        &self.analysis.sources[id]
    }

    pub fn definition(&self, function: ItemId) -> Option<DefinitionId> {
        self.analysis
            .definitions
            .of_function(function)
            .first()
            .copied()
    }

    pub fn is_editable(&self, function: ItemId) -> bool {
        self.definition(function)
            .is_some_and(|it| repair::editable_item(self.analysis, it).is_ok())
            && self.is_writable(function)
    }

    pub fn is_writable(&self, item: ItemId) -> bool {
        let file: FileId = self.item(item).file;
        *self
            .writable
            .borrow_mut()
            .entry(file)
            .or_insert_with(|| (self.may_write)(&self.analysis.sources[file].path))
    }

    /// Whether its signature is its own, and another function can stand beside it.
    pub fn is_free_standing(&self, function: ItemId) -> bool {
        let item: &Item = self.item(function);
        let is_of_trait =
            |block: &Item| block.kind == Kind::Trait || matches!(block.header, Some((Some(_), _)));
        self.is_editable(function)
            && !item.is_in_macro
            && !item.is_extern
            && !item.parent.is_some_and(|it| is_of_trait(self.item(it)))
    }

    /// Whether its body can move to a new function.
    pub fn can_split(&self, function: ItemId) -> bool {
        let is_plain = |it: tailwise_program::source::Signature| {
            it.names.is_some() && !it.qualifiers.iter().any(|it| it == "unsafe")
        };
        self.is_free_standing(function) && self.item(function).signature().is_some_and(is_plain)
    }

    fn instances(&self, function: ItemId) -> impl Iterator<Item = NodeIndex> {
        let is_own = |&node: &NodeIndex| {
            self.role(node)
                .is_some_and(|it| matches!(it, Role::Function(_)))
        };
        self.nodes
            .get(&function)
            .into_iter()
            .flatten()
            .copied()
            .filter(is_own)
    }

    fn role(&self, node: NodeIndex) -> Option<&'a Role> {
        Some(&self.analysis.definitions[self.analysis.calls[node].definition?].role)
    }

    pub fn code(&self, function: ItemId) -> Option<&'a Code> {
        let origins = self
            .instances(function)
            .filter_map(|it| self.analysis.calls[it].origin.as_deref());
        origins
            .filter(|it| !it.name.starts_with('{'))
            .find_map(|it| self.analysis.mir.code_of(it).next())
    }

    pub fn callers(&self, function: ItemId) -> Callers {
        let (calls, mut callers) = (&self.analysis.calls, Callers::default());
        for node in self.instances(function).filter(|&it| {
            calls[it]
                .origin
                .as_ref()
                .is_some_and(|it| !it.name.starts_with('{'))
        }) {
            callers.has_others |= calls[node].entry.is_some();
            for call in calls.edges_directed(node, Incoming) {
                match (
                    self.role(call.source()),
                    &call.weight().site,
                    call.weight().means,
                ) {
                    (
                        Some(role @ (Role::Function(caller) | Role::Closure(caller))),
                        Some(site),
                        Means::Name,
                    ) if self.encloses(*caller, site) => {
                        callers.named.insert(Caller {
                            function: *caller,
                            byte: site.bytes.start,
                            is_in_closure: matches!(role, Role::Closure(_)),
                        });
                    }
                    _ => callers.has_others = true,
                }
            }
        }
        callers
    }

    /// `functions`, and those that lead to one of them by name.
    pub fn above(&self, functions: impl IntoIterator<Item = ItemId>) -> FxHashSet<ItemId> {
        reached(functions, |it| {
            self.callers(it).named.into_iter().map(|it| it.function)
        })
    }

    pub fn encloses(&self, function: ItemId, site: &Site) -> bool {
        self.item(function).file == site.file
            && self.item(function).bytes.contains(&site.bytes.start)
    }

    pub fn call(&self, function: ItemId, byte: usize) -> Option<WrittenCall> {
        self.item(function).spot(byte)?.call()
    }

    /// The innermost item of this kind around a line, and the tokens there.
    pub fn at(&self, line: &Line, kind: Kind) -> Option<(ItemId, Spot)> {
        let sources = &self.analysis.sources;
        let file: FileId = sources.file_at(&line.file)?;
        let byte: usize = sources[file].word_at(line.line, line.column)?.start;
        let (id, item) = sources
            .around(file, line.line)
            .find(|it| it.1.kind == kind && it.1.bytes.contains(&byte))?;
        Some((id, item.spot(byte)?))
    }

    /// Whether a loop can make the call at `byte` again, with no statement of the lines `apart` in between.
    pub fn repeats(&self, function: ItemId, byte: usize, apart: &BTreeSet<u32>) -> bool {
        let Some(Code { blocks, .. }) = self.code(function) else {
            return true;
        };
        let line: u32 = self.analysis.sources.file_of(function).line_of(byte);
        let is_apart =
            |it: &Option<SourcePosition>| it.as_ref().is_some_and(|it| apart.contains(&it.line));
        let is_open = |block: &usize| {
            !blocks[*block]
                .statements
                .iter()
                .any(|it| is_apart(&it.position))
        };
        let next = |block: usize| {
            blocks[block]
                .terminator
                .usual_successors()
                .iter()
                .copied()
                .filter(is_open)
        };
        let is_meant = |block: &usize| {
            let end = &blocks[*block].terminator;
            end.call().is_some() && end.position.as_ref().is_some_and(|it| it.line == line)
        };
        (0..blocks.len())
            .filter(is_meant)
            .any(|block| reached(next(block), next).contains(&block))
    }
}
