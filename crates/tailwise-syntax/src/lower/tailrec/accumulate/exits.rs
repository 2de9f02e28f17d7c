//! Catches every way out of the loop, since the pending work still applies to what it returns.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Block, Expr, ItemFn, Lifetime, Macro, ReturnType, Signature, parse_quote};

use crate::analysis::macros::{self, Kind};
use crate::analysis::shapes::{has_attribute, mentions};
use crate::errors::Errors;
use crate::visit_mut::{self, VisitMut};

pub fn validate(function: &ItemFn, accumulates: bool) -> syn::Result<()> {
    let mut errors: Errors = Errors::default();
    if function.sig.asyncness.is_some()
        || (accumulates && has_attribute(&function.attrs, "track_caller"))
    {
        errors.at(
            &function.sig.ident,
            "`accumulate` cannot take an `async` or `#[track_caller]` function\n\
             help: pass the accumulator in a parameter, and use `#[tailrec]`",
        );
    }
    if accumulates && function.sig.constness.is_some() {
        HiddenReturns(&mut errors).visit_block_mut(&mut function.block.clone());
    }
    errors.finish()
}

/// An expression for the value that `statements` return. A closure catches a `return` that a macro
/// hides too. A `const fn` can call none, so there each `return` is rewritten.
pub fn caught(
    support: &TokenStream,
    signature: &Signature,
    statements: TokenStream,
) -> TokenStream {
    if signature.constness.is_none() {
        let output: Option<&ReturnType> =
            Some(&signature.output).filter(|output| !mentions(output, "impl"));
        return quote!(#support::call_once(|| #output { #statements }));
    }
    let label: Lifetime = Lifetime::new("'result", Span::mixed_site());
    let mut block: Block = parse_quote!({ #statements });
    ReturnsToBreaks(&label).visit_block_mut(&mut block);
    quote!(#label: #block)
}

struct ReturnsToBreaks<'a>(&'a Lifetime);

impl VisitMut for ReturnsToBreaks<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if !matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
            visit_mut::visit_expr_mut(self, expr);
        }
        if let Expr::Return(syn::ExprReturn {
            attrs, expr: value, ..
        }) = expr
        {
            let label: &Lifetime = self.0;
            *expr = parse_quote!(#(#attrs)* break #label #value);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

struct HiddenReturns<'a>(&'a mut Errors);

impl VisitMut for HiddenReturns<'_> {
    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        if macros::kind(invocation) == Kind::Unknown || mentions(&invocation.tokens, "return") {
            self.0.at(
                &invocation.path,
                "in a `const fn`, `accumulate` must see every `return`, and this macro may hide one\n\
                 help: write out what it expands to, or drop `const`",
            );
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
