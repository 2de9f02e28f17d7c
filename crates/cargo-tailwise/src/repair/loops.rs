//! The attributes that take a whole finding at once: `#[tailrec]`, and `#[cps]` where the stack
//! cannot grow. Both need calls that they can see, within one function or one block.

use std::collections::HashMap;

use petgraph::graph::{DiGraph, NodeIndex};
use proc_macro2::TokenStream;
use tailwise_syntax::Lowering;

use super::{Change, Repair, guards};
use crate::analysis::Analysis;
use crate::components::components;
use crate::cycles::Finding;
use crate::graph::{DefinitionId, Means, Role};
use crate::read::types::Type;
use crate::source::{ItemId, Kind, Sources};

/// The attributes that fit, the cheapest first.
pub(super) fn candidates(analysis: &Analysis, finding: &Finding) -> Vec<Repair> {
    let Some((member, item)) = target(analysis, finding) else {
        return Vec::new();
    };
    let sources: &Sources = &analysis.sources;
    // `#[cps]` adds a function, for which a trait's `impl` has no room.
    let trait_impl: Option<ItemId> =
        (sources[item].parent).filter(|&block| matches!(sources[block].header, Some((Some(_), _))));
    let loop_target: Option<ItemId> = has_only_tail_calls(analysis, item).then_some(item);
    let heap_target: Option<ItemId> =
        (!guards::can_grow(analysis, member)).then(|| trait_impl.unwrap_or(item));
    let repair = |(lowering, item): (Lowering, Option<ItemId>)| -> Option<Repair> {
        let tokens: TokenStream = sources.text(item?).parse().ok()?;
        lowering.lower(TokenStream::new(), tokens).ok()?;
        Some(Repair {
            item: item?,
            change: Change::Attribute(lowering),
            protects: finding.members.clone(),
            is_breaking: false,
        })
    };
    [
        (Lowering::Tailrec, loop_target),
        (Lowering::Cps, heap_target),
    ]
    .into_iter()
    .filter_map(repair)
    .collect()
}

/// A member, and the function or block that holds all members, if all their calls are direct.
fn target(analysis: &Analysis, finding: &Finding) -> Option<(DefinitionId, ItemId)> {
    let function = |id: &DefinitionId| -> Option<ItemId> {
        match analysis.definitions[*id].role {
            Role::Function(item) if !analysis.sources[item].is_async => Some(item),
            _ => None,
        }
    };
    let functions: Vec<ItemId> = finding
        .members
        .iter()
        .map(function)
        .collect::<Option<_>>()?;
    let parent = |id: &ItemId| -> Option<ItemId> { analysis.sources[*id].parent };
    let item: ItemId = match functions.as_slice() {
        [only] => *only,
        all => parent(all.first()?)
            .filter(|&block| all.iter().all(|each| parent(each) == Some(block)))
            .filter(|&block| matches!(analysis.sources[block].kind, Kind::Impl | Kind::Module))?,
    };
    let member: DefinitionId = *finding.members.first()?;
    let is_direct: bool = (finding.links.edge_weights())
        .all(|link| link.folded.is_empty() && link.means <= Means::Format);
    (is_direct && guards::is_editable(analysis, member, item)).then_some((member, item))
}

/// Whether MIR shows nothing pending at any call that `#[tailrec]` on `target` would turn into a
/// jump. On a block those are the calls of all its cycles, protected and accepted ones too.
fn has_only_tail_calls(analysis: &Analysis, target: ItemId) -> bool {
    let sources: &Sources = &analysis.sources;
    let mut calls: DiGraph<(), bool> = DiGraph::new();
    let mut functions: Vec<(ItemId, DefinitionId, NodeIndex)> = Vec::new();
    let is_block: bool = sources[target].kind != Kind::Function;
    let inside = is_block.then(|| {
        sources
            .items()
            .filter(|(_, item)| item.parent == Some(target))
    });
    for item in inside
        .into_iter()
        .flatten()
        .map(|(id, _)| id)
        .chain([target])
    {
        for &id in analysis.definitions.of_function(item) {
            functions.push((item, id, calls.add_node(())));
        }
    }
    for &(_, id, caller) in &functions {
        for call in analysis.mir.bodies(id).flat_map(|body| &body.calls) {
            for &(item, _, callee) in &functions {
                if may_name(sources, &call.callee, item) {
                    calls.add_edge(caller, callee, call.is_tail);
                }
            }
        }
    }
    let groups: HashMap<NodeIndex, usize> = (components(&calls, |_| true).iter().enumerate())
        .flat_map(|(index, nodes)| nodes.iter().map(move |&node| (node, index)))
        .collect();
    let is_recursive = |edge: &&petgraph::graph::Edge<bool>| -> bool {
        groups.contains_key(&edge.source())
            && groups.get(&edge.source()) == groups.get(&edge.target())
    };
    let is_sync = |(item, _, node): &(ItemId, DefinitionId, NodeIndex)| -> bool {
        !sources[*item].is_async || !groups.contains_key(node)
    };
    // On a module the attribute also takes the blocks inside, whose calls are not examined here.
    let has_blocks: bool = sources[target].kind == Kind::Module
        && sources.items().any(|(_, item)| {
            item.parent == Some(target)
                && matches!(item.kind, Kind::Impl | Kind::Trait | Kind::Module)
        });
    !groups.is_empty()
        && !has_blocks
        && functions.iter().all(is_sync)
        && calls
            .raw_edges()
            .iter()
            .filter(is_recursive)
            .all(|edge| edge.weight)
}

/// Whether `callee` could be the function `item`. In doubt it could.
fn may_name(sources: &Sources, callee: &Type, item: ItemId) -> bool {
    let called_on: Option<&str> = match callee {
        Type::Member { owner, .. } => Some(owner.name()),
        _ => callee
            .segments()
            .iter()
            .rev()
            .nth(1)
            .map(|owner| owner.name.as_str()),
    };
    let block: Option<ItemId> = sources[item].parent;
    let owner: Option<ItemId> =
        block.and_then(|id| sources.resolve(&sources[id].header.as_ref()?.1, id));
    let is_other_type: bool = owner.is_some_and(|owner| {
        sources[owner].kind == Kind::Type
            && called_on.is_some_and(|name| name != sources[owner].name)
    });
    callee.name() == sources[item].name && !is_other_type
}
