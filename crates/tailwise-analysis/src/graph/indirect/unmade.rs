//! The impls of a library's own traits. Its users can make an object of each, with no vtable here.

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;
use tailwise_program::model::types::Type;

use super::fit::Need;
use crate::graph::Resolver;
use crate::graph::instances::Instances;

#[derive(Default)]
pub(super) struct Unmade {
    /// The methods, with their symbols' types, by the trait's name.
    methods: FxHashMap<String, Vec<(Type, NodeIndex)>>,
    drop_glue: FxHashMap<Type, Vec<NodeIndex>>,
}

impl Unmade {
    pub fn of(instances: &Instances, resolver: &Resolver<'_>) -> Self {
        let mut unmade: Self = Self::default();
        for node in instances
            .graph
            .node_indices()
            .filter(|node| instances.signatures.contains_key(node))
        {
            let is_in_library = |id| resolver.units[resolver.definitions[id].unit].is_library;
            if !instances.graph[node].definition.is_some_and(is_in_library) {
                continue;
            }
            if let Some(dropped) = instances.dropped_type(node) {
                unmade.drop_glue.entry(dropped).or_default().push(node);
                continue;
            }
            let symbol: Type = Type::of_symbol(&instances.graph[node].symbol);
            // The impl for `Box<dyn Trait>` only forwards, unless a vtable shows otherwise.
            if let Some((owner, of_trait)) = symbol.as_trait_item()
                && is_ours(of_trait, resolver)
                && !forwards_to(owner, of_trait)
            {
                let name: String = of_trait.name().to_owned();
                unmade.methods.entry(name).or_default().push((symbol, node));
            }
        }
        unmade
    }

    pub fn fitting(&self, need: &Need, instances: &Instances) -> Vec<NodeIndex> {
        let is_parameter = |name: &str| -> bool { instances.parameters.contains(name) };
        let methods_of = |of_trait: &Type| -> Vec<&(Type, NodeIndex)> {
            let fits = |method: &&(Type, NodeIndex)| {
                method
                    .0
                    .as_trait_item()
                    .is_some_and(|it| of_trait.resembles(it.1, is_parameter))
            };
            self.methods
                .get(of_trait.name())
                .into_iter()
                .flatten()
                .filter(fits)
                .collect()
        };
        let mut found: Vec<NodeIndex> = Vec::new();
        for (of_trait, name) in &need.methods {
            found.extend(
                methods_of(of_trait)
                    .iter()
                    .filter(|each| each.0.name() == name)
                    .map(|each| each.1),
            );
        }
        for of_trait in need.types.iter().filter(|_| need.slot == Some(0)) {
            let owners = methods_of(of_trait)
                .into_iter()
                .filter_map(|each| each.0.as_trait_item());
            found.extend(
                owners
                    .filter_map(|(owner, _)| self.drop_glue.get(owner))
                    .flatten(),
            );
        }
        found.retain(|function| instances.signatures.get(function) == Some(&need.signature));
        found.sort_unstable();
        found.dedup();
        found
    }
}

pub(super) fn is_ours(of_trait: &Type, resolver: &Resolver<'_>) -> bool {
    let root: Option<&String> = of_trait.segments().first().map(|root| &root.name);
    (resolver.units.iter()).any(|unit| unit.package.is_some() && Some(&unit.crate_name) == root)
}

/// Whether `owner` is `dyn Trait`, or a pointer to that.
fn forwards_to(owner: &Type, of_trait: &Type) -> bool {
    let is_pointer: bool = matches!(owner.name(), "" | "Box" | "Rc" | "Arc" | "Pin");
    let mut objects = owner.flatten().into_iter().filter_map(Type::as_object);
    is_pointer && objects.any(|object| object.name() == of_trait.name())
}
