//! Reads `[package.metadata.tailwise]`: the `accept` table, and what only the user knows of the stacks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tailwise_analysis::accepted::Entry;
use tailwise_analysis::stacks::PackageSettings;
use tailwise_program::cargo::Workspace;
use tailwise_program::model::Unit;
use tailwise_program::units;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    /// A number of bytes, or a text with a unit.
    stack_size: Option<Value>,
    longest_slice: Option<u64>,
    #[serde(default)]
    priorities: BTreeMap<String, i64>,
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

/// What the manifests say.
#[derive(Default)]
pub struct Manifests {
    pub accepted: Vec<Entry>,
    /// By the index of a member.
    pub packages: Vec<PackageSettings>,
}

pub fn of_workspace(workspace: &Workspace) -> Result<Manifests> {
    let mut all: Manifests = Manifests::default();
    for package in &workspace.packages {
        let manifest: String = workspace.relative(package.manifest_path());
        let table: Option<&Value> = package.manifest.metadata.get("tailwise");
        let settings: Settings = (table.map(Settings::deserialize).transpose())
            .with_context(|| {
                format!("in {manifest}, `[package.metadata.tailwise]` is not understood")
            })?
            .unwrap_or_default();
        for (pattern, value) in &settings.accept {
            all.accepted.push(entry(package.manifest_path(), package.is_selected, pattern, value).with_context(|| {
                format!(
                    "in {manifest}, `[package.metadata.tailwise.accept]` takes lines such as \
                     `\"Parser::block\" = {{ depth = 64, reason = \"the lexer refuses more\" }}`"
                )
            })?);
        }
        let size = |value: Value| units::parse_size(value.as_str().unwrap_or(&value.to_string()));
        all.packages.push(PackageSettings {
            size: (settings.stack_size.map(size).transpose())
                .with_context(|| format!("in {manifest}, `stack-size` is not understood"))?,
            longest_slice: settings.longest_slice,
            priorities: settings.priorities,
        });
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
