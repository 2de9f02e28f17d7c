//! The calls of each function, as the attributes' analysis finds them.
//!
//! That analysis takes one block at a time. So each function is shown to it twice: in a `mod` with
//! the signatures of the free functions that it names, and in an `impl` with those of the others.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Ident, Item, ItemFn, Signature, Stmt, parse_quote};
use tailwise_syntax::Target;
use tailwise_syntax::analysis::{Analysis, Member};

use super::Site;
use crate::source::{Function, Source, identifiers};

/// The sites of each function of the file.
pub(super) fn of_all(source: &Source) -> Vec<Vec<Site>> {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, function) in source.functions.iter().enumerate() {
        by_name.entry(function.name()).or_default().push(index);
    }
    let sites_of = |(caller, function): (usize, &Function)| -> Vec<Site> {
        let named: BTreeSet<usize> = identifiers(&function.item.block)
            .filter_map(|word| by_name.get(&word.unraw().to_string()))
            .flatten()
            .copied()
            .collect();
        analyse(source, caller, &named).1
    };
    source.functions.iter().enumerate().map(sites_of).collect()
}

/// The analysis of `caller`, unless there are no `callees`, and its uses of their names.
pub(super) fn analyse(
    source: &Source,
    caller: usize,
    callees: &BTreeSet<usize>,
) -> (Option<Member>, Vec<Site>) {
    let own: &Function = &source.functions[caller];
    let mut function: ItemFn = own.item.clone();
    function.sig.ident = parse_quote!(__caller);
    WithoutNestedFunctions.visit_block_mut(&mut function.block);
    let owner: Ident = (source.block_of(caller))
        .and_then(|block| syn::parse_str(block.own_name()).ok())
        .unwrap_or_else(|| parse_quote!(__Owner));

    // A block has one function of a name, so namesakes that are called differently take turns.
    let mut turns: BTreeMap<(bool, Option<usize>), BTreeMap<String, Vec<usize>>> = BTreeMap::new();
    for &callee in callees {
        let signature: &Signature = &source.functions[callee].item.sig;
        let arity: Option<usize> = signature.receiver().map(|_| signature.inputs.len());
        let turn = turns.entry((source.is_free(callee), arity)).or_default();
        (turn.entry(source.functions[callee].name()).or_default()).push(callee);
    }
    let mut first: Option<Member> = None;
    let mut sites: BTreeMap<usize, Site> = BTreeMap::new();
    for ((is_free, _), turn) in turns {
        let namesakes: Vec<Vec<usize>> = turn.into_values().collect();
        let others = namesakes
            .iter()
            .map(|all| &source.functions[all[0]].item.sig);
        let target: Target = match is_free {
            true => parse_quote!(mod file { #(#others {})* #function }),
            false => parse_quote!(impl #owner { #(#others {})* #function }),
        };
        let member: Member = Analysis::of(&target).members.swap_remove(namesakes.len());
        for call in &member.calls {
            let Some(all) = namesakes.get(call.callee) else {
                continue;
            };
            // The analysis is certain only of the caller's own block, where no nested function hides it.
            let scope_of = |callee: &usize| source.functions[*callee].scope;
            let beside = all.iter().filter(|it| scope_of(it) == own.scope);
            let beside: Vec<usize> = beside.copied().collect();
            let is_hidden: bool = all.iter().any(|it| scope_of(it) == Some(own.id));
            let start: usize = call.span.byte_range().start;
            let site: &mut Site = sites.entry(start).or_insert_with(|| Site {
                call: call.clone(),
                callees: Vec::new(),
                is_certain: false,
            });
            if call.certain && !beside.is_empty() && !is_hidden {
                (site.call, site.callees, site.is_certain) = (call.clone(), beside, true);
            } else if !site.is_certain {
                site.callees.extend(all);
            }
        }
        first.get_or_insert(member);
    }
    (first, sites.into_values().collect())
}

/// The analysis takes a nested function for something that hides a member. Here it is one.
struct WithoutNestedFunctions;

impl VisitMut for WithoutNestedFunctions {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        (block.stmts).retain(|statement| !matches!(statement, Stmt::Item(Item::Fn(_))));
        visit_mut::visit_block_mut(self, block);
    }
}
