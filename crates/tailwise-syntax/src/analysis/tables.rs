//! Arrays of functions, through which members call one another as `OPS[index](…)`.
//!
//! A table counts as one more member, whose body is a tail call to each member that it lists.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Expr, FnArg, Ident, ImplItem, Item, ItemFn, Signature, Type, parse_quote};

use super::names::Names;
use super::shapes::{self, bare, bare_type};
use crate::Target;

/// A `static` or a `const` of the block that names members.
pub struct Table {
    /// Its index in [`Analysis::members`](super::Analysis::members).
    pub member: usize,
    /// Each element as it is written, with the member that it is.
    pub entries: Vec<(Expr, Option<usize>)>,
    /// Why the entries may not be what the array holds.
    pub doubt: Option<&'static str>,
    /// Whether its type or its value is written as an array or a slice.
    pub is_array: bool,
    /// Whether its value names a function other than to call it.
    pub names_functions: bool,
}

/// The tables of `target`, each with the function that stands for it. `names` has the other members.
pub(super) fn of(target: &Target, names: &Names) -> Vec<(Table, ItemFn)> {
    let values: Vec<(&Ident, &Type, &Expr, bool)> = values_in(target);
    let mut tables: Vec<(Table, ItemFn)> = Vec::new();
    for &(name, ty, value, is_mutable) in &values {
        let named: Vec<usize> = names.members_in(value);
        let Some(&first) = named.first() else {
            continue;
        };
        let elements: Vec<&Expr> = match bare(shapes::without_borrow(value)) {
            Expr::Array(array) => array.elems.iter().collect(),
            _ => Vec::new(),
        };
        let entries: Vec<(Expr, Option<usize>)> =
            elements.iter().map(|it| entry(it, names)).collect();
        let is_hidden = |(entry, member): &(Expr, Option<usize>)| match entry {
            Expr::Path(path) => {
                member.is_none() && names.path(0, path).is_some_and(|it| it.certain)
            }
            _ => !names.members_in(entry).is_empty(),
        };
        let doubt: Option<&str> = if entries.is_empty() || entries.iter().any(is_hidden) {
            Some(
                "it is not written as a list of functions that are neither generic nor under `cfg`",
            )
        } else if is_mutable {
            Some("it is a `static mut`")
        } else if shapes::mentions(value, "cfg")
            && shapes::leaves(value).any(|it| it.to_string() == "#")
            || values.iter().filter(|it| it.0 == name).count() > 1
        {
            Some("its entries depend on `cfg`")
        } else {
            None
        };
        let listed: Vec<usize> = match doubt {
            Some(_) => named,
            None => entries.iter().filter_map(|(_, member)| *member).collect(),
        };
        let function: ItemFn = stand_in(name, names, *listed.first().unwrap_or(&first), &listed);
        let member: usize = names.count() + tables.len();
        tables.push((
            Table {
                member,
                entries,
                doubt,
                is_array: is_array(ty, value),
                names_functions: names_functions(value.to_token_stream(), names),
            },
            function,
        ));
    }
    tables
}

/// In a trait's `impl`, `Self::OPS` may be an inherent constant.
fn values_in(target: &Target) -> Vec<(&Ident, &Type, &Expr, bool)> {
    match target {
        Target::Mod(module) => (module.content.iter().flat_map(|(_, items)| items))
            .filter_map(|item| match item {
                Item::Const(it) => Some((&it.ident, &*it.ty, &*it.expr, false)),
                Item::Static(it) => Some((
                    &it.ident,
                    &*it.ty,
                    &*it.expr,
                    matches!(it.mutability, syn::StaticMutability::Mut(_)),
                )),
                _ => None,
            })
            .collect(),
        Target::Impl(block) if block.trait_.is_none() => (block.items.iter())
            .filter_map(|item| match item {
                ImplItem::Const(it) => Some((&it.ident, &it.ty, &it.expr, false)),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn is_array(ty: &Type, value: &Expr) -> bool {
    let ty: &Type = match bare_type(ty) {
        Type::Reference(reference) => bare_type(&reference.elem),
        other => other,
    };
    matches!(ty, Type::Array(_) | Type::Slice(_))
        || matches!(
            bare(shapes::without_borrow(value)),
            Expr::Array(_) | Expr::Repeat(_)
        )
}

fn names_functions(tokens: TokenStream, names: &Names) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    tokens
        .iter()
        .enumerate()
        .any(|(index, token)| match (token, tokens.get(index + 1)) {
            (TokenTree::Group(group), _) => names_functions(group.stream(), names),
            (_, Some(TokenTree::Group(arguments)))
                if arguments.delimiter() == Delimiter::Parenthesis =>
            {
                false
            }
            _ => !names.members_in(token).is_empty(),
        })
}

fn entry(element: &Expr, names: &Names) -> (Expr, Option<usize>) {
    let function: &Expr = match bare(element) {
        Expr::Cast(cast) => bare(&cast.expr),
        other => other,
    };
    let member: Option<usize> = match function {
        Expr::Path(path) => names.surely(path),
        _ => None,
    };
    (function.clone(), member)
}

/// A function with the name of the table and the parameters of `model`.
fn stand_in(name: &Ident, names: &Names, model: usize, listed: &[usize]) -> ItemFn {
    let mut signature: Signature = Signature {
        ident: name.clone(),
        ..names.signature(model).clone()
    };
    let argument = |(index, input): (usize, &mut FnArg)| -> Expr {
        let FnArg::Typed(typed) = input else {
            return parse_quote!(self);
        };
        let name: Ident = format_ident!("argument_{index}");
        *typed.pat = parse_quote!(#name);
        parse_quote!(#name)
    };
    let arguments: Vec<Expr> = signature
        .inputs
        .iter_mut()
        .enumerate()
        .map(argument)
        .collect();
    let prefix = (!names.may_be_free()).then(|| quote!(Self::));
    let calls = listed.iter().map(|&member| {
        let callee: &Ident = &names.signature(member).ident;
        quote!(return #prefix #callee(#(#arguments),*);)
    });
    parse_quote!(#signature { #(#calls)* })
}
