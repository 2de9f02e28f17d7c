//! Separates each parameter's pattern, which moves inward with the body, from its value.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, FnArg, Ident, Pat, PatType, ReceiverKind, Signature, Type, parse_quote};

use crate::analysis::whole_binding;
use crate::emit::parameters::whole_argument;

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
        let name: Ident = match binding(&input.pat) {
            // Docs and other attributes show this name.
            Some(name) => name.clone(),
            None => whole_argument(index),
        };
        let pattern: Pat = std::mem::replace(&mut *input.pat, parse_quote!(#name));
        let attributes: Vec<Attribute> = (input.attrs.iter())
            .filter(|attribute| {
                is_one_of(
                    attribute,
                    &[
                        "cfg", "cfg_attr", "allow", "expect", "warn", "deny", "forbid",
                    ],
                )
            })
            .cloned()
            .collect();
        input
            .attrs
            .retain(|attribute| !is_one_of(attribute, &["expect"]));
        Self {
            name,
            pattern,
            kind: (*input.ty).clone(),
            attributes,
        }
    }

    /// Whether it may be compiled out, which a list of arguments cannot follow.
    pub fn is_conditional(&self) -> bool {
        self.conditions().next().is_some()
    }

    /// Statements that capture the value and bind the pattern. What the pattern leaves is dropped
    /// right after its bindings, as in a function.
    pub fn rebind(&self) -> TokenStream {
        let Self {
            name,
            pattern,
            attributes,
            ..
        } = self;
        if binding(pattern).is_some() {
            return quote!(#(#attributes)* let #pattern = #name;);
        }
        let conditions = self.conditions();
        quote! {
            #(#conditions)* let mut #name = #name;
            #(#attributes)* let #pattern = #name;
        }
    }

    fn conditions(&self) -> impl Iterator<Item = &Attribute> {
        (self.attributes.iter()).filter(|attribute| is_one_of(attribute, &["cfg", "cfg_attr"]))
    }
}

/// The pattern if it only names the whole value. A capital suggests a unit struct instead.
pub(crate) fn binding(pattern: &Pat) -> Option<&Ident> {
    let (name, _) = whole_binding(pattern)?;
    (!name.to_string().starts_with(char::is_uppercase)).then_some(name)
}

fn is_one_of(attribute: &Attribute, names: &[&str]) -> bool {
    names.iter().any(|name| attribute.path().is_ident(name))
}
