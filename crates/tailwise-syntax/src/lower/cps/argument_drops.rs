//! Keeps the order of drops when a call's own argument panics or returns.
//!
//! If `c()?` returns from `f(a(), &b(), c()?)`, rustc drops the argument `a()` and then the temporary
//! `b()`. But where the call is [itself their scope](TemporaryScope), it drops both from the newest
//! back. A call to a step is never that scope, as its temporaries must outlast the `await`. So
//! there the arguments wait in temporaries too:
//!
//! ```text
//! __cps_f(unpark((p0 = &mut Some(a()), p1 = &mut Some(&b()), p2 = &mut Some(c()?), p0).3), unpark(p1), unpark(p2))
//! ```

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Ident, Index, Path, Signature, Type, parse_quote};

use crate::analysis::shapes::{bare, bare_type, is_primitive, is_read_by};
use crate::analysis::temporaries::leaves_temporaries;
use crate::analysis::{Call, TemporaryScope, parameter_types};
use crate::checks::never_run;
use crate::emit::hygienic;

/// The positions of the arguments that have to wait in temporaries. The receiver counts as one.
pub(super) struct Parking(Vec<usize>);

impl Parking {
    /// `None` if the order is right as it is.
    pub fn of(call: &Call, callee: &Signature) -> Option<Self> {
        if matches!(call.temporary_scope, TemporaryScope::Outer) {
            return None;
        }
        let (arguments, types): (Vec<&Expr>, Vec<Type>) =
            (call.arguments(), parameter_types(callee));
        let first: usize = (0..arguments.len()).find(|&index| {
            !matches!(bare(arguments[index]), Expr::Lit(_) | Expr::Reference(_))
                && !matches!(bare_type(&types[index]), Type::Reference(_))
                && !is_primitive(&types[index])
        })?;
        // Only as an argument itself is `out` reborrowed in two phases, in `f(…, out, out.len())`.
        let stays = |&index: &usize| {
            matches!(bare_type(&types[index]), Type::Reference(it) if it.mutability.is_some())
                && is_read_by(arguments[index], &arguments[index + 1..])
        };
        let mut later = arguments[first + 1..].iter();
        later
            .any(|argument| leaves_temporaries(argument))
            .then(|| Self((first..arguments.len()).filter(|it| !stays(it)).collect()))
    }

    /// A block for the value of `call`, which goes to a step. `finish` awaits such a call.
    pub fn apply(&self, runtime: &Path, call: &Expr, finish: impl Fn(Expr) -> Expr) -> Expr {
        let slots: Vec<Ident> = (self.0.iter())
            .map(|index| hygienic(format!("__parked_{index}")))
            .collect();
        let mut parked: Expr = call.clone();
        let mut values: Vec<Expr> = Vec::new();
        for (&index, slot) in self.0.iter().zip(&slots) {
            let taken: Expr = parse_quote!(#runtime::__cps::unpark(#slot));
            values.push(std::mem::replace(argument(&mut parked, index), taken));
        }

        // This gives the slots the parameters' types, so that the arguments coerce as they did.
        let mut typing: Expr = parked.clone();
        if let (Expr::MethodCall(method), 0) = (&mut typing, self.0[0]) {
            *method.receiver = values[0].clone();
        }
        let output: Ident = hygienic("__output");
        let typing: TokenStream = never_run(quote!(#output.tie(&#typing);));

        let (first, last): (&Ident, Index) = (&slots[0], slots.len().into());
        *argument(&mut parked, self.0[0]) = parse_quote! {
            #runtime::__cps::unpark((#(#slots = &mut ::core::option::Option::Some(#values),)* #first).#last)
        };
        let value: Expr = finish(parse_quote!(#output.pass(#parked)));
        parse_quote!({
            #(let #slots;)*
            let #output = #runtime::__checks::Witness::NEW;
            #typing
            #value
        })
    }
}

fn argument(call: &mut Expr, index: usize) -> &mut Expr {
    match (call, index) {
        (Expr::MethodCall(call), 0) => &mut call.receiver,
        (Expr::MethodCall(call), _) => &mut call.args[index - 1],
        (Expr::Call(call), _) => &mut call.args[index],
        _ => unreachable!("a step is called"),
    }
}
