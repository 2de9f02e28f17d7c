//! Which derives are std's or serde's. A name does not tell: `use redacting::Debug` is legal, and so
//! is `use std::fmt::Debug as Show`.
//!
//! So rustc checks a copy with `#[derive(Show, Show)]`. Its error about conflicting impls names the
//! trait, and the file that defines the macro.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use rustc_hash::FxHashMap;
use tailwise_analysis::Analysis;
use tailwise_analysis::graph::Role;
use tailwise_program::edits::Edits;
use tailwise_program::model::Unit;
use tailwise_program::source::{FileId, Item, ItemId, Kind, Sources, WrittenType};
use toml_edit::DocumentMut;

pub const STD_DERIVES: [&str; 6] = ["Clone", "PartialEq", "PartialOrd", "Ord", "Hash", "Debug"];
pub const SERDE_DERIVES: [&str; 2] = ["Serialize", "Deserialize"];

/// A derive that a `deep::` one can replace.
#[derive(Clone, Debug)]
pub struct StandardDerive {
    pub of_trait: &'static str,
    /// Its path in the `derive` list.
    pub written: WrittenType,
}

/// Those of the types whose derives are on a finding.
#[derive(Debug, Default)]
pub struct StandardDerives(FxHashMap<ItemId, Vec<StandardDerive>>);

impl StandardDerives {
    /// `name` is the trait's, or the one that the derive goes by.
    pub fn get(&self, item: ItemId, name: &str) -> Option<&StandardDerive> {
        (self.0.get(&item)?.iter()).find(|it| it.of_trait == name || it.written.0.name() == name)
    }

    pub(super) fn of(analysis: &Analysis) -> Result<Self> {
        let sources: &Sources = &analysis.sources;
        let mut by_unit: BTreeMap<usize, BTreeMap<(ItemId, usize), WrittenType>> = BTreeMap::new();
        let members = analysis.findings.iter().flat_map(|it| &it.members);
        for &id in members.filter(|&&id| analysis.is_selected(id)) {
            if let Role::Derived(item, of_trait) = &analysis.definitions[id].role {
                // Any other name means a renamed derive, which can be any in the list.
                let mut paths: Vec<WrittenType> = sources[*item].derives();
                if paths.iter().any(|(path, _)| path.name() == of_trait) {
                    paths.retain(|(path, _)| path.name() == of_trait);
                }
                (by_unit.entry(analysis.definitions[id].unit).or_default())
                    .extend(paths.into_iter().map(|it| ((*item, it.1.start), it)));
            }
        }
        let mut found: Self = Self::default();
        for (unit, paths) in by_unit {
            let edits: BTreeMap<FileId, Edits<'_>> = doubled(sources, unit, &paths);
            let texts: BTreeMap<PathBuf, String> = (edits.iter())
                .map(|(&file, edits)| (sources[file].path.clone(), edits.apply()))
                .collect();
            let mut answers: FxHashMap<(FileId, usize), Vec<Option<&str>>> = FxHashMap::default();
            for (file, start, of_trait) in conflicts(&analysis.units[unit], &texts)? {
                if let Some(file) = sources.file_at(file.as_ref())
                    && let Some(edits) = edits.get(&file)
                {
                    let end: usize = edits.origin(start as usize).0;
                    let answer: Option<&str> = (STD_DERIVES.into_iter().chain(SERDE_DERIVES))
                        .find(|it| Some(*it) == of_trait.as_deref());
                    answers.entry((file, end)).or_default().push(answer);
                }
            }
            for ((item, _), written) in paths {
                // A type in a macro has an answer for each expansion.
                if let Some(all) = answers.get(&(sources[item].file, written.1.end))
                    && let Some(of_trait) = all[0]
                    && all.iter().all(|each| *each == all[0])
                {
                    let derive: StandardDerive = StandardDerive { of_trait, written };
                    found.0.entry(item).or_default().push(derive);
                }
            }
        }
        Ok(found)
    }
}

/// The files of `unit` with each of `paths` written twice. Checking bodies would take most of the
/// time, so they are left out.
fn doubled<'a>(
    sources: &'a Sources,
    unit: usize,
    paths: &BTreeMap<(ItemId, usize), WrittenType>,
) -> BTreeMap<FileId, Edits<'a>> {
    let mut files: BTreeMap<FileId, Edits<'a>> = BTreeMap::new();
    let mut replace = |file: FileId, bytes: Range<usize>, text: String| {
        (files
            .entry(file)
            .or_insert_with(|| Edits::of(&sources[file].text)))
        .replace(bytes, text);
    };
    for (&(item, _), (_, bytes)) in paths {
        let path: &str = &sources.file_of(item).text[bytes.clone()];
        replace(
            sources[item].file,
            bytes.end..bytes.end,
            format!(", {path}"),
        );
    }
    let needed: BTreeSet<ItemId> = (paths.keys())
        .flat_map(|&(item, _)| sources.ancestors(item))
        .collect();
    let is_function = |item: &Item| item.kind == Kind::Function;
    for (id, item) in sources.items() {
        let is_nested = || {
            sources
                .ancestors(id)
                .skip(1)
                .any(|it| is_function(&sources[it]))
        };
        if let Some(body) = item.body().map(|body| body.span().byte_range())
            && is_function(item)
            && !(item.is_in_macro || item.is_const || needed.contains(&id) || is_nested())
            && sources[item.file].units.contains(&unit)
        {
            replace(item.file, body, "{ loop {} }".to_owned());
        }
    }
    files
}

/// The file, start and trait of each [`conflict`]. They are kept, since rustc checks the bodies that
/// derives write, which can take longer than the analysis.
fn conflicts(
    unit: &Unit,
    texts: &BTreeMap<PathBuf, String>,
) -> Result<Vec<(String, u32, Option<String>)>> {
    unit.remembered("derives", texts, || {
        Ok((unit.probe(texts)?.iter().filter_map(conflict))
            .map(|(at, name)| (at.file_name.clone(), at.byte_start, name.map(str::to_owned)))
            .collect())
    })
}

/// For an error about two derived impls: the later derive, and its trait if it is std's or serde's.
fn conflict(error: &Diagnostic) -> Option<(&DiagnosticSpan, Option<&'static str>)> {
    error.code.as_ref().filter(|it| it.code == "E0119")?;
    let span: &DiagnosticSpan = error.spans.iter().find(|span| span.is_primary)?;
    let expansion = span.expansion.as_ref()?;
    let defined_in: &str = &expansion.def_site_span.as_ref()?.file_name;
    let written: &str = error.message.split('`').nth(1)?.split('<').next()?;
    let name: &str = written.rsplit("::").next()?;
    // Another crate's derive that expands to one of std's is not std's.
    let is_direct: bool = (expansion.span.expansion.as_ref())
        .is_none_or(|outer| !outer.macro_decl_name.starts_with("#[derive("));
    let known: &[&str] = match defined_in.replace('\\', "/") {
        _ if !is_direct => &[],
        file if file.contains("/library/core/src/") => &STD_DERIVES,
        file if package_of(file.as_ref()).as_deref() == Some("serde_derive") => &SERDE_DERIVES,
        _ => &[],
    };
    // `PartialEq` also writes this marker.
    let name: &str = name.strip_prefix("Structural").unwrap_or(name);
    Some((span, known.iter().copied().find(|each| *each == name)))
}

/// The name of the package that `file` lies in.
fn package_of(file: &Path) -> Option<String> {
    let mut manifests = file.ancestors().map(|folder| folder.join("Cargo.toml"));
    let text: String = manifests.find_map(|path| std::fs::read_to_string(path).ok())?;
    let manifest: DocumentMut = text.parse().ok()?;
    Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
}
