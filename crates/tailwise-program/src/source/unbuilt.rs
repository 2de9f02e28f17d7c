//! The code that some builds have left out: under a `cfg` that is off in each, or in a file that none
//! reads. The compiler has said nothing about it, so only its words are known.

use std::ops::Range;
use std::path::{Path, PathBuf};

use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use rustc_hash::FxHashSet;
use walkdir::{DirEntry, WalkDir};

use super::file::SourceFile;
use super::tokens::{find_outside, identifiers, is_group, is_punct, is_word, split};
use super::{Builds, Kind, Sources};

/// Words that start an item which a block in braces ends.
const BLOCK_ITEMS: [&str; 8] = [
    "fn", "struct", "enum", "union", "impl", "trait", "mod", "extern",
];
/// Words that start something which only a semicolon ends.
const STATEMENTS: [&str; 5] = ["let", "use", "type", "static", "const"];
/// Derives that only borrow the fields, and so compile beside any other.
#[rustfmt::skip]
const BORROWING_DERIVES: [&str; 11] = [
    "Clone", "Debug", "Default", "Deserialize", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd",
    "Serialize", "derive",
];

/// Tokens, the configurations that compile them, and the words of the `impl` around them.
type Region<'a> = (Vec<TokenTree>, Vec<&'a [Cfg]>, Vec<String>);

/// An item, a statement, a field or a whole file that no build has compiled.
pub struct Unbuilt {
    pub path: PathBuf,
    pub line: u32,
    pub bytes: Range<usize>,
    /// Without the `cfg` attribute.
    pub tokens: TokenStream,
    /// The words in the header of the `impl` around it, which `Self` can stand for.
    pub own_type: Vec<String>,
    /// Whether it is a test, or a module or a crate for tests, whose items no other code uses.
    pub is_test: bool,
}

impl Sources {
    /// What `builds` leave out of the package in `folder`.
    pub fn unbuilt(&self, folder: &Path, builds: &Builds) -> Vec<Unbuilt> {
        let hides_cfg = |id| identifiers(&self[id]).any(|word| word == "cfg");
        let conditional_macros: FxHashSet<&str> = (self.items())
            .filter(|&(id, item)| item.kind == Kind::Macro && hides_cfg(id))
            .map(|(_, item)| item.name.as_str())
            .chain(["cfg_if", "cfg_select"])
            .collect();
        let mut found: Vec<Unbuilt> = Vec::new();
        for path in rust_files(folder) {
            // A file that `fix` is editing counts as it was.
            let known: Option<String> = self.file_at(&path).map(|id| self[id].text.clone());
            let Some(text) = known.or_else(|| std::fs::read_to_string(&path).ok()) else {
                continue;
            };
            let configurations: Vec<&[Cfg]> =
                (builds.get(&path).into_iter().flatten().map(Vec::as_slice)).collect();
            let (file, tokens): (SourceFile, TokenStream) = SourceFile::new(path, text, folder);
            found.extend(in_file(&file, tokens, configurations, &conditional_macros));
        }
        found
    }
}

/// Without build output, hidden folders, and other packages.
fn rust_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_apart = |entry: &DirEntry| -> bool {
        entry.file_name().as_encoded_bytes().starts_with(b".")
            || (["Cargo.toml", "CACHEDIR.TAG"].iter()).any(|it| entry.path().join(it).exists())
    };
    (WalkDir::new(folder).follow_links(true).sort_by_file_name())
        .into_iter()
        .filter_entry(move |it| it.depth() == 0 || !it.file_type().is_dir() || !is_apart(it))
        .filter_map(|entry| Some(entry.ok()?.into_path()))
        .filter(|path| path.extension().is_some_and(|it| it == "rs"))
}

fn in_file(
    file: &SourceFile,
    tokens: TokenStream,
    configurations: Vec<&[Cfg]>,
    conditional_macros: &FxHashSet<&str>,
) -> Vec<Unbuilt> {
    let mut found: Vec<Unbuilt> = Vec::new();
    let mut add = |tokens: &[TokenTree], own_type: &[String], is_test: bool| {
        if let Some((first, last)) = tokens.first().zip(tokens.last()) {
            let bytes: Range<usize> = first.span().byte_range().start..last.span().byte_range().end;
            found.push(Unbuilt {
                path: file.path.clone(),
                line: file.line_of(bytes.start),
                bytes,
                tokens: tokens.iter().cloned().collect(),
                own_type: own_type.to_vec(),
                is_test,
            });
        }
    };
    let mut pending: Vec<Region<'_>> =
        vec![(tokens.into_iter().collect(), configurations, Vec::new())];
    while let Some((tokens, configurations, own_type)) = pending.pop() {
        if configurations.is_empty() {
            add(&tokens, &own_type, file.text.contains("#[test]"));
            continue;
        }
        let mut index: usize = 0;
        while index < tokens.len() {
            let rest: &[TokenTree] = &tokens[index..];
            if let Some((length, is_inner, condition)) = condition_at(rest) {
                let is_on = |cfg: &&[Cfg]| {
                    (condition.to_string().parse()).is_ok_and(|it: CfgExpr| it.matches(cfg))
                };
                let on: Vec<&[Cfg]> = configurations.iter().copied().filter(is_on).collect();
                let after: &[TokenTree] = &rest[length..];
                let governed: &[TokenTree] = if is_inner { after } else { element(after) };
                if on.is_empty() {
                    let has = |word: &str| identifiers(&condition).any(|each| each == word);
                    let is_apart: bool = rest[length - 1].to_string() == "[test]"
                        || governed
                            .iter()
                            .any(|it| is_word(it, "mod") || is_word(it, "extern"));
                    add(
                        governed,
                        &own_type,
                        is_apart && has("test") && !has("not") && !has("any"),
                    );
                } else {
                    pending.push((governed.to_vec(), on, own_type.clone()));
                }
                index += length + governed.len();
                continue;
            }
            match rest {
                [TokenTree::Ident(name), mark, TokenTree::Group(_), ..]
                    if is_punct(mark, '!') && conditional_macros.contains(&*name.to_string()) =>
                {
                    add(&rest[..3], &own_type, false);
                    index += 2;
                }
                [TokenTree::Group(group), ..] => {
                    let header: Option<Vec<String>> = impl_header(&tokens[..index]);
                    let inside: Vec<TokenTree> = group.stream().into_iter().collect();
                    let own_type: Vec<String> = header.unwrap_or_else(|| own_type.clone());
                    pending.push((inside, configurations.clone(), own_type));
                }
                _ => {}
            }
            index += 1;
        }
    }
    found
}

/// If `tokens` start with an attribute that can leave code out: its length, whether it is an inner
/// one, and its condition. A conditional derive counts, with its type as the code.
fn condition_at(tokens: &[TokenTree]) -> Option<(usize, bool, TokenStream)> {
    let (length, attribute): (usize, &Group) = match tokens {
        [hash, TokenTree::Group(attribute), ..] if is_punct(hash, '#') => (2, attribute),
        [hash, mark, TokenTree::Group(attribute), ..]
            if is_punct(hash, '#') && is_punct(mark, '!') =>
        {
            (3, attribute)
        }
        _ => return None,
    };
    let inside: Vec<TokenTree> = attribute.stream().into_iter().collect();
    let condition: TokenStream = match &inside[..] {
        [name] if is_word(name, "test") => name.clone().into(),
        [name, TokenTree::Group(condition)] if is_word(name, "cfg") => condition.stream(),
        [name, TokenTree::Group(list)] if is_word(name, "cfg_attr") => {
            let list: Vec<TokenTree> = list.stream().into_iter().collect();
            let parts: Vec<&[TokenTree]> = split(&list);
            parts[1..].iter().find(|it| is_unknown_derive(it))?;
            parts[0].iter().cloned().collect()
        }
        _ => return None,
    };
    Some((length, length == 3, condition))
}

fn is_unknown_derive(attribute: &[TokenTree]) -> bool {
    let [name, TokenTree::Group(list)] = attribute else {
        return false;
    };
    let list: Vec<TokenTree> = list.stream().into_iter().collect();
    let mut names = split(&list).into_iter().filter_map(<[TokenTree]>::last);
    is_word(name, "derive")
        && names.any(|last| !BORROWING_DERIVES.iter().any(|known| is_word(last, known)))
}

/// The item, statement, field or arm that `tokens` start with. In doubt it takes more.
fn element(tokens: &[TokenTree]) -> &[TokenTree] {
    let is_any = |token: &TokenTree, words: &[&str]| words.iter().any(|it| is_word(token, it));
    let is_braces = |token: &TokenTree| is_group(token, Delimiter::Brace);
    let first_end = |token: &TokenTree| is_braces(token) || is_punct(token, ';');
    let head: &[TokenTree] = &tokens[..tokens.iter().position(first_end).unwrap_or(tokens.len())];
    let is_mark = |token: &&TokenTree| [':', '=', ','].iter().any(|it| is_punct(token, *it));
    let mut words = head.iter().take_while(|token| !is_mark(token));
    let is_macro: bool = head.iter().rev().take(2).any(|it| is_punct(it, '!'));
    let last: Option<usize> = if words.clone().any(|it| is_any(it, &BLOCK_ITEMS))
        || is_macro && words.clone().count() == head.len()
        || head.is_empty()
    {
        tokens.iter().position(first_end)
    } else if words.any(|it| is_any(it, &STATEMENTS)) {
        tokens.iter().position(|it| is_punct(it, ';'))
    } else if head.iter().any(|it| is_punct(it, '|')) {
        // A closure's parameters have commas of their own.
        tokens.iter().position(|it| is_punct(it, ';'))
    } else {
        find_outside(tokens, |it| is_punct(it, ';') || is_punct(it, ','))
    };
    last.map_or(tokens, |last| &tokens[..=last])
}

/// The words of the `impl` whose body follows `before`, if it is one.
pub(super) fn impl_header(before: &[TokenTree]) -> Option<Vec<String>> {
    let ends = |token: &TokenTree| is_punct(token, ';') || is_group(token, Delimiter::Brace);
    let header: &[TokenTree] = before.rsplit(ends).next()?;
    let keyword: &TokenTree =
        (header.iter()).find(|it| is_word(it, "impl") || is_word(it, "fn"))?;
    let words = header.iter().flat_map(identifiers).map(|it| it.to_string());
    is_word(keyword, "impl").then(|| words.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left_out(text: &str) -> Vec<String> {
        let (file, tokens) = SourceFile::new("a.rs".into(), text.to_owned(), Path::new(""));
        let (unix, test) = (["unix".parse().unwrap()], ["test".parse().unwrap()]);
        let mut found = in_file(
            &file,
            tokens,
            vec![&unix, &test],
            &["cfg_if"].into_iter().collect(),
        );
        found.sort_by_key(|it| it.bytes.start);
        (found.iter().map(|it| text[it.bytes.clone()].to_owned())).collect()
    }

    #[test]
    fn a_condition_takes_the_whole_of_what_follows_it_and_no_more() {
        for (before, off, after) in [
            ("", "fn f() -> Map<A, B> { a }", "fn g() {}"),
            ("", "pub const fn f() { a }", "fn g() {}"),
            ("", "const A: T = if a { b } else { c };", "fn g() {}"),
            ("", "make! { a }", "fn g() {}"),
            ("fn f() {", "let a = if b { c } else { d.e };", "g() }"),
            ("fn f() {", "{ a.b }", "g() }"),
            ("fn f() {", "run = |a, b| a.c;", "g() }"),
            ("fn f() { match a {", "A { b } => b.c,", "_ => {} } }"),
            ("struct A {", "b: Map<C, fn()>,", "d: E }"),
        ] {
            let text = format!("{before} #[cfg(windows)] {off} {after}");
            assert_eq!(left_out(&text), [off]);
        }
    }

    #[test]
    fn nested_conditions_must_hold_in_one_build() {
        let text = "#[cfg(unix)] mod a { #[cfg(test)] fn both() {} #[cfg(not(test))] fn one() {} }
            mod b { #![cfg(miri)] fn inner() {} } cfg_if! { x }
            #[cfg_attr(miri, derive(Clone))] struct Known; #[cfg_attr(miri, derive(Into))] struct A;";
        assert_eq!(
            left_out(text),
            [
                "fn both() {}",
                "fn inner() {}",
                "cfg_if! { x }",
                "struct A;"
            ]
        );
    }
}
