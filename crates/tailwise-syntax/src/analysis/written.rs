//! What looks like a call, among tokens that are not parsed.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

/// `name(…)`, with what stands before it.
pub(crate) struct WrittenCall {
    pub prefix: Prefix,
    pub name: Ident,
    pub arguments: Group,
}

/// What stands before a name that is called, with the name at its end if it has one.
pub(crate) enum Prefix {
    None,
    /// `receiver.`
    Receiver(Option<Ident>),
    /// `parent::`
    Path(Option<Ident>),
}

impl Prefix {
    /// Whether it is `self.` or `Self::`.
    pub fn is_self(&self) -> bool {
        match self {
            Self::Receiver(Some(receiver)) => receiver == "self",
            Self::Path(Some(parent)) => parent == "Self",
            _ => false,
        }
    }
}

/// The calls in `tokens`, at any depth.
pub(crate) fn calls_in(tokens: TokenStream) -> Vec<WrittenCall> {
    let mut calls: Vec<WrittenCall> = Vec::new();
    let mut streams: Vec<TokenStream> = vec![tokens];
    while let Some(stream) = streams.pop() {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else {
                continue;
            };
            streams.push(group.stream());
            let (Delimiter::Parenthesis, [before @ .., TokenTree::Ident(name)]) =
                (group.delimiter(), &tokens[..index])
            else {
                continue;
            };
            if let Some(prefix) = prefix_of(before) {
                calls.push(WrittenCall {
                    prefix,
                    name: name.clone(),
                    arguments: group.clone(),
                });
            }
        }
    }
    calls
}

/// `None` if the name that follows is being declared, or is a macro's variable.
fn prefix_of(before: &[TokenTree]) -> Option<Prefix> {
    let back = |distance: usize| before.iter().nth_back(distance);
    let is_sign = |distance: usize, sign: char| matches!(back(distance), Some(TokenTree::Punct(found)) if found.as_char() == sign);
    let name = |distance: usize| match back(distance) {
        Some(TokenTree::Ident(name)) => Some(name.clone()),
        _ => None,
    };
    if is_sign(0, '$') || name(0).is_some_and(|keyword| keyword == "fn") {
        None
    } else if is_sign(0, '.') && !is_sign(1, '.') {
        Some(Prefix::Receiver(name(1)))
    } else if is_sign(0, ':') && is_sign(1, ':') {
        Some(Prefix::Path(name(2)))
    } else {
        Some(Prefix::None)
    }
}
