//! Pieces of generated code that the lowerings share.
//!
//! Generated braces have the edition of `tailwise-macros`, which is 2021. So a block around the user's
//! expression leaves its temporaries to whatever they belonged to before.

pub mod detached;
pub mod identity;
pub mod parameters;
pub mod private_trait;
pub mod rename_self;
pub mod shadow;
pub mod which_impl;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Block, Expr, Ident, Path, Stmt, parse_quote_spanned};

use crate::analysis::temporaries::leaves_temporaries;
use crate::analysis::{Call, TemporaryScope};

/// A name for a generated variable, which the user's code can neither see nor shadow.
pub fn hygienic(name: impl AsRef<str>) -> Ident {
    Ident::new(name.as_ref(), Span::mixed_site())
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

/// A statement in which rustc checks the types of `statements`, but not their borrows or moves, and
/// from which it makes no code. So it may use moved variables, and anything in a `const fn`.
pub fn never_run(statements: TokenStream) -> TokenStream {
    quote! {
        #[allow(unreachable_code)]
        if false {
            loop {}
            #statements
        }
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

/// `older`, or `newer` where `span` is of edition 2024 or later.
pub fn by_edition(
    runtime: &Path,
    span: Span,
    older: &dyn ToTokens,
    newer: &dyn ToTokens,
) -> TokenStream {
    let keyword: Ident = Ident::new("gen", span);
    quote!(#runtime::__checks::by_edition!(#keyword, #older, #newer))
}

/// `check` on a held value, or `otherwise` in an edition that has ended that value before `call`.
pub fn while_held(
    runtime: &Path,
    call: &Call,
    held: usize,
    check: TokenStream,
    otherwise: TokenStream,
) -> TokenStream {
    match call
        .ended_since_2024
        .iter()
        .find(|(index, _)| *index == held)
    {
        Some(&(_, span)) => by_edition(runtime, span, &check, &otherwise),
        None => check,
    }
}

/// Statements that fail to compile at `span`, unless `value` has the type `expected`. The first line of
/// `message` is the error, and the others are its notes.
pub fn expect_type(
    expected: TokenStream,
    value: TokenStream,
    span: Span,
    message: &str,
    label: &str,
) -> TokenStream {
    let message: String = message.replace('{', "{{").replace('}', "}}");
    let mut notes = message.lines().map(|line| {
        line.trim_start_matches("note: ")
            .trim_start_matches("help: ")
    });
    let headline: &str = notes.next().unwrap_or_default();
    // rustc would move an error at a span of the macro's own to the attribute.
    let check: TokenStream =
        quote_spanned!(span=> let __checked = #value; tailwise_requires(__checked););
    quote! {{
        #[diagnostic::on_unimplemented(message = #headline, label = #label #(, note = #notes)*)]
        trait Accepted {}
        #[diagnostic::do_not_recommend]
        impl Accepted for #expected {}
        fn tailwise_requires(_: impl Accepted) {}
        #check
    }}
}
