//! The recursion that a package declares to be shallow, under `[package.metadata.tailwise]`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::cargo::{Package, Workspace};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The reason for each pattern.
    #[serde(default)]
    accept: BTreeMap<String, String>,
}

/// One line of an `accept` table.
#[derive(Debug)]
pub struct Entry {
    /// The index of its package.
    pub package: usize,
    pub pattern: String,
}

impl Entry {
    /// Whether the pattern is the `name` of a member, the end of its `path`, or `part::*` of that.
    pub fn matches(&self, name: &str, path: &str) -> bool {
        let path: String = format!("::{path}");
        match self.pattern.strip_suffix("::*") {
            Some(scope) => path.contains(&format!("::{scope}::")),
            None => self.pattern == name || path.ends_with(&format!("::{}", self.pattern)),
        }
    }
}

/// The entries of all members of the workspace.
pub fn load(workspace: &Workspace) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    for (index, package) in workspace.packages.iter().enumerate() {
        let patterns: Vec<String> = patterns(package).with_context(|| {
            format!(
                "in {}, `[package.metadata.tailwise.accept]` takes lines such as \
                 `\"Parser::block\" = \"the lexer limits nesting to 64\"`",
                workspace.relative(package.manifest_path())
            )
        })?;
        entries.extend(patterns.into_iter().map(|pattern| Entry {
            package: index,
            pattern,
        }));
    }
    Ok(entries)
}

fn patterns(package: &Package) -> Result<Vec<String>> {
    let table: Option<&serde_json::Value> = package.manifest.metadata.get("tailwise");
    let settings: Settings = table
        .map(Settings::deserialize)
        .transpose()?
        .unwrap_or_default();
    for (pattern, reason) in &settings.accept {
        ensure!(!reason.trim().is_empty(), "`{pattern}` has no reason");
    }
    Ok(settings.accept.into_keys().collect())
}
