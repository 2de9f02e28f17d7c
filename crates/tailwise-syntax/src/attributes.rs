//! Reads an item's attributes, through `cfg_attr`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token, parse_quote};

use crate::Lowering;

/// Whether an item inside an annotated one has a tailwise attribute of its own.
pub(crate) enum Claim {
    Never,
    Always,
    /// Under this `cfg` predicate.
    When(TokenStream),
}

pub(crate) const LINT_LEVELS: [&str; 5] = ["allow", "deny", "expect", "forbid", "warn"];

/// Whether the attribute has one of these names, or belongs to a tool that has.
pub(crate) fn is_one_of(meta: &Meta, names: &[&str]) -> bool {
    let first: &syn::Ident = &meta.path().segments[0].ident;
    names.iter().any(|name| first == name)
}

/// Turns `expect` into `allow`, for a function that is split: its lint arises in only one part.
pub(crate) fn allow_expected(meta: &mut Meta) {
    match meta {
        Meta::List(list) if list.path.is_ident("expect") => list.path = parse_quote!(allow),
        _ => {}
    }
}

/// Whether an item has no tailwise attribute of its own, in any build.
pub(crate) fn is_unclaimed(attributes: &[Attribute]) -> bool {
    matches!(claim(attributes), Claim::Never)
}

pub(crate) fn claim(attributes: &[Attribute]) -> Claim {
    let mut conditions: Vec<TokenStream> = Vec::new();
    for (required, meta) in attributes.iter().flat_map(applied) {
        if Lowering::of(&parse_quote!(#[#meta])).is_none() {
            continue;
        }
        if required.is_empty() {
            return Claim::Always;
        }
        conditions.push(quote!(all(#(#required),*)));
    }
    if conditions.is_empty() {
        Claim::Never
    } else {
        Claim::When(quote!(any(#(#conditions),*)))
    }
}

/// The attributes that `attribute` stands for, each with the `cfg_attr` predicates it needs.
pub(crate) fn applied(attribute: &Attribute) -> Vec<(Vec<TokenStream>, Meta)> {
    let mut found: Vec<(Vec<TokenStream>, Meta)> = Vec::new();
    let mut pending: Vec<(Vec<TokenStream>, Meta)> = vec![(Vec::new(), attribute.meta.clone())];
    while let Some((mut required, meta)) = pending.pop() {
        match &meta {
            Meta::List(list) if list.path.is_ident("cfg_attr") => {
                // rustc reports one that does not parse.
                if let Ok((predicate, inner)) = list.parse_args_with(conditional) {
                    required.push(predicate);
                    pending.extend(inner.into_iter().map(|meta| (required.clone(), meta)));
                }
            }
            _ if meta.path().is_ident("doc") => {}
            _ => found.push((required, meta)),
        }
    }
    found
}

fn conditional(
    input: syn::parse::ParseStream<'_>,
) -> syn::Result<(TokenStream, Punctuated<Meta, Token![,]>)> {
    let predicate: TokenStream = match input.parse::<Option<syn::LitBool>>()? {
        Some(literal) => literal.into_token_stream(),
        None => input.parse::<Meta>()?.into_token_stream(),
    };
    input.parse::<Token![,]>()?;
    Ok((predicate, Punctuated::parse_terminated(input)?))
}
