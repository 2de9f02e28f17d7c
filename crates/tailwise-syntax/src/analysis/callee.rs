//! What the syntax of a call says about its callee, beyond the name. The rest is left to rustc.

use syn::{Expr, ExprPath, Ident, PathSegment, Signature};

use super::shapes::{self, bare, is_capitalized, mentions, type_name};
use super::{Analysis, Call, CallForm, Member, Owner, parameter_types, receiver_type};

impl Analysis {
    /// The signature of the member that `call` may go to.
    pub fn callee(&self, call: &Call) -> &Signature {
        self.names.signature(call.callee)
    }

    /// Whether the members are free functions. A lone one is, if it calls itself as one.
    pub fn is_free(&self) -> bool {
        let calls = || self.members[0].calls.iter();
        match self.owner() {
            Owner::Unknown if calls().any(|call| call.form == CallForm::Bare) => true,
            Owner::Unknown => {
                calls().filter_map(Call::path).any(is_local)
                    && calls()
                        .filter_map(Call::path)
                        .all(|path| type_before(path).is_none())
            }
            owner => matches!(owner, Owner::Module),
        }
    }

    /// Whether `call` is certain, or its path spells the member's own module, type or `impl`.
    pub fn spells_member(&self, caller: usize, call: &Call) -> bool {
        let Some(path) = call.path().filter(|_| !call.certain) else {
            return call.certain;
        };
        let (member, before): (&Member, Option<&Ident>) =
            (&self.members[caller], type_before(path));
        let is_self_type = |name: &Ident| name == "Self" || Some(name) == self.names.block.as_ref();
        match (self.owner(), &self.names.block) {
            (Owner::TraitImpl(implemented), _) if self.names_trait(call) => {
                shapes::text(parent(path)) == shapes::text(implemented.segments.last())
                    && match path.qself {
                        Some(_) => before.is_some_and(is_self_type),
                        None => self.passes_self(caller, call),
                    }
            }
            _ if self.names_trait(call) => false,
            (Owner::Module, block) => {
                parent(path).is_none_or(|it| Some(&it.ident) == block.as_ref())
            }
            (Owner::TraitImpl(_), _) | (_, Some(_)) => before.is_some_and(is_self_type),
            // Beside a bare call, `crate::other::name` is more likely a namesake.
            _ if self.is_free() => {
                let has_bare_call: bool = member.calls.iter().any(|it| it.form == CallForm::Bare);
                is_local(path) && !(has_bare_call && path.path.segments[0].ident == "crate")
            }
            // The type that a lone function belongs to is out of sight. If nothing else can be the
            // recursion, this must be; or else the signature may name the type.
            _ => before.is_some_and(|name| {
                let signature: &Signature = &member.function.sig;
                let is_alike = |other: &Call| other.path().and_then(type_before) == before;
                let may_be_own: bool =
                    signature.receiver().is_none() && mentions(signature, &name.to_string());
                member.calls.iter().all(is_alike)
                    || (may_be_own && !member.calls.iter().any(|it| it.certain))
            }),
        }
    }

    /// Whether `call` is written `<Type as Trait>::name(…)`, or with the name of the implemented trait.
    pub fn names_trait(&self, call: &Call) -> bool {
        call.path()
            .is_some_and(|path| match (&path.qself, self.owner()) {
                (Some(qself), _) => qself.position > 0,
                (None, Owner::TraitImpl(implemented)) => parent(path)
                    .zip(implemented.segments.last())
                    .is_some_and(|(written, own)| written.ident == own.ident),
                (None, _) => false,
            })
    }

    /// Whether the members implement a trait that has generic arguments, so that `Self` may do so again.
    pub fn is_of_generic_trait(&self) -> bool {
        matches!(self.owner(), Owner::TraitImpl(implemented)
            if implemented.segments.iter().any(|it| !it.arguments.is_none()))
    }

    /// Whether the receiver of `call` is `self`, and `self` has the type that the member takes.
    pub fn passes_self(&self, caller: usize, call: &Call) -> bool {
        let receiver = |member: usize| {
            shapes::text(self.names.signature(member).receiver().map(receiver_type))
        };
        let first: Option<&Ident> = call
            .arguments()
            .into_iter()
            .next()
            .and_then(shapes::name_of);
        first.is_some_and(|name| name == "self") && receiver(caller) == receiver(call.callee)
    }

    /// Whether `call` passes a closure for anything but a function pointer. A closure's type is its own,
    /// so that is no call of the instance that is running.
    pub fn passes_new_closure(&self, call: &Call) -> bool {
        let mut arguments = call
            .arguments()
            .into_iter()
            .zip(parameter_types(self.callee(call)));
        arguments
            .any(|(argument, ty)| matches!(bare(argument), Expr::Closure(_)) && !mentions(ty, "fn"))
    }
}

fn parent(path: &ExprPath) -> Option<&PathSegment> {
    path.path.segments.iter().nth_back(1)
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
