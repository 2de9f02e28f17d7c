//! The user's `EXPR`.

use anyhow::{Result, anyhow, ensure};
use proc_macro2::{TokenStream, TokenTree};

pub struct Expression {
    pub written: String,
    /// Whether it uses `text`, so that each input must be UTF-8.
    pub is_text: bool,
    pub uses_bytes: bool,
}

impl Expression {
    pub fn parse(written: &str) -> Result<Self> {
        let parsed: syn::Expr =
            syn::parse_str(written).map_err(|it| anyhow!("EXPR is no Rust expression: {it}"))?;
        let [is_text, uses_bytes]: [bool; 2] =
            ["text", "bytes"].map(|it| uses(quote::quote!(#parsed), it));
        ensure!(
            is_text || uses_bytes,
            "EXPR uses neither `text` nor `bytes`, so no input would reach it"
        );
        Ok(Self {
            written: written.trim().to_owned(),
            is_text,
            uses_bytes,
        })
    }
}

/// By its tokens, since it may stand in a macro's arguments or in a format string.
fn uses(tokens: TokenStream, variable: &str) -> bool {
    let mut pending: Vec<TokenStream> = vec![tokens];
    while let Some(stream) = pending.pop() {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let text_at = |index: usize| {
            tokens
                .get(index)
                .map(ToString::to_string)
                .unwrap_or_default()
        };
        for (index, token) in tokens.iter().enumerate() {
            let is_part_of_path = || {
                let before: [String; 2] = [2, 1].map(|it| text_at(index.wrapping_sub(it)));
                text_at(index + 1) == ":"
                    || before == [":", ":"]
                    || before[1] == "." && before[0] != "."
            };
            match token {
                TokenTree::Group(group) => pending.push(group.stream()),
                TokenTree::Ident(name) if name == variable && !is_part_of_path() => return true,
                TokenTree::Literal(text)
                    if text.to_string().contains(&format!("{{{variable}}}")) =>
                {
                    return true;
                }
                _ => {}
            }
        }
    }
    false
}

#[test]
fn a_module_or_a_method_is_not_the_input() {
    let kind = |written| {
        Expression::parse(written)
            .ok()
            .map(|it| (it.is_text, it.uses_bytes))
    };
    assert_eq!(kind("text::parse(bytes).text()"), Some((false, true)));
    assert_eq!(kind("parse(text.bytes())"), Some((true, false)));
    assert_eq!(kind("parse(&format!(\"x = {text}\"))"), Some((true, false)));
    assert_eq!(kind("parse(Options { source: text })"), Some((true, false)));
    assert_eq!(kind("a::text()"), None);
}
