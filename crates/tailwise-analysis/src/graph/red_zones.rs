//! The guards of other crates, such as `stacker`, and the red zones that they are given.

use petgraph::graph::NodeIndex;
use tailwise_program::model::ir::{Origin, Use};

use super::foreign::is_std;
use super::{CallGraph, Effect, Facts, Node, Protection, marks};

/// Whether the function needs a node of its own even where it is inlined.
pub(super) fn needs_node(origin: &Origin, facts: &Facts) -> bool {
    origin.crate_name == marks::RUNTIME
        || marks::is_scaffolding(&origin.name)
        || !is_std(origin)
            && matches!(
                facts.of_symbol(&origin.symbol),
                Some(Effect::Grows | Effect::GrowsIfLow | Effect::PollsTask)
            )
}

/// Gives each `maybe_grow` that is inlined into one function the least of its red zones.
pub(super) fn note_red_zones(
    graph: &mut CallGraph,
    inlined: impl Iterator<Item = NodeIndex>,
    red_zones: &[u64],
) {
    let margin: Option<u64> = red_zones.iter().min().copied();
    for node in inlined {
        if is_foreign_guard(graph[node].effect) {
            graph[node].protection = Protection::Guard { margin };
        }
    }
}

/// Gives a function of stacker the least red zone or stack size that it is called with.
pub(super) fn note_call(callee: &mut Node, call: &Use) {
    if is_foreign_guard(callee.effect) {
        let known: Option<u64> = match callee.protection {
            Protection::Guard { margin } => margin,
            _ => None,
        };
        // A large result takes the first position.
        let given: Option<u64> = call
            .number(0)
            .or_else(|| call.number(2).and(call.number(1)));
        callee.protection = Protection::Guard {
            margin: known.into_iter().chain(given).min(),
        };
    }
}

pub(super) fn is_foreign_guard(effect: Option<Effect>) -> bool {
    matches!(effect, Some(Effect::Grows | Effect::GrowsIfLow))
}
