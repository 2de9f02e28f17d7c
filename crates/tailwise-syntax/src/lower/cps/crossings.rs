//! Recursion that passes from one block of a module to another, such as from a function to a method
//! and back. Each block is lowered on its own, so such a cycle would stay on the stack.

use std::collections::HashMap;

use quote::ToTokens;
use syn::{Block, Ident, ImplItem, Item, ItemMod};

use crate::analysis::Graph;
use crate::analysis::shapes::type_name;
use crate::analysis::written::{Prefix, WrittenCall, calls_in};
use crate::attributes::is_unclaimed;

struct Function<'a> {
    name: &'a Ident,
    body: &'a Block,
    /// The index of its `impl` among the module's items, with the name of that type.
    block: Option<(usize, Option<&'a Ident>)>,
}

/// Goes by names alone. A method that the caller's own `impl` has is taken to be that one.
pub(super) fn refuse(module: &ItemMod) -> syn::Result<()> {
    let items: &[Item] = module.content.as_ref().map_or(&[], |(_, items)| items);
    if !items.iter().any(|item| matches!(item, Item::Impl(_))) {
        return Ok(());
    }
    let functions: Vec<Function<'_>> = items.iter().enumerate().flat_map(functions_in).collect();
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, function) in functions.iter().enumerate() {
        (by_name.entry(function.name.to_string()).or_default()).push(index);
    }
    let callees: Vec<Vec<usize>> = (functions.iter())
        .map(|caller| callees_of(caller, &functions, &by_name))
        .collect();
    let alone: Vec<Vec<usize>> = (0..functions.len()).map(|index| vec![index]).collect();
    let graph: Graph = Graph::new(callees.clone(), alone);
    for (caller, its_callees) in callees.iter().enumerate() {
        let crosses = |&&callee: &&usize| {
            functions[callee].block != functions[caller].block && graph.together(caller, callee)
        };
        if let Some(&callee) = its_callees.iter().find(crosses) {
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
    match item {
        Item::Fn(function) if is_unclaimed(&function.attrs) => vec![Function {
            name: &function.sig.ident,
            body: &function.block,
            block: None,
        }],
        Item::Impl(block) if is_unclaimed(&block.attrs) => (block.items.iter())
            .filter_map(|item| match item {
                ImplItem::Fn(method) if is_unclaimed(&method.attrs) => Some(Function {
                    name: &method.sig.ident,
                    body: &method.block,
                    block: Some((index, type_name(&block.self_ty))),
                }),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn callees_of(
    caller: &Function<'_>,
    functions: &[Function<'_>],
    by_name: &HashMap<String, Vec<usize>>,
) -> Vec<usize> {
    let own_type: Option<&Ident> = caller.block.and_then(|(_, name)| name);
    let mut callees: Vec<usize> = Vec::new();
    for WrittenCall { prefix, name, .. } in calls_in(caller.body.to_token_stream()) {
        let named: &[usize] = by_name.get(&name.to_string()).map_or(&[], Vec::as_slice);
        let is_beside = |callee: usize| functions[callee].block == caller.block;
        let has_own: bool = caller.block.is_some() && named.iter().copied().any(is_beside);
        callees.extend(
            named
                .iter()
                .filter(|&&callee| match (&prefix, functions[callee].block) {
                    (Prefix::None, None) => true,
                    (Prefix::Receiver(_), Some(_)) => is_beside(callee) || !has_own,
                    (Prefix::Path(Some(parent)), Some((_, owner))) => {
                        owner == Some(parent) || (parent == "Self" && owner == own_type)
                    }
                    _ => false,
                }),
        );
    }
    callees
}
