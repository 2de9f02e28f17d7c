//! Calls that only rustc can tell from calls to a namesake: the question, and the errors for a wrong answer.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, ExprCall, Ident, Path, ReturnType, Signature, Type, parse_quote};

use super::paths::{depends_on_receiver, names_trait, passes_self};
use super::plan::{Plan, Treatment};
use super::refusals::{NO_RECURSION, obstacle, refusal};
use crate::analysis::{Call, Owner, generic_names, infers_from_result, is_generic};
use crate::checks::which_impl::{WhichImpl, is_of_generic_trait};
use crate::checks::{expect_type, identity, never_run};
use crate::emit::{hygienic, in_place_of, in_scope};

/// A call that may mean a member or a namesake.
pub(super) struct Doubt<'a> {
    pub plan: &'a Plan<'a>,
    pub caller: usize,
    pub call: &'a Call,
    /// An expression, never to be run, whose type is `Recursive`, `Other` or `Forwarded`.
    pub question: TokenStream,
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
        let in_this_impl = |found: Option<TokenStream>| -> Option<TokenStream> {
            let found: Option<TokenStream> = by_arguments(plan, caller, call, found);
            let answers = found.into_iter().chain(not_inherent.clone());
            answers.reduce(|first, second| quote!(#first.and(#second)))
        };
        let question: TokenStream = match (&call.expr, plan.treatment(caller, call)) {
            (Expr::MethodCall(invocation), _) if !passes_self(plan, caller, call) => {
                let found: TokenStream =
                    identity::of_receiver(runtime, &invocation.receiver, callee);
                in_this_impl(Some(quote!((#found))))?
            }
            (_, Treatment::Step) if !names_trait(plan, call) => in_this_impl(None)?,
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
            self.expect(quote!(#runtime::__checks::Other), &message, &self.question);
        let plain: TokenStream = in_scope(self.call.temporary_scope, plain);
        in_place_of(
            &self.call.expr,
            quote!(#runtime::__checks::after({ #check }, #plain)),
        )
    }

    /// `stepped`, which fails to compile unless the call is recursive.
    pub fn insist(&self, stepped: Expr) -> Expr {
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
        let recursive: TokenStream = quote!(#runtime::__checks::Recursive);
        let check: TokenStream = self.expect(
            recursive,
            &message,
            &quote!(#route.route().counting_forwarded()),
        );
        parse_quote!(#runtime::__checks::after(
            { let #route = #runtime::__checks::Witness::NEW; #ask #forwarding #check },
            #stepped,
        ))
    }

    pub fn refuse_forwarding(&self, route: &TokenStream) -> TokenStream {
        let runtime: &Path = &self.plan.options.runtime;
        let name: &Ident = &self.plan.function(self.call.callee).sig.ident;
        let message: String = format!(
            "this `{name}` is a pointer's own, and `#[cps]` cannot follow the recursion through it; \
             dereference the receiver, as in `(**child).{name}(…)`"
        );
        self.expect(
            quote!(#runtime::__checks::Passes),
            &message,
            &quote!(#route.unless_forwarded()),
        )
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

/// `found`, unless the arguments of `call` choose another `impl` of a generic trait.
fn by_arguments(
    plan: &Plan<'_>,
    caller: usize,
    call: &Call,
    found: Option<TokenStream>,
) -> Option<TokenStream> {
    if !is_of_generic_trait(plan.analysis.owner()) {
        return found;
    }
    let (runtime, callee): (&Path, &Signature) =
        (&plan.options.runtime, &plan.function(call.callee).sig);
    let Some(question) = WhichImpl::of(runtime, callee, call) else {
        return found;
    };
    let found: TokenStream = found.unwrap_or_else(|| quote!(#runtime::__checks::Recursive));
    let copy: &Expr = &question.copy;
    // Out of its place, the copy has only its function's result to take a generic parameter from.
    let is_in_scope = |name: &Ident| generic_names(&plan.function(caller).sig).any(|it| it == name);
    let needs_result: bool = infers_from_result(callee)
        && generic_names(callee).all(is_in_scope)
        && !matches!(copy, Expr::MethodCall(method) if method.turbofish.is_some());
    Some(question.narrow(&found, |route| match &callee.output {
        ReturnType::Type(_, result) if needs_result => {
            let result: Type = identity::without_lifetimes((**result).clone());
            quote!(let _ = #route.expecting(#runtime::__checks::Witness::<#result>::NEW, #copy);)
        }
        _ => quote!(let _ = #copy;),
    }))
}
