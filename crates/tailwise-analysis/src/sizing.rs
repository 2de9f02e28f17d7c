//! Joins the analysis to its stacks.

use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_program::components::reached;

use crate::Analysis;
use crate::cycles::{Finding, Reach};
use crate::graph::CallGraph;
use crate::stacks::{Large, Stacks, Start};

/// No system gives a process more addresses than this, unless it asks for them.
const MAX_ADDRESS_BITS: u64 = 48;

impl Analysis {
    /// The graph whose frames are those of the profile.
    pub fn sized(&self) -> &CallGraph {
        self.optimised.as_ref().unwrap_or(&self.calls)
    }

    /// What is large in the frame of a function of [`Self::sized`].
    pub fn large(&self, node: NodeIndex) -> Large {
        self.large_types.frame(
            self.sized(),
            node,
            self.optimised.is_none().then_some(&self.mir),
        )
    }

    pub(crate) fn stacks<'a>(&self, calls: &'a CallGraph, reach: &Reach) -> Stacks<'a> {
        let is_wide: bool = self.units.iter().any(|it| {
            it.is_selected
                && it.has_cfg("target_pointer_width = \"64\"")
                && !it.has_cfg("proc_macro")
        });
        let selected = self
            .units
            .iter()
            .filter(|it| it.is_selected)
            .filter_map(|it| self.sizes.packages.get(it.package?));
        let stated: Option<Vec<u64>> = selected.map(|it| it.longest_slice).collect();
        let bits: u64 = match stated.and_then(|it| it.into_iter().max()) {
            Some(length) => length.max(1).ilog2().into(),
            None if is_wide => MAX_ADDRESS_BITS,
            None => 30,
        };
        Stacks::new(
            calls,
            reach,
            self.sizes.starts(calls, reach, &self.units),
            bits,
            self.sizes.platform.is_wasm,
        )
    }

    /// Gives each cycle the smallest stack that it can run on.
    pub(crate) fn add_stack_sizes<'a>(&self, findings: impl Iterator<Item = &'a mut Finding>) {
        let starts: Vec<Start> = self.sizes.starts(&self.calls, &self.reach, &self.units);
        let on_stacks_of = |size: u64| -> (u64, FxHashSet<NodeIndex>) {
            let roots = starts
                .iter()
                .filter(|it| it.size == Some(size))
                .map(|it| it.root);
            (
                size,
                reached(roots, |it| self.reach.callees(&self.calls, it)),
            )
        };
        let sizes: BTreeSet<u64> = starts.iter().filter_map(|it| it.size).collect();
        let is_usual: bool = sizes.iter().all(|&it| Some(it) == self.stack_size);
        let reaches: Vec<(u64, FxHashSet<NodeIndex>)> = sizes
            .into_iter()
            .filter(|_| !is_usual)
            .map(on_stacks_of)
            .collect();
        for finding in findings {
            let own = reaches
                .iter()
                .find(|(_, nodes)| finding.nodes.iter().any(|it| nodes.contains(it)));
            finding.stack_size = own.map(|it| it.0).or(self.stack_size);
        }
    }
}
