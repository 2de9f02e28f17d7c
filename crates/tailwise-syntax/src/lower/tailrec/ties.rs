//! Code that makes a witness stand for a function.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Ident, Signature, parse_quote};

use crate::analysis::Call;
use crate::analysis::shapes::{is_unsafe, mentions};
use crate::checks::never_run;
use crate::emit::hygienic;
use crate::visit_mut::{self, VisitMut};

/// Ties `witness` to the function at `path`. Only a call can give it the types of `impl Trait` parameters.
pub fn tie_function(
    witness: &Ident,
    path: TokenStream,
    signature: &Signature,
    before_call: TokenStream,
    arguments: &[TokenStream],
) -> TokenStream {
    if !mentions(&signature.inputs, "impl") {
        return quote!(#witness.tie(&#path););
    }
    let function: Ident = hygienic("function");
    let call: TokenStream = quote!(#function(#(#arguments),*));
    let call: TokenStream = if is_unsafe(signature) {
        quote!(unsafe { #call })
    } else {
        call
    };
    quote!(let #function = #path; #before_call let _ = #call; #witness.tie(&#function);)
}

/// Ties `item` to the function that `expr` calls, or is.
pub fn tie_callee(expr: &mut Expr, item: &Ident) {
    let path: &mut Expr = match expr {
        Expr::Call(call) => &mut call.func,
        value => value,
    };
    let function: Ident = hygienic("function");
    let tie: TokenStream = never_run(quote!(#item.tie(&#function);));
    *path = parse_quote!(({ let #function = #path; #tie #function }));
}

/// Puts `tied` in the place of `call`, in a copy of its outcome.
pub fn replace_call(outcome: &mut Expr, call: &Call, tied: &Expr) {
    ReplaceCall { call, tied }.visit_expr_mut(outcome);
}

struct ReplaceCall<'a> {
    call: &'a Call,
    tied: &'a Expr,
}

impl VisitMut for ReplaceCall<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if expr.to_token_stream().to_string() == self.call.expr.to_token_stream().to_string() {
            *expr = self.tied.clone();
        } else {
            visit_mut::visit_expr_mut(self, expr);
        }
    }
}
