//! What to do about a finding, in words.

use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_analysis::cycles::{Finding, Overlaps};
use tailwise_analysis::graph::{DefinitionId, Entry, Role};
use tailwise_program::components::reached;
use tailwise_program::source::ItemId;
use tailwise_program::source::Std;
use tailwise_syntax::Lowering;

use super::foreign::crosses_foreign_code;
use super::obstacle::Obstacle;
use super::planner::{protected_by, unguarded};
use super::{Change, Limits, Planner, Repair, cut, growth, loops};
use crate::checked::Checked;

/// More repairs than this are counted, not named.
const MAX_NAMED: usize = 4;

pub const BY_HAND: &str = "run the outermost call in `tailwise::grow(|| …)`";

const WITHOUT_SWITCH: &str =
    "limit the depth and accept the finding with that `depth`, or give the thread a larger stack";
const FOREIGN_CODE: &str = "which does not expect a switch of stacks: it may `longjmp` over it, or \
    check its own stack as Node and Python do";

/// Each finding, with the repairs of `plan` that concern it and the remedy for what they leave.
pub fn suggestions<'a>(
    analysis: &'a Checked,
    plan: &[Repair],
    limits: &Limits,
) -> impl Iterator<Item = (&'a Finding, String)> {
    let planner: Planner<'_> = Planner::new(analysis, limits);
    let (grows, guards): (Vec<Repair>, Vec<Repair>) = plan
        .iter()
        .cloned()
        .partition(|repair| repair.change.is_grow());
    let protecting: Overlaps = Overlaps::of(guards.iter().map(|repair| &repair.protects));
    let (guarded, left): (FxHashSet<DefinitionId>, Vec<bool>) =
        (protected_by(&guards), left_over(analysis, plan));
    let suggest = |(position, finding): (usize, &Finding)| -> String {
        if crosses_foreign_code(analysis, finding) {
            return format!(
                "{WITHOUT_SWITCH}; the cycle runs through foreign code, {FOREIGN_CODE}"
            );
        }
        let mut repairs: Vec<&Repair> = (protecting.meeting(&finding.members))
            .filter(|_| cut::is_own_cycle(finding))
            .map(|index| &guards[index])
            .collect();
        repairs.extend(
            grows
                .iter()
                .filter(|repair| repair.shields.contains(&position)),
        );
        let mut clauses: Vec<String> = Vec::new();
        clauses.extend((!repairs.is_empty()).then(|| edits(analysis, &repairs)));
        let is_grown: bool = repairs.iter().any(|repair| repair.change.is_grow());
        let why: Option<String> = (left[position] || is_grown)
            .then(|| planner.why_no_guard(finding, &guarded))
            .flatten();
        if left[position] || clauses.is_empty() {
            let rest: &str = if repairs.is_empty() {
                ""
            } else {
                "for the rest, "
            };
            let remedy: String = (planner.below_foreign_code(finding))
                .unwrap_or_else(|| planner.by_hand(finding, is_grown));
            clauses.push(format!("{rest}{remedy}"));
        }
        clauses.extend(why);
        clauses.join("; ")
    };
    let texts: Vec<String> = analysis.findings.iter().enumerate().map(suggest).collect();
    analysis.findings.iter().zip(texts)
}

/// For each finding, whether something of it would remain after `plan`.
pub fn left_over(analysis: &Checked, plan: &[Repair]) -> Vec<bool> {
    let (grows, guards): (Vec<Repair>, Vec<Repair>) = plan
        .iter()
        .cloned()
        .partition(|repair| repair.change.is_grow());
    let (exposed, guarded) = (cut::exposed(analysis, &grows), protected_by(&guards));
    let is_left = |(position, finding): (usize, &Finding)| -> bool {
        let sinks: Vec<NodeIndex> = cut::sinks(analysis, finding, &guarded);
        let is_shielded: bool = grows
            .iter()
            .any(|repair| repair.shields.contains(&position));
        !sinks.is_empty() && !is_shielded || sinks.iter().any(|node| exposed.contains(node))
    };
    analysis.findings.iter().enumerate().map(is_left).collect()
}

fn edits(analysis: &Checked, repairs: &[&Repair]) -> String {
    let mut named: Vec<String> = (repairs.iter().take(MAX_NAMED))
        .map(|repair| repair.describe(analysis))
        .collect();
    if repairs.len() > MAX_NAMED {
        let more: usize = repairs.len() - MAX_NAMED;
        named.push(format!("{more} more that `fix --diff` shows"));
    }
    let caution: &str = match repairs.iter().any(|repair| repair.is_breaking) {
        true => " (this can break the crate's users, so `fix` needs `--breaking`)",
        false => "",
    };
    let doubt: &str = repairs
        .iter()
        .find(|it| it.is_doubtful)
        .map_or("", |it| it.change.doubt());
    format!("put {}{doubt}{caution}", named.join(", "))
}

impl Planner<'_> {
    /// The remedy, if foreign code keeps `grow` off a function above the finding.
    fn below_foreign_code(&self, finding: &Finding) -> Option<String> {
        let above: &DefinitionId =
            (finding.nodes.iter()).find_map(|it| self.foreign().below.get(it))?;
        let name: &str = &self.analysis.definitions[*above].name;
        (self.can_grow(*above)).then(|| format!(
            "{WITHOUT_SWITCH}; `{name}` gets no `grow`, since it shares its stack with foreign code, {FOREIGN_CODE}"
        ))
    }

    /// What the user can do where `fix` can do no more.
    fn by_hand(&self, finding: &Finding, is_grown: bool) -> String {
        let analysis: &Checked = self.analysis;
        let mut own = (finding.members.iter().copied())
            .chain(finding.approach.iter().map(|(member, _)| member.definition))
            .filter(|&id| analysis.unit(id).package.is_some());
        let member: Option<DefinitionId> = own.next();
        let is_library: bool = member.is_some_and(|id| analysis.unit(id).is_library);
        let is_drop: bool = finding
            .worst()
            .steps
            .iter()
            .any(|(member, _)| member.is_drop);
        let is_exposed: bool = finding
            .nodes
            .iter()
            .any(|&node| analysis.reach.is_exposed(node));
        let mut items = finding
            .members
            .iter()
            .filter_map(|&id| analysis.definitions[id].item());
        let is_public: bool = items.any(|item| analysis.sources[item].is_public);
        let is_gated: bool = !self.limits.gated.is_empty()
            && finding
                .members
                .iter()
                .any(|&id| analysis.definitions[id].is_closure());
        let feature: Option<String> = (member.and_then(|id| analysis.unit(id).package))
            .filter(|_| analysis.growth.on_target)
            .and_then(|package| match crate::repair::std_of(analysis, package) {
                Std::With(feature) => Some(feature),
                _ => None,
            });
        match member.map_or(analysis.growth.on_target, |id| self.can_grow(id)) {
            false if feature.is_some() => format!(
                "run `fix` with the feature `{}`, which lets the stack grow; \
                 for builds without it, {}",
                feature.unwrap_or_default(),
                self.without_growth(finding)
            ),
            false => format!(
                "since the stack cannot grow in this build, {}",
                self.without_growth(finding)
            ),
            true if !is_exposed => {
                "nothing reaches it, so remove it or accept the cycle".to_owned()
            }
            true if is_library
                && !is_gated
                && (finding.is_left_to_callers
                    || is_grown
                    || is_public
                    || finding.dependency.is_some()) =>
            {
                let verb: &str = if is_drop {
                    "drop such a value"
                } else {
                    "start it"
                };
                format!(
                    "only the crate's callers can still {verb} on a small stack, and `check` and \
                     `fix` in their crate cover that"
                )
            }
            true if finding.dependency.is_some()
                && !is_library
                && self.limits.refused.is_empty() =>
            {
                let (calls, reach) = (&analysis.calls, &analysis.reach);
                let threads = (reach.roots().iter().copied())
                    .filter(|&it| calls[it].entry == Some(Entry::Thread));
                let on_threads: FxHashSet<NodeIndex> =
                    reached(threads, |it| reach.callees(calls, it));
                let advice: &str = match finding.nodes.iter().any(|it| on_threads.contains(it)) {
                    true => "on a dependency's own thread: give that a larger stack, or",
                    false => {
                        "in a callback or a destructor that a library runs: bound its input, and"
                    }
                };
                format!(
                    "it can run where none of your functions is above it, as {advice} accept the cycle"
                )
            }
            true if is_drop => "keep the outermost value in a `tailwise::Deep<T>`".to_owned(),
            true => BY_HAND.to_owned(),
        }
    }

    fn without_growth(&self, finding: &Finding) -> String {
        const LIMIT: &str = "limit the depth and accept the cycle with that `depth`";
        let sources = &self.analysis.sources;
        let is_function =
            |&id: &DefinitionId| matches!(self.analysis.definitions[id].role, Role::Function(_));
        let is_drop: bool = finding
            .worst()
            .steps
            .iter()
            .any(|(member, _)| member.is_drop);

        match self
            .home(finding)
            .filter(|_| loops::has_direct_calls(finding))
        {
            _ if !finding.is_cycle() => "make the frames smaller, or the stack larger".to_owned(),
            _ if finding.dependency.is_some() => format!("bound what it is given, or {LIMIT}"),
            _ if is_drop => format!("write a `Drop` that unlinks it in a loop, or {LIMIT}"),
            _ if !finding.members.iter().any(is_function) => {
                format!("write the impl by hand with a loop, or {LIMIT}")
            }
            Some((member, item)) => {
                let target: ItemId = loops::with_room(sources, item);
                let repair: Repair =
                    Repair::new(target, Change::Attribute(Lowering::Cps), [].into());
                let refusal: Option<String> = match loops::lowered(sources, Lowering::Cps, target) {
                    Err(error) => error
                        .to_string()
                        .lines()
                        .next()
                        .map(|it| format!("is refused ({it})")),
                    Ok(_)
                        if !self.limits.allows_breaking
                            && !growth::always_allocates(
                                self.analysis,
                                self.analysis.unit(member),
                            ) =>
                    {
                        Some(
                            "needs `--breaking`, since the crate would then need an allocator"
                                .to_owned(),
                        )
                    }
                    Ok(_) => self.limits.refusal(&repair, self.analysis).cloned(),
                };
                let refusal: &str = refusal.as_deref().unwrap_or("does not fit");
                format!("{} {refusal}, so {LIMIT}", repair.describe(self.analysis))
            }
            None if loops::has_direct_calls(finding) => format!(
                "write the functions out in one `impl` or inline `mod` and put `#[tailwise::cps]` \
                 on that, or {LIMIT}"
            ),
            None => format!(
                "make the calls direct, within one function, `impl` or inline `mod`, and put \
                 `#[tailwise::cps]` on that, or {LIMIT}"
            ),
        }
    }

    /// Why no guard stands on the cycle itself, with the way to one if there is any.
    fn why_no_guard(&self, finding: &Finding, guarded: &FxHashSet<DefinitionId>) -> Option<String> {
        let analysis: &Checked = self.analysis;
        cut::is_own_cycle(finding).then_some(())?;
        // What blocks the group is a cycle on which no member could take a guard.
        let mut possible: FxHashSet<DefinitionId> = guarded.clone();
        let is_allowed = |id: &&DefinitionId| {
            self.guard(**id)
                .is_ok_and(|it| self.limits.allow(&it, analysis))
        };
        possible.extend(finding.members.iter().filter(is_allowed));
        let mut left: Vec<DefinitionId> = unguarded(finding, &possible).into_iter().collect();
        let worst: Vec<DefinitionId> = finding.worst().members();
        left.sort_by_cached_key(|id| !worst.contains(id));

        let mut obstacles: BTreeSet<(Obstacle, usize)> = BTreeSet::new();
        let mut breaking: Option<Repair> = None;
        for (position, &id) in left.iter().enumerate() {
            match self.guard(id) {
                Ok(repair) => match self.limits.refusal(&repair, analysis) {
                    Some(reason) => return Some(format!("{} {reason}", repair.describe(analysis))),
                    None => breaking = breaking.or(Some(repair)),
                },
                Err(obstacle) => drop(obstacles.insert((obstacle, position))),
            }
        }
        // The flag is only worth naming if it ends the cycles.
        possible.extend(left.iter().filter(|&&id| self.guard(id).is_ok()));
        let blocked: BTreeSet<DefinitionId> = unguarded(finding, &possible);
        if let Some(repair) = breaking.filter(|_| blocked.is_empty()) {
            let edit: String = repair.describe(analysis);
            return Some(format!(
                "`fix --breaking` would put {edit}, which can break the crate's users"
            ));
        }
        let (obstacle, position): (Obstacle, usize) = obstacles
            .into_iter()
            .find(|(_, at)| blocked.contains(&left[*at]))?;
        let name: &str = &analysis.definitions[left[position]].name;
        let item: &str = (analysis.definitions[left[position]].item())
            .map_or(name, |it| &analysis.sources[it].name);
        Some(match obstacle {
            Obstacle::StackCannotGrow | Obstacle::NotSelected => return None,
            Obstacle::Guarded => format!("the guard on `{item}` does not cover this way round"),
            Obstacle::ConstFunction => {
                format!("`{name}` can take no guard while it is a `const fn`")
            }
            Obstacle::TracksCaller => {
                format!(
                    "`{name}` can take no guard, which would lose the location that `#[track_caller]` on it or on its trait's method passes"
                )
            }
            Obstacle::Foreign => {
                format!(
                    "`{name}` can take no guard, since it is `extern` or shares its stack with foreign code"
                )
            }
            Obstacle::Noticeable(reason) => format!(
                "`#[derive(tailwise::deep::Drop)]` on `{item}` is a choice to make by hand, since {reason}"
            ),
            Obstacle::Rebound(place) => format!(
                "the derive that writes `{name}` stays, since the import at {place} may make it another crate's"
            ),
            Obstacle::OwnDestructor => {
                format!("if the `Drop` of `{item}` unlinks it in a loop, accept the cycle instead")
            }
            Obstacle::MovedOutOf => {
                format!("`{item}` cannot have a `Drop`, since code moves a field out of it (E0509)")
            }
            Obstacle::Pinned => format!("`deep::Drop` would move `{item}`, which is not `Unpin`"),
            Obstacle::OtherDerive => {
                format!("another crate's derive writes `{name}`, so it can take no guard")
            }
            Obstacle::Generated => format!(
                "a macro or a build script writes `{name}`: to guard the cycle itself, have that \
                 write the guard"
            ),
            Obstacle::Closure => {
                "a closure can take no guard, but a named function in it can".to_owned()
            }
        })
    }
}
