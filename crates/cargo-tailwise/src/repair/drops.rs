//! Whether anyone could tell that a type has `deep::Drop`.
//!
//! The derive keeps the order of destructors. But it moves nodes before it drops them, and with any
//! `Drop` a closure that took one field takes the whole value, whose other fields then live longer.
//! Neither shows where a drop only frees memory, and nothing but its owner leads to a node.

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_analysis::graph::{DefinitionId, Effect, Facts, Home, Node, Role};
use tailwise_program::components::reached;
use tailwise_program::model::types::{Shape, Type};
use tailwise_program::source::ItemId;

use super::obstacle::Obstacle;
use super::{Planner, fields, types};

impl Planner<'_> {
    /// Why the type `item`, whose drop glue is `glue`, gets no `deep::Drop`.
    pub(super) fn drop_obstacle(&self, glue: DefinitionId, item: ItemId) -> Option<Obstacle> {
        let sources = &self.analysis.sources;
        if sources[item].derive_of("Drop").is_some() {
            Some(Obstacle::Guarded)
        } else if self.analysis.destructors.get(&item) == Some(&item) {
            Some(Obstacle::OwnDestructor)
        } else if fields::is_pinned(self.analysis, item) {
            Some(Obstacle::Pinned)
        } else if self.uses().moved_out_of.contains(&item) {
            Some(Obstacle::MovedOutOf)
        } else {
            self.how_drop_could_show(glue, item)
                .map(Obstacle::Noticeable)
        }
    }

    /// What follows "since" in the help.
    fn how_drop_could_show(&self, glue: DefinitionId, item: ItemId) -> Option<String> {
        let is_generic: bool = types::has_type_parameters(&self.analysis.sources, item);
        let instances: &[NodeIndex] = self.instances(glue);
        // A library's callers choose the arguments of its generics.
        if instances.is_empty() || is_generic && self.analysis.unit(glue).is_library {
            return Some("what it owns depends on its type arguments".to_owned());
        }
        if let Some(owned) = self.destructor_below(instances) {
            return Some(format!(
                "the drop of its `{owned}` may do more than free memory"
            ));
        }
        if self.uses().pointed_at.contains(&item) {
            return Some("a raw pointer or a `Weak` can lead to it".to_owned());
        }
        let place: String = self.unseen.may_notice_drop(item)?;
        Some(format!(
            "the code at {place} is not in this build, and could notice"
        ))
    }

    /// Something that the drop glue `instances` lead to, and that does more than free memory.
    fn destructor_below(&self, instances: &[NodeIndex]) -> Option<String> {
        let calls = &self.analysis.calls;
        let is_plumbing = |node: &Node| -> bool {
            node.home == Home::Std
                || (node.origin.as_ref()).is_some_and(|it| {
                    self.analysis.facts.of_crate(&it.crate_name) == Some(Effect::CallsOwnPointers)
                })
        };
        let below: FxHashSet<NodeIndex> = reached(instances.iter().copied(), |node| {
            let goes_on: bool = calls[node].origin.is_some()
                && is_plumbing(&calls[node])
                && self.effect(node).is_none();
            calls.neighbors(node).filter(move |_| goes_on)
        });
        below.into_iter().filter_map(|node| self.effect(node)).min()
    }

    /// The type that `node` drops, if that can do more than free memory.
    fn effect(&self, node: NodeIndex) -> Option<String> {
        let function: &Node = &self.analysis.calls[node];
        let role: Option<&Role> = function
            .definition
            .map(|id| &self.analysis.definitions[id].role);
        // Another `deep::Drop` only drops the fields, which its glue leads to as well.
        let is_deep = |item: &ItemId| self.analysis.sources[*item].derive_of("Drop").is_some();
        if matches!(role, Some(Role::Derived(item, _)) if is_deep(item))
            || !function.symbol.contains("drop")
        {
            return None;
        }
        (self.effects.borrow_mut().entry(node))
            .or_insert_with(|| effect_of(function, &self.analysis.facts))
            .clone()
    }
}

fn effect_of(function: &Node, facts: &Facts) -> Option<String> {
    let symbol: Type = Type::of_symbol(&function.symbol);
    let parts: Vec<&Type> = symbol.flatten();
    if let Some(object) = (parts.iter()).find(|it| matches!(it, Type::Built(Shape::Dyn, _))) {
        return Some(object.to_string());
    }
    let is_plain =
        |it: &Type| facts.only_frees_memory(it) || matches!(it.name(), "String" | "Global");
    match symbol.as_trait_item() {
        Some((owner, of_trait)) if of_trait.name() == "Drop" => {
            (!facts.only_frees_memory(owner)).then(|| owner.name().to_owned())
        }
        // Precompiled code can drop whatever its arguments hold.
        _ if function.origin.is_none() => (parts.iter().skip(1))
            .find(|it| it.segments().len() > 1 && !is_plain(it))
            .map(|owned| owned.name().to_owned()),
        _ => None,
    }
}
