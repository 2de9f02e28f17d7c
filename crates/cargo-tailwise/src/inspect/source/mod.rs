//! The user's file: its text, its functions, and the items that they stand in.

mod outline;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, Result, anyhow, bail, ensure};
use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::{AttrStyle, Attribute, ItemFn};

use crate::edits::{Edits, bytes};
use crate::units::listed;

/// Parsing recurses for each level.
const MOST_NESTING: usize = 1000;

/// A parsed file.
pub struct Source {
    /// The path as the user typed it.
    pub path: PathBuf,
    /// The text as rustc sees it.
    pub text: String,
    pub syntax: syn::File,
    /// The functions that have a body, at any depth, in source order.
    pub functions: Vec<Function>,
    /// The first is the file itself.
    pub scopes: Vec<Scope>,
}

pub struct Function {
    pub item: ItemFn,
    /// The name with those of its scopes, such as `Tree::size` or `outer::inner`.
    pub path: String,
    pub bytes: Range<usize>,
    /// Its index in [`Source::scopes`].
    pub scope: usize,
}

/// Something that functions stand in.
pub struct Scope {
    pub kind: ScopeKind,
    /// The name of the module, function or trait, or of the type that an `impl` is for.
    pub name: String,
    pub parent: Option<usize>,
    pub bytes: Range<usize>,
    pub attributes: Vec<Attribute>,
    /// Where a private module's visibility would go.
    pub private_at: Option<usize>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum ScopeKind {
    File,
    Module,
    /// A function's body.
    Body,
    Inherent,
    /// An `impl` of the trait with this name.
    TraitImpl(String),
    Trait,
}

impl ScopeKind {
    /// Whether its functions are called by their bare names.
    pub fn is_free(&self) -> bool {
        matches!(self, Self::File | Self::Module | Self::Body)
    }
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, read_as_rustc(path)?)
    }

    pub fn parse(path: &Path, text: String) -> Result<Self> {
        ensure!(
            nesting(&text) <= MOST_NESTING,
            "{} nests brackets more than {MOST_NESTING} deep",
            path.display()
        );
        let syntax: syn::File = syn::parse_file(&text).map_err(|error| {
            let snippet: String = parse_error(path, &text, &error);
            anyhow!("{} does not parse as Rust\n{snippet}", path.display())
        })?;
        let (functions, scopes): (Vec<Function>, Vec<Scope>) = outline::of(&syntax);
        Ok(Self {
            path: path.to_owned(),
            text,
            syntax,
            functions,
            scopes,
        })
    }

    pub fn edits(&self) -> Edits<'_> {
        Edits::of(&self.text)
    }

    pub fn scope_of(&self, function: usize) -> &Scope {
        &self.scopes[self.functions[function].scope]
    }

    /// The scopes around a function, from the innermost to the file.
    pub fn scopes_around(&self, function: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.functions[function].scope), |&scope| {
            self.scopes[scope].parent
        })
    }

    /// The functions whose path ends with `name`. If there is none, the error lists them all.
    pub fn named(&self, name: &str) -> Result<Vec<usize>> {
        let suffix: String = format!("::{name}");
        let is_meant = |&index: &usize| {
            let path: &str = &self.functions[index].path;
            path == name || path.ends_with(&suffix)
        };
        let found: Vec<usize> = (0..self.functions.len()).filter(is_meant).collect();
        if found.is_empty() {
            bail!(
                "{} has no function `{name}`; {}",
                self.path.display(),
                self.inventory()
            );
        }
        Ok(found)
    }

    /// A clause that lists the file's functions.
    pub fn inventory(&self) -> String {
        match self.functions.len() {
            0 => "it has no functions at all".to_owned(),
            count => format!("it has {}", self.names(0..count)),
        }
    }

    /// The functions' paths, for a sentence.
    pub fn names(&self, functions: impl IntoIterator<Item = usize>) -> String {
        let quoted = |index: usize| format!("`{}`", self.functions[index].path);
        listed(functions.into_iter().map(quoted).collect())
    }
}

impl Function {
    pub fn name(&self) -> String {
        self.item.sig.ident.unraw().to_string()
    }

    /// Where a first statement can go.
    pub fn body_start(&self) -> usize {
        let is_inner = |attribute: &&Attribute| matches!(attribute.style, AttrStyle::Inner(_));
        match self.item.attrs.iter().rfind(is_inner) {
            Some(attribute) => bytes(attribute).end,
            None => self.item.block.brace_token.span.open().byte_range().end,
        }
    }
}

/// A source file without its byte order mark, carriage returns and `#!` line.
pub fn read_as_rustc(path: &Path) -> Result<String> {
    let saved: String =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text: String = saved.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(match text.strip_prefix("#!") {
        Some(rest) if !rest.trim_start().starts_with('[') => format!("// {rest}"),
        _ => text,
    })
}

fn nesting(text: &str) -> usize {
    let mut deepest: usize = 0;
    let mut pending: Vec<(TokenStream, usize)> = vec![(text.parse().unwrap_or_default(), 0)];
    while let Some((tokens, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        for token in tokens {
            if let TokenTree::Group(group) = token {
                pending.push((group.stream(), depth + 1));
            }
        }
    }
    deepest
}

fn parse_error(path: &Path, text: &str, error: &syn::Error) -> String {
    let mut range: Range<usize> = error.span().byte_range();
    let mut message: String = error.to_string();
    if text.parse::<TokenStream>().is_err() {
        message = "this delimiter, quote or character has no partner or no meaning".to_owned();
    } else if range == (0..0) {
        range = text.trim_end().len()..text.trim_end().len();
    }
    let snippet: Snippet<'_, Annotation<'_>> = Snippet::source(text)
        .path(path.display().to_string())
        .annotation(AnnotationKind::Primary.span(range).label(message));
    Renderer::styled()
        .render(&[annotate_snippets::Group::with_level(Level::ERROR).element(snippet)])
}
