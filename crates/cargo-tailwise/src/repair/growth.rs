//! Whether a package has `std`, which the growing stack needs, and an allocator, which `#[cps]` does.

use cargo_metadata::Dependency;
use proc_macro2::{TokenStream, TokenTree};

use crate::analysis::Analysis;
use crate::cargo::Unit;
use crate::source::SourceFile;

/// When a package links `std`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Std {
    Always,
    With(String),
    Never,
}

impl Std {
    pub fn of(analysis: &Analysis, package: usize) -> Self {
        let root = |unit: &Unit| -> Option<&SourceFile> {
            let file: &SourceFile = &analysis.sources[analysis.sources.file_at(&unit.root_file)?];
            (unit.package == Some(package) && file.is_no_std).then_some(file)
        };
        let features = &analysis.workspace.packages[package].manifest.features;
        (analysis.units.iter().find_map(root)).map_or(Self::Always, |file| {
            Self::of_root(file, |it| features.contains_key(it))
        })
    }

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

    /// Whether the runtime would have `std` in the build of `unit`.
    pub(super) fn reaches_runtime(&self, analysis: &Analysis, unit: &Unit) -> bool {
        let declared: Option<&Dependency> = (unit.package.into_iter())
            .flat_map(|package| &analysis.workspace.packages[package].manifest.dependencies)
            .find(|each| each.name == "tailwise");
        let asks_for_std = |it: &Dependency| -> bool {
            it.uses_default_features || it.features.iter().any(|feature| feature == "std")
        };
        match self {
            Self::With(feature) => unit.features.contains(feature),
            Self::Never => declared.is_some_and(asks_for_std),
            Self::Always => analysis.growth.with_runtime || declared.is_none_or(asks_for_std),
        }
    }
}

/// Whether every build of the crate links `alloc`, so that all its users have an allocator.
pub(super) fn always_allocates(analysis: &Analysis, unit: &Unit) -> bool {
    let root: Option<&SourceFile> =
        (analysis.sources.file_at(&unit.root_file)).map(|it| &analysis.sources[it]);
    root.is_some_and(|root| {
        !root.is_no_std
            || ["std", "alloc"]
                .iter()
                .any(|name| conditions(&root.text, name).is_none())
    })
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
