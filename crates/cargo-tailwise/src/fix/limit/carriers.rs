//! The edits that keep a count in a field, a parameter or a thread-local.

use std::collections::{BTreeMap, BTreeSet};

use tailwise_analysis::cycles::Finding;
use tailwise_program::source::{ItemId, Std};

use super::edit::{Carried, Carrier, Change, Counts, Edit, Part, Promise, State};
use super::inlets::{Inlet, Loop};
use super::places::{Cycle, Place};
use super::plan::{Planner, Refusal};
use super::states::{self, Access};
use super::{existing, parameters, scopes};
use crate::fix::runtime;
use crate::repair;

/// Up to so many calls are counted in place of fewer functions, since the leaves of a tree pass none of them.
const MAX_WRAPPED_CALLS: usize = 8;

impl<'a> Planner<'a> {
    /// The struct that the most functions of an inlet have.
    pub(super) fn state(&self, position: usize) -> Option<ItemId> {
        let mut shares: BTreeMap<ItemId, (usize, usize)> = BTreeMap::new();
        for function in self.inlets[position].functions(self.functions.analysis) {
            for (state, access) in states::of(self.functions, function) {
                let share: &mut (usize, usize) = shares.entry(state).or_default();
                *share = (share.0 + 1, share.1 + usize::from(access.is_direct));
            }
        }
        shares.into_iter().max_by_key(|it| it.1).map(|it| it.0)
    }

    pub(super) fn in_field(&self, state: ItemId, inlets: &[usize]) -> Result<Part, Refusal> {
        let access = |function: ItemId| states::of(self.functions, function).remove(&state);
        let (mut part, _) = self.in_struct(Carrier::Field, inlets, &access)?;
        let has =
            |is_wanted: fn(&Change) -> bool| part.edits.iter().any(|it| is_wanted(&it.change));
        let counts: Counts = Counts {
            depth: has(|it| {
                matches!(
                    it,
                    Change::Wrap(..) | Change::Split(_, Counts { depth: true, .. })
                )
            }),
            chain: has(|it| matches!(it, Change::Step(..))),
        };
        part.edits.insert(
            0,
            Edit {
                item: state,
                change: Change::Fields(counts),
            },
        );
        Ok(part)
    }

    /// The counts of these inlets in one struct, and the functions from each scope down to its loops.
    fn in_struct(
        &self,
        carrier: Carrier,
        inlets: &[usize],
        access: &dyn Fn(ItemId) -> Option<Access>,
    ) -> Result<(Part, BTreeSet<ItemId>), Refusal> {
        let access = |it: ItemId| access(it).filter(|_| !self.functions.item(it).is_async);
        let movable = |it: ItemId| access(it).filter(|_| !self.unfit.contains(&it));
        let mut part: Part = Part {
            carrier,
            edits: Vec::new(),
            promises: Vec::new(),
        };
        let loops: Vec<(usize, &Loop<'_>)> = self.loops(inlets).collect();
        for &(position, own) in &loops {
            let state = |it: ItemId| access(it).filter(|it| it.is_direct).map(|it| it.state);
            let refusal = || {
                (
                    vec![position],
                    "no statement in it can be followed by a step".to_owned(),
                )
            };
            part.edits
                .extend(scopes::steps(self.functions, own, state).ok_or_else(refusal)?);
            part.promises.push((position, Promise::Nothing));
        }
        let around = |loops: &[&Loop<'_>]| {
            scopes::around(self.functions, loops, |it| {
                movable(it).is_some_and(|it| it.is_direct)
            })
        };
        let (scopes, below) =
            around(&Vec::from_iter(loops.iter().map(|it| it.1))).ok_or_else(|| {
                let at_fault = loops
                    .iter()
                    .min_by_key(|it| around(&[it.1]).is_some())
                    .map(|it| it.0);
                (
                    Vec::from_iter(at_fault),
                    "the tree that it adds to comes from code that cannot pass on a count"
                        .to_owned(),
                )
            })?;

        let mut counted: BTreeSet<Place> = BTreeSet::new();
        for (position, finding) in self.cycles(inlets) {
            let members: BTreeSet<ItemId> =
                self.inlets[position].functions(self.functions.analysis);
            counted.extend(
                scopes
                    .intersection(&members)
                    .filter(|&&it| self.exits.of(it).is_some())
                    .map(|&it| Place::Function(it)),
            );
            let cycle: Cycle<'_> = self.cycle(finding, &counted);
            let cost = |place: Place| -> Option<u64> {
                let (function, access) = (place.function(), movable(place.function())?);
                let cost: u64 = self.cost(function)? + 2 * u64::from(!access.is_direct);
                match place {
                    Place::Function(_) => {
                        (access.is_kept && self.functions.can_split(function)).then_some(cost + 4)
                    }
                    Place::Call(_, byte) => {
                        self.functions.call(function, byte)?.whole?;
                        Some(
                            cost + u64::from(self.functions.repeats(
                                function,
                                byte,
                                &BTreeSet::new(),
                            )),
                        )
                    }
                }
            };
            let calls = |is_wanted: &dyn Fn(Place) -> bool| {
                let calls: BTreeSet<Place> = cycle.cover(|it| {
                    cost(it).filter(|_| matches!(it, Place::Call(..)) && is_wanted(it))
                });
                (calls.len() <= MAX_WRAPPED_CALLS).then_some(calls)
            };
            // What only borrows the state, as serde's `SeqAccess` does, is called for each element.
            let is_direct = |place: Place| access(place.function()).is_some_and(|it| it.is_direct);
            let options = [calls(&is_direct), calls(&|_| true), Some(cycle.cover(cost))];
            let places: BTreeSet<Place> = (options
                .into_iter()
                .flatten()
                .find(|it| self.is_enough(position, &cycle, it)))
            .ok_or_else(|| {
                (
                    vec![position],
                    "some way round passes no function that could step a field".to_owned(),
                )
            })?;
            part.promises
                .extend(cycle.promises(&places).into_iter().map(|it| (position, it)));
            counted.extend(places);
        }
        let edit = |place: Place| -> Option<Edit> {
            let (item, state): (ItemId, State) =
                (place.function(), access(place.function())?.state);
            let change: Change = match place {
                Place::Function(_) => Change::Split(
                    state,
                    Counts {
                        depth: counted.contains(&place),
                        chain: scopes.contains(&item),
                    },
                ),
                Place::Call(_, byte) => Change::Wrap(state, self.functions.call(item, byte)?),
            };
            Some(Edit { item, change })
        };
        let places: BTreeSet<Place> = scopes
            .iter()
            .map(|&it| Place::Function(it))
            .chain(counted.iter().copied())
            .collect();
        part.edits.extend(places.into_iter().filter_map(edit));
        Ok((part, below))
    }

    /// The loops share a struct with the cycles that they are on. Each other cycle passes a number.
    pub(super) fn in_parameters(&self, inlets: &[usize]) -> Result<Vec<Part>, Refusal> {
        let access = |_: ItemId| {
            Some(Access {
                state: State::Parameter,
                is_direct: true,
                is_kept: true,
            })
        };
        let members = |position: usize| self.inlets[position].functions(self.functions.analysis);
        let loops: Vec<usize> = self.loops(inlets).map(|it| it.0).collect();
        let (_, mut all): (Part, BTreeSet<ItemId>) =
            self.in_struct(Carrier::Parameter, &loops, &access)?;
        let (joined, apart): (Vec<_>, Vec<_>) = self
            .cycles(inlets)
            .partition(|it| !members(it.0).is_disjoint(&all));
        let mut parts: Vec<Part> = Vec::new();
        if !loops.is_empty() {
            all.extend(joined.iter().flat_map(|it| members(it.0)));
            let both: Vec<usize> = joined
                .iter()
                .map(|it| it.0)
                .chain(loops.iter().copied())
                .collect();
            let (mut part, _) = self.in_struct(Carrier::Parameter, &both, &access)?;
            part.edits.extend(
                parameters::thread(self.functions, &all, Carried::Struct, &BTreeSet::new())
                    .map_err(|it| (loops, it))?,
            );
            parts.push(part);
        }
        for (position, finding) in apart {
            let mut part: Part = self.at_starts(
                Carrier::Parameter,
                position,
                finding,
                |_| true,
                Change::Test,
            )?;
            let stepping: BTreeSet<ItemId> = part.edits.iter().map(|it| it.item).collect();
            let is_taken = |item: &ItemId| {
                parts
                    .iter()
                    .flat_map(|it| &it.edits)
                    .any(|it| it.item == *item && matches!(it.change, Change::Parameter { .. }))
            };
            if members(position).iter().any(is_taken) {
                return Err((
                    vec![position],
                    "its functions pass on another count".to_owned(),
                ));
            }
            part.edits.extend(
                parameters::thread(
                    self.functions,
                    &members(position),
                    Carried::Number,
                    &stepping,
                )
                .map_err(|it| (vec![position], it))?,
            );
            parts.push(part);
        }
        Ok(parts)
    }

    pub(super) fn in_thread_local(&self, inlets: &[usize]) -> Result<Part, Refusal> {
        let analysis = self.functions.analysis;
        // A task can move to another thread.
        let can_count = |it: ItemId| {
            !self.functions.item(it).is_async
                && !self.functions.item(it).is_const
                && repair::std_of(analysis, runtime::home(analysis, it).1) == Std::Always
        };
        let mut all: Part = Part {
            carrier: Carrier::ThreadLocal,
            edits: Vec::new(),
            promises: Vec::new(),
        };
        for (position, finding) in self.cycles(inlets) {
            let own: Part = (self.at_starts(Carrier::ThreadLocal, position, finding, can_count, Change::Enter))
                .map_err(|it| (it.0, "a thread-local needs `std`, and a function that is neither `async` nor `const`".to_owned()))?;
            let new: Vec<Edit> = own
                .edits
                .into_iter()
                .filter(|edit| all.edits.iter().all(|it| it.item != edit.item))
                .collect();
            all.edits.extend(new);
            all.promises.extend(own.promises);
        }
        Ok(all)
    }

    /// Makes the fewest functions of a cycle start with `change`.
    fn at_starts(
        &self,
        carrier: Carrier,
        position: usize,
        finding: &Finding,
        can_count: impl Fn(ItemId) -> bool,
        change: Change,
    ) -> Result<Part, Refusal> {
        let cycle: Cycle<'_> = self.cycle(finding, &BTreeSet::new());
        // Input comes in at a function that others call, so each leaf passes that.
        let cost =
            |it: ItemId| Some(self.cost(it)? + u64::from(self.functions.callers(it).has_others));
        let places: BTreeSet<Place> = cycle.cover(|it| {
            if let Place::Function(it) = it
                && can_count(it)
            {
                cost(it)
            } else {
                None
            }
        });
        match self.is_enough(position, &cycle, &places) {
            false => Err((
                vec![position],
                "some way round passes no function that could test the count".to_owned(),
            )),
            true => Ok(Part {
                carrier,
                edits: places
                    .iter()
                    .map(|it| Edit {
                        item: it.function(),
                        change: change.clone(),
                    })
                    .collect(),
                promises: cycle
                    .promises(&places)
                    .into_iter()
                    .map(|it| (position, it))
                    .collect(),
            }),
        }
    }

    pub(super) fn in_existing(&self, position: usize) -> Result<Part, Refusal> {
        let (edits, promise) = existing::mend(self.functions, self.exits, &self.inlets[position])
            .ok_or((vec![position], String::new()))?;
        Ok(Part {
            carrier: Carrier::Existing,
            edits,
            promises: vec![(position, promise)],
        })
    }

    fn cost(&self, function: ItemId) -> Option<u64> {
        self.exits
            .of(function)
            .map(|_| 1 + 16 * u64::from(self.exits.is_silent(function)))
    }

    fn is_enough(&self, position: usize, cycle: &Cycle<'_>, places: &BTreeSet<Place>) -> bool {
        cycle
            .left_by(places)
            .is_subset(&self.beyond_help(&self.inlets[position]))
    }

    pub(super) fn cycle<'s>(
        &'s self,
        finding: &'s Finding,
        counted: &BTreeSet<Place>,
    ) -> Cycle<'s> {
        Cycle {
            functions: self.functions,
            finding,
            counted: counted.clone(),
        }
    }

    fn cycles(&self, positions: &[usize]) -> impl Iterator<Item = (usize, &'a Finding)> {
        positions.iter().filter_map(|&it| {
            if let Inlet::Cycle(finding) = self.inlets[it] {
                Some((it, finding))
            } else {
                None
            }
        })
    }

    fn loops(&self, positions: &[usize]) -> impl Iterator<Item = (usize, &'a Loop<'a>)> {
        positions.iter().filter_map(|&it| {
            if let Inlet::Loop(own) = &self.inlets[it] {
                Some((it, own))
            } else {
                None
            }
        })
    }
}
