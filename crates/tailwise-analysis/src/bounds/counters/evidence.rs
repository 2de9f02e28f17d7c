//! The name and the lines by which a person can verify a counter.

use std::collections::BTreeSet;

use tailwise_program::model::mir::Place;

use super::extremes::Extreme;
use super::machine::Machine;
use super::measure::{Counter, Progress};
use super::seeds::Seed;
use super::state::Test;
use super::traces::{Home, Start, Step};
use crate::bounds::code::{Part, Point, parts};
use crate::bounds::{Method, Proof, Role};

impl<'a> Counter<'a> {
    pub(super) fn describe(
        &self,
        counted: &[&Progress<'_, 'a>],
        test: Test<'a>,
        extremes: &[&Extreme<'a>],
    ) -> Proof {
        let machine: &Machine<'a> = &self.machine;
        let extremes = || extremes.iter();
        let tested_in = counted
            .iter()
            .flat_map(|it| it.passings)
            .map(|it| it.point.function)
            .chain([test.point.function]);
        let mut setters: BTreeSet<String> = tested_in
            .filter_map(|it| machine.log.setters.get(it))
            .flatten()
            .cloned()
            .collect();
        setters.extend(extremes().flat_map(|it| it.setters.iter().cloned()));
        let step: Point<'a> = counted[0].passings[0].point;
        let near =
            |it: &&Point<'a>| it.function == step.function || it.function == test.point.function;
        let earliest = machine
            .log
            .steps
            .iter()
            .filter(near)
            .min_by_key(|it| (it.function, it.function.order(it.block)));
        let points = [
            (Role::Tests, test.point),
            (Role::Steps, earliest.copied().unwrap_or(step)),
        ];
        let points = points
            .into_iter()
            .chain(extremes().filter_map(|it| Some((Role::Sets, it.set_at?))));
        Proof {
            method: Method::Counter,
            subject: self.name(),
            factors: Vec::new(),
            evidence: points
                .filter_map(|(role, it)| Some((role, self.line(it)?)))
                .collect(),
            setters,
            edges: Vec::new(),
        }
    }

    fn name(&self) -> String {
        let Seed {
            function, trace, ..
        } = &self.machine.seed;
        let name: Option<&str> = match (&self.machine.home, &trace.start) {
            (&Home::Field(layout, key), _) => self
                .machine
                .functions
                .field(layout, key)
                .map(|it| &*it.name),
            (_, Start::Static(path)) => path.rsplit("::").next(),
            (_, Start::Parameter(local)) => {
                // A closure's variables are the fields of its first parameter.
                let fields = || {
                    trace.steps.iter().filter_map(|it| {
                        if let Step::Field(key, _) = it {
                            Some(*key)
                        } else {
                            None
                        }
                    })
                };
                let is_meant = |place: &Place| {
                    let own = parts(function.code(), place).filter_map(Part::key);
                    place.local == *local && own.zip(fields()).all(|it| it.0 == it.1)
                };
                function
                    .code()
                    .variables
                    .iter()
                    .find(|it| is_meant(&it.place))
                    .map(|it| &*it.name)
            }
        };
        name.unwrap_or("_").to_owned()
    }
}
