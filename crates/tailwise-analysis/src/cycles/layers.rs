//! The unguarded cycles of a whole program, by whose code could end them.
//!
//! A cycle through the workspace is told by the workspace's functions. Without those, the cycles
//! that are left are told by the dependencies' functions, and without these too, by std's. So a
//! guard on one layer uncovers nothing that was not reported before.

use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;
use tailwise_program::components::{component_indices, components};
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

/// Which cycles count.
#[derive(Clone, Copy)]
pub struct Scope {
    /// Without this, only the cycles through a selected package.
    pub with_dependencies: bool,
    /// Whether those count as open that a guard or the large stack protects.
    pub with_protected: bool,
}

/// Given a component and the calls that are cut so far, tells which more of its calls are.
pub type Cutter<'a> = &'a mut dyn FnMut(&[NodeIndex], &FxHashSet<EdgeIndex>) -> Vec<EdgeIndex>;

impl Cycles {
    pub fn of(
        calls: &CallGraph,
        reach: &Reach,
        resolver: &mut Resolver<'_>,
        scope: Scope,
        cutter: Cutter<'_>,
    ) -> Self {
        let sheltered: FxHashSet<DefinitionId> = (calls.node_indices())
            .filter(|&node| reach.is_sheltered(node))
            .filter_map(|node| calls[node].definition)
            .collect();
        let mut cycles: Self = Self::default();
        let mut cut: FxHashSet<EdgeIndex> = FxHashSet::default();
        let is_passed = |node: &Node| {
            (scope.with_protected || !node.is_guard())
                && node.effect != Some(Effect::NeverReentered)
        };
        let mut found: Vec<Vec<NodeIndex>> = components(calls, |node| is_passed(&calls[node]));
        for layer in [Layer::Workspace, Layer::Dependency, Layer::Std] {
            let mut members_of = |component: &[NodeIndex]| -> Vec<Member> {
                let member = |&node: &NodeIndex| -> Option<Member> {
                    let id: DefinitionId = layer.definition(&calls[node], resolver)?;
                    let definition: &Definition = &resolver.definitions[id];
                    let is_own: bool = definition.foreign_path.is_none()
                        && resolver.units[definition.unit].is_selected;
                    // Dead code counts, unless it is an instance of what also runs on the large stack.
                    let is_reported: bool = match reach.is_reached(node) {
                        true => is_own || scope.with_dependencies,
                        false => is_own && !sheltered.contains(&id),
                    };
                    Some(Member {
                        is_reported,
                        ..Member::new(calls, node, id)
                    })
                };
                let mut members: Vec<Member> = component.iter().filter_map(member).collect();
                let is_alone = |member: &Member| -> bool {
                    let name: Option<&str> =
                        resolver.definitions[member.definition].foreign_crate();
                    // A guard calls itself once, on the new stack.
                    calls[member.node].is_nested_guard()
                        || name.is_some_and(|name| {
                            matches!(resolver.facts.of_crate(name), Some(Effect::Shallow(_)))
                        })
                };
                if members.iter().all(is_alone)
                    || component
                        .iter()
                        .all(|&node| matches!(calls[node].effect, Some(Effect::Shallow(_))))
                {
                    members.iter_mut().for_each(|it| it.is_reported = false);
                }
                members
            };
            let is_reported = |members: &[Member]| members.iter().any(|it| it.is_reported);
            for whole in std::mem::take(&mut found) {
                if is_reported(&members_of(&whole)) {
                    cut.extend(cutter(&whole, &cut));
                }
                for component in components_among(calls, &whole, &cut) {
                    let members: Vec<Member> = members_of(&component);
                    // Without the workspace's code, a cycle through a stand-in is the caller's own.
                    let is_left = |node: &NodeIndex| {
                        scope.with_dependencies
                            && reach.is_reached(*node)
                            && calls[*node].home != Home::StandIn
                            && members.binary_search_by_key(node, |it| it.node).is_err()
                    };
                    found.extend(components_among(
                        calls,
                        &Vec::from_iter(component.iter().copied().filter(is_left)),
                        &cut,
                    ));
                    if !is_reported(&members) {
                        continue;
                    } else if reach.is_sheltered(component[0]) && !scope.with_protected {
                        links::add(&mut cycles.sheltered, calls, &component, &members, &cut);
                    } else {
                        let first: NodeIndex = NodeIndex::new(cycles.open.node_count());
                        links::add(&mut cycles.open, calls, &component, &members, &cut);
                        cycles.groups.push((first, component));
                    }
                }
            }
            found.sort_unstable();
        }
        cycles
    }

    /// The functions of the groups that these nodes of `open` are in, members or not.
    pub fn functions(&self, nodes: impl Iterator<Item = NodeIndex>) -> Vec<NodeIndex> {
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

/// The components among `nodes`, which are in rising order, without the calls that are `cut`.
pub fn components_among(
    calls: &CallGraph,
    nodes: &[NodeIndex],
    cut: &FxHashSet<EdgeIndex>,
) -> Vec<Vec<NodeIndex>> {
    let mut part: DiGraph<(), ()> = DiGraph::new();
    nodes.iter().for_each(|_| _ = part.add_node(()));
    for (index, &node) in nodes.iter().enumerate() {
        let callees = calls
            .edges(node)
            .filter(|it| !cut.contains(&it.id()))
            .filter_map(|it| nodes.binary_search(&it.target()).ok());
        part.extend_with_edges(callees.map(|it| (index as u32, it as u32)));
    }
    (component_indices(&part).into_iter())
        .map(|indices| indices.into_iter().map(|it| nodes[it]).collect())
        .collect()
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
