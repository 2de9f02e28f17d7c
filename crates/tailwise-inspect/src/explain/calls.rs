//! The label of each recursive call.

use std::ops::Range;

use tailwise_syntax::analysis::{Held, HeldKind, Pending, Position, macros};
use tailwise_syntax::held_refusal::{HeldRefusal, Problem};

use crate::inspect::attribute::Attribute;
use crate::inspect::fitting::{Fitting, Refusal, Verdict};
use crate::inspect::recursion::{Group, Located, Recursive, Site};

pub(super) struct Mark {
    pub bytes: Range<usize>,
    pub label: String,
    /// Whether nothing is pending, not even a destructor.
    pub is_tail: bool,
}

pub(super) fn marks(group: &Group, fitting: &Fitting<'_>) -> Vec<Mark> {
    let verdict: Option<&Verdict> = fitting.verdict(group, Attribute::Tailrec);
    let refusals: &[Refusal] = verdict
        .and_then(|it| it.as_ref().err())
        .map_or(&[], Vec::as_slice);
    // Only a copy that has a loop's attribute on is asked about destructors.
    let is_proven: bool =
        fitting.unchecked.is_none() && fitting.cheapest(group).is_some_and(|(it, _)| it.is_loop());
    let mark = |member: &Recursive, site: &Site| -> Mark {
        let held: Vec<&Held> = site
            .call
            .held
            .iter()
            .filter_map(|&index| member.analysis.held.get(index))
            .collect();
        let dropped: Option<String> = (refusals
            .iter()
            .find_map(|refusal| held_in(refusal, member, site, &held)))
        .or_else(|| {
            held.iter()
                .filter(|_| !is_proven)
                .find_map(|held| evidently_dropped(held))
        });
        let may_hold: bool = !is_proven
            && held
                .iter()
                .any(|it| matches!(it.kind, HeldKind::Let | HeldKind::Temporary(_)));
        let label: String = match (&site.call.position, &dropped) {
            (Position::Pending(pending), _)
                if site.call.within.repeated && *pending != Pending::Loop =>
            {
                format!("{}: {pending}, in a loop", heading(pending))
            }
            (Position::Pending(pending), _) => format!("{}: {pending}", heading(pending)),
            (Position::Tail, Some(label)) => label.clone(),
            (Position::Tail, None) if may_hold => {
                "tail call, unless a local has a destructor to run".to_owned()
            }
            (Position::Tail, None) => "tail call".to_owned(),
        };
        Mark {
            bytes: site.bytes(),
            label: if site.is_certain {
                label
            } else {
                format!("{label} (if the type leads back here)")
            },
            is_tail: site.is_tail() && dropped.is_none(),
        }
    };
    let members = group.members.iter();
    members
        .flat_map(|member| member.sites.iter().map(|site| mark(member, site)))
        .collect()
}

fn heading(pending: &Pending) -> &'static str {
    match pending {
        Pending::Operator(_) => "pending operator",
        Pending::Constructor(_) => "pending constructor",
        Pending::Argument(_) | Pending::SecondCall => "pending call",
        Pending::Statements => "pending statements",
        Pending::Branch => "pending branch",
        Pending::Loop => "pending loop",
        Pending::Closure | Pending::Value => "pending closure",
        Pending::Macro(_) => "pending macro",
        Pending::Future => "pending future",
    }
}

fn destructor(held: &str) -> String {
    format!("pending destructor: {held} is dropped after it returns")
}

/// The label for what `#[tailrec]` says is still held, if its error is about this call.
fn held_in(refusal: &Refusal, member: &Recursive, site: &Site, held: &[&Held]) -> Option<String> {
    let HeldRefusal {
        value,
        variable,
        problem,
    } = refusal.held.as_ref()?;
    let is_at = |site: &Site| refusal.at.is_some_and(|at| site.bytes().contains(&at));
    let is_meant = |held: &&Held| {
        refusal
            .at
            .is_some_and(|at| held.span.byte_range().contains(&at))
            || (held.name.as_ref().zip(variable.as_ref())).is_some_and(|(own, name)| own == name)
    };
    let applies: bool = if member.sites.iter().any(is_at) {
        is_at(site)
    } else {
        held.iter().any(is_meant)
    };
    applies.then(|| match problem {
        Problem::Destructor => destructor(value),
        Problem::Exposed | Problem::PointedInto | Problem::Lent => {
            format!("pending borrow: {value} has to stay where it is until it returns")
        }
    })
}

/// A value that is bound and never read is there for its destructor.
fn evidently_dropped(held: &Held) -> Option<String> {
    match (&held.kind, &held.name) {
        (HeldKind::Let, Some(name)) if !held.read => Some(destructor(&format!("`{name}`"))),
        (HeldKind::Macro(invocation, None), _) if !macros::is_logging(invocation) => {
            Some(destructor(&format!(
                "whatever `{}!` declares",
                macros::name(invocation)
            )))
        }
        _ => None,
    }
}
