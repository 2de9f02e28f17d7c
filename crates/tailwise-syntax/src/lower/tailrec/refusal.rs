//! The words for a call that cannot be a jump, and the attribute that would take it.

use proc_macro2::Span;
use syn::{Error, Signature};

use super::accumulate::Accumulation;
use super::sealing::written_name;
use super::tabulate::Recurrence;
use crate::analysis::{Analysis, Call, CallForm, Graph, Member, Owner, Pending, Position};
use crate::errors::Errors;

pub const NEW_CLOSURE: &str = "this recursive call passes a closure, which a loop can take only as a function \
                               pointer\nhelp: cast it with `as fn(_) -> _`, or use `#[deep]`";

pub fn not_tail(
    analysis: &Analysis,
    graph: &Graph,
    caller: usize,
    call: &Call,
    pending: &Pending,
) -> String {
    let mut message: String = format!("this recursive call is not a tail call: {pending}");
    if call.callee != caller {
        message += &format!(
            "\nnote: it is on the cycle {}",
            cycle(analysis, graph, caller, call)
        );
    }
    message += &format!("\nhelp: {}", way_out(analysis, caller));
    let may_be_trait: bool = matches!(analysis.owner(), Owner::Associated | Owner::TraitImpl(_));
    if may_be_trait && call.form == CallForm::SelfMethod {
        let name: &syn::Ident = analysis.members[call.callee].name();
        message += &format!(
            "\nhelp: if it means another method of this name, call it as `Type::{name}(self, …)`"
        );
    }
    message
}

/// For the tail call that makes a cycle of the blocked `call`.
pub fn closes_cycle(
    analysis: &Analysis,
    graph: &Graph,
    caller: usize,
    call: &Call,
    pending: &Pending,
) -> String {
    format!(
        "this call closes the cycle {}, where the call from `{}` to `{}` is not a tail call: {pending}\nhelp: {}",
        cycle(analysis, graph, caller, call),
        written_name(analysis, caller),
        written_name(analysis, call.callee),
        any_recursion(&analysis.members[caller]),
    )
}

fn cycle(analysis: &Analysis, graph: &Graph, caller: usize, call: &Call) -> String {
    let back: Vec<usize> = graph.path(call.callee, caller).unwrap_or_default();
    let names = std::iter::once(caller)
        .chain(back)
        .map(|member| format!("`{}`", written_name(analysis, member)));
    names.collect::<Vec<String>>().join(" -> ")
}

/// For a function without a tail call to itself.
pub fn no_loop(analysis: &Analysis) -> Error {
    let member: &Member = &analysis.members[0];
    let mut errors: Errors = Errors::default();
    for call in &member.calls {
        let message: String = match &call.position {
            _ if call.other_instance => format!(
                "this call has other generic arguments, so it goes to another instance of `{}`, which \
                 cannot share a loop with this one\nhelp: `#[deep]` takes any recursion",
                member.name(),
            ),
            Position::Pending(pending) => format!(
                "`{}` has no tail call to itself; if this call is recursive, {pending}\nhelp: {}",
                member.name(),
                way_out(analysis, 0),
            ),
            Position::Tail => continue,
        };
        errors.add(Error::new(call.span, message));
    }
    let span: Span = member.name().span();
    errors
        .finish()
        .err()
        .unwrap_or_else(|| Error::new(span, no_recursion(member)))
}

pub fn no_recursion(member: &Member) -> String {
    format!(
        "`{}` does not call itself, so there is nothing for `#[tailrec]` to do\n\
         help: for functions that call one another, put the attribute on their `mod` or `impl`; \
         for a call that a macro, a closure or a trait object makes, use `#[deep]`",
        member.name(),
    )
}

/// The cheapest attribute that takes the function as it is.
pub fn way_out(analysis: &Analysis, caller: usize) -> String {
    let member: &Member = &analysis.members[caller];
    let general: &str = any_recursion(member);
    if analysis.members.len() > 1 {
        general.to_owned()
    } else if Accumulation::fits(analysis) {
        "`#[tailrec(accumulate)]` carries this work in an accumulator, in constant stack".to_owned()
    } else {
        beyond_accumulate(analysis)
    }
}

/// The cheapest attribute for a lone function that `accumulate` does not take.
pub fn beyond_accumulate(analysis: &Analysis) -> String {
    let general: &str = any_recursion(&analysis.members[0]);
    if Recurrence::plan(analysis).is_ok() {
        format!(
            "`#[tailrec(tabulate)]` computes this recurrence in a loop, if it has no side effects; else {general}"
        )
    } else {
        general.to_owned()
    }
}

pub fn any_recursion(member: &Member) -> &'static str {
    let signature: &Signature = &member.function.sig;
    let is_hidden = |call: &Call| {
        call.form == CallForm::Table
            || call.certain
                && matches!(
                    call.position,
                    Position::Pending(Pending::Closure | Pending::Value | Pending::Macro(_))
                )
    };
    if signature.constness.is_some() {
        "in a `const fn`, pass the pending work on in a parameter"
    } else if signature.asyncness.is_some() || member.calls.iter().any(is_hidden) {
        "use `#[deep]`, which grows the stack"
    } else {
        "use `#[deep]`, which grows the stack, or `#[cps]`, which continues on the heap"
    }
}
