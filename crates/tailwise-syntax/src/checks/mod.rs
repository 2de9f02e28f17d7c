//! Code that rustc checks and never runs. A macro sees no types, so this is how it asks about them.
//!
//! The runtime's module of the same name gives the answers, as types. A `Witness` carries a type from
//! where a value is made to where it is asked about.

pub mod bare_names;
pub mod callee;
pub mod live_values;
pub mod pointers;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Ident, Macro, Path};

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

/// A statement that type-checks an unknown macro with other arguments.
pub fn edited_macro(copy: Macro) -> TokenStream {
    never_run(quote!(let _ = { #copy };))
}

/// Statements that return `body`. `checks` follow it, where every type is known and nothing runs.
pub fn after_body(body: &dyn ToTokens, checks: &TokenStream) -> TokenStream {
    quote!(#[allow(unreachable_code, unused_braces, clippy::diverging_sub_expression)] { return #body; { #checks }; })
}

/// Statements that fail to compile at `span`, unless `value` has the type `expected`. The first line of
/// `message` is the error, and the others are its notes.
pub fn expect_type(
    expected: TokenStream,
    value: TokenStream,
    span: Span,
    message: &str,
) -> TokenStream {
    let message: String = message.replace('{', "{{").replace('}', "}}");
    let mut notes = message.lines().map(|line| {
        line.trim_start_matches("note: ")
            .trim_start_matches("help: ")
    });
    let headline: &str = notes.next().unwrap_or_default();
    // rustc would move an error at a span of the macro's own to the attribute.
    let (ask, check): (TokenStream, TokenStream) = (
        quote_spanned!(span=> let __checked = #value;),
        quote_spanned!(span=> tailwise_requires(__checked);),
    );
    // The items have a block of their own, since `value` may name a type of the user's.
    quote! {{
        #ask
        {
            #[diagnostic::on_unimplemented(message = #headline, label = "refused by tailwise" #(, note = #notes)*)]
            trait Accepted {}
            #[diagnostic::do_not_recommend]
            impl Accepted for #expected {}
            fn tailwise_requires(_: impl Accepted) {}
            #check
        }
    }}
}
