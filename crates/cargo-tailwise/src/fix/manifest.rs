//! Gives the edited packages their dependency on the runtime, and the features that go with it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_metadata::semver::Version;
use cargo_metadata::{Dependency, DependencyKind, Package};
use similar::{ChangeTag, TextDiff};
use tailwise_program::cargo::normalised;
use tailwise_program::source::Std;
use tailwise_syntax::Lowering;
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value};

use super::derives::Listed;
use super::files::{Change, Changes};
use super::origin;
use super::origin::RUNTIME;
use super::runtime::{self, RuntimeOptions};
use crate::checked::{Checked, SERDE_DERIVES};
use crate::repair::{self, Repair};

/// The first cargo that reads `dep:name` and `name?/feature`.
const NAMESPACED_FEATURES: Version = Version::new(1, 60, 0);

pub(super) struct Manifests<'a> {
    analysis: &'a Checked,
    options: &'a RuntimeOptions,
    /// As they were found, since those on disk change from one attempt to the next.
    texts: BTreeMap<PathBuf, String>,
}

/// What the edits of one package need.
#[derive(Default)]
struct Needs {
    outside_development: bool,
    /// `#[cps]` keeps its frames on the heap. A loop and `deep::Drop` must know the types that do.
    heap: bool,
    /// For each serde derive, the feature that it stands under.
    serde: BTreeSet<Option<String>>,
}

/// One manifest, while it is edited.
struct Draft<'a> {
    document: DocumentMut,
    package: &'a Package,
}

impl<'a> Manifests<'a> {
    pub fn new(analysis: &'a Checked, options: &'a RuntimeOptions) -> Self {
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

    /// Those that must change for `plan` to compile. An allocator is asked for only by the first
    /// `made` repairs, so that a build without the others tells whether the need of one is at fault.
    pub fn changes(&self, plan: &[Repair], made: usize) -> Result<Changes> {
        let mut needs: BTreeMap<usize, Needs> = BTreeMap::new();
        for (position, repair) in plan.iter().enumerate() {
            let (unit, package) = runtime::home(self.analysis, repair.item);
            let own: &mut Needs = needs.entry(package).or_default();
            own.outside_development |= !unit.is_for_development;
            own.heap |= position < made
                && match &repair.change {
                    repair::Change::Attribute(Lowering::Cps) => true,
                    change => {
                        (*change == repair::Change::Attribute(Lowering::Tailrec)
                            || change.is_derive_of("Drop"))
                            && repair::always_allocates(self.analysis, unit)
                    }
                };
            if let Some(name) = SERDE_DERIVES
                .iter()
                .find(|it| repair.change.is_derive_of(it))
            {
                let listed: Option<Listed> = Listed::find(self.analysis, repair.item, name);
                own.serde.insert(listed.and_then(|it| it.feature()));
            }
        }
        let mut changes: Changes = Changes::new();
        for (index, needs) in needs {
            let package: &Package = &self.analysis.workspace.packages[index].manifest;
            self.options.check_rust_version(package)?;
            let path: &Path = package.manifest_path.as_std_path();
            let old: String = self
                .texts
                .get(path)
                .context("cannot read a manifest")?
                .clone();
            let mut draft: Draft<'_> = Draft {
                document: old.parse()?,
                package,
            };
            (self.edit(
                &mut draft,
                &crate::repair::std_of(self.analysis, index),
                &needs,
            ))
            .with_context(|| format!("in {}", self.analysis.workspace.relative(path)))?;
            let new: String = with_line_ends_of(&old, &draft.document.to_string());
            if new != old {
                changes.insert(path.to_owned(), Change { old, new });
            }
        }
        Ok(changes)
    }

    fn edit(&self, draft: &mut Draft<'_>, std: &Std, needs: &Needs) -> Result<()> {
        let package: &Package = draft.package;
        let gate: Option<&str> = self.options.gate(package);
        // A dev-dependency cannot be optional.
        let is_needed: bool = needs.outside_development || gate.is_some();
        let existing: Option<&Dependency> = runtime::declared(package)
            .find(|each| !is_needed || each.kind == DependencyKind::Normal);
        ensure!(
            existing.is_none_or(|it| it.target.is_none()),
            "`tailwise` is a dependency on some targets only, and the edits would break the others; \
             make it a plain or an optional dependency"
        );
        let is_normal: bool = existing.map_or(is_needed, |it| it.kind == DependencyKind::Normal);
        let table: &str = if is_normal {
            "dependencies"
        } else {
            "dev-dependencies"
        };
        let name: &str = runtime::declared(package)
            .next()
            .map_or(RUNTIME, runtime::key);
        let is_optional: bool = existing.map_or(gate.is_some(), |it| it.optional);
        if existing.is_none() {
            let mut entry: InlineTable =
                self.entry(package, name, *std == Std::Always || !is_normal)?;
            entry.extend(is_optional.then_some(("optional", true)));
            draft.table(table)?.insert(name, toml_edit::value(entry));
        }

        let is_modern: bool = package
            .rust_version
            .as_ref()
            .is_none_or(|it| *it >= NAMESPACED_FEATURES);
        if let Some(gate) = gate {
            // `dep:` would take away the feature that an optional dependency has by itself.
            let is_implicit: bool = package
                .features
                .get(name)
                .is_some_and(|it| *it == [format!("dep:{name}")]);
            let entry: String = match is_implicit || !is_modern && existing.is_none() {
                true => name.to_owned(),
                false => format!("dep:{name}"),
            };
            if entry != gate {
                draft.enable(gate, is_optional.then_some(&entry))?;
            }
        }
        // Turns on a feature of the runtime together with one of the package, or else always.
        let mut tie = |own: Option<&str>, theirs: &str| -> Result<()> {
            match own.filter(|&it| is_normal && package.features.contains_key(it)) {
                Some(own) if !is_optional => draft.enable(own, Some(&format!("{name}/{theirs}"))),
                Some(own) if is_modern => draft.enable(own, Some(&format!("{name}?/{theirs}"))),
                _ => draft.require(table, name, theirs),
            }
        };
        let has =
            |theirs: &str| existing.is_some_and(|it| it.features.iter().any(|each| each == theirs));
        if let Std::With(own) = std
            && is_normal
            && !existing.is_some_and(|it| it.uses_default_features || has("std"))
        {
            tie(Some(own), "std")?;
        }
        let has_std: bool = existing.map_or(*std == Std::Always || !is_normal, |it| {
            it.uses_default_features || has("std")
        });
        if needs.heap && !has_std && !has("alloc") {
            tie(None, "alloc")?;
        }
        for own in needs.serde.iter().filter(|_| !has("serde")) {
            tie(own.as_deref(), "serde")?;
        }
        Ok(())
    }

    /// A new entry, which is the workspace's if that has one.
    fn entry(&self, package: &Package, name: &str, has_std: bool) -> Result<InlineTable> {
        let (root, manifest): (&Path, &Path) = (
            &self.analysis.workspace.root,
            package.manifest_path.as_ref(),
        );
        let shared = || -> Option<InlineTable> {
            let root: DocumentMut = self.texts.get(&root.join("Cargo.toml"))?.parse().ok()?;
            Some(as_table(
                root.get("workspace")?.get("dependencies")?.get(name)?,
            ))
        };
        let mut entry: InlineTable = match shared() {
            None => self.options.origin.entry(manifest)?,
            Some(mut shared) => {
                let is_bare: bool =
                    shared.get("default-features").and_then(Value::as_bool) == Some(false);
                let lists_std: bool = (shared.get("features").and_then(Value::as_array))
                    .is_some_and(|list| list.iter().any(|it| it.as_str() == Some("std")));
                if has_std || is_bare && !lists_std {
                    let mut entry: InlineTable = [("workspace", true)].into_iter().collect();
                    entry.extend(
                        (has_std && is_bare).then(|| ("features", Array::from_iter(["std"]))),
                    );
                    return Ok(entry);
                }
                // A member cannot turn off what the workspace turns on, so it names the source itself.
                shared.remove("features");
                if let Some(path) = shared
                    .get("path")
                    .and_then(Value::as_str)
                    .map(PathBuf::from)
                {
                    let from: Option<&Path> = path.is_relative().then_some(manifest);
                    shared.insert(
                        "path",
                        origin::written(&normalised(&root.join(path)), from)?.into(),
                    );
                }
                shared.get_or_insert("version", env!("CARGO_PKG_VERSION"));
                shared
            }
        };
        entry.extend((name != RUNTIME).then_some(("package", RUNTIME)));
        entry.extend((!has_std).then_some(("default-features", false)));
        entry.fmt();
        Ok(entry)
    }
}

impl Draft<'_> {
    fn table(&mut self, name: &str) -> Result<&mut dyn TableLike> {
        let table: &mut Item = self.document.entry(name).or_insert_with(toml_edit::table);
        table
            .as_table_like_mut()
            .with_context(|| format!("`{name}` is no table"))
    }

    /// Makes `feature` turn on `entry`. One that an optional dependency implies is written out first.
    fn enable(&mut self, feature: &str, entry: Option<&str>) -> Result<()> {
        let implied: Array = self
            .package
            .features
            .get(feature)
            .into_iter()
            .flatten()
            .collect();
        let list: &mut Item = self
            .table("features")?
            .entry(feature)
            .or_insert(toml_edit::value(implied));
        let list: &mut Array = list.as_array_mut().context("a feature is no list")?;
        entry.inspect(|entry| add_once(list, entry));
        Ok(())
    }

    /// Makes the dependency `name` always have its `feature`.
    fn require(&mut self, table: &str, name: &str, feature: &str) -> Result<()> {
        let entry: &mut Item = self
            .table(table)?
            .get_mut(name)
            .context("the dependency is not found")?;
        if entry.is_str() {
            *entry = toml_edit::value(as_table(entry));
        }
        let list: &mut Item = entry["features"].or_insert(toml_edit::value(Array::new()));
        add_once(
            list.as_array_mut().context("its features are no list")?,
            feature,
        );
        if let Some(inline) = entry.as_inline_table_mut() {
            inline.fmt();
        }
        Ok(())
    }
}

/// A dependency in any of its spellings.
fn as_table(entry: &Item) -> InlineTable {
    let fields = entry.as_table_like().into_iter().flat_map(TableLike::iter);
    (fields.filter_map(|(key, value)| Some((key, value.as_value()?.clone()))))
        .chain(entry.as_str().map(|version| ("version", version.into())))
        .collect()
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
