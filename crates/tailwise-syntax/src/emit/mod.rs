//! Pieces of generated code that the lowerings share.

pub mod detached;
pub mod identity;
pub mod parameters;
pub mod private_trait;
pub mod rename_self;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Ident, Path};

use crate::analysis::TemporaryScope;
use crate::analysis::temporaries::leaves_temporaries;

/// A name for a generated variable, which the user's code can neither see nor shadow.
pub fn hygienic(name: impl AsRef<str>) -> Ident {
    Ident::new(name.as_ref(), Span::mixed_site())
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

/// `expr`, which had this `scope`, in a form that has it wherever it is put.
pub fn in_scope(runtime: &Path, scope: TemporaryScope, expr: &Expr) -> TokenStream {
    let braces: Span = match scope {
        _ if !leaves_temporaries(expr) => return quote!(#expr),
        TemporaryScope::Outer => return quote!(#runtime::__tailrec::after((), #expr)),
        TemporaryScope::Own => Span::call_site(),
        TemporaryScope::OwnSince2024(braces) => braces,
    };
    let block: TokenStream = quote_spanned!(braces=> { #expr });
    quote!((#block))
}

/// Statements that fail to compile with `message` at each span of `values`, unless that value has
/// the type `expected`. In the message, `{Self}` is the value's type and other braces are doubled.
pub fn expect_type(
    expected: impl ToTokens,
    message: &str,
    label: &str,
    notes: &[&str],
    values: &[(Span, TokenStream)],
) -> TokenStream {
    let checks = values.iter().map(|(span, value)| {
        // rustc would move an error at a span of the macro's own to the attribute.
        quote_spanned!(*span=> let __checked = #value; tailwise_requires(__checked);)
    });
    quote! {{
        #[diagnostic::on_unimplemented(message = #message, label = #label #(, note = #notes)*)]
        trait Accepted {}
        #[diagnostic::do_not_recommend]
        impl Accepted for #expected {}
        fn tailwise_requires(_: impl Accepted) {}
        #(#checks)*
    }}
}

/// `text`, to stand as it is in a message of [`expect_type`].
pub fn literal_text(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
