//! What is known of the values on one path: their variants, and which collections are empty.

use std::collections::BTreeMap;

use tailwise_program::model::mir::Place;
use tailwise_program::model::types::{Shape, Type};

use crate::bounds::code::{Function, Key, Part, parts};

/// Nothing is known of what lies deeper in a local.
const MAX_STEPS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Part(Key),
    /// Into a `Box`, an `Rc`, or a reference whose target has no other location.
    Inside,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// How many calls are active above its function.
    pub frame: usize,
    pub local: usize,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fact {
    /// A flag or a discriminant. A length is 0 or, for any other, 1.
    Number(u128),
    Pointer {
        to: Location,
        is_mutable: bool,
    },
    /// The discriminant at this location, which is one of these.
    Selector(Location, Vec<u128>),
    /// An `Rc` that has another owner, so that its drop does nothing.
    Shared,
}

/// The facts about a value, by the steps to their part of it.
pub type Value = Vec<(Vec<Step>, Fact)>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Memory(BTreeMap<Location, Fact>);

impl Location {
    pub fn new(frame: usize, local: usize) -> Self {
        Self {
            frame,
            local,
            steps: Vec::new(),
        }
    }

    pub fn then(&self, step: Step) -> Self {
        Self {
            steps: [&self.steps[..], &[step]].concat(),
            ..*self
        }
    }

    pub fn part(&self, key: Key) -> Self {
        self.then(Step::Part(key))
    }

    fn steps_from(&self, outer: &Self) -> Option<&[Step]> {
        ((self.frame, self.local) == (outer.frame, outer.local))
            .then(|| self.steps.strip_prefix(&outer.steps[..]))?
    }
}

pub fn single(fact: Fact) -> Value {
    vec![(Vec::new(), fact)]
}

/// A value that has `inner` at `step`.
pub fn around(step: Step, inner: Value) -> Value {
    inner
        .into_iter()
        .map(|(steps, fact)| ([&[step], &steps[..]].concat(), fact))
        .collect()
}

/// A value with this discriminant or length.
pub fn with_number(key: Key, number: u128) -> Value {
    around(Step::Part(key), single(Fact::Number(number)))
}

pub fn variant((key, discriminant): (Key, u128), payload: Value) -> Value {
    [
        with_number(Key::Discriminant, discriminant),
        around(Step::Part(key), payload),
    ]
    .concat()
}

impl Memory {
    pub fn fact(&self, location: &Location) -> Option<&Fact> {
        self.0.get(location)
    }

    pub fn read(&self, location: &Location) -> Value {
        let inside = self
            .0
            .range(location..)
            .map_while(|(at, fact)| Some((at.steps_from(location)?.to_vec(), fact.clone())));
        inside.collect()
    }

    /// The paths on which the number at `location` has each of `numbers`.
    pub fn cases(
        &self,
        location: &Location,
        numbers: impl IntoIterator<Item = u128>,
    ) -> Vec<(Self, u128)> {
        let case = |number: u128| {
            let mut memory: Self = self.clone();
            let known: &Fact = memory
                .0
                .entry(location.clone())
                .or_insert(Fact::Number(number));
            (*known == Fact::Number(number)).then_some((memory, number))
        };
        numbers.into_iter().filter_map(case).collect()
    }

    pub fn write(&mut self, location: &Location, value: Value) {
        self.0.retain(|at, _| at.steps_from(location).is_none());
        for (steps, fact) in value {
            let at: Location = Location {
                steps: [&location.steps[..], &steps].concat(),
                ..*location
            };
            match at.steps.len() <= MAX_STEPS {
                true => _ = self.0.insert(at, fact),
                false => self.lend(&single(fact)),
            }
        }
        // What was inside the old value no longer has a location.
        let is_gone = |to: &Location| {
            to.steps_from(location)
                .is_some_and(|it| it.contains(&Step::Inside))
        };
        self.0.retain(|_, fact| !matches!(fact, Fact::Pointer { to, .. } | Fact::Selector(to, _) if is_gone(to)));
    }

    /// Forgets all that can be changed through the pointers in `value`.
    pub fn lend(&mut self, value: &Value) {
        let mut pending: Value = value.clone();
        while let Some((_, fact)) = pending.pop() {
            if let Fact::Pointer {
                to,
                is_mutable: true,
            } = fact
            {
                pending.extend(self.read(&to));
                self.0.retain(|at, _| at.steps_from(&to).is_none());
            }
        }
    }

    /// Other code has run, and may have dropped the other owner of an `Rc`.
    pub fn forget_owners(&mut self) {
        self.0.retain(|_, fact| *fact != Fact::Shared);
    }

    /// Where the pointer at `location` leads.
    pub fn behind(&self, location: &Location) -> Location {
        match self.fact(location) {
            Some(Fact::Pointer { to, .. }) => to.clone(),
            _ => location.then(Step::Inside),
        }
    }

    /// A place in an array, or behind a raw pointer that is not known, has no location.
    pub fn locate(&mut self, frame: usize, function: &Function, place: &Place) -> Option<Location> {
        let mut location: Location = Location::new(frame, place.local);
        for part in parts(function.code(), place) {
            location = match part {
                Part::Field(_, key) => location.part(key),
                Part::Deref(Type::Built(Shape::Pointer | Shape::MutPointer, _))
                    if self.fact(&location).is_none() =>
                {
                    return None;
                }
                Part::Deref(_) => self.behind(&location),
                Part::Element => return None,
            };
        }
        if location.steps.len() > MAX_STEPS {
            location.steps.truncate(1);
            self.lend(&single(Fact::Pointer {
                to: location,
                is_mutable: true,
            }));
            return None;
        }
        Some(location)
    }

    /// Keeps the outer frames, the locals of `frame` that are live, and what those point at.
    pub fn keep(&mut self, frame: usize, is_live: impl Fn(usize) -> bool) {
        let mut kept: Vec<usize> = Vec::new();
        let is_kept = |kept: &[usize], at: &Location| {
            at.frame < frame || at.frame == frame && (is_live(at.local) || kept.contains(&at.local))
        };
        while let Some(to) = self.0.iter().find_map(|(at, fact)| match fact {
            Fact::Pointer { to, .. } | Fact::Selector(to, _) => {
                Some(to).filter(|to| to.frame == frame && !is_kept(&kept, to) && is_kept(&kept, at))
            }
            _ => None,
        }) {
            kept.push(to.local);
        }
        self.0.retain(|at, _| is_kept(&kept, at));
    }

    /// Ends a frame, and returns what was in its result.
    pub fn leave(&mut self, frame: usize) -> Value {
        let is_inside = |fact: &Fact| matches!(fact, Fact::Pointer { to, .. } | Fact::Selector(to, _) if to.frame >= frame);
        let mut result: Value = self.read(&Location::new(frame, 0));
        // What a shared reference points at has no other location, but outlives the frame.
        if let [
            (
                steps,
                pointer @ Fact::Pointer {
                    to,
                    is_mutable: false,
                },
            ),
        ] = &result[..]
            && steps.is_empty()
            && is_inside(pointer)
        {
            let length: Value = self.read(&to.part(Key::Length));
            result = around(Step::Inside, around(Step::Part(Key::Length), length));
        }
        result.retain(|it| !is_inside(&it.1));
        self.0
            .retain(|at, fact| at.frame < frame && !is_inside(fact));
        result
    }
}

#[test]
fn a_pointer_into_a_box_is_lost_when_the_box_is_replaced() {
    let (link, pointer) = (Location::new(0, 1), Location::new(0, 2));
    let mut memory = Memory::default();
    for (to, is_kept) in [
        (link.part(Key::Field(0)), true),
        (link.then(Step::Inside), false),
    ] {
        memory.write(
            &pointer,
            single(Fact::Pointer {
                to,
                is_mutable: true,
            }),
        );
        memory.write(&link, Vec::new());
        assert_eq!(memory.fact(&pointer).is_some(), is_kept);
    }
}
