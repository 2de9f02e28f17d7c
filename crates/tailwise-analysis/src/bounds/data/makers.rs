//! All the places in the selected packages that make the values of a family deep, for a repair to go to.
//!
//! A height that has no end hides each later loop. So this is a run of its own, in which loops add nothing.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use tailwise_program::components::reached;
use tailwise_program::model::types::{Shape, Type};

use super::chains;
use super::depth::Found;
use super::family::Holding;
use super::summaries::Summaries;
use crate::bounds::code::{Function, Point};
use crate::bounds::{Growth, Hole, Makers, NestingLoop, Prover};

/// std's types that hold at most one value.
const SINGLES: [&str; 5] = ["Box", "Rc", "Arc", "Option", "Result"];

pub fn of<'a>(holding: Holding<'a>, subject: &str, prover: &Prover<'a>) -> Option<Makers> {
    let functions = holding.functions;
    let mut summaries: Summaries<'a> = Summaries::new(holding);
    summaries.lists_loops = true;
    let Found {
        causes,
        is_complete,
        ..
    } = summaries.search(prover);
    is_complete.then_some(())?;
    let mut makers: Makers = Makers::default();
    let places = causes
        .iter()
        .filter(|it| it.0 <= Growth::Recursion)
        .filter_map(|it| it.1);
    makers
        .nodes
        .extend(places.filter_map(|it| it.function.node));
    for (&function, known) in &summaries.known {
        for (&head, locals) in &known.loops.growing {
            makers.nodes.extend(function.node);
            if functions.units[function.body.unit].is_selected {
                makers
                    .loops
                    .extend(nesting_loop(prover, subject, function, head, locals));
            }
        }
    }
    Some(makers)
}

/// The hole that tells most, with the makers of all. A walk can descend into several types.
pub fn joined(holes: Vec<Hole>) -> Option<Hole> {
    let (mut all, mut first): (Option<Makers>, Option<(Growth, Hole)>) =
        (Some(Makers::default()), None);
    for hole in holes {
        let Hole::Nested { growth, makers, .. } = &hole else {
            continue;
        };
        all = all.zip(makers.as_ref()).map(|(mut all, own)| {
            all.nodes.extend(&own.nodes);
            all
        });
        if first.as_ref().is_none_or(|it| *growth < it.0) {
            first = Some((*growth, hole));
        }
    }
    let mut hole: Hole = first?.1;
    if let (Hole::Nested { makers, .. }, Some(all)) = (&mut hole, all) {
        *makers = Some(Rc::new(all));
    }
    Some(hole)
}

/// The loop at `head`, in which these locals get higher.
fn nesting_loop(
    prover: &Prover<'_>,
    subject: &str,
    function: &Function,
    head: usize,
    locals: &BTreeSet<usize>,
) -> Option<NestingLoop> {
    let code = function.code();
    let next = |block: usize| {
        code.blocks[block]
            .terminator
            .usual_successors()
            .iter()
            .copied()
    };
    let onward = |block: usize| next(block).filter(|&it| function.order(it) > function.order(head));
    let is_inside = |block: usize| {
        reached([block], onward)
            .iter()
            .any(|&it| next(it).any(|it| it == head))
    };
    let variables = || {
        code.variables
            .iter()
            .filter(|it| it.place.as_local().is_some_and(|it| locals.contains(&it)))
    };
    let assignments =
        variables().flat_map(|it| function.definitions(it.place.local).map(|it| it.0));
    let body: FxHashSet<usize> = reached([head], onward);
    let assignments: Vec<Point<'_>> = assignments
        .filter(|it| body.contains(&it.block) && is_inside(it.block))
        .collect();
    let is_plain = |block: &usize| assignments.iter().all(|it| it.block != *block);
    let unassigned: FxHashSet<usize> = reached([head], |it| onward(it).filter(is_plain));
    let is_collection = |it: &Type| match it {
        Type::Built(shape, _) => *shape != Shape::Tuple,
        _ => it.is_in_std() && !it.arguments().is_empty() && !SINGLES.contains(&it.name()),
    };
    // What a loop keeps in a collection is a stack of open nodes, and its rounds are not their depth.
    let is_chain: bool = variables().all(|it| {
        !function
            .local_type(it.place.local)
            .flatten()
            .into_iter()
            .any(is_collection)
            && function
                .definitions(it.place.local)
                .any(|it| assignments.contains(&it.0))
    });
    let lines = assignments
        .iter()
        .filter(|_| is_chain)
        .filter_map(|&it| prover.functions.line(it));
    Some(NestingLoop {
        node: function.node?,
        subject: subject.to_owned(),
        at: prover.functions.line(
            assignments
                .first()
                .copied()
                .unwrap_or(function.end_of(head)),
        )?,
        assignments: lines.collect(),
        is_counted: body
            .iter()
            .any(|&it| is_inside(it) && chains::tested_step(function.end_of(it)).is_some()),
        nests_each_round: !unassigned.iter().any(|&it| next(it).any(|it| it == head)),
    })
}
