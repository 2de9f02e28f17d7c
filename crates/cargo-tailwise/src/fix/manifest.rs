//! Gives the edited packages their dependency on the runtime.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Dependency, DependencyKind};
use similar::{ChangeTag, TextDiff};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};

use super::files::Change;
use crate::analysis::Analysis;
use crate::cargo::{Unit, normalised};
use crate::repair::{self, Repair};

const RUNTIME: &str = "tailwise";

#[derive(Debug, clap::Args)]
pub(super) struct RuntimeOptions {
    /// Where a package lacks the `tailwise` dependency, add it from this checkout
    #[arg(long, value_name = "PATH")]
    runtime_path: Option<PathBuf>,
    /// Where a package lacks the `tailwise` dependency, add it from this git repository
    #[arg(long, value_name = "URL", conflicts_with = "runtime_path")]
    runtime_git: Option<String>,
}

pub(super) struct Dependencies<'a> {
    analysis: &'a Analysis,
    options: &'a RuntimeOptions,
    /// The manifests as they were found, since those on disk change from one attempt to the next.
    texts: BTreeMap<PathBuf, String>,
}

impl<'a> Dependencies<'a> {
    pub fn new(analysis: &'a Analysis, options: &'a RuntimeOptions) -> Self {
        let packages = analysis.workspace.packages.iter();
        let texts: BTreeMap<PathBuf, String> = (packages.map(|p| p.manifest_path().to_owned()))
            .chain([analysis.workspace.root.join("Cargo.toml")])
            .filter_map(|path: PathBuf| Some((path.clone(), std::fs::read_to_string(path).ok()?)))
            .collect();
        Self {
            analysis,
            options,
            texts,
        }
    }

    /// What the package of `repair` calls the runtime in its source.
    pub fn runtime_name(&self, repair: &Repair) -> String {
        let declared = self
            .unit(repair)
            .package
            .into_iter()
            .flat_map(|index| self.declared(index));
        let rename: Option<&String> = declared.filter_map(|each| each.rename.as_ref()).next();
        rename.map_or(RUNTIME, String::as_str).replace('-', "_")
    }

    /// The manifests that must change for `plan` to compile.
    pub fn manifests(&self, plan: &[Repair]) -> Result<BTreeMap<PathBuf, Change>> {
        let mut only_development: BTreeMap<usize, bool> = BTreeMap::new();
        for unit in plan.iter().map(|repair| self.unit(repair)) {
            if let Some(package) = unit.package {
                *only_development.entry(package).or_insert(true) &= unit.is_for_development;
            }
        }
        let mut changes: BTreeMap<PathBuf, Change> = BTreeMap::new();
        for (package, only_development) in only_development {
            let path: &Path = self.analysis.workspace.packages[package].manifest_path();
            let old: &String = self.texts.get(path).context("cannot read a manifest")?;
            let mut document: DocumentMut = old.parse()?;
            (self.edit(&mut document, package, only_development))
                .with_context(|| format!("in {}", self.analysis.workspace.relative(path)))?;
            let new: String = with_line_ends_of(old, &document.to_string());
            if new != *old {
                changes.insert(
                    path.to_owned(),
                    Change {
                        old: old.clone(),
                        new,
                    },
                );
            }
        }
        Ok(changes)
    }

    fn edit(
        &self,
        document: &mut DocumentMut,
        package: usize,
        only_development: bool,
    ) -> Result<()> {
        let std_feature: Option<Option<&str>> = repair::std_feature(self.analysis, package);
        let is_enough =
            |each: &&Dependency| only_development || each.kind == DependencyKind::Normal;
        let name: &str = match self.declared(package).find(is_enough) {
            Some(existing) => {
                ensure!(
                    !existing.optional && existing.target.is_none(),
                    "`tailwise` is a dependency of some builds only, and the edits would break \
                     the others; make it a plain dependency, or apply `--diff` under `cfg_attr`"
                );
                if existing.uses_default_features || existing.kind != DependencyKind::Normal {
                    return Ok(());
                }
                existing.rename.as_deref().unwrap_or(RUNTIME)
            }
            None => {
                let mut source: InlineTable = self.source(package)?;
                if std_feature.is_some() && !only_development {
                    source.insert("default-features", false.into());
                }
                let table: &str = if only_development {
                    "dev-dependencies"
                } else {
                    "dependencies"
                };
                let table: &mut Item = document.entry(table).or_insert_with(toml_edit::table);
                let table: &mut dyn toml_edit::TableLike = table
                    .as_table_like_mut()
                    .context("the dependencies are no table")?;
                table.insert(RUNTIME, toml_edit::value(source));
                RUNTIME
            }
        };
        if let Some(Some(feature)) = std_feature.filter(|_| !only_development)
            && let Some(enabled) = (document.get_mut("features"))
                .and_then(|features| features.get_mut(feature)?.as_array_mut())
        {
            add_once(enabled, &format!("{name}/std"));
        }
        Ok(())
    }

    /// Where a new dependency comes from.
    fn source(&self, package: usize) -> Result<InlineTable> {
        let root: Option<DocumentMut> = (self
            .texts
            .get(&self.analysis.workspace.root.join("Cargo.toml")))
        .and_then(|text| text.parse().ok());
        let is_shared: bool = root.is_some_and(|root| {
            (|| root.get("workspace")?.get("dependencies")?.get(RUNTIME))().is_some()
        });
        let entry: (&str, Value) = match self.options {
            _ if is_shared => ("workspace", true.into()),
            RuntimeOptions {
                runtime_git: Some(url),
                ..
            } => ("git", url.into()),
            RuntimeOptions {
                runtime_path: Some(path),
                ..
            } => {
                let manifest: &Path = self.analysis.workspace.packages[package].manifest_path();
                ("path", runtime_directory(path, manifest)?.into())
            }
            _ => bail!(
                "the edits need the `tailwise` crate: pass `--runtime-path PATH` with a checkout \
                 of it, or `--runtime-git URL`, or add the dependency yourself"
            ),
        };
        Ok([entry].into_iter().collect())
    }

    fn declared(&self, package: usize) -> impl Iterator<Item = &Dependency> {
        (self.analysis.workspace.packages[package]
            .manifest
            .dependencies
            .iter())
        .filter(|each| each.name == RUNTIME && each.kind != DependencyKind::Build)
    }

    fn unit(&self, repair: &Repair) -> &Unit {
        let units = self
            .analysis
            .sources
            .file_of(repair.item)
            .units
            .iter()
            .map(|&i| &self.analysis.units[i]);
        units
            .min_by_key(|unit| unit.is_for_development)
            .unwrap_or(&self.analysis.units[0])
    }
}

/// The runtime's directory in or at `given`, from `manifest` if `given` is relative.
fn runtime_directory(given: &Path, manifest: &Path) -> Result<String> {
    let is_runtime = |directory: &PathBuf| -> bool {
        let text: String =
            std::fs::read_to_string(directory.join("Cargo.toml")).unwrap_or_default();
        (text.parse::<DocumentMut>().ok()).is_some_and(|found| {
            found.get("package").and_then(|p| p.get("name")?.as_str()) == Some(RUNTIME)
        })
    };
    let absolute: PathBuf = normalised(&std::path::absolute(given)?);
    let mut directory: PathBuf = ([absolute.join("crates").join(RUNTIME), absolute].into_iter())
        .find(is_runtime)
        .with_context(|| format!("{} holds no `tailwise` crate", given.display()))?;
    let base: Vec<Component<'_>> = manifest.parent().unwrap_or(manifest).components().collect();
    let shared: usize = (directory.components().zip(&base))
        .take_while(|(a, b)| a == *b)
        .count();
    if given.is_relative() && shared > 0 {
        let up = std::iter::repeat_n(Component::ParentDir, base.len() - shared);
        directory = up.chain(directory.components().skip(shared)).collect();
    }
    let text: &str = directory
        .to_str()
        .context("the runtime's path is not UTF-8")?;
    Ok(text.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// Adds at the front, where no comment or trailing comma is in the way.
fn add_once(list: &mut Array, entry: &str) {
    if list.iter().any(|each| each.as_str() == Some(entry)) {
        return;
    }
    let mut value: Value = entry.into();
    if let Some(first) = list.get_mut(0) {
        let before: String = (first.decor().prefix().and_then(|text| text.as_str()))
            .unwrap_or("")
            .to_owned();
        let indent: String = before
            .rfind('\n')
            .map_or(" ", |end| &before[end..])
            .to_owned();
        first.decor_mut().set_prefix(indent);
        value.decor_mut().set_prefix(before);
    }
    list.insert_formatted(0, value);
}

/// `new`, with the line ends and the byte order mark of `old`, which the TOML library drops.
fn with_line_ends_of(old: &str, new: &str) -> String {
    let body: &str = old.trim_start_matches('\u{feff}');
    let line_end: &str = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let originals: Vec<&str> = body.split_inclusive('\n').collect();
    let (old_lines, new_lines): (Vec<&str>, Vec<&str>) =
        (body.lines().collect(), new.lines().collect());
    let mut text: String = String::new();
    for change in TextDiff::from_slices(&old_lines, &new_lines).iter_all_changes() {
        if change.tag() == ChangeTag::Delete {
            continue;
        }
        if !text.is_empty() && !text.ends_with('\n') {
            text += line_end;
        }
        match change.old_index() {
            Some(index) => text += originals[index],
            None => text.extend([change.value(), line_end]),
        }
    }
    old[..old.len() - body.len()].to_owned() + &text
}
