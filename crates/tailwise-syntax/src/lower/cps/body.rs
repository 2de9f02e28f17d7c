//! Rewrites the recursive calls of a body.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{
    Block, Expr, Ident, Lifetime, Path, PathSegment, Stmt, parse_quote, parse_quote_spanned,
};

use super::function::step_prefix;
use super::namesakes::Doubt;
use super::parking::Parking;
use super::paths::{depends_on_receiver, names_trait};
use super::plan::{Plan, Treatment};
use super::tail_calls::{TailCall, TailCalls};
use super::{shadows, step_name};
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Call, CallForm, Rewriter, TemporaryScope};
use crate::checks::by_edition;
use crate::emit::{hygienic, start_of};

/// What a step declares for its body, out of the user's sight.
pub(super) struct Names {
    pub arguments: Ident,
    pub frame: Ident,
    /// How many calls count towards `limit`.
    pub active: Ident,
    pub outliving: Ident,
    pub body: Lifetime,
}

impl Names {
    pub fn new() -> Self {
        Self {
            arguments: hygienic("__arguments"),
            frame: hygienic("__frame"),
            active: hygienic("__active"),
            outliving: hygienic("__outliving"),
            body: Lifetime::new("'__body", Span::mixed_site()),
        }
    }
}

pub(super) fn rewrite(plan: &Plan<'_>, member: usize, tail_calls: &TailCalls) -> Block {
    plan.analysis.rewrite(
        member,
        &mut Calls {
            plan,
            member,
            tail_calls,
        },
    )
}

struct Calls<'a> {
    plan: &'a Plan<'a>,
    member: usize,
    tail_calls: &'a TailCalls,
}

impl Rewriter for Calls<'_> {
    fn call(&mut self, call: &Call, expr: &mut Expr) {
        let doubt = || Doubt::about(self.plan, self.member, call, expr);
        match self.plan.treatment(self.member, call) {
            Treatment::Ordinary => {}
            Treatment::Namesake => {
                if let Some(doubt) = doubt() {
                    *expr = doubt.refuse_recursion(expr);
                }
            }
            Treatment::Step => {
                let step: Step<'_> = Step {
                    plan: self.plan,
                    caller: self.member,
                    call,
                    tail: self.tail_calls.get(call),
                };
                *expr = match doubt() {
                    Some(doubt) => doubt.settle(expr.clone(), &step),
                    None => step.finish(step.call(expr.clone())),
                };
                if call.form == CallForm::Bare && !call.certain {
                    *expr = shadows::confirm(self.plan, call, expr);
                }
                if !matches!(expr, Expr::Macro(_)) {
                    *expr = finish_at(call, quote!(#expr));
                }
            }
        }
    }

    fn temporary(&mut self, held: usize, expr: &mut Expr) {
        self.tail_calls.witness_temporary(held, expr);
    }

    fn binding(&mut self, held: usize) -> Option<Stmt> {
        self.tail_calls
            .witness_binding(&self.plan.analysis.members[self.member], held)
    }
}

/// An invocation of `finish!` in the place of `call`.
fn finish_at(call: &Call, arguments: TokenStream) -> Expr {
    parse_quote_spanned!(start_of(&call.expr)=> __cps_finish!(#arguments))
}

/// Builds the call to a step.
pub(super) struct Step<'a> {
    plan: &'a Plan<'a>,
    caller: usize,
    call: &'a Call,
    tail: Option<&'a TailCall>,
}

impl Step<'_> {
    /// `plain`, with the step for its callee and the hidden arguments added.
    pub fn call(&self, mut plain: Expr) -> Expr {
        let Names { frame, active, .. }: Names = Names::new();
        let active: Option<Expr> = self
            .plan
            .options
            .limit
            .as_ref()
            .map(|_| parse_quote!(#active));
        let hidden = active
            .into_iter()
            .chain([parse_quote!(__cps_caller!(#frame))]);
        if let Expr::Call(call) = &plain
            && depends_on_receiver(self.plan, self.caller, self.call)
        {
            let (receiver, rest) = (&call.args[0], call.args.iter().skip(1));
            let method: Option<&PathSegment> =
                shapes::path_of(&call.func).and_then(|path| path.segments.last());
            plain = parse_quote!((#receiver).#method(#(#rest),*));
        }
        match &mut plain {
            Expr::MethodCall(call) => {
                call.method = self.name();
                call.args.extend(hidden);
                if self.tail.is_some_and(|tail| tail.dereferences_receiver) {
                    let receiver: &Expr = &call.receiver;
                    *call.receiver = parse_quote!((*#receiver));
                }
            }
            Expr::Call(call) => {
                *call.func = self.path(bare(&call.func));
                call.args.extend(hidden);
            }
            _ => unreachable!("the plan refuses other uses of a member"),
        }
        plain
    }

    /// The value of `call`, which is a call to a step.
    pub fn finish(&self, call: Expr) -> Expr {
        let runtime: &Path = &self.plan.options.runtime;
        let Names { frame, body, .. }: Names = Names::new();
        let finish = |call: Expr| {
            let proof = self
                .tail
                .map(|tail| tail.proof(runtime, self.call))
                .into_iter();
            finish_at(self.call, quote!(#call, #frame, #body #(, #proof)*))
        };
        let Some(parking) = Parking::of(self.call, &self.plan.function(self.call.callee).sig)
        else {
            return finish(call);
        };
        let parked: Expr = parking.apply(runtime, &call, finish);
        let TemporaryScope::OwnSince2024(braces) = self.call.temporary_scope else {
            return parked;
        };
        finish_at(
            self.call,
            by_edition(runtime, braces, &finish(call), &parked),
        )
    }

    pub fn name(&self) -> Ident {
        step_name(
            &self.plan.function(self.call.callee).sig.ident,
            self.call.span,
        )
    }

    fn path(&self, callee: &Expr) -> Expr {
        let Expr::Path(mut path) = callee.clone() else {
            unreachable!("a member is called by a path")
        };
        let last: &mut PathSegment = path.path.segments.last_mut().expect("a path is not empty");
        last.ident = self.name();
        if self.call.form == CallForm::Bare {
            // A local of the step's name could otherwise get hold of the `Caller`.
            last.ident
                .set_span(Span::mixed_site().located_at(self.call.span));
        }
        let last: PathSegment = last.clone();
        if names_trait(self.plan, self.call) {
            let prefix: TokenStream = step_prefix(self.plan);
            return parse_quote!(#prefix #last);
        }
        Expr::Path(path)
    }
}
