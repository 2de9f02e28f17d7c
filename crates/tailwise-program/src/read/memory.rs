//! What debug info says of large values: their variables, their types, and the largest part of each.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::debug_info::{DebugInfo, link, string};
use super::layouts::{ARRAY, MAX_NESTING, MEMBER, STRUCT, UNION, VARIANTS};
use crate::components::reached;
use crate::model::ir::Position;
use crate::model::memory::{LARGE, LargeType, Part, Place, Slot, ThreadLocal};
use crate::model::types::is_std;

const VARIABLE: &str = "!DILocalVariable(";

/// The names of the types whose `fmt` is called by whoever is handed them.
const FORMATTED: [&str; 5] = [
    "Arguments",
    "dyn core::fmt::Display",
    "dyn core::fmt::Debug",
    "dyn$<core::fmt::Display>",
    "dyn$<core::fmt::Debug>",
];

/// The declaration of each variable of a large type, by its name and the node of that type.
type Variables<'a> = FxHashMap<(String, u32), &'a str>;

impl DebugInfo {
    /// Gives a slot its variable, its type and its place.
    pub fn describe(&mut self, slot: &mut Slot) -> Result<()> {
        let is_own = |at: &Position| !is_std(&at.function.crate_name);
        // For code that is inlined from std, the call in the user's code tells more.
        let place = |positions: &[Position]| -> Option<Place> {
            let at: &Position = positions
                .iter()
                .rfind(|it| is_own(it))
                .or(positions.first())?;
            (at.line > 0).then(|| Place {
                file: at.file.to_path_buf(),
                line: at.line,
                column: at.column,
            })
        };
        if let Some(location) = slot.first_use {
            slot.place = place(&self.positions(location)?);
        }
        for (variable, location) in std::mem::take(&mut slot.declarations) {
            let positions: Vec<Position> = self.positions(location)?;
            let (node, Some(inner)) = (self.node(variable)?, positions.last()) else {
                continue;
            };
            let type_name: Option<String> = link(node, " type: !").and_then(|it| self.spelled(it));
            let name: Option<String> =
                written_name(node).filter(|_| is_own(inner) || !positions.iter().any(is_own));
            let is_boxed: bool =
                !is_own(inner) && inner.function.module == "boxed" && positions.len() > 1;
            if slot.variable.is_none() && !is_boxed && name.is_some() {
                (slot.variable, slot.type_name, slot.place) = (name, type_name, place(&positions));
            } else if slot.variable.is_none()
                && !slot.is_boxed
                && (is_boxed || slot.type_name.is_none())
            {
                (slot.is_boxed, slot.type_name) = (is_boxed, type_name);
                slot.place = place(&positions).filter(|_| is_boxed).or(slot.place.take());
            }
        }
        Ok(())
    }

    pub fn large_types(&self) -> Vec<LargeType> {
        let is_large = |node: &str| bytes_of(node) >= LARGE;
        let mut variables: Variables<'_> = FxHashMap::default();
        for node in self.all().filter(|it| it.starts_with(VARIABLE)) {
            if let Some(id) = link(node, " type: !").filter(|&it| self.node(it).is_ok_and(is_large))
            {
                variables.extend(string(node, "(name: \"").map(|name| ((name, id), node)));
            }
        }
        let large_type = |(id, node): (u32, &str)| -> Option<LargeType> {
            ([STRUCT, UNION, ARRAY].iter().any(|it| node.starts_with(it)) && is_large(node))
                .then_some(())?;
            // A variant's scope is its enum.
            let scope: Option<&str> = link(node, "scope: !").and_then(|it| self.node(it).ok());
            scope
                .is_none_or(|it| it.starts_with("!DINamespace("))
                .then_some(())?;
            let is_future: bool =
                string(node, " name: \"").is_some_and(|it| it.starts_with("{async_"));
            Some(LargeType {
                name: self.spelled(id)?,
                bytes: bytes_of(node),
                is_future,
                place: self.place(node),
                largest: self.largest_part(node, is_future, &variables),
            })
        };
        self.with_ids().filter_map(large_type).collect()
    }

    fn largest_part(&self, node: &str, is_future: bool, variables: &Variables<'_>) -> Option<Part> {
        // Each field, with the variant that has it.
        let mut fields: Vec<(&str, Option<&str>)> = Vec::new();
        for element in self.list(node, " elements: !") {
            if element.starts_with(MEMBER) {
                fields.push((element, None));
            } else if element.starts_with(VARIANTS) {
                for variant in self.list(element, " elements: !") {
                    let own: &str = self.node(link(variant, " baseType: !")?).ok()?;
                    fields.extend(self.list(own, " elements: !").map(|it| (it, Some(variant))));
                }
            }
        }
        let (field, variant) = fields.into_iter().rev().max_by_key(|it| bytes_of(it.0))?;
        let (name, of_type): (Option<String>, u32) =
            (written_name(field), link(field, " baseType: !")?);
        let declared: Option<&str> = match is_future {
            true => name
                .clone()
                .and_then(|it| variables.get(&(it, of_type)).copied()),
            false => Some(field),
        };
        let is_await = |variant: &&str| {
            let own: Option<&str> = link(variant, " baseType: !").and_then(|it| self.node(it).ok());
            is_future && own.is_some_and(|it| it.contains(" name: \"Suspend"))
        };
        Some(Part {
            name,
            type_name: self.spelled(of_type)?,
            bytes: bytes_of(field),
            place: declared.and_then(|it| self.place(it)),
            awaited: variant.filter(is_await).and_then(|it| self.place(it)),
        })
    }

    /// From the id on the line of its global.
    pub fn thread_local(&self, id: u32) -> Option<ThreadLocal> {
        let variable: &str = self.node(link(self.node(id).ok()?, "(var: !")?).ok()?;
        let of_type: u32 = link(variable, " type: !")?;
        let (node, path): (&str, String) = (self.node(of_type).ok()?, self.path(variable));
        // `thread_local!` declares the static in a closure of its key, and may wrap the value.
        let spelled: String = self.spelled(of_type)?;
        let inner: Option<u32> = (self.list(node, " templateParams: !").next())
            .filter(|_| spelled.starts_with("std::sys::"))
            .and_then(|it| link(it, " type: !"));
        Some(ThreadLocal {
            path: path.split("::{constant").next()?.to_owned(),
            type_name: inner.and_then(|it| self.spelled(it)).unwrap_or(spelled),
            bytes: bytes_of(node),
            place: self.place(variable),
        })
    }

    /// The types that hold one of [`FORMATTED`], or point to one.
    pub fn formatting_types(&self) -> FxHashSet<u32> {
        let mut holders: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        let mut formatted: Vec<u32> = Vec::new();
        for (id, node) in self.with_ids() {
            if node.starts_with(MEMBER) || node.starts_with(VARIANTS) {
                holders
                    .entry(id)
                    .or_default()
                    .extend(link(node, "scope: !"));
            } else if let Some(name) = node
                .strip_prefix(STRUCT)
                .and_then(|it| it.split('"').nth(1))
            {
                formatted.extend(FORMATTED.contains(&name).then_some(id));
            }
            if let Some(base) = node
                .starts_with("!DIDerivedType(")
                .then(|| link(node, " baseType: !"))
                .flatten()
            {
                holders.entry(base).or_default().push(id);
            }
        }
        reached(formatted, |id| {
            holders.get(&id).into_iter().flatten().copied()
        })
    }

    /// The name of a type, with full paths and with the lengths of arrays.
    fn spelled(&self, id: u32) -> Option<String> {
        let mut node: &str = self.node(id).ok()?;
        let mut lengths: Vec<u64> = Vec::new();
        while node.starts_with(ARRAY) && lengths.len() < MAX_NESTING {
            lengths.push(long(self.list(node, " elements: !").next()?, "(count: ")?);
            node = self.node(link(node, " baseType: !")?).ok()?;
        }
        Some(lengths.iter().rfold(self.path(node), |inner, length| {
            format!("[{inner}; {length}]")
        }))
    }

    fn place(&self, node: &str) -> Option<Place> {
        Some(Place {
            line: link(node, " line: ")?,
            file: self.file(link(node, " file: !")?).ok()?,
            column: 0,
        })
    }
}

/// rustc starts the names that it makes up with two underscores.
fn written_name(node: &str) -> Option<String> {
    string(node, "name: \"").filter(|it| !it.starts_with("__"))
}

fn bytes_of(node: &str) -> u64 {
    long(node, " size: ").unwrap_or(0) / 8
}

fn long(node: &str, key: &str) -> Option<u64> {
    node.split_once(key)?
        .1
        .split([',', ')'])
        .next()?
        .parse()
        .ok()
}
