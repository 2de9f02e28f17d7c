//! From a path to the item that it names. This goes by last names, and takes the best fit.

use super::{Import, Item, ItemId, Kind, SourceFile, Sources};
use crate::model::types::{Segment, Type};

impl Sources {
    /// The item of `unit` that a path from the compiler names. The path may lack its start.
    pub fn find(&self, kind: Kind, path: &[Segment], unit: usize) -> Option<ItemId> {
        let (last, scope): (&Segment, &[Segment]) = path.split_last()?;
        let may_be_foreign: bool = scope.first().is_some_and(|s| self.crates.contains(&s.name));
        let score = |(id, item): (ItemId, &Item)| -> Option<(usize, bool, bool, ItemId)> {
            let is_declaration: bool = kind == Kind::Function && item.body().is_none();
            if item.kind != kind || is_declaration || !self[item.file].units.contains(&unit) {
                return None;
            }
            let own: Vec<&str> = self.scope(id);
            let shared: usize = (own.iter().rev().zip(scope.iter().rev()))
                .take_while(|(own, given)| **own == given.name)
                .count();
            let is_exact: bool = shared == own.len() && shared == scope.len();
            // A path to a trait's item always names the trait, and one into an `impl` has a span.
            let is_reachable: bool = match item.parent.map(|id| self[id].kind) {
                Some(Kind::Impl) => false,
                Some(Kind::Trait) => shared > 0,
                _ => true,
            };
            (is_reachable && (is_exact || !may_be_foreign)).then_some((
                shared,
                item.is_active,
                is_exact,
                id,
            ))
        };
        self.named(&last.name)
            .filter_map(score)
            .max()
            .map(|(.., id)| id)
    }

    /// The type, alias or trait that `written` means where the item `from` stands.
    pub fn resolve(&self, written: &Type, from: ItemId) -> Option<ItemId> {
        let Type::Path(path) = written else {
            return None;
        };
        let file: &SourceFile = self.file_of(from);
        let first: &String = &path.first()?.name;
        let qualifier: Option<&str> = (path.iter().rev().nth(1).map(|each| &*each.name))
            .filter(|name| !["crate", "$crate", "super", "self"].contains(name));
        let import: Option<&Import> = file.imports.iter().find(|each| each.names.contains(first));
        let root: &String = import.map_or(first, |import| &import.root);
        let is_foreign: bool = self.crates.contains(root) && (import.is_some() || path.len() > 1);
        let here: Vec<&str> = self.scope(from);
        let meant: Vec<&str> = scope_of_path(&here, path);
        let score = |(id, item): (ItemId, &Item)| -> Option<(bool, bool, bool, ItemId)> {
            let is_associated: bool =
                (item.parent).is_some_and(|id| matches!(self[id].kind, Kind::Impl | Kind::Trait));
            let is_in_crate: bool = self[item.file].units.iter().any(|u| file.units.contains(u));
            if !matches!(item.kind, Kind::Type | Kind::Alias | Kind::Trait)
                || is_associated
                || !is_in_crate
            {
                return None;
            }
            let scope: Vec<&str> = self.scope(id);
            let is_here: bool = scope == meant;
            let is_imported: bool = (import.zip(scope.last()))
                .is_some_and(|(import, module)| import.names.iter().any(|name| name == module));
            let is_reachable: bool = qualifier.is_none_or(|module| scope.contains(&module));
            (is_here || is_reachable && !is_foreign).then_some((
                is_here,
                is_imported,
                item.is_active,
                id,
            ))
        };
        self.named(written.name())
            .filter_map(score)
            .max()
            .map(|(.., id)| id)
    }
}

/// The scope that a path written in `here` leads to, unless an import is in the way.
fn scope_of_path<'a>(here: &[&'a str], path: &'a [Segment]) -> Vec<&'a str> {
    let mut scope: Vec<&str> = here.to_vec();
    for segment in path.split_last().map_or(path, |(_, before)| before) {
        match segment.name.as_str() {
            "crate" | "$crate" => scope.clear(),
            "super" => scope.truncate(scope.len().saturating_sub(1)),
            "self" => {}
            name => scope.push(name),
        }
    }
    scope
}
