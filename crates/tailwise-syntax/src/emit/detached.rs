//! Separates each parameter's pattern, which moves inward with the body, from its value.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, FnArg, Ident, Pat, PatType, ReceiverKind, Signature, Type, parse_quote};

use super::parameters::{bind, is_condition, whole_argument};
use crate::analysis::shapes::variable_of;
use crate::attributes::{LINT_LEVELS, is_one_of};

pub(crate) struct Parameter {
    /// What the signature now calls the value.
    pub name: Ident,
    pub pattern: Pat,
    pub kind: Type,
    /// Those that apply to the pattern: lint levels and `cfg`.
    pub attributes: Vec<Attribute>,
}

/// Leaves a plain name for each parameter of `signature`, apart from `self`.
pub(crate) fn detach(signature: &mut Signature) -> Vec<Parameter> {
    let inputs = signature.inputs.iter_mut().enumerate();
    inputs
        .filter_map(|(index, input)| match input {
            FnArg::Typed(typed) => Some(Parameter::detach(index, typed)),
            FnArg::Receiver(_) => None,
        })
        .collect()
}

/// A statement that makes a `move` closure or block take all of `self`, though it may use only a
/// part. Captures drop after everything else, as the first parameter does.
pub(crate) fn capture_receiver(signature: &Signature) -> Option<TokenStream> {
    let receiver: &syn::Receiver = signature.receiver()?;
    let name: &syn::Token![self] = &receiver.self_token;
    let is_owned: bool = !matches!(receiver.kind, ReceiverKind::Reference(..));
    is_owned.then(|| quote!(let _ = &#name;))
}

impl Parameter {
    fn detach(index: usize, input: &mut PatType) -> Self {
        let name: Ident = match variable_of(&input.pat) {
            // Docs and other attributes show this name.
            Some(name) => name.clone(),
            None => whole_argument(index),
        };
        let pattern: Pat = std::mem::replace(&mut *input.pat, parse_quote!(#name));
        let attributes: Vec<Attribute> = (input.attrs.iter())
            .filter(|attribute| is_condition(attribute) || is_one_of(&attribute.meta, &LINT_LEVELS))
            .cloned()
            .collect();
        input
            .attrs
            .retain(|attribute| !attribute.path().is_ident("expect"));
        Self {
            name,
            pattern,
            kind: (*input.ty).clone(),
            attributes,
        }
    }

    /// Whether it may be compiled out, which a list of arguments cannot follow.
    pub fn is_conditional(&self) -> bool {
        self.attributes.iter().any(is_condition)
    }

    /// Whether it is one variable, with no attributes.
    pub fn is_plain(&self) -> bool {
        self.attributes.is_empty() && variable_of(&self.pattern).is_some()
    }

    /// Statements that capture the value and bind the pattern.
    pub fn rebind(&self) -> TokenStream {
        bind(
            &self.attributes,
            &self.pattern,
            &self.name,
            self.name.to_token_stream(),
        )
    }
}
