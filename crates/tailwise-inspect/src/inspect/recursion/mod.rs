//! The cycles among a file's functions.
//!
//! The attributes' analysis sees one item at a time. Here it is run on each function beside the
//! signatures of the others, and rustc settles the calls that only types can.

mod branches;
mod namesakes;
mod tables;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use anyhow::Result;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed, Walker};
use tailwise_program::components::component_indices;
use tailwise_program::edits::{bytes, encloses};
use tailwise_syntax::analysis::across::{self, Placed};
use tailwise_syntax::analysis::{Call, CallForm, Member};

use crate::parsed::{Function, Source};
use crate::scratch::Scratch;
pub use across::Site;
use branches::Branches;

/// Where a site is in the file.
pub trait Located {
    fn bytes(&self) -> Range<usize>;
    fn name_bytes(&self) -> Range<usize>;
}

impl Located for Site {
    fn bytes(&self) -> Range<usize> {
        match bytes(&self.call.expr) {
            whole if encloses(&whole, &self.name_bytes()) => whole,
            _ => self.name_bytes(),
        }
    }

    fn name_bytes(&self) -> Range<usize> {
        self.call.span.byte_range()
    }
}

/// A function on a cycle.
pub struct Recursive {
    pub function: usize,
    pub analysis: Member,
    /// Its calls that stay in the group, in the order in which they would end.
    pub sites: Vec<Site>,
    /// Whether one call of it can make several of them.
    pub forks: bool,
}

/// Functions that all reach one another.
pub struct Group {
    pub members: Vec<Recursive>,
}

impl Group {
    pub fn functions(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|member| member.function)
    }

    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.members.iter().flat_map(|member| &member.sites)
    }

    pub fn has_table(&self) -> bool {
        self.sites().any(|site| site.call.form == CallForm::Table)
    }

    pub fn forks(&self) -> bool {
        self.members.iter().any(|member| member.forks)
    }
}

/// Who calls whom in a file.
pub struct Recursion {
    /// In source order.
    pub groups: Vec<Group>,
    graph: DiGraph<(), ()>,
}

impl Recursion {
    pub fn of(source: &Source, scratch: &Scratch) -> Result<Self> {
        let placed: Vec<Placed> = placed(source);
        let mut sites: Vec<Vec<Site>> = across::sites(&placed);
        let mut with_tables: HashMap<usize, Member> = HashMap::new();
        for (function, (analysis, through_tables)) in tables::of(source) {
            sites[function].extend(through_tables);
            with_tables.insert(function, analysis);
        }
        let in_doubt: Vec<usize> = (component_indices(&graph_of(&sites)).into_iter())
            .filter(|cycle| {
                cycle.iter().flat_map(|&caller| &sites[caller]).any(|site| {
                    !site.is_certain && site.callees.iter().any(|callee| cycle.contains(callee))
                })
            })
            .flatten()
            .collect();
        if !in_doubt.is_empty() {
            namesakes::rule_out(source, scratch, &in_doubt, &mut sites)?;
        }
        let graph: DiGraph<(), ()> = graph_of(&sites);
        let group = |cycle: Vec<usize>| Group {
            members: (cycle.iter())
                .map(|&it| member(&placed, it, &cycle, &sites[it], with_tables.remove(&it)))
                .collect(),
        };
        Ok(Self {
            groups: component_indices(&graph).into_iter().map(group).collect(),
            graph,
        })
    }

    /// The groups that a call of one of `functions` can lead to.
    pub fn reached_from(&self, functions: &[usize]) -> Vec<&Group> {
        let mut search = Dfs::empty(&self.graph);
        search
            .stack
            .extend(functions.iter().copied().map(NodeIndex::new));
        let reached: Vec<usize> = search.iter(&self.graph).map(NodeIndex::index).collect();
        self.containing(&reached)
    }

    /// The groups that one of `functions` is a member of.
    pub fn containing(&self, functions: &[usize]) -> Vec<&Group> {
        let is_met = |group: &&Group| group.functions().any(|member| functions.contains(&member));
        self.groups.iter().filter(is_met).collect()
    }

    /// The members of `groups`, and the functions that lead to them.
    pub fn leading_to(&self, groups: &[&Group]) -> Vec<usize> {
        let mut search = Dfs::empty(&self.graph);
        search.stack.extend(
            groups
                .iter()
                .flat_map(|group| group.functions())
                .map(NodeIndex::new),
        );
        search
            .iter(Reversed(&self.graph))
            .map(NodeIndex::index)
            .collect()
    }
}

fn placed(source: &Source) -> Vec<Placed> {
    let index_at = |start: usize| {
        source
            .functions
            .binary_search_by_key(&start, |it| it.bytes.start)
    };
    let place = |(index, function): (usize, &Function)| -> Placed {
        let around: Option<usize> = function.scope.map(|id| source.items[id].bytes.start);
        Placed {
            function: function.item.clone(),
            block: around.unwrap_or(usize::MAX),
            outer: around.and_then(|start| index_at(start).ok()),
            owner: source.block_of(index).map(|it| it.own_name().to_owned()),
            implemented: source.implemented_by(index).map(str::to_owned),
        }
    };
    source.functions.iter().enumerate().map(place).collect()
}

fn graph_of(sites: &[Vec<Site>]) -> DiGraph<(), ()> {
    let mut graph: DiGraph<(), ()> = DiGraph::new();
    let nodes: Vec<NodeIndex> = sites.iter().map(|_| graph.add_node(())).collect();
    for (caller, its_sites) in sites.iter().enumerate() {
        for &callee in its_sites.iter().flat_map(|site| &site.callees) {
            graph.add_edge(nodes[caller], nodes[callee], ());
        }
    }
    graph
}

/// Analyses a function again beside its cycle alone, so that no helper passes for a second call.
fn member(
    placed: &[Placed],
    function: usize,
    cycle: &[usize],
    all_sites: &[Site],
    with_tables: Option<Member>,
) -> Recursive {
    let mut sites: Vec<Site> = all_sites.to_vec();
    sites
        .iter_mut()
        .for_each(|site| site.callees.retain(|callee| cycle.contains(callee)));
    sites.retain(|site| !site.callees.is_empty());
    let callees: BTreeSet<usize> = sites.iter().flat_map(|site| site.callees.clone()).collect();
    let mut calls: Vec<Call> = with_tables.iter().flat_map(|it| it.calls.clone()).collect();
    let analysis: Member = with_tables.unwrap_or_else(|| {
        let (analysis, again): (Option<Member>, Vec<Site>) =
            across::analyse(placed, function, &callees);
        calls.extend(again.into_iter().map(|site| site.call));
        analysis.expect("a member of a cycle has a callee")
    });
    for site in &mut sites {
        if let Some(call) = calls
            .iter()
            .find(|it| it.span.byte_range() == site.name_bytes())
        {
            site.call = call.clone();
        }
    }
    sites.sort_by_key(|site| site.bytes().end);

    let branches: Branches = Branches::of(&placed[function].function.block);
    let forks: bool = sites.iter().enumerate().any(|(index, site)| {
        let may_follow = |later: &Site| branches.may_follow(&site.bytes(), &later.bytes());
        branches.may_repeat(&site.call, &site.bytes())
            || (!site.is_tail() && sites[index + 1..].iter().any(may_follow))
    });
    Recursive {
        function,
        analysis,
        sites,
        forks,
    }
}
