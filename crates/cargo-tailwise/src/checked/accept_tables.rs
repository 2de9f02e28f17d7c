//! Reads the `accept` tables under `[package.metadata.tailwise]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tailwise_analysis::accepted::Entry;
use tailwise_program::cargo::{Package, Workspace};
use tailwise_program::model::Unit;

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
pub fn of_dependencies(units: &[Unit]) -> Vec<Entry> {
    let manifests: BTreeSet<&Path> = (units.iter().filter(|unit| unit.package.is_none()))
        .map(|unit| unit.manifest.as_path())
        .collect();
    let entries = |manifest: &Path| -> Option<Vec<Entry>> {
        let text: String = std::fs::read_to_string(manifest)
            .ok()
            .filter(|it| it.contains("tailwise"))?;
        let tables: Value = toml_edit::de::from_str(&text).ok()?;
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
