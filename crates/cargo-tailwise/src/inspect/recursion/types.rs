//! Which of the crate's types can hold which, by the words in their definitions.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;

use crate::inspect::source::{Scope, ScopeKind, Source};
use crate::source::identifiers;

pub(super) struct Types(HashMap<String, Vec<String>>);

impl Types {
    /// It reads tokens, and so also finds the definitions that are passed to a macro.
    pub fn defined_in(texts: impl IntoIterator<Item = String>) -> Self {
        let mut types: HashMap<String, Vec<String>> = HashMap::new();
        let mut pending: Vec<TokenStream> = texts
            .into_iter()
            .filter_map(|text| text.parse().ok())
            .collect();
        while let Some(stream) = pending.pop() {
            let tokens: Vec<TokenTree> = stream.into_iter().collect();
            for index in 0..tokens.len() {
                match &tokens[index..] {
                    [TokenTree::Group(group), ..] => pending.push(group.stream()),
                    [TokenTree::Ident(keyword), TokenTree::Ident(name), rest @ ..]
                        if ["struct", "enum", "type"].iter().any(|it| keyword == it) =>
                    {
                        let definition: &[TokenTree] = rest
                            .split_inclusive(ends_definition)
                            .next()
                            .unwrap_or_default();
                        let own = |word: String| {
                            if word == "Self" {
                                name.to_string()
                            } else {
                                word
                            }
                        };
                        types
                            .entry(name.to_string())
                            .or_default()
                            .extend(definition.iter().flat_map(words).map(own));
                    }
                    _ => {}
                }
            }
        }
        Self(types)
    }

    /// Whether what `caller` is given can hold a value that has the method `callee`.
    pub fn may_reach(&self, source: &Source, caller: usize, callee: usize) -> bool {
        let (own, wanted): (&Scope, &Scope) = (source.scope_of(caller), source.scope_of(callee));
        let is_wanted = |word: &String| {
            *word == wanted.name
                || matches!(&wanted.kind, ScopeKind::TraitImpl(name) if name == word)
        };
        let mut pending: Vec<String> = words(&source.functions[caller].item.sig.inputs);
        pending.retain(|word| *word != own.name);
        match own.kind {
            ScopeKind::Trait => pending.push(own.name.clone()),
            _ => pending.extend(self.0.get(&own.name).into_iter().flatten().cloned()),
        }
        let mut seen: HashSet<String> = HashSet::new();
        while let Some(word) = pending.pop() {
            if is_wanted(&word) {
                return true;
            }
            if seen.insert(word.clone()) {
                pending.extend(self.0.get(&word).into_iter().flatten().cloned());
            }
        }
        false
    }
}

fn ends_definition(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        TokenTree::Punct(mark) => mark.as_char() == ';',
        _ => false,
    }
}

fn words(syntax: impl ToTokens) -> Vec<String> {
    identifiers(syntax).map(|word| word.to_string()).collect()
}
