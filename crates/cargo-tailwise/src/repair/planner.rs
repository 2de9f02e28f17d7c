//! The steps of a plan, and the facts that they share.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use petgraph::graph::NodeIndex;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_analysis::cycles::{self, Finding};
use tailwise_analysis::graph::DefinitionId;
use tailwise_program::model::Unit;
use tailwise_program::model::ir::Origin;
use tailwise_program::model::mir::Code;
use tailwise_program::source::Std;
use tailwise_program::source::{Item, ItemId, Kind};
use tailwise_syntax::Lowering;

use super::cover::Problem;
use super::foreign::{Foreign, crosses_foreign_code};
use super::obstacle::Obstacle;
use super::uses::{self, Uses};
use super::{Change, Limits, Repair, Unseen, traffic};
use crate::checked::Checked;

/// More than any traffic, so that a doubtful edit comes after a sure one, and a breaking one last.
const DOUBT_COST: u64 = 1 << 36;
const BREAKING_COST: u64 = 1 << 46;

/// Each fact is worked out when it is first needed.
pub(super) struct Planner<'a> {
    pub analysis: &'a Checked,
    pub limits: &'a Limits,
    /// Whether an attribute fits an item. A block can hold many groups.
    pub verdicts: RefCell<FxHashMap<(ItemId, &'static str), bool>>,
    pub guards: RefCell<FxHashMap<DefinitionId, Result<Repair, Obstacle>>>,
    /// For a function that a drop calls, the type whose destructor could be noticed.
    pub effects: RefCell<FxHashMap<NodeIndex, Option<String>>>,
    pub tracking: OnceCell<FxHashSet<String>>,
    /// What the analysed build has left out.
    pub unseen: Unseen<'a>,
    std: Vec<OnceCell<Std>>,
    children: OnceCell<FxHashMap<ItemId, Vec<ItemId>>>,
    instances: OnceCell<FxHashMap<DefinitionId, Vec<NodeIndex>>>,
    foreign: OnceCell<Foreign>,
    uses: OnceCell<Uses>,
}

/// The fewest repairs that protect all that can be protected, in source order.
pub fn plan(analysis: &Checked, limits: &Limits) -> Vec<Repair> {
    let planner: Planner<'_> = Planner::new(analysis, limits);
    let is_allowed = |repair: &Repair| -> bool { limits.allow(repair, analysis) };
    let (mut repairs, mut rest): (Vec<Repair>, Vec<&Finding>) = Default::default();
    for finding in planner.guardable() {
        match planner.whole(finding, is_allowed) {
            Some(repair) => repairs.push(repair),
            None => rest.push(finding),
        }
    }
    merge_into_blocks(analysis, &mut repairs);
    let guards: Vec<Repair> = rest.iter().flat_map(|it| planner.guards(it)).collect();
    repairs.extend(planner.cover(&rest, guards));
    let mut grows: Vec<Repair> = planner.cut(&protected_by(&repairs));
    // `#[grow]` ends the cycles through its function too. A library, whose patch others must read, gets no guard below one.
    let exposed: FxHashSet<NodeIndex> = super::cut::exposed(analysis, &grows);
    let is_sheltered = |id: &DefinitionId| {
        let mut nodes = planner.instances(*id).iter();
        analysis.unit(*id).is_library
            && nodes.clone().any(|&it| analysis.reach.is_reached(it))
            && !nodes.any(|it| exposed.contains(it))
    };
    let is_grown = |item: ItemId| {
        grows
            .iter()
            .any(|it| it.item == item && it.change == Change::Grow)
    };
    repairs.retain(|it| {
        it.change != Change::Attribute(Lowering::Deep)
            || !is_grown(it.item) && !it.protects.iter().all(is_sheltered)
    });
    super::cut::note_shielded(analysis, &mut grows, &protected_by(&repairs));
    repairs.extend(grows);
    in_source_order(analysis, repairs)
}

/// The repairs of `plan` that are in the source of `after`, but have not ended their cycles, and
/// would stand in the way of a better one. A guard or a `grow` covers the calls that it was put there
/// for, even where the cycle has another way round or another way in.
pub fn ineffective<'p>(before: &Checked, after: &Checked, plan: &'p [Repair]) -> Vec<&'p Repair> {
    let key = |analysis: &Checked, id: DefinitionId| -> (PathBuf, String, String) {
        let definition = &analysis.definitions[id];
        (
            definition.file.clone(),
            definition.name.clone(),
            analysis.path(id),
        )
    };
    let left: FxHashSet<(PathBuf, String, String)> = (after.findings.iter())
        .filter(|finding| super::cut::is_own_cycle(finding))
        .flat_map(|finding| finding.members.iter().map(|&id| key(after, id)))
        .collect();
    let is_undone = |repair: &&Repair| {
        let is_all_or_nothing: bool = repair.change.is_derive_of("Drop")
            || matches!(
                repair.change,
                Change::Attribute(Lowering::Tailrec | Lowering::Cps)
            );
        is_all_or_nothing && (repair.protects.iter()).any(|&id| left.contains(&key(before, id)))
    };
    plan.iter().filter(is_undone).collect()
}

pub(super) fn protected_by(repairs: &[Repair]) -> FxHashSet<DefinitionId> {
    repairs
        .iter()
        .flat_map(|it| &it.protects)
        .copied()
        .collect()
}

impl<'a> Planner<'a> {
    pub fn new(analysis: &'a Checked, limits: &'a Limits) -> Self {
        Self {
            analysis,
            limits,
            verdicts: RefCell::default(),
            std: vec![OnceCell::new(); analysis.workspace.packages.len()],
            children: OnceCell::new(),
            guards: RefCell::default(),
            effects: RefCell::default(),
            tracking: OnceCell::new(),
            unseen: Unseen::new(analysis, analysis.sources.builds.clone()),
            instances: OnceCell::new(),
            foreign: OnceCell::new(),
            uses: OnceCell::new(),
        }
    }

    /// The findings that an edit on the cycle itself could end.
    fn guardable(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let analysis: &Checked = self.analysis;
        (analysis.findings.iter())
            .filter(move |it| super::cut::is_own_cycle(it) && !crosses_foreign_code(analysis, it))
    }

    /// The guards that the members of `finding` may take.
    fn guards(&self, finding: &Finding) -> Vec<Repair> {
        let mut guards: Vec<Repair> = (finding.members.iter())
            .filter_map(|&id| self.guard(id).ok())
            .filter(|repair| self.limits.allow(repair, self.analysis))
            .collect();
        // The guard of an `async` block covers the drop of its locals, and not of what it captures.
        let dropped = finding.links.node_weights().filter(|member| member.is_drop);
        let dropped: FxHashSet<DefinitionId> = dropped.map(|member| member.definition).collect();
        for repair in guards.iter_mut() {
            let is_block = |id: &DefinitionId| self.analysis.definitions[*id].is_closure();
            repair.is_doubtful |= repair
                .protects
                .iter()
                .any(|id| dropped.contains(id) && is_block(id));
        }
        // A new `Drop` restricts the type for good, which is not worth it for a part of a group.
        if !unguarded(finding, &protected_by(&guards)).is_empty() {
            guards.retain(|repair| !repair.change.is_derive_of("Drop"));
        }
        guards
    }

    /// The fewest `candidates` that end the cycles of `findings`.
    fn cover(&self, findings: &[&Finding], candidates: Vec<Repair>) -> Vec<Repair> {
        let candidates: Vec<Repair> = in_source_order(self.analysis, merged(candidates));
        let owners: FxHashMap<DefinitionId, usize> = (candidates.iter().enumerate())
            .flat_map(|(index, repair)| repair.protects.iter().map(move |&id| (id, index)))
            .collect();
        let own = |finding: &Finding| -> BTreeSet<usize> {
            let members = finding.members.iter();
            members.filter_map(|id| owners.get(id).copied()).collect()
        };
        // Findings that share a candidate are one problem.
        let mut shared: UnionFind<usize> = UnionFind::new(candidates.len());
        for own in findings.iter().map(|finding| Vec::from_iter(own(finding))) {
            for pair in own.windows(2) {
                shared.union(pair[0], pair[1]);
            }
        }
        let mut clusters: BTreeMap<usize, Vec<&Finding>> = BTreeMap::new();
        for &finding in findings {
            if let Some(&first) = own(finding).first() {
                clusters
                    .entry(shared.find_mut(first))
                    .or_default()
                    .push(finding);
            }
        }
        let mut chosen: Vec<Repair> = Vec::new();
        for cluster in clusters.into_values() {
            let indices: Vec<usize> = Vec::from_iter(
                cluster
                    .iter()
                    .flat_map(|it| own(it))
                    .collect::<BTreeSet<usize>>(),
            );
            let mut traffic: FxHashMap<DefinitionId, u64> = FxHashMap::default();
            for finding in cluster.iter().filter(|_| indices.len() > 1) {
                let entries: FxHashSet<DefinitionId> = self.ways_in(finding);
                traffic.extend(traffic::of(self.analysis, finding, |id| {
                    entries.contains(&id)
                }));
            }
            let mut problem: Problem = Problem::default();
            for repair in indices.iter().map(|&index| &candidates[index]) {
                let passes: Option<&u64> = repair
                    .protects
                    .iter()
                    .filter_map(|id| traffic.get(id))
                    .max();
                let risk: u64 = BREAKING_COST * u64::from(repair.is_breaking)
                    + DOUBT_COST * u64::from(repair.is_doubtful);
                // Of two equals, an attribute is the smaller change.
                let is_derive: u64 = matches!(repair.change, Change::Derive(_)).into();
                problem.add_candidate(risk + 2 * passes.unwrap_or(&traffic::ALWAYS) + is_derive);
            }
            for links in cluster.iter().map(|finding| &finding.links) {
                let owner = |id: &DefinitionId| indices.binary_search(owners.get(id)?).ok();
                let nodes: Vec<usize> = links
                    .node_weights()
                    .map(|it| problem.add_node(owner(&it.definition)))
                    .collect();
                for edge in links.raw_edges() {
                    problem.add_call(nodes[edge.source().index()], nodes[edge.target().index()]);
                }
            }
            chosen.extend(
                problem
                    .solve()
                    .iter()
                    .map(|&at| candidates[indices[at]].clone()),
            );
        }
        chosen
    }

    /// Whether the stack would grow in the build of this member, once its package has the runtime.
    pub fn can_grow(&self, id: DefinitionId) -> bool {
        self.analysis.growth.on_target && self.has_std(id)
    }

    pub fn has_std(&self, id: DefinitionId) -> bool {
        let unit: &Unit = self.analysis.unit(id);
        unit.package.is_some_and(|package| {
            let std: &Std = self.std[package].get_or_init(|| super::std_of(self.analysis, package));
            super::growth::reaches_runtime(std, self.analysis, unit)
        })
    }

    pub fn children(&self, block: ItemId) -> &[ItemId] {
        let all: &FxHashMap<ItemId, Vec<ItemId>> = self.children.get_or_init(|| {
            let mut all: FxHashMap<ItemId, Vec<ItemId>> = FxHashMap::default();
            for (id, item) in self.analysis.sources.items() {
                item.parent
                    .inspect(|&parent| all.entry(parent).or_default().push(id));
            }
            all
        });
        all.get(&block).map_or(&[], Vec::as_slice)
    }

    /// Where debug info places the functions of a definition, each place once.
    pub fn origins(&self, id: DefinitionId) -> impl Iterator<Item = &Origin> {
        let mut seen: FxHashSet<(&str, u32)> = FxHashSet::default();
        (self.instances(id).iter())
            .filter_map(|&node| self.analysis.calls[node].origin.as_deref())
            .filter(move |it| seen.insert((&it.name, it.line)))
    }

    /// The MIR of a definition.
    pub fn code(&self, id: DefinitionId) -> impl Iterator<Item = &Code> {
        self.origins(id)
            .flat_map(|it| self.analysis.mir.code_of(it))
    }

    /// The compiled functions of a definition.
    pub fn instances(&self, id: DefinitionId) -> &[NodeIndex] {
        let all: &FxHashMap<DefinitionId, Vec<NodeIndex>> = self.instances.get_or_init(|| {
            let (calls, mut all) = (&self.analysis.calls, FxHashMap::<_, Vec<_>>::default());
            for node in calls
                .node_indices()
                .filter(|&it| calls[it].origin.is_some())
            {
                (calls[node].definition).inspect(|&id| all.entry(id).or_default().push(node));
            }
            all
        });
        all.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn foreign(&self) -> &Foreign {
        self.foreign.get_or_init(|| Foreign::of(self.analysis))
    }

    pub fn uses(&self) -> &Uses {
        self.uses.get_or_init(|| uses::of_workspace(self.analysis))
    }
}

/// The members of the cycles in `finding` that pass none of `guarded`.
pub(super) fn unguarded(
    finding: &Finding,
    guarded: &FxHashSet<DefinitionId>,
) -> BTreeSet<DefinitionId> {
    (cycles::groups(&finding.links, |id| !guarded.contains(&id)).into_iter())
        .flatten()
        .map(|node| finding.links[node].definition)
        .collect()
}

fn in_source_order(analysis: &Checked, mut repairs: Vec<Repair>) -> Vec<Repair> {
    repairs.sort_by_key(|repair| {
        let item: &Item = &analysis.sources[repair.item];
        (&analysis.sources[item.file].path, item.head)
    });
    repairs
}

/// Lets an attribute on a block do the work of those on the functions in it.
fn merge_into_blocks(analysis: &Checked, repairs: &mut Vec<Repair>) {
    let all: FxHashSet<(ItemId, String, usize)> = repairs.iter().map(Repair::identity).collect();
    for repair in repairs.iter_mut() {
        let parent: Option<ItemId> = analysis.sources[repair.item].parent;
        if let Some(block) = parent.filter(|&id| analysis.sources[id].kind != Kind::Function)
            && analysis.sources[repair.item].kind == Kind::Function
            && all.contains(&(block, repair.change.code(""), 0))
        {
            repair.item = block;
        }
    }
    *repairs = merged(std::mem::take(repairs));
}

/// Joins the repairs that are one edit.
fn merged(repairs: Vec<Repair>) -> Vec<Repair> {
    let mut joined: Vec<Repair> = Vec::new();
    let mut positions: FxHashMap<(ItemId, String, usize), usize> = FxHashMap::default();
    for repair in repairs {
        let position: usize = *positions.entry(repair.identity()).or_insert(joined.len());
        match joined.get_mut(position) {
            Some(same) => {
                same.is_doubtful |= repair.is_doubtful;
                same.protects.extend(repair.protects);
            }
            None => joined.push(repair),
        }
    }
    joined
}
