//! Questions about tokens that have not been parsed.

use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use tailwise_syntax::analysis::shapes;

use crate::model::types::Type;

pub(super) fn type_of(tokens: &[TokenTree]) -> Type {
    let text: String = tokens.iter().cloned().collect::<TokenStream>().to_string();
    Type::parse(&text.replace("$ ", "$"))
}

/// The parts between the commas outside angle brackets.
pub(super) fn split(mut tokens: &[TokenTree]) -> Vec<&[TokenTree]> {
    let mut parts: Vec<&[TokenTree]> = Vec::new();
    while let Some(comma) = find_outside(tokens, |token| is_punct(token, ',')) {
        parts.push(&tokens[..comma]);
        tokens = &tokens[comma + 1..];
    }
    parts.push(tokens);
    parts
}

pub(super) fn find_outside(
    tokens: &[TokenTree],
    is_wanted: impl Fn(&TokenTree) -> bool,
) -> Option<usize> {
    let mut depth: usize = 0;
    let mut is_in_arrow: bool = false;
    for (index, token) in tokens.iter().enumerate() {
        if is_in_arrow && is_punct(token, '>') {
            // The tip of `->` closes nothing.
        } else if depth == 0 && is_wanted(token) {
            return Some(index);
        } else if is_punct(token, '<') {
            depth += 1;
        } else if is_punct(token, '>') {
            depth = depth.saturating_sub(1);
        }
        is_in_arrow = matches!(token, TokenTree::Punct(mark)
            if mark.as_char() == '-' && mark.spacing() == Spacing::Joint);
    }
    None
}

/// Every identifier and keyword in `syntax`, in source order.
pub fn identifiers(syntax: impl ToTokens) -> impl Iterator<Item = Ident> {
    shapes::leaves(syntax).filter_map(|token| match token {
        TokenTree::Ident(word) => Some(word),
        _ => None,
    })
}

pub(super) fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(each) if each == word)
}

pub(super) fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(each) if each.as_char() == mark)
}

pub(super) fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(each) if each.delimiter() == delimiter)
}
