//! Finds and names the items of any crate in the build. Each is documented when first needed.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use rustdoc_types::{GenericBound, Id, Impl, ItemEnum, Trait};

use super::api::{Api, DefinitionPath};
use super::rustdoc;
use crate::model::Unit;

const STD_CRATES: [&str; 3] = ["core", "alloc", "std"];

pub(super) struct Crates<'a> {
    units: &'a [Unit],
    /// By unit. `None` where rustdoc fails.
    apis: Vec<OnceCell<Option<Rc<Api>>>>,
    /// The same with private items.
    private_apis: Vec<OnceCell<Option<Rc<Api>>>>,
    std_traits: Rc<Api>,
    /// The `--extern` value of each crate that was named.
    pub externs: RefCell<BTreeSet<String>>,
}

/// A trait, in the crate that declares it.
#[derive(Clone)]
pub(super) struct Declaration {
    pub api: Rc<Api>,
    id: Id,
    pub name: String,
    pub item: Trait,
}

impl<'a> Crates<'a> {
    /// `member` tells which compiler is meant.
    pub fn new(units: &'a [Unit], member: &Unit) -> Result<Self> {
        Ok(Self {
            units,
            apis: vec![OnceCell::new(); units.len()],
            private_apis: vec![OnceCell::new(); units.len()],
            std_traits: Rc::new(Api::read(&rustdoc::of_std_traits(member)?, None)?),
            externs: RefCell::default(),
        })
    }

    pub fn api(&self, unit: usize) -> Option<Rc<Api>> {
        (self.apis[unit].get_or_init(|| self.read(unit, false))).clone()
    }

    fn read(&self, unit: usize, with_private: bool) -> Option<Rc<Api>> {
        let json: Vec<u8> = rustdoc::of_unit(&self.units[unit], with_private).ok()?;
        Some(Rc::new(Api::read(&json, Some(unit)).ok()?))
    }

    /// The impls of a trait in its own crate. rustdoc hides those of a sealed one as private.
    pub fn impls(&self, declaration: &Declaration) -> Option<(Rc<Api>, Vec<Impl>)> {
        let unit: usize = declaration.api.unit?;
        let api: &Rc<Api> = self.private_apis[unit]
            .get_or_init(|| self.read(unit, true))
            .as_ref()?;
        let id: Id = api.defined_at(&declaration.api.paths.get(&declaration.id)?.path[1..])?;
        let ItemEnum::Trait(Trait {
            implementations, ..
        }) = api.item(id)?
        else {
            return None;
        };
        let impls = implementations
            .iter()
            .filter_map(|&id| match api.item(id)? {
                ItemEnum::Impl(block) if block.blanket_impl.is_none() => Some(block.clone()),
                _ => None,
            });
        Some((Rc::clone(api), impls.collect()))
    }

    /// A path for the item that `api` knows as `id`, unless other crates cannot name it.
    pub fn path(&self, api: &Rc<Api>, id: Id) -> Option<String> {
        if let Some(path) = api.paths.get(&id).and_then(in_std) {
            self.externs.borrow_mut().insert(path[0].clone());
            return Some(public_in_std(path));
        }
        let (api, id): (Rc<Api>, Id) = self.home(api, id)?;
        let (unit, path): (usize, &String) = api.unit.zip(api.public_paths.get(&id))?;
        let metadata = self.units[unit].metadata();
        (self.externs.borrow_mut()).insert(format!("crate{unit}={}", metadata.display()));
        Some(format!("crate{unit}{path}"))
    }

    /// None for a private trait, and for one of std that needs no impl or can have none.
    pub fn declaration(&self, api: &Rc<Api>, id: Id) -> Option<Declaration> {
        let (api, id): (Rc<Api>, Id) = self.home(api, id)?;
        let ItemEnum::Trait(item) = api.item(id)? else {
            return None;
        };
        Some(Declaration {
            name: api.index[&id].name.clone()?,
            item: item.clone(),
            api,
            id,
        })
    }

    /// Whether no other crate can implement the trait, since it cannot name it or a supertrait.
    pub fn is_sealed(&self, api: &Rc<Api>, id: Id) -> bool {
        let mut pending: Vec<(Rc<Api>, Id)> = vec![(Rc::clone(api), id)];
        while let Some((api, id)) = pending.pop() {
            if self.path(&api, id).is_none() {
                return true;
            }
            let Some(declaration) = self.declaration(&api, id) else {
                continue;
            };
            for bound in &declaration.item.bounds {
                if let GenericBound::TraitBound { trait_, .. } = bound {
                    pending.push((Rc::clone(&declaration.api), trait_.id));
                }
            }
        }
        false
    }

    /// The crate that defines an item, and the item's id there.
    fn home(&self, api: &Rc<Api>, id: Id) -> Option<(Rc<Api>, Id)> {
        let defined: &DefinitionPath = api.paths.get(&id)?;
        if let Some([_, module, .., name]) = in_std(defined) {
            let id: Id = self
                .std_traits
                .defined_at(&[module.clone(), name.clone()])?;
            return Some((Rc::clone(&self.std_traits), id));
        }
        let unit: usize = match api.external_crates.get(&defined.crate_id) {
            Some(other) => (self.units.iter())
                .position(|it| it.metadata().file_stem() == other.path.file_stem())?,
            None => api.unit?,
        };
        let home: Rc<Api> = self.api(unit)?;
        let id: Id = match Rc::ptr_eq(api, &home) {
            true => id,
            false => home.defined_at(&defined.path[1..])?,
        };
        Some((home, id))
    }
}

fn in_std(defined: &DefinitionPath) -> Option<&[String]> {
    STD_CRATES
        .contains(&defined.path.first()?.as_str())
        .then_some(&defined.path)
}

/// std defines most items in private modules, and exports them from the outermost one.
fn public_in_std(defined: &[String]) -> String {
    match defined.iter().map(String::as_str).collect::<Vec<&str>>()[..] {
        [
            root,
            "collections",
            kind @ ("hash" | "btree"),
            inner,
            ..,
            name,
        ] => {
            format!("::{root}::collections::{kind}_{inner}::{name}")
        }
        [root, outer @ ("collections" | "os"), inner, .., name]
        | [root, outer @ "sync", inner @ ("atomic" | "mpsc"), .., name] => {
            format!("::{root}::{outer}::{inner}::{name}")
        }
        [root, outer, .., name] => format!("::{root}::{outer}::{name}"),
        _ => format!("::{}", defined.join("::")),
    }
}
