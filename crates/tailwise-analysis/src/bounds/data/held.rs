//! What a value holds of a family, and what a function does to that.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::FxHashMap;

use super::height::{Base, ENDLESS, Height};
use crate::bounds::Growth;

/// What a function does to heights, for its callers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary<'a> {
    pub result: Held<'a>,
    /// By a parameter's local, what is stored through it.
    pub stored: BTreeMap<usize, Height<'a>>,
    /// The highest value that it makes.
    pub peak: Height<'a>,
}

/// What one value holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Held<'a> {
    pub height: Height<'a>,
    /// That of what the closures in it have captured.
    pub captured: Height<'a>,
    /// What a store through it can change, each with how many levels down in that the store lands.
    pub targets: BTreeMap<Owner, i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Local(usize),
    /// What the parameter with this local points at.
    Parameter(usize),
    Elsewhere,
}

/// By the first edge of a hop, and its end.
pub type Given<'a> = FxHashMap<(EdgeIndex, NodeIndex), Arguments<'a>>;

#[derive(Clone, Default)]
pub struct Arguments<'a> {
    /// For each parameter of the callee.
    pub heights: Vec<Height<'a>>,
    /// The caller's parameters that surely have a node in them when it makes the call.
    pub filled: BTreeSet<usize>,
}

impl<'a> Arguments<'a> {
    pub fn join(&mut self, other: &Self) {
        self.heights.resize(
            self.heights.len().max(other.heights.len()),
            Height::default(),
        );
        self.heights
            .iter_mut()
            .zip(&other.heights)
            .for_each(|(own, it)| own.raise(it));
        self.filled = &self.filled & &other.filled;
    }
}

impl<'a> Held<'a> {
    pub fn with(height: Height<'a>) -> Self {
        Self {
            height,
            ..Self::default()
        }
    }

    pub fn unknown() -> Self {
        Self {
            targets: [(Owner::Elsewhere, 0)].into(),
            ..Self::with(Height::of(Base::Any, 0))
        }
    }

    pub fn whole(&self) -> Height<'a> {
        self.height.clone().max(&self.captured)
    }

    pub fn raise(&mut self, other: &Self) {
        self.height.raise(&other.height);
        self.captured.raise(&other.captured);
        for (&owner, &depth) in &other.targets {
            self.targets
                .entry(owner)
                .and_modify(|it| *it = depth.max(*it))
                .or_insert(depth);
        }
    }

    pub fn widen(&mut self, other: &Self, growth: Growth) {
        self.height.widen(&other.height, growth);
        self.captured.widen(&other.captured, growth);
        for (&owner, &depth) in &other.targets {
            self.targets
                .entry(owner)
                .and_modify(|it| *it = if depth > *it { ENDLESS } else { *it })
                .or_insert(depth);
        }
    }

    /// The same, for a pointer that leads `levels` further down.
    pub fn opened(mut self, levels: i64) -> Self {
        self.targets
            .values_mut()
            .for_each(|it| *it = (*it + levels).min(ENDLESS));
        self
    }
}
