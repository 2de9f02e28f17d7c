//! A tail call as a jump: its arguments become the next value of the loop's state.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprMethodCall, Ident, Path, Signature};

use super::loans::Loans;
use super::state::{self, State};
use super::{Context, held_values, tables};
use crate::analysis::{Call, Member, Outcome, Passing, shapes};
use crate::checks::callee::{self, Callees, Route};
use crate::checks::live_values::LiveValues;
use crate::checks::never_run;
use crate::emit::{hygienic, in_scope};
use crate::visit_mut::{self, VisitMut};

pub struct Jump<'a> {
    pub context: Context<'a>,
    pub state: &'a State,
    /// The statement that goes to the callee's arm.
    pub leave: TokenStream,
    pub caller: usize,
    pub call: &'a Call,
    pub outcome: &'a Outcome,
}

impl Jump<'_> {
    /// What takes the place of the outcome. `expr` is the call with its parts rewritten, and `around` the
    /// outcome with a hole for it. A call that may be a namesake's stays too.
    pub fn emit(
        &self,
        mut expr: Expr,
        around: &Expr,
        callees: &mut Callees<'_>,
        values: &LiveValues<'_>,
    ) -> TokenStream {
        let member: &Member = &self.context.analysis.members[self.caller];
        let constants: TokenStream = values.constants(self.call, &|witness, path| {
            let confirm = held_values::can_confirm_statics(member)
                .then_some(path)
                .into_iter();
            quote!(#(if false { #witness.look().confirm_static(&#confirm); })*)
        });
        let Some(Route {
            question,
            value,
            is_own,
        }) = callees.route(self.call, &self.call.expr, &|copy| self.in_outcome(copy))
        else {
            let jump: TokenStream = self.jump(&expr, around, None);
            return quote!(#constants #jump);
        };
        let mut typing: TokenStream = TokenStream::new();
        if matches!(expr, Expr::MethodCall(_)) {
            let runtime: &Path = &self.context.options.runtime;
            let share = |call: &mut Expr| {
                callee::share_argument_types(runtime, self.callee(), self.call, call, false)
            };
            let mut copy: Expr = self.call.expr.clone();
            typing = share(&mut copy);
            if !typing.is_empty() {
                typing.extend(never_run(self.in_outcome(&copy)));
                share(&mut expr);
            }
        }
        let jump: TokenStream = self.jump(&expr, around, Some(&value));
        let original: TokenStream = in_scope(self.outcome.temporary_scope, &self.outcome.expr);
        let (and_is_own, stay) = (
            is_own.iter(),
            is_own.is_none().then(|| quote!(#value.stay();)),
        );
        quote! {
            #question
            #typing
            if #value.jumps() #(&& #and_is_own)* { #value.enter(); #constants #jump }
            #stay
            #original
        }
    }

    fn callee(&self) -> &Signature {
        self.context.analysis.callee(self.call)
    }

    /// The outcome as a statement, with `copy` in the place of the call.
    fn in_outcome(&self, copy: &Expr) -> TokenStream {
        let mut outcome: Expr = self.outcome.expr.clone();
        ReplaceCall {
            call: shapes::text(&self.call.expr),
            copy,
        }
        .visit_expr_mut(&mut outcome);
        match self.outcome.discarded {
            true => quote!(let _ = #outcome;),
            false => quote!(return #outcome;),
        }
    }

    fn jump(&self, expr: &Expr, around: &Expr, route: Option<&TokenStream>) -> TokenStream {
        let loans: Option<Loans<'_>> = Loans::of(self.context, self.caller, self.call);
        let lend = |mut arguments: Vec<TokenStream>| -> Vec<TokenStream> {
            loans.iter().for_each(|it| it.lend(&mut arguments, route));
            arguments
        };
        let mut next: TokenStream = match expr {
            Expr::MethodCall(method) => self.method_call(method, route, &lend),
            Expr::Call(call) => {
                let index: Option<TokenStream> = match shapes::bare(&call.func) {
                    Expr::Index(element) => {
                        Some(tables::checked_index(&self.context.support(), element))
                    }
                    _ => None,
                };
                self.state
                    .call(self.call.callee, index, &lend(tokens_of(&call.args)))
            }
            _ => TokenStream::new(),
        };
        if let Some(route) = route {
            next = self.with_namesakes_types(route, next);
            next = quote!(#route.next_call(#next));
        }
        let support: TokenStream = self.context.support();
        let needs_unsafe: Option<TokenStream> = shapes::is_unsafe(self.callee())
            .then(|| quote_spanned!(self.call.span=> #support::unsafe_call();));
        let variable: Ident = state::variable();
        let (mut assignment, leave): (TokenStream, TokenStream) =
            (quote!(#needs_unsafe #variable = #next;), self.leave.clone());
        if let Some(loans) = &loans {
            assignment = loans.around(assignment);
        }
        match self
            .context
            .accumulation
            .filter(|plan| plan.takes(self.call))
        {
            Some(plan) => plan.jump(&support, self.call, around, assignment, leave),
            None => quote!(#assignment #leave),
        }
    }

    /// If the call is a namesake's, the loop's state says nothing about the types in `next`.
    fn with_namesakes_types(&self, route: &TokenStream, next: TokenStream) -> TokenStream {
        let [expected, built, field]: [Ident; 3] = ["expected", "next", "field"].map(hygienic);
        let (value, variable): (TokenStream, Ident) =
            (self.state.argument(&field), state::variable());
        let unused: Vec<TokenStream> = self.state.other_slots(self.call.callee, &field);
        let inference: TokenStream = unused
            .iter()
            .map(|pattern| quote!(if let #pattern = #built { #route.unused(#value); }))
            .collect();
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

    fn method_call(
        &self,
        method: &ExprMethodCall,
        route: Option<&TokenStream>,
        lend: &dyn Fn(Vec<TokenStream>) -> Vec<TokenStream>,
    ) -> TokenStream {
        let mut arguments: Vec<TokenStream> = tokens_of(&method.args);
        let receiver: &Expr = &method.receiver;
        match route.filter(|_| !self.context.analysis.passes_self(self.caller, self.call)) {
            _ if self.state.keeps_self => {}
            None => arguments.insert(0, receiver.to_token_stream()),
            Some(route) => {
                arguments.insert(0, callee::adjusted(receiver, self.callee(), route));
                let is_mutable: bool =
                    self.callee().receiver().map(Passing::of) == Some(Passing::Mutable);
                if is_mutable && shapes::is_read_by(receiver, &Vec::from_iter(&method.args)) {
                    return self
                        .state
                        .call_with_late_receiver(self.call.callee, &lend(arguments));
                }
            }
        }
        self.state.call(self.call.callee, None, &lend(arguments))
    }
}

fn tokens_of<'a>(arguments: impl IntoIterator<Item = &'a Expr>) -> Vec<TokenStream> {
    arguments
        .into_iter()
        .map(ToTokens::to_token_stream)
        .collect()
}

struct ReplaceCall<'a> {
    call: String,
    copy: &'a Expr,
}

impl VisitMut for ReplaceCall<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if shapes::text(&expr) == self.call {
            *expr = self.copy.clone();
        } else {
            visit_mut::visit_expr_mut(self, expr);
        }
    }
}
