//! Whether a path such as `Tree::size` or `crate::walk` is taken to mean a member.
//!
//! A path that only seems to has no step, and so fails to compile.

use syn::{Expr, ExprPath, Ident, ItemImpl, PathSegment, Signature};

use super::plan::Plan;
use crate::Target;
use crate::analysis::shapes::{self, bare, is_capitalized, mentions, type_name};
use crate::analysis::{Call, CallForm, Member, is_generic, receiver_type};
use crate::checks::which_impl::is_of_generic_trait;

/// Whether a lone function calls itself as a free function does.
pub(super) fn calls_itself_as_free(member: &Member) -> bool {
    member.calls.iter().filter_map(path_of).any(is_local)
}

/// Whether the syntax of `call` points at the member.
pub(super) fn names_member(plan: &Plan<'_>, caller: usize, call: &Call) -> bool {
    let Some(path) = path_of(call).filter(|_| !call.certain) else {
        return call.certain;
    };
    let member: &Member = &plan.analysis.members[caller];
    let before: Option<&Ident> = type_before(path);
    match plan.target {
        Target::Impl(block) if names_trait(plan, call) => is_own_trait(plan, caller, block, call),
        Target::Impl(block) => before.is_some_and(|name| is_self_type(block, name)),
        Target::Mod(block) => parent(path).is_none_or(|parent| parent.ident == block.ident),
        // Beside a bare call, `crate::other::name` is more likely a namesake.
        _ if plan.is_free => {
            let has_bare_call: bool = member.calls.iter().any(|it| it.form == CallForm::Bare);
            is_local(path) && !(has_bare_call && path.path.segments[0].ident == "crate")
        }
        // The type that a lone function belongs to is out of sight. If nothing else can be the
        // recursion, this must be; or else the signature may name the type.
        _ => before.is_some_and(|name| {
            let signature: &Signature = &member.function.sig;
            let is_alike = |other: &Call| path_of(other).and_then(type_before) == before;
            let may_be_own: bool =
                signature.receiver().is_none() && mentions(signature, &name.to_string());
            member.calls.iter().all(is_alike)
                || (may_be_own && !member.calls.iter().any(|it| it.certain))
        }),
    }
}

/// Whether the call is written `<Type as Trait>::name(…)`, or with the name of the implemented trait.
pub(super) fn names_trait(plan: &Plan<'_>, call: &Call) -> bool {
    let Some(path) = path_of(call) else {
        return false;
    };
    match (&path.qself, plan.target) {
        (Some(qself), _) => qself.position > 0,
        (None, Target::Impl(block)) => parent(path)
            .zip(trait_of(block))
            .is_some_and(|(written, own)| written.ident == own.ident),
        (None, _) => false,
    }
}

/// Whether the call is `Trait::name(receiver, …)`, where only the receiver's type can tell the `impl`.
pub(super) fn depends_on_receiver(plan: &Plan<'_>, caller: usize, call: &Call) -> bool {
    let callee: &Signature = &plan.function(call.callee).sig;
    // A generic method is told by its receiver alone, which says nothing of the trait's own arguments.
    let has_one_impl: bool = !is_of_generic_trait(plan.analysis.owner())
        && path_of(call)
            .and_then(parent)
            .is_some_and(|it| it.arguments.is_none());
    call.form == CallForm::Qualified
        && path_of(call).is_some_and(|path| path.qself.is_none())
        && names_trait(plan, call)
        && !names_member(plan, caller, call)
        && callee.receiver().is_some()
        && (!is_generic(callee) || has_one_impl)
}

/// Whether a call that names a trait goes to this `impl` of it.
fn is_own_trait(plan: &Plan<'_>, caller: usize, block: &ItemImpl, call: &Call) -> bool {
    let is_for_self = |path: &ExprPath| match path.qself {
        Some(_) => type_before(path).is_some_and(|name| is_self_type(block, name)),
        None => passes_self(plan, caller, call),
    };
    path_of(call).is_some_and(|path| {
        shapes::text(parent(path)) == shapes::text(trait_of(block)) && is_for_self(path)
    })
}

/// Whether the receiver of `call` is `self`, and `self` has the type that the callee takes.
pub(super) fn passes_self(plan: &Plan<'_>, caller: usize, call: &Call) -> bool {
    let receiver =
        |member: usize| shapes::text(plan.function(member).sig.receiver().map(receiver_type));
    let first: Option<&Ident> = call
        .arguments()
        .into_iter()
        .next()
        .and_then(shapes::name_of);
    first.is_some_and(|name| name == "self") && receiver(caller) == receiver(call.callee)
}

/// The path by which `call` names its callee.
pub(super) fn path_of(call: &Call) -> Option<&ExprPath> {
    let callee: &Expr = match &call.expr {
        Expr::Call(invocation) => bare(&invocation.func),
        other => other,
    };
    if let Expr::Path(path) = callee {
        Some(path)
    } else {
        None
    }
}

fn parent(path: &ExprPath) -> Option<&PathSegment> {
    path.path.segments.iter().nth_back(1)
}

fn trait_of(block: &ItemImpl) -> Option<&PathSegment> {
    block.trait_.as_ref()?.0.segments.last()
}

fn is_self_type(block: &ItemImpl, name: &Ident) -> bool {
    name == "Self" || Some(name) == type_name(&block.self_ty)
}

/// `Type` in `Type::name` or `<Type>::name`.
fn type_before(path: &ExprPath) -> Option<&Ident> {
    match &path.qself {
        Some(qself) => type_name(&qself.ty),
        None => parent(path)
            .map(|parent| &parent.ident)
            .filter(|name| is_capitalized(name)),
    }
}

/// Whether the path is `name`, `self::name` or `crate::…::name`.
fn is_local(path: &ExprPath) -> bool {
    let first: &Ident = &path.path.segments[0].ident;
    let length: usize = path.path.segments.len();
    type_before(path).is_none()
        && path.qself.is_none()
        && (length == 1 || first == "crate" || (length == 2 && first == "self"))
}
