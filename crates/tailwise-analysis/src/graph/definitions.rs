//! The pieces of the workspace's source that can be on a cycle.
//!
//! All instances of a generic have one [`Definition`], which makes them one finding.

use std::ops::Index;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use tailwise_program::model::ir::Position;
use tailwise_program::source::{FileId, ItemId, Site, Sources};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DefinitionId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A function with its own `fn` in the source. For an `async fn`, its coroutine too.
    Function(ItemId),
    /// A closure or `async` block in this function.
    Closure(ItemId),
    /// A method of the named trait, which a derive wrote for this type.
    Derived(ItemId, String),
    /// What drops the fields of this type.
    DropGlue(ItemId),
    /// Something with no `fn` in the workspace to point at: a macro wrote it, or it is foreign.
    Generated,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Definition {
    /// As in messages: `eval`, `Expr::eval`, `<Expr as Clone>::clone` or `drop_in_place::<Expr>`.
    pub name: String,
    pub role: Role,
    pub file: PathBuf,
    pub line: u32,
    /// Whether it is an `async fn` or an `async` block.
    pub is_async: bool,
    /// The first unit that was compiled from it. For std's code, the first that has an instance.
    pub unit: usize,
    /// Outside the workspace, its names from the crate down: `regex_syntax::hir::Hir::drop`.
    pub foreign_path: Option<String>,
}

impl Definition {
    pub fn item(&self) -> Option<ItemId> {
        match self.role {
            Role::Function(id) | Role::Closure(id) | Role::Derived(id, _) | Role::DropGlue(id) => {
                Some(id)
            }
            Role::Generated => None,
        }
    }

    /// The crate of a definition outside the workspace. That of drop glue is its type's.
    pub fn foreign_crate(&self) -> Option<&str> {
        self.foreign_path.as_ref()?.split("::").next()
    }

    pub fn is_closure(&self) -> bool {
        matches!(self.role, Role::Closure(_))
    }

    pub fn site(&self, sources: &Sources) -> Option<Site> {
        match self.role {
            Role::Function(id) | Role::Derived(id, _) | Role::DropGlue(id) => {
                Some(sources.site(id))
            }
            Role::Closure(_) | Role::Generated => site_at(sources, &self.file, self.line, 0),
        }
    }
}

/// Debug info counts columns in bytes, where rustc's own spans count characters.
pub fn site_of(sources: &Sources, at: &Position) -> Option<Site> {
    let id: FileId = sources.file_at(&at.file)?;
    let line: &str = &sources[id].text[sources[id].line_bytes(at.line)?];
    let before = line
        .char_indices()
        .take_while(|(byte, _)| *byte < at.column as usize);
    Some(Site {
        file: id,
        bytes: sources[id].word_at(at.line, before.count() as u32)?,
    })
}

fn site_at(sources: &Sources, path: &Path, line: u32, column: u32) -> Option<Site> {
    let file: FileId = sources.file_at(path)?;
    let bytes: std::ops::Range<usize> = sources[file].word_at(line, column)?;
    Some(Site { file, bytes })
}

#[derive(Debug, Default)]
pub struct Definitions {
    list: Vec<Definition>,
    ids: FxHashMap<Definition, DefinitionId>,
    by_function: FxHashMap<ItemId, Vec<DefinitionId>>,
    /// The unit that each of std's functions was first seen in.
    pub(super) std_units: FxHashMap<String, usize>,
}

impl Definitions {
    pub(super) fn add(&mut self, definition: Definition) -> DefinitionId {
        *self.ids.entry(definition).or_insert_with_key(|definition| {
            let id: DefinitionId = DefinitionId(self.list.len() as u32);
            self.list.push(definition.clone());
            if let Role::Function(item) = definition.role {
                self.by_function.entry(item).or_default().push(id);
            }
            id
        })
    }

    /// Those that this `fn` in the source stands for.
    pub fn of_function(&self, item: ItemId) -> &[DefinitionId] {
        self.by_function.get(&item).map_or(&[], Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = (DefinitionId, &Definition)> {
        (0..).map(DefinitionId).zip(&self.list)
    }
}

impl Index<DefinitionId> for Definitions {
    type Output = Definition;

    fn index(&self, id: DefinitionId) -> &Definition {
        &self.list[id.0 as usize]
    }
}
