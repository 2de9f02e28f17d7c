//! The macros that `tailwise` exports when its feature `alloc` is off. Only by being another macro can
//! one know a feature of the runtime, and so name it in an error.

use proc_macro2::{Span, TokenStream};
use syn::Error;

use crate::errors::compile_error;
use crate::lowering::{or_plain, parse};
use crate::options::Options;
use crate::{Lowering, lower};

/// The way out of each error that the feature would end.
pub(crate) const TURN_ON_ALLOC: &str =
    "add `features = [\"alloc\"]` to the dependency on tailwise in Cargo.toml";

/// What `#[tailrec]` makes of `item`, or its errors with the plain item.
pub fn tailrec(options: TokenStream, item: TokenStream) -> TokenStream {
    let lowered: syn::Result<TokenStream> = parse(Lowering::Tailrec.name(), options, item.clone())
        .and_then(|(options, target)| {
            let options: Options = Options {
                has_alloc: false,
                ..options
            };
            lower::tailrec::lower(&options, target)
        });
    or_plain(lowered, item)
}

/// The error of `#[cps]`, with the plain item.
pub fn cps(item: TokenStream) -> TokenStream {
    or_plain(Err(needs_alloc("`#[cps]`")), item)
}

/// The error of `deep::Drop`.
pub fn derive_drop() -> TokenStream {
    compile_error(needs_alloc("`deep::Drop`"))
}

pub(crate) fn needs_alloc(what: &str) -> Error {
    let message: String = format!("{what} needs tailwise's `alloc` feature\nhelp: {TURN_ON_ALLOC}");
    Error::new(Span::call_site(), message)
}
