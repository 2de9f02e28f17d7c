//! Where a trait stands in a type's `derive` lists.

use std::ops::Range;

use proc_macro2::{Group, TokenStream, TokenTree};
use tailwise_program::source::{Item, ItemId, Sources};

use crate::checked::Checked;

/// One `derive(…)`. All ranges are bytes of the file.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Listed {
    /// The `#[…]` that it stands in.
    pub attribute: Range<usize>,
    /// Whether that holds nothing else.
    pub is_alone: bool,
    /// Those of the `cfg_attr`s around it, as they are written.
    pub conditions: Vec<String>,
    /// Its traits, each with the end of the comma after it.
    pub paths: Vec<(Range<usize>, usize)>,
}

impl Listed {
    /// All lists of the item.
    pub fn all(sources: &Sources, id: ItemId) -> Vec<Self> {
        let item: &Item = &sources[id];
        let text: &str = &sources.file_of(id).text[item.bytes.start..item.head];
        let bytes = |tokens: &[TokenTree]| -> Range<usize> {
            let ends = tokens.first().zip(tokens.last());
            ends.map_or(0..0, |(a, b)| {
                a.span().byte_range().start..b.span().byte_range().end
            })
        };
        let in_file = |it: Range<usize>| item.bytes.start + it.start..item.bytes.start + it.end;
        let tokens: Vec<TokenTree> = text
            .parse::<TokenStream>()
            .unwrap_or_default()
            .into_iter()
            .collect();
        let mut found: Vec<Self> = Vec::new();
        for attribute in tokens.chunks_exact(2) {
            let TokenTree::Group(brackets) = &attribute[1] else {
                continue;
            };
            let mut pending: Vec<(Vec<TokenTree>, Vec<String>, bool)> =
                vec![(brackets.stream().into_iter().collect(), Vec::new(), true)];
            while let Some((meta, mut conditions, is_alone)) = pending.pop() {
                let [TokenTree::Ident(name), TokenTree::Group(list), ..] = &meta[..] else {
                    continue;
                };
                let mut parts: Vec<Vec<TokenTree>> = parts(list);
                let without_comma = |part: &[TokenTree]| {
                    bytes(&part[..part.len() - usize::from(part.last().is_some_and(is_comma))])
                };
                if name == "derive" {
                    let path = |part: &Vec<TokenTree>| {
                        (in_file(without_comma(part)), in_file(bytes(part)).end)
                    };
                    found.push(Self {
                        attribute: in_file(bytes(attribute)),
                        is_alone,
                        conditions,
                        paths: parts.iter().map(path).collect(),
                    });
                } else if name == "cfg_attr" && !parts.is_empty() {
                    conditions.push(text[without_comma(&parts.remove(0))].to_owned());
                    let is_alone: bool = is_alone && parts.len() == 1;
                    pending.extend(
                        parts
                            .into_iter()
                            .map(|it| (it, conditions.clone(), is_alone)),
                    );
                }
            }
        }
        found
    }

    /// The list that has this trait.
    pub fn find(analysis: &Checked, id: ItemId, of_trait: &str) -> Option<Self> {
        let (_, bytes) = &analysis.derives.get(id, of_trait)?.written;
        (Self::all(&analysis.sources, id).into_iter())
            .find(|list| list.paths.iter().any(|(it, _)| it == bytes))
    }

    /// The feature that it stands under, if that is all of its condition.
    pub fn feature(&self) -> Option<String> {
        let mut features = self.conditions.iter().filter_map(|condition| {
            let value: &str = condition.strip_prefix("feature")?.split_once('=')?.1;
            Some(value.trim().trim_matches('"').to_owned())
        });
        features.next()
    }
}

/// The parts of a list, each with its comma.
fn parts(list: &Group) -> Vec<Vec<TokenTree>> {
    let tokens: Vec<TokenTree> = list.stream().into_iter().collect();
    tokens
        .split_inclusive(is_comma)
        .map(<[TokenTree]>::to_vec)
        .collect()
}

fn is_comma(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(mark) if mark.as_char() == ',')
}
