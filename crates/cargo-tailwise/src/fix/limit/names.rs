//! The names that a patch brings, chosen so that none hides or repeats one of the user's.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use tailwise_program::source::{ItemId, Sources, identifiers};

use super::edit::{Change, Counts, Patch, State};

/// What follows the name of a function whose body has moved.
pub const WITH_PARAMETER: &str = "_nested";
pub const UNCOUNTED: &str = "_inner";

pub struct Names {
    pub limit: String,
    pub depth: String,
    pub chain: String,
    /// The struct with both counts, and a parameter of that type.
    pub counts: String,
    pub parameter: String,
    pub counting_macro: String,
    pub scope_macro: String,
    pub thread_local: String,
    pub guard: String,
    in_files: FxHashSet<String>,
}

impl Names {
    pub fn new(sources: &Sources, patch: &Patch) -> Self {
        let words = |it: ItemId| identifiers(&sources[it]).map(|it| it.to_string());
        let changed = patch.edits().filter(|it| {
            matches!(
                it.change,
                Change::Fields(_) | Change::Parameter { .. } | Change::Split(..)
            )
        });
        let near: FxHashSet<String> = changed.flat_map(|it| words(it.item)).collect();
        // A glob can import an item of any file.
        let files: BTreeSet<_> = sources.items().map(|it| it.1.file).collect();
        let in_files: FxHashSet<String> = files
            .into_iter()
            .flat_map(|it| sources[it].words())
            .collect();
        Self {
            limit: unused(&in_files, &["MAX_DEPTH", "MAX_NESTING"]),
            depth: unused(&near, &["depth", "nesting_depth"]),
            chain: unused(&near, &["chain", "chain_length"]),
            counts: unused(&in_files, &["Nesting", "NestingCounts"]),
            parameter: unused(&near, &["nesting", "nesting_counts"]),
            counting_macro: unused(&in_files, &["nested", "one_level_down"]),
            scope_macro: unused(&in_files, &["operand", "as_operand"]),
            thread_local: unused(&in_files, &["DEPTH", "NESTING_DEPTH"]),
            guard: unused(&in_files, &["Level", "NestingLevel"]),
            in_files,
        }
    }

    pub fn function(&self, name: &str, suffix: &str) -> String {
        unused(&self.in_files, &[&format!("{name}{suffix}")])
    }

    pub fn state<'a>(&'a self, state: &'a State) -> &'a str {
        match state {
            State::Place(place) => place,
            State::Parameter => &self.parameter,
        }
    }

    /// The name of each count, and its doc comment.
    pub fn fields(&self, counts: Counts) -> impl Iterator<Item = (&str, &str)> {
        let depth = counts
            .depth
            .then_some((&*self.depth, "/// How many levels of the input are open."));
        let chain = counts.chain.then_some((
            &*self.chain,
            "/// How many nodes loops have put above any one leaf of the tree so far.",
        ));
        depth.into_iter().chain(chain)
    }
}

fn unused(taken: &FxHashSet<String>, wishes: &[&str]) -> String {
    let numbered = (2..=taken.len() + 2).map(|it| format!("{}{it}", wishes[0]));
    wishes
        .iter()
        .map(|&it| it.to_owned())
        .chain(numbered)
        .find(|it| !taken.contains(it))
        .unwrap_or_default()
}
