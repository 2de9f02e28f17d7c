//! `#[deep]`.

use proc_macro2::TokenStream;

use crate::Target;
use crate::options::Options;

pub(crate) fn lower(_options: &Options, target: Target) -> syn::Result<TokenStream> {
    Err(syn::Error::new_spanned(
        target,
        "this attribute has no lowering",
    ))
}
