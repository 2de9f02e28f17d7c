//! Tells the closure around a body what the function's return type told the body.
//!
//! A closure cannot return `impl Trait`, so it returns `_`. That loses two things: the signature that
//! the bounds give to a returned closure, and the right to return a result of the function itself.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Block, Expr, Ident, Local, Path, ReturnType, Signature, Type, parse_quote};

use super::bound;
use super::results::each_result;
use crate::analysis::shapes::{bare, bare_type, mentions, name_of, path_of, tried, variable_of};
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
pub(super) struct OwnResults(Vec<(Ident, Vec<Path>)>);

impl OwnResults {
    pub fn convert(signature: &Signature, body: &mut Block) -> Self {
        let mut found: Self = Self(Vec::new());
        let Some(returned) = opaque_output(signature) else {
            return found;
        };
        let mut values: usize = 0;
        each_result(body, returned, &mut |_, _| values += 1);
        // With no other value to stop at, a call of that name is another function's.
        if values < 2 {
            return found;
        }
        let mut own: OwnCalls<'_> = OwnCalls {
            name: &signature.ident,
            variables: Vec::new(),
        };
        own.visit_block_mut(body);
        each_result(body, returned, &mut |value, place| {
            let is_own: bool = mentions(place.kind, "impl") && own.gives(value);
            if let Some(wrappers) = place.wrappers.clone().filter(|_| is_own) {
                let convert: Ident = hygienic(format!("__convert_{}", found.0.len()));
                *value = Expr::Verbatim(quote!(#convert(#value)));
                found.0.push((convert, wrappers));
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
        let returned = self.0.iter().map(|(_, wrappers)| {
            (wrappers.iter().rev()).fold(quote!(#own), |inner, wrapper| quote!(#wrapper(#inner)))
        });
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

/// Knows calls of the function's name, and the variables that hold their results.
struct OwnCalls<'a> {
    name: &'a Ident,
    variables: Vec<Ident>,
}

impl OwnCalls<'_> {
    fn gives(&self, value: &Expr) -> bool {
        match bare(tried(value).unwrap_or(value)) {
            Expr::MethodCall(call) => call.method == *self.name,
            Expr::Call(call) => (path_of(&call.func).and_then(|path| path.segments.last()))
                .is_some_and(|last| last.ident == *self.name),
            other => name_of(other).is_some_and(|name| self.variables.contains(name)),
        }
    }
}

impl VisitMut for OwnCalls<'_> {
    fn visit_local_mut(&mut self, local: &mut Local) {
        if local
            .init
            .as_ref()
            .is_some_and(|init| self.gives(&init.expr))
        {
            self.variables.extend(variable_of(&local.pat).cloned());
        }
        visit_mut::visit_local_mut(self, local);
    }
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
