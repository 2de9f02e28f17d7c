//! One source file, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::tokens::{identifiers, is_group, is_punct, is_word};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// An index into [`Sources`](super::Sources).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub(super) usize);

/// A stretch of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub file: FileId,
    pub bytes: Range<usize>,
}

#[derive(Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    /// Exactly as on disk.
    pub text: String,
    /// Its module's path in the crate, going by the file's own path.
    pub module: Vec<String>,
    /// The indices of the units that were compiled from it.
    pub units: Vec<usize>,
    /// Whether an attribute at its top mentions `no_std`.
    pub is_no_std: bool,
    /// How deep its brackets go.
    pub nesting: usize,
    pub(super) imports: Vec<Import>,
    /// The items on each line, each before those inside it.
    pub(super) items_by_line: Vec<Vec<ItemId>>,
    line_starts: Vec<usize>,
}

/// A `use` item.
#[derive(Debug)]
pub(super) struct Import {
    pub root: String,
    pub names: Vec<String>,
}

impl SourceFile {
    /// The file and its tokens. A file that is only included as text may have none.
    pub(super) fn new(path: PathBuf, text: String, root_file: &Path) -> (Self, TokenStream) {
        let start: usize = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
        let line_starts: Vec<usize> = std::iter::once(start)
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .collect();
        let tokens: TokenStream = tokens_of(&text);
        let file: Self = Self {
            module: module_path(&path, root_file),
            path,
            text,
            units: Vec::new(),
            is_no_std: mentions_no_std(tokens.clone()),
            nesting: 0,
            imports: Vec::new(),
            items_by_line: Vec::new(),
            line_starts,
        };
        (file, tokens)
    }

    /// The line of a byte, from 1.
    pub fn line_of(&self, byte: usize) -> u32 {
        let line: usize = self.line_starts.partition_point(|&start| start <= byte);
        line.max(1).try_into().unwrap_or(u32::MAX)
    }

    /// The bytes of a line, with its line end.
    pub fn line_bytes(&self, line: u32) -> Option<Range<usize>> {
        let index: usize = (line as usize).checked_sub(1)?;
        let end: Option<&usize> = self.line_starts.get(index + 1);
        Some(*self.line_starts.get(index)?..end.copied().unwrap_or(self.text.len()))
    }

    /// The ends of the inner attributes, imports, constants and `mod x;` that it starts with, and whether each is such a module.
    pub fn preamble(&self) -> Vec<(usize, bool)> {
        let tokens: Vec<TokenTree> = tokens_of(&self.text).into_iter().collect();
        let attributes = tokens
            .chunks_exact(3)
            .take_while(|it| is_punct(&it[0], '#') && is_punct(&it[1], '!'));
        let statements =
            tokens[3 * attributes.clone().count()..].split_inclusive(|it| is_punct(it, ';'));
        let has = |tokens: &[TokenTree], word: &str| tokens.iter().any(|it| is_word(it, word));
        let is_plain = |it: &&[TokenTree]| {
            !["fn", "impl", "struct", "enum", "trait", "macro_rules"]
                .iter()
                .any(|word| has(it, word))
                && (has(it, "use") && !has(it, "mod")
                    || !it.iter().any(|it| is_group(it, Delimiter::Brace)))
        };
        let entry = |it: &[TokenTree]| (it[it.len() - 1].span().byte_range().end, has(it, "mod"));
        attributes
            .chain(statements.take_while(is_plain))
            .map(entry)
            .collect()
    }

    /// The byte at which the first token or doc comment starts.
    pub fn first_token(&self) -> usize {
        tokens_of(&self.text)
            .into_iter()
            .next()
            .map_or(self.text.len(), |it| it.span().byte_range().start)
    }

    pub fn words(&self) -> impl Iterator<Item = String> {
        identifiers(tokens_of(&self.text)).map(|it| it.to_string())
    }

    /// The word or path that starts at a column, or else the first one on the line.
    pub fn word_at(&self, line: u32, column: u32) -> Option<Range<usize>> {
        let bytes: Range<usize> = self.line_bytes(line)?;
        let text: &str = self.text[bytes.clone()].trim_end();
        let (start, first): (usize, char) = (text.char_indices())
            .skip(column.saturating_sub(1) as usize)
            .find(|(_, each)| !each.is_whitespace())?;
        let is_in_path = |each: char| -> bool { each.is_alphanumeric() || "_:!".contains(each) };
        let rest: &str = &text[start..];
        let word: &str = rest.split(|each| !is_in_path(each)).next()?;
        let length: usize = word.trim_end_matches(':').len().max(first.len_utf8());
        Some(bytes.start + start..bytes.start + start + length)
    }
}

/// With the offsets that they have in `text`. There are none if it is not Rust.
pub(super) fn tokens_of(text: &str) -> TokenStream {
    let mut code: &str = text.trim_start_matches(BYTE_ORDER_MARK);
    if has_shebang(code) {
        code = code.split_once('\n').unwrap_or_default().1;
    }
    (" ".repeat(text.len() - code.len()) + code)
        .parse()
        .unwrap_or_default()
}

pub fn has_shebang(text: &str) -> bool {
    (text.strip_prefix("#!")).is_some_and(|rest| !rest.trim_start().starts_with('['))
}

fn module_path(path: &Path, root_file: &Path) -> Vec<String> {
    let inside: Option<&Path> = (root_file.parent())
        .and_then(|directory| path.strip_prefix(directory).ok())
        .filter(|_| path != root_file);
    (inside.unwrap_or(Path::new("")).with_extension("").iter())
        .map(|name| name.to_string_lossy().into_owned())
        .filter(|name| name != "mod")
        .collect()
}

fn mentions_no_std(file: TokenStream) -> bool {
    let tokens: Vec<TokenTree> = file.into_iter().collect();
    (tokens.chunks_exact(3))
        .take_while(|attribute| is_punct(&attribute[0], '#') && is_punct(&attribute[1], '!'))
        .flat_map(|attribute| identifiers(&attribute[2]))
        .any(|word| word == "no_std")
}

/// An index into [`Sources`](super::Sources).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub(super) usize);
