//! The header of a derived impl, with the bounds that std's derives give.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Generics, Ident, Type, TypePath, parse_quote};

use super::shape::Shape;
use crate::visit_mut::{self, VisitMut};

/// `impl Trait for Type { items }`, where the type's parameters have the trait.
pub(super) fn implement(shape: &Shape<'_>, name: &TokenStream, items: &TokenStream) -> TokenStream {
    implement_with(shape, &bounded(shape, name), name, items)
}

/// The type's generics, with the bound `name` on each type parameter, and on each of their associated
/// types that a field names.
pub(super) fn bounded(shape: &Shape<'_>, name: &TokenStream) -> Generics {
    let mut generics: Generics = shape.input.generics.clone();
    let mut bounded: Bounded<'_> = Bounded {
        parameters: shape
            .input
            .generics
            .type_params()
            .map(|it| &it.ident)
            .collect(),
        projections: Vec::new(),
    };
    if !bounded.parameters.is_empty() {
        shape
            .fields()
            .for_each(|field| bounded.visit_type_mut(&mut field.ty.clone()));
    }
    let copy: Option<TokenStream> = shape.is_packed.then(|| quote!(+ ::core::marker::Copy));
    let parameters = bounded
        .parameters
        .iter()
        .map(|parameter| parse_quote!(#parameter));
    for kind in parameters.chain(bounded.projections) {
        let kind: TypePath = kind;
        (generics.make_where_clause().predicates).push(parse_quote!(#kind: #name #copy));
    }
    generics
}

pub(super) fn implement_with(
    shape: &Shape<'_>,
    generics: &Generics,
    name: &TokenStream,
    items: &TokenStream,
) -> TokenStream {
    let owner: &Ident = &shape.input.ident;
    let (parameters, arguments, conditions) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #parameters #name for #owner #arguments #conditions { #items }
    }
}

/// Collects types of the form `T::Item`.
struct Bounded<'a> {
    parameters: Vec<&'a Ident>,
    projections: Vec<TypePath>,
}

impl VisitMut for Bounded<'_> {
    fn visit_type_mut(&mut self, kind: &mut Type) {
        match kind {
            // A function pointer has every trait, and may bind lifetimes that a bound could not name.
            Type::FnPtr(_) => return,
            Type::Path(named)
                if named.qself.is_none()
                    && named.path.segments.len() > 1
                    && self.parameters.contains(&&named.path.segments[0].ident) =>
            {
                self.projections.push(named.clone())
            }
            _ => {}
        }
        visit_mut::visit_type_mut(self, kind);
    }
}
