//! `deep::Drop`: when the stack is low, drops the value on another stack and leaves a shallow one.
//!
//! The macro only lists the fields. The runtime's `deep::drop` sorts them by their types, and says what
//! is left.

mod checks;
mod fields;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, Path, Type, TypeParamBound};

use super::bounds::implement_with;
use super::shape::{Shape, Variant};
use crate::analysis::shapes::{bare_type, is_primitive};
use crate::emit::hygienic;
use fields::Fields;

pub(super) fn implement(shape: &Shape<'_>) -> syn::Result<TokenStream> {
    if let Some(last) = shape
        .fields()
        .last()
        .filter(|last| is_unsized(shape, &last.ty))
    {
        let message: &str = "`deep::Drop` cannot put another value in the place of an unsized one; \
             remove the derive, and wrap the recursive field in `tailwise::Deep`";
        return Err(syn::Error::new_spanned(&last.ty, message));
    }
    let runtime: &Path = &shape.runtime;
    // Most enums have a variant that needs no question, and some have hundreds of fields.
    let is_plain = |variant: &&Variant<'_>| variant.fields.iter().all(|it| is_primitive(&it.ty));
    let plain: Option<TokenStream> = (shape.variants.iter().filter(is_plain))
        .min_by_key(|variant| variant.fields.len())
        .map(|variant| {
            variant.with(
                variant
                    .fields
                    .iter()
                    .map(|_| quote!(::core::default::Default::default())),
            )
        });
    let leaf: Option<TokenStream> = (shape.leaf.as_ref()).map(|leaf| quote!(#leaf)).or(plain);
    let fields: Option<Fields<'_>> =
        (leaf.is_none() && !shape.variants.is_empty()).then(|| Fields::of(shape));

    let (marks, work): (TokenStream, TokenStream) = match (&leaf, &fields) {
        (Some(leaf), _) => (quote!(), quote!(*self = #leaf)),
        (None, Some(fields)) => (left_behind(shape, fields), by_types(shape, fields)),
        (None, None) => Default::default(),
    };
    let may_recurse: TokenStream = has_destructors(shape);
    let generics: &syn::Generics = &shape.input.generics;
    let destructor: TokenStream = implement_with(
        shape,
        generics,
        &quote!(::core::ops::Drop),
        &quote! {
            #[inline]
            fn drop(&mut self) {
                if #may_recurse && !#runtime::__stack::has_room() {
                    #runtime::__marks::takes_every_way_back();
                    #marks
                    #runtime::__stack::switch_to_drop(move || {
                        #runtime::__stack::drop::with_room::<Self>(move || { #work; })
                    });
                }
            }
        },
    );
    let link: TokenStream = implement_with(
        shape,
        generics,
        &quote!(#runtime::__stack::drop::Link),
        &quote!(#runtime::__stack::drop::node!();),
    );
    let checks: TokenStream = checks::items(shape, fields.as_ref());
    Ok(quote!(#destructor #link #checks))
}

/// Whether the type is written as one that may have no size.
fn is_unsized(shape: &Shape<'_>, kind: &Type) -> bool {
    let relaxes =
        |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(it) if it.maybe.is_some());
    match bare_type(kind) {
        Type::Slice(_) | Type::TraitObject(_) => true,
        Type::Path(named) => {
            named.path.is_ident("str")
                || (shape.input.generics.type_params())
                    .any(|it| named.path.is_ident(&it.ident) && it.bounds.iter().any(relaxes))
        }
        _ => false,
    }
}

/// Whether the variant has anything to drop. The optimiser merges this with the drop glue's own match,
/// so leaves pay nothing.
fn has_destructors(shape: &Shape<'_>) -> TokenStream {
    let arms = shape.variants.iter().map(|Variant { path, fields, .. }| {
        let kinds = fields.iter().map(|field| &field.ty);
        quote!(#path { .. } => const { ::core::mem::needs_drop::<(#(#kinds,)*)>() })
    });
    if shape.variants.is_empty() {
        quote!(false)
    } else {
        quote!((match *self { #(#arms,)* }))
    }
}

/// Statements that sort the fields, and tell `cargo tailwise check` which may stay.
fn left_behind(shape: &Shape<'_>, fields: &Fields<'_>) -> TokenStream {
    let runtime: &Path = &shape.runtime;
    let (sorts, has_leaf): (TokenStream, TokenStream) = (fields.sorts(), fields.has_leaf());
    let (leaf, left): (Ident, Ident) = (hygienic("__has_leaf"), hygienic("__left"));
    let plans = fields.plans(|_| quote!(#runtime::__checks::Passes));
    quote! {
        #sorts
        let #leaf = #has_leaf;
        let #left = ::core::option::Option::None::<()>;
        #(let #left = #leaf.left(#plans, #left);)*
        #runtime::__marks::leaves_behind(#left);
    }
}

/// Overwrites the value with the first variant that can be empty, or else takes it apart.
fn by_types(shape: &Shape<'_>, fields: &Fields<'_>) -> TokenStream {
    let runtime: &Path = &shape.runtime;
    let (node, visit): (Ident, Ident) = (hygienic("__node"), hygienic("__visit"));
    let arms = fields.variants().map(|(variant, fields)| {
        let values: Vec<Ident> = variant.bindings("field");
        let pattern: TokenStream = variant.with(values.iter().map(|value| quote!(ref mut #value)));
        let sorts = fields.iter().map(|field| &field.sort);
        quote!(#pattern => #visit(&mut [#(&mut #sorts.of(#values)),*]))
    });
    let take_apart: Option<TokenStream> = (!shape.is_packed).then(|| {
        quote!(#runtime::__stack::drop::take_apart!(#node, |#node, #visit| match *#node { #(#arms,)* });)
    });
    let leaves = fields
        .leaves()
        .map(|(exists, value)| quote!(if #exists.holds() { return *#node = #value; }));
    let has_leaf: TokenStream = fields.has_leaf();
    quote!(#has_leaf.choose(self, |#node| { #(#leaves)* }, |#node| { #take_apart }))
}
