//! The tail calls that may take their caller's frame.
//!
//! Two things must hold. No destructor may be pending: witnesses carry the types of what the frame
//! holds to the call, where `needs_drop` decides. And no argument may borrow from the frame: the
//! arguments are chosen by their [origins](super::origins), and the borrow checker confirms that.

use std::collections::HashMap;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, ExprPath, FnArg, Ident, Path, Signature, Stmt, Type, parse_quote};

use super::body::Names;
use super::holdings;
use super::origins::{self, Origin, Origins};
use super::plan::{Plan, Treatment};
use crate::Target;
use crate::analysis::shapes::{self, bare, bare_type, leaves, mentions, primitive};
use crate::analysis::{
    Call, CallForm, HeldKind, Member, Outcome, Passing, Position, parameter_types,
};
use crate::checks::{never_run, while_held};
use crate::emit::parameters;
use crate::emit::{hygienic, in_place_of};

/// A member's tail calls.
pub(super) struct TailCalls {
    /// By call.
    calls: Vec<Option<TailCall>>,
    /// By held value: whether any of them holds it.
    witnessed: Vec<bool>,
}

pub(super) struct TailCall {
    /// The indices of what the frame holds, unless its written type shows that it has no destructor.
    held: Vec<usize>,
    /// Each constant among them, with its index.
    constants: Vec<(usize, ExprPath)>,
    /// Expressions whose borrows cover those of the arguments.
    passed: Vec<Expr>,
    /// Whether to call the method on `*receiver`, so that it cannot borrow the reference itself.
    pub dereferences_receiver: bool,
}

impl TailCalls {
    pub fn of(plan: &Plan<'_>, caller: usize) -> Self {
        let member: &Member = &plan.analysis.members[caller];
        let is_candidate = |call: &&Call| {
            call.position == Position::Tail && plan.treatment(caller, call) == Treatment::Step
        };
        let candidates: Vec<&Call> = member.calls.iter().filter(is_candidate).collect();
        let mut found: Self = Self {
            calls: member.calls.iter().map(|_| None).collect(),
            witnessed: vec![false; member.held.len()],
        };
        if candidates.is_empty() || holdings::may_hold_more(member) {
            return found;
        }
        let origins: HashMap<String, Vec<Origins>> =
            origins::at_calls(&member.function, &candidates);
        for call in candidates {
            // The same text may stand in several places, and must do in each.
            let places = origins[&shapes::text(&call.expr)].iter();
            let proofs: Option<Vec<TailCall>> = places
                .map(|at| TailCall::of(plan, member, call, at))
                .collect();
            if let Some(proof) = proofs.and_then(|mut proofs| proofs.pop()) {
                proof
                    .held
                    .iter()
                    .for_each(|&held| found.witnessed[held] = true);
                found.calls[call.index] = Some(proof);
            }
        }
        found
    }

    pub fn get(&self, call: &Call) -> Option<&TailCall> {
        self.calls[call.index].as_ref()
    }

    /// Statements to stand before the parameters are bound.
    pub fn declarations(&self, runtime: &Path) -> TokenStream {
        let witnesses = (0..self.witnessed.len())
            .filter(|&held| self.witnessed[held])
            .map(witness);
        let is_used: bool = self
            .calls
            .iter()
            .flatten()
            .any(|call| !call.passed.is_empty());
        let outliving = is_used.then(|| Names::new().outliving).into_iter();
        quote! {
            #(let #outliving;)*
            #(let #witnesses = #runtime::__checks::Witness::NEW;)*
        }
    }

    pub fn witness_temporary(&self, held: usize, expr: &mut Expr) {
        if self.witnessed[held] {
            let witness: Ident = witness(held);
            *expr = in_place_of(expr, quote!(#witness.pass(#expr)));
        }
    }

    /// In code that never runs, since a variable that is borrowed takes room in the frame.
    pub fn witness_binding(&self, member: &Member, held: usize) -> Option<Stmt> {
        let witness: Ident = self.witnessed[held].then(|| witness(held))?;
        let name: Ident = match (&member.held[held].name, &member.held[held].kind) {
            (Some(name), _) => name.clone(),
            (None, HeldKind::Parameter(index)) => parameters::whole_argument(*index),
            (None, _) => return None,
        };
        let statement: TokenStream = never_run(quote!(#witness.tie(&#name);));
        Some(parse_quote!(#statement))
    }
}

impl TailCall {
    fn of(plan: &Plan<'_>, member: &Member, call: &Call, origins: &Origins) -> Option<Self> {
        let callee: &Signature = &plan.function(call.callee).sig;
        let is_returned = |outcome: &Outcome| {
            outcome.last_call == Some(call.index)
                && shapes::text(bare(&outcome.expr)) == shapes::text(&call.expr)
        };
        if !member.outcomes.iter().any(is_returned)
            || shapes::text(&callee.output) != shapes::text(&member.function.sig.output)
            || !is_signature_known(plan, call)
        {
            return None;
        }
        let held: Vec<usize> = holdings::to_witness(member, call)?;
        let constants = held
            .iter()
            .filter_map(|&index| match &member.held[index].kind {
                HeldKind::Constant(path) => Some((index, (**path).clone())),
                _ => None,
            });
        let mut tail_call: Self = Self {
            constants: constants.collect(),
            held,
            passed: Vec::new(),
            dereferences_receiver: false,
        };
        let mut types = parameter_types(callee).into_iter();
        let arguments = match &call.expr {
            Expr::Call(invocation) => &invocation.args,
            Expr::MethodCall(invocation) => {
                if Passing::of(callee.receiver()?) == Passing::Value
                    || is_for_references(plan.target)
                {
                    return None;
                }
                let place: Expr = origins.outer_place(&invocation.receiver)?;
                tail_call.dereferences_receiver =
                    origins.value(&invocation.receiver) == Origin::Reference;
                tail_call.passed.push(parse_quote!(&#place));
                types.next();
                &invocation.args
            }
            _ => return None,
        };
        for (argument, ty) in arguments.iter().zip(types) {
            if !shapes::is_primitive(&ty) && !is_constant(argument) {
                tail_call.passed.push(borrows_of(argument, origins)?);
            }
        }
        // These are copied into code that never runs, where a call in an index would not be rewritten.
        let names_member = |expr: &Expr| {
            let is_member = |name: &Ident| {
                plan.analysis
                    .members
                    .iter()
                    .any(|member| member.name() == name)
            };
            let has_index: bool = expr.to_token_stream().to_string().contains('[');
            leaves(expr).any(
                |token| matches!(token, TokenTree::Ident(name) if has_index && is_member(&name)),
            )
        };
        (!tail_call.passed.iter().any(names_member)).then_some(tail_call)
    }

    /// The last argument of `finish!`.
    pub fn proof(&self, runtime: &Path, call: &Call) -> TokenStream {
        let Names {
            arguments,
            outliving,
            ..
        }: Names = Names::new();
        let checks = self.held.iter().map(|&held| {
            let witness: Ident = witness(held);
            // A constant is named again here, since a wrapper where it stands would move a `static`.
            let constant = self.constants.iter().find(|(index, _)| *index == held);
            let witness: TokenStream = constant.map_or(quote!(#witness), |(_, path)| {
                let tie: TokenStream = never_run(quote!(#witness.tie(&#path);));
                quote!({ #tie #witness })
            });
            let check: TokenStream = quote!(#runtime::__cps::has_no_destructor(#witness));
            // The other edition still has to give the witness its type.
            while_held(runtime, call, held, check.clone(), quote!(#check | true))
        });
        let passed: &[Expr] = &self.passed;
        quote! {
            tail(#arguments, true #(&& #checks)* #(, #outliving = #passed)*)
        }
    }
}

/// Whether the step that `call` goes to is sure to have the callee's parameters, one for each argument.
fn is_signature_known(plan: &Plan<'_>, call: &Call) -> bool {
    let callee: &Signature = &plan.function(call.callee).sig;
    let namesakes = plan
        .analysis
        .members
        .iter()
        .filter(|member| *member.name() == callee.ident);
    let is_conditional: bool = ["cfg", "cfg_attr"]
        .iter()
        .any(|word| mentions(&callee.inputs, word) || mentions(&call.expr, word));
    (call.certain || call.form == CallForm::Method)
        && call.cfgs.is_empty()
        && !is_conditional
        && namesakes.count() == 1
}

fn witness(held: usize) -> Ident {
    hygienic(format!("__held_{held}"))
}

/// An expression that borrows all that `argument` does, and whose type is known out of context.
fn borrows_of(argument: &Expr, origins: &Origins) -> Option<Expr> {
    if origins.value(argument) == Origin::Unknown {
        return None;
    }
    match bare(argument) {
        Expr::MethodCall(call) if call.method == "as_ref" || call.method == "as_mut" => {
            let place: Expr = origins.outer_place(&call.receiver)?;
            Some(parse_quote!(&#place))
        }
        _ => Some(argument.clone()),
    }
}

/// A literal, `None` or a unit variant.
fn is_constant(argument: &Expr) -> bool {
    matches!(bare(argument), Expr::Lit(_))
        || shapes::path_of(argument)
            .is_some_and(|path| path.segments.len() > 1 || path.is_ident("None"))
}

/// Whether `Self` may be a reference, so that `*receiver` would not have the method.
fn is_for_references(target: &Target) -> bool {
    let Target::Impl(block) = target else {
        return false;
    };
    match bare_type(&block.self_ty) {
        Type::Path(named) => block
            .generics
            .type_params()
            .any(|it| named.path.is_ident(&it.ident)),
        other => matches!(other, Type::Reference(_)),
    }
}

/// The argument for a scalar goes unchecked, so a step must not take a type that only has that name.
pub(super) fn pin_down_scalars(step: &mut Signature) {
    for input in &mut step.inputs {
        if let FnArg::Typed(typed) = input
            && let Some(name) = primitive(&typed.ty)
        {
            *typed.ty = parse_quote!(::core::primitive::#name);
        }
    }
}
