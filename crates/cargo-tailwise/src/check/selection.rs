//! Which findings are shown, and by which of their routes.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;
use tailwise_analysis::accepted;
use tailwise_analysis::cycles::{Finding, Link, Route};
use tailwise_analysis::graph::{Definition, DefinitionId};
use tailwise_program::components::reached;
use tailwise_program::source::Site;

use super::baseline::{Comparison, named_part};
use crate::checked::Checked;

/// The routes through more new calls than this are not searched for the worst.
const MAX_SEARCHED: usize = 32;

#[derive(Default)]
pub(super) struct Selection<'a> {
    pub shown: Vec<Selected<'a>>,
    /// The cycles that `--all` adds.
    pub listed: Vec<Selected<'a>>,
    /// How many more findings the baseline records.
    pub recorded: usize,
    /// Whether each route is shown on its own.
    pub is_by_route: bool,
}

pub(super) struct Selected<'a> {
    pub finding: &'a Finding,
    pub routes: Cow<'a, [Route]>,
    pub new_calls: Vec<NewCall>,
    pub recorded_level: Option<u64>,
}

/// A call on a cycle that the baseline does not allow.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct NewCall {
    pub caller: DefinitionId,
    pub callee: DefinitionId,
    pub site: Option<Site>,
    /// How many such calls it does allow. Which of them is the new one, it cannot tell.
    pub allowed: usize,
}

impl<'a> Selected<'a> {
    /// With no `routes`, it is shown by its own.
    fn new(finding: &'a Finding, routes: Vec<Route>) -> Self {
        Self {
            finding,
            routes: match routes.is_empty() {
                true => Cow::Borrowed(&finding.routes),
                false => Cow::Owned(routes),
            },
            new_calls: Vec::new(),
            recorded_level: None,
        }
    }
}

impl<'a> Selection<'a> {
    pub fn all(analysis: &'a Checked) -> Self {
        Self {
            shown: (analysis.findings.iter())
                .map(|finding| Selected::new(finding, Vec::new()))
                .collect(),
            ..Self::default()
        }
    }

    /// Those that the baseline does not record, each by a route through a new call.
    pub fn new_ones(analysis: &'a Checked, baseline: &Comparison<'a>) -> Self {
        let select = |finding: &'a Finding| -> Selected<'a> {
            let mut seen: FxHashSet<NewCall> = FxHashSet::default();
            let mut new_calls: Vec<NewCall> = Vec::new();
            for edge in finding.links.edge_references() {
                let [caller, callee] =
                    [edge.source(), edge.target()].map(|it| finding.links[it].definition);
                let call: NewCall = NewCall {
                    caller,
                    callee,
                    site: edge.weight().site.clone(),
                    allowed: baseline.allowed(caller, edge.weight(), callee),
                };
                if baseline.is_new_call(caller, edge.weight(), callee) && seen.insert(call.clone())
                {
                    new_calls.push(call);
                }
            }
            new_calls.sort_by_key(|call| call.allowed);
            let is_wanted = |caller: DefinitionId, link: &Link, callee: DefinitionId| -> bool {
                (new_calls.iter().take(MAX_SEARCHED))
                    .any(|it| (it.caller, &it.site, it.callee) == (caller, &link.site, callee))
            };
            let routes: Vec<Route> = routes_through(analysis, finding, is_wanted);
            Selected {
                new_calls,
                recorded_level: baseline.outgrown_level(finding),
                ..Selected::new(finding, routes)
            }
        };
        let shown: Vec<Selected<'a>> = (analysis.findings.iter())
            .filter(|finding| !baseline.is_known(finding))
            .map(select)
            .collect();
        Self {
            recorded: analysis.findings.len() - shown.len(),
            shown,
            ..Self::default()
        }
    }

    /// The shortest route through each call to or from the functions that `pattern` names, and
    /// the worst route of each other finding that they reach.
    pub fn through(analysis: &'a Checked, pattern: &str) -> Result<Self> {
        let named: FxHashSet<DefinitionId> = named(analysis, pattern);
        ensure!(
            !named.is_empty(),
            "`{pattern}` names no function of the workspace in this build, and none on a cycle elsewhere"
        );
        let (calls, reach) = (&analysis.calls, &analysis.reach);
        let is_start =
            |&node: &NodeIndex| calls[node].definition.is_some_and(|id| named.contains(&id));
        let below: FxHashSet<NodeIndex> = reached(calls.node_indices().filter(is_start), |it| {
            reach.callees(calls, it)
        });
        let select = |finding: &'a Finding| -> Option<Selected<'a>> {
            let is_wanted =
                |caller, _: &Link, callee| named.contains(&caller) || named.contains(&callee);
            if finding.members.iter().any(|id| named.contains(id)) {
                return Some(Selected::new(
                    finding,
                    routes_through(analysis, finding, is_wanted),
                ));
            }
            let is_reached: bool = finding.nodes.iter().any(|node| below.contains(node));
            is_reached.then(|| Selected::new(finding, vec![finding.worst().clone()]))
        };
        Ok(Self {
            shown: analysis.findings.iter().filter_map(select).collect(),
            is_by_route: true,
            ..Self::default()
        })
    }

    /// Adds what the baseline records, and each cycle that is no finding.
    pub fn list_the_rest(&mut self, analysis: &'a Checked) {
        let shown: FxHashSet<*const Finding> =
            self.shown.iter().map(|it| &raw const *it.finding).collect();
        let rest = (analysis.findings.iter().chain(&analysis.others))
            .filter(|&it| !shown.contains(&&raw const *it));
        self.listed = rest.map(|it| Selected::new(it, Vec::new())).collect();
    }
}

/// The links have the sizes of a build without optimisation, which an optimised one does not take.
fn routes_through(
    analysis: &Checked,
    finding: &Finding,
    is_wanted: impl Fn(DefinitionId, &Link, DefinitionId) -> bool,
) -> Vec<Route> {
    let mut routes: Vec<Route> = finding.routes_through(&analysis.definitions, is_wanted);
    if analysis.is_optimised() {
        for route in &mut routes {
            let members: Vec<DefinitionId> = route.members();
            let same: Option<&Route> = finding.routes.iter().find(|it| it.members() == members);
            route.bytes = same.and_then(|it| it.bytes);
        }
    }
    routes
}

/// The definitions that `pattern` names, as a key of an `accept` table would.
pub(crate) fn named(analysis: &Checked, pattern: &str) -> FxHashSet<DefinitionId> {
    let is_named = |(id, definition): &(DefinitionId, &Definition)| -> bool {
        let path: String = analysis.path(*id);
        accepted::matches(pattern, &definition.name, &path)
            || accepted::matches(pattern, named_part(&definition.name), named_part(&path))
    };
    analysis
        .definitions
        .iter()
        .filter(is_named)
        .map(|it| it.0)
        .collect()
}
