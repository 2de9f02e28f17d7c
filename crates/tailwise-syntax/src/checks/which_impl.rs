//! Code that asks rustc which `impl` of a generic trait a call goes to.
//!
//! `self.visit(child)` in `impl Visit<Term>` goes to `impl Visit<Box<Term>>` if there is one and `child`
//! is a `&Box<Term>`. As an argument of the member it would be coerced, and that `impl` skipped. So a
//! copy of the call, never run, shows the types that its arguments really have.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Ident, Path, Signature, Type, parse_quote};

use super::identity;
use crate::analysis::shapes::{self, bare, mentions};
use crate::analysis::{Call, Owner, generic_names, parameter_types};
use crate::emit::hygienic;

/// Whether the functions of `owner` implement a trait that has generic arguments.
pub fn is_of_generic_trait(owner: &Owner) -> bool {
    matches!(owner, Owner::TraitImpl(implemented)
        if implemented.segments.iter().any(|it| !it.arguments.is_none()))
}

/// The question whether the arguments of a call have the types of the member's parameters.
pub struct WhichImpl<'a> {
    runtime: &'a Path,
    /// The call, with the arguments that may choose an `impl` tied to their witnesses.
    pub copy: Expr,
    /// Each witness, and the type of its parameter.
    compared: Vec<(Ident, Type)>,
}

impl<'a> WhichImpl<'a> {
    /// `None` if no argument could choose.
    pub fn of(runtime: &'a Path, callee: &Signature, call: &Call) -> Option<Self> {
        let mut copy: Expr = call.expr.clone();
        let (arguments, written_before): (_, usize) = match &mut copy {
            Expr::MethodCall(method) => (&mut method.args, 1),
            Expr::Call(function) => (&mut function.args, 0),
            _ => return None,
        };
        let receivers: usize = usize::from(callee.receiver().is_some());
        let pairs = arguments
            .iter_mut()
            // After one that a `cfg` may remove, the positions are unknown.
            .take_while(|argument| !shapes::text(&**argument).starts_with('#'))
            .skip(receivers.saturating_sub(written_before))
            .zip(parameter_types(callee).into_iter().skip(receivers));
        let mut compared: Vec<(Ident, Type)> = Vec::new();
        for (argument, ty) in pairs {
            // A closure needs its callee in sight, for the types of its parameters.
            let is_closure: bool =
                matches!(bare(shapes::without_borrow(argument)), Expr::Closure(_));
            if may_choose(callee, &ty) && !is_closure {
                let witness: Ident = hygienic(format!("__given_{}", compared.len()));
                *argument = parse_quote!(#witness.pass(#argument));
                compared.push((witness, identity::without_lifetimes(ty)));
            }
        }
        (!compared.is_empty()).then_some(Self {
            runtime,
            copy,
            compared,
        })
    }

    /// `found`, unless the arguments choose another `impl`. `using` makes a statement that holds
    /// [`copy`](Self::copy), given a variable with the value of `found`.
    pub fn narrow(
        &self,
        found: &TokenStream,
        using: impl FnOnce(&Ident) -> TokenStream,
    ) -> TokenStream {
        let (runtime, route): (&Path, Ident) = (self.runtime, hygienic("__so_far"));
        let statement: TokenStream = using(&route);
        let witnesses = self.compared.iter().map(|(witness, _)| witness);
        // `next_call` hides the types of a namesake's arguments, which a comparison might settle.
        let answers = self.compared.iter().map(|(witness, ty)| {
            let declared: TokenStream = quote!(#runtime::__checks::Witness::<#ty>::NEW);
            identity::same(runtime, &quote!(#route.next_call(#witness)), &declared)
        });
        quote! {
            (match (#found) {
                #route => {
                    #(let #witnesses = #runtime::__checks::Witness::NEW;)*
                    #statement
                    #route #(.and(#answers))*
                }
            })
        }
    }
}

/// Whether the type of `parameter` may be what tells one `impl` from another. The trait's arguments cannot
/// depend on the method's own.
pub fn may_choose(callee: &Signature, parameter: &Type) -> bool {
    let ty: Type = identity::without_lifetimes(parameter.clone());
    let lifetimes = callee.generics.lifetimes().map(|it| &it.lifetime.ident);
    let mut own = generic_names(callee).chain(lifetimes);
    !mentions(&ty, "impl") && !own.any(|name| mentions(&ty, &name.to_string()))
}
