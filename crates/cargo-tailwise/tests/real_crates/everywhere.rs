//! `#[deep]` on every function of a published package changes neither its warnings nor its tests.

use std::fs;
use std::path::PathBuf;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::project::{Project, RUNTIME};
use crate::{download, passed_tests};

/// The offset of each function with a body, after its attributes. Those in macros count, and a
/// `const fn`, which cannot grow the stack, does not.
fn functions(tokens: TokenStream, found: &mut Vec<usize>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is_word = |at: usize, word: &str| matches!(&tokens[at], TokenTree::Ident(it) if it == word);
    for (index, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            functions(group.stream(), found);
        }
        if !is_word(index, "fn") || matches!(tokens[index + 1], TokenTree::Group(_)) {
            continue;
        }
        let has_body = tokens[index..].iter().find_map(|token| match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(true),
            TokenTree::Punct(mark) if mark.as_char() == ';' => Some(false),
            _ => None,
        });
        let is_qualifier = |&at: &usize| {
            ["pub", "const", "unsafe"]
                .iter()
                .any(|word| is_word(at, word))
                || (at > 0 && is_word(at - 1, "pub"))
        };
        let head = (0..index)
            .rev()
            .take_while(is_qualifier)
            .last()
            .unwrap_or(index);
        if has_body == Some(true) && !(head..index).any(|at| is_word(at, "const")) {
            found.push(tokens[head].span().byte_range().start);
        }
    }
}

/// Returns how many functions it has guarded.
fn guard_all(package: &Project) -> usize {
    let mut count = 0;
    let mut pending: Vec<PathBuf> = vec![package.root.join("src")];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "rs") {
            let mut text = fs::read_to_string(&path).unwrap();
            let mut starts = Vec::new();
            functions(text.parse().unwrap(), &mut starts);
            starts.sort_unstable();
            for &start in starts.iter().rev() {
                text.insert_str(start, "#[tailwise::deep] ");
            }
            count += starts.len();
            fs::write(path, text).unwrap();
        }
    }
    count
}

/// Each warning without its column, which the attribute moves.
fn warnings(package: &Project) -> Vec<String> {
    let stderr = package
        .cargo("check --lib --tests --message-format short")
        .exits_with(0)
        .stderr;
    let warning = |line: &str| {
        let (place, message) = line.split_once(": warning")?;
        Some(format!("{}{message}", place.rsplit_once(':')?.0))
    };
    let mut warnings: Vec<String> = stderr.lines().filter_map(warning).collect();
    warnings.sort();
    warnings.dedup();
    warnings
}

/// `tests` is the number that the published package passes, its doc tests included.
fn assert_unchanged(name: &str, version: &str, functions: usize, tests: usize) {
    let package = download(name, version, &format!("{name}-everywhere"));
    package.append(
        "Cargo.toml",
        &format!("[dependencies.tailwise]\npath = {RUNTIME:?}\n"),
    );
    let before = warnings(&package);
    assert_eq!(guard_all(&package), functions);
    let mut new = warnings(&package);
    new.retain(|warning| !before.contains(warning));
    assert!(new.is_empty(), "{new:#?}");
    assert_eq!(passed_tests(&package), tests);
}

#[test]
#[ignore = "downloads and builds a package"]
fn json() {
    assert_unchanged("json", "0.12.4", 237, 218);
}

#[test]
#[ignore = "downloads and builds a package"]
fn roxmltree() {
    assert_unchanged("roxmltree", "0.20.0", 227, 323);
}

#[test]
#[ignore = "downloads and builds a package"]
fn regex_syntax() {
    assert_unchanged("regex-syntax", "0.8.12", 927, 197);
}
