//! What to do about a finding, in words.

use std::collections::BTreeSet;

use super::guards::{self, Obstacle};
use super::{Change, Limits, Repair};
use crate::analysis::Analysis;
use crate::cycles::{self, Finding, Overlaps};
use crate::graph::{DefinitionId, Role};

/// More repairs than this are counted, not named.
const MAX_NAMED: usize = 4;

const WRAP: &str = "wrap the outermost value in `tailwise::Deep<T>` where it is owned";

/// Each finding, with the repairs of `plan` that concern it and the remedy for what they leave.
pub fn suggestions<'a>(
    analysis: &'a Analysis,
    plan: &[Repair],
    limits: &Limits,
) -> impl Iterator<Item = (&'a Finding, String)> {
    let protecting: Overlaps = Overlaps::of(plan.iter().map(|repair| &repair.protects));
    analysis.findings.iter().map(move |finding| {
        let repairs: Vec<&Repair> = protecting
            .meeting(&finding.members)
            .map(|index| &plan[index])
            .collect();
        (finding, suggestion(analysis, finding, &repairs, limits))
    })
}

fn suggestion(
    analysis: &Analysis,
    finding: &Finding,
    repairs: &[&Repair],
    limits: &Limits,
) -> String {
    if !finding.is_cycle() || finding.dependency.is_some() {
        return "run the outermost call in `tailwise::grow(|| …)`".to_owned();
    }
    let is_open = |id: DefinitionId| !repairs.iter().any(|repair| repair.protects.contains(&id));
    let mut sentences: Vec<String> = Vec::new();
    if !repairs.is_empty() {
        sentences.push(edits(analysis, repairs));
    }
    if !cycles::groups(&finding.links, is_open).is_empty() {
        let mut left: Vec<DefinitionId> = super::incurable(analysis, finding, limits)
            .into_iter()
            .collect();
        let worst: Vec<DefinitionId> = finding.worst().members();
        left.sort_by_cached_key(|id| !worst.contains(id));
        let remedy: String = remedy(analysis, finding, &left, limits);
        sentences.push(if repairs.is_empty() {
            remedy
        } else {
            format!("for the rest, {remedy}")
        });
    }
    sentences.join("; ")
}

fn edits(analysis: &Analysis, repairs: &[&Repair]) -> String {
    let mut named: Vec<String> = (repairs.iter().take(MAX_NAMED))
        .map(|repair| repair.describe(analysis))
        .collect();
    if repairs.len() > MAX_NAMED {
        named.push(format!(
            "{} more that `fix --diff` shows",
            repairs.len() - MAX_NAMED
        ));
    }
    let caution: &str = match repairs.iter().any(|repair| repair.is_breaking) {
        true => " (this can break the crate's users, so `fix` needs `--breaking`)",
        false => "",
    };
    let leaf: &str = match repairs
        .iter()
        .any(|repair| guards::may_lack_leaf(analysis, repair))
    {
        true => ", with `#[deep(leaf = …)]` if it asks for one",
        false => "",
    };
    format!("put {}{leaf}{caution}", named.join(", "))
}

fn remedy(
    analysis: &Analysis,
    finding: &Finding,
    left: &[DefinitionId],
    limits: &Limits,
) -> String {
    let mut obstacles: BTreeSet<Obstacle> = BTreeSet::new();
    let mut barred: Vec<Repair> = super::loops::candidates(analysis, finding);
    for &id in left {
        match guards::candidate(analysis, id) {
            Ok(repair) => barred.push(repair),
            Err(obstacle) => drop(obstacles.insert(obstacle)),
        }
    }
    for repair in &barred {
        if let Some(reason) = limits.refused.get(&repair.key(analysis)) {
            let instead: &str = match repair.change {
                Change::Derive(_) => WRAP,
                Change::Attribute(_) => "run the outermost call in `tailwise::grow(|| …)`",
            };
            return format!("{} {reason}; {instead}", repair.describe(analysis));
        }
    }
    if let Some(repair) = barred.first() {
        let edit: String = repair.describe(analysis);
        return format!(
            "pass `--breaking` to put {edit}, which can break the crate's users, or {WRAP}"
        );
    }
    let is_function =
        |id: &DefinitionId| matches!(analysis.definitions[*id].role, Role::Function(_));
    let is_drop: bool = finding
        .worst()
        .steps
        .iter()
        .all(|(member, _)| member.is_drop);
    match obstacles.first() {
        Some(Obstacle::StackCannotGrow) if left.iter().any(is_function) => {
            "the stack cannot grow in this build: make the calls direct, within one function, \
             `impl` or inline `mod`, and put `#[tailwise::cps]` on that"
        }
        Some(Obstacle::StackCannotGrow) => {
            "the stack cannot grow in this build: write this by hand with a loop or with \
             `#[tailwise::cps]`, or limit the depth and accept the cycle"
        }
        Some(Obstacle::ConstFunction) => {
            "a `const fn` cannot grow the stack: make the calls tail calls for \
             `#[tailwise::tailrec]`, or remove `const` for `#[tailwise::deep]`"
        }
        Some(Obstacle::TracksCaller) => "remove `#[track_caller]` and put `#[tailwise::deep]` there",
        Some(Obstacle::OwnDestructor) => {
            return format!("if its `Drop` unlinks it in a loop, accept the cycle; else {WRAP}");
        }
        Some(Obstacle::OtherDerive) => {
            return format!("make the recursive field a `tailwise::Deep<T>`, or {WRAP}");
        }
        Some(Obstacle::Closure) if is_drop => "capture the inner value in a `tailwise::Deep<T>`",
        Some(Obstacle::Closure) => "run the closure's body in `tailwise::grow(|| …)`",
        Some(Obstacle::NotEditable) | None => {
            "a macro or a build script writes this code: have it write `#[tailwise::deep]` or a \
             `deep::` derive, or run the outermost call in `tailwise::grow(|| …)` and accept the cycle"
        }
    }
    .to_owned()
}
