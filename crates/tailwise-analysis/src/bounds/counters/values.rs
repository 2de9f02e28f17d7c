//! What is known of a value, as far as one counter goes.
//!
//! A shared reference is a copy of what it points at, since that cannot change while it lives. A `Box`
//! and an `Rc` are what they hold. Only a `&mut` is a pointer.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::numbers::{Interval, Number};
use super::traces::Step;
use crate::bounds::code::Key;

/// What is nested deeper is forgotten, which bounds every recursion over a [`Value`].
pub const MAX_NESTING: usize = 12;
/// So is a value with more leaves, which the variants of a syntax tree would soon give it.
const MAX_LEAVES: usize = 200;
/// How deep a value is known that has nothing to do with the counter: enough for `Ok(Some(true))`.
const MAX_CONSTANT_NESTING: usize = 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Unknown,
    Number(Number),
    /// One with a constant [`Key::Discriminant`] lists all fields of the variants that it can be.
    Record(Rc<BTreeMap<Key, Value>>),
    Pointer(Location),
    /// The cell that holds the counter. Its contents are at [`Root::Cell`].
    Cell,
    /// A value of std's, such as an iterator, that has these somewhere inside.
    Holding(Vec<Value>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub root: Root,
    pub keys: Vec<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Cell,
    /// What one of the pointers in the arguments points at.
    Object(usize),
    Local(usize),
    /// What a function of std's holds while it calls back.
    Lent(usize),
}

impl From<Root> for Location {
    fn from(root: Root) -> Self {
        Self {
            root,
            keys: Vec::new(),
        }
    }
}

impl Value {
    pub fn constant(value: f64) -> Self {
        Self::Number(Number::constant(value))
    }

    pub fn record(fields: impl IntoIterator<Item = (Key, Self)>) -> Self {
        Self::Record(Rc::new(fields.into_iter().collect()))
    }

    pub fn variant((key, discriminant): (Key, u128), payload: Self) -> Self {
        Self::record([
            (Key::Discriminant, Self::constant(discriminant as f64)),
            (key, payload),
        ])
    }

    /// The least that has the counter at the end of `steps`. What is behind a pointer goes to `place`.
    pub fn leading_to_counter(steps: &[Step], mut place: impl FnMut(Step, Self) -> Self) -> Self {
        steps
            .iter()
            .rev()
            .fold(Self::Number(Number::COUNTER), |inner, &step| match step {
                Step::Field(key, tag) => Self::record(
                    [(key, inner)]
                        .into_iter()
                        .chain(tag.map(|it| (it, Self::Unknown))),
                ),
                Step::Shared => inner,
                Step::Pointer | Step::Cell => place(step, inner),
            })
    }

    pub fn number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub fn part(&self, key: Key) -> &Self {
        match self {
            Self::Record(fields) => fields.get(&key).unwrap_or(&Self::Unknown),
            _ => &Self::Unknown,
        }
    }

    pub fn has(&self, key: Key) -> bool {
        matches!(self, Self::Record(fields) if fields.contains_key(&key))
    }

    /// The values in it that have no parts. No pointer is followed.
    pub fn leaves(&self) -> Vec<&Self> {
        let (mut pending, mut leaves): (Vec<&Self>, Vec<&Self>) = (vec![self], Vec::new());
        while let Some(value) = pending.pop() {
            match value {
                Self::Record(fields) => pending.extend(fields.values().rev()),
                Self::Holding(values) => pending.extend(values.iter().rev()),
                leaf => leaves.push(leaf),
            }
        }
        leaves
    }

    /// A copy with each of its leaves replaced.
    pub fn map(&self, replace: &mut dyn FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Record(fields) => {
                Self::record(fields.iter().map(|(key, it)| (*key, it.map(replace))))
            }
            Self::Holding(values) => {
                Self::Holding(values.iter().map(|it| it.map(replace)).collect())
            }
            leaf => replace(leaf),
        }
    }

    pub fn nesting(&self) -> usize {
        match self {
            Self::Record(fields) => 1 + fields.values().map(Self::nesting).max().unwrap_or(0),
            Self::Holding(values) => 1 + values.iter().map(Self::nesting).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// Without the parts of which nothing is known.
    pub fn trimmed(&self) -> Self {
        let trimmed: Self = match self {
            Self::Record(_) if self.lists_its_variants() => return self.clone(),
            Self::Record(fields) => {
                let parts = fields.iter().map(|(key, it)| (*key, it.trimmed()));
                Self::record(
                    parts.filter(|(key, it)| *it != Self::Unknown || matches!(key, Key::Tag(_))),
                )
            }
            Self::Holding(values) => Self::Holding(values.iter().map(Self::trimmed).collect()),
            leaf => return leaf.clone(),
        };
        match trimmed.leaves().iter().all(|it| **it == Self::Unknown) {
            true => Self::Unknown,
            false => trimmed,
        }
    }

    /// Without the deep parts that are mere constants.
    pub fn abridged(self) -> Self {
        let is_constant =
            |it: &&Self| matches!(it, Self::Unknown) || it.number().is_some_and(|it| !it.counts());
        match self.nesting() > MAX_CONSTANT_NESTING && self.leaves().iter().all(is_constant) {
            true => self.cut_at(MAX_CONSTANT_NESTING),
            false => self,
        }
    }

    fn cut_at(&self, levels: usize) -> Self {
        match self {
            Self::Record(fields) if levels > 0 => {
                Self::record(fields.iter().map(|(key, it)| (*key, it.cut_at(levels - 1))))
            }
            Self::Record(_) | Self::Holding(_) => Self::Unknown,
            leaf => leaf.clone(),
        }
    }

    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::Record(_) | Self::Holding(_)) && self.leaves().len() > MAX_LEAVES
    }

    fn lists_its_variants(&self) -> bool {
        self.part(Key::Discriminant)
            .number()
            .is_some_and(|it| !it.counts())
    }

    /// What holds of both. The parts that it no longer has are added to `lost`.
    pub fn join(
        &self,
        other: &Self,
        hull: fn(Interval, Interval) -> Interval,
        lost: &mut Vec<Self>,
    ) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Number(own), Self::Number(other)) if own.slope == other.slope => {
                Self::Number(Number {
                    offset: hull(own.offset, other.offset),
                    ..*own
                })
            }
            (Self::Record(own), Self::Record(others)) => {
                let mut fields: BTreeMap<Key, Self> = BTreeMap::new();
                for (key, value) in own
                    .iter()
                    .chain(others.iter().filter(|it| !own.contains_key(it.0)))
                {
                    let without: &Self = if own.contains_key(key) { other } else { self };
                    if let (Some(left), Some(right)) = (own.get(key), others.get(key)) {
                        fields.insert(*key, left.join(right, hull, lost));
                    } else if matches!(key, Key::InVariant(..)) && without.lists_its_variants() {
                        fields.insert(*key, value.clone());
                    } else {
                        lost.push(value.clone());
                    }
                }
                Self::Record(Rc::new(fields))
            }
            _ => {
                lost.extend([self.clone(), other.clone()]);
                Self::Unknown
            }
        }
    }
}

#[test]
fn a_join_keeps_the_payload_of_a_variant_that_the_other_value_is_not() {
    let (some, none) = (
        (Key::new(Some("Some"), 0), 1),
        (Key::new(Some("None"), 0), 0),
    );
    let counter = Value::Number(Number::COUNTER);
    let joined = |other: Value| {
        Value::variant(some, counter.clone()).join(&other, Interval::hull, &mut Vec::new())
    };
    assert_eq!(
        joined(Value::variant(none, Value::Unknown)).part(some.0),
        &counter
    );
    assert_eq!(
        joined(Value::variant(some, Value::Unknown)).part(some.0),
        &Value::Unknown
    );
    assert_eq!(joined(Value::record([])).part(some.0), &Value::Unknown);
}
