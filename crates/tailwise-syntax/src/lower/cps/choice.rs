//! The choice between a step and a namesake.
//!
//! `child.len()` in `fn len` is written twice, and a constant that rustc works out chooses one:
//!
//! ```text
//! if route.jumps() { finish!(route.step_on(…, &child).__cps_len(…)) } else { child.len() }
//! ```
//!
//! An `if` ends the temporaries in its branches, though. So a call that leaves some is chosen by a
//! `break` out of a block, which does not. Where neither can be written, the call is taken to be
//! recursive, and is an error if it is not.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Expr, ExprMethodCall, GenericArgument, GenericParam, Ident, Lifetime, Path, Signature, Type,
    parse_quote,
};

use super::body::Step;
use super::plan::Plan;
use super::refusals::NO_RECURSION;
use super::two_phase;
use crate::analysis::places::overlap;
use crate::analysis::shapes::{leaves, mentions_any};
use crate::analysis::temporaries::{has_unknown_macro, leaves_temporaries};
use crate::analysis::{Call, HeldKind, Passing, Position, parameter_types, without_lifetimes};
use crate::checks::callee::{self, Callees, Route, may_choose};
use crate::emit::{hygienic, in_scope};

/// Each choice doubles the code inside it, and with that a debug build's frame. So only this many may
/// nest as arguments, and this many with temporaries, as in a chain of methods.
const MOST_NESTED: u32 = 8;
const MOST_CHAINED: u32 = 3;

/// A call that may mean a member or a namesake.
pub(super) struct Choice<'a> {
    plan: &'a Plan<'a>,
    call: &'a Call,
    step: &'a Step<'a>,
    route: &'a TokenStream,
}

impl Choice<'_> {
    /// The call to `step` if the call is recursive, and otherwise `plain`.
    pub fn settle(step: &Step<'_>, plain: Expr, callees: &mut Callees<'_>) -> Expr {
        let (plan, call, result): (&Plan<'_>, &Call, Ident) =
            (step.plan, step.call, hygienic("__result"));
        let Some(Route {
            question, value, ..
        }) = callees.route(call, &plain, &|copy| quote!(#result.tie(&#copy);))
        else {
            return step.finish(step.call(plain));
        };
        let choice: Choice<'_> = Choice {
            plan,
            call,
            step,
            route: &value,
        };
        let (items, chosen): (TokenStream, TokenStream) = if choice.can_choose(&plain) {
            choice.both_ways(plain)
        } else {
            let name: &Ident = &plan.analysis.callee(call).ident;
            let message: String = match plan.rests_on_one_call {
                true => NO_RECURSION.to_owned(),
                false => format!(
                    "`#[cps]` took this for a recursive call, but it is another `{name}`; bind its \
                     receiver and arguments with `let` first, or name its type, as in `Type::{name}(…)`"
                ),
            };
            callees.expect(
                call,
                "Recursive",
                quote!(#value.counting_forwarded()),
                &message,
            );
            choice.only_step(plain)
        };
        let runtime: &Path = &plan.options.runtime;
        parse_quote!({
            let #result = #runtime::__checks::Witness::NEW;
            #question
            #items
            #result.pass(#chosen)
        })
    }

    /// The call to the step alone, and what it needs declared.
    fn only_step(&self, plain: Expr) -> (TokenStream, TokenStream) {
        let is_checked: bool = self.step.tail.is_some() && self.step.adjusts_receiver();
        let (items, stepped): (TokenStream, Expr) = match self.step.call(plain) {
            Expr::MethodCall(call) if is_checked => self.reroute(call),
            other => (TokenStream::new(), other),
        };
        (items, self.step.finish(stepped).into_token_stream())
    }

    fn both_ways(&self, mut plain: Expr) -> (TokenStream, TokenStream) {
        let (runtime, callee): (&Path, &Signature) = (
            &self.plan.options.runtime,
            self.plan.analysis.callee(self.call),
        );
        let mut items: TokenStream = TokenStream::new();
        if self.is_rerouted() || matches!(plain, Expr::MethodCall(_)) {
            items = callee::share_argument_types(
                runtime,
                callee,
                self.call,
                &mut plain,
                self.reads_borrowed_receiver(),
            );
        }
        let stepped: Expr = match self.step.call(self.with_any_arguments(plain.clone())) {
            Expr::MethodCall(call) if self.is_rerouted() => {
                let (stand_in, rerouted): (TokenStream, Expr) = self.reroute(call);
                items.extend(stand_in);
                rerouted
            }
            other => other,
        };
        (items, self.choose(&self.step.finish(stepped), &plain))
    }

    fn can_choose(&self, rewritten: &Expr) -> bool {
        let fits: bool = match self.can_branch() {
            true => levels_of_choice(rewritten) < MOST_NESTED,
            false => levels_of_choice(rewritten) < MOST_CHAINED && !self.may_leave_a_loop(),
        };
        fits && !self.plan.rests_on_one_call
            && (!self.reads_borrowed_receiver()
                || two_phase::can_borrow_late(self.call, self.plan.analysis.callee(self.call)))
    }

    /// `plain` comes first, so that it is the one to give the arguments their types.
    fn choose(&self, stepped: &Expr, plain: &Expr) -> TokenStream {
        let (runtime, route): (&Path, &TokenStream) = (&self.plan.options.runtime, self.route);
        let plain: TokenStream = in_scope(self.call.temporary_scope, plain);
        let plain: TokenStream = quote!({ #[allow(unreachable_code)] { #route.stay(); #plain } });
        let stepped: TokenStream =
            quote!({ #[allow(unreachable_code)] { #route.enter(); #stepped } });
        if self.can_branch() {
            return quote!(if !#route.jumps() #plain else #stepped);
        }
        // A hygienic label would give its block the edition of `finish!`, which passes it on.
        let label = |role: &str| {
            Lifetime::new(
                &format!("'__cps_{role}_{}", self.call.index),
                Span::call_site(),
            )
        };
        let (chosen, other): (Lifetime, Lifetime) = (label("chosen"), label("other"));
        let after: TokenStream = quote!(#runtime::__checks::after);
        quote! {
            #chosen: {
                #after(
                    #other: { break #chosen #after(if #route.jumps() { break #other }, #plain) },
                    #stepped,
                )
            }
        }
    }

    /// Whether the call may go to an `impl` that has no step.
    fn is_rerouted(&self) -> bool {
        self.step.adjusts_receiver()
            || (matches!(self.call.expr, Expr::MethodCall(_))
                && self.plan.analysis.is_of_generic_trait())
    }

    /// Lets the step of `Self::name(…)` compile where the arguments are for another `impl`.
    fn with_any_arguments(&self, mut call: Expr) -> Expr {
        let route: &TokenStream = self.route;
        let has_other_impls: bool = self.plan.analysis.is_of_generic_trait() && !self.is_rerouted();
        if let (Expr::Call(function), true) = (&mut call, has_other_impls) {
            let written: Vec<&Expr> = self.call.arguments();
            let callee: &Signature = &self.plan.function(self.call.callee).sig;
            let pairs = function.args.iter_mut().zip(parameter_types(callee));
            let receivers: usize = usize::from(callee.receiver().is_some());
            for (index, (argument, ty)) in pairs.enumerate().skip(receivers) {
                if may_choose(callee, &ty) && !overlap(written[index], &written[index + 1..]) {
                    *argument = parse_quote!(#route.next_call(#argument));
                }
            }
        }
        call
    }

    /// Passes the receiver through the route. Also returns items that let a namesake's stand-in compile.
    fn reroute(&self, mut call: ExprMethodCall) -> (TokenStream, Expr) {
        let (runtime, route): (&Path, &TokenStream) = (&self.plan.options.runtime, self.route);
        let callee: &Signature = self.plan.analysis.callee(self.call);
        let receiver: &Expr = &call.receiver;
        let mut adjusted: TokenStream = match self.passing() {
            // The call of the step does the rest.
            Some(Passing::Value) => quote!(#receiver),
            _ => callee::adjusted(receiver, callee, route),
        };
        if let Some(tail) = self.step.tail.filter(|_| self.step.adjusts_receiver()) {
            let declared: Type = without_lifetimes(parameter_types(callee).swap_remove(0));
            let checked: TokenStream = tail.pass_receiver(adjusted);
            adjusted =
                quote!(#route.expecting(#runtime::__checks::Witness::<#declared>::NEW, #checked));
        }
        *call.receiver = parse_quote!(#route.step_on(__CpsSite, #adjusted));
        let written = call.turbofish.iter().flat_map(|turbofish| &turbofish.args);
        let types = written.filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
        let own = &self.plan.function(self.call.callee).sig.generics.params;
        let mut own = own
            .iter()
            .filter(|it| !matches!(it, GenericParam::Lifetime(_)));
        let generics = types.enumerate().map(|(index, _)| {
            let name: Ident = format_ident!("T{index}");
            match own.next() {
                Some(GenericParam::Const(syn::ConstParam { ty, .. })) => quote!(const #name: #ty),
                _ => quote!(#name: ?::core::marker::Sized),
            }
        });
        let (name, arguments) = (
            &call.method,
            call.args
                .iter()
                .map(|_| quote!(_: impl ::core::marker::Sized)),
        );
        let items: TokenStream = quote! {
            use #runtime::__checks::Reborrow as _;
            struct __CpsSite;
            trait __CpsNoStep<Output>: ::core::marker::Sized {
                fn #name<#(#generics),*>(self, #(#arguments),*) -> #runtime::__cps::Called<Output> {
                    #runtime::__checks::unreachable_value()
                }
            }
            impl<Output> __CpsNoStep<Output> for #runtime::__checks::StandIn<__CpsSite, Output> {}
        };
        match self.reads_borrowed_receiver() {
            true => (
                items,
                two_phase::with_late_receiver(call, self.call.arguments().len() - 1),
            ),
            false => (items, Expr::MethodCall(call)),
        }
    }

    fn passing(&self) -> Option<Passing> {
        self.plan
            .function(self.call.callee)
            .sig
            .receiver()
            .map(Passing::of)
    }

    /// Whether the arguments read a receiver that a function, unlike a method, would borrow before them.
    fn reads_borrowed_receiver(&self) -> bool {
        let arguments: Vec<&Expr> = self.call.arguments();
        self.is_rerouted()
            && self.passing() == Some(Passing::Mutable)
            && overlap(arguments[0], &arguments[1..])
    }

    /// Whether an `if` would end no temporary early.
    fn can_branch(&self) -> bool {
        !leaves_temporaries(&self.call.expr) || self.ends_its_temporaries()
    }

    /// Whether the arguments may hold a `break` or a `continue`, which needs a label in a labelled block.
    fn may_leave_a_loop(&self) -> bool {
        self.call.within.repeated
            && (has_unknown_macro(&self.call.expr)
                || mentions_any(&self.call.expr, &["break", "continue"]))
    }

    /// Whether nothing runs between the call and the end of its temporaries, in any edition.
    fn ends_its_temporaries(&self) -> bool {
        let held = &self.plan.analysis.members[self.step.caller].held;
        let is_local = |&index: &usize| {
            !matches!(
                held[index].kind,
                HeldKind::Parameter(_) | HeldKind::Temporary(_) | HeldKind::Constant(_)
            )
        };
        self.call.position == Position::Tail && !self.call.scope.iter().any(is_local)
    }
}

/// How deep the choices in `rewritten` would nest, if they all did.
fn levels_of_choice(rewritten: &Expr) -> u32 {
    let is_choice = |token: &TokenTree| matches!(token, TokenTree::Ident(name) if name == "jumps");
    (leaves(rewritten).filter(is_choice).count() + 1).ilog2()
}
