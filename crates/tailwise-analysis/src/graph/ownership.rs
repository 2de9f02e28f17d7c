//! Which types own which, from their definitions: the drop of a generic type with no instance.

use std::collections::{HashMap, HashSet};

use petgraph::graph::NodeIndex;
use tailwise_program::model::types::{Shape, Type};
use tailwise_program::source::{Item, ItemId, Kind, Site, Sources, WrittenType};

use super::libraries::{COUNTED, OWNERS};
use super::{CallGraph, Edge, Home, Means, Mir, Node, Resolver, Role, marks};

pub(super) fn add(graph: &mut CallGraph, mir: &Mir, grows: bool, resolver: &mut Resolver<'_>) {
    let sources: &Sources = resolver.sources;
    let owned: Ownership<'_> = Ownership::new(sources, grows);
    let mut nodes: HashMap<ItemId, NodeIndex> = HashMap::new();
    let types = || (owned.fields.iter()).filter(|(id, _)| sources[*id].kind == Kind::Type);
    for (id, _) in types() {
        let node: Node = Node {
            definition: Some(resolver.drop_glue(*id)),
            home: Home::Std,
            // Any other type has compiled glue, unless it is only text in a macro or a string.
            is_redundant: sources[*id].parameters.is_empty()
                || sources.is_only_text(sources[*id].file),
            ..Node::default()
        };
        nodes.insert(*id, graph.add_node(node));
    }
    // A guarded type gets a second node with no guard, which drops only what is left behind.
    let mut unguarded: HashMap<ItemId, (NodeIndex, Contents)> = HashMap::new();
    for (id, definition) in resolver.definitions.iter().filter(|_| grows) {
        let mark = |name: &str| {
            mir.bodies(id)
                .flat_map(|body| &body.calls)
                .find(|call| call.callee.name() == name)
        };
        if let Role::Derived(item, _) = definition.role
            && let Some(&glue) = nodes.get(&item)
            && mark(marks::TAKES_EVERY_WAY_BACK).is_some()
        {
            if let Some(left) =
                mark(marks::LEAVES_BEHIND).and_then(|call| call.callee.arguments().first())
            {
                let copy: NodeIndex = graph.add_node(Node {
                    is_copy: true,
                    ..graph[glue].clone()
                });
                unguarded.insert(item, (copy, owned.contents(left, item)));
            }
            graph[glue].protect(marks::GUARD);
        }
    }
    for (id, fields) in types() {
        for (field, bytes) in fields {
            let site: Site = Site {
                file: sources[*id].file,
                bytes: bytes.clone(),
            };
            for inner in owned.contents(field, *id).types {
                let left = unguarded
                    .get(id)
                    .filter(|(_, left)| left.types.contains(&inner));
                for &outer in [&nodes[id]].into_iter().chain(left.map(|each| &each.0)) {
                    for &inner in nodes
                        .get(&inner)
                        .into_iter()
                        .chain(unguarded.get(&inner).map(|each| &each.0))
                    {
                        graph.add_edge(outer, inner, Edge::new(Some(site.clone()), Means::Name));
                    }
                }
            }
        }
    }
}

/// The types that a hand-written `Drop` can take apart, each with the type that has that `Drop`.
pub fn types_with_destructors(sources: &Sources) -> HashMap<ItemId, ItemId> {
    let owned: Ownership<'_> = Ownership::new(sources, false);
    let mut found: HashMap<ItemId, ItemId> = HashMap::new();
    for (block, item) in sources.items().filter(|(_, item)| item.is_active) {
        if let Some((Some(of_trait), owner)) = &item.header
            && of_trait.name() == "Drop"
            && let Some(owner) = sources.resolve(owner, block)
        {
            found.insert(owner, owner);
            for (field, _) in sources[owner].field_types() {
                for inner in owned.contents(&field, owner).types {
                    found.entry(inner).or_insert(owner);
                }
            }
        }
    }
    found
}

struct Ownership<'a> {
    sources: &'a Sources,
    /// Whether `Deep<T>` ends a cycle.
    grows: bool,
    fields: Vec<(ItemId, Vec<WrittenType>)>,
    /// What each type and alias owns, as far as is known yet.
    known: HashMap<ItemId, Contents>,
}

#[derive(Default, PartialEq)]
struct Contents {
    /// The workspace's structs and enums, not counting those inside them.
    types: std::collections::BTreeSet<ItemId>,
    /// The positions of the generic parameters.
    parameters: HashSet<usize>,
}

impl<'a> Ownership<'a> {
    fn new(sources: &'a Sources, grows: bool) -> Self {
        let is_type = |(_, item): &(ItemId, &Item)| -> bool {
            item.is_active && matches!(item.kind, Kind::Type | Kind::Alias)
        };
        let mut owned: Self = Self {
            sources,
            grows,
            fields: (sources.items().filter(is_type))
                .map(|(id, item)| (id, item.field_types()))
                .collect(),
            known: HashMap::new(),
        };
        // Whether `Id<T>` owns its `T` depends on other types, so this runs until nothing changes.
        let mut has_changed: bool = true;
        while std::mem::take(&mut has_changed) {
            for (id, fields) in &owned.fields {
                if sources[*id].kind == Kind::Type && sources[*id].parameters.is_empty() {
                    continue;
                }
                let all: Vec<Type> = fields.iter().map(|(field, _)| field.clone()).collect();
                let contents: Contents = owned.contents(&Type::Built(Shape::Tuple, all), *id);
                has_changed |= owned.known.get(id) != Some(&contents);
                owned.known.insert(*id, contents);
            }
        }
        owned
    }

    /// What a field of this type, in the item `holder`, owns.
    fn contents(&self, field: &Type, holder: ItemId) -> Contents {
        let mut contents: Contents = Contents::default();
        let parameters: &[String] = &self.sources[holder].parameters;
        let mut pending: Vec<&Type> = vec![field];
        while let Some(each) = pending.pop() {
            let name: &str = each.name();
            if let Some(index) = parameters
                .iter()
                .position(|p| each.as_parameter() == Some(p))
            {
                contents.parameters.insert(index);
            } else if each.as_parameter() == Some("Self")
                || name.starts_with('$') && name == self.sources[holder].name
            {
                contents.types.insert(holder);
            } else if let Some(id) = self.sources.resolve(each, holder) {
                let known: Option<&Contents> = self.known.get(&id);
                match self.sources[id].kind {
                    Kind::Alias => contents.types.extend(known.iter().flat_map(|it| &it.types)),
                    _ => drop(contents.types.insert(id)),
                }
                let owned = known.iter().flat_map(|known| &known.parameters);
                pending.extend(owned.filter_map(|&index| each.arguments().get(index)));
            } else if OWNERS.contains(&name)
                || COUNTED.contains(&name)
                || name == "Deep" && !self.grows
                || each.is_aggregate()
            {
                pending.extend(each.parts());
            }
        }
        contents
    }
}
