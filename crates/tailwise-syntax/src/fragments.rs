//! Keeps the precedence of what `macro_rules!` has put into an item.
//!
//! `$e * 2` with `1 + 1` for `$e` reaches a procedural macro with an invisible group around the sum.
//! rustc ignores such a group on its way back, and would read `1 + 1 * 2`. So it becomes parentheses.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use syn::Expr;

use crate::analysis::shapes::bare;

/// `tokens`, with parentheses around each fragment whose neighbours could pull it apart.
pub(crate) fn parenthesize(tokens: TokenStream) -> TokenStream {
    changed(&tokens).unwrap_or(tokens)
}

/// `None` if there is nothing to do. A stream that is not rebuilt keeps its invisible groups.
fn changed(stream: &TokenStream) -> Option<TokenStream> {
    let mut tokens: Vec<TokenTree> = stream.clone().into_iter().collect();
    let mut is_changed: bool = false;
    for index in 0..tokens.len() {
        let TokenTree::Group(group) = &tokens[index] else {
            continue;
        };
        let (before, after): (Option<&TokenTree>, Option<&TokenTree>) =
            (tokens[..index].last(), tokens.get(index + 1));
        let inner: Option<TokenStream> = changed(&group.stream());
        let rebuilt: Group =
            if group.delimiter() == Delimiter::None && needs_parentheses(group, before, after) {
                Group::new(
                    Delimiter::Parenthesis,
                    inner.unwrap_or_else(|| group.stream()),
                )
            } else if let Some(inner) = inner {
                let mut same: Group = Group::new(group.delimiter(), inner);
                same.set_span(group.span());
                same
            } else {
                continue;
            };
        tokens[index] = rebuilt.into();
        is_changed = true;
    }
    is_changed.then(|| tokens.into_iter().collect())
}

fn needs_parentheses(
    fragment: &Group,
    before: Option<&TokenTree>,
    after: Option<&TokenTree>,
) -> bool {
    let sign = |token: Option<&TokenTree>| match token {
        Some(TokenTree::Punct(sign)) => Some((sign.as_char(), sign.spacing())),
        _ => None,
    };
    let separates =
        |token: Option<&TokenTree>| token.is_none() || matches!(sign(token), Some((',' | ';', _)));
    if separates(before) && separates(after) {
        return false;
    }
    let Ok(expr) = syn::parse2::<Expr>(fragment.stream()) else {
        let text: String = fragment.stream().to_string();
        return text.starts_with("dyn ") && text.contains('+');
    };
    match bare(&expr) {
        // A negative bound of a range pattern cannot have them.
        Expr::Unary(negated) if matches!(bare(&negated.expr), Expr::Lit(_)) => {
            sign(after) == Some(('.', Spacing::Alone))
        }
        Expr::If(_) | Expr::Match(_) | Expr::Loop(_) | Expr::Unsafe(_) => {
            sign(after).is_some() && !separates(after)
        }
        Expr::Assign(_)
        | Expr::Binary(_)
        | Expr::Break(_)
        | Expr::Cast(_)
        | Expr::Closure(_)
        | Expr::Field(_)
        | Expr::Range(_)
        | Expr::RawAddr(_)
        | Expr::Reference(_)
        | Expr::Return(_)
        | Expr::Struct(_)
        | Expr::Unary(_) => true,
        _ => false,
    }
}
