//! Calls that only rustc can tell from calls to a namesake.
//!
//! `child.len()` in `fn len` is written twice, and a constant that rustc works out chooses one:
//!
//! ```text
//! if route.jumps() { finish!(route.step_on(…, &child).__cps_len(…)) } else { child.len() }
//! ```
//!
//! An `if` ends the temporaries in its branches, though. So a call that leaves some is chosen by a
//! `break` out of a block, which does not.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use syn::{
    Expr, ExprCall, ExprMethodCall, GenericArgument, GenericParam, Ident, Path, Signature,
    parse_quote,
};

use super::body::Step;

use super::paths::{depends_on_receiver, names_trait, passes_self};
use super::plan::{Plan, Treatment};
use super::refusals::{NO_RECURSION, obstacle, refusal};
use crate::analysis::macros::{self, Kind};
use crate::analysis::shapes::{self, leaves, mentions};
use crate::analysis::temporaries::{for_each_temporary, leaves_temporaries, owns_nothing};
use crate::analysis::{Call, CallForm, HeldKind, Owner, Position, is_generic};
use crate::emit::parameters::Passing;
use crate::emit::{expect_type, hygienic, identity, in_scope, never_run};

/// A call that may mean a member or a namesake.
pub(super) struct Doubt<'a> {
    plan: &'a Plan<'a>,
    caller: usize,
    call: &'a Call,
    /// An expression, never to be run, whose type is `Recursive`, `Other` or `Forwarded`.
    question: TokenStream,
}

impl<'a> Doubt<'a> {
    /// `None` if there is no doubt, or no way to ask.
    pub fn about(
        plan: &'a Plan<'a>,
        caller: usize,
        call: &'a Call,
        rewritten: &Expr,
    ) -> Option<Self> {
        let runtime: &Path = &plan.options.runtime;
        let callee: &Signature = &plan.function(call.callee).sig;
        let name: &Ident = &callee.ident;
        let own: Option<TokenStream> = identity::own_path(plan.analysis.owner(), callee)
            // A lone method compiles only in an inherent `impl`.
            .or_else(|| (!plan.is_free).then(|| quote!(Self::#name)));
        let is_own = |path: &dyn ToTokens| -> Option<TokenStream> {
            own.as_ref()
                .filter(|_| !is_generic(callee))
                .map(|own| identity::same_values(runtime, path, own))
        };
        let not_inherent: Option<TokenStream> = match plan.analysis.owner() {
            Owner::TraitImpl(_) => is_own(&quote!(Self::#name)),
            _ => None,
        };
        let question: TokenStream = match (&call.expr, plan.treatment(caller, call)) {
            (Expr::MethodCall(invocation), _) if !passes_self(plan, caller, call) => {
                let found: TokenStream =
                    identity::of_receiver(runtime, &invocation.receiver, callee);
                let not_inherent = not_inherent.into_iter();
                quote!((#found) #(.and(#not_inherent))*)
            }
            (_, Treatment::Step) if !names_trait(plan, call) => not_inherent?,
            (_, Treatment::Step) if !depends_on_receiver(plan, caller, call) => return None,
            // No path names the instance of a generic method, so its receiver has to tell.
            (Expr::Call(invocation), _)
                if is_generic(callee) && callee.receiver().is_some() && names_trait(plan, call) =>
            {
                let found: TokenStream =
                    identity::of_receiver(runtime, &invocation.args[0], callee);
                quote!((#found))
            }
            // Without a receiver, a namesake's type may depend on what is done with its result.
            (Expr::Call(_), _) if plan.is_free || callee.receiver().is_some() => {
                let Expr::Call(ExprCall { func, args, .. }) = rewritten else {
                    return None;
                };
                let function: Ident = hygienic("__function");
                let answer: TokenStream = is_own(&function)?;
                quote!(match #func { #function => { let _ = #function(#args); #answer } })
            }
            _ => return None,
        };
        Some(Self {
            plan,
            caller,
            call,
            question,
        })
    }

    /// The call as it is, which fails to compile if it is recursive after all.
    pub fn refuse_recursion(&self, plain: &Expr) -> Expr {
        let runtime: &Path = &self.plan.options.runtime;
        let refused =
            [self.caller, self.call.callee].map(|member| refusal(self.plan.function(member)));
        let message: String = obstacle(self.call)
            .or_else(|| refused.into_iter().flatten().next().map(|error| error.to_string()))
            .unwrap_or_else(|| {
                "`#[cps]` cannot rewrite a recursive call in this form or on this cycle; write it as a \
                 method call or with `Self::`, outside closures, or use `#[deep]`"
                    .to_owned()
            });
        let check: TokenStream =
            self.expect(quote!(#runtime::__tailrec::Other), &message, &self.question);
        let plain: TokenStream = in_scope(self.call.temporary_scope, plain);
        parse_quote!(#runtime::__tailrec::after({ #check }, #plain))
    }

    /// The call to `step` if the call is recursive, and otherwise `plain`.
    pub fn settle(&self, mut plain: Expr, step: &Step<'_>) -> Expr {
        let runtime: &Path = &self.plan.options.runtime;
        let can_branch: bool = !leaves_temporaries(&self.call.expr) || self.ends_its_temporaries();
        if self.plan.rests_on_one_call
            || self.reads_borrowed_receiver()
            || (!can_branch && self.may_leave_a_loop())
        {
            return self.insist(step.finish(step.call(plain)));
        }

        let (route, question): (Ident, &TokenStream) = (hygienic("__route"), &self.question);
        let witnesses: Vec<Ident> = share_argument_types(
            runtime,
            &mut plain,
            depends_on_receiver(self.plan, self.caller, self.call),
        );
        let mut stepped: Expr = step.call(plain.clone());
        let stand_in: Option<TokenStream> = match &mut stepped {
            Expr::MethodCall(call)
                if !passes_self(self.plan, self.caller, self.call)
                    || self.call.form == CallForm::Qualified =>
            {
                Some(self.reroute(call, &route))
            }
            _ => None,
        };
        let stepped: Expr = step.finish(stepped);
        let ask: TokenStream = never_run(quote!(#route.tie(&#question);));
        let check: TokenStream = self.refuse_forwarding(&quote!(#route.route()));
        let plain: TokenStream = in_scope(self.call.temporary_scope, &plain);
        let after: TokenStream = quote!(#runtime::__tailrec::after);
        let stepped: TokenStream =
            quote!({ #[allow(unreachable_code)] { #route.route().enter(); #stepped } });
        let choice: TokenStream = if can_branch {
            quote!(if #route.route().jumps() #stepped else { #plain })
        } else {
            // A hygienic label would give its block the edition of `finish!`, which passes it on.
            quote! {
                '__cps_chosen: {
                    #after(
                        '__cps_other: { break '__cps_chosen #after(if #route.route().jumps() { break '__cps_other }, #plain) },
                        #stepped,
                    )
                }
            }
        };
        // Assigned by each branch, an unused variable of the user's would get a second warning.
        parse_quote!({
            #stand_in
            let #route = #runtime::__tailrec::Witness::NEW;
            #(let #witnesses = #runtime::__tailrec::Witness::NEW;)*
            #ask
            #check
            #after((), #choice)
        })
    }

    /// `stepped`, which fails to compile unless the call is recursive.
    fn insist(&self, stepped: Expr) -> Expr {
        let runtime: &Path = &self.plan.options.runtime;
        let name: &Ident = &self.plan.function(self.call.callee).sig.ident;
        let message: String = if self.plan.rests_on_one_call {
            NO_RECURSION.to_owned()
        } else {
            format!(
                "`#[cps]` took this for a recursive call, but it is another `{name}`; bind its \
                 receiver and arguments with `let` first, or name its type, as in `Type::{name}(…)`"
            )
        };
        let (route, question): (Ident, &TokenStream) = (hygienic("__route"), &self.question);
        let ask: TokenStream = never_run(quote!(#route.tie(&#question);));
        let forwarding: TokenStream = self.refuse_forwarding(&quote!(#route.route()));
        let recursive: TokenStream = quote!(#runtime::__tailrec::Recursive);
        let check: TokenStream = self.expect(
            recursive,
            &message,
            &quote!(#route.route().counting_forwarded()),
        );
        parse_quote!(#runtime::__tailrec::after(
            { let #route = #runtime::__tailrec::Witness::NEW; #ask #forwarding #check },
            #stepped,
        ))
    }

    fn refuse_forwarding(&self, route: &TokenStream) -> TokenStream {
        let runtime: &Path = &self.plan.options.runtime;
        let name: &Ident = &self.plan.function(self.call.callee).sig.ident;
        let message: String = format!(
            "this `{name}` is a pointer's own, and `#[cps]` cannot follow the recursion through it; \
             dereference the receiver, as in `(**child).{name}(…)`"
        );
        self.expect(
            quote!(#runtime::__tailrec::Passes),
            &message,
            &quote!(#route.unless_forwarded()),
        )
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
            use #runtime::__tailrec::Reborrow as _;
            struct __CpsSite;
            trait __CpsNoStep<Output>: ::core::marker::Sized {
                fn #name<#(#generics),*>(self, #(#arguments),*) -> #runtime::__cps::Called<Output> {
                    #runtime::__tailrec::unreachable_value()
                }
            }
            impl<Output> __CpsNoStep<Output> for #runtime::__cps::Namesake<__CpsSite, Output> {}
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
        match &self.call.arguments()[..] {
            [receiver, others @ ..] if self.passing() == Some(Passing::Mutable) => {
                shapes::root_of(receiver).is_some_and(|root| {
                    root != "self" && mentions(quote!(#(#others)*), &root.to_string())
                })
            }
            _ => false,
        }
    }

    /// Whether the arguments may hold a `break` or a `continue`, which needs a label in a labelled block.
    fn may_leave_a_loop(&self) -> bool {
        let mut has_unknown_macro: bool = false;
        for_each_temporary(&mut self.call.expr.clone(), |value| {
            has_unknown_macro |=
                matches!(value, Expr::Macro(it) if macros::kind(&it.mac) == Kind::Unknown);
        });
        self.call.within.repeated
            && (has_unknown_macro
                || ["break", "continue"]
                    .iter()
                    .any(|word| mentions(&self.call.expr, word)))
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

    fn expect(&self, expected: TokenStream, message: &str, value: &TokenStream) -> TokenStream {
        never_run(expect_type(
            expected,
            value.clone(),
            self.call.span,
            message,
            "this call",
        ))
    }
}

/// Gives an argument such as `x.into()` one type in both branches, since a stand-in implies none.
fn share_argument_types(runtime: &Path, call: &mut Expr, has_receiver: bool) -> Vec<Ident> {
    let (arguments, receivers) = match call {
        Expr::MethodCall(call) => (&mut call.args, 0),
        Expr::Call(call) if has_receiver => (&mut call.args, 1),
        _ => return Vec::new(),
    };
    let is_open = |argument: &Expr| {
        let has_own_type: bool = leaves(argument)
            .any(|token| ["|", "async", "cfg"].contains(&token.to_string().as_str()));
        !has_own_type
            && (!owns_nothing(argument)
                || shapes::path_of(argument).is_some_and(shapes::is_constructor))
    };
    let open = arguments
        .iter_mut()
        .skip(receivers)
        .filter(|argument| is_open(argument));
    open.enumerate()
        .map(|(index, argument)| {
            let witness: Ident = hygienic(format!("__argument_{index}"));
            *argument = parse_quote!(#runtime::__cps::witnessed(#witness, #argument));
            witness
        })
        .collect()
}
