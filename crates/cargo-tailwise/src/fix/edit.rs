//! Turns repairs into text, and leaves every other byte as it is.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use cargo_metadata::Package;
use tailwise_program::edits::Edits;
use tailwise_program::source::{Item, ItemId, SourceFile, Sources};

use super::derives::Listed;
use super::files::{self, Changes};
use super::origin::RUNTIME;
use super::runtime::{self, RuntimeOptions};
use crate::checked::{Checked, StandardDerives};
use crate::repair::{Change, Closure, Repair};

/// The source files with a plan carried out.
pub(super) struct EditedFiles<'a>(BTreeMap<&'a Path, Edits<'a>>);

/// Edits one item.
struct Editor<'a, 'e> {
    sources: &'a Sources,
    derives: &'a StandardDerives,
    id: ItemId,
    edits: &'e mut Edits<'a>,
    runtime: String,
    /// The condition that the edits stand under.
    gate: Option<String>,
}

impl<'a> EditedFiles<'a> {
    pub fn new(analysis: &'a Checked, plan: &[Repair], options: &RuntimeOptions) -> Self {
        let mut files: BTreeMap<&Path, Edits<'_>> = BTreeMap::new();
        // A plan is in source order, so the repairs of one item stand together.
        for repairs in plan.chunk_by(|one, other| one.item == other.item) {
            let file: &SourceFile = analysis.sources.file_of(repairs[0].item);
            let index: usize = runtime::home(analysis, repairs[0].item).1;
            let package: &Package = &analysis.workspace.packages[index].manifest;
            let mut editor: Editor<'_, '_> = Editor {
                sources: &analysis.sources,
                derives: &analysis.derives,
                id: repairs[0].item,
                edits: files
                    .entry(&file.path)
                    .or_insert_with(|| Edits::of(&file.text)),
                runtime: runtime::name_in(package),
                gate: options.gate(package).map(condition),
            };
            let mut traits: Vec<&str> = Vec::new();
            for repair in repairs {
                match &repair.change {
                    Change::Derive(of_trait) => traits.push(of_trait),
                    Change::Closure(closure) => editor.wrap(closure),
                    change => editor.add(&change.code(&editor.runtime)),
                }
            }
            if !traits.is_empty() {
                editor.derive(&traits);
            }
        }
        Self(files)
    }

    pub fn changes(&self) -> Changes {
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

impl Editor<'_, '_> {
    /// Puts an attribute after the item's others.
    fn add(&mut self, code: &str) {
        let head: usize = self.sources[self.id].head;
        let text: String =
            attribute(self.gate.as_slice(), code) + &separator(self.edits.text, head);
        self.edits.insert(head, text);
    }

    fn wrap(&mut self, closure: &Closure) {
        let capture: &str = if closure.hands_over { "move " } else { "" };
        let start: String = format!("{}::grow({capture}|| ", self.runtime);
        // With its result written, a closure's body must be a block.
        let (before, after): (String, &str) = match closure.result.clone() {
            Some(result) => (format!("{{ {start}{} ", &self.edits.text[result]), ") }"),
            None => (start, ")"),
        };
        self.edits.insert(closure.body.start, before);
        self.edits.insert(closure.body.end, after);
    }

    fn derive(&mut self, traits: &[&str]) {
        let item: &Item = &self.sources[self.id];
        let lists: Vec<Listed> = Listed::all(self.sources, self.id);
        let deep: String = format!("{}::deep", self.runtime);
        let written: Vec<(Range<usize>, String)> = (traits.iter())
            .filter_map(|name| {
                Some((
                    self.derives.get(self.id, name)?.written.1.clone(),
                    format!("{deep}::{name}"),
                ))
            })
            .collect();
        match self.gate.clone() {
            None => written
                .iter()
                .for_each(|(bytes, path)| self.edits.replace(bytes.clone(), path)),
            Some(gate) => lists
                .iter()
                .for_each(|list| self.split(list, &written, &gate)),
        }
        if traits.contains(&"Drop") {
            let plain = lists
                .iter()
                .rfind(|list| list.conditions.is_empty() && self.gate.is_none());
            match plain.and_then(|list| list.paths.last()) {
                Some((last, _)) => self.edits.insert(last.end, format!(", {deep}::Drop")),
                None => self.add(&format!("derive({deep}::Drop)")),
            }
        }
        if self.runtime != RUNTIME && !item.has_attribute("deep") {
            self.add(&format!("deep(crate = {})", self.runtime));
        }
    }

    /// Moves those of the `written` traits that `list` has into two lists, one for each side of the gate.
    /// They follow it at once, since helper attributes must come after their derive.
    fn split(&mut self, list: &Listed, written: &[(Range<usize>, String)], gate: &str) {
        let text: &str = self.edits.text;
        let deep_path = |bytes: &Range<usize>| {
            written
                .iter()
                .find(|(it, _)| it == bytes)
                .map(|(_, path)| &**path)
        };
        let (old, new): (Vec<&str>, Vec<&str>) = (list.paths.iter())
            .filter_map(|(bytes, _)| Some((&text[bytes.clone()], deep_path(bytes)?)))
            .unzip();
        if old.is_empty() {
            return;
        }
        let side = |condition: String, paths: &[&str]| -> String {
            let conditions: Vec<String> =
                list.conditions.iter().cloned().chain([condition]).collect();
            attribute(&conditions, &format!("derive({})", paths.join(", ")))
        };
        let separator: String = separator(text, list.attribute.start);
        let sides: String =
            side(format!("not({gate})"), &old) + &separator + &side(gate.to_owned(), &new);
        if list.is_alone
            && old.len() == list.paths.len()
            && !text[list.attribute.clone()].contains('\n')
        {
            return self.edits.replace(list.attribute.clone(), sides);
        }
        let kept: usize = (list
            .paths
            .iter()
            .rposition(|(bytes, _)| deep_path(bytes).is_none()))
        .map_or(0, |last| last + 1);
        // Traits at the end of a line go with the comma before them, and others with the one after.
        let tail: Option<Range<usize>> = (kept.checked_sub(1).zip(list.paths.last()))
            .map(|(last, (end, _))| list.paths[last].0.end..end.end)
            .filter(|tail| !tail.is_empty() && !text[tail.clone()].contains(['\n', '/']));
        let others = &list.paths[..tail.as_ref().map_or(list.paths.len(), |_| kept)];
        for (bytes, comma) in others
            .iter()
            .filter(|(bytes, _)| deep_path(bytes).is_some())
        {
            let end: usize = text.len() - text[*comma..].trim_start_matches(' ').len();
            self.edits.replace(bytes.start..end, "");
        }
        if let Some(tail) = tail {
            self.edits.replace(tail, "");
        }
        self.edits.insert(list.attribute.end, separator + &sides);
    }
}

fn condition(feature: &str) -> String {
    format!("feature = \"{feature}\"")
}

fn attribute(conditions: &[String], code: &str) -> String {
    match conditions {
        [] => format!("#[{code}]"),
        [only] => format!("#[cfg_attr({only}, {code})]"),
        all => format!("#[cfg_attr(all({}), {code})]", all.join(", ")),
    }
}

/// What parts an attribute from the code at `at`: a line end and the indent, if that starts a line.
pub(super) fn separator(text: &str, at: usize) -> String {
    let start: usize = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let indent: &str = text[start..at].trim_start_matches('\u{feff}');
    // The last line may have no end, so then the one before it is asked.
    let end: usize = text[at..]
        .find('\n')
        .map_or(start.saturating_sub(1), |end| at + end);
    match text[..end].ends_with('\r') {
        _ if !indent.trim().is_empty() => " ".to_owned(),
        true => format!("\r\n{indent}"),
        false => format!("\n{indent}"),
    }
}
