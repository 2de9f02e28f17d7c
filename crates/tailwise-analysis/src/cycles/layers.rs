//! The unguarded cycles of a whole program, by whose code could end them.
//!
//! A cycle through the workspace is told by the workspace's functions. Without those, the cycles
//! that are left are told by the dependencies' functions, and without these too, by std's. So a
//! guard on one layer uncovers nothing that was not reported before.

use std::collections::HashSet;

use petgraph::graph::NodeIndex;
use tailwise_program::components::components;
use tailwise_program::model::Unit;

use super::{Links, Member, Reach, links};
use crate::graph::{CallGraph, Definition, DefinitionId, Effect, Home, Node, Resolver};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layer {
    Workspace,
    Dependency,
    Std,
}

#[derive(Debug, Default)]
pub struct Cycles {
    /// Those that can run on a thread's own stack, and the selected packages' dead code.
    pub open: Links,
    /// Those that run on the large stack alone.
    pub sheltered: Links,
    /// All functions of each group in `open`, with its first member's node in `open`.
    pub groups: Vec<(NodeIndex, Vec<NodeIndex>)>,
}

impl Cycles {
    /// Unless `with_dependencies`, only the cycles through a definition that `is_selected` count.
    pub fn of(
        calls: &CallGraph,
        reach: &Reach,
        resolver: &mut Resolver<'_>,
        is_selected: impl Fn(&Definition) -> bool,
        with_dependencies: bool,
    ) -> Self {
        let sheltered: HashSet<DefinitionId> = (calls.node_indices())
            .filter(|&node| reach.is_sheltered(node))
            .filter_map(|node| calls[node].definition)
            .collect();
        let mut cycles: Self = Self::default();
        let mut is_left: Vec<bool> = calls
            .node_weights()
            .map(|node| !node.is_guard() && node.effect != Some(Effect::NeverReentered))
            .collect();
        for layer in [Layer::Workspace, Layer::Dependency, Layer::Std] {
            let found: Vec<Vec<NodeIndex>> = components(calls, |node| is_left[node.index()]);
            is_left.fill(false);
            for component in found {
                let mut members: Vec<Member> = Vec::new();
                for &node in &component {
                    let Some(id) = layer.definition(&calls[node], resolver) else {
                        // Without the workspace's code, a cycle through a stand-in is the caller's own.
                        is_left[node.index()] = with_dependencies
                            && reach.is_reached(node)
                            && calls[node].home != Home::StandIn;
                        continue;
                    };
                    let is_own: bool = is_selected(&resolver.definitions[id]);
                    // Dead code counts, unless it is an instance of what also runs on the large stack.
                    let is_reported: bool = match reach.is_reached(node) {
                        true => is_own || with_dependencies,
                        false => is_own && !sheltered.contains(&id),
                    };
                    members.push(Member {
                        is_reported,
                        ..Member::new(calls, node, id)
                    });
                }
                let is_alone = |member: &Member| -> bool {
                    let name: Option<&str> =
                        resolver.definitions[member.definition].foreign_crate();
                    name.is_some_and(|name| resolver.facts.of_crate(name) == Some(Effect::Shallow))
                };
                let is_shallow = || {
                    members.iter().all(is_alone)
                        || component
                            .iter()
                            .all(|&node| calls[node].effect == Some(Effect::Shallow))
                };
                if !members.iter().any(|member| member.is_reported) || is_shallow() {
                    continue;
                }
                if reach.is_sheltered(component[0]) {
                    links::add(&mut cycles.sheltered, calls, &component, &members);
                } else {
                    let first: NodeIndex = NodeIndex::new(cycles.open.node_count());
                    links::add(&mut cycles.open, calls, &component, &members);
                    cycles.groups.push((first, component));
                }
            }
        }
        cycles
    }

    /// The functions of the groups that these nodes of `open` are in, members or not.
    pub(super) fn functions(&self, nodes: impl Iterator<Item = NodeIndex>) -> Vec<NodeIndex> {
        let mut groups: Vec<usize> = nodes
            .map(|node| self.groups.partition_point(|(first, _)| *first <= node) - 1)
            .collect();
        groups.sort_unstable();
        groups.dedup();
        (groups.into_iter())
            .flat_map(|group| self.groups[group].1.iter().copied())
            .collect()
    }
}

impl Layer {
    /// The definition of `node`, if it can be a member in this layer.
    fn definition(self, node: &Node, resolver: &mut Resolver<'_>) -> Option<DefinitionId> {
        if self == Self::Workspace {
            return node.definition;
        }
        let id: DefinitionId = resolver.of_node(node)?;
        let definition: &Definition = &resolver.definitions[id];
        (self == Self::Std || !is_std(definition, resolver.units)).then_some(id)
    }
}

/// Whether it is std's, or that of a crate inside std.
pub fn is_std(definition: &Definition, units: &[Unit]) -> bool {
    (definition.foreign_crate()).is_some_and(|name| name != units[definition.unit].crate_name)
}
