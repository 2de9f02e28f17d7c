//! The count of active calls behind a `limit`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, Path};

use crate::emit::hygienic;
use crate::limit::Limit;

/// A limit, and the way from a function to the runtime's `Calls` that counts for it.
pub(super) struct Count<'a> {
    pub runtime: &'a Path,
    pub limit: &'a Limit,
    pub calls: TokenStream,
}

impl Count<'_> {
    /// Statements that count the rest of their block as a call, and return past the limit.
    pub fn enter_and_check(&self) -> TokenStream {
        let calls: &TokenStream = &self.calls;
        let call: Ident = hygienic("__call");
        let check: TokenStream = self.check();
        quote!(let #call = #calls.enter(); #check)
    }

    /// A statement that returns the error if this call, already counted, is past the limit.
    pub fn check(&self) -> TokenStream {
        let calls: &TokenStream = &self.calls;
        self.limit.check(self.runtime, quote!(#calls.active()))
    }
}
