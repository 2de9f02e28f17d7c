//! Code that asks rustc whether a call goes to a member or to a namesake.
//!
//! The answers are values of the runtime's types `Recursive`, `Other` and `Forwarded`. They are
//! meant for [`never_run`](super::never_run), and a `Witness` carries their type to code that runs.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Ident, Lifetime, Path, Signature, Type};

use crate::analysis::shapes::bare_type;
use crate::analysis::{Owner, generic_names, parameter_types};
use crate::emit::hygienic;
use crate::visit_mut::VisitMut;

/// How many pointers may stand between a receiver and `Self`, as three do in `&Rc<Box<Self>>`.
const POINTER_LAYERS: usize = 4;

/// Whether `receiver.name(…)` looks for its method on the type that `method` takes.
///
/// It follows `Deref` as a method call does. At each pointer on the way it makes a call that falls
/// back to a local trait, to learn whether that pointer has a method of this name, which would win.
pub fn of_receiver(runtime: &Path, receiver: &Expr, method: &Signature) -> TokenStream {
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
        let #step = #step.look();
        let #step = #step.past((*#step.pointer_or(NoPointer)).#name(#(#any),*)).next();
    };
    let layers: Vec<&TokenStream> = vec![&layer; POINTER_LAYERS];
    quote! {
        match #runtime::__checks::receiver::<#target, #declared, _>(&#receiver) {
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
                #step.look().route()
            }
        }
    }
}

/// The route that says whether two witnesses are of one function.
pub fn same(runtime: &Path, first: &dyn ToTokens, second: &dyn ToTokens) -> TokenStream {
    quote!(#runtime::__checks::same(#first, #second).look().route())
}

/// The route that says whether two values are one function.
pub fn same_values(runtime: &Path, first: &dyn ToTokens, second: &dyn ToTokens) -> TokenStream {
    let witness = |value: &dyn ToTokens| quote!(#runtime::__checks::Witness::of(&#value));
    same(runtime, &witness(first), &witness(second))
}

/// The path that means the member `signature` and no namesake, at its own generic arguments.
/// A lone method has none: it may be a trait's, and `Self::name` an inherent one.
pub fn own_path(owner: &Owner, signature: &Signature) -> Option<TokenStream> {
    let name: TokenStream = instance_name(signature);
    match owner {
        Owner::Module => Some(quote!(self::#name)),
        Owner::Inherent | Owner::Trait => Some(quote!(Self::#name)),
        Owner::TraitImpl(implemented) => Some(quote!(<Self as #implemented>::#name)),
        Owner::Associated | Owner::Unknown => None,
    }
}

/// `name::<T, N>`, for a function with those generic parameters.
pub fn instance_name(signature: &Signature) -> TokenStream {
    let name: &Ident = &signature.ident;
    let generics: Vec<&Ident> = generic_names(signature).collect();
    if generics.is_empty() {
        quote!(#name)
    } else {
        quote!(#name::<#(#generics),*>)
    }
}

/// `ty`, with its lifetimes left to inference, since they may be another function's.
pub fn without_lifetimes(mut ty: Type) -> Type {
    EraseLifetimes.visit_type_mut(&mut ty);
    ty
}

struct EraseLifetimes;

impl VisitMut for EraseLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        lifetime.ident = Ident::new("_", lifetime.ident.span());
    }

    // In a callback's signature, `'_` would mean every lifetime.
    fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}

    fn visit_trait_bound_mut(&mut self, _: &mut syn::TraitBound) {}
}
