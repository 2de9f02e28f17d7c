//! The attributes that take a whole finding at once: `#[tailrec]`, and `#[cps]` where the stack
//! cannot grow. Both need calls that they can see, within one function or one block.

use petgraph::graph::{DiGraph, NodeIndex};
use proc_macro2::TokenStream;
use rustc_hash::FxHashMap;
use tailwise_analysis::choice;
use tailwise_analysis::cycles::{Finding, Link};
use tailwise_analysis::graph::{Call, DefinitionId, Means, Role, calls_of};
use tailwise_program::components::components;
use tailwise_program::model::mir::{Code, Projection, Value};
use tailwise_program::model::types::{Shape, Type};
use tailwise_program::source::{Item, ItemId, Kind, Sources};
use tailwise_syntax::Lowering;
use tailwise_syntax::analysis::Analysis as Written;

use super::{Change, Planner, Repair, growth};
use crate::checked::Checked;

impl Planner<'_> {
    /// The attribute that takes all of `finding` and `is_allowed`, unless guards are the better remedy.
    pub(super) fn whole(
        &self,
        finding: &Finding,
        is_allowed: impl Fn(&Repair) -> bool,
    ) -> Option<Repair> {
        let (member, item): (DefinitionId, ItemId) = self.home(finding)?;
        let is_allowed =
            |repair: &Repair| is_allowed(repair) && self.must_stay_as_it_is(repair.item).is_none();
        let with_doubt = |repair: Repair| Repair {
            is_doubtful: repair.is_breaking
                || self.unseen.at_risk_from(&repair).is_some()
                || repair.change == Change::Attribute(Lowering::Tailrec)
                    && (repair.protects.iter().flat_map(|&id| self.code(id))).any(may_lend_locals),
            ..repair
        };
        if !has_direct_calls(finding) {
            return self
                .through_tables(finding, item)
                .filter(is_allowed)
                .map(with_doubt);
        }
        let mut repair: Option<Repair> = None;
        choice::first_fit(|lowering| {
            let target: ItemId = match lowering {
                Lowering::Tailrec => item,
                Lowering::Cps => with_room(&self.analysis.sources, item),
                _ => return self.can_grow(member),
            };
            let is_taken = || -> bool {
                (lowering == Lowering::Cps || self.has_only_tail_calls(target, &[]))
                    && fits(&self.analysis.sources, lowering, target)
            };
            let verdicts: &mut FxHashMap<(ItemId, &str), bool> = &mut self.verdicts.borrow_mut();
            repair = (verdicts
                .entry((target, lowering.name()))
                .or_insert_with(is_taken)
                .then_some(target))
            .map(|it| Repair {
                is_breaking: lowering == Lowering::Cps
                    && !growth::always_allocates(self.analysis, self.analysis.unit(member)),
                ..Repair::new(it, Change::Attribute(lowering), finding.members.clone())
            })
            .filter(&is_allowed);
            repair.is_some()
        });
        repair.map(with_doubt)
    }

    /// `#[tailrec]` on the block, if each call by a pointer goes through one of the block's tables.
    fn through_tables(&self, finding: &Finding, home: ItemId) -> Option<Repair> {
        let sources: &Sources = &self.analysis.sources;
        let is_plain = |link: &Link| link.folded.is_empty() && link.means != Means::Object;
        finding.links.edge_weights().all(is_plain).then_some(())?;
        let block: ItemId = (sources.ancestors(home).take(2))
            .find(|&it| matches!(sources[it].kind, Kind::Impl | Kind::Module))?;
        let written: Written = Written::with_tables(&syn::parse_str(sources.text(block)).ok()?);
        let entries: Vec<String> = (0..written.members.len())
            .filter_map(|member| written.table(member))
            .flat_map(|table| table.entries.iter().filter_map(|(_, member)| *member))
            .map(|member| written.members[member].name().to_string())
            .collect();
        let by_table = |name: &str| -> usize {
            let members = written.members.iter().filter(|it| it.name() == name);
            (members.flat_map(|it| &it.calls))
                .filter(|it| written.table(it.callee).is_some())
                .count()
        };
        let has_only_tables = |&id: &DefinitionId| -> bool {
            let name: &str = self.analysis.definitions[id]
                .item()
                .map_or("", |it| &sources[it].name);
            self.code(id).all(|code| {
                calls_of(code).iter().filter(|it| is_by_pointer(it)).count() <= by_table(name)
            })
        };
        let is_loop: bool = finding.members.iter().all(has_only_tables)
            && self.has_only_tail_calls(block, &entries)
            && fits(sources, Lowering::Tailrec, block);
        let change: Change = Change::Attribute(Lowering::Tailrec);
        is_loop.then(|| Repair::new(block, change, finding.members.clone()))
    }

    /// A member, and the function or block that holds all members.
    pub(super) fn home(&self, finding: &Finding) -> Option<(DefinitionId, ItemId)> {
        let analysis: &Checked = self.analysis;
        let function = |&id: &DefinitionId| -> Option<ItemId> {
            let item: ItemId = super::editable_item(self.analysis, id).ok()?;
            let is_function: bool = matches!(analysis.definitions[id].role, Role::Function(_));
            (is_function && !analysis.sources[item].is_async).then_some(item)
        };
        let functions: Vec<ItemId> =
            (finding.members.iter().map(function)).collect::<Option<_>>()?;
        let parent = |id: &ItemId| -> Option<ItemId> { analysis.sources[*id].parent };
        let item: ItemId = match functions.as_slice() {
            [only] => *only,
            all => parent(all.first()?)
                .filter(|&block| all.iter().all(|each| parent(each) == Some(block)))
                .filter(|&it| matches!(analysis.sources[it].kind, Kind::Impl | Kind::Module))?,
        };
        Some((*finding.members.first()?, item))
    }

    /// Whether MIR shows nothing pending at any call that `#[tailrec]` on `target` would turn into a
    /// jump. On a block those are the calls of all its cycles, protected and accepted ones too.
    /// A call by a pointer may go to any of the `entries` of its tables.
    fn has_only_tail_calls(&self, target: ItemId, entries: &[String]) -> bool {
        let (analysis, sources): (&Checked, &Sources) = (self.analysis, &self.analysis.sources);
        let mut calls: DiGraph<(), bool> = DiGraph::new();
        let mut functions: Vec<(ItemId, DefinitionId, NodeIndex)> = Vec::new();
        let mut by_name: FxHashMap<&str, Vec<(ItemId, NodeIndex)>> = FxHashMap::default();
        let inside: &[ItemId] = match sources[target].kind {
            Kind::Function => &[target],
            _ => self.children(target),
        };
        for &item in inside {
            for &id in analysis.definitions.of_function(item) {
                let node: NodeIndex = calls.add_node(());
                functions.push((item, id, node));
                by_name
                    .entry(&sources[item].name)
                    .or_default()
                    .push((item, node));
            }
        }
        for &(_, id, caller) in &functions {
            for call in self.code(id).flat_map(calls_of) {
                let listed = entries.iter().filter(|_| is_by_pointer(&call));
                for &(_, callee) in listed.filter_map(|name| by_name.get(&**name)).flatten() {
                    calls.add_edge(caller, callee, call.is_tail);
                }
                for &(item, callee) in by_name.get(call.callee.name()).into_iter().flatten() {
                    if may_name(sources, &call.callee, item) {
                        calls.add_edge(caller, callee, call.is_tail);
                    }
                }
            }
        }
        let groups: FxHashMap<NodeIndex, usize> = (components(&calls, |_| true).iter().enumerate())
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
        let has_blocks: bool = (inside.iter())
            .any(|&it| matches!(sources[it].kind, Kind::Impl | Kind::Trait | Kind::Module));
        !groups.is_empty()
            && !has_blocks
            && functions.iter().all(is_sync)
            && calls
                .raw_edges()
                .iter()
                .filter(is_recursive)
                .all(|edge| edge.weight)
    }
}

/// Whether an argument might point into the frame, which `#[tailrec]` refuses.
fn may_lend_locals(code: &Code) -> bool {
    code.statements().any(|statement| {
        matches!(&statement.value, Value::Reference { place, .. } if !place.projections.contains(&Projection::Deref))
    })
}

fn is_by_pointer(call: &Call) -> bool {
    matches!(call.callee, Type::Built(Shape::FunctionPointer, _))
}

pub(super) fn has_direct_calls(finding: &Finding) -> bool {
    (finding.links.edge_weights()).all(|link| link.folded.is_empty() && link.means <= Means::Format)
}

/// `#[cps]` adds a function, for which a trait's `impl` has no room. There it goes on the block.
pub(super) fn with_room(sources: &Sources, item: ItemId) -> ItemId {
    (sources[item].parent)
        .filter(|&block| matches!(sources[block].header, Some((Some(_), _))))
        .unwrap_or(item)
}

/// Whether the attribute takes the item, as far as its syntax tells.
pub fn fits(sources: &Sources, lowering: Lowering, target: ItemId) -> bool {
    let item: &Item = &sources[target];
    let code: &str = &sources.file_of(target).text[item.head..item.bytes.end];
    let varies = || code.parse().is_ok_and(|it| choice::varies_with_cfg(&it));
    !(lowering == Lowering::Tailrec && varies()) && lowered(sources, lowering, target).is_ok()
}

/// What the attribute makes of the item, by its syntax.
pub(super) fn lowered(
    sources: &Sources,
    lowering: Lowering,
    item: ItemId,
) -> syn::Result<TokenStream> {
    lowering.lower(TokenStream::new(), sources.text(item).parse()?)
}

/// Whether `callee`, which has the name of the function `item`, could be that one. In doubt it could.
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
    !is_other_type
}
