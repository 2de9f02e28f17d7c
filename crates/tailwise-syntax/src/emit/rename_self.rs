//! Renames `self` in a body, since only a method's own receiver can have that name.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Block, Expr, ExprLit, ExprPath, Ident, Item, Lit, LitStr, Macro};

use crate::analysis::macros::{self, Arguments, Kind};
use crate::analysis::shapes::mentions;
use crate::visit_mut::{self, VisitMut};

/// It keeps the hygiene of the user's `self`, or a format string could not capture it.
const NEW_NAME: &str = "__self";

/// What the `self` at `span` is called after [`rename`].
pub fn new_name(span: Span) -> Ident {
    Ident::new(NEW_NAME, span)
}

/// Renames `self` in expressions, in the tokens of macros and in format strings.
pub fn rename(body: &mut Block) {
    Renamer.visit_block_mut(body);
}

struct Renamer;

impl VisitMut for Renamer {
    fn visit_expr_path_mut(&mut self, path: &mut ExprPath) {
        if path.path.is_ident("self") {
            let name: &mut Ident = &mut path.path.segments[0].ident;
            *name = new_name(name.span());
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Verbatim(tokens) => *tokens = in_tokens(tokens.clone()),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        if macros::kind(invocation) == Kind::Inert
            || !invocation.tokens.to_string().contains("self")
        {
            return;
        }
        let mut arguments: Arguments = Arguments::of(invocation);
        // A macro that declares a function has a `self` of its own.
        if mentions(&arguments.rest, "fn") {
            return;
        }
        arguments.rest = in_tokens(arguments.rest);
        arguments
            .exprs
            .iter_mut()
            .for_each(|(argument, _)| self.visit_expr_mut(argument));
        if let Some(format) = format_string(invocation, &mut arguments) {
            in_format_string(format);
        }
        macros::replace_tokens(invocation, arguments.into_token_stream());
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        if let Item::Macro(definition) = item {
            self.visit_macro_mut(&mut definition.mac);
        }
    }
}

fn in_tokens(stream: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = stream.into_iter().collect();
    for index in 0..tokens.len() {
        let starts_path: bool =
            matches!(tokens.get(index + 1), Some(TokenTree::Punct(next)) if next.as_char() == ':');
        match &mut tokens[index] {
            TokenTree::Ident(name) if name == "self" && !starts_path => {
                *name = new_name(name.span())
            }
            TokenTree::Group(group) => {
                let span: Span = group.span();
                *group = Group::new(group.delimiter(), in_tokens(group.stream()));
                group.set_span(span);
            }
            _ => {}
        }
    }
    tokens.into_iter().collect()
}

/// The format string of one of std's macros, or of the usual ones for logs and errors. In any other,
/// `{self}` stays, and fails to compile if it was a capture.
fn format_string<'a>(invocation: &Macro, arguments: &'a mut Arguments) -> Option<&'a mut LitStr> {
    let leading_values: usize = match macros::name(invocation).as_str() {
        "assert_eq" | "assert_ne" | "debug_assert_eq" | "debug_assert_ne" => 2,
        "assert" | "debug_assert" | "write" | "writeln" | "ensure" | "matches" => 1,
        "trace" | "debug" | "info" | "warn" | "error" | "anyhow" | "bail" | "eyre" => 0,
        _ if macros::kind(invocation) == Kind::Formatting => 0,
        _ => return None,
    };
    arguments
        .exprs
        .iter_mut()
        .skip(leading_values)
        .find_map(|(argument, _)| match argument {
            Expr::Lit(ExprLit {
                lit: Lit::Str(format),
                ..
            }) => Some(format),
            _ => None,
        })
}

fn in_format_string(format: &mut LitStr) {
    let old: String = format.value();
    let rename = |part: &str| -> String {
        part.replace("{self}", &format!("{{{NEW_NAME}}}"))
            .replace("{self:", &format!("{{{NEW_NAME}:"))
    };
    let new: String = old
        .split("{{")
        .map(rename)
        .collect::<Vec<String>>()
        .join("{{");
    if new != old {
        *format = LitStr::new(&new, format.span());
    }
}
