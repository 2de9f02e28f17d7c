//! What the other attributes of a function or a block mean for its guard.

use syn::{Attribute, Meta, Signature};

use super::Stack;
use crate::attributes::applied;

/// Why a function cannot change stacks, with the tokens to blame.
pub(super) fn refusal(
    stack: Stack,
    attributes: &[Attribute],
    signature: &Signature,
) -> Option<syn::Error> {
    let (name, verb, helper): (&str, &str, &str) = match stack {
        Stack::WhenLow => (stack.attribute(), "guard", "recursion"),
        Stack::AtOnce => (stack.attribute(), "take", "work"),
    };
    if let Some(constness) = signature.constness {
        let message: String = format!(
            "`#[{name}]` cannot {verb} a `const fn`, which has no way to change stacks; remove \
             `const`, or use `#[tailrec]` if the recursive calls are tail calls"
        );
        return Some(syn::Error::new_spanned(constness, message));
    }
    attributes.iter().flat_map(applied).find_map(|(_, meta)| {
        let message: String = match &meta {
            Meta::Path(path) if path.is_ident("track_caller") => format!(
                "`#[{name}]` would lose the caller's location, which cannot cross to another stack; \
                 remove `#[track_caller]`, or move the {helper} to a `#[{name}]` helper and pass it \
                 `Location::caller()`"
            ),
            Meta::List(list)
                if list.path.is_ident("unsafe") && list.tokens.to_string() == "naked" =>
            {
                format!(
                    "`#[{name}]` cannot {verb} a naked function, whose body must be assembly alone; \
                     put it on a function that this one calls"
                )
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
