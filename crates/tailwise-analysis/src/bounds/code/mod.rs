//! The program as the proofs read it: MIR bodies, joined to the nodes and edges of the call graph.
//!
//! - `function`: one body with the type arguments of one instance, and its control flow.
//! - `sites`, `ways`: where each of its calls leads, also through std, which has no MIR.
//! - `search`: the functions that can touch a type.
//! - `constants`: what a constant operand stands for.
//! - `primitives`: what the proofs know of std's functions.
//! - `keys`: the parts of a value.

mod constants;
mod function;
mod keys;
mod liveness;
mod primitives;
mod search;
mod sites;
mod ways;

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;
use tailwise_program::cargo::normalised;
use tailwise_program::model::Unit;
use tailwise_program::model::layouts::{Field, Layout, LayoutId, Layouts};
use tailwise_program::model::mir::{Body, SourcePosition};
use tailwise_program::model::types::Type;

use super::Line;
use crate::cycles::Reach;
use crate::graph::{CallGraph, Home, Mir, Names, Node, dropped_type};
pub use constants::literal;
pub use function::{Definition, Function, Point, integer_bits, pointee};
pub use keys::{Key, Outcomes, Part, parts};
pub use primitives::{Arm, Input, Overflow, Primitive, Wrap};
pub use sites::{Site, Target};
pub use ways::{Indirection, Way};

pub struct Functions<'a> {
    pub calls: &'a CallGraph,
    pub reach: &'a Reach,
    pub layouts: &'a Layouts,
    pub units: &'a [Unit],
    /// Whether a library's callers are taken to nest no value by hand.
    pub trusts_callers: bool,
    mir: &'a Mir,
    by_node: Vec<OnceCell<Vec<Function>>>,
    /// The constants of each unit, and the `const fn`s that they may call.
    by_unit: Vec<[OnceCell<Vec<Function>>; 2]>,
    copies: FxHashMap<NodeIndex, Vec<NodeIndex>>,
    /// For each node, the index of its strongly connected component. Callees come first.
    ranks: Vec<usize>,
    components: Vec<Vec<NodeIndex>>,
    dropped: RefCell<FxHashMap<NodeIndex, Option<LayoutId>>>,
    ways: RefCell<FxHashMap<NodeIndex, Rc<[Way]>>>,
    destructors: RefCell<FxHashMap<NodeIndex, Rc<[NodeIndex]>>>,
    index: search::Index,
}

impl<'a> Functions<'a> {
    pub fn new(
        calls: &'a CallGraph,
        reach: &'a Reach,
        mir: &'a Mir,
        layouts: &'a Layouts,
        units: &'a [Unit],
        trusts_callers: bool,
    ) -> Self {
        let mut copies: FxHashMap<NodeIndex, Vec<NodeIndex>> = FxHashMap::default();
        for node in calls.node_indices() {
            if let Some(original) = calls[node].original {
                copies.entry(original).or_default().push(node);
            }
        }
        // A copy has some of its function's calls, so the two rank together.
        let original = |node: NodeIndex| calls[node].original.unwrap_or(node);
        let mut merged = calls.map(|_, _| (), |_, _| ());
        for (&original, copies) in &copies {
            merged.extend_with_edges(
                copies
                    .iter()
                    .flat_map(|&it| [(original, it), (it, original)]),
            );
        }
        let mut components: Vec<Vec<NodeIndex>> = kosaraju_scc(&merged);
        let mut ranks: Vec<usize> = vec![0; calls.node_count()];
        for (rank, nodes) in components.iter_mut().enumerate() {
            nodes.iter().for_each(|node| ranks[node.index()] = rank);
            // Only a function and its copies, which need not be a cycle.
            let is_one: bool = nodes.iter().all(|&it| original(it) == original(nodes[0]));
            if is_one
                && !(nodes.iter().flat_map(|&it| calls.neighbors(it))).any(|it| nodes.contains(&it))
            {
                *nodes = Vec::new();
            }
        }
        Self {
            calls,
            reach,
            layouts,
            units,
            trusts_callers,
            mir,
            by_node: calls.node_indices().map(|_| OnceCell::new()).collect(),
            by_unit: units.iter().map(|_| Default::default()).collect(),
            copies,
            ranks,
            components,
            dropped: RefCell::default(),
            ways: RefCell::default(),
            destructors: RefCell::default(),
            index: search::Index::default(),
        }
    }

    /// The bodies that `node` can have been compiled from: nearly always one, and none in std.
    pub fn of(&self, node: NodeIndex) -> &[Function] {
        let node: NodeIndex = self.original(node);
        self.by_node[node.index()].get_or_init(|| {
            let Some(origin) = self.calls[node]
                .origin
                .as_ref()
                .filter(|_| self.has_source(node))
            else {
                return Vec::new();
            };
            let function = |(index, body): (usize, &Rc<Body>)| {
                Function::new(
                    Some(node),
                    index,
                    Rc::clone(body),
                    &self.units[body.unit],
                    &origin.type_arguments,
                )
            };
            let mut all: Vec<Function> = self
                .mir
                .all
                .of(origin)
                .into_iter()
                .enumerate()
                .map(function)
                .collect();
            // The methods that one macro writes differ in their `self`.
            if all.len() > 1
                && let Type::Member { owner, .. } = Type::of_symbol(&origin.symbol)
                && all.iter().any(|it| it.may_belong_to(&owner))
            {
                all.retain(|it| it.may_belong_to(&owner));
            }
            all
        })
    }

    /// Whether it is code of the workspace or of a dependency.
    pub fn has_source(&self, node: NodeIndex) -> bool {
        matches!(self.calls[node].home, Home::Workspace | Home::Dependency)
    }

    /// The type that `node` drops, if it is the glue of one outside std.
    pub fn dropped_by(&self, node: NodeIndex) -> Option<LayoutId> {
        let function: &Node = &self.calls[node];
        function.is_drop_glue().then_some(())?;
        *self.dropped.borrow_mut().entry(node).or_insert_with(|| {
            match self
                .layouts
                .meant(&dropped_type(function.origin.as_ref()?)?, "")[..]
            {
                [only] => Some(only),
                _ => None,
            }
        })
    }

    /// Whether a type in the function's MIR may be this one, if need be under another name.
    pub fn may_be_layout(&self, function: &Function, of_type: &Type, id: LayoutId) -> bool {
        let is_foreign = || matches!(of_type, Type::Path(path) if path.len() > 1 && self.units.iter().any(|it| it.crate_name == path[0].name));
        let meant: Vec<LayoutId> = self.layouts.meant(of_type, &function.crate_name);
        meant.contains(&id)
            || meant.is_empty()
                && self.layouts[id].is_public
                && self.layouts[id].crate_name() != function.crate_name
                && is_foreign()
    }

    pub fn field(&self, id: LayoutId, key: Key) -> Option<&'a Field> {
        let layout: &'a Layout = &self.layouts[id];
        layout.variants.iter().find_map(|variant| {
            let name: Option<&str> = layout.is_enum.then_some(&variant.name);
            (0..)
                .zip(&variant.fields)
                .find(|it| Key::new(name, it.0) == key)
                .map(|it| it.1)
        })
    }

    /// Whether the crate is a library that is being checked, so that its callers are not known.
    pub fn is_checked_library(&self, crate_name: &str) -> bool {
        self.units
            .iter()
            .any(|it| it.crate_name == crate_name && it.is_selected && it.is_library)
    }

    pub fn is_selected(&self, crate_name: &str) -> bool {
        self.units
            .iter()
            .any(|it| it.crate_name == crate_name && it.is_selected)
    }

    /// As in messages.
    pub fn name(&self, function: &Function) -> String {
        let origin = function
            .node
            .and_then(|it| self.calls[it].origin.as_deref());
        origin.map_or_else(
            || function.body.function_name().to_owned(),
            |it| Names::of_function(it).name,
        )
    }

    pub fn line(&self, point: Point<'_>) -> Option<Line> {
        let SourcePosition { file, line, column } = point.position()?;
        let file: PathBuf = normalised(&self.units[point.function.body.unit].directory.join(file));
        Some(Line {
            file,
            line: *line,
            column: *column,
            function: self.name(point.function),
        })
    }

    pub fn original(&self, node: NodeIndex) -> NodeIndex {
        self.calls[node].original.unwrap_or(node)
    }

    pub fn with_copies(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        std::iter::once(node).chain(self.copies.get(&node).into_iter().flatten().copied())
    }

    /// Whether it can run. What has no node is evaluated by the compiler.
    pub fn is_live(&self, node: NodeIndex) -> bool {
        self.with_copies(node).any(|it| self.reach.is_reached(it))
    }

    /// A function's is no lower than any of its callees'.
    pub fn rank(&self, node: NodeIndex) -> usize {
        self.ranks[node.index()]
    }

    /// The nodes that are on a cycle with `node`, whatever guards it.
    pub fn component(&self, node: NodeIndex) -> &[NodeIndex] {
        &self.components[self.rank(node)]
    }
}
