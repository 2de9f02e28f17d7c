//! The parts of a function's signature, and of a struct's list of fields.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenTree};

use super::tokens::{identifiers, is_punct, is_word, split};
use super::{Item, Kind, List};

pub struct Signature {
    /// The words before `fn`, without a visibility.
    pub qualifiers: Vec<String>,
    pub parameters: List,
    pub has_receiver: bool,
    /// Those of the other parameters, unless one is a pattern.
    pub names: Option<Vec<String>>,
    /// Each `mut` of a parameter itself, with the space after it.
    pub mutables: Vec<Range<usize>>,
    /// Whether the arguments of a call tell all its generic arguments.
    pub is_inferred: bool,
    /// The bytes of its body's `{`.
    pub brace: Range<usize>,
}

impl Item {
    pub fn signature(&self) -> Option<Signature> {
        let (Kind::Function, TokenTree::Group(list)) = (self.kind, self.rest.first()?) else {
            return None;
        };
        let tokens: Vec<TokenTree> = list.stream().into_iter().collect();
        let mut entries: Vec<&[TokenTree]> = split(&tokens);
        entries.retain(|it| !it.is_empty());
        let is_receiver = |it: &&[TokenTree]| {
            it.iter()
                .take_while(|it| !is_punct(it, ':'))
                .any(|it| is_word(it, "self"))
        };
        let has_receiver: bool = entries.first().is_some_and(is_receiver);
        let name = |entry: &&[TokenTree]| match &entry[usize::from(is_word(&entry[0], "mut"))..] {
            [TokenTree::Ident(name), colon, ..] if is_punct(colon, ':') && name != "_" => {
                Some(name.to_string())
            }
            _ => None,
        };
        let start = |it: &TokenTree| it.span().byte_range().start;
        let head = self.front[2 * self.attributes.len()..]
            .iter()
            .take_while(|it| !is_word(it, "fn"));
        Some(Signature {
            qualifiers: head
                .filter(|it| !is_word(it, "pub") && !matches!(it, TokenTree::Group(_)))
                .map(ToString::to_string)
                .collect(),
            parameters: List::of(list),
            has_receiver,
            names: entries[has_receiver.into()..].iter().map(name).collect(),
            mutables: entries
                .iter()
                .filter(|it| is_word(&it[0], "mut"))
                .map(|it| start(&it[0])..start(&it[1]))
                .collect(),
            is_inferred: self
                .parameters
                .iter()
                .all(|name| identifiers(list).any(|it| it == name)),
            brace: self.body()?.span_open().byte_range(),
        })
    }

    /// The named fields of a struct.
    pub fn named_fields(&self) -> Option<List> {
        let is_struct: bool = self.front.iter().any(|it| is_word(it, "struct"));
        self.body()
            .filter(|it| is_struct && it.delimiter() == Delimiter::Brace)
            .map(List::of)
    }
}
