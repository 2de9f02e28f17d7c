//! What makes a frame large: its largest value, and the parts of that down to the one that has the bytes.
//!
//! ```text
//! a temporary of `World`  ->  its field `ground`  ->  that one's field `cells`, a `[u32; 160000]`
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use petgraph::graph::NodeIndex;
use tailwise_program::model::Modules;
use tailwise_program::model::memory::{LargeType, Part, Slot};
use tailwise_program::model::types::{Shape, Type};

use super::{Charge, Overflow, Start};
use crate::graph::{CallGraph, Mir, Node};

/// A part that takes less than this fraction of a value is not what makes that large.
const SHARE_OF_A_VALUE: u64 = 4;
/// Nor is a frame that takes less than this fraction of a chain.
const SHARE_OF_A_CHAIN: u64 = 10;
const MAX_FRAMES: usize = 3;

/// What a chain that does not fit is made of.
#[derive(Debug, Default)]
pub struct Chain {
    /// `None` for one from a guard.
    pub start: Option<Start>,
    /// Those of a sort or its like, if they take much of it.
    pub levels: Option<Charge>,
    /// The bytes of the levels that `#[cps]` runs on the stack, if they are much of it.
    pub in_cps: Option<u64>,
    /// The largest first.
    pub frames: Vec<Large>,
}

#[derive(Debug)]
pub struct Large {
    /// In the graph that has the sizes.
    pub node: NodeIndex,
    pub frame: u64,
    pub value: Option<Value>,
}

#[derive(Debug)]
pub struct Value {
    /// Its type is filled in, where that can be told.
    pub slot: Slot,
    pub is_future: bool,
    /// Each is the largest part of the one before, and comes with the type that has it.
    pub parts: Vec<(LargeType, Part)>,
}

/// By size, and then by name.
#[derive(Debug, Default)]
pub struct LargeTypes(BTreeMap<u64, BTreeMap<String, LargeType>>);

impl LargeTypes {
    /// Takes them out of `modules`.
    pub fn add(&mut self, modules: &mut Modules) {
        for large in modules.iter_mut().flat_map(|it| it.1.large_types.drain(..)) {
            let namesakes: &mut BTreeMap<String, LargeType> =
                self.0.entry(large.bytes).or_default();
            // Only the crate that has a future's code knows where its variables are declared.
            let is_placed =
                |it: &LargeType| it.largest.as_ref().is_some_and(|it| it.place.is_some());
            if !namesakes.get(&large.name).is_some_and(is_placed) {
                namesakes.insert(large.name.clone(), large);
            }
        }
    }

    /// The largest first.
    pub fn futures(&self) -> impl Iterator<Item = &LargeType> {
        self.0
            .values()
            .rev()
            .flat_map(BTreeMap::values)
            .filter(|it| it.is_future)
    }

    pub fn parts(&self, name: &str, bytes: u64) -> Vec<(LargeType, Part)> {
        let largest = |name: &str, bytes: u64| -> Option<(LargeType, Part)> {
            let owner: &LargeType = self.0.get(&bytes)?.get(name)?;
            let part: &Part = owner
                .largest
                .as_ref()
                .filter(|it| it.bytes >= bytes / SHARE_OF_A_VALUE && it.type_name != name)?;
            Some((owner.clone(), part.clone()))
        };
        let count: usize = self.0.values().map(BTreeMap::len).sum();
        // Two versions of a crate can have types of one name and size that seem to hold each other.
        std::iter::successors(largest(name, bytes), |(_, it)| {
            largest(&it.type_name, it.bytes)
        })
        .take(count)
        .collect()
    }

    /// `mir` is given where the frames are those of the unoptimised build.
    pub fn chain(&self, calls: &CallGraph, overflow: &Overflow, mir: Option<&Mir>) -> Chain {
        let is_much = |bytes: u64| bytes >= overflow.bytes / SHARE_OF_A_CHAIN;
        let levels: Option<&Charge> = overflow
            .way
            .iter()
            .flat_map(|it| &it.levels)
            .max_by_key(|it| it.bytes())
            .filter(|it| is_much(it.bytes()));
        let runs = overflow
            .way
            .windows(2)
            .filter(|it| calls[it[1].node].is_cps_step())
            .map(|it| it[0].between);
        let in_cps: Option<u64> = runs.max().filter(|&it| is_much(it));
        let mut largest: Vec<(u64, NodeIndex)> =
            overflow.way.iter().map(|it| (it.frame, it.node)).collect();
        largest.extend(levels.map(|it| (it.bytes(), it.largest)));
        largest.sort_by_key(|it| Reverse(it.0));
        let mut frames: Vec<Large> = Vec::new();
        for (bytes, node) in largest {
            let is_known: bool = frames
                .iter()
                .any(|it| calls[it.node].symbol == calls[node].symbol);
            if frames.is_empty() && in_cps.is_none()
                || frames.len() < MAX_FRAMES && is_much(bytes) && !is_known
            {
                frames.push(self.frame(calls, node, mir));
            }
        }
        Chain {
            start: overflow.start.clone(),
            levels: levels.cloned(),
            in_cps,
            frames,
        }
    }

    pub fn frame(&self, calls: &CallGraph, node: NodeIndex, mir: Option<&Mir>) -> Large {
        let frame: u64 = calls[node].frame.unwrap_or(0).into();
        let value = |slot: &Slot| -> Value {
            let mut slot: Slot = slot.clone();
            // An optimiser gives values that are never live together the same bytes.
            slot.count = slot.count.min(frame / slot.bytes).max(1);
            slot.type_name = slot
                .type_name
                .take()
                .or_else(|| self.type_of(&slot, &calls[node], mir));
            let name: &str = slot.type_name.as_deref().unwrap_or_default();
            let is_future: bool = self
                .0
                .get(&slot.bytes)
                .and_then(|it| it.get(name))
                .is_some_and(|it| it.is_future);
            Value {
                parts: self.parts(name, slot.bytes),
                is_future,
                slot,
            }
        };
        let slots = calls[node]
            .slots
            .iter()
            .flat_map(|it| it.iter())
            .filter(|it| it.bytes <= frame);
        let largest: Option<&Slot> = slots
            .rev()
            .max_by_key(|it| it.bytes * it.count.min(frame / it.bytes));
        Large {
            node,
            frame,
            value: largest.map(value),
        }
    }

    /// The type of a temporary, among those of its size. MIR's has no lengths, and may be generic.
    fn type_of(&self, slot: &Slot, function: &Node, mir: Option<&Mir>) -> Option<String> {
        let written: Option<&Type> = (mir.zip(function.origin.as_deref()).zip(slot.local))
            .and_then(|((mir, origin), local)| {
                Some(&mir.code_of(origin).next()?.locals.get(local)?.of_type)
            });
        let mut fitting: Vec<&LargeType> = self
            .0
            .get(&slot.bytes)
            .into_iter()
            .flat_map(BTreeMap::values)
            .collect();
        let is_written = |large: &&LargeType| match (written, Type::parse(&large.name)) {
            (Some(Type::Anonymous(_) | Type::Built(Shape::Impl, _)), _) => large.is_future,
            (Some(Type::Built(Shape::Array, left)), Type::Built(Shape::Array, right)) => {
                left[0].name() == right[0].name()
            }
            (Some(written), own) => !own.name().is_empty() && written.name() == own.name(),
            (None, _) => false,
        };
        if fitting.iter().any(is_written) {
            fitting.retain(is_written);
        } else if let Some(written) = written.filter(|it| {
            it.as_parameter().is_none()
                && matches!(it, Type::Path(_) | Type::Built(Shape::Array, _))
        }) {
            return Some(written.to_string());
        }
        // Of a type and its wrappers, any tells the cause. Of unrelated types, none is sure to be the one.
        let core = |large: &LargeType| {
            self.parts(&large.name, large.bytes)
                .pop()
                .map_or(large.name.clone(), |it| it.1.type_name)
        };
        let plainest: &LargeType = fitting.iter().min_by_key(|it| it.name.len())?;
        fitting
            .iter()
            .all(|it| core(it) == core(plainest))
            .then(|| plainest.name.clone())
    }
}
