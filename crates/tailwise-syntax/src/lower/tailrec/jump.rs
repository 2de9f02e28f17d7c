//! The arguments of a tail call, as the next value of the loop's state.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprMethodCall, Ident, Signature};

use super::Context;
use super::state::{self, State};
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Call, CallForm, Passing, infers_from_result, receiver_type};
use crate::checks::never_run;
use crate::emit::hygienic;

pub struct Jump<'a> {
    pub context: Context<'a>,
    pub state: &'a State,
    pub caller: &'a Signature,
    pub call: &'a Call,
    /// The call's route, if it may be a namesake's.
    pub route: Option<&'a TokenStream>,
    /// Whether the function returns the call as it is, with no `?` or operator around it.
    pub is_returned: bool,
}

impl Jump<'_> {
    fn callee(&self) -> &Signature {
        &self.context.analysis.members[self.call.callee].function.sig
    }

    /// The statement that makes `expr`, the call with its parts rewritten, the next one of the loop.
    pub fn assignment(&self, expr: &Expr) -> TokenStream {
        let mut next: TokenStream = match expr {
            Expr::MethodCall(method) => self.method_call(method),
            Expr::Call(call) => self.state.call(self.call.callee, &tokens_of(&call.args)),
            _ => TokenStream::new(),
        };
        if let Some(route) = self.route {
            next = self.with_namesakes_types(route, next);
            next = quote!(#route.next_call(#next));
        }
        let support: TokenStream = self.context.support();
        let needs_unsafe: Option<TokenStream> = shapes::is_unsafe(self.callee())
            .then(|| quote_spanned!(self.call.span=> #support::unsafe_call();));
        let variable: Ident = state::variable();
        quote!(#needs_unsafe #variable = #next;)
    }

    /// If the call is a namesake's, the loop's state says nothing about the types in `next`.
    fn with_namesakes_types(&self, route: &TokenStream, next: TokenStream) -> TokenStream {
        let (expected, built, variable): (Ident, Ident, Ident) =
            (hygienic("expected"), hygienic("next"), state::variable());
        let field: Ident = hygienic("field");
        let value: TokenStream = self.state.argument(&field);
        let unused = self.state.other_slots(self.call.callee, &field);
        let mut inference: TokenStream = unused
            .map(|pattern| quote!(if let #pattern = #built { #route.unused(#value); }))
            .collect();
        inference.extend(self.namesake_on(&built));
        if inference.is_empty() {
            return next;
        }
        let (tie, infer): (TokenStream, TokenStream) = (
            never_run(quote!(#expected.tie(&#variable);)),
            never_run(inference),
        );
        let support: TokenStream = self.context.support();
        quote! {
            match #route.expecting({ let #expected = #support::Witness::NEW; #tie #expected }, #next) {
                #built => { #infer #built }
            }
        }
    }

    /// Calls the method as it was written on the arguments in `built`, to type one such as `x.into()`.
    fn namesake_on(&self, built: &Ident) -> Option<TokenStream> {
        let is_typed = |argument: &Expr| {
            matches!(bare(argument), Expr::Lit(_))
                || shapes::name_of(argument).is_some_and(|name| !shapes::is_capitalized(name))
        };
        let Expr::MethodCall(ExprMethodCall {
            receiver,
            method,
            turbofish,
            args,
            ..
        }) = &self.call.expr
        else {
            return None;
        };
        if args.iter().all(is_typed) || (!self.is_returned && infers_from_result(self.callee())) {
            return None;
        }
        let (pattern, fields): (TokenStream, Vec<TokenStream>) =
            self.state.pattern(self.call.callee);
        let arguments: &[TokenStream] = &fields[usize::from(!self.state.keeps_self)..];
        let consume: TokenStream = if self.is_returned {
            quote!(return)
        } else {
            quote!(let _ =)
        };
        Some(quote! {
            let #pattern = #built else { loop {} };
            #consume #receiver.#method #turbofish(#(#arguments),*);
        })
    }

    fn method_call(&self, method: &ExprMethodCall) -> TokenStream {
        let mut arguments: Vec<TokenStream> = tokens_of(&method.args);
        if self.state.keeps_self {
            return self.state.call(self.call.callee, &arguments);
        }
        let receiver: &Expr = &method.receiver;
        let support: TokenStream = self.context.support();
        let passing: Option<Passing> = self.callee().receiver().map(Passing::of);
        let is_const: bool = self.caller.constness.is_some();
        let is_as_declared: bool =
            self.call.form == CallForm::SelfMethod && self.has_callers_receiver_type();
        let passed: TokenStream = match passing {
            _ if is_as_declared => quote!(#receiver),
            Some(Passing::Shared) => quote!(&#receiver),
            Some(Passing::Mutable) if is_const => quote!(&mut *#receiver),
            Some(Passing::Mutable) => quote!(#receiver.__tailwise_reborrow()),
            _ if is_const => quote!(#receiver),
            _ => {
                let route: TokenStream = self
                    .route
                    .cloned()
                    .unwrap_or_else(|| quote!(#support::Recursive));
                quote!(#route.take(#receiver))
            }
        };
        arguments.insert(0, passed);
        let others: Vec<&Expr> = method.args.iter().collect();
        if !is_as_declared
            && passing == Some(Passing::Mutable)
            && shapes::is_read_by(receiver, &others)
        {
            return self
                .state
                .call_with_late_receiver(self.call.callee, &arguments);
        }
        self.state.call(self.call.callee, &arguments)
    }

    fn has_callers_receiver_type(&self) -> bool {
        let type_of = |signature: &Signature| {
            signature
                .receiver()
                .map(|receiver| shapes::text(receiver_type(receiver)))
        };
        type_of(self.caller) == type_of(self.callee())
    }
}

fn tokens_of<'a>(arguments: impl IntoIterator<Item = &'a Expr>) -> Vec<TokenStream> {
    arguments
        .into_iter()
        .map(ToTokens::to_token_stream)
        .collect()
}
