//! The procedural macros that the `tailwise` crate exports and documents. Depend on that crate.
#![forbid(unsafe_code)]
#![expect(missing_docs, reason = "documented where `tailwise` exports them")]

use proc_macro::TokenStream;
use tailwise_syntax::derive::Derive;
use tailwise_syntax::{without_alloc, Lowering};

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

#[proc_macro_attribute]
pub fn grow(options: TokenStream, item: TokenStream) -> TokenStream {
    tailwise_syntax::expand_grow(options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn handler(options: TokenStream, item: TokenStream) -> TokenStream {
    tailwise_syntax::expand_handler(options.into(), item.into()).into()
}

#[proc_macro]
pub fn jump(call: TokenStream) -> TokenStream {
    tailwise_syntax::expand_jump(call.into()).into()
}

#[proc_macro_derive(Clone, attributes(deep))]
pub fn derive_clone(item: TokenStream) -> TokenStream {
    Derive::Clone.expand(item.into()).into()
}

#[proc_macro_derive(Debug, attributes(deep))]
pub fn derive_debug(item: TokenStream) -> TokenStream {
    Derive::Debug.expand(item.into()).into()
}

#[proc_macro_derive(Deserialize, attributes(deep, serde))]
pub fn derive_deserialize(item: TokenStream) -> TokenStream {
    Derive::Deserialize.expand(item.into()).into()
}

#[proc_macro_derive(Drop, attributes(deep))]
pub fn derive_drop(item: TokenStream) -> TokenStream {
    Derive::Drop.expand(item.into()).into()
}

#[proc_macro_derive(Hash, attributes(deep))]
pub fn derive_hash(item: TokenStream) -> TokenStream {
    Derive::Hash.expand(item.into()).into()
}

#[proc_macro_derive(Ord, attributes(deep))]
pub fn derive_ord(item: TokenStream) -> TokenStream {
    Derive::Ord.expand(item.into()).into()
}

#[proc_macro_derive(PartialEq, attributes(deep))]
pub fn derive_partial_eq(item: TokenStream) -> TokenStream {
    Derive::PartialEq.expand(item.into()).into()
}

#[proc_macro_derive(PartialOrd, attributes(deep))]
pub fn derive_partial_ord(item: TokenStream) -> TokenStream {
    Derive::PartialOrd.expand(item.into()).into()
}

#[proc_macro_derive(Serialize, attributes(deep, serde))]
pub fn derive_serialize(item: TokenStream) -> TokenStream {
    Derive::Serialize.expand(item.into()).into()
}

#[proc_macro_attribute]
pub fn tailrec_without_alloc(options: TokenStream, item: TokenStream) -> TokenStream {
    without_alloc::tailrec(options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn cps_without_alloc(_options: TokenStream, item: TokenStream) -> TokenStream {
    without_alloc::cps(item.into()).into()
}

#[proc_macro_derive(DropWithoutAlloc, attributes(deep))]
pub fn derive_drop_without_alloc(_item: TokenStream) -> TokenStream {
    without_alloc::derive_drop().into()
}
