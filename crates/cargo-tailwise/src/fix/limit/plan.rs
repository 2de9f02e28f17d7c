//! Gives each inlet the first carrier that fits and has not failed, and joins those that can share a count.

use std::collections::{BTreeMap, BTreeSet};

use tailwise_analysis::cycles::Finding;
use tailwise_analysis::graph::{DefinitionId, Role};
use tailwise_program::model::types::Type;
use tailwise_program::source::{ItemId, Std};

use super::edit::{Carried, Carrier, Change, Counts, Edit, Part, Patch, Promise, State};
use super::exits::Exits;
use super::functions::Functions;
use super::inlets::{Inlet, Loop};
use super::judge::Fault;
use super::places::{Cycle, Place};
use super::states::{self, Access};
use super::{existing, parameters, scopes};
use crate::fix::runtime;
use crate::repair;

/// Up to so many calls are counted in place of fewer functions, since the leaves of a tree pass none of them.
const MAX_WRAPPED_CALLS: usize = 8;

pub struct Planner<'a> {
    functions: &'a Functions<'a>,
    inlets: &'a [Inlet<'a>],
    exits: &'a Exits,
    mends: bool,
    /// By an inlet's position, why each carrier has failed.
    refused: BTreeMap<(usize, Carrier), String>,
    /// The functions in which a step of a field does not compile.
    unfit: BTreeSet<ItemId>,
}

/// The inlets that a carrier does not fit, and why.
type Refusal = (Vec<usize>, String);

impl<'a> Planner<'a> {
    pub fn new(
        functions: &'a Functions<'a>,
        inlets: &'a [Inlet<'a>],
        exits: &'a Exits,
        mends: bool,
    ) -> Self {
        Self {
            functions,
            inlets,
            exits,
            mends,
            refused: BTreeMap::new(),
            unfit: BTreeSet::new(),
        }
    }

    pub fn plan(&mut self) -> Patch {
        loop {
            match self.attempt() {
                Ok(parts) => {
                    return Patch {
                        parts,
                        ..Patch::default()
                    };
                }
                Err((carrier, (inlets, reason))) => self
                    .refused
                    .extend(inlets.into_iter().map(|it| ((it, carrier), reason.clone()))),
            }
        }
    }

    pub fn refuse(
        &mut self,
        patch: &Patch,
        Fault {
            part,
            inlet,
            function,
            reason,
        }: Fault,
    ) {
        let part: &Part = &patch.parts[part];
        let is_movable = |it: &Edit| {
            Some(it.item) == function && matches!(it.change, Change::Split(..) | Change::Wrap(..))
        };
        match function.filter(|_| part.edits.iter().any(is_movable)) {
            Some(function) => _ = self.unfit.insert(function),
            None => {
                let inlets = part
                    .promises
                    .iter()
                    .map(|it| it.0)
                    .filter(|&it| inlet.is_none_or(|own| own == it));
                self.refused.extend(
                    inlets.map(|it| ((it, part.carrier), format!("it has tried {reason}"))),
                );
            }
        }
    }

    /// For each inlet that `patch` leaves open and that has no remark of its own, the cause and the way out.
    pub fn left(&self, patch: &Patch) -> Vec<String> {
        let analysis = self.functions.analysis;
        let reason = |(position, inlet): (usize, &Inlet<'a>)| -> Option<String> {
            let is_done: bool = patch
                .parts
                .iter()
                .flat_map(|it| &it.promises)
                .any(|it| it.0 == position);
            let reason: String = if let Some(&id) = self
                .beyond_help(inlet)
                .iter()
                .min_by_key(|&&it| !matches!(analysis.definitions[it].role, Role::Function(_)))
            {
                self.need_of(id)
            } else {
                let reasons = self
                    .refused
                    .iter()
                    .filter(|it| it.0.0 == position)
                    .map(|it| it.1.as_str());
                (!is_done).then(|| Vec::from_iter(reasons).join("; "))?
            };
            Some(format!(
                "{} gets no limit{}: {reason}",
                inlet.describe(analysis),
                if is_done { " on one way round" } else { "" }
            ))
        };
        self.inlets
            .iter()
            .enumerate()
            .filter(|it| it.1.remark(analysis).is_none())
            .filter_map(reason)
            .collect()
    }

    fn need_of(&self, id: DefinitionId) -> String {
        let definition = &self.functions.analysis.definitions[id];
        let name: &str = &definition.name;
        let Some((function, code)) = definition
            .item()
            .and_then(|it| Some((it, self.functions.code(it)?)))
            .filter(|_| !definition.is_closure())
        else {
            return format!("`{name}` is no function that could return an error; make it one");
        };
        let result: &Type = &code.locals[0].of_type;
        match result
            .flatten()
            .into_iter()
            .take(2)
            .find(|it| it.is_in_std() && it.name() == "Result")
        {
            _ if !self.functions.is_editable(function) => {
                format!("`{name}` is generated, or in a file that `fix` may not edit")
            }
            Some(own) => format!(
                "no error fits `{name}`; pass `--error` with a value of `{}`",
                own.arguments().last().unwrap_or(own)
            ),
            None => format!(
                "`{name}` returns `{result}`, so it cannot fail; have it return a `Result` or an `Option`"
            ),
        }
    }

    /// The members that would stay unbounded if each function with an exit had a count.
    fn beyond_help(&self, inlet: &Inlet<'a>) -> BTreeSet<DefinitionId> {
        let functions = inlet.functions(self.functions.analysis).into_iter();
        let able: BTreeSet<Place> = functions
            .filter(|&it| self.exits.of(it).is_some())
            .map(Place::Function)
            .collect();
        match inlet {
            Inlet::Cycle(finding) => self.cycle(finding, &BTreeSet::new()).left_by(&able),
            Inlet::Loop(own) => own
                .definitions
                .iter()
                .copied()
                .filter(|&it| {
                    able.is_empty() || self.functions.analysis.definitions[it].is_closure()
                })
                .collect(),
        }
    }

    fn carrier(&self, position: usize) -> Option<Carrier> {
        let inlet: &Inlet<'a> = &self.inlets[position];
        let all: &[Carrier] = match inlet {
            _ if inlet.obstacle(self.functions.analysis).is_some() => &[],
            _ if inlet.skipping_call().is_some() => &[Carrier::Existing][..self.mends.into()],
            _ if self.beyond_help(inlet) == *inlet.definitions() => &[],
            Inlet::Cycle(_) => &[Carrier::Field, Carrier::Parameter, Carrier::ThreadLocal],
            Inlet::Loop(_) => &[Carrier::Field, Carrier::Parameter],
        };
        all.iter()
            .copied()
            .find(|&it| !self.refused.contains_key(&(position, it)))
    }

    fn attempt(&self) -> Result<Vec<Part>, (Carrier, Refusal)> {
        let mut groups: BTreeMap<(Carrier, Option<ItemId>), Vec<usize>> = BTreeMap::new();
        for position in 0..self.inlets.len() {
            let Some(carrier) = self.carrier(position) else {
                continue;
            };
            let no_state = || {
                (
                    carrier,
                    (
                        vec![position],
                        "its functions share no private state".to_owned(),
                    ),
                )
            };
            let state: Option<ItemId> = (carrier == Carrier::Field)
                .then(|| self.state(position).ok_or_else(no_state))
                .transpose()?;
            groups.entry((carrier, state)).or_default().push(position);
        }
        let mut parts: Vec<Part> = Vec::new();
        for ((carrier, state), inlets) in groups {
            let made: Result<Vec<Part>, Refusal> = match (carrier, state) {
                (_, Some(state)) => self.in_field(state, &inlets).map(|it| vec![it]),
                (Carrier::Parameter, _) => self.in_parameters(&inlets),
                (Carrier::Existing, _) => inlets.iter().map(|&it| self.in_existing(it)).collect(),
                _ => self.in_thread_local(&inlets).map(|it| vec![it]),
            };
            parts.extend(made.map_err(|it| (carrier, it))?);
        }
        Ok(parts)
    }

    /// The struct that the most functions of an inlet have.
    fn state(&self, position: usize) -> Option<ItemId> {
        let mut shares: BTreeMap<ItemId, (usize, usize)> = BTreeMap::new();
        for function in self.inlets[position].functions(self.functions.analysis) {
            for (state, access) in states::of(self.functions, function) {
                let share: &mut (usize, usize) = shares.entry(state).or_default();
                *share = (share.0 + 1, share.1 + usize::from(access.is_direct));
            }
        }
        shares.into_iter().max_by_key(|it| it.1).map(|it| it.0)
    }

    fn in_field(&self, state: ItemId, inlets: &[usize]) -> Result<Part, Refusal> {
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
    fn in_parameters(&self, inlets: &[usize]) -> Result<Vec<Part>, Refusal> {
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

    fn in_thread_local(&self, inlets: &[usize]) -> Result<Part, Refusal> {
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

    fn in_existing(&self, position: usize) -> Result<Part, Refusal> {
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

    fn cycle<'s>(&'s self, finding: &'s Finding, counted: &BTreeSet<Place>) -> Cycle<'s> {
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
