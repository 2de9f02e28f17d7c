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
use quote::{format_ident, quote};
use syn::{
    Expr, ExprMethodCall, GenericArgument, GenericParam, Ident, Lifetime, Path, Signature,
    parse_quote,
};

use super::body::Step;
use super::namesakes::Doubt;
use super::parking::Parking;
use super::paths::{depends_on_receiver, passes_self};
use super::two_phase;
use crate::analysis::macros::{self, Kind};
use crate::analysis::shapes::{self, leaves, mentions};
use crate::analysis::temporaries::{
    for_each_temporary, is_constant, leaves_temporaries, owns_nothing,
};
use crate::analysis::{HeldKind, Passing, Position, parameter_types};
use crate::checks::never_run;
use crate::checks::which_impl::{is_of_generic_trait, may_choose};
use crate::emit::{hygienic, in_scope};

/// Each choice doubles the code inside it, and with that a debug build's frame. So only this many may
/// nest as arguments, and this many with temporaries, as in a chain of methods.
const MOST_NESTED: u32 = 8;
const MOST_CHAINED: u32 = 3;

impl Doubt<'_> {
    /// The call to `step` if the call is recursive, and otherwise `plain`.
    pub fn settle(&self, mut plain: Expr, step: &Step<'_>) -> Expr {
        let runtime: &Path = &self.plan.options.runtime;
        if !self.can_choose(&plain) {
            return self.insist(step.finish(step.call(plain)));
        }
        let (route, question): (Ident, &TokenStream) = (hygienic("__route"), &self.question);
        let is_late: bool = self.reads_borrowed_receiver();
        let witnesses: Vec<Ident> = self.share_argument_types(&mut plain, is_late);
        let mut stepped: Expr = step.call(self.with_any_arguments(plain.clone(), &route));
        let mut stand_in: Option<TokenStream> = None;
        if self.is_rerouted()
            && let Expr::MethodCall(call) = &mut stepped
        {
            stand_in = Some(self.reroute(call, &route));
            if is_late {
                stepped = two_phase::with_late_receiver(call.clone(), witnesses.len());
            }
        }
        let choice: TokenStream = self.choose(&route, &step.finish(stepped), &plain);
        let ask: TokenStream = never_run(quote!(#route.tie(&#question);));
        let check: TokenStream = self.refuse_forwarding(&quote!(#route.route()));
        // Assigned by each branch, an unused variable of the user's would get a second warning.
        parse_quote!({
            #stand_in
            let #route = #runtime::__checks::Witness::NEW;
            #(let #witnesses = #runtime::__checks::Witness::NEW;)*
            #ask
            #check
            #runtime::__checks::after((), #choice)
        })
    }

    fn can_choose(&self, rewritten: &Expr) -> bool {
        let fits: bool = match self.can_branch() {
            true => levels_of_choice(rewritten) < MOST_NESTED,
            false => levels_of_choice(rewritten) < MOST_CHAINED && !self.may_leave_a_loop(),
        };
        fits && !self.plan.rests_on_one_call
            && (!self.reads_borrowed_receiver() || self.can_borrow_late())
    }

    /// `plain` comes first, so that it is the one to give the arguments their types.
    fn choose(&self, route: &Ident, stepped: &Expr, plain: &Expr) -> TokenStream {
        let runtime: &Path = &self.plan.options.runtime;
        let plain: TokenStream = in_scope(self.call.temporary_scope, plain);
        let stepped: TokenStream =
            quote!({ #[allow(unreachable_code)] { #route.route().enter(); #stepped } });
        if self.can_branch() {
            return quote!(if !#route.route().jumps() { #plain } else #stepped);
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
                    #other: { break #chosen #after(if #route.route().jumps() { break #other }, #plain) },
                    #stepped,
                )
            }
        }
    }

    /// Whether the call may go to an `impl` that has no step.
    fn is_rerouted(&self) -> bool {
        match self.call.expr {
            Expr::MethodCall(_) => {
                !passes_self(self.plan, self.caller, self.call)
                    || is_of_generic_trait(self.plan.analysis.owner())
            }
            _ => depends_on_receiver(self.plan, self.caller, self.call),
        }
    }

    /// Lets the step of `Self::name(…)` compile where the arguments are for another `impl`.
    fn with_any_arguments(&self, mut call: Expr, route: &Ident) -> Expr {
        if let Expr::Call(function) = &mut call
            && is_of_generic_trait(self.plan.analysis.owner())
            && !self.is_rerouted()
        {
            let written: Vec<&Expr> = self.call.arguments();
            let callee: &Signature = &self.plan.function(self.call.callee).sig;
            let pairs = function.args.iter_mut().zip(parameter_types(callee));
            let receivers: usize = usize::from(callee.receiver().is_some());
            for (index, (argument, ty)) in pairs.enumerate().skip(receivers) {
                if may_choose(callee, &ty)
                    && !two_phase::overlap(written[index], &written[index + 1..])
                {
                    *argument = parse_quote!(#route.route().next_call(#argument));
                }
            }
        }
        call
    }

    /// Passes the receiver through `route`, and returns items that let a namesake's stand-in compile.
    fn reroute(&self, call: &mut ExprMethodCall, route: &Ident) -> TokenStream {
        let runtime: &Path = &self.plan.options.runtime;
        let receiver: &Expr = &call.receiver;
        let adjusted: TokenStream = match self.passing() {
            Some(Passing::Shared) => quote!(&#receiver),
            Some(Passing::Mutable) => quote!((#receiver).__tailwise_reborrow()),
            _ => quote!(#receiver),
        };
        *call.receiver = parse_quote!(#route.route().step_on(__CpsSite, #adjusted));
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
        quote! {
            use #runtime::__checks::Reborrow as _;
            struct __CpsSite;
            trait __CpsNoStep<Output>: ::core::marker::Sized {
                fn #name<#(#generics),*>(self, #(#arguments),*) -> #runtime::__cps::Called<Output> {
                    #runtime::__checks::unreachable_value()
                }
            }
            impl<Output> __CpsNoStep<Output> for #runtime::__cps::Namesake<__CpsSite, Output> {}
        }
    }

    /// Gives an argument such as `x.into()` one type in both branches, since a stand-in implies none.
    fn share_argument_types(&self, call: &mut Expr, shares_all: bool) -> Vec<Ident> {
        let (arguments, receivers) = match call {
            Expr::MethodCall(call) => (&mut call.args, 0),
            Expr::Call(call) if self.is_rerouted() => (&mut call.args, 1),
            _ => return Vec::new(),
        };
        let mut witnesses: Vec<Ident> = Vec::new();
        for argument in arguments.iter_mut().skip(receivers) {
            let is_open: bool = !owns_nothing(argument) || is_constant(argument);
            if shares_all || (is_open && !has_own_type(argument)) {
                let witness: Ident = hygienic(format!("__argument_{}", witnesses.len()));
                *argument = parse_quote!(#witness.pass(#argument));
                witnesses.push(witness);
            }
        }
        witnesses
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
            && two_phase::overlap(arguments[0], &arguments[1..])
    }

    /// Whether nothing could tell that the receiver is evaluated after the arguments.
    fn can_borrow_late(&self) -> bool {
        let arguments: Vec<&Expr> = self.call.arguments();
        shapes::is_read_by(arguments[0], &arguments[1..])
            && !arguments.iter().any(|argument| has_own_type(argument))
            && Parking::of(self.call, &self.plan.function(self.call.callee).sig).is_none()
    }

    /// Whether an `if` would end no temporary early.
    fn can_branch(&self) -> bool {
        !leaves_temporaries(&self.call.expr) || self.ends_its_temporaries()
    }

    /// Whether the arguments may hold a `break` or a `continue`, which needs a label in a labelled block.
    fn may_leave_a_loop(&self) -> bool {
        if !self.call.within.repeated {
            return false;
        }
        let mut has_unknown_macro: bool = false;
        for_each_temporary(&mut self.call.expr.clone(), |value| {
            has_unknown_macro |=
                matches!(value, Expr::Macro(it) if macros::kind(&it.mac) == Kind::Unknown);
        });
        has_unknown_macro
            || ["break", "continue"]
                .iter()
                .any(|word| mentions(&self.call.expr, word))
    }

    /// Whether nothing runs between the call and the end of its temporaries, in any edition.
    fn ends_its_temporaries(&self) -> bool {
        let held = &self.plan.analysis.members[self.caller].held;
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

/// Whether two copies of `argument` may differ in type, as closures do, or be compiled out.
fn has_own_type(argument: &Expr) -> bool {
    leaves(argument).any(|token| ["|", "async", "cfg"].contains(&token.to_string().as_str()))
}
