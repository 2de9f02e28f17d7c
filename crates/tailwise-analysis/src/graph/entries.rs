//! The entry points: where a stack starts.

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use petgraph::visit::{Dfs, VisitMap, Visitable};
use rustc_hash::FxHashSet;
use tailwise_program::model::Unit;
use tailwise_program::source::{Item, ItemId, Kind, Sources};

use super::instances::Instances;
use super::{
    CallGraph, Definition, DefinitionId, Effect, Entry, Kind as NodeKind, Node, Resolver, Role,
};

/// cortex-m-rt's linker script puts these in the vector table. Its own versions of them only halt.
const DEFAULT_HANDLERS: [&str; 2] = ["DefaultHandler", "HardFault"];

/// Whether the statics in a section of this name are a processor's table of interrupts.
pub(super) fn is_vector_table(section: &str) -> bool {
    section.contains("vector")
}

/// Marks where a program starts that has no `main` of std's: on bare metal, and where link-time optimisation has inlined that.
pub(super) fn mark_vectors(instances: &mut Instances, has_c_main: bool) {
    let is_compiled =
        |instances: &Instances, node: NodeIndex| instances.graph[node].kind != NodeKind::Declared;
    let mut handlers: Vec<NodeIndex> = std::mem::take(&mut instances.vectors);
    let is_bare: bool = !handlers.is_empty();
    for name in DEFAULT_HANDLERS.into_iter().filter(|_| is_bare) {
        // It may be behind a trampoline.
        let symbols: [String; 2] = [name.to_owned(), format!("_{name}")];
        let mut nodes = symbols.iter().filter_map(|it| instances.find(it));
        handlers.extend(nodes.find(|&it| is_compiled(instances, it)));
    }
    for handler in handlers {
        if is_compiled(instances, handler) {
            let is_reset: bool = instances.graph[handler]
                .symbol
                .eq_ignore_ascii_case("reset");
            instances.graph[handler].entry = Some(if is_reset {
                Entry::Main
            } else {
                Entry::Interrupt
            });
        }
    }
    let has_own_main: bool = instances
        .graph
        .node_weights()
        .any(|it| is_main(it) && it.kind == NodeKind::Compiled);
    let main: Option<NodeIndex> = match has_c_main && !has_own_main {
        true => Some(instances.node("main")),
        false => instances
            .find("main")
            .filter(|&it| is_compiled(instances, it)),
    };
    if let Some(main) = main {
        instances.graph[main].entry = Some(Entry::Main);
    }
}

/// Marks the entry points of the selected units, and what those give to code without IR.
pub(super) fn mark_entries(graph: &mut CallGraph, resolver: &Resolver<'_>) {
    let is_in_library = |node: &Node| -> bool {
        let unit: Option<&Unit> =
            (node.definition).map(|id| &resolver.units[resolver.definitions[id].unit]);
        node.kind != NodeKind::Copy && unit.is_some_and(|unit| unit.is_library && unit.is_selected)
    };
    let mut reach: Reach = Reach(Dfs::empty(&*graph));
    for index in graph.node_indices() {
        let node: &Node = &graph[index];
        let is_public = || -> bool {
            (node.definition)
                .is_some_and(|id| is_public(&resolver.definitions[id], resolver.sources))
        };
        if (is_main(node) || reports_result(graph, index)) && resolver.units[node.unit].is_selected
        {
            reach.enter(graph, index, Entry::Main);
        } else if let Some(entry) = node.entry {
            reach.enter(graph, index, entry);
        } else if node.is_exported() && node.kind != NodeKind::Copy {
            reach.enter(graph, index, Entry::Exported);
        } else if is_in_library(node) && is_public() {
            reach.enter(graph, index, Entry::Public);
        }
    }
    // What is left may have reached the users as an `impl Trait`, or through a macro. A function that
    // is inlined wherever it is called is not left, though nothing calls its own code.
    let reached = graph.node_indices().filter(|&node| reach.has(node));
    let reached: FxHashSet<DefinitionId> =
        reached.filter_map(|node| graph[node].definition).collect();
    for index in graph.node_indices() {
        let node: &Node = &graph[index];
        if !reach.has(index)
            && is_in_library(node)
            && node.definition.is_some_and(|id| !reached.contains(&id))
        {
            reach.enter(graph, index, Entry::Public);
        }
    }
}

/// Which functions the entry points lead to so far.
struct Reach(Dfs<NodeIndex, <CallGraph as Visitable>::Map>);

impl Reach {
    fn enter(&mut self, graph: &mut CallGraph, start: NodeIndex, entry: Entry) {
        graph[start].entry.get_or_insert(entry);
        self.0.stack.push(start);
        while let Some(node) = self.0.next(&*graph) {
            for (handed, entry) in graph[node].hands_over.clone() {
                graph[handed].entry.get_or_insert(entry);
                self.0.stack.push(handed);
            }
        }
    }

    fn has(&self, node: NodeIndex) -> bool {
        self.0.discovered.is_visited(&node)
    }
}

/// Whether it is what std calls with the result of `main`, on the same stack.
fn reports_result(graph: &CallGraph, node: NodeIndex) -> bool {
    let starts_program = |caller: NodeIndex| graph[caller].effect == Some(Effect::StartsProgram);
    graph[node]
        .origin
        .as_ref()
        .is_some_and(|it| it.name == "report")
        && graph.neighbors_directed(node, Incoming).any(starts_program)
}

fn is_main(node: &Node) -> bool {
    node.origin.as_ref().is_some_and(|origin| origin.is_main)
}

fn is_public(definition: &Definition, sources: &Sources) -> bool {
    // A type that is not found is another crate's.
    let is_open = |id: Option<ItemId>| -> bool {
        id.is_none_or(|id| sources[id].is_public || sources[id].kind == Kind::Alias)
    };
    match definition.role {
        Role::Function(id) => match sources[id].parent.map(|block| (block, &sources[block])) {
            Some((
                block,
                Item {
                    header: Some((Some(of_trait), owner)),
                    ..
                },
            )) => {
                is_open(sources.resolve(of_trait, block)) && is_open(sources.resolve(owner, block))
            }
            Some((_, block)) if block.kind == Kind::Trait => block.is_public,
            _ => sources[id].is_public,
        },
        Role::Derived(id, _) | Role::DropGlue(id) => sources[id].is_public,
        Role::Closure(_) => false,
        Role::Generated => !definition.name.ends_with('}'),
    }
}
