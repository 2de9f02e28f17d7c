//! Which edges of the call graph each call or drop in MIR stands for.
//!
//! The two are matched by name, and then told apart by types and lines. Where that is not enough, a
//! call gets all edges that could be its own, so no proof overlooks a callee.

use std::collections::BTreeMap;

use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;
use tailwise_program::components::reached;
use tailwise_program::model::mir::{Exit, Operand, Terminator};
use tailwise_program::model::types::Type;

use super::{Function, Functions, Indirection, Primitive, pointee};
use crate::graph::{Home, Kind, Means, Node, dropped_type};

// Words that are no function's name.
const INDIRECT: &str = "*";
const GLUE: &str = "{glue}";
const CLOSURE: &str = "{closure}";

/// A call or a drop.
#[derive(Debug, Default)]
pub struct Site {
    pub targets: Vec<Target>,
    pub primitive: Option<Primitive>,
    /// Whether its callee may be one of std's functions.
    pub is_library: bool,
    /// Whether it may run code that is neither std's nor has MIR.
    pub is_unknown: bool,
    /// Whether it may run the code of a library's caller.
    pub has_stand_in: bool,
}

/// An anchor that a site leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The first edge of the way.
    pub edge: EdgeIndex,
    pub to: NodeIndex,
    pub indirection: Indirection,
    /// Whether it is the callee itself, and so has the call's arguments.
    pub is_callee: bool,
}

#[derive(Debug, Default)]
pub(super) struct Sites {
    by_block: Vec<Site>,
    /// Those of the edges that no block was found for.
    others: Vec<Target>,
}

impl Site {
    /// One of its targets, if all lead to one anchor. Calls on one line are not told apart.
    pub fn only_target(&self) -> Option<&Target> {
        let first: &Target = self.targets.first()?;
        self.targets
            .iter()
            .all(|it| (it.to, it.is_callee) == (first.to, first.is_callee))
            .then_some(first)
    }
}

impl Functions<'_> {
    pub fn site<'f>(&self, function: &'f Function, block: usize) -> &'f Site {
        &function.sites.get_or_init(|| self.sites(function)).by_block[block]
    }

    /// What the function calls from no known block, such as the `fmt` of a field that it lends to a builder.
    pub fn other_targets<'f>(&self, function: &'f Function) -> &'f [Target] {
        &function.sites.get_or_init(|| self.sites(function)).others
    }

    fn sites(&self, function: &Function) -> Sites {
        let nodes = function
            .node
            .into_iter()
            .flat_map(|it| self.with_copies(it));
        let mut by_name: BTreeMap<String, Vec<EdgeIndex>> = BTreeMap::new();
        for edge in nodes.flat_map(|it| self.calls.edges(it)) {
            by_name
                .entry(self.sort_of(edge.id()))
                .or_default()
                .push(edge.id());
        }
        let blocks = &function.code().blocks;
        let mut own: Vec<Vec<EdgeIndex>> = (blocks
            .iter()
            .map(|it| self.edges_of(function, &it.terminator, &by_name)))
        .collect();
        let taken: FxHashSet<EdgeIndex> = own.iter().flatten().copied().collect();
        let mut left: Vec<EdgeIndex> = by_name
            .into_values()
            .flatten()
            .filter(|it| !taken.contains(it))
            .collect();

        // Some of std's functions are always inlined, and their calls then seem to be the caller's.
        let mut inlined: Vec<Vec<EdgeIndex>> = vec![Vec::new(); blocks.len()];
        let edgeless = || {
            function
                .calls()
                .map(|it| it.0)
                .filter(|&it| own[it].is_empty())
        };
        left.retain(|&edge| {
            let line =
                |&block: &usize| blocks[block].terminator.position.as_ref().map(|it| it.line);
            let hosts = edgeless().filter(|it| line(it) == Some(self.calls[edge].line));
            self.calls[edge].means == Means::Format
                || hosts.map(|it| inlined[it].push(edge)).count() == 0
        });
        let site = |(block, inlined): (usize, Vec<EdgeIndex>)| {
            self.site_of(
                function,
                &blocks[block].terminator,
                &std::mem::take(&mut own[block]),
                &inlined,
            )
        };
        Sites {
            by_block: inlined.into_iter().enumerate().map(site).collect(),
            others: left
                .into_iter()
                .flat_map(|it| self.targets(it, false))
                .filter(|it| self.is_anchor(it.to))
                .collect(),
        }
    }

    /// The name of the edge's callee, or a word for all that a call cannot name.
    fn sort_of(&self, edge: EdgeIndex) -> String {
        let callee: &Node = &self.calls[self.callee(edge)];
        match (self.calls[edge].means, &callee.origin) {
            (Means::Object | Means::Pointer, _) => INDIRECT.to_owned(),
            (Means::Format, _) => String::new(),
            _ if callee.is_drop_glue() => GLUE.to_owned(),
            (_, Some(origin)) if origin.name.starts_with('{') => CLOSURE.to_owned(),
            (_, Some(origin)) => origin.name.clone(),
            (_, None) => Type::of_symbol(&callee.symbol).name().to_owned(),
        }
    }

    fn edges_of(
        &self,
        function: &Function,
        terminator: &Terminator,
        by_name: &BTreeMap<String, Vec<EdgeIndex>>,
    ) -> Vec<EdgeIndex> {
        let written: &Type = match &terminator.kind {
            Exit::Call(call) => function.code().type_of(&call.callee),
            Exit::Drop(place) => function.code().type_at(place),
            _ => return Vec::new(),
        };
        let path: &Type = &function.concrete(written);
        let owner: Option<&Type> = path.as_trait_item().map(|it| it.0);
        let may_be_object =
            |it: &Type| it.as_object().is_some() || matches!(it, Type::Member { .. });
        let names: Vec<&str> = match terminator.call().map(|it| &it.callee) {
            None if may_be_object(path) => vec![GLUE, INDIRECT],
            None => vec![GLUE],
            Some(Operand::Function(_)) => {
                let is_anonymous: bool = path.name() == "poll" || path.name().starts_with("call");
                let is_glue: bool = path.name() == "drop_in_place";
                let is_object: bool = owner.is_some_and(may_be_object) || is_glue;
                let others = [
                    (is_anonymous, CLOSURE),
                    (is_glue, GLUE),
                    (is_object, INDIRECT),
                ];
                others
                    .into_iter()
                    .filter(|it| it.0)
                    .map(|it| it.1)
                    .chain([path.name()])
                    .collect()
            }
            Some(_) => vec![INDIRECT],
        };
        let mut edges: Vec<EdgeIndex> = (names.iter().filter_map(|it| by_name.get(*it)))
            .flatten()
            .copied()
            .collect();
        let mut prefer = |is_better: &dyn Fn(EdgeIndex) -> bool| {
            if edges.len() > 1 && edges.iter().any(|&it| is_better(it)) {
                edges.retain(|&it| is_better(it));
            }
        };
        let file = function
            .node
            .and_then(|it| self.calls[it].origin.as_ref())
            .map(|it| &it.file);
        if let Some(at) = (terminator.position.as_ref())
            .filter(|at| file.is_some_and(|it| it.ends_with(&at.file)))
        {
            prefer(&|edge| self.calls[edge].line == at.line);
        }
        prefer(&|edge| self.may_be(edge, path, terminator.call().is_none()));
        prefer(&|edge| !self.has_other_closure(function, edge, written));
        edges
    }

    /// Whether the edge's callee fits the path of a call, or the type of a drop.
    fn may_be(&self, edge: EdgeIndex, written: &Type, is_drop: bool) -> bool {
        let callee: &Node = &self.calls[self.callee(edge)];
        let fit = |left: &Type, right: &Type| left.resembles(right, |_| false);
        if self.calls[edge].means != Means::Name {
            let mut owners = written
                .as_trait_item()
                .map(|it| it.0)
                .into_iter()
                .chain(is_drop.then_some(written));
            return owners.any(|it| it.as_object().is_some() || matches!(it, Type::Member { .. }))
                && (is_drop
                    || callee
                        .origin
                        .as_ref()
                        .is_none_or(|it| it.name == written.name() || it.name.starts_with('{')));
        } else if is_drop {
            return (callee.origin.as_deref().and_then(dropped_type))
                .is_none_or(|it| fit(written, &it));
        }
        let compiled: Type = Type::of_symbol(&callee.symbol);
        let owners_fit: bool = match (written, &compiled) {
            _ if compiled.name().starts_with('{') => return true,
            (Type::Member { owner, .. }, Type::Member { owner: other, .. }) => fit(owner, other),
            (Type::Path(path), Type::Member { owner, .. }) => {
                fit(&Type::Path(path[..path.len() - 1].to_vec()), owner)
            }
            _ => true,
        };
        let (own, other): (&[Type], &[Type]) = (written.arguments(), compiled.arguments());
        owners_fit && (own.len() != other.len() || own.iter().zip(other).all(|it| fit(it.0, it.1)))
    }

    /// Whether the edge leads to one of the function's own closures that the call's types do not name.
    fn has_other_closure(&self, function: &Function, edge: EdgeIndex, written: &Type) -> bool {
        let ways = self.ways(edge);
        let callees = (ways.iter().filter(|it| it.indirection == Indirection::None))
            .flat_map(|it| self.of(it.to));
        let mut closures = callees
            .filter(|it| it.body.is_anonymous())
            .map(|it| pointee(it.local_type(1)));
        closures.any(|closure| {
            matches!(closure, Type::Anonymous(name) if name.starts_with("closure") && function.body.mentions(name))
                && !written.flatten().contains(&closure)
        })
    }

    fn site_of(
        &self,
        function: &Function,
        terminator: &Terminator,
        own: &[EdgeIndex],
        inlined: &[EdgeIndex],
    ) -> Site {
        let mut targets: Vec<Target> = (own.iter().flat_map(|&it| self.targets(it, true)))
            .chain(inlined.iter().flat_map(|&it| self.targets(it, false)))
            .collect();
        let is_opaque = |it: &Target| self.of(it.to).is_empty() && self.dropped_by(it.to).is_none();
        let has_stand_in: bool = targets.extract_if(.., |it| !self.is_anchor(it.to)).count() > 0;
        let mut is_unknown: bool = targets.iter().any(is_opaque);
        let Some(call) = terminator.call() else {
            return Site {
                targets,
                is_unknown,
                has_stand_in,
                ..Site::default()
            };
        };
        let path: &Type = &function.concrete(function.code().type_of(&call.callee));
        let homes = || own.iter().map(|&it| &self.calls[self.callee(it)]);
        let is_std: bool = match path {
            Type::Member {
                of_trait: Some(of_trait),
                owner,
                ..
            } => of_trait.is_in_std() && owner.as_object().is_none(),
            Type::Member { owner, .. } => owner.as_object().is_none(),
            _ => path.is_in_std(),
        };
        is_unknown |= own.is_empty() && !is_std || homes().any(|it| it.home == Home::Native);
        let is_passed =
            |it: &Node| it.kind != Kind::Junction && matches!(it.home, Home::Std | Home::StandIn);
        let is_behind_junction: bool = targets.iter().any(|it| !it.is_callee);
        Site {
            primitive: Primitive::of(
                path,
                !has_stand_in && !targets.iter().any(|it| it.is_callee),
            ),
            is_library: own.is_empty()
                || is_behind_junction
                || homes().any(is_passed)
                || homes().any(|it| it.kind == Kind::Junction) && self.has_library_behind(own),
            is_unknown,
            has_stand_in,
            targets,
        }
    }

    /// Whether an indirect call can lead to one of std's functions.
    fn has_library_behind(&self, edges: &[EdgeIndex]) -> bool {
        edges
            .iter()
            .flat_map(|&it| self.behind_junctions(it))
            .any(|it| !self.has_source(it))
    }

    /// Whether a target is a function that is called as a closure, and so gets that call's arguments.
    pub fn is_behind_shims(&self, target: &Target) -> bool {
        let is_shim = |node: NodeIndex| {
            let name: Option<&str> = self.calls[node].origin.as_ref().map(|it| &*it.name);
            !self.has_source(node) && matches!(name, Some("call" | "call_mut" | "call_once"))
        };
        let below = reached([self.callee(target.edge)], |node| {
            self.calls.neighbors(node).filter(move |_| is_shim(node))
        });
        target.indirection == Indirection::None && below.contains(&target.to)
    }

    fn behind_junctions(&self, edge: EdgeIndex) -> FxHashSet<NodeIndex> {
        let is_junction = |node: NodeIndex| self.calls[node].kind == Kind::Junction;
        let mut all: FxHashSet<NodeIndex> = reached([self.callee(edge)], |node| {
            self.calls
                .neighbors(node)
                .filter(move |_| is_junction(node))
        });
        all.retain(|&it| !is_junction(it));
        all
    }

    fn targets(&self, edge: EdgeIndex, is_own: bool) -> Vec<Target> {
        let ways = self.ways(edge);
        let callees: FxHashSet<NodeIndex> = match is_own && !ways.is_empty() {
            true => self.behind_junctions(edge),
            false => FxHashSet::default(),
        };
        let target = |way: &super::Way| Target {
            edge,
            to: way.to,
            indirection: way.indirection,
            is_callee: callees.contains(&way.to) && way.indirection != Indirection::Many,
        };
        ways.iter().map(target).collect()
    }

    pub fn callee(&self, edge: EdgeIndex) -> NodeIndex {
        self.calls.raw_edges()[edge.index()].target()
    }
}
