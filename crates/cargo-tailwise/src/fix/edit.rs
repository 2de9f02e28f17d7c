//! Turns repairs into text, and leaves every other byte as it is.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use super::files;
use super::manifest::Dependencies;
use crate::analysis::Analysis;
use crate::repair::{Change, Repair};
use crate::source::{FileId, Item, SourceFile};

/// The source files with a plan carried out.
pub(super) struct Edits {
    pub files: BTreeMap<PathBuf, files::Change>,
    /// For each repair, its file and the bytes that its item then has.
    pub items: Vec<(PathBuf, Range<usize>)>,
}

struct Replacement {
    bytes: Range<usize>,
    text: String,
}

impl Edits {
    pub fn new(analysis: &Analysis, plan: &[Repair], dependencies: &Dependencies<'_>) -> Self {
        let mut replacements: BTreeMap<FileId, Vec<Replacement>> = BTreeMap::new();
        for (index, repair) in plan.iter().enumerate() {
            let item: &Item = &analysis.sources[repair.item];
            let file: &SourceFile = &analysis.sources[item.file];
            let runtime: String = dependencies.runtime_name(repair);
            let in_file: &mut Vec<Replacement> = replacements.entry(item.file).or_default();
            in_file.push(replacement(file, item, repair, &runtime));
            let is_last_on_item: bool = plan[index + 1..].iter().all(|r| r.item != repair.item);
            if runtime != "tailwise"
                && matches!(repair.change, Change::Derive(_))
                && is_last_on_item
                && !item.has_attribute("deep")
            {
                in_file.push(insertion(
                    file,
                    item,
                    &format!("#[deep(crate = {runtime})]"),
                ));
            }
        }
        let moved = |file: FileId, byte: usize| -> usize {
            let earlier = replacements[&file]
                .iter()
                .filter(|each| each.bytes.end < byte);
            earlier.fold(byte, |byte, each| byte + each.text.len() - each.bytes.len())
        };
        let place = |repair: &Repair| -> (PathBuf, Range<usize>) {
            let Item { file, bytes, .. } = &analysis.sources[repair.item];
            (
                analysis.sources[*file].path.clone(),
                moved(*file, bytes.start)..moved(*file, bytes.end),
            )
        };
        Self {
            items: plan.iter().map(place).collect(),
            files: (replacements.into_iter())
                .map(|(id, list)| {
                    (
                        analysis.sources[id].path.clone(),
                        apply(&analysis.sources[id], list),
                    )
                })
                .collect(),
        }
    }
}

fn replacement(file: &SourceFile, item: &Item, repair: &Repair, runtime: &str) -> Replacement {
    if let Change::Derive(of_trait) = &repair.change
        && let Some((_, bytes)) = item
            .derives()
            .into_iter()
            .find(|(path, _)| path.name() == of_trait)
    {
        let text: String = format!("{runtime}::deep::{of_trait}");
        return Replacement { bytes, text };
    }
    insertion(file, item, &repair.attribute(runtime))
}

/// Puts `attribute` after the item's others: on a line of its own, if the item starts one.
fn insertion(file: &SourceFile, item: &Item, attribute: &str) -> Replacement {
    let line: Range<usize> = file.line_bytes(file.line_of(item.head)).unwrap_or_default();
    let indent: &str = &file.text[line.start..item.head];
    // The last line may have no end, so the one before it is asked.
    let ended: Option<&str> = file.text[..line.end]
        .rsplit_once('\n')
        .map(|(ended, _)| ended);
    let text: String = match ended {
        _ if !indent.trim().is_empty() => format!("{attribute} "),
        Some(ended) if ended.ends_with('\r') => format!("{attribute}\r\n{indent}"),
        _ => format!("{attribute}\n{indent}"),
    };
    Replacement {
        bytes: item.head..item.head,
        text,
    }
}

fn apply(file: &SourceFile, mut replacements: Vec<Replacement>) -> files::Change {
    replacements.sort_by_key(|each| each.bytes.start);
    let mut new: String = file.text.clone();
    for each in replacements.into_iter().rev() {
        new.replace_range(each.bytes, &each.text);
    }
    files::Change {
        old: file.text.clone(),
        new,
    }
}
