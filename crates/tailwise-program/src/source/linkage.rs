//! Whether a crate links `std` and `alloc`, in any of its configurations.

use proc_macro2::{TokenStream, TokenTree};

use super::SourceFile;

/// When a package links `std`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Std {
    Always,
    With(String),
    Never,
}

impl Std {
    /// For the crate that starts at `root`.
    pub fn of_root(root: &SourceFile, has_feature: impl Fn(&str) -> bool) -> Self {
        let Some(conditions) = root
            .is_no_std
            .then(|| conditions(&root.text, "std"))
            .flatten()
        else {
            return Self::Always;
        };
        // The usual names come first, since a condition may list other features that need `std`.
        let named = conditions
            .iter()
            .flat_map(|text| text.split('"').skip(1).step_by(2));
        let mut names = ["std", "use_std", "use-std"].into_iter().chain(named);
        (names.find(|name| has_feature(name)))
            .map_or(Self::Never, |name| Self::With(name.to_owned()))
    }
}

impl SourceFile {
    /// For a crate's root: whether every build links `alloc`, so that all its users have an allocator.
    pub fn always_allocates(&self) -> bool {
        !self.is_no_std
            || (["std", "alloc"].iter()).any(|name| conditions(&self.text, name).is_none())
    }
}

/// The attributes of a `no_std` crate's root that decide whether it links the crate `name`, or `None`
/// if it always does.
fn conditions(root: &str, name: &str) -> Option<Vec<String>> {
    let tokens: TokenStream = root.parse().unwrap_or_default();
    let words: Vec<String> = (tokens.into_iter())
        .map(|token| match token {
            TokenTree::Group(group) if group.delimiter() == proc_macro2::Delimiter::Brace => {
                ";".to_owned()
            }
            other => other.to_string().replace(' ', ""),
        })
        .collect();
    let mut found: Vec<String> = Vec::new();
    for item in words.split(|word| word == ";") {
        let is_switch =
            |word: &&String| word.starts_with("[cfg_attr(not(") && word.contains("no_std");
        found.extend(item.iter().filter(is_switch).cloned());
        if item.windows(3).any(|it| it == ["extern", "crate", name]) {
            found.push(item.iter().find(|word| word.starts_with("[cfg("))?.clone());
        }
    }
    Some(found)
}
