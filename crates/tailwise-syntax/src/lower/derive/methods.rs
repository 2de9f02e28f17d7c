//! The derives that read a value: all but `Drop`.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Field, Fields, Ident, Path};

use super::bounds::implement;
use super::shape::{Shape, Variant};
use crate::analysis::shapes::is_primitive;
use crate::emit::hygienic;

pub(super) fn clone(shape: &Shape<'_>) -> TokenStream {
    let name: TokenStream = quote!(::core::clone::Clone);
    let runtime: &Path = &shape.runtime;
    let again: TokenStream = quote!(<Self as #name>::clone(self));
    let guard: TokenStream = guard(shape, again.clone());
    let guard: TokenStream = quote! {
        if const { #runtime::__stack::is_large::<Self>() }
            && !#runtime::__stack::has_room_for(#runtime::__stack::room_for::<Self>())
        {
            return #runtime::__stack::enter::<Self, Self, Self>(move || #again);
        }
        #guard
    };
    let body: TokenStream = each_variant(shape, |variant, fields| {
        variant.with(fields.iter().map(|field| quote!(#name::clone(#field))))
    });
    implement(
        shape,
        &name,
        &quote!(#[inline] fn clone(&self) -> Self { #guard #body }),
    )
}

pub(super) fn debug(shape: &Shape<'_>) -> TokenStream {
    let name: TokenStream = quote!(::core::fmt::Debug);
    let runtime: &Path = &shape.runtime;
    let out: Ident = hygienic("__out");
    let guard: TokenStream = guard(shape, quote!(<Self as #name>::fmt(self, #out)));
    let body: TokenStream = each_variant(shape, |variant, fields| {
        let label: String = variant.name.unraw().to_string();
        // The extra `&` lets the last field be unsized.
        let values: TokenStream = quote!(&[#(&#fields),*]);
        match variant.fields {
            _ if fields.is_empty() => quote!(#out.write_str(#label)),
            Fields::Named(named) => {
                let before = (named
                    .named
                    .iter()
                    .flat_map(|field| &field.ident)
                    .enumerate())
                .map(|(index, name)| {
                    format!("{} {}: ", if index == 0 { " {" } else { "," }, name.unraw())
                });
                quote!(#runtime::__stack::debug_struct(#out, #label, &[#(#before),*], #values))
            }
            _ => {
                let opening: String = label + "(";
                quote!(#runtime::__stack::debug_tuple(#out, #opening, #values))
            }
        }
    });
    implement(
        shape,
        &name,
        &quote! {
            fn fmt(&self, #out: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { #guard #body }
        },
    )
}

pub(super) fn hash(shape: &Shape<'_>) -> TokenStream {
    let name: TokenStream = quote!(::core::hash::Hash);
    let state: Ident = hygienic("__state");
    let guard: TokenStream = guard(shape, quote!(<Self as #name>::hash(self, #state)));
    let discriminant: Option<TokenStream> = (shape.variants.len() > 1)
        .then(|| quote!(#name::hash(&::core::mem::discriminant(self), #state);));
    let body: TokenStream = each_variant(
        shape,
        |_, fields| quote!({ #(#name::hash(#fields, #state);)* }),
    );
    implement(
        shape,
        &name,
        &quote! {
            #[inline]
            fn hash<__H: ::core::hash::Hasher>(&self, #state: &mut __H) { #guard #discriminant #body }
        },
    )
}

pub(super) fn partial_eq(shape: &Shape<'_>) -> TokenStream {
    let name: TokenStream = quote!(::core::cmp::PartialEq);
    let other: Ident = hygienic("__other");
    let guard: TokenStream = guard(shape, quote!(<Self as #name>::eq(self, #other)));
    let by_variant: TokenStream =
        quote!(::core::mem::discriminant(self) == ::core::mem::discriminant(#other));
    let body: TokenStream = each_pair(shape, &other, by_variant, |pairs| {
        // As in std's derive, the cheap comparisons come first.
        let (mut pairs, costly): (Vec<_>, Vec<_>) = pairs
            .into_iter()
            .partition(|pair| is_primitive(&pair.field.ty));
        pairs.extend(costly);
        let tests = pairs
            .iter()
            .map(|Pair { left, right, .. }| quote!(#name::eq(#left, #right)));
        if pairs.is_empty() {
            quote!(true)
        } else {
            quote!(#(#tests)&&*)
        }
    });
    implement(
        shape,
        &name,
        &quote! {
            #[inline]
            fn eq(&self, #other: &Self) -> ::core::primitive::bool { #guard #body }
        },
    )
}

pub(super) fn partial_ord(shape: &Shape<'_>) -> TokenStream {
    ordering(
        shape,
        quote!(::core::cmp::PartialOrd),
        quote!(partial_cmp),
        quote!(::core::option::Option<::core::cmp::Ordering>),
        quote!(::core::option::Option::Some(::core::cmp::Ordering::Equal)),
    )
}

pub(super) fn ord(shape: &Shape<'_>) -> TokenStream {
    ordering(
        shape,
        quote!(::core::cmp::Ord),
        quote!(cmp),
        quote!(::core::cmp::Ordering),
        quote!(::core::cmp::Ordering::Equal),
    )
}

fn ordering(
    shape: &Shape<'_>,
    name: TokenStream,
    method: TokenStream,
    output: TokenStream,
    equal: TokenStream,
) -> TokenStream {
    let (other, order): (Ident, Ident) = (hygienic("__other"), hygienic("__order"));
    let guard: TokenStream = guard(shape, quote!(<Self as #name>::#method(self, #other)));
    let (rank, ranking): (Ident, TokenStream) = (hygienic("__rank"), discriminant_of(shape));
    let by_variant: TokenStream = quote!({
        let #rank = #ranking;
        #name::#method(&#rank(self), &#rank(#other))
    });
    let body: TokenStream = each_pair(shape, &other, by_variant, |pairs| {
        let mut comparisons: Vec<TokenStream> = (pairs.iter())
            .map(|Pair { left, right, .. }| quote!(#name::#method(#left, #right)))
            .collect();
        let last: TokenStream = comparisons.pop().unwrap_or_else(|| equal.clone());
        quote!({ #(match #comparisons { #equal => {} #order => return #order, })* #last })
    });
    implement(
        shape,
        &name,
        &quote!(#[inline] fn #method(&self, #other: &Self) -> #output { #guard #body }),
    )
}

/// A closure that gives a value's discriminant, by which std orders variants.
fn discriminant_of(shape: &Shape<'_>) -> TokenStream {
    let integer: &Ident = &shape.discriminant_type;
    let value: Ident = hygienic("__value");
    let mut start: Option<&syn::Expr> = None;
    let mut steps: u128 = 0;
    let arms = shape.variants.iter().map(|variant| {
        if variant.discriminant.is_some() {
            (start, steps) = (variant.discriminant, 0);
        }
        let (path, offset): (&TokenStream, Literal) = (&variant.path, Literal::u128_suffixed(steps));
        steps += 1;
        let start: TokenStream = start.map_or(quote!(0), |start| quote!(#start));
        quote!(#path { .. } => const { ::core::primitive::#integer::wrapping_add(#start, #offset as _) })
    });
    quote!(|#value: &Self| match *#value { #(#arms,)* })
}

/// The check of the stack. Variants of primitives alone cannot recurse, and skip it.
fn guard(shape: &Shape<'_>, again: TokenStream) -> TokenStream {
    let runtime: &Path = &shape.runtime;
    let leaves: Vec<&TokenStream> = (shape.variants.iter())
        .filter(|variant| variant.fields.iter().all(|field| is_primitive(&field.ty)))
        .map(|variant| &variant.path)
        .collect();
    let may_recurse: Option<TokenStream> = (1..shape.variants.len())
        .contains(&leaves.len())
        .then(|| quote!(!::core::matches!(*self, #(#leaves { .. })|*) &&));
    quote! {
        if #may_recurse !#runtime::__stack::has_room() {
            return #runtime::__stack::switch(move || #again);
        }
    }
}

/// A pattern for `variant` behind a dereference, and a reference to each of its fields. These have
/// the field's span, so that a missing trait is reported there.
fn destructure(
    shape: &Shape<'_>,
    variant: &Variant<'_>,
    prefix: &str,
) -> (TokenStream, Vec<TokenStream>) {
    let bindings: Vec<Ident> = variant.bindings(prefix);
    let by_reference: Option<TokenStream> = (!shape.is_packed).then(|| quote!(ref));
    let pattern: TokenStream =
        variant.with(bindings.iter().map(|name| quote!(#by_reference #name)));
    let references = bindings
        .into_iter()
        .zip(variant.fields)
        .map(|(mut name, field)| {
            let span: Span = name.span().located_at(field.ty.span());
            name.set_span(span);
            if shape.is_packed {
                quote_spanned!(span=> &#name)
            } else {
                quote!(#name)
            }
        });
    (pattern, references.collect())
}

fn each_variant(
    shape: &Shape<'_>,
    arm: impl Fn(&Variant<'_>, &[TokenStream]) -> TokenStream,
) -> TokenStream {
    let arms = shape.variants.iter().map(|variant| {
        let (pattern, fields): (TokenStream, Vec<TokenStream>) =
            destructure(shape, variant, "self");
        let value: TokenStream = arm(variant, &fields);
        quote!(#pattern => #value)
    });
    quote!(match *self { #(#arms,)* })
}

/// One field of two values of the same variant.
struct Pair<'a> {
    field: &'a Field,
    left: TokenStream,
    right: TokenStream,
}

/// Matches `self` and `other`. Different variants, and those with no fields, give `by_variant`.
fn each_pair(
    shape: &Shape<'_>,
    other: &Ident,
    by_variant: TokenStream,
    arm: impl Fn(Vec<Pair<'_>>) -> TokenStream,
) -> TokenStream {
    if shape.variants.is_empty() {
        return quote!(match *self {});
    }
    let has_choice: bool = shape.variants.len() > 1;
    let compared = shape
        .variants
        .iter()
        .filter(|variant| !has_choice || !variant.fields.is_empty());
    let arms = compared.map(|variant| {
        let (this, lefts): (TokenStream, Vec<TokenStream>) = destructure(shape, variant, "self");
        let (that, rights): (TokenStream, Vec<TokenStream>) = destructure(shape, variant, "other");
        let pairs = variant.fields.iter().zip(lefts).zip(rights);
        let value: TokenStream = arm(pairs
            .map(|((field, left), right)| Pair { field, left, right })
            .collect());
        quote!((&#this, &#that) => #value)
    });
    let rest: Option<TokenStream> = has_choice.then(|| quote!(_ => #by_variant,));
    quote!(match (self, #other) { #(#arms,)* #rest })
}
