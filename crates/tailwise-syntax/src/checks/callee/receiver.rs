//! Whether the receiver of a method call leads to `Self`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Ident, Path, Signature, Type};

use crate::analysis::shapes::bare_type;
use crate::analysis::{Passing, parameter_types, without_lifetimes};
use crate::emit::hygienic;

/// How many pointers may stand between a receiver and `Self`, as three do in `&Rc<Box<Self>>`.
const POINTER_LAYERS: usize = 4;

/// Whether `receiver.name(…)` looks for its method on the type that `method` takes.
///
/// It follows `Deref` as a method call does. At each pointer on the way it makes a call that falls
/// back to a local trait, to learn whether that pointer has a method of this name, which would win.
pub(super) fn route(runtime: &Path, receiver: &Expr, method: &Signature) -> TokenStream {
    let declared: Type = without_lifetimes(parameter_types(method).swap_remove(0));
    let target: &Type = match bare_type(&declared) {
        Type::Reference(reference) => &reference.elem,
        by_value => by_value,
    };
    let mut name: Ident = method.ident.clone();
    name.set_span(proc_macro2::Span::call_site());
    let unused: Vec<TokenStream> = vec![quote!(_: ()); method.inputs.len() - 1];
    let any: Vec<TokenStream> = vec![quote!(loop {}); method.inputs.len() - 1];
    let step: Ident = hygienic("step");
    let layer: TokenStream = quote! {
        let #step = #step.__look();
        let #step = #step.past((*#step.pointer_or(NoPointer)).#name(#(#any),*)).__next();
    };
    let layers: Vec<&TokenStream> = vec![&layer; POINTER_LAYERS];
    quote! {
        (match #runtime::__checks::receiver::<#target, #declared, _>(&#receiver) {
            #step => {
                struct NoPointer;
                impl NoPointer {
                    fn #name(self #(, #unused)*) {}
                }
                trait NoNamesake {
                    fn #name(&mut self #(, #unused)*) -> #runtime::__checks::NoNamesake {
                        #runtime::__checks::NoNamesake
                    }
                }
                impl<T: ?::core::marker::Sized> NoNamesake for T {}
                #(#layers)*
                #step.__look().route()
            }
        })
    }
}

/// `receiver` as an argument, borrowed or moved as a call of `method` would. It coerces to the type of
/// `self` if `route` is recursive. A mutable one needs the runtime's `Reborrow` in scope.
pub fn adjusted(receiver: &Expr, method: &Signature, route: &TokenStream) -> TokenStream {
    let is_const: bool = method.constness.is_some();
    match method.receiver().map(Passing::of) {
        Some(Passing::Shared) => quote!(&#receiver),
        Some(Passing::Mutable) if is_const => quote!(&mut *#receiver),
        Some(Passing::Mutable) => quote!((#receiver).__tailwise_reborrow()),
        _ if is_const => quote!(#receiver),
        _ => quote!(#route.take(#receiver)),
    }
}
