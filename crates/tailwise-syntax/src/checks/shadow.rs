//! A function that takes a member's name inside the bodies, so that a call which the analysis cannot
//! see, in a `macro_rules!` say, fails to compile.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Ident, ItemFn, Path};

use crate::analysis::shapes::cfgs;

/// The shadow of `function`. `refusal` makes the predicate that a call fails, from one of the call's
/// types: that of its first argument, which is most often known, or else that of its result.
pub fn shadow(
    runtime: &Path,
    function: &ItemFn,
    refusal: &dyn Fn(&Ident) -> TokenStream,
) -> TokenStream {
    let conditions = cfgs(&function.attrs);
    let mut name: Ident = function.sig.ident.clone();
    name.set_span(Span::call_site());
    let output: Ident = format_ident!("Output");
    let inputs: Vec<Ident> = (0..function.sig.inputs.len())
        .map(|index| format_ident!("T{index}"))
        .collect();
    let predicate: TokenStream = refusal(inputs.first().unwrap_or(&output));
    quote! {
        #(#conditions)*
        pub fn #name<#(#inputs,)* #output>(#(_: #inputs),*) -> #output where #predicate {
            #runtime::__checks::unreachable_value()
        }
    }
}
