//! Whether a call through a table may lead back to that table.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Ident, ImplItem, Item, ItemMacro, Macro};

use crate::Target;
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Analysis, CallForm, Graph, Member, Table, macros};
use crate::visit_mut::{self, VisitMut};

/// False if the table's functions only compute, so that any use of it is harmless.
pub fn may_come_back(analysis: &Analysis, target: &Target, table: &Table) -> bool {
    let graph: Graph = analysis.graph(|_, _| true);
    let reached: Vec<&Member> = (analysis.members.iter().enumerate())
        .filter(|(index, _)| {
            analysis.table(*index).is_none() && graph.path(table.member, *index).is_some()
        })
        .map(|(_, member)| member)
        .collect();
    let lists_functions = |member: &&Member| {
        member
            .calls
            .iter()
            .any(|call| call.certain && call.form == CallForm::Value)
    };
    let name: &Ident = analysis.members[table.member].name();
    let is_called = |member: &&Member| member.calls.iter().any(|call| call.callee == table.member);
    if reached.iter().any(is_called) {
        return true;
    }
    if !table.names_functions && !reached.iter().any(lists_functions) {
        return false;
    }
    let mut ways_back: BTreeSet<String> = functions_in(target);
    for member in &analysis.members {
        ways_back.remove(&member.name().to_string());
    }
    ways_back.insert(name.to_string());
    let leads_back = |&member: &&Member| {
        let mut unseen: UnseenCalls<'_> = UnseenCalls {
            member,
            table: name,
            is_found: false,
            indexes_table: false,
        };
        unseen.visit_block_mut(&mut member.function.block.clone());
        let mut words = shapes::leaves(&member.function.block).map(|token| token.to_string());
        unseen.indexes_table
            || table.is_array && (unseen.is_found || words.any(|word| ways_back.contains(&word)))
    };
    let has_outsider: bool =
        table.doubt.is_none() && table.entries.iter().any(|(_, member)| member.is_none());
    has_outsider || reached.iter().any(leads_back)
}

/// The entries that the block defines out of the analysis's sight, and that may call a function which calls
/// through the table. It goes by names alone.
pub fn hidden_entries<'a>(analysis: &Analysis, target: &Target, table: &'a Table) -> Vec<&'a Expr> {
    let (mut parts, mut invocations): (Vec<TokenStream>, Vec<&Macro>) = Default::default();
    let mut definitions: BTreeMap<String, &Macro> = BTreeMap::new();
    match target {
        Target::Mod(module) => {
            for item in module.content.iter().flat_map(|(_, items)| items) {
                match item {
                    Item::Macro(ItemMacro {
                        ident: Some(name),
                        mac,
                        ..
                    }) => _ = definitions.insert(name.to_string(), mac),
                    Item::Macro(item) => invocations.push(&item.mac),
                    Item::Mod(_) | Item::Impl(_) => parts.push(item.to_token_stream()),
                    _ => {}
                }
            }
        }
        Target::Impl(block) => {
            invocations.extend(block.items.iter().filter_map(|item| match item {
                ImplItem::Macro(item) => Some(&item.mac),
                _ => None,
            }))
        }
        _ => {}
    }
    let mut unknown: Vec<&Macro> = Vec::new();
    for invocation in invocations {
        match definitions.get(&macros::name(invocation)) {
            Some(definition) => parts.push(quote!(#definition #invocation)),
            None => unknown.push(invocation),
        }
    }
    let graph: Graph = analysis.graph(|_, _| true);
    let callers: Vec<String> = (0..analysis.members.len())
        .filter(|&member| {
            analysis.table(member).is_none() && graph.path(member, table.member).is_some()
        })
        .map(|member| analysis.members[member].name().to_string())
        .collect();
    parts.retain(|part| callers.iter().any(|caller| shapes::mentions(part, caller)));
    parts.extend(unknown.iter().map(ToTokens::to_token_stream));
    let is_hidden = |entry: &&Expr| {
        let last = shapes::path_of(entry).and_then(|path| path.segments.last());
        last.is_some_and(|last| {
            parts
                .iter()
                .any(|part| shapes::mentions(part, &last.ident.to_string()))
        })
    };
    let outsiders = table.entries.iter().filter(|(_, member)| member.is_none());
    outsiders
        .map(|(entry, _)| entry)
        .filter(is_hidden)
        .collect()
}

/// The names of the functions at any depth of `target`.
fn functions_in(target: &Target) -> BTreeSet<String> {
    let words: Vec<String> = shapes::leaves(target)
        .map(|token| token.to_string())
        .collect();
    let declared = words
        .windows(2)
        .filter(|pair| pair[0] == "fn" && pair[1].starts_with(char::is_alphabetic));
    declared.map(|pair| pair[1].clone()).collect()
}

/// Looks for a call through a value, and for a macro that may make any call.
struct UnseenCalls<'a> {
    member: &'a Member,
    table: &'a Ident,
    is_found: bool,
    /// That shows it to be an array, whatever its type is called.
    indexes_table: bool,
}

impl VisitMut for UnseenCalls<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Call(call) = expr {
            let is_variable = |name: &Ident| {
                self.member
                    .held
                    .iter()
                    .any(|held| held.name.as_ref() == Some(name))
            };
            self.is_found |= !matches!(bare(&call.func), Expr::Path(_))
                || shapes::name_of(&call.func).is_some_and(is_variable);
        }
        if let Expr::Index(element) = expr {
            let last = shapes::path_of(&element.expr).and_then(|path| path.segments.last());
            self.indexes_table |= last.is_some_and(|last| last.ident == *self.table);
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        self.is_found |= !macros::is_std(invocation) && !macros::is_logging(invocation);
    }
}
