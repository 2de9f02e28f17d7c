//! Which sets of members meet a given one, without a look at the others.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::graph::DefinitionId;

/// For each member, the positions of the sets that hold it.
#[derive(Debug, Default)]
pub struct Overlaps(FxHashMap<DefinitionId, Vec<usize>>);

impl Overlaps {
    pub fn of<'a>(sets: impl IntoIterator<Item = &'a BTreeSet<DefinitionId>>) -> Self {
        let mut overlaps: Self = Self::default();
        for (position, set) in sets.into_iter().enumerate() {
            overlaps.add(position, set);
        }
        overlaps
    }

    pub fn add<'a>(&mut self, position: usize, set: impl IntoIterator<Item = &'a DefinitionId>) {
        for &member in set {
            self.0.entry(member).or_default().push(position);
        }
    }

    /// The positions of the sets that share a member with `set`, in rising order.
    pub fn meeting(&self, set: &BTreeSet<DefinitionId>) -> impl Iterator<Item = usize> + use<> {
        let positions = set.iter().filter_map(|member| self.0.get(member)).flatten();
        positions.copied().collect::<BTreeSet<usize>>().into_iter()
    }
}
