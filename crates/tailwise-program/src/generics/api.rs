//! The public items of one crate with their bounds, from rustdoc's JSON.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use rustdoc_types::{ExternalCrate, Id, ItemEnum, Module};
use serde::Deserialize;

/// Only what is needed, so that the rest of the format may change.
#[derive(Deserialize)]
pub(super) struct Api {
    root: Id,
    pub index: BTreeMap<Id, Item>,
    /// Where each item is defined, those of other crates too.
    pub paths: FxHashMap<Id, DefinitionPath>,
    pub external_crates: FxHashMap<u32, ExternalCrate>,
    /// The shortest path by which another crate can name each item, without the crate's name.
    #[serde(skip)]
    pub public_paths: FxHashMap<Id, String>,
    #[serde(skip)]
    by_definition_path: FxHashMap<Vec<String>, Id>,
    /// Its index among the units. The declarations of std's traits have none.
    #[serde(skip)]
    pub unit: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Item {
    pub name: Option<String>,
    pub inner: ItemEnum,
}

#[derive(Deserialize)]
pub(super) struct DefinitionPath {
    /// 0, or else a key of [`Api::external_crates`].
    pub crate_id: u32,
    pub path: Vec<String>,
}

impl Api {
    pub fn read(json: &[u8], unit: Option<usize>) -> Result<Self> {
        let api: Self = serde_json::from_slice(json)?;
        let own = (api.paths.iter()).filter(|(id, _)| api.item(**id).is_some_and(is_type_or_trait));
        Ok(Self {
            by_definition_path: own.map(|(&id, it)| (it.path[1..].to_vec(), id)).collect(),
            public_paths: api.find_public_paths(),
            unit,
            ..api
        })
    }

    pub fn item(&self, id: Id) -> Option<&ItemEnum> {
        Some(&self.index.get(&id)?.inner)
    }

    /// The items of a trait or an impl, with their names.
    pub fn members<'a>(&'a self, ids: &'a [Id]) -> impl Iterator<Item = (&'a str, &'a ItemEnum)> {
        (ids.iter().filter_map(|id| self.index.get(id)))
            .filter_map(|item| Some((item.name.as_deref()?, &item.inner)))
    }

    /// The type or trait that is defined at `path`, which lacks the crate's name.
    pub fn defined_at(&self, path: &[String]) -> Option<Id> {
        self.by_definition_path.get(path).copied()
    }

    fn find_public_paths(&self) -> FxHashMap<Id, String> {
        let mut paths: FxHashMap<Id, String> = FxHashMap::default();
        let mut entered: FxHashSet<Id> = FxHashSet::default();
        let mut modules: VecDeque<(Id, String)> = VecDeque::from([(self.root, String::new())]);
        while let Some((module, prefix)) = modules.pop_front() {
            let Some(ItemEnum::Module(Module { items, .. })) =
                self.item(module).filter(|_| entered.insert(module))
            else {
                continue;
            };
            for (&id, item) in items.iter().filter_map(|id| self.index.get_key_value(id)) {
                let (id, name): (Option<Id>, Option<&String>) = match &item.inner {
                    ItemEnum::Use(import) if import.is_glob => {
                        modules.extend(import.id.map(|id| (id, prefix.clone())));
                        continue;
                    }
                    ItemEnum::Use(import) => (import.id, Some(&import.name)),
                    _ => (Some(id), item.name.as_ref()),
                };
                if let Some((id, name)) = id.zip(name.filter(|name| *name != "_")) {
                    let path: &String = paths.entry(id).or_insert(format!("{prefix}::r#{name}"));
                    modules.push_back((id, path.clone()));
                }
            }
        }
        paths
    }
}

/// A function or a macro may have the same path as one of these.
fn is_type_or_trait(item: &ItemEnum) -> bool {
    use ItemEnum::{Enum, Struct, Trait, TypeAlias, Union};
    matches!(
        item,
        Enum(_) | Struct(_) | Trait(_) | TypeAlias(_) | Union(_)
    )
}
