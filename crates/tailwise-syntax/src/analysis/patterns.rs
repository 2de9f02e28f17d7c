//! What a pattern binds, and what it leaves of the value that it takes apart.

use proc_macro2::TokenTree;
use syn::{Attribute, Expr, FieldPat, Ident, Pat, PatIdent, Type, parse_quote};

use super::Leftover;
use super::shapes::{cfgs, ends_with, is_capitalized, leaves, variable_of};
use crate::visit_mut::{self, VisitMut};

/// The variables that `pattern` binds, each with the `cfg` attributes of the fields around it.
pub(super) fn bindings(pattern: &Pat) -> Vec<(PatIdent, Vec<Attribute>)> {
    let mut visitor: Names = Names {
        found: Vec::new(),
        cfgs: Vec::new(),
    };
    visitor.visit_pat_mut(&mut pattern.clone());
    visitor.found
}

struct Names {
    found: Vec<(PatIdent, Vec<Attribute>)>,
    cfgs: Vec<Attribute>,
}

impl VisitMut for Names {
    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        // Each side of `A(x) | B(x)` binds the same name.
        if !is_capitalized(&binding.ident)
            && self
                .found
                .iter()
                .all(|(known, _)| known.ident != binding.ident)
        {
            self.found.push((binding.clone(), self.cfgs.clone()));
        }
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    fn visit_field_pat_mut(&mut self, field: &mut FieldPat) {
        let outer: usize = self.cfgs.len();
        self.cfgs.extend(cfgs(&field.attrs).cloned());
        self.visit_pat_mut(&mut field.pat);
        self.cfgs.truncate(outer);
    }

    fn visit_expr_mut(&mut self, _: &mut Expr) {}
}

/// Whether each variable of `pattern` is a reference if the matched value is one.
pub(super) fn keeps_binding_mode(pattern: &Pat) -> bool {
    let pattern: &Pat = match pattern {
        Pat::Guard(guarded) => &guarded.pat,
        other => other,
    };
    !leaves(pattern).any(|token| match token {
        TokenTree::Punct(sign) => matches!(sign.as_char(), '&' | '!'),
        TokenTree::Ident(word) => word == "mut" || word == "box",
        _ => false,
    })
}

/// `&_`, as the type of a variable that is known only to be a reference.
pub(super) fn some_reference() -> Type {
    Type::Reference(syn::TypeReference {
        attrs: Vec::new(),
        and_token: Default::default(),
        lifetime: None,
        mutability: None,
        elem: Box::new(Type::Verbatim(quote::quote!(_))),
    })
}

/// The parts of the held value `of` that `pattern` does not move out.
pub(super) fn leftovers(pattern: &Pat, of: usize, is_of_target: bool) -> Vec<Leftover> {
    let mut found: Vec<Leftover> = Vec::new();
    let mut stack: Vec<(&Pat, Vec<usize>)> = vec![(pattern, Vec::new())];
    while let Some((part, route)) = stack.pop() {
        let inner: Vec<&Pat> = children(part);
        let has_no_destructor = |path: &syn::Path| {
            ["Some", "None", "Ok", "Err"]
                .iter()
                .any(|name| ends_with(path, &[name]))
        };
        let is_emptied: Option<bool> = match part {
            _ if inner.iter().any(|inner| matches!(inner, Pat::Rest(_))) => Some(false),
            Pat::Ident(name) if name.ident == "None" => None,
            Pat::Ident(name) if is_capitalized(&name.ident) => Some(true),
            Pat::Ident(name) => name.by_ref.map(|_| false),
            Pat::Path(syn::PatPath { path, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { path, .. }) => {
                (!has_no_destructor(path)).then_some(true)
            }
            Pat::Struct(fields) => {
                Some(fields.rest.is_none() && inner.len() == fields.fields.len())
            }
            Pat::Wild(_) | Pat::Or(_) | Pat::Macro(_) | Pat::Verbatim(_) => Some(false),
            _ => None,
        };
        found.extend(is_emptied.map(|is_emptied| Leftover {
            of,
            pattern: selecting(pattern, &route),
            is_emptied,
            is_of_target,
        }));
        stack.extend(
            inner
                .into_iter()
                .enumerate()
                .map(|(index, inner)| (inner, [&route[..], &[index]].concat())),
        );
    }
    found
}

/// The patterns directly in `pattern` that match parts which the value owns, on every build.
fn children(pattern: &Pat) -> Vec<&Pat> {
    match pattern {
        Pat::Guard(syn::PatGuard { pat, .. })
        | Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Type(syn::PatType { pat, .. }) => vec![pat],
        Pat::Tuple(syn::PatTuple { elems, .. })
        | Pat::TupleStruct(syn::PatTupleStruct { elems, .. })
        | Pat::Slice(syn::PatSlice { elems, .. }) => elems.iter().collect(),
        Pat::Struct(fields) if fields.fields.iter().all(|field| field.attrs.is_empty()) => {
            fields.fields.iter().map(|field| &*field.pat).collect()
        }
        _ => Vec::new(),
    }
}

/// A pattern that binds only [`Leftover::name`], to the part that `route` leads to through [`children`].
fn selecting(root: &Pat, route: &[usize]) -> Pat {
    let parents = route.iter().scan(root, |parent, &index| {
        Some((std::mem::replace(parent, children(parent)[index]), index))
    });
    let name: Ident = Leftover::name();
    parents.collect::<Vec<(&Pat, usize)>>().into_iter().rfold(
        parse_quote!(#name),
        |inner: Pat, (parent, index)| {
            let elements = children(parent)
                .into_iter()
                .enumerate()
                .map(|(position, other)| match other {
                    _ if position == index => inner.clone(),
                    _ if is_rest(other) => parse_quote!(..),
                    _ => parse_quote!(_),
                });
            match parent {
                Pat::Tuple(tuple) => Pat::Tuple(syn::PatTuple {
                    elems: elements.collect(),
                    ..tuple.clone()
                }),
                Pat::Slice(slice) => Pat::Slice(syn::PatSlice {
                    elems: elements.collect(),
                    ..slice.clone()
                }),
                Pat::TupleStruct(variant) => Pat::TupleStruct(syn::PatTupleStruct {
                    elems: elements.collect(),
                    ..variant.clone()
                }),
                Pat::Struct(syn::PatStruct { path, fields, .. }) => {
                    let field: &syn::Member = &fields[index].member;
                    parse_quote!(#path { #field: #inner, .. })
                }
                _ => inner.clone(),
            }
        },
    )
}

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(name) => name
            .subpat
            .as_ref()
            .is_some_and(|(_, inner)| matches!(**inner, Pat::Rest(_))),
        other => matches!(other, Pat::Rest(_)),
    }
}

/// `Name`, if `pattern` is `Name(…)` with only variables in it, so that it takes all of that variant.
pub(super) fn covered_variant(pattern: &Pat) -> Option<&Ident> {
    let Pat::TupleStruct(variant) = pattern else {
        return None;
    };
    let mut parts: Vec<&Pat> = variant.elems.iter().collect();
    while let Some(part) = parts.pop() {
        match part {
            Pat::Tuple(tuple) => parts.extend(&tuple.elems),
            Pat::Reference(reference) => parts.push(&reference.pat),
            other => _ = variable_of(other)?,
        }
    }
    variant.path.segments.last().map(|segment| &segment.ident)
}

/// The name and the written type, if `pattern` binds the whole value to one name.
pub(crate) fn whole_binding(pattern: &Pat) -> Option<(&Ident, Option<&Type>)> {
    let (inner, ty): (&Pat, Option<&Type>) = match pattern {
        Pat::Type(typed) => (&typed.pat, Some(&typed.ty)),
        other => (other, None),
    };
    match inner {
        Pat::Ident(binding) if binding.by_ref.is_none() && binding.subpat.is_none() => {
            Some((&binding.ident, ty))
        }
        _ => None,
    }
}
