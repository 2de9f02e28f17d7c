//! The arguments of macros, where they are expressions.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Macro, Token};

use super::shapes::STD_CRATES;

/// Macros that evaluate their arguments in place and borrow them.
const FORMATTING: [&str; 19] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "eprint",
    "eprintln",
    "format",
    "format_args",
    "matches",
    "panic",
    "print",
    "println",
    "todo",
    "unimplemented",
    "unreachable",
    "write",
    "writeln",
];

/// Macros whose arguments are never evaluated.
const INERT: [&str; 11] = [
    "cfg",
    "column",
    "compile_error",
    "concat",
    "env",
    "file",
    "include_bytes",
    "include_str",
    "line",
    "module_path",
    "stringify",
];

/// Macros of std that declare no variable, but whose arguments must stay as they are written.
const VERBATIM: [&str; 8] = [
    "addr_of",
    "addr_of_mut",
    "dbg",
    "offset_of",
    "option_env",
    "r#try",
    "ready",
    "thread_local",
];

/// The macros of `log` and `tracing` that record an event and leave nothing behind.
const LOGGING: [&str; 7] = ["debug", "error", "event", "info", "log", "trace", "warn"];

/// What is known about a macro, from its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `vec!` or `pin!`, which move their arguments.
    Vec,
    /// One of std's that borrow their arguments.
    Formatting,
    /// One of std's that evaluate nothing.
    Inert,
    /// Any other.
    Unknown,
}

/// The last segment of the macro's path.
pub fn name(invocation: &Macro) -> String {
    invocation
        .path
        .segments
        .last()
        .map(|segment| segment.ident.to_string())
        .unwrap_or_default()
}

/// Whether the macro's path is its name alone, or starts with one of `crates`.
fn may_be_from(invocation: &Macro, crates: &[&str]) -> bool {
    let first: &syn::Ident = &invocation.path.segments[0].ident;
    invocation.path.segments.len() == 1 || crates.iter().any(|name| first == name)
}

/// Whether the macro is one of std's, so that it hides no variable and no temporary with a destructor.
pub fn is_std(invocation: &Macro) -> bool {
    kind(invocation) != Kind::Unknown
        || (may_be_from(invocation, &STD_CRATES) && VERBATIM.contains(&name(invocation).as_str()))
}

/// Whether the macro is one of the usual ones for logs.
pub fn is_logging(invocation: &Macro) -> bool {
    may_be_from(invocation, &["log", "tracing", "defmt"])
        && LOGGING.contains(&name(invocation).as_str())
}

/// What is known about the macro.
pub fn kind(invocation: &Macro) -> Kind {
    match name(invocation).as_str() {
        _ if !may_be_from(invocation, &STD_CRATES) => Kind::Unknown,
        "vec" | "pin" => Kind::Vec,
        name if FORMATTING.contains(&name) => Kind::Formatting,
        name if INERT.contains(&name) => Kind::Inert,
        _ => Kind::Unknown,
    }
}

/// The leading arguments of a macro that are expressions.
pub struct Arguments {
    /// Each expression, with the `,` or `;` after it.
    pub exprs: Vec<(Expr, Option<TokenTree>)>,
    /// What follows them: the pattern of `matches!`, or all of a macro with a syntax of its own.
    pub rest: TokenStream,
}

impl Arguments {
    /// Splits the macro's tokens.
    pub fn of(invocation: &Macro) -> Self {
        let most: usize = if name(invocation) == "matches" {
            1
        } else {
            usize::MAX
        };
        let parse = |input: ParseStream<'_>| -> syn::Result<Self> {
            let mut exprs: Vec<(Expr, Option<TokenTree>)> = Vec::new();
            while !input.is_empty() && exprs.len() < most {
                let expr: Expr = input.parse()?;
                if !(input.is_empty() || input.peek(Token![,]) || input.peek(Token![;])) {
                    return Err(input.error("expected a separator"));
                }
                exprs.push((expr, input.parse()?));
            }
            Ok(Self {
                exprs,
                rest: input.parse()?,
            })
        };
        let opaque = |_| Self {
            exprs: Vec::new(),
            rest: invocation.tokens.clone(),
        };
        parse
            .parse2(invocation.tokens.clone())
            .unwrap_or_else(opaque)
    }
}

impl ToTokens for Arguments {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        for (expr, separator) in &self.exprs {
            expr.to_tokens(tokens);
            separator.to_tokens(tokens);
        }
        self.rest.to_tokens(tokens);
    }
}

/// Gives the macro new tokens. `assert!(condition)` goes on quoting the old ones when it fails.
pub fn replace_tokens(invocation: &mut Macro, tokens: TokenStream) {
    let quotes_itself: bool = matches!(name(invocation).as_str(), "assert" | "debug_assert");
    let old: Arguments = Arguments::of(invocation);
    invocation.tokens = tokens;
    let new: Arguments = Arguments::of(invocation);
    if let (true, [(condition, _)], [(new_condition, _)]) =
        (quotes_itself, old.exprs.as_slice(), new.exprs.as_slice())
    {
        let message: TokenStream = quote!(::core::concat!(
            "assertion failed: ",
            ::core::stringify!(#condition)
        ));
        // `"{}"` would make the panic's payload a `String`, and a `const fn` cannot take `"{0}"`.
        let format: Option<TokenStream> = quote!(#condition)
            .to_string()
            .contains(['{', '}'])
            .then(|| quote!("{0}",));
        invocation.tokens = quote!(#new_condition, #format #message);
    }
}
