//! Finds the items in a file.
//!
//! It reads tokens, not syntax: items inside macros count, and so does syntax of old editions.

use std::ops::Range;

use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::item::{Item, Kind};
use super::tokens::{find_outside, identifiers, is_group, is_punct, is_word, split, type_of};
use super::{FileId, Import, ItemId};
use crate::model::types::Type;

/// The words that can stand between an item's attributes and its keyword.
const QUALIFIERS: [&str; 8] = [
    "pub", "const", "async", "unsafe", "safe", "extern", "default", "auto",
];

pub(super) struct Scanner<'a> {
    pub file: FileId,
    pub cfg: &'a [Cfg],
    pub items: &'a mut Vec<Item>,
    pub imports: &'a mut Vec<Import>,
}

/// What stands around some tokens.
#[derive(Clone, Copy, Default)]
struct Within {
    parent: Option<ItemId>,
    is_macro: bool,
    depth: usize,
}

impl Scanner<'_> {
    /// Returns how deep the brackets go.
    pub fn scan(&mut self, file: TokenStream) -> usize {
        let mut deepest: usize = 0;
        let mut pending: Vec<(TokenStream, Within)> = vec![(file, Within::default())];
        while let Some((stream, within)) = pending.pop() {
            deepest = deepest.max(within.depth);
            let tokens: Vec<TokenTree> = stream.into_iter().collect();
            let mut index: usize = 0;
            while let Some(token) = tokens.get(index) {
                let mut inner: Within = within;
                inner.depth += 1;
                if let TokenTree::Group(group) = token {
                    inner.is_macro |= matches!(&tokens[..index],
                        [.., TokenTree::Ident(_), mark] if is_punct(mark, '!'));
                    pending.push((group.stream(), inner));
                } else if is_word(token, "use") {
                    self.import(&tokens[index + 1..]);
                } else if let Some((item, last)) = self.item(&tokens, index, within) {
                    inner.parent = Some(ItemId(self.items.len()));
                    inner.is_macro |= item.kind == Kind::Macro;
                    pending.extend(item.body().map(|body| (body.stream(), inner)));
                    self.items.push(item);
                    index = last;
                }
                index += 1;
            }
        }
        deepest
    }

    fn import(&mut self, tokens: &[TokenTree]) {
        let tree = tokens.iter().take_while(|token| !is_punct(token, ';'));
        let names: Vec<String> = tree
            .flat_map(identifiers)
            .map(|word| word.to_string())
            .collect();
        if let Some(root) = names.first().cloned() {
            self.imports.push(Import { root, names });
        }
    }

    /// The item whose keyword is `tokens[keyword]`, and the index of its last token.
    fn item(
        &self,
        tokens: &[TokenTree],
        keyword: usize,
        Within {
            parent, is_macro, ..
        }: Within,
    ) -> Option<(Item, usize)> {
        let kind: Kind = kind_of(&tokens[keyword])?;
        let head: usize = head_of(tokens, keyword);
        let (name, name_index): (String, usize) = match (kind, &tokens[keyword + 1..]) {
            (Kind::Impl, _) if starts_item(&tokens[..head]) => (String::new(), keyword),
            (Kind::Impl, _) => return None,
            (_, [mark, TokenTree::Ident(name), ..]) if is_punct(mark, '$') => {
                (format!("${name}"), keyword + 2)
            }
            (Kind::Macro, [_, TokenTree::Ident(name), ..]) => (name.to_string(), keyword + 2),
            (_, [TokenTree::Ident(name), ..]) => (name.to_string().replace("r#", ""), keyword + 1),
            _ => return None,
        };
        let (parameters, after_generics): (Vec<String>, usize) = generics(tokens, name_index + 1);
        let ends = |token: &TokenTree| -> bool {
            is_punct(token, ';') || is_group(token, Delimiter::Brace)
        };
        let last: usize = match tokens.get(after_generics)? {
            // A macro's rules can stand in any brackets.
            TokenTree::Group(_) if kind == Kind::Macro => after_generics,
            _ => after_generics + find_outside(&tokens[after_generics..], ends)?,
        };
        let mut start: usize = head;
        let mut attributes: Vec<Group> = Vec::new();
        while let [.., hash, TokenTree::Group(attribute)] = &tokens[..start]
            && is_punct(hash, '#')
        {
            attributes.insert(0, attribute.clone());
            start -= 2;
        }
        let has = |word: &str| -> bool { tokens[head..keyword].iter().any(|t| is_word(t, word)) };
        let is_restricted: bool = is_group(&tokens[head + 1], Delimiter::Parenthesis);
        let bytes = |index: usize| -> Range<usize> { tokens[index].span().byte_range() };
        let rest: Vec<TokenTree> = tokens[after_generics..=last].to_vec();
        let item: Item = Item {
            kind,
            name,
            file: self.file,
            parent,
            bytes: bytes(start).start..bytes(last).end,
            head: bytes(head).start,
            name_bytes: bytes(name_index),
            is_public: has("pub") && !is_restricted || is_punct(&tokens[head], '$'),
            is_const: has("const"),
            is_async: has("async"),
            is_extern: has("extern"),
            is_active: attributes.iter().all(|each| self.allows(each))
                && parent.is_none_or(|parent| self.items[parent.0].is_active),
            is_in_macro: is_macro,
            parameters,
            header: (kind == Kind::Impl).then(|| impl_header(&rest[..rest.len() - 1])),
            attributes,
            front: tokens[start..after_generics].to_vec(),
            rest,
        };
        Some((item, last))
    }

    /// Whether `attribute` is anything but a `cfg` that is off.
    fn allows(&self, attribute: &Group) -> bool {
        let tokens: Vec<TokenTree> = attribute.stream().into_iter().collect();
        match tokens.as_slice() {
            [name, TokenTree::Group(condition)] if is_word(name, "cfg") => {
                let condition: Option<CfgExpr> = condition.stream().to_string().parse().ok();
                condition.is_none_or(|condition| condition.matches(self.cfg))
            }
            _ => true,
        }
    }
}

fn kind_of(token: &TokenTree) -> Option<Kind> {
    let TokenTree::Ident(word) = token else {
        return None;
    };
    Some(match word.to_string().as_str() {
        "fn" => Kind::Function,
        "struct" | "enum" => Kind::Type,
        "type" => Kind::Alias,
        "impl" => Kind::Impl,
        "trait" => Kind::Trait,
        "mod" => Kind::Module,
        "macro_rules" => Kind::Macro,
        _ => return None,
    })
}

/// The index of the first token after the attributes.
fn head_of(tokens: &[TokenTree], keyword: usize) -> usize {
    let mut head: usize = keyword;
    loop {
        head -= match &tokens[..head] {
            [.., mark, TokenTree::Ident(_)] if is_punct(mark, '$') => 2,
            [.., word] if QUALIFIERS.iter().any(|each| is_word(word, each)) => 1,
            [.., word, TokenTree::Group(_)] if is_word(word, "pub") => 2,
            [.., word, TokenTree::Literal(_)] if is_word(word, "extern") => 2,
            _ => return head,
        };
    }
}

/// Tells an `impl` block from `impl Trait` by the tokens before it.
fn starts_item(before: &[TokenTree]) -> bool {
    before.last().is_none_or(|last| {
        matches!(last, TokenTree::Group(_)) || is_punct(last, ';') || is_punct(last, '*')
    })
}

/// The names of the type and const parameters that start at `open`, and the index after them.
fn generics(tokens: &[TokenTree], open: usize) -> (Vec<String>, usize) {
    let inside: &[TokenTree] = match tokens.get(open) {
        Some(token) if is_punct(token, '<') => &tokens[open + 1..],
        _ => return (Vec::new(), open),
    };
    let Some(close) = find_outside(inside, |token| is_punct(token, '>')) else {
        return (Vec::new(), open);
    };
    let name = |parameter: &[TokenTree]| -> Option<String> {
        let is_name = |token: &&TokenTree| -> bool {
            matches!(token, TokenTree::Ident(word) if word != "const")
        };
        let is_lifetime: bool = is_punct(parameter.first()?, '\'');
        let name: &TokenTree = parameter.iter().find(is_name)?;
        (!is_lifetime).then(|| name.to_string())
    };
    let names: Vec<String> = (split(&inside[..close]).into_iter())
        .filter_map(name)
        .collect();
    (names, open + close + 2)
}

/// The trait and the type of an `impl`.
fn impl_header(tokens: &[TokenTree]) -> (Option<Type>, Type) {
    let end: usize = find_outside(tokens, |token| is_word(token, "where")).unwrap_or(tokens.len());
    match find_outside(&tokens[..end], |token| is_word(token, "for")) {
        Some(at) => (Some(type_of(&tokens[..at])), type_of(&tokens[at + 1..end])),
        None => (None, type_of(&tokens[..end])),
    }
}
