//! From a compiled function to its definition in the source.

use std::path::Path;
use std::rc::Rc;

use tailwise_program::model::Unit;
use tailwise_program::model::ir::Origin;
use tailwise_program::model::types::Type;
use tailwise_program::source::{FileId, Item, ItemId, Kind, Sources};

use super::foreign::{Names, dropped_type, path_of};
use super::{Definition, DefinitionId, Definitions, Facts, Node, Role, marks};

const ASYNC_BLOCK: &str = "{async block}";

/// Leads the compiler's names to definitions, and adds those that are new.
pub struct Resolver<'a> {
    pub sources: &'a Sources,
    pub units: &'a [Unit],
    pub facts: &'a Facts,
    pub definitions: &'a mut Definitions,
}

impl Resolver<'_> {
    /// The definition of any function with IR: the workspace's, a dependency's or std's.
    ///
    /// All instances of a generic share one. It demangles, so ask only for what is reported.
    pub fn of_node(&mut self, node: &Node) -> Option<DefinitionId> {
        if node.definition.is_some() {
            return node.definition;
        }
        let origin: &Origin = node.origin.as_ref()?;
        let glue: Option<Names> = dropped_type(origin).as_ref().and_then(Names::of_glue);
        let is_glue: bool = glue.is_some();
        let names: Names = glue.unwrap_or_else(|| Names::of_function(origin));
        let (file, line): (&Path, u32) = match &origin.dropped_at {
            Some((file, line)) if is_glue => (file, *line),
            _ => (&origin.file, origin.line),
        };
        // Of two versions of a crate, the one whose folder holds the file is meant.
        let shared = |unit: &Unit| -> usize {
            let pairs = unit.root_file.components().zip(file.components());
            pairs.take_while(|(left, right)| left == right).count()
        };
        let own: Option<usize> = (0..self.units.len())
            .filter(|&index| self.units[index].crate_name == names.crate_name())
            .max_by_key(|&index| (shared(&self.units[index]), index == node.unit));
        let unit: usize = own.unwrap_or_else(|| {
            *self
                .definitions
                .std_units
                .entry(names.path.clone())
                .or_insert(node.unit)
        });
        Some(self.definitions.add(Definition {
            name: names.name,
            role: Role::Generated,
            file: file.to_owned(),
            line,
            is_async: origin.name.starts_with("{async"),
            unit,
            foreign_path: Some(names.path),
        }))
    }

    /// The definition of a function in IR, if it is the workspace's or drops one of its types.
    pub fn of_origin(&mut self, origin: &Origin) -> Option<DefinitionId> {
        if let Some(dropped) = dropped_type(origin) {
            return self.of_dropped(&dropped, origin.dropped_at.as_ref()?);
        }
        let written: DefinitionId = self.written_for_origin(origin)?;
        let definition: &Definition = &self.definitions[written];
        if !definition.name.contains('$') {
            return Some(written);
        }
        // Each expansion of a macro is a definition of its own, with the name that the compiler gives it.
        let function: String = Names::of_function(origin).name;
        let closure: &str =
            (definition.name.rfind("::{")).map_or("", |last| &definition.name[last..]);
        let name: String = function.split("::{").next().unwrap_or_default().to_owned() + closure;
        Some(self.definitions.add(Definition {
            name,
            ..definition.clone()
        }))
    }

    fn written_for_origin(&mut self, origin: &Origin) -> Option<DefinitionId> {
        let unit: usize = self.members_named(&origin.crate_name).next()?;
        if marks::is_scaffolding(&origin.name) || marks::is_in_nested(origin) {
            return None;
        }
        let Some(file) = self.sources.file_at(&origin.file) else {
            // Another version of a member, from a registry, has its name but none of its files.
            let is_ours: bool = !self.has_foreign(&origin.crate_name);
            return is_ours.then(|| self.generated(origin, unit));
        };
        let around: Vec<(ItemId, &Item)> = self.sources.around(file, origin.line).collect();
        let function = |is_wanted: &dyn Fn(&Item) -> bool| -> Option<ItemId> {
            (around.iter())
                .find(|(_, item)| item.kind == Kind::Function && is_wanted(item))
                .map(|(id, _)| *id)
        };
        let is_anonymous: bool = origin.name.starts_with('{');
        let is_in_attribute = |(_, item): &(ItemId, &Item)| -> bool {
            item.kind != Kind::Type && origin.line < self.sources[file].line_of(item.head)
        };
        // An attribute on a block can give its own place to the functions that it rewrites.
        let block: Option<ItemId> = around
            .first()
            .filter(|&each| is_in_attribute(each) && each.1.kind != Kind::Function)
            .map(|each| each.0);
        let is_meant = |(id, item): &(ItemId, &Item)| -> bool {
            item.kind == Kind::Function
                && item.file == file
                && (around.iter().any(|each| each.0 == *id)
                    || self.sources.ancestors(*id).any(|each| Some(each) == block))
        };
        let named: Vec<ItemId> = self
            .sources
            .named(&origin.name)
            .filter(is_meant)
            .map(|(id, _)| id)
            .collect();
        // The body of a step has the place of the attribute on its block.
        let stepped = || -> Option<ItemId> {
            let name: String = marks::stepped_function(&origin.symbol)?;
            self.sources.named(&name).find(is_meant).map(|(id, _)| id)
        };
        if origin.name.starts_with("{closure") && around.first().is_some_and(is_in_attribute) {
            // An attribute has wrapped the body in it.
            None
        } else if let Some(id) = self.choose(&named, origin) {
            Some(self.function(id, &origin.name))
        } else if is_anonymous && let Some(id) = function(&|_| true).or_else(stepped) {
            Some(self.closure(id, origin.line, &origin.name[1..].replace('_', " ")))
        } else if let Some(id) = function(&|item| item.name.starts_with('$')) {
            Some(self.function(id, &origin.name))
        } else if let Some((id, _)) = around.iter().find(|(_, item)| item.kind == Kind::Type) {
            let symbol: Type = Type::of_symbol(&origin.symbol);
            let (of_trait, method): (&str, &str) = match &symbol {
                Type::Member {
                    of_trait: Some(of_trait),
                    rest,
                    ..
                } => (
                    self.facts.derive_of(of_trait),
                    rest.first().map_or("", |first| &first.name),
                ),
                _ => ("_", &origin.name),
            };
            Some(self.derived(*id, of_trait, method))
        } else {
            Some(self.generated(origin, unit))
        }
    }

    /// Tells apart namesakes that share a line, by the `impl` or the module around them.
    fn choose(&self, named: &[ItemId], origin: &Origin) -> Option<ItemId> {
        if named.len() < 2 {
            return named.first().copied();
        }
        let symbol: Type = Type::of_symbol(&origin.symbol);
        let path: &Type = match &symbol {
            Type::Member { owner, .. } => owner,
            other => other,
        };
        let shared = |id: &ItemId| -> usize {
            let is_named =
                |name: &&str| -> bool { path.segments().iter().any(|s| s.name == *name) };
            self.sources.scope(*id).into_iter().filter(is_named).count()
        };
        named.iter().copied().max_by_key(shared)
    }

    fn of_dropped(
        &mut self,
        dropped: &Type,
        (path, line): &(Rc<Path>, u32),
    ) -> Option<DefinitionId> {
        let name: &str =
            Some(dropped.name()).filter(|it| !it.is_empty() && !it.starts_with('{'))?;
        let root: &str = path_of(dropped).first()?;
        let unit: usize = self.members_named(root).next()?;
        let file: Option<FileId> = self.sources.file_at(path);
        let mut around = file
            .into_iter()
            .flat_map(|file| self.sources.around(file, *line));
        if let Some((id, _)) = around.find(|(_, item)| item.kind == Kind::Type && item.name == name)
        {
            return Some(self.drop_glue(id));
        }
        // A macro wrote the type, unless it is that of another version of the member.
        (file.is_some() || !self.has_foreign(root)).then_some(())?;
        Some(self.definitions.add(Definition {
            name: format!("drop_in_place::<{name}>"),
            role: Role::Generated,
            file: path.to_path_buf(),
            line: *line,
            is_async: false,
            unit: file.map_or(unit, |id| self.sources[id].units[0]),
            foreign_path: None,
        }))
    }

    fn has_foreign(&self, name: &str) -> bool {
        (self.units.iter()).any(|each| each.package.is_none() && each.crate_name == name)
    }

    fn members_named(&self, name: &str) -> impl Iterator<Item = usize> {
        (self.units.iter().enumerate())
            .filter(move |(_, unit)| unit.package.is_some() && unit.crate_name == name)
            .map(|(index, _)| index)
    }

    fn drop_glue(&mut self, id: ItemId) -> DefinitionId {
        let name: String = format!("drop_in_place::<{}>", self.sources[id].name);
        self.at_item(id, name, Role::DropGlue(id), None)
    }

    fn derived(&mut self, id: ItemId, of_trait: &str, method: &str) -> DefinitionId {
        let name: String = format!("<{} as {of_trait}>::{method}", self.sources[id].name);
        self.at_item(id, name, Role::Derived(id, of_trait.to_owned()), None)
    }

    fn function(&mut self, id: ItemId, name: &str) -> DefinitionId {
        self.at_item(id, self.qualified(id, name), Role::Function(id), None)
    }

    /// `sort` starts with `closure`, `async block` or `async fn`.
    fn closure(&mut self, id: ItemId, line: u32, sort: &str) -> DefinitionId {
        let name: &str = &self.sources[id].name;
        if sort.starts_with("async fn") {
            return self.function(id, name);
        }
        let last: &str = if sort.starts_with("async") {
            ASYNC_BLOCK
        } else {
            "{closure}"
        };
        let name: String = format!("{}::{last}", self.qualified(id, name));
        self.at_item(id, name, Role::Closure(id), Some(line))
    }

    /// `name` behind the functions, types and traits around the item `id`.
    fn qualified(&self, id: ItemId, name: &str) -> String {
        let mut qualified: String = name.to_owned();
        for outer in self.sources.ancestors(id).skip(1) {
            let outer: &Item = &self.sources[outer];
            qualified = match (&outer.header, outer.kind) {
                (Some((Some(of_trait), owner)), _) => {
                    let owner: String = match owner {
                        Type::Path(_) if self.sources.resolve(owner, id).is_some() => {
                            owner.name().to_owned()
                        }
                        _ => owner.to_string(),
                    };
                    return format!("<{owner} as {of_trait}>::{qualified}");
                }
                (Some((None, owner @ Type::Path(_))), _) => {
                    format!("{}::{qualified}", owner.name())
                }
                (Some((None, owner)), _) => format!("<{owner}>::{qualified}"),
                (None, Kind::Function | Kind::Trait) => format!("{}::{qualified}", outer.name),
                _ => break,
            };
        }
        qualified
    }

    fn at_item(&mut self, id: ItemId, name: String, role: Role, line: Option<u32>) -> DefinitionId {
        let item: &Item = &self.sources[id];
        let file: &tailwise_program::source::SourceFile = &self.sources[item.file];
        let is_async: bool = name.ends_with(ASYNC_BLOCK) || item.is_async && line.is_none();
        self.definitions.add(Definition {
            name,
            role,
            is_async,
            file: file.path.clone(),
            line: line.unwrap_or_else(|| file.line_of(item.name_bytes.start)),
            unit: file.units[0],
            foreign_path: None,
        })
    }

    fn generated(&mut self, origin: &Origin, unit: usize) -> DefinitionId {
        let (file, line): (&Path, u32) = (&origin.file, origin.line);
        self.definitions.add(Definition {
            name: Names::of_function(origin).name,
            role: Role::Generated,
            is_async: false,
            file: file.to_owned(),
            line,
            unit: (self.sources.file_at(file)).map_or(unit, |id| self.sources[id].units[0]),
            foreign_path: None,
        })
    }
}
