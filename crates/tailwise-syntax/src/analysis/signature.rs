//! What a signature says of its parameters.

use syn::{
    FnArg, GenericParam, Ident, Lifetime, Receiver, ReceiverKind, Signature, Type, parse_quote,
};

use super::shapes::{bare_type, mentions};
use crate::visit_mut::VisitMut;

/// How a method takes its receiver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// `&self`, or `self: &T`.
    Shared,
    /// `&mut self`, or `self: &mut T`.
    Mutable,
    /// `self`, or `self: Box<Self>` and the like.
    Value,
}

impl Passing {
    pub fn of(receiver: &Receiver) -> Self {
        match bare_type(&receiver_type(receiver)) {
            Type::Reference(reference) if reference.mutability.is_some() => Self::Mutable,
            Type::Reference(_) => Self::Shared,
            _ => Self::Value,
        }
    }
}

pub fn receiver_type(receiver: &Receiver) -> Type {
    match &receiver.kind {
        ReceiverKind::Reference(_, lifetime, mutability) => {
            parse_quote!(&#lifetime #mutability Self)
        }
        ReceiverKind::Typed(_, ty) => (**ty).clone(),
        _ => parse_quote!(Self),
    }
}

/// The type of each parameter, the receiver's too.
pub fn parameter_types(signature: &Signature) -> Vec<Type> {
    let type_of = |input: &FnArg| -> Type {
        match input {
            FnArg::Receiver(receiver) => receiver_type(receiver),
            FnArg::Typed(typed) => (*typed.ty).clone(),
        }
    };
    signature.inputs.iter().map(type_of).collect()
}

/// The names of a function's type and const parameters.
pub fn generic_names(signature: &Signature) -> impl Iterator<Item = &Ident> {
    signature
        .generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        })
}

/// Whether a function has type or const parameters, named or not.
pub fn is_generic(signature: &Signature) -> bool {
    generic_names(signature).next().is_some() || mentions(&signature.inputs, "impl")
}

/// Whether a generic parameter shows in none of the function's own parameters.
pub fn infers_from_result(signature: &Signature) -> bool {
    generic_names(signature).any(|name| !mentions(&signature.inputs, &name.to_string()))
}

/// `ty`, with its lifetimes left to inference, since they may be another function's.
pub fn without_lifetimes(mut ty: Type) -> Type {
    EraseLifetimes.visit_type_mut(&mut ty);
    ty
}

struct EraseLifetimes;

impl VisitMut for EraseLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        lifetime.ident = Ident::new("_", lifetime.ident.span());
    }

    // In a callback's signature, `'_` would mean every lifetime.
    fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}

    fn visit_trait_bound_mut(&mut self, _: &mut syn::TraitBound) {}
}
