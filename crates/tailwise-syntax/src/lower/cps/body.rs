//! Rewrites the recursive calls of a body.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{
    Block, Expr, ExprMacro, Ident, Lifetime, Macro, Path, PathSegment, Stmt, parse_quote,
    parse_quote_spanned,
};

use super::argument_drops::Parking;
use super::choice::Choice;
use super::function::step_prefix;
use super::plan::{Plan, Treatment};
use super::tail_calls::{TailCall, TailCalls};
use super::{refusals, step_name};
use crate::analysis::shapes::bare;
use crate::analysis::{Call, CallForm, Rewriter, TemporaryScope};
use crate::checks::callee::{Callees, Instances};
use crate::checks::live_values::LiveValues;
use crate::checks::{self, by_edition};
use crate::emit::{hygienic, start_of};

/// What a step declares for its body, out of the user's sight.
pub(super) struct Names {
    pub arguments: Ident,
    pub frame: Ident,
    /// How many calls count towards `limit`.
    pub active: Ident,
    pub body: Lifetime,
}

impl Names {
    pub fn new() -> Self {
        Self {
            arguments: hygienic("__arguments"),
            frame: hygienic("__frame"),
            active: hygienic("__active"),
            body: Lifetime::new("'__body", Span::mixed_site()),
        }
    }
}

/// A body with its calls rewritten.
pub(super) struct Body {
    pub block: Block,
    /// For before it, and for after it.
    pub declarations: TokenStream,
    pub checks: TokenStream,
    pub has_tail_calls: bool,
}

pub(super) fn rewrite(plan: &Plan<'_>, member: usize) -> Body {
    let runtime: &Path = &plan.options.runtime;
    let mut values: LiveValues<'_> =
        LiveValues::new(runtime, member, &plan.analysis.members[member]);
    let mut rewriter: Calls<'_> = Calls {
        plan,
        member,
        tail_calls: TailCalls::of(plan, member, &mut values),
        values,
        callees: Callees::new(
            runtime,
            &plan.analysis,
            plan.owner(),
            member,
            Instances::Any,
        ),
    };
    let block: Block = plan.analysis.rewrite(member, &mut rewriter);
    let has_tail_calls: bool = !rewriter.tail_calls.is_empty();
    let (mut declarations, mut checks): (TokenStream, TokenStream) = rewriter.callees.finish();
    declarations.extend([
        rewriter.values.declarations(),
        rewriter.tail_calls.declarations,
    ]);
    checks.extend(rewriter.tail_calls.checks);
    Body {
        block,
        declarations,
        checks,
        has_tail_calls,
    }
}

struct Calls<'a> {
    plan: &'a Plan<'a>,
    member: usize,
    tail_calls: TailCalls,
    values: LiveValues<'a>,
    callees: Callees<'a>,
}

impl Rewriter for Calls<'_> {
    fn call(&mut self, call: &Call, expr: &mut Expr) {
        match self.plan.treatment(self.member, call) {
            Treatment::Ordinary => {}
            Treatment::Namesake => {
                let message: String = refusals::if_recursive(self.plan, self.member, call);
                self.callees.must_be_namesake(call, expr, &message);
            }
            Treatment::Step => {
                let step: Step<'_> = Step {
                    plan: self.plan,
                    caller: self.member,
                    call,
                    tail: self.tail_calls.get(call),
                };
                let constants: TokenStream =
                    self.values.constants(call, &|_, _| TokenStream::new());
                *expr = Choice::settle(&step, expr.clone(), &mut self.callees);
                if let Some(tail) = step.tail {
                    let variables: Option<TokenStream> =
                        tail.pass_variables(&step.arguments_as_written());
                    let begin: TokenStream = tail.begin(&self.plan.options.runtime);
                    *expr = Expr::Verbatim(quote!({ #begin #constants #variables #expr }));
                }
                if !matches!(expr, Expr::Macro(_)) {
                    *expr = finish_at(call, quote!(#expr));
                }
            }
        }
    }

    fn temporary(&mut self, held: usize, expr: &mut Expr) {
        self.values.temporary(held, expr);
    }

    fn binding(&mut self, held: usize) -> Option<Stmt> {
        self.values.binding(held)
    }

    fn edited_macro(&mut self, copy: Macro) -> Option<TokenStream> {
        Some(checks::edited_macro(copy))
    }
}

/// An invocation of `finish!` in the place of `call`.
fn finish_at(call: &Call, arguments: TokenStream) -> Expr {
    let span: Span = start_of(&call.expr);
    let mut invocation: ExprMacro = parse_quote_spanned!(span=> __cps_finish!());
    // Parsing would copy all of them.
    invocation.mac.tokens = arguments;
    Expr::Macro(invocation)
}

/// Builds the call to a step.
pub(super) struct Step<'a> {
    pub plan: &'a Plan<'a>,
    pub caller: usize,
    pub call: &'a Call,
    pub tail: Option<&'a TailCall>,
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
        if let (Expr::Call(call), true) = (
            &plain,
            self.plan.depends_on_receiver(self.caller, self.call),
        ) {
            let (receiver, rest) = (&call.args[0], call.args.iter().skip(1));
            let method: Option<&PathSegment> =
                self.call.path().and_then(|it| it.path.segments.last());
            plain = parse_quote!((#receiver).#method(#(#rest),*));
        }
        let arguments = match &mut plain {
            Expr::MethodCall(call) => {
                call.method = self.name();
                &mut call.args
            }
            Expr::Call(call) => {
                *call.func = self.path(bare(&call.func));
                &mut call.args
            }
            _ => unreachable!("the plan refuses other uses of a member"),
        };
        if let Some(tail) = self.tail {
            let pairs = self
                .call
                .arguments()
                .into_iter()
                .rev()
                .zip(arguments.iter_mut().rev());
            pairs.for_each(|(written, argument)| tail.pass(written, argument));
        }
        arguments.extend(hidden);
        plain
    }

    /// The value of `call`, which is a call to a step.
    pub fn finish(&self, call: Expr) -> Expr {
        let runtime: &Path = &self.plan.options.runtime;
        let Names { frame, body, .. }: Names = Names::new();
        let finish = |call: Expr| {
            let proof = self.tail.map(TailCall::ending).into_iter();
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

    /// The arguments, without a receiver that has to be adjusted.
    fn arguments_as_written(&self) -> Vec<&Expr> {
        self.call
            .arguments()
            .split_off(usize::from(self.adjusts_receiver()))
    }

    /// Whether the call is to a method, whose receiver may have to be borrowed or dereferenced first.
    pub fn adjusts_receiver(&self) -> bool {
        match self.call.expr {
            Expr::MethodCall(_) => !self.plan.analysis.passes_self(self.caller, self.call),
            _ => self.plan.depends_on_receiver(self.caller, self.call),
        }
    }

    fn name(&self) -> Ident {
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
        if self.plan.analysis.names_trait(self.call) {
            let prefix: TokenStream = step_prefix(self.plan);
            return parse_quote!(#prefix #last);
        }
        Expr::Path(path)
    }
}
