//! Counts the loops that nest: a step in each, and a scope around them, as `bounds/data/chains.rs` proves it.
//!
//! The steps in one scope add up. So there is one wherever a loop that does not nest leads to one that does, or else the
//! operators of all items of a list would count as one chain.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use tailwise_program::components::reached;
use tailwise_program::source::{ItemId, Kind, Spot};

use super::edit::{Change, Edit, State};
use super::functions::{Caller, Callers, Functions};
use super::inlets::Loop;
use crate::repair::{Network, Vertex};

/// The function that the loop is written in, and the edits that step the count there.
pub fn steps(
    functions: &Functions<'_>,
    own: &Loop<'_>,
    state: impl Fn(ItemId) -> Option<State>,
) -> Option<Vec<Edit>> {
    let spots: Vec<(ItemId, Spot)> = own
        .written
        .assignments
        .iter()
        .map(|it| functions.at(it, Kind::Function))
        .collect::<Option<_>>()?;
    let (item, state): (ItemId, State) = (spots.first()?.0, state(spots[0].0)?);
    let each: Option<BTreeSet<(usize, bool)>> =
        spots.iter().map(|it| it.1.end_of_assignment()).collect();
    let round: Option<BTreeSet<(usize, bool)>> =
        spots.iter().map(|it| it.1.end_of_round()).collect();
    let round = round.filter(|it| it.len() == 1 && own.written.nests_each_round);
    let ends: BTreeSet<(usize, bool)> =
        each.clone().filter(|it| it.len() == 1).or(round).or(each)?;
    Some(
        ends.into_iter()
            .map(|(byte, is_closed)| Edit {
                item,
                change: Change::Step(state.clone(), byte, !is_closed),
            })
            .collect(),
    )
}

/// The fewest functions that put all of `loops` in scopes, nearest to them, and all functions from those down to the loops.
pub fn around(
    functions: &Functions<'_>,
    loops: &[&Loop<'_>],
    can_open: impl Fn(ItemId) -> bool,
) -> Option<(BTreeSet<ItemId>, BTreeSet<ItemId>)> {
    let mut lines: BTreeMap<ItemId, BTreeSet<u32>> = BTreeMap::new();
    for assignment in loops.iter().flat_map(|it| &it.written.assignments) {
        lines
            .entry(functions.at(assignment, Kind::Function)?.0)
            .or_default()
            .insert(assignment.line);
    }
    let takes_tree = |function: ItemId| {
        let parameters = functions
            .code(function)
            .into_iter()
            .flat_map(|it| &it.locals[1..=it.parameters]);
        parameters
            .flat_map(|it| it.of_type.flatten())
            .any(|part| loops.iter().any(|it| it.subjects.contains(part.name())))
    };
    let can_open = |it: ItemId| {
        can_open(it) && functions.can_split(it) && !functions.item(it).is_async && !takes_tree(it)
    };
    let region: BTreeMap<ItemId, Callers> = functions
        .above(lines.keys().copied())
        .into_iter()
        .map(|it| (it, functions.callers(it)))
        .collect();
    let is_item_of_list = |it: &Caller| {
        it.is_in_closure
            || functions.repeats(
                it.function,
                it.byte,
                lines.get(&it.function).unwrap_or(&BTreeSet::new()),
            )
    };
    let is_start =
        |it: &ItemId| region[it].has_others || region[it].named.iter().any(is_item_of_list);
    let callers = |it: ItemId| region[&it].named.iter().map(|it| it.function);
    let up_to = |stops: &dyn Fn(ItemId) -> bool| -> FxHashSet<ItemId> {
        reached(lines.keys().copied(), |it| {
            callers(it).filter(move |_| !stops(it))
        })
    };
    let lowest: FxHashSet<ItemId> = up_to(&can_open);
    (!lowest.iter().any(|&it| !can_open(it) && is_start(&it))).then_some(())?;

    let mut network: Network = Network::new();
    let vertices: BTreeMap<ItemId, Vertex> = region
        .keys()
        .map(|&it| (it, network.add(can_open(it).then_some(1))))
        .collect();
    for (&function, &vertex) in &vertices {
        callers(function).for_each(|it| network.link(vertex, vertices[&it]));
        if lowest.contains(&function) && can_open(function) {
            network.start_at(vertex);
        }
        if is_start(&function) {
            network.end_at(vertex);
        }
    }
    let is_cut = network.cut();
    let scopes: BTreeSet<ItemId> = vertices
        .iter()
        .filter(|it| is_cut(*it.1))
        .map(|it| *it.0)
        .collect();
    let below: BTreeSet<ItemId> = up_to(&|it| scopes.contains(&it)).into_iter().collect();
    Some((scopes, below))
}
