//! Tells the closure around a body what the function's return type told the body.
//!
//! A closure cannot return `impl Trait`, so it returns `_`. That loses two things: the signature that
//! the bounds give to a returned closure, and the right to return a result of the function itself.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Block, Expr, Ident, Path, ReturnType, Signature, Type, parse_quote};

use super::bound;
use super::results::each_result;
use crate::analysis::shapes::{bare, bare_type, is_capitalized, mentions, name_of};
use crate::analysis::written::calls_in;
use crate::emit::hygienic;
use crate::visit_mut::{self, VisitMut};

/// The return type as a closure can state it, which is with `_` for each `impl Trait`.
pub(super) fn closure_type(output: &ReturnType) -> TokenStream {
    match output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, returned) => {
            let mut returned: Type = (**returned).clone();
            InferOpaque.visit_type_mut(&mut returned);
            returned.into_token_stream()
        }
    }
}

/// The return type, if it has an `impl Trait` in it.
fn opaque_output(signature: &Signature) -> Option<&Type> {
    match &signature.output {
        ReturnType::Type(_, returned) if mentions(returned, "impl") => Some(returned),
        _ => None,
    }
}

/// Gives each returned closure the signature that its `impl Trait` would have given it.
pub(super) fn hint_returned_closures(runtime: &Path, signature: &Signature, body: &mut Block) {
    let Some(returned) = opaque_output(signature) else {
        return;
    };
    each_result(body, returned, &mut |value, place| {
        if let (Expr::Closure(closure), Type::ImplTrait(opaque)) = (&*value, bare_type(place.kind))
        {
            if let Some(hinted) = bound::apply(runtime, &signature.generics, opaque, closure) {
                *value = Expr::Verbatim(hinted);
            }
        }
    });
}

/// The places where a function that returns `impl Trait` hands on a result of its own.
///
/// Only the function itself may know that the two are one type, if that has a lifetime (E0792). So
/// the closure calls a function pointer there, and the function supplies the identity.
///
/// Each comes as its name, and a whole result with a variable in its place.
pub(super) struct OwnResults(Vec<(Ident, TokenStream)>);

impl OwnResults {
    pub fn convert(runtime: &Path, signature: &Signature, body: &mut Block) -> Self {
        let mut found: Self = Self(Vec::new());
        let Some(returned) = opaque_output(signature) else {
            return found;
        };
        let mut values: usize = 0;
        each_result(body, returned, &mut |_, place| {
            values += usize::from(mentions(place.kind, "impl"))
        });
        let name: &Ident = &signature.ident;
        // With no other value to stop at, a call of that name is another function's.
        if values < 2 || !has_call(name, &*body) {
            return found;
        }
        let (own, filler): (Ident, TokenStream) = (
            hygienic("__own"),
            quote!(#runtime::__checks::unreachable_value()),
        );
        each_result(body, returned, &mut |value, place| {
            if mentions(place.kind, "impl") && may_come_from(name, value) {
                let convert: Ident = hygienic(format!("__convert_{}", found.0.len()));
                *value = Expr::Verbatim(quote!(#convert(#value)));
                found.0.push((convert, place.whole(quote!(#own), &filler)));
            }
        });
        found
    }

    /// `call`, with the conversions in scope. rustc has to read the closure before it sees what they
    /// are, so they are set in the first turn of a loop, and the call is the second.
    pub fn around(&self, runtime: &Path, call: TokenStream) -> TokenStream {
        if self.0.is_empty() {
            return call;
        }
        let names: Vec<&Ident> = self.0.iter().map(|(name, _)| name).collect();
        let own: Ident = hygienic("__own");
        let returned = self.0.iter().map(|(_, whole)| whole);
        quote! {
            #(let mut #names: ::core::option::Option<fn(_) -> _> = ::core::option::Option::None;)*
            loop {
                if let (#(::core::option::Option::Some(#names),)*) = (#(#names,)*) {
                    return #call;
                }
                #(
                    if let ::core::option::Option::Some(#own) = #runtime::__stack::no_input(#names) {
                        return #returned;
                    }
                    #names = ::core::option::Option::Some(::core::convert::identity);
                )*
            }
        }
    }
}

/// Whether `value` is a variable, a part of one, or made from a call of `name`.
fn may_come_from(name: &Ident, value: &Expr) -> bool {
    match bare(value) {
        Expr::Try(attempt) => may_come_from(name, &attempt.expr),
        Expr::Field(field) => may_come_from(name, &field.base),
        Expr::Call(_) | Expr::MethodCall(_) => has_call(name, value),
        other => name_of(other).is_some_and(|variable| !is_capitalized(variable)),
    }
}

fn has_call(name: &Ident, code: impl ToTokens) -> bool {
    (calls_in(code.into_token_stream()).iter()).any(|call| call.name == *name)
}

/// Replaces each `impl Trait` with `_`.
pub(super) struct InferOpaque;

impl VisitMut for InferOpaque {
    fn visit_type_mut(&mut self, kind: &mut Type) {
        match kind {
            Type::ImplTrait(_) => *kind = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, kind),
        }
    }
}
