//! Pieces of generated code that the lowerings share.
//!
//! Generated braces have the edition of `tailwise-macros`, which is 2021. So a block around the user's
//! expression leaves its temporaries to whatever they belonged to before.

pub mod detached;
pub mod parameters;
pub mod private_trait;
pub mod rename_self;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Block, Expr, Ident, Stmt, parse_quote_spanned};

use crate::analysis::TemporaryScope;
use crate::analysis::temporaries::leaves_temporaries;

/// A name for a generated variable. Hygiene keeps it from the user's variables, but not from their items:
/// a function `call` could hide it, and a `static call` forbids it. So it starts with two underscores.
pub fn hygienic(name: impl AsRef<str>) -> Ident {
    let name: &str = name.as_ref().trim_start_matches('_');
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// Replaces what is between the braces, which keep their span. The contents are not parsed again.
pub fn set_contents(block: &mut Block, contents: TokenStream) {
    block.stmts = block_of(contents).stmts;
}

/// A block around `contents`, which are not parsed again.
pub fn block_of(contents: TokenStream) -> Block {
    Block {
        brace_token: Default::default(),
        stmts: vec![Stmt::Expr(Expr::Verbatim(contents), None)],
    }
}

/// The span for both ends of what replaces `expr`. An operation takes its span from its own ends, so with
/// a generated one an overflow in `f(n) + 1` would be reported at the attribute.
pub fn start_of(expr: &Expr) -> Span {
    let first: Option<TokenTree> = expr.to_token_stream().into_iter().next();
    first.map_or_else(Span::call_site, |token| token.span())
}

/// `value`, with the span of `original`. Parentheses would be reported as unused, and a tuple also lets
/// `&value` coerce whatever form `value` has.
pub fn in_place_of(original: &Expr, value: TokenStream) -> Expr {
    parse_quote_spanned!(start_of(original)=> (#value,).0)
}

/// `body`, whose temporaries end with it, as those of a function do before its parameters drop.
pub fn as_body(body: &Block) -> TokenStream {
    quote!(match () { () => #body })
}

/// `expr`, which had this `scope`, in a form that has it inside generated code too.
pub fn in_scope(scope: TemporaryScope, expr: &Expr) -> TokenStream {
    match scope {
        TemporaryScope::Own if leaves_temporaries(expr) => quote!((true && #expr)),
        TemporaryScope::OwnSince2024(braces) if leaves_temporaries(expr) => {
            // The parentheses keep the `unused_braces` lint quiet.
            let block: TokenStream = quote_spanned!(braces=> { #expr });
            quote!((#block))
        }
        _ => quote!(#expr),
    }
}
