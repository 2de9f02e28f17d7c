//! One item of a source file.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;

use super::tokens::{identifiers, is_group, is_punct, is_word, split, type_of};
use super::{FileId, ItemId};
use crate::model::types::Type;

/// A type in the source, with its bytes.
pub type WrittenType = (Type, Range<usize>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// A struct or an enum.
    Type,
    Alias,
    Impl,
    Trait,
    Module,
    Macro,
}

#[derive(Debug)]
pub struct Item {
    pub kind: Kind,
    /// Empty for an `impl`. In a macro it can be `$name`.
    pub name: String,
    pub file: FileId,
    pub parent: Option<ItemId>,
    /// From its first attribute to its end.
    pub bytes: Range<usize>,
    /// The first byte after its attributes.
    pub head: usize,
    pub name_bytes: Range<usize>,
    /// Whether it is, or in a macro could be, plain `pub`.
    pub is_public: bool,
    pub is_const: bool,
    pub is_async: bool,
    pub is_extern: bool,
    /// Whether no `cfg` on it or around it is off.
    pub is_active: bool,
    /// Whether it stands in the rules or the arguments of a macro.
    pub is_in_macro: bool,
    /// Its own type and const parameters.
    pub parameters: Vec<String>,
    /// The trait and the type of an `impl`.
    pub header: Option<(Option<Type>, Type)>,
    pub(super) attributes: Vec<Group>,
    /// The tokens from its first attribute to the end of its generics.
    pub(super) front: Vec<TokenTree>,
    /// The tokens after those.
    pub(super) rest: Vec<TokenTree>,
}

/// Its tokens keep their places in the file, and so does the syntax that is parsed from them.
impl ToTokens for Item {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.front.iter().chain(&self.rest).cloned());
    }
}

impl Item {
    /// Its name, or for an `impl` that of its type.
    pub fn own_name(&self) -> &str {
        (self.header.as_ref()).map_or(&self.name, |(_, owner)| owner.name())
    }

    /// The attributes before it.
    pub fn attributes(&self) -> Vec<syn::Attribute> {
        let tokens = self.front[..2 * self.attributes.len()].iter().cloned();
        (syn::Attribute::parse_outer.parse2(tokens.collect())).unwrap_or_default()
    }

    /// What stands between its braces.
    pub fn body(&self) -> Option<&Group> {
        match self.rest.last()? {
            TokenTree::Group(body) => Some(body),
            _ => None,
        }
    }

    /// Whether `word` stands anywhere in its attributes.
    pub fn has_attribute(&self, word: &str) -> bool {
        self.attributes
            .iter()
            .flat_map(identifiers)
            .any(|each| each == word)
    }

    /// The path in its `derive` lists that ends in this name.
    pub fn derive_of(&self, name: &str) -> Option<WrittenType> {
        (self.derives().into_iter()).find(|(path, _)| path.name() == name)
    }

    /// The paths in its `derive` lists, those under `cfg_attr` too.
    pub fn derives(&self) -> Vec<WrittenType> {
        let mut found: Vec<WrittenType> = Vec::new();
        let mut pending: Vec<Group> = self.attributes.clone();
        while let Some(group) = pending.pop() {
            let tokens: Vec<TokenTree> = group.stream().into_iter().collect();
            for pair in tokens.windows(2) {
                match pair {
                    [name, TokenTree::Group(list)] if is_word(name, "derive") => {
                        let paths: Vec<TokenTree> = list.stream().into_iter().collect();
                        found.extend(split(&paths).into_iter().filter_map(spanned_type));
                    }
                    [name, TokenTree::Group(list)] if is_word(name, "cfg_attr") => {
                        pending.push(list.clone());
                    }
                    _ => {}
                }
            }
        }
        found
    }

    /// The types of the fields of a struct or of all variants, or what an alias stands for.
    pub fn field_types(&self) -> Vec<WrittenType> {
        if self.kind == Kind::Alias {
            let written: &[TokenTree] = self.rest.get(1..self.rest.len() - 1).unwrap_or_default();
            return spanned_type(written).into_iter().collect();
        }
        let mut found: Vec<WrittenType> = Vec::new();
        let tuple: Option<&Group> = match self.rest.first() {
            Some(TokenTree::Group(tuple)) => Some(tuple),
            _ => None,
        };
        let mut lists: Vec<Group> = tuple.or(self.body()).into_iter().cloned().collect();
        while let Some(list) = lists.pop() {
            let tokens: Vec<TokenTree> = list.stream().into_iter().collect();
            for entry in split(&tokens).into_iter().map(without_prefix) {
                match entry {
                    _ if list.delimiter() == Delimiter::Parenthesis => {
                        found.extend(spanned_type(entry));
                    }
                    [_, TokenTree::Group(variant), ..] => lists.push(variant.clone()),
                    [_, colon, written @ ..] if is_punct(colon, ':') => {
                        found.extend(spanned_type(written));
                    }
                    _ => {}
                }
            }
        }
        found.sort_by_key(|(_, bytes)| bytes.start);
        found
    }
}

/// A field or a variant without its attributes and visibility.
fn without_prefix(mut entry: &[TokenTree]) -> &[TokenTree] {
    loop {
        entry = match entry {
            [hash, _, rest @ ..] if is_punct(hash, '#') => rest,
            [word, scope, rest @ ..]
                if is_word(word, "pub")
                    && is_group(scope, Delimiter::Parenthesis)
                    && !rest.is_empty() =>
            {
                rest
            }
            [word, rest @ ..] if is_word(word, "pub") => rest,
            _ => return entry,
        };
    }
}

fn spanned_type(tokens: &[TokenTree]) -> Option<WrittenType> {
    let start: usize = tokens.first()?.span().byte_range().start;
    Some((
        type_of(tokens),
        start..tokens.last()?.span().byte_range().end,
    ))
}
