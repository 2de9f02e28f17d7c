//! Where a switch of stacks could upset foreign code.
//!
//! C may `longjmp` from below a Rust function to above it, as Lua does for an error, and a runtime
//! may check the stack pointer when it is entered again. Neither expects a switch in between.

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_analysis::cycles::Finding;
use tailwise_analysis::graph::{DefinitionId, Entry, Home};
use tailwise_program::components::reached;
use tailwise_program::model::mir::Code;
use tailwise_program::source::{ItemId, Sources};

use crate::checked::Checked;

pub(super) struct Foreign {
    /// The functions that foreign code can call and that call foreign code, and those above a cycle
    /// through it.
    surrounded: FxHashSet<DefinitionId>,
    /// For each function that runs below one which may not switch, that one.
    pub below: FxHashMap<NodeIndex, DefinitionId>,
}

impl Foreign {
    pub fn of(analysis: &Checked) -> Self {
        let calls = &analysis.calls;
        let is_native = |node: &NodeIndex| calls[*node].home == Home::Native;
        let is_entered = |node: &NodeIndex| {
            is_native(node)
                || calls[*node].entry == Some(Entry::Exported)
                || has_abi(analysis, *node)
        };
        let callers = |node: NodeIndex| calls.neighbors_directed(node, Incoming);
        let called: FxHashSet<NodeIndex> = reached(calls.node_indices().filter(is_entered), |it| {
            calls.neighbors(it)
        });
        let leaves_rust = |node: &NodeIndex| {
            let origin = calls[*node]
                .origin
                .as_ref()
                .filter(|_| calls[*node].home != Home::Std);
            is_native(node)
                || origin.is_some_and(|it| analysis.mir.code_of(it).any(calls_foreign_pointer))
        };
        let calling: FxHashSet<NodeIndex> =
            reached(called.iter().copied().filter(leaves_rust), callers);
        let cycles = (analysis.findings.iter()).filter(|it| crosses_foreign_code(analysis, it));
        let above: FxHashSet<NodeIndex> =
            reached(cycles.flat_map(|it| it.functions.clone()), callers);
        let surrounded: FxHashSet<DefinitionId> = (called.intersection(&calling).chain(&above))
            .filter_map(|&node| calls[node].definition)
            .collect();

        let mut below: FxHashMap<NodeIndex, DefinitionId> = FxHashMap::default();
        for top in calls
            .node_indices()
            .filter(|&it| analysis.reach.is_exposed(it))
        {
            if let Some(id) = calls[top]
                .definition
                .filter(|_| calls[top].home == Home::Workspace)
                && !analysis.definitions[id].is_closure()
                && (surrounded.contains(&id) || has_abi(analysis, top))
            {
                let new: FxHashSet<NodeIndex> = reached([top], |node| {
                    (analysis.reach.callees(calls, node)).filter(|it| !below.contains_key(it))
                });
                for node in new {
                    below.entry(node).or_insert(id);
                }
            }
        }
        Self { surrounded, below }
    }

    pub fn surrounds(&self, id: DefinitionId) -> bool {
        self.surrounded.contains(&id)
    }
}

/// Whether C code, or a function that is made for C to call, is on the cycle.
pub(super) fn crosses_foreign_code(analysis: &Checked, finding: &Finding) -> bool {
    let is_foreign =
        |&node: &NodeIndex| analysis.calls[node].home == Home::Native || has_abi(analysis, node);
    finding.is_cycle() && finding.functions.iter().any(is_foreign)
}

fn calls_foreign_pointer(code: &Code) -> bool {
    let mut pointers = code
        .calls()
        .filter_map(|call| code.locals.get(call.callee.place()?.local));
    pointers.any(|local| local.is_foreign_pointer)
}

fn has_abi(analysis: &Checked, node: NodeIndex) -> bool {
    let item: Option<ItemId> =
        (analysis.calls[node].definition).and_then(|id| analysis.definitions[id].item());
    item.is_some_and(|item| is_extern(&analysis.sources, item))
}

/// Whether it is an `extern` function with a body.
pub(super) fn is_extern(sources: &Sources, id: ItemId) -> bool {
    sources[id].is_extern
        && sources[id]
            .body()
            .is_some_and(|it| it.delimiter() == proc_macro2::Delimiter::Brace)
}
