//! Which declarations mention a name. It goes by words alone, so it finds too many and never too few.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tokens::{identifiers, is_group, is_punct, is_word};
use super::unbuilt::impl_header;
use super::{Kind, Sources};

/// How a declaration passes on what it mentions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// `type A = B` or `use B as A`.
    Alias,
    /// A struct or an enum with it in a field.
    Field,
    /// A `const` or a `const fn`.
    Constant,
    /// A function with it in the signature.
    Signature,
    Macro,
}

#[derive(Default)]
pub struct Mentions {
    /// For each word, the declarations that have it.
    users: FxHashMap<String, Vec<(String, Via)>>,
    /// For each declaration, its words.
    used: FxHashMap<String, Vec<(String, Via)>>,
}

impl Mentions {
    pub fn of(sources: &Sources) -> Self {
        let mut mentions: Self = Self::default();
        for (_, item) in sources.items() {
            let (via, tokens): (Via, &[TokenTree]) = match item.kind {
                Kind::Alias => (Via::Alias, &item.rest),
                Kind::Type => (Via::Field, &item.rest),
                Kind::Macro => (Via::Macro, &item.rest),
                Kind::Function => (Via::Signature, &item.rest[..item.rest.len() - 1]),
                Kind::Impl | Kind::Trait | Kind::Module => continue,
            };
            let owner: Option<String> = item.parent.map(|it| sources[it].own_name().to_owned());
            mentions.add(&item.name, via, tokens, owner.as_slice());
        }
        for file in &sources.files {
            mentions.add_constants_and_renames(file.text.parse().unwrap_or_default());
        }
        mentions
    }

    /// `names`, and the declarations that lead to one of them by `ways`.
    pub fn leading_to<'a>(&'a self, name: &'a str, ways: &[Via]) -> FxHashSet<&'a str> {
        spread(&self.users, name, ways)
    }

    /// `name`, and the words that its declarations lead to by `ways`.
    pub fn reached_from<'a>(&'a self, name: &'a str, ways: &[Via]) -> FxHashSet<&'a str> {
        spread(&self.used, name, ways)
    }

    pub fn is_in_constant(&self, name: &str) -> bool {
        (self.users.get(name).into_iter().flatten()).any(|(_, via)| *via == Via::Constant)
    }

    fn add(&mut self, name: &str, via: Via, tokens: &[TokenTree], own_type: &[String]) {
        let mut words: FxHashSet<String> = (tokens.iter().flat_map(identifiers))
            .map(|word| word.to_string())
            .collect();
        if words.remove("Self") | words.remove("self") {
            words.extend(own_type.iter().cloned());
        }
        for word in words {
            (self.used.entry(name.to_owned()).or_default()).push((word.clone(), via));
            (self.users.entry(word).or_default()).push((name.to_owned(), via));
        }
    }

    /// These are no items of [`Sources`].
    fn add_constants_and_renames(&mut self, file: TokenStream) {
        let mut pending: Vec<(TokenStream, Vec<String>, bool)> = vec![(file, Vec::new(), false)];
        while let Some((stream, own_type, mut is_import)) = pending.pop() {
            let tokens: Vec<TokenTree> = stream.into_iter().collect();
            for index in 0..tokens.len() {
                let (before, rest): (&[TokenTree], &[TokenTree]) = tokens.split_at(index);
                match rest {
                    [TokenTree::Group(group), ..] => {
                        let header: Vec<String> = impl_header(before).unwrap_or(own_type.clone());
                        pending.push((group.stream(), header, is_import));
                    }
                    [_, word, TokenTree::Ident(name), ..] if is_import && is_word(word, "as") => {
                        self.add(&name.to_string(), Via::Alias, &rest[..1], &[]);
                    }
                    [word, ..] if is_word(word, "use") || is_punct(word, ';') => {
                        is_import = is_word(word, "use");
                    }
                    [word, ..] if is_word(word, "const") && starts_item(before) => {
                        let (name, item): (String, &[TokenTree]) = constant(rest);
                        self.add(&name, Via::Constant, item, &own_type);
                    }
                    _ => {}
                }
            }
        }
    }
}

fn spread<'a>(
    links: &'a FxHashMap<String, Vec<(String, Via)>>,
    name: &'a str,
    ways: &[Via],
) -> FxHashSet<&'a str> {
    crate::components::reached([name], |name| {
        (links.get(name).into_iter().flatten())
            .filter(|(_, via)| ways.contains(via))
            .map(|(next, _)| next.as_str())
    })
}

/// After a star or in a list of parameters, `const` starts no item.
fn starts_item(before: &[TokenTree]) -> bool {
    !(before.last()).is_some_and(|last| "*<,".chars().any(|mark| is_punct(last, mark)))
}

/// The name and the tokens of the `const` or `const fn` that `tokens` start with.
fn constant(tokens: &[TokenTree]) -> (String, &[TokenTree]) {
    let ends = |token: &TokenTree| is_punct(token, ';') || is_group(token, Delimiter::Brace);
    let item: &[TokenTree] = tokens.split_inclusive(ends).next().unwrap_or(tokens);
    let keyword: usize = (item.iter().take(5).position(|it| is_word(it, "fn"))).unwrap_or(0);
    let name: Option<String> = item.get(keyword + 1).map(ToString::to_string);
    (name.unwrap_or_default(), item)
}
