//! The generics that serde's derive gives an impl. It infers them from the fields and their attributes.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{
    Field, GenericArgument, Generics, Ident, Lifetime, LitStr, Path, PathArguments, Token, Type,
    WherePredicate, parse_quote,
};

use super::Direction;
use super::attributes::Settings;
use crate::analysis::shapes::{bare_type, ends_with, leaves};
use crate::lower::derive::shape::Shape;
use crate::visit_mut::{self, VisitMut};

/// A field, with its settings and its variant's.
struct Member<'a> {
    field: &'a Field,
    own: Settings,
    variant: Settings,
}

/// The generics of the impl, and the lifetime of the input that it deserializes.
pub(super) fn generics(
    shape: &Shape<'_>,
    serde: &Path,
    direction: Direction,
) -> syn::Result<(Generics, Lifetime)> {
    let container: Settings = Settings::of(&shape.input.attrs);
    let members: Vec<Member<'_>> = (shape.variants.iter())
        .flat_map(|variant| {
            variant.fields.iter().map(|field| Member {
                field,
                own: Settings::of(&field.attrs),
                variant: Settings::of(variant.attributes),
            })
        })
        .collect();
    let mut generics: Generics = shape.input.generics.clone();
    let mut input: Lifetime = Lifetime::new("'de", Span::call_site());
    if direction == Direction::Deserialize {
        let mut borrowed: Vec<Lifetime> = Vec::new();
        for member in members.iter().filter(|it| !it.own.skips(direction)) {
            borrowed.extend(member.borrowed(shape)?);
        }
        match borrowed.iter().find(|it| it.ident == "static") {
            Some(forever) => input = forever.clone(),
            None => generics
                .params
                .insert(0, parse_quote!(#input: #(#borrowed)+*)),
        }
    }

    let mut conditions: Vec<WherePredicate> = Vec::new();
    let written = (shape.fields().map(|field| &field.attrs[..]))
        .chain(shape.variants.iter().map(|variant| variant.attributes))
        .chain([&shape.input.attrs[..]])
        .filter_map(|attributes| Settings::of(attributes).directed("bound", direction));
    for text in written {
        conditions
            .extend(text.parse_with(Punctuated::<WherePredicate, Token![,]>::parse_terminated)?);
    }
    if container.directed("bound", direction).is_none() {
        let name: TokenStream = match direction {
            Direction::Serialize => quote!(#serde::Serialize),
            Direction::Deserialize => quote!(#serde::Deserialize<#input>),
        };
        let plain = (members.iter())
            .filter(|it| !it.own.is_custom(direction) && !it.variant.is_custom(direction));
        conditions.extend(bound(shape, plain, &name));
        if direction == Direction::Deserialize {
            let default: TokenStream = quote!(::core::default::Default);
            let is_defaulted = |Member { own, .. }: &&Member<'_>| {
                own.has_bare("default")
                    || own.skips(direction) && !own.has("default") && !container.has("default")
            };
            conditions.extend(bound(shape, members.iter().filter(is_defaulted), &default));
            conditions.extend(
                container
                    .has_bare("default")
                    .then(|| parse_quote!(Self: #default)),
            );
        }
    }
    generics.make_where_clause().predicates.extend(conditions);
    Ok((generics, input))
}

/// The bound `name` on each type parameter that the fields use, and on a field such as `T::Item`.
fn bound<'a>(
    shape: &Shape<'_>,
    members: impl Iterator<Item = &'a Member<'a>>,
    name: &TokenStream,
) -> Vec<WherePredicate> {
    let parameters: Vec<&Ident> = shape
        .input
        .generics
        .type_params()
        .map(|it| &it.ident)
        .collect();
    let (mut names, mut conditions): (Names, Vec<WherePredicate>) = Default::default();
    for Member { field, .. } in members.filter(|_| !parameters.is_empty()) {
        match bare_type(&field.ty) {
            Type::Path(kind)
                if kind.path.segments.len() > 1
                    && parameters.contains(&&kind.path.segments[0].ident) =>
            {
                conditions.push(parse_quote!(#kind: #name));
            }
            _ => {}
        }
        names.visit_type_mut(&mut expanded(shape, &field.ty));
    }
    let used = parameters.iter().filter(|it| names.types.contains(it));
    conditions.extend(used.map(|it| -> WherePredicate { parse_quote!(#it: #name) }));
    conditions
}

/// serde reads `Self` as the type with all its generics.
fn expanded(shape: &Shape<'_>, kind: &Type) -> Type {
    syn::parse2(shape.without_self(kind)).unwrap_or_else(|_| kind.clone())
}

impl Member<'_> {
    /// The lifetimes for which the field borrows from the input.
    fn borrowed(&self, shape: &Shape<'_>) -> syn::Result<Vec<Lifetime>> {
        let listed: Option<LitStr> = self
            .own
            .text("borrow")
            .or_else(|| self.variant.text("borrow"));
        if let Some(listed) = listed {
            let lifetimes =
                listed.parse_with(Punctuated::<Lifetime, Token![+]>::parse_terminated)?;
            return Ok(lifetimes.into_iter().collect());
        }
        let mut lifetimes: Lifetimes = Lifetimes(Vec::new());
        if self.own.has("borrow") || self.variant.has("borrow") || always_borrows(&self.field.ty) {
            lifetimes.visit_type_mut(&mut expanded(shape, &self.field.ty));
        }
        Ok(lifetimes.0)
    }
}

/// Whether it is `&str` or `&[u8]`, or an `Option` of one.
fn always_borrows(kind: &Type) -> bool {
    let is = |kind: &Type, name: &str| matches!(bare_type(kind), Type::Path(it) if it.path.is_ident(name));
    let is_text = |kind: &Type| match bare_type(kind) {
        Type::Reference(it) if it.mutability.is_none() => {
            is(&it.elem, "str")
                || matches!(bare_type(&it.elem), Type::Slice(it) if is(&it.elem, "u8"))
        }
        _ => false,
    };
    match bare_type(kind) {
        Type::Path(named) if ends_with(&named.path, &["Option"]) => {
            matches!(named.path.segments.last().map(|last| &last.arguments), Some(PathArguments::AngleBracketed(list))
                if matches!(list.args.first(), Some(GenericArgument::Type(inner)) if is_text(inner)))
        }
        other => is_text(other),
    }
}

/// The plain names in a type, outside `PhantomData` and macros.
#[derive(Default)]
struct Names {
    types: Vec<Ident>,
}

impl VisitMut for Names {
    fn visit_macro_mut(&mut self, _: &mut syn::Macro) {}

    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}

    fn visit_path_mut(&mut self, path: &mut Path) {
        self.types.extend(path.get_ident().cloned());
        if !ends_with(path, &["PhantomData"]) {
            visit_mut::visit_path_mut(self, path);
        }
    }
}

/// The lifetimes that a type can borrow for.
struct Lifetimes(Vec<Lifetime>);

impl VisitMut for Lifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        self.0.push(lifetime.clone());
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let tokens: Vec<_> = leaves(&call.tokens).collect();
        let pairs = tokens.windows(2).map(|pair| pair.iter().cloned().collect());
        self.0
            .extend(pairs.filter_map(|pair| syn::parse2(pair).ok()));
    }

    fn visit_type_mut(&mut self, kind: &mut Type) {
        if !matches!(kind, Type::FnPtr(_) | Type::TraitObject(_)) {
            visit_mut::visit_type_mut(self, kind);
        }
    }
}
