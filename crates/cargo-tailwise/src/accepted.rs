//! The recursion that a package declares to be shallow, under `[package.metadata.tailwise]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::cargo::{Package, Unit, Workspace};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// For each pattern, its reason or its [`Details`].
    #[serde(default)]
    accept: BTreeMap<String, Value>,
}

#[derive(Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a reason, or a table with `depth` and `reason`"
)]
struct Details {
    depth: Option<u64>,
    #[serde(default)]
    reason: String,
}

/// One line of an `accept` table.
#[derive(Debug)]
pub struct Entry {
    pub manifest: PathBuf,
    /// Whether its package is selected.
    pub is_selected: bool,
    pub pattern: String,
    /// How many calls of a member can be active at once.
    pub depth: Option<u64>,
}

/// Whether `pattern` is the `name` of a member, the end of its `path`, or `part::*` of that.
pub fn matches(pattern: &str, name: &str, path: &str) -> bool {
    let path: String = format!("::{path}");
    match pattern.strip_suffix("::*") {
        Some(scope) => path.contains(&format!("::{scope}::")),
        None => pattern == name || path.ends_with(&format!("::{pattern}")),
    }
}

impl Entry {
    /// Whether the pattern starts with the member's crate or `package`, and the rest of it matches.
    pub fn matches_foreign(&self, package: &str, name: &str, path: &str) -> bool {
        let Some((root, rest)) = self.pattern.split_once("::") else {
            return false;
        };
        let is_package: bool = root.replace('-', "_") == package.replace('-', "_");
        let is_crate: bool = path.split("::").next() == Some(root);
        match rest {
            // `core::*` may well mean a module of the package's own.
            "*" => is_package || is_crate && package != "std",
            _ => (is_package || is_crate) && matches(rest, name, path),
        }
    }

    /// Whether the pattern starts with a crate of which `--no-deps` reports nothing.
    pub fn names_dependency(&self, units: &[Unit]) -> bool {
        let root: &str = self.pattern.split("::").next().unwrap_or_default();
        let is_named = |unit: &Unit| -> bool {
            unit.manifest != self.manifest
                && [&unit.crate_name, &unit.package_name].contains(&&root.to_owned())
        };
        ["std", "core", "alloc"].contains(&root) || units.iter().any(is_named)
    }
}

/// The entries of all members of the workspace.
pub fn of_workspace(workspace: &Workspace) -> Result<Vec<Entry>> {
    let entries = |package: &Package| -> Result<Vec<Entry>> {
        let table: Option<&Value> = package.manifest.metadata.get("tailwise");
        let settings: Option<Settings> = table.map(Settings::deserialize).transpose()?;
        (settings.unwrap_or_default().accept.iter())
            .map(|(pattern, value)| {
                entry(package.manifest_path(), package.is_selected, pattern, value)
            })
            .collect()
    };
    let mut all: Vec<Entry> = Vec::new();
    for package in &workspace.packages {
        all.extend(entries(package).with_context(|| {
            format!(
                "in {}, `[package.metadata.tailwise.accept]` takes lines such as \
                 `\"Parser::block\" = {{ depth = 64, reason = \"the lexer refuses more\" }}`",
                workspace.relative(package.manifest_path())
            )
        })?);
    }
    Ok(all)
}

/// The entries with a `depth`, of those `units` that are outside the workspace.
///
/// The user cannot mend these manifests. What is not understood accepts nothing, and so is reported.
pub fn of_dependencies<'a>(units: impl Iterator<Item = &'a Unit>) -> Vec<Entry> {
    let manifests: BTreeSet<&Path> = (units.filter(|unit| unit.package.is_none()))
        .map(|unit| unit.manifest.as_path())
        .collect();
    let entries = |manifest: &Path| -> Option<Vec<Entry>> {
        let tables: Value =
            toml_edit::de::from_str(&std::fs::read_to_string(manifest).ok()?).ok()?;
        let lines = tables
            .pointer("/package/metadata/tailwise/accept")?
            .as_object()?
            .iter();
        let entries =
            lines.filter_map(|(pattern, value)| entry(manifest, false, pattern, value).ok());
        Some(entries.filter(|entry| entry.depth.is_some()).collect())
    };
    manifests
        .into_iter()
        .filter_map(entries)
        .flatten()
        .collect()
}

fn entry(manifest: &Path, is_selected: bool, pattern: &str, value: &Value) -> Result<Entry> {
    let Details { depth, reason } = match value {
        Value::String(reason) => Details {
            depth: None,
            reason: reason.clone(),
        },
        _ => {
            Details::deserialize(value).with_context(|| format!("`{pattern}` is not understood"))?
        }
    };
    ensure!(!reason.trim().is_empty(), "`{pattern}` has no reason");
    ensure!(
        depth != Some(0),
        "the depth of `{pattern}` must be at least 1"
    );
    Ok(Entry {
        manifest: manifest.to_owned(),
        is_selected,
        pattern: pattern.to_owned(),
        depth,
    })
}
