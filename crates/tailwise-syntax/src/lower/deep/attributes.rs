//! What the other attributes of a function or a block mean for its guard.

use syn::{Attribute, Meta, Signature};

use crate::attributes::applied;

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

/// Whether `attribute` is `#[inline(never)]`.
pub(super) fn forbids_inlining(attribute: &Attribute) -> bool {
    matches!(&attribute.meta, Meta::List(list)
        if list.path.is_ident("inline") && list.tokens.to_string() == "never")
}
