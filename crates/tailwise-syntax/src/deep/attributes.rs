//! What the other attributes of a function or a block mean for its guard.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Signature, Token, parse_quote};

use crate::Lowering;

/// Why a function cannot be guarded, with the tokens to blame.
pub(super) fn refusal(attributes: &[Attribute], signature: &Signature) -> Option<syn::Error> {
    if let Some(constness) = signature.constness {
        let message: &str = "`#[deep]` cannot guard a `const fn`, which has no way to change \
             stacks; remove `const`, or use `#[tailrec]` if the recursive calls are tail calls";
        return Some(syn::Error::new_spanned(constness, message));
    }
    attributes.iter().flat_map(applied).find_map(|(_, meta)| {
        let message: &str = match &meta {
            Meta::Path(path) if path.is_ident("track_caller") => {
                "`#[deep]` would lose the caller's location, which cannot cross to another stack; \
                 remove `#[track_caller]`, or move the recursion to a `#[deep]` helper and pass it \
                 `Location::caller()`"
            }
            Meta::List(list)
                if list.path.is_ident("unsafe") && list.tokens.to_string() == "naked" =>
            {
                "`#[deep]` cannot guard a naked function, whose body must be assembly alone; guard \
                 a function that it calls"
            }
            _ => return None,
        };
        Some(syn::Error::new_spanned(meta, message))
    })
}

/// Whether an item inside a `#[deep]` one has a tailwise attribute of its own.
pub(crate) enum Claim {
    Never,
    Always,
    /// Under this `cfg` predicate.
    When(TokenStream),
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

/// Whether `attribute` is `#[inline(never)]`.
pub(super) fn forbids_inlining(attribute: &Attribute) -> bool {
    matches!(&attribute.meta, Meta::List(list)
        if list.path.is_ident("inline") && list.tokens.to_string() == "never")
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
