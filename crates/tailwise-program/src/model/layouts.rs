//! The fields of each struct and enum outside std, as debug info describes them.
//!
//! ```text
//! enum Tree<T> { Leaf(T), List(Vec<Tree<T>>) }      Leaf: [$],  List: [Vec<Tree<$>>]
//! ```
//!
//! All instances of a generic type have one layout, in which [`PARAMETER`] is any of its arguments.

use std::ops::Index;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::types::Type;

/// The name that takes the place of a type's own generic arguments in its fields.
pub const PARAMETER: &str = "$";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    /// From the crate down, without arguments: `regex_syntax::ast::Ast`.
    pub path: String,
    pub is_public: bool,
    pub is_enum: bool,
    /// A struct has one, with its own name.
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    pub discriminant: u128,
    /// In the order of their declaration, which MIR numbers them by.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub is_public: bool,
    /// More than one if it differs between instances, as an associated type does.
    pub types: Vec<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LayoutId(usize);

#[derive(Debug, Default)]
pub struct Layouts {
    all: Vec<Layout>,
    by_name: FxHashMap<String, Vec<LayoutId>>,
}

impl Layout {
    pub fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }

    pub fn crate_name(&self) -> &str {
        self.path.split("::").next().unwrap_or_default()
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    /// Adds what another instance, or another version of the type, has.
    fn merge(&mut self, other: Self) {
        for variant in other.variants {
            let Some(known) = self.variants.iter_mut().find(|it| it.name == variant.name) else {
                self.variants.push(variant);
                continue;
            };
            for (index, field) in variant.fields.into_iter().enumerate() {
                let Some(known) = known.fields.get_mut(index) else {
                    known.fields.push(field);
                    continue;
                };
                for of_type in field.types {
                    if !known.types.contains(&of_type) {
                        known.types.push(of_type);
                    }
                }
            }
        }
    }
}

impl Layouts {
    pub fn add(&mut self, layout: Layout) {
        let namesakes: &mut Vec<LayoutId> =
            self.by_name.entry(layout.name().to_owned()).or_default();
        match namesakes
            .iter()
            .find(|id| self.all[id.0].path == layout.path)
        {
            Some(id) => self.all[id.0].merge(layout),
            None => {
                namesakes.push(LayoutId(self.all.len()));
                self.all.push(layout);
            }
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = LayoutId> + use<> {
        (0..self.all.len()).map(LayoutId)
    }

    /// The types that `named` can mean in the MIR of the crate `within`, or in a symbol.
    ///
    /// MIR leaves its own crate's name out, and names another's type by a path that exports it.
    pub fn meant(&self, named: &Type, within: &str) -> Vec<LayoutId> {
        let Some(namesakes) = self.by_name.get(named.name()) else {
            return Vec::new();
        };
        let names: Vec<&str> = named.segments().iter().map(|it| &*it.name).collect();
        let those = |is_meant: &dyn Fn(&Layout) -> bool| -> Option<Vec<LayoutId>> {
            let found: Vec<LayoutId> =
                (namesakes.iter().copied().filter(|&id| is_meant(&self[id]))).collect();
            (!found.is_empty()).then_some(found)
        };
        let has_path = |path: &str| path.split("::").eq(names.iter().copied());
        let found: Option<Vec<LayoutId>> = match named {
            // It is declared in a method. With one name after the owner, it is an associated type.
            Type::Member { rest, .. } if rest.len() > 1 => {
                let end: String = names.join("::");
                those(&|it| it.path.ends_with(&end))
            }
            Type::Path(_) => those(&|it| {
                (it.path.split_once("::")).is_some_and(|it| it.0 == within && has_path(it.1))
            })
            .or_else(|| those(&|it| has_path(&it.path)))
            .or_else(|| {
                (names.len() > 1 && !named.is_in_std()).then_some(())?;
                those(&|it| it.crate_name() == names[0]).or_else(|| those(&|_| true))
            }),
            _ => None,
        };
        found.unwrap_or_default()
    }

    /// Those with this last name in a crate.
    pub fn named(&self, crate_name: &str, name: &str) -> impl Iterator<Item = LayoutId> {
        let namesakes = self.by_name.get(name).into_iter().flatten().copied();
        namesakes.filter(move |&id| self[id].crate_name() == crate_name)
    }

    pub(crate) fn into_vec(self) -> Vec<Layout> {
        self.all
    }
}

impl Index<LayoutId> for Layouts {
    type Output = Layout;

    fn index(&self, id: LayoutId) -> &Layout {
        &self.all[id.0]
    }
}
