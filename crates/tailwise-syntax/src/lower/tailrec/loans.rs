//! The mutable borrows that a jump passes, each through a `Loan`, whose module in the runtime says why.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Expr, Ident, Lifetime, ReturnType, Signature, Type};

use super::Context;
use crate::analysis::shapes::{self, bare, bare_type, mentions};
use crate::analysis::{Call, CallForm, HeldKind, Member, parameter_types, receiver_type};
use crate::emit::hygienic;

/// The arguments of one jump that go through loans.
pub struct Loans<'a> {
    support: TokenStream,
    callee: &'a Signature,
    /// Their positions, where a receiver counts.
    lent: Vec<usize>,
}

impl<'a> Loans<'a> {
    /// `None` if the jump needs no loan, or cannot have one.
    pub fn of(context: Context<'a>, caller: usize, jump: &Call) -> Option<Self> {
        let (member, callee): (&Member, &Signature) = (
            &context.analysis.members[caller],
            context.analysis.callee(jump),
        );
        let two_phase: Vec<usize> = context.analysis.two_phase_arguments(jump);
        let arguments = jump
            .arguments()
            .into_iter()
            .zip(parameter_types(callee))
            .enumerate();
        let lent: Vec<usize> = arguments
            .filter(|(_, (argument, ty))| {
                is_elided_mut(ty) && may_be_borrowed_earlier(member, jump, argument)
            })
            .map(|(index, _)| index)
            .filter(|index| !two_phase.contains(index))
            .collect();
        let can_prove: bool = !lent.is_empty()
            && jump.form != CallForm::Table
            && jump.cfgs.is_empty()
            && member.function.sig.constness.is_none()
            && !mentions(&callee.output, "impl")
            && !merges_lifetimes(context, caller);
        can_prove.then(|| Self {
            support: context.support(),
            callee,
            lent,
        })
    }

    /// Whether any jump of `member` has any.
    pub fn are_in(context: Context<'_>, member: usize) -> bool {
        let mut jumps = context.plan.jumps(context.analysis, member);
        jumps.any(|(jump, _)| Loans::of(context, member, jump).is_some())
    }

    /// Wraps those of `arguments` that are lent. `route` says whether the call is a namesake's.
    pub fn lend(&self, arguments: &mut [TokenStream], route: Option<&TokenStream>) {
        let support: &TokenStream = &self.support;
        let route: TokenStream = route
            .cloned()
            .unwrap_or_else(|| quote!(#support::Recursive));
        // A `self` that never changes is no argument of the jump.
        let missing: usize = self.callee.inputs.len() - arguments.len();
        for &index in &self.lent {
            let loan: Ident = variable(index);
            let argument: &mut TokenStream = &mut arguments[index - missing];
            *argument = quote!(#route.lend(#argument, #loan));
        }
    }

    /// `assignment`, which has the arguments, between the loans and their proofs.
    pub fn around(&self, assignment: TokenStream) -> TokenStream {
        let (support, frame): (&TokenStream, Lifetime) = (&self.support, frame());
        // By the rules of elision, a result borrows from such a receiver and from nothing else.
        let borrows_self: bool =
            (self.callee.receiver()).is_some_and(|it| has_reference(&receiver_type(it)));
        let proofs = self.lent.iter().map(|&index| {
            let loan: Ident = variable(index);
            let result: Option<TokenStream> = match &self.callee.output {
                ReturnType::Type(_, ty) if (index == 0 || !borrows_self) && !shapes::is_primitive(ty) => Some(quote! {
                    if false { return #loan.as_result(#support::unreachable_value::<fn(&()) -> #ty>()); }
                }),
                _ => None,
            };
            quote!(#result if false { break #frame #loan.borrowed(); })
        });
        let loans = self.lent.iter().copied().map(variable);
        quote!(#(let #loans = #support::loan!();)* #assignment #(#proofs)*)
    }
}

/// `the_loop`, in the block that the proofs of its loans break out of.
pub fn with_frame(support: &TokenStream, the_loop: TokenStream) -> TokenStream {
    let frame: Lifetime = frame();
    quote!(#support::Borrowed::ends(#frame: { #the_loop }); #support::no_such_call())
}

fn variable(argument: usize) -> Ident {
    hygienic(format!("loan_{argument}"))
}

fn frame() -> Lifetime {
    Lifetime::new("'frame", Span::mixed_site())
}

fn is_elided_mut(ty: &Type) -> bool {
    matches!(bare_type(ty), Type::Reference(reference)
        if reference.mutability.is_some() && reference.lifetime.as_ref().is_none_or(|it| it.ident == "_"))
}

fn has_reference(ty: &Type) -> bool {
    shapes::leaves(ty).any(|token| token.to_string() == "&")
}

/// A borrow that the jump itself takes from a parameter is on no other path, and needs no loan.
fn may_be_borrowed_earlier(member: &Member, jump: &Call, mut argument: &Expr) -> bool {
    while let Expr::MethodCall(call) = bare(shapes::without_borrow(argument)) {
        argument = &call.receiver;
    }
    let root: Option<&Ident> = shapes::root_of(shapes::without_borrow(argument));
    !root
        .and_then(|name| member.local_at(jump, name))
        .is_some_and(|held| matches!(held.kind, HeldKind::Parameter(_)))
}

/// Whether a lifetime that one member of the caller's loop elides may be one that another names or returns.
fn merges_lifetimes(context: Context<'_>, caller: usize) -> bool {
    let has_lifetimes = |&member: &usize| {
        let signature: &Signature = &context.analysis.members[member].function.sig;
        signature.generics.lifetimes().next().is_some()
            || shapes::leaves(&signature.output)
                .any(|token| matches!(token.to_string().as_str(), "&" | "'"))
    };
    let mut groups = context
        .plan
        .loops
        .iter()
        .filter(|members| members.len() > 1);
    groups.any(|members| members.contains(&caller) && members.iter().any(has_lifetimes))
}
