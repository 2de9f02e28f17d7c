//! Whether a value may hold a raw pointer, which no borrow checker follows.

use std::iter::repeat_n;

use proc_macro2::TokenStream;
use quote::quote;

/// How many types the runtime looks at, in one such as `Option<(A, B)>`.
const STEPS: usize = 8;

/// The verdict that a value of the type of `witness` is no pointer, and has none among its parts.
pub fn none_passed(witness: &TokenStream) -> TokenStream {
    let steps = repeat_n(quote!(.passed()), STEPS);
    quote!(#witness.look() #(#steps)* .verdict())
}

/// The verdict that no function could have stored a pointer through such a value.
pub fn none_stored(witness: &TokenStream) -> TokenStream {
    let steps = repeat_n(quote!(.stored()), STEPS);
    quote!(#witness.look() #(#steps)* .verdict())
}
