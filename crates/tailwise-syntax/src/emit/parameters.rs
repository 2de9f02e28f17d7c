//! Moves a function's patterns out of its signature, so that its body can be given new arguments.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Attribute, FnArg, Ident, Pat, Signature, parse_quote};

use super::{hygienic, rename_self};
use crate::analysis::shapes::variable_of;
use crate::attributes::is_one_of;

/// Gives each parameter a plain name that the body cannot see, and returns the names. The docs
/// still show the user's names, and a `self` that [`rename_self`] missed fails to compile.
pub fn hide(signature: &mut Signature) -> Vec<Ident> {
    let mut taken: Vec<Ident> = Vec::new();
    let hide_one = |(index, input): (usize, &mut FnArg)| -> Ident {
        // Two parameters can have one name, each from another macro.
        let name: Ident = Some(hidden_name(index, input))
            .filter(|name| !taken.contains(name))
            .unwrap_or_else(|| whole_argument(index));
        taken.push(name.clone());
        match input {
            FnArg::Receiver(receiver) => {
                receiver.mutability = None;
                receiver.self_token.span = name.span();
            }
            FnArg::Typed(typed) => {
                typed.attrs.clear();
                *typed.pat = parse_quote!(#name);
            }
        }
        name
    };
    signature
        .inputs
        .iter_mut()
        .enumerate()
        .map(hide_one)
        .collect()
}

fn hidden_name(index: usize, input: &FnArg) -> Ident {
    let own: Option<Ident> = match input {
        FnArg::Receiver(receiver) => Some(receiver.self_token.into()),
        FnArg::Typed(typed) => variable_of(&typed.pat).cloned(),
    };
    own.map_or_else(
        || whole_argument(index),
        |mut name| {
            name.set_span(Span::mixed_site().located_at(name.span()));
            name
        },
    )
}

/// The variable that [`rebind`] keeps a whole argument in, when a pattern takes it apart.
pub fn whole_argument(index: usize) -> Ident {
    hygienic(format!("argument_{index}"))
}

/// Binds the pattern of the parameter `input` to `value`, and `self` to its [new name](rename_self).
pub fn rebind(index: usize, input: &FnArg, value: TokenStream) -> TokenStream {
    match input {
        FnArg::Receiver(receiver) => {
            let (name, mutability) = (
                rename_self::new_name(receiver.self_token.span),
                &receiver.mutability,
            );
            quote!(let #mutability #name = #value;)
        }
        FnArg::Typed(typed) => bind(&typed.attrs, &typed.pat, &whole_argument(index), value),
    }
}

/// Binds a parameter's `pattern` to `value`, through the variable `whole` if it takes that apart. Bound
/// in order, parameters drop as they do in a function: what a pattern leaves drops after its names.
pub(super) fn bind(
    attributes: &[Attribute],
    pattern: &Pat,
    whole: &Ident,
    value: TokenStream,
) -> TokenStream {
    if variable_of(pattern).is_some() {
        return quote!(#(#attributes)* let #pattern = #value;);
    }
    let conditions = attributes
        .iter()
        .filter(|attribute| is_condition(attribute));
    quote!(#(#conditions)* let mut #whole = #value; #(#attributes)* let #pattern = #whole;)
}

pub(super) fn is_condition(attribute: &Attribute) -> bool {
    is_one_of(&attribute.meta, &["cfg", "cfg_attr"])
}
