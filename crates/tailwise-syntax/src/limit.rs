//! `limit = N, error = E`, which `#[cps]` and `#[deep]` share.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Path, ReturnType, Type};

pub(crate) struct Limit {
    pub calls: Expr,
    pub error: Expr,
}

impl Limit {
    /// A statement that returns the error if the `active` calls, this one included, are too many.
    pub fn check(&self, runtime: &Path, active: TokenStream) -> TokenStream {
        let Self { calls, error } = self;
        quote! {
            if #runtime::__marks::exceeds_limit(#active, #calls) {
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
