//! Gives each inlet the first carrier that fits and has not failed, and joins those that can share a count.

use std::collections::{BTreeMap, BTreeSet};

use tailwise_analysis::graph::DefinitionId;
use tailwise_program::source::ItemId;

use super::edit::{Carrier, Change, Edit, Part, Patch};
use super::exits::Exits;
use super::functions::Functions;
use super::inlets::Inlet;
use super::judge::Fault;
use super::places::Place;

pub struct Planner<'a> {
    pub functions: &'a Functions<'a>,
    pub inlets: &'a [Inlet<'a>],
    pub exits: &'a Exits,
    mends: bool,
    /// By an inlet's position, why each carrier has failed.
    pub refused: BTreeMap<(usize, Carrier), String>,
    /// The functions in which a step of a field does not compile.
    pub unfit: BTreeSet<ItemId>,
}

/// The inlets that a carrier does not fit, and why.
pub type Refusal = (Vec<usize>, String);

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

    /// The members that would stay unbounded if each function with an exit had a count.
    pub fn beyond_help(&self, inlet: &Inlet<'a>) -> BTreeSet<DefinitionId> {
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
}
