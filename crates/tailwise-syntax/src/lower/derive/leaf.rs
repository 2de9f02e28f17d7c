//! Chooses what `deep::Drop` leaves in place of a value that it moves to another stack.
//!
//! What is left is dropped afterwards. So to keep the order of destructors, it must either run none,
//! or be what would have been dropped last.

use syn::{Expr, Field, Ident, Member};

use super::holding::{Holding, is_link, mentions};
use super::shape::{Shape, Variant};

pub(super) enum Leaf<'a> {
    /// The user's expression.
    Supplied(&'a Expr),
    /// A variant with every field empty.
    Variant(&'a Variant<'a>),
    /// The struct itself, once these fields are emptied.
    Emptied(Vec<Part<'a>>),
    /// The last node of the struct's own tree, which these links lead to.
    LastNode(Vec<Member>),
}

/// A struct's field that may run destructors.
pub(super) struct Part<'a> {
    pub member: Member,
    pub field: &'a Field,
    /// Whether its type is known to have an empty value. If not, rustc is asked.
    pub has_empty: bool,
    is_recursive: bool,
}

impl<'a> Leaf<'a> {
    pub fn find(shape: &'a Shape<'a>) -> syn::Result<Self> {
        let owner: &Ident = &shape.input.ident;
        if let Some(supplied) = &shape.leaf {
            return Ok(Self::Supplied(supplied));
        }
        let empty: Option<&Variant<'_>> = (shape.variants.iter())
            .filter(|variant| {
                variant
                    .fields
                    .iter()
                    .all(|field| Holding::of(&field.ty).has_empty)
            })
            .min_by_key(|variant| variant.fields.len());
        let (found, reason): (Option<Self>, &str) = match empty {
            Some(variant) => return Ok(Self::Variant(variant)),
            None if shape.is_enum() || shape.is_packed => (
                None,
                "no variant has only primitives and containers that can be empty",
            ),
            None => (
                Self::of_struct(shape),
                "a field that leads back to it cannot be emptied",
            ),
        };
        found.ok_or_else(|| {
            let message: String = format!(
                "`deep::Drop` finds no leaf to swap in for `{owner}`: {reason}; supply a value with \
                 no children, as in `#[deep(leaf = EXPR)]` below the derive, or remove the derive \
                 and wrap the recursive field or the root in `tailwise::Deep`"
            );
            syn::Error::new_spanned(owner, message)
        })
    }

    fn of_struct(shape: &'a Shape<'a>) -> Option<Self> {
        let owner: &Ident = &shape.input.ident;
        let fields: &syn::Fields = shape.variants[0].fields;
        let mut parts: Vec<Part<'_>> = (fields.members().zip(fields))
            .filter_map(|(member, field)| {
                let holding: Holding = Holding::of(&field.ty);
                (!holding.is_quiet).then(|| Part {
                    member,
                    field,
                    has_empty: holding.has_empty,
                    is_recursive: mentions(&field.ty, owner),
                })
            })
            .collect();
        // Fields after the last recursive one are dropped after the children anyway. Where no field
        // names the type, any of them may lead back to it.
        if let Some(last) = parts.iter().rposition(|part| part.is_recursive) {
            let staying: Option<usize> =
                (last + 1..parts.len()).find(|&index| !parts[index].has_empty);
            let is_last: bool = last + 1 == parts.len();
            let links: &[Part<'_>] = &parts[parts.iter().position(|part| part.is_recursive)?..];
            if is_last
                && parts.iter().any(|part| !part.has_empty)
                && links.iter().all(|part| is_link(&part.field.ty, owner))
            {
                return Some(Self::LastNode(
                    links.iter().map(|part| part.member.clone()).collect(),
                ));
            }
            parts.truncate(staying.unwrap_or(parts.len()));
        }
        let is_stuck: bool = parts
            .iter()
            .any(|part| part.is_recursive && !part.has_empty);
        (!is_stuck).then_some(Self::Emptied(parts))
    }

    /// Whether rustc has nothing left to decide.
    pub fn is_certain(&self) -> bool {
        !matches!(self, Self::Emptied(parts) if parts.iter().any(|part| !part.has_empty))
    }
}
