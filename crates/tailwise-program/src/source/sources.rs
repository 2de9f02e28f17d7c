//! The files of a workspace with their items, and the ways to find one.

use super::scan::Scanner;
use super::{FileId, Item, ItemId, Kind, Site, SourceFile};
use crate::cargo::normalised;
use crate::model::Unit;
use anyhow::{Context, Result};
use cargo_metadata::cargo_platform::Cfg;
use proc_macro2::TokenStream;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Index;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

#[derive(Debug, Default)]
pub struct Sources {
    pub(super) files: Vec<SourceFile>,
    items: Vec<Item>,
    by_path: FxHashMap<PathBuf, FileId>,
    by_name: FxHashMap<String, Vec<ItemId>>,
    /// Every crate that a path can start with.
    pub(super) crates: FxHashSet<String>,
    pub builds: Builds,
}

impl Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        &self.files[id.0]
    }
}

impl Index<ItemId> for Sources {
    type Output = Item;

    fn index(&self, id: ItemId) -> &Item {
        &self.items[id.0]
    }
}

impl Sources {
    /// Reads the files of the units that belong to the workspace.
    pub fn load(units: &[Unit], root: &Path) -> Result<Self> {
        let mut sources: Self = Self::default();
        let names = units.iter().map(|unit| unit.crate_name.as_str());
        sources.crates = (names.chain(["core", "alloc", "std"]).map(Into::into)).collect();
        for (index, unit) in units.iter().enumerate() {
            if unit.package.is_none() {
                continue;
            }
            for written in unit.source_files(root)? {
                let path: PathBuf = normalised(&root.join(&written));
                let id: FileId = match sources.by_path.get(&path) {
                    Some(&id) => id,
                    None => {
                        let text: String = std::fs::read_to_string(&path)
                            .with_context(|| format!("cannot read {}", path.display()))?;
                        sources.add(path, text, &unit.root_file, &unit.cfg)
                    }
                };
                sources.files[id.0].units.push(index);
                let path: PathBuf = sources[id].path.clone();
                sources
                    .builds
                    .entry(path)
                    .or_default()
                    .push(unit.cfg.clone());
                // rustc spells the root without its symbolic links.
                sources
                    .by_path
                    .insert(normalised(&unit.directory.join(written)), id);
            }
        }
        Ok(sources)
    }

    /// Scans the Rust files in and below the folder of each crate's root, with no build to name them.
    pub fn beside(root_files: &[&Path]) -> Self {
        let is_source = |it: &DirEntry| !it.path().join("CACHEDIR.TAG").exists();
        let beside = root_files.iter().flat_map(|&root_file| {
            let folder = WalkDir::new(root_file.parent().unwrap_or(root_file))
                .into_iter()
                .filter_entry(is_source);
            folder
                .flatten()
                .map(move |it| (normalised(it.path()), root_file))
        });
        let mut sources: Self = Self::default();
        // The roots come first, so that none is taken for another's module.
        for (path, root_file) in root_files
            .iter()
            .map(|&it| (normalised(it), it))
            .chain(beside)
        {
            if path.extension().is_some_and(|it| it == "rs")
                && !sources.by_path.contains_key(&path)
                && let Ok(text) = std::fs::read_to_string(&path)
            {
                sources.add(path, text, root_file, &[]);
            }
        }
        sources
    }

    /// Scans texts that belong to no build.
    pub fn of_texts(texts: impl IntoIterator<Item = String>) -> Self {
        let mut sources: Self = Self::default();
        for text in texts {
            sources.add(PathBuf::new(), text, Path::new(""), &[]);
        }
        sources
    }

    fn add(&mut self, path: PathBuf, text: String, root_file: &Path, cfg: &[Cfg]) -> FileId {
        let id: FileId = FileId(self.files.len());
        self.by_path.insert(path.clone(), id);
        let (mut file, tokens): (SourceFile, TokenStream) = SourceFile::new(path, text, root_file);
        let first: usize = self.items.len();
        let mut scanner: Scanner<'_> = Scanner {
            file: id,
            cfg,
            items: &mut self.items,
            imports: &mut file.imports,
        };
        file.nesting = scanner.scan(tokens);
        file.items_by_line = vec![Vec::new(); file.line_of(file.text.len()) as usize + 1];
        for (index, item) in self.items.iter().enumerate().skip(first) {
            self.by_name
                .entry(item.name.clone())
                .or_default()
                .push(ItemId(index));
            for line in file.line_of(item.bytes.start)..=file.line_of(item.bytes.end - 1) {
                file.items_by_line[line as usize].push(ItemId(index));
            }
        }
        self.files.push(file);
        id
    }

    pub fn file_at(&self, path: &Path) -> Option<FileId> {
        self.by_path.get(&normalised(path)).copied()
    }

    /// The files that a unit was compiled from.
    pub fn files_of(&self, unit: usize) -> impl Iterator<Item = FileId> {
        (0..self.files.len())
            .map(FileId)
            .filter(move |&id| self[id].units.contains(&unit))
    }

    pub fn first_file(&self) -> &SourceFile {
        &self.files[0]
    }

    pub fn file_of(&self, id: ItemId) -> &SourceFile {
        &self[self[id].file]
    }

    pub fn items(&self) -> impl Iterator<Item = (ItemId, &Item)> {
        (self.items.iter().enumerate()).map(|(index, item)| (ItemId(index), item))
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = (ItemId, &Item)> {
        (self.by_name.get(name).into_iter().flatten()).map(|&id| (id, &self[id]))
    }

    /// The items that cover any part of a line, innermost first.
    pub fn around(&self, file: FileId, line: u32) -> impl Iterator<Item = (ItemId, &Item)> {
        let ids: Option<&Vec<ItemId>> = self[file].items_by_line.get(line as usize);
        (ids.into_iter().flatten().rev()).map(|&id| (id, &self[id]))
    }

    /// The item, and then each one around it.
    pub fn ancestors(&self, id: ItemId) -> impl Iterator<Item = ItemId> {
        std::iter::successors(Some(id), |&each| self[each].parent)
    }

    /// The names of the modules, types and functions around an item.
    pub fn scope(&self, id: ItemId) -> Vec<&str> {
        let mut names: Vec<&str> = (self.ancestors(id).skip(1).map(|each| &self[each]))
            .filter(|item| item.kind != Kind::Macro)
            .map(Item::own_name)
            .collect();
        names.extend(self.file_of(id).module.iter().rev().map(String::as_str));
        names.reverse();
        names
    }

    /// The item as it is written, with its attributes.
    pub fn text(&self, id: ItemId) -> &str {
        &self.file_of(id).text[self[id].bytes.clone()]
    }

    pub fn site(&self, id: ItemId) -> Site {
        Site {
            file: self[id].file,
            bytes: self[id].name_bytes.clone(),
        }
    }
}

/// For each file, the configurations that it was compiled with.
pub type Builds = FxHashMap<PathBuf, Vec<Vec<Cfg>>>;
