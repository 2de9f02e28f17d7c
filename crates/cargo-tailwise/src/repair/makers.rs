//! The functions of a library that make depth from their input, and so are worth a `grow`.
//!
//! For a value that a caller hands in or gets back, the caller's own `fix` stands above the library.

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_analysis::bounds::{Growth, Hole};
use tailwise_analysis::cycles::Finding;
use tailwise_analysis::graph::{Definition, DefinitionId, Home, Role};
use tailwise_program::model::types::Type;
use tailwise_program::source::{ItemId, Sources};

use crate::checked::Checked;

/// The types that input comes as.
const TEXTS: [&str; 3] = ["str", "String", "u8"];

/// The nodes that lead to a finding's `targets`, and for a walk also to what makes its value deep.
pub(super) fn above(
    analysis: &Checked,
    targets: &[Vec<NodeIndex>],
    callers: impl Fn(&[NodeIndex]) -> FxHashSet<NodeIndex>,
) -> FxHashSet<NodeIndex> {
    let makers = |finding: &Finding| match &finding.hole {
        Some(Hole::Nested {
            makers: Some(makers),
            growth: Growth::Loop | Growth::Recursion | Growth::Callers,
            ..
        }) => Some(Vec::from_iter(makers.nodes.iter().copied())),
        _ if finding
            .functions
            .iter()
            .any(|&it| analysis.calls[it].home == Home::StandIn)
            && finding.is_cycle() =>
        {
            None
        }
        _ if !finding.is_walk() => Some(finding.nodes.clone()),
        _ => Some(around_closures(analysis, finding)).filter(|it| !it.is_empty()),
    };
    // Where it is not known what a walk follows, anything that makes depth will do.
    let any: FxHashSet<NodeIndex> = callers(&Vec::from_iter(
        analysis
            .findings
            .iter()
            .filter(|it| it.is_cycle())
            .filter_map(makers)
            .flatten(),
    ));
    let trees: FxHashSet<&str> = (analysis.findings.iter())
        .filter_map(|it| {
            if let Some(Hole::Nested { subject, .. }) = &it.hole {
                Some(&**subject)
            } else {
                None
            }
        })
        .collect();
    let mut all: FxHashSet<NodeIndex> = FxHashSet::default();
    for (finding, nodes) in analysis
        .findings
        .iter()
        .zip(targets)
        .filter(|it| !it.1.is_empty())
    {
        let (own, sinks): (Option<FxHashSet<NodeIndex>>, FxHashSet<NodeIndex>) =
            (makers(finding).map(|it| callers(&it)), callers(nodes));
        let both = sinks.intersection(own.as_ref().unwrap_or(&any));
        all.extend(both.filter(|&&it| {
            !finding.is_walk() || !is_handed(analysis, it, &trees) && !is_hidden(analysis, it)
        }));
    }
    all
}

/// A chain of closures is made by the functions that they are written in.
fn around_closures(analysis: &Checked, finding: &Finding) -> Vec<NodeIndex> {
    let closures = finding
        .members
        .iter()
        .map(|&it| &analysis.definitions[it])
        .filter(|it| it.is_closure());
    let around: Vec<&DefinitionId> = closures
        .filter_map(Definition::item)
        .flat_map(|it| analysis.definitions.of_function(it))
        .collect();
    let calls = &analysis.calls;
    calls
        .node_indices()
        .filter(|&it| calls[it].definition.is_some_and(|it| around.contains(&&it)))
        .collect()
}

/// Whether it takes one of the `trees`, and no text.
fn is_handed(analysis: &Checked, node: NodeIndex, trees: &FxHashSet<&str>) -> bool {
    let codes = analysis.calls[node]
        .origin
        .iter()
        .flat_map(|it| analysis.mir.code_of(it));
    let parameters = codes.flat_map(|it| it.locals.iter().skip(1).take(it.parameters));
    let parts: Vec<&Type> = parameters.flat_map(|it| it.of_type.flatten()).collect();
    parts.iter().any(|it| trees.contains(it.name()))
        && !parts.iter().any(|it| TEXTS.contains(&it.name()))
}

/// Whether it, or its trait, is `#[doc(hidden)]`, and so is public only for the library's own macros and tests.
fn is_hidden(analysis: &Checked, node: NodeIndex) -> bool {
    let sources: &Sources = &analysis.sources;
    let Some(&Role::Function(function)) = analysis.calls[node]
        .definition
        .map(|it| &analysis.definitions[it].role)
    else {
        return false;
    };
    let of_trait =
        |block: ItemId| sources.resolve(sources[block].header.as_ref()?.0.as_ref()?, block);
    let mut around = sources
        .ancestors(function)
        .flat_map(|it| [Some(it), of_trait(it)])
        .flatten();
    around.any(|it| sources[it].has_attribute("hidden"))
}
