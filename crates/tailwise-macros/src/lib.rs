//! The procedural macros that the `tailwise` crate exports and documents. Depend on that crate.
#![forbid(unsafe_code)]
#![expect(missing_docs, reason = "documented where `tailwise` exports them")]

use proc_macro::TokenStream;
use tailwise_syntax::Lowering;

#[proc_macro_attribute]
pub fn tailrec(options: TokenStream, item: TokenStream) -> TokenStream {
    Lowering::Tailrec.expand(options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn cps(options: TokenStream, item: TokenStream) -> TokenStream {
    Lowering::Cps.expand(options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn deep(options: TokenStream, item: TokenStream) -> TokenStream {
    Lowering::Deep.expand(options.into(), item.into()).into()
}
