//! The arguments of a recurrence's calls: one at a constant offset, the others passed on.

use syn::{BinOp, Expr, Ident, Lit};

use super::Unproved;
use super::bases::Bases;
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Call, CallForm, Held, HeldKind, Member};

/// The window is as long as the largest offset, and each step moves all of it.
const LARGEST_OFFSET: usize = 128;

/// The position of the parameter that counts down, as the first call shows it.
pub fn counter_position(member: &Member) -> Result<usize, Unproved> {
    for call in &member.calls {
        let is_in_place: bool = !call.within.closure && call.within.unknown_macro.is_none();
        if !is_in_place || matches!(call.form, CallForm::Value | CallForm::Tokens) {
            return Err(Unproved::at(
                &call.expr,
                "it cannot tell whether and when this call is made",
            ));
        }
        if call.other_instance || (!call.certain && call.form != CallForm::Qualified) {
            return Err(Unproved::at(
                &call.expr,
                "this call may go to another function, or to another receiver",
            ));
        }
    }
    let first: &Call = &member.calls[0];
    let position: Option<usize> = first
        .arguments()
        .into_iter()
        .position(|argument| difference(argument).is_some());
    position.ok_or_else(|| {
        Unproved::at(
            &first.expr,
            "no argument of this call is a parameter minus a literal, as `n - 1` is",
        )
    })
}

/// How far below the counter the call's argument is.
pub fn offset(
    member: &Member,
    call: &Call,
    position: usize,
    bases: &Bases,
) -> Result<usize, Unproved> {
    let is_parameter =
        |held: &Held, index: usize| matches!(held.kind, HeldKind::Parameter(own) if own == index);
    let arguments: Vec<&Expr> = call.arguments();
    for (index, argument) in arguments
        .iter()
        .enumerate()
        .filter(|(index, _)| *index != position)
    {
        let passed: Option<&Held> =
            shapes::name_of(without_clone(argument)).and_then(|name| member.local_at(call, name));
        if !passed.is_some_and(|held| is_parameter(held, index)) {
            return Err(Unproved::at(
                argument,
                "only one parameter may change, and this one is not passed on as it is",
            ));
        }
    }
    let is_counter = |name: &Ident| {
        let alias_count: usize = call
            .scope
            .iter()
            .filter(|&&held| member.held[held].name.as_ref() == Some(name))
            .count();
        member
            .local_at(call, name)
            .is_some_and(|held| is_parameter(held, position))
            || bases.is_alias(name, alias_count)
    };
    match difference(arguments[position]) {
        Some((name, offset @ 1..=LARGEST_OFFSET)) if is_counter(name) => Ok(offset),
        _ => Err(Unproved::at(
            arguments[position],
            format!(
                "this argument is not the parameter itself minus a literal from 1 to {LARGEST_OFFSET}"
            ),
        )),
    }
}

/// The variable that a valid argument is made from.
pub fn variable_of(argument: &Expr) -> Option<&Ident> {
    difference(argument)
        .map(|(name, _)| name)
        .or_else(|| shapes::name_of(without_clone(argument)))
}

fn without_clone(argument: &Expr) -> &Expr {
    match bare(argument) {
        Expr::MethodCall(call) if call.method == "clone" && call.args.is_empty() => &call.receiver,
        other => other,
    }
}

/// The parts of `name - literal`.
fn difference(argument: &Expr) -> Option<(&Ident, usize)> {
    let Expr::Binary(
        binary @ syn::ExprBinary {
            op: BinOp::Sub(_), ..
        },
    ) = bare(argument)
    else {
        return None;
    };
    let Expr::Lit(syn::ExprLit {
        lit: Lit::Int(offset),
        ..
    }) = bare(&binary.right)
    else {
        return None;
    };
    Some((shapes::name_of(&binary.left)?, offset.base10_parse().ok()?))
}
