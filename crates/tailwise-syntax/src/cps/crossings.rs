//! Recursion that passes from one block of a module to another, such as from a function to a method
//! and back. Each block is lowered on its own, so such a cycle would stay on the stack.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Ident, ImplItem, Item, ItemMod};

use super::paths::type_name;
use crate::attributes::{Claim, claim};

struct Function<'a> {
    name: &'a Ident,
    /// The index of its `impl` among the module's items, with the name of that type.
    block: Option<(usize, Option<&'a Ident>)>,
    calls: Vec<Written>,
}

/// A name that is called, with what stands before it.
enum Written {
    Bare(Ident),
    Method(Ident),
    /// The last two segments of a path.
    Path(Ident, Ident),
}

/// Goes by names alone. A method that the caller's own `impl` has is taken to be that one.
pub(super) fn refuse(module: &ItemMod) -> syn::Result<()> {
    let items: &[Item] = module.content.as_ref().map_or(&[], |(_, items)| items);
    if !items.iter().any(|item| matches!(item, Item::Impl(_))) {
        return Ok(());
    }
    let functions: Vec<Function<'_>> = items.iter().enumerate().flat_map(functions_in).collect();
    let callees: Vec<Vec<usize>> = functions
        .iter()
        .map(|caller| callees_of(caller, &functions))
        .collect();
    for (caller, its_callees) in callees.iter().enumerate() {
        let is_elsewhere = |callee: &&usize| functions[**callee].block != functions[caller].block;
        if let Some(&callee) = its_callees
            .iter()
            .filter(is_elsewhere)
            .find(|&&callee| reaches(&callees, callee, caller))
        {
            let (from, to): (&Ident, &Ident) = (functions[caller].name, functions[callee].name);
            let message: String = format!(
                "`{from}` and `{to}` seem to call each other, and `#[cps]` cannot follow a cycle out of \
                 an `impl`; make them all free functions or all methods of one `impl`, or use `#[deep]`"
            );
            return Err(syn::Error::new(from.span(), message));
        }
    }
    Ok(())
}

/// Leaves out those that another attribute takes care of.
fn functions_in((index, item): (usize, &Item)) -> Vec<Function<'_>> {
    let is_open = |attributes: &[syn::Attribute]| matches!(claim(attributes), Claim::Never);
    match item {
        Item::Fn(function) if is_open(&function.attrs) => vec![Function {
            name: &function.sig.ident,
            block: None,
            calls: calls_in(function.block.to_token_stream()),
        }],
        Item::Impl(block) if is_open(&block.attrs) => (block.items.iter())
            .filter_map(|item| match item {
                ImplItem::Fn(method) if is_open(&method.attrs) => Some(Function {
                    name: &method.sig.ident,
                    block: Some((index, type_name(&block.self_ty))),
                    calls: calls_in(method.block.to_token_stream()),
                }),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn calls_in(body: TokenStream) -> Vec<Written> {
    use TokenTree::{Group, Punct};
    let mut calls: Vec<Written> = Vec::new();
    let mut streams: Vec<TokenStream> = vec![body];
    while let Some(stream) = streams.pop() {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            let Group(group) = token else { continue };
            streams.push(group.stream());
            let (Delimiter::Parenthesis, [before @ .., TokenTree::Ident(name)]) =
                (group.delimiter(), &tokens[..index])
            else {
                continue;
            };
            calls.push(match before {
                [.., TokenTree::Ident(parent), Punct(first), Punct(_)]
                    if first.as_char() == ':' =>
                {
                    Written::Path(parent.clone(), name.clone())
                }
                [.., Punct(last)] if last.as_char() == '.' => Written::Method(name.clone()),
                _ => Written::Bare(name.clone()),
            });
        }
    }
    calls
}

fn callees_of(caller: &Function<'_>, functions: &[Function<'_>]) -> Vec<usize> {
    let own_type: Option<&Ident> = caller.block.and_then(|(_, name)| name);
    let is_own = |name: &Ident| {
        caller.block.is_some()
            && functions
                .iter()
                .any(|it| it.block == caller.block && it.name == name)
    };
    let is_called = |callee: &Function<'_>| {
        caller.calls.iter().any(|call| match (call, callee.block) {
            (Written::Bare(name), None) => name == callee.name,
            (Written::Method(name), Some(_)) => {
                name == callee.name && (callee.block == caller.block || !is_own(name))
            }
            (Written::Path(parent, name), Some((_, owner))) => {
                name == callee.name
                    && (owner == Some(parent) || (parent == "Self" && owner == own_type))
            }
            _ => false,
        })
    };
    (0..functions.len())
        .filter(|&index| is_called(&functions[index]))
        .collect()
}

fn reaches(callees: &[Vec<usize>], from: usize, to: usize) -> bool {
    let mut seen: BTreeSet<usize> = BTreeSet::from([from]);
    let mut stack: Vec<usize> = vec![from];
    while let Some(function) = stack.pop() {
        stack.extend(
            callees[function]
                .iter()
                .filter(|&&callee| seen.insert(callee)),
        );
    }
    seen.contains(&to)
}
