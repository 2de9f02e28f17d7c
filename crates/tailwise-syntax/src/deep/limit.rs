//! `limit = N, error = E`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, ReturnType, Type};

use crate::emit::hygienic;
use crate::options::Limit;

/// A limit, and the way from a function to the runtime's `Calls` that counts for it.
pub(super) struct Count<'a> {
    pub limit: &'a Limit,
    pub calls: TokenStream,
}

impl Count<'_> {
    /// Statements that count the rest of their block as a call, and return past the limit.
    pub fn enter_and_check(&self) -> TokenStream {
        let calls: &TokenStream = &self.calls;
        let call: Ident = hygienic("__call");
        let check: TokenStream = self.check();
        quote!(let #call = #calls.enter(); #check)
    }

    /// A statement that returns the error if this call, already counted, is past the limit.
    pub fn check(&self) -> TokenStream {
        let counter: &TokenStream = &self.calls;
        let Limit { calls, error } = self.limit;
        quote! {
            if #counter.exceed(#calls) {
                return ::core::result::Result::Err(#error);
            };
        }
    }
}

/// Whether the type's name ends in `Result`, or it is a future of such a type.
pub(crate) fn returns_result(output: &ReturnType) -> bool {
    matches!(output, ReturnType::Type(_, returned) if is_result(returned))
}

fn is_result(kind: &Type) -> bool {
    let names_result = |path: &syn::Path| {
        let Some(last) = path.segments.last() else {
            return false;
        };
        let name: String = last.ident.to_string();
        let syn::PathArguments::AngleBracketed(list) = &last.arguments else {
            return name.ends_with("Result");
        };
        let wraps_future: bool = name == "Pin" || name == "Box" || name.ends_with("Future");
        name.ends_with("Result")
            || wraps_future
                && list.args.iter().any(|argument| match argument {
                    syn::GenericArgument::Type(inner) => is_result(inner),
                    syn::GenericArgument::AssocType(inner) => is_result(&inner.ty),
                    _ => false,
                })
    };
    match kind {
        Type::Group(inner) => is_result(&inner.elem),
        Type::Paren(inner) => is_result(&inner.elem),
        Type::Path(named) => names_result(&named.path),
        Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
        | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => bounds.iter().any(
            |bound| matches!(bound, syn::TypeParamBound::Trait(bound) if names_result(&bound.path)),
        ),
        _ => false,
    }
}
