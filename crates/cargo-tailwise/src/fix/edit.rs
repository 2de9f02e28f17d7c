//! Turns repairs into text, and leaves every other byte as it is.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::files;
use super::manifest::Dependencies;
use crate::analysis::Analysis;
use crate::edits::Edits;
use crate::repair::{Change, Repair};
use crate::source::{Item, SourceFile};

/// The source files with a plan carried out.
pub(super) struct EditedFiles<'a>(BTreeMap<&'a Path, Edits<'a>>);

impl<'a> EditedFiles<'a> {
    pub fn new(analysis: &'a Analysis, plan: &[Repair], dependencies: &Dependencies<'_>) -> Self {
        let mut files: BTreeMap<&Path, Edits<'_>> = BTreeMap::new();
        // A plan is in source order, so the repairs of one item stand together.
        for repairs in plan.chunk_by(|one, other| one.item == other.item) {
            let item: &Item = &analysis.sources[repairs[0].item];
            let file: &SourceFile = &analysis.sources[item.file];
            let runtime: String = dependencies.runtime_name(&repairs[0]);
            let edits: &mut Edits<'_> = files
                .entry(&file.path)
                .or_insert_with(|| Edits::of(&file.text));
            for repair in repairs {
                if let Change::Derive(of_trait) = &repair.change
                    && let Some((_, bytes)) = item.derive_of(of_trait)
                {
                    edits.replace(bytes, format!("{runtime}::deep::{of_trait}"));
                } else {
                    edits.insert(item.head, laid_out(file, item, &repair.attribute(&runtime)));
                }
            }
            let is_derive: bool = matches!(repairs[0].change, Change::Derive(_));
            if is_derive && runtime != "tailwise" && !item.has_attribute("deep") {
                let attribute: String = format!("#[deep(crate = {runtime})]");
                edits.insert(item.head, laid_out(file, item, &attribute));
            }
        }
        Self(files)
    }

    pub fn changes(&self) -> BTreeMap<PathBuf, files::Change> {
        let change = |edits: &Edits<'_>| -> files::Change {
            files::Change {
                old: edits.text.to_owned(),
                new: edits.apply(),
            }
        };
        (self.0.iter())
            .map(|(&path, edits)| (path.to_owned(), change(edits)))
            .collect()
    }

    /// Where a byte of an edited file was before.
    pub fn origin(&self, path: &Path, byte: usize) -> Option<usize> {
        Some(self.0.get(path)?.origin(byte).0)
    }
}

/// `attribute` as it stands after the item's others: on a line of its own, if the item starts one.
fn laid_out(file: &SourceFile, item: &Item, attribute: &str) -> String {
    let line: Range<usize> = file.line_bytes(file.line_of(item.head)).unwrap_or_default();
    let indent: &str = &file.text[line.start..item.head];
    // The last line may have no end, so the one before it is asked.
    match file.text[..line.end].rsplit_once('\n') {
        _ if !indent.trim().is_empty() => format!("{attribute} "),
        Some((ended, _)) if ended.ends_with('\r') => format!("{attribute}\r\n{indent}"),
        _ => format!("{attribute}\n{indent}"),
    }
}
