//! `deep::Drop`: when the stack is low, moves the value out and drops it on another stack.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Path};

use super::bounds::implement_with;
use super::holding::Holding;
use super::leaf::{Leaf, Part};
use super::shape::{Shape, Variant};
use crate::emit::hygienic;

pub(super) fn implement(shape: &Shape<'_>, leaf: Leaf<'_>) -> TokenStream {
    let runtime: &Path = &shape.runtime;
    // The closure is small and runs on the other stack, so the usual drop has no larger a frame.
    let moved = |value: TokenStream| quote!(#runtime::__stack::switch_to_drop(move || { let _moved = #value; }););
    let swapped = |leaf: TokenStream| moved(quote!(::core::mem::replace(self, #leaf)));
    let elsewhere: TokenStream = match leaf {
        Leaf::Supplied(leaf) => swapped(quote!(#leaf)),
        Leaf::Variant(variant) => swapped(
            variant.with(
                variant
                    .fields
                    .iter()
                    .map(|_| quote!(::core::default::Default::default())),
            ),
        ),
        Leaf::Emptied(parts) => {
            let contents = parts.iter().map(|part| vacate(runtime, part));
            let emptying: TokenStream = moved(quote!((#(#contents,)*)));
            quote!(use #runtime::__stack::InertField as _; #emptying)
        }
        Leaf::LastNode(links) => {
            let node: Ident = hygienic("__node");
            let links = links.iter().rev();
            quote! {
                #runtime::__stack::switch_to_drop(move || #runtime::__stack::drop_all_but_last(self, |#node| {
                    #(if #runtime::__stack::Link::<Self>::last_node(&mut #node.#links).is_some() {
                        return ::core::option::Option::Some(&mut #node.#links);
                    })*
                    ::core::option::Option::None
                }));
            }
        }
    };
    let may_recurse: Option<TokenStream> = shape.is_enum().then(|| has_destructors(shape));
    implement_with(
        shape,
        &shape.input.generics,
        &quote!(::core::ops::Drop),
        &quote! {
            #[inline]
            fn drop(&mut self) {
                if #may_recurse !#runtime::__stack::has_room() {
                    #runtime::__marks::takes_every_way_back();
                    #elsewhere
                }
            }
        },
    )
}

/// `condition &&`, for whether the variant has anything to drop that may lead back to the type.
/// The optimiser merges it with the drop glue's own match, so leaves pay nothing.
fn has_destructors(shape: &Shape<'_>) -> TokenStream {
    let arms = shape.variants.iter().map(|Variant { path, fields, .. }| {
        let kinds =
            (fields.iter().map(|field| &field.ty)).filter(|kind| !Holding::of(kind).is_quiet);
        quote!(#path { .. } => ::core::mem::needs_drop::<(#(#kinds,)*)>())
    });
    quote!((match *self { #(#arms,)* }) &&)
}

fn vacate(runtime: &Path, part: &Part<'_>) -> TokenStream {
    let member: &syn::Member = &part.member;
    if part.has_empty {
        return quote!(::core::mem::take(&mut self.#member));
    }
    let at_field: Span = Span::call_site().located_at(part.field.ty.span());
    let method: TokenStream = quote_spanned!(at_field=> vacate());
    quote!(#runtime::__stack::Field(&mut self.#member).#method)
}
