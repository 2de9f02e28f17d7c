//! One file on its own, with the syntax of the functions that the scanner finds in it.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, Result, anyhow, ensure};
use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{AttrStyle, Attribute, ItemFn};
use tailwise_program::edits::{Edited, Edits, bytes};
use tailwise_program::source::{Item, ItemId, Kind, Sources, has_shebang};
use tailwise_program::units::listed;
use tailwise_syntax::analysis::shapes;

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
    pub items: Sources,
    /// How the text was made from the saved one, if it is not that.
    pub edited: Option<Edited>,
}

pub struct Function {
    pub item: ItemFn,
    pub id: ItemId,
    /// The name with those of its scopes, such as `Tree::size` or `outer::inner`.
    pub path: String,
    pub bytes: Range<usize>,
    /// The module, `impl`, trait or function that it stands in.
    pub scope: Option<ItemId>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let text: String = read_as_rustc(path)?;
        ensure!(
            text.trim_end().contains('\n') || !text.trim_end().contains('\r'),
            "{} ends its lines with CR alone, so Rust takes it for one line; save it with LF or CRLF",
            path.display()
        );
        Self::parse(path, text)
    }

    pub fn parse(path: &Path, text: String) -> Result<Self> {
        let items: Sources = Sources::of_texts([text.clone()]);
        ensure!(
            items.first_file().nesting <= MOST_NESTING,
            "{} nests brackets more than {MOST_NESTING} deep",
            path.display()
        );
        let syntax: syn::File = syn::parse_file(&text).map_err(|error| {
            let snippet: String = parse_error(path, &text, &error);
            anyhow!("{} does not parse as Rust\n{snippet}", path.display())
        })?;
        let mut functions: Vec<Function> = (items.items())
            .filter_map(|(id, _)| Function::of(&items, id))
            .collect();
        functions.sort_by_key(|function| function.bytes.start);
        Ok(Self {
            path: path.to_owned(),
            text,
            syntax,
            functions,
            items,
            edited: None,
        })
    }

    pub fn edits(&self) -> Edits<'_> {
        Edits::of(&self.text)
    }

    /// The `impl` or trait that a function stands in.
    pub fn block_of(&self, function: usize) -> Option<&Item> {
        let scope: &Item = &self.items[self.functions[function].scope?];
        matches!(scope.kind, Kind::Impl | Kind::Trait).then_some(scope)
    }

    /// Whether it is called by its bare name.
    pub fn is_free(&self, function: usize) -> bool {
        self.block_of(function).is_none()
    }

    /// The name of the trait whose `impl` a function stands in.
    pub fn implemented_by(&self, function: usize) -> Option<&str> {
        Some(self.block_of(function)?.header.as_ref()?.0.as_ref()?.name())
    }

    /// The functions whose path ends with `name`. If there is none, the error lists them all.
    pub fn named(&self, name: &str) -> Result<Vec<usize>> {
        let suffix: String = format!("::{name}");
        let is_meant = |&index: &usize| {
            let path: &str = &self.functions[index].path;
            path == name || path.ends_with(&suffix)
        };
        let found: Vec<usize> = (0..self.functions.len()).filter(is_meant).collect();
        let file: std::path::Display<'_> = self.path.display();
        ensure!(
            !found.is_empty(),
            "{file} has no function `{name}`; {}",
            self.inventory()
        );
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
    /// A scratch copy is not built for tests, and what a macro makes of its tokens is unknown.
    fn of(items: &Sources, id: ItemId) -> Option<Self> {
        let item: &Item = &items[id];
        let is_for_tests =
            |it: Attribute| matches!(shapes::text(&it.meta).as_str(), "test" | "cfg(test)");
        let mut attributes = items.ancestors(id).flat_map(|it| items[it].attributes());
        if item.kind != Kind::Function || item.is_in_macro || attributes.any(is_for_tests) {
            return None;
        }
        let name = |id: ItemId| match &items[id].header {
            Some((_, owner)) if owner.name().is_empty() => owner.to_string(),
            _ => items[id].own_name().to_owned(),
        };
        let mut names: Vec<String> = items.ancestors(id).map(name).collect();
        names.reverse();
        Some(Self {
            item: syn::parse2(item.to_token_stream()).ok()?,
            id,
            path: names.join("::"),
            bytes: item.bytes.clone(),
            scope: item.parent,
        })
    }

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
    Ok(match has_shebang(&text) {
        true => text.replacen("#!", "// ", 1),
        false => text,
    })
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
