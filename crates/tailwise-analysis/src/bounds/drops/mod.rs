//! Bounds by a `Drop` that unlinks in a loop.
//!
//! ```text
//! while let Some(mut node) = link { link = node.next.take(); }       `node` drops with `next: None`
//! ```
//!
//! Each function of a drop cycle is run on a value of which nothing is known, along every path. It is
//! *safe* if no path nests more than a few drops. One that is not safe is run as a part of each of its
//! callers instead, which may know more: the list's `Drop`, for the drop of a node.
//!
//! - `memory`: what is known of the values on one path.
//! - `paths`, `calls`, `glue`: what statements, calls and drops do to that.

mod calls;
mod glue;
mod memory;
mod paths;

use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;

use super::code::{Function, Functions, Indirection, pointee};
use super::data::{Family, Holding};
use super::hops::{self, Hop};
use super::{Cut, Method, Proof, Prover, Role};
use paths::Paths;

/// With more functions than this that are not safe, a node is dropped in too many ways.
const MAX_UNSAFE: usize = 24;

pub(super) fn measure<'a>(prover: &Prover<'a>, family: &Family, hops: &[Hop]) -> Option<Cut> {
    let functions: &'a Functions<'a> = prover.functions;
    let &Family::Type(id) = family else {
        return None;
    };
    let counted: FxHashSet<Hop> = hops
        .iter()
        .copied()
        .filter(|it| functions.dropped_by(it.to) == Some(id))
        .collect();
    (!counted.is_empty()).then_some(())?;
    let members: BTreeSet<NodeIndex> = hops::sources(hops)
        .into_iter()
        .map(|it| functions.original(it))
        .collect();
    let with_callers = |nodes: &BTreeSet<NodeIndex>| -> BTreeSet<NodeIndex> {
        nodes
            .iter()
            .flat_map(|&it| functions.callers(it).0)
            .chain(nodes.iter().copied())
            .collect()
    };
    let holding: Holding<'a> = prover.data.holding(family.clone());
    let is_unlinker = |it: &&Function| {
        is_destructor(it) && holding.names_holder(pointee(it.local_type(1)), &it.crate_name)
    };
    let near: BTreeSet<NodeIndex> = with_callers(&with_callers(&members));
    let unlinker: &Function = members
        .iter()
        .chain(&near)
        .filter(|&&it| functions.dropped_by(it).is_some())
        .flat_map(|&it| functions.destructors(it).to_vec())
        .flat_map(|it| functions.of(it))
        .find(is_unlinker)?;

    let mut paths: Paths<'_, 'a> = Paths::new(&holding, members.iter().copied().collect());
    let mut unsafe_ones: FxHashSet<NodeIndex> = FxHashSet::default();
    let mut pending: BTreeSet<NodeIndex> = members;
    let mut deepest: u64 = 0;
    while let Some(node) = pending.pop_first() {
        // Glue is run by its type, which tells nothing of a trait object or of a field that holds no node.
        if let Some(dropped) = functions.dropped_by(node) {
            let is_plain = |it: &Hop| it.from != node || it.indirection == Indirection::None;
            (holding.is_holder(dropped) && hops.iter().all(is_plain)).then_some(())?;
        }
        if let Some(levels) = paths.deepest_from(node) {
            deepest = deepest.max(levels);
            continue;
        }
        let (callers, entry) = functions.callers(node);
        unsafe_ones.insert(node);
        (entry.is_none() && unsafe_ones.len() <= MAX_UNSAFE).then_some(())?;
        paths.followed.insert(node);
        pending.extend(callers.into_iter().filter(|it| !unsafe_ones.contains(it)));
    }
    let line = unlinker
        .statements()
        .next()
        .map_or(unlinker.end_of(0), |it| it.0);
    Some(Cut {
        hops: counted,
        proof: Proof {
            method: Method::Unlinking,
            subject: functions.layouts[id].name().to_owned(),
            // A panic can start it all once more. A second one ends the program.
            factors: vec![2 * deepest.max(1)],
            evidence: Vec::from_iter(functions.line(line).map(|it| (Role::Unlinks, it))),
            setters: BTreeSet::new(),
            edges: Vec::new(),
        },
        hole: None,
    })
}

/// Whether the family's type has a `Drop` of its own among the functions of a cycle.
pub(super) fn has_destructor(functions: &Functions<'_>, family: &Family, hops: &[Hop]) -> bool {
    let is_own = |it: &Function| {
        is_destructor(it)
            && Family::named_by(functions.layouts, pointee(it.local_type(1)), &it.crate_name)
                .contains(family)
    };
    hops.iter().flat_map(|it| functions.of(it.to)).any(is_own)
}

fn is_destructor(function: &Function) -> bool {
    function.body.in_impl.is_some()
        && function.body.names == ["drop"]
        && function.code().parameters == 1
}
