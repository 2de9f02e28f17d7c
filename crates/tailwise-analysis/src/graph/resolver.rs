//! From a function in IR or in MIR to its definition in the source.

use std::path::Path;

use tailwise_program::model::Unit;
use tailwise_program::model::ir::Origin;
use tailwise_program::model::mir::SourcePosition;
use tailwise_program::model::types::{Segment, Type};
use tailwise_program::source::{Item, ItemId, Kind, Site, Sources};

use super::Body;
use super::definitions::site_at;
use super::foreign::Names;
use super::{Definition, DefinitionId, Definitions, Facts, Node, Role, lowered, marks, protection};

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
        // Of two versions of a crate, the one whose folder holds the file is meant.
        let shared = |unit: &Unit| -> usize {
            let pairs = unit.root_file.components().zip(origin.file.components());
            pairs.take_while(|(left, right)| left == right).count()
        };
        let own: Option<usize> = (0..self.units.len())
            .filter(|&index| self.units[index].crate_name == names.crate_name())
            .max_by_key(|&index| (shared(&self.units[index]), index == node.unit));
        // Debug info gives no place for a type, so its glue points at its crate.
        let (file, line): (&Path, u32) = match own {
            Some(unit) if is_glue => (&self.units[unit].root_file, 1),
            _ => (&origin.file, origin.line),
        };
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
            return self.of_dropped(&dropped);
        }
        let template: DefinitionId = self.written_for_origin(origin)?;
        Some(self.expansion_in_ir(template, origin))
    }

    fn written_for_origin(&mut self, origin: &Origin) -> Option<DefinitionId> {
        let unit: usize = self.members_named(&origin.crate_name).next()?;
        if protection::is_scaffolding(&origin.name) || marks::is_in_nested(origin) {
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
            let name: String = lowered::stepped_function(&origin.symbol)?;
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
                    of_trait.name(),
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

    /// The definition of a body in the MIR of `unit`, whose relative paths start at `directory`.
    pub fn of_body(&mut self, body: &Body, unit: usize, directory: &Path) -> Option<DefinitionId> {
        if let Some(template) = self.written_for_body(body, unit, directory) {
            return Some(self.expansion_in_mir(template, body));
        }
        // What calls nothing, such as a constructor, is on no cycle.
        let is_hidden =
            |name: &String| protection::is_scaffolding(name) || lowered::has_decoys(name);
        if body.own_type().is_some() || body.calls.is_empty() || body.names.iter().any(is_hidden) {
            return None;
        }
        let (name, word): (String, &str) = match body.receiver().map(Type::name) {
            Some(owner) if !owner.is_empty() => {
                (format!("{owner}::{}", body.function_name()), owner)
            }
            _ => (body.function_name().to_owned(), body.function_name()),
        };
        Some(self.generated_at(name, word, unit))
    }

    fn written_for_body(
        &mut self,
        body: &Body,
        unit: usize,
        directory: &Path,
    ) -> Option<DefinitionId> {
        let named: Vec<&String> = (body.names.iter())
            .filter(|n| !n.starts_with('{'))
            .collect();
        let name: &str = named.last()?;
        let function: ItemId = match &body.in_impl {
            None => {
                let segment = |name: &&String| -> Segment {
                    Segment {
                        name: (*name).clone(),
                        arguments: Vec::new(),
                    }
                };
                let path: Vec<Segment> = named.iter().map(segment).collect();
                self.sources.find(Kind::Function, &path, unit)?
            }
            Some(place) => {
                let site: Site = self.site_of(place, directory)?;
                let (block, item): (ItemId, &Item) =
                    (self.sources.around(site.file, place.line))
                        .find(|(_, item)| item.bytes.contains(&site.bytes.start))?;
                if item.kind == Kind::Type {
                    let written: &str = &self.sources[site.file].text[site.bytes];
                    return Some(self.derived(block, written.rsplit("::").next()?, named[0]));
                }
                let is_inside = |(id, item): &(ItemId, &Item)| -> bool {
                    item.kind == Kind::Function
                        && self.sources.ancestors(*id).any(|each| each == block)
                };
                // Several methods may each nest a helper of one name.
                let is_elsewhere = |id: ItemId| -> bool {
                    let path = self.sources.ancestors(id).take_while(|&each| each != block);
                    path.map(|each| &self.sources[each].name)
                        .ne(named.iter().rev().copied())
                };
                let in_macro = || -> Option<(ItemId, &Item)> {
                    let lines = place.line..=self.sources[site.file].line_of(item.bytes.end);
                    let items = lines.flat_map(|line| self.sources.around(site.file, line));
                    items
                        .filter(is_inside)
                        .find(|(_, item)| item.name.starts_with('$'))
                };
                (self.sources.named(name).filter(is_inside))
                    .min_by_key(|&(id, item)| (!item.is_active, is_elsewhere(id)))
                    .or_else(in_macro)?
                    .0
            }
        };
        let is_nested: bool = (self.sources[function].parent)
            .is_some_and(|id| self.sources[id].kind == Kind::Function);
        if !is_nested && matches!(named[..], [.., outer, _] if lowered::has_decoys(outer)) {
            return None;
        }
        let Some(own_type) = body.own_type() else {
            return Some(self.function(function, name));
        };
        let place: Option<SourcePosition> = own_type
            .split_once('@')
            .and_then(|(_, at)| SourcePosition::parse(at));
        Some(self.closure(function, place.map_or(0, |at| at.line), own_type))
    }

    fn site_of(&self, place: &SourcePosition, directory: &Path) -> Option<Site> {
        site_at(
            self.sources,
            &directory.join(&place.file),
            place.line,
            place.column,
        )
    }

    fn of_dropped(&mut self, dropped: &Type) -> Option<DefinitionId> {
        let Type::Path(path) = dropped else {
            return None;
        };
        let (root, path): (&Segment, &[Segment]) = path.split_first()?;
        let found: Option<ItemId> = (self.members_named(&root.name))
            .find_map(|unit| self.sources.find(Kind::Type, path, unit));
        if let Some(id) = found {
            return Some(self.drop_glue(id));
        }
        let (unit, name): (usize, &str) = (self.members_named(&root.name).next()?, dropped.name());
        let is_ours: bool = !name.starts_with('{') && !self.has_foreign(&root.name);
        is_ours.then(|| self.generated_at(format!("drop_in_place::<{name}>"), name, unit))
    }

    fn has_foreign(&self, name: &str) -> bool {
        (self.units.iter()).any(|each| each.package.is_none() && each.crate_name == name)
    }

    fn members_named(&self, name: &str) -> impl Iterator<Item = usize> {
        (self.units.iter().enumerate())
            .filter(move |(_, unit)| unit.package.is_some() && unit.crate_name == name)
            .map(|(index, _)| index)
    }

    pub fn drop_glue(&mut self, id: ItemId) -> DefinitionId {
        let name: String = format!("drop_in_place::<{}>", self.name_of_type(id));
        self.at_item(id, name, Role::DropGlue(id), None)
    }

    fn derived(&mut self, id: ItemId, of_trait: &str, method: &str) -> DefinitionId {
        // IR names the helper trait of serde's derive, and MIR the derive.
        let of_trait: &str = if of_trait == "Visitor" {
            "Deserialize"
        } else {
            of_trait
        };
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

/// The type that `origin` drops, if it is drop glue.
pub fn dropped_type(origin: &Origin) -> Option<Type> {
    let is_glue: bool =
        origin.crate_name == "core" && matches!(&*origin.name, "drop_in_place" | "drop_glue");
    let symbol: Type = is_glue.then(|| Type::of_symbol(&origin.symbol))?;
    matches!(symbol, Type::Path(_)).then(|| symbol.arguments().first().cloned())?
}
