//! What the analysis tells the search, and what the search adds to each finding.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_analysis::Analysis;
use tailwise_analysis::cycles::{Finding, Standing};
use tailwise_analysis::graph::{CallGraph, Home};
use tailwise_program::components::reached;
use tailwise_program::crash;
use tailwise_program::read::demangled;

use super::programs::ENTRY;
use crate::checked::Checked;

/// A longer constant, or one of more words, is a message and no part of a grammar.
const LONGEST_WORD: usize = 32;
const MOST_SPACES: usize = 1;
/// How much more often a word is taken if a cycle with no bound has it, or the way to one.
const FAVOUR: usize = 4;
/// Most grammars nest with these, and a `match` on a character leaves no constant behind.
const BRACKETS: [&str; 12] = [
    "(", ")", "[", "]", "{", "}", "()", "[]", "{}", "\"a\"", "a", "1",
];

/// The part of the program that the expression reaches.
pub struct Reached<'a> {
    analysis: &'a Checked,
    nodes: FxHashSet<NodeIndex>,
    /// The findings first, and then the cycles that are none.
    pub cycles: Vec<Cycle<'a>>,
    /// Each function of the instrumented program that is on one of those, in rising order.
    functions: Vec<(Range<u64>, String)>,
}

pub struct Cycle<'a> {
    pub finding: &'a Finding,
    /// Demangled.
    functions: FxHashSet<String>,
    /// The most levels that the search has seen.
    pub depth: u32,
    pub is_confirmed: bool,
}

impl<'a> Reached<'a> {
    pub fn of(analysis: &'a Checked, instrumented: &Path) -> Result<Self> {
        let calls: &CallGraph = &analysis.calls;
        let nodes: FxHashSet<NodeIndex> = below(
            calls,
            calls
                .node_indices()
                .filter(|&it| calls[it].symbol.contains(ENTRY)),
        );
        let cycles = (analysis.findings.iter().chain(&analysis.others))
            .filter(|it| it.functions.iter().any(|it| nodes.contains(it)));
        let cycle = |finding: &'a Finding| Cycle {
            finding,
            functions: finding
                .functions
                .iter()
                .map(|&it| demangled(&calls[it].symbol))
                .collect(),
            depth: 0,
            is_confirmed: false,
        };
        let cycles: Vec<Cycle<'a>> = cycles.map(cycle).collect();
        let all: FxHashSet<&String> = cycles.iter().flat_map(|it| &it.functions).collect();
        let functions = crash::functions(instrumented)?
            .into_iter()
            .map(|it| (it.0, demangled(&it.1)));
        Ok(Self {
            functions: functions.filter(|it| all.contains(&it.1)).collect(),
            analysis,
            nodes,
            cycles,
        })
    }

    fn open(&self) -> impl Iterator<Item = &Cycle<'a>> {
        self.cycles
            .iter()
            .filter(|it| it.finding.standing == Standing::Open)
    }

    pub fn suspects(&self) -> Vec<Range<u64>> {
        let suspects = self
            .functions
            .iter()
            .filter(|(_, name)| self.open().any(|it| it.functions.contains(name)));
        suspects.map(|it| it.0.clone()).collect()
    }

    /// The string constants of the code that is reached, and those in the tables of its crates.
    pub fn words(&self) -> Vec<Vec<u8>> {
        let Analysis { calls, mir, .. } = &**self.analysis;
        let on_cycles = self
            .open()
            .flat_map(|it| it.finding.functions.iter().copied());
        let favoured: FxHashSet<NodeIndex> =
            reached(on_cycles, |it| calls.neighbors_directed(it, Incoming));
        let (mut weights, mut units): (BTreeMap<Vec<u8>, usize>, FxHashSet<usize>) =
            Default::default();
        let mut add = |words: Vec<Vec<u8>>, weight: usize| {
            for word in words.into_iter().filter(|it| is_word(it)) {
                weights
                    .entry(word)
                    .and_modify(|it| *it = weight.max(*it))
                    .or_insert(weight);
            }
        };
        let mut bodies: FxHashMap<_, _> = FxHashMap::default();
        for &node in self.nodes.iter().filter(|&&it| calls[it].home != Home::Std) {
            for body in calls[node].origin.iter().flat_map(|it| mir.all.of(it)) {
                bodies
                    .entry(std::rc::Rc::as_ptr(body))
                    .or_insert((body, false))
                    .1 |= favoured.contains(&node);
                units.insert(body.unit);
            }
        }
        bodies.into_values().for_each(|(body, is_favoured)| {
            add(body.strings(), if is_favoured { FAVOUR } else { 1 })
        });
        units
            .into_iter()
            .flat_map(|it| mir.all.constants_of(it))
            .for_each(|it| add(it.strings(), 1));
        let mut words: Vec<Vec<u8>> = weights
            .into_iter()
            .flat_map(|(word, weight)| vec![word; weight])
            .collect();
        // A fifth of all, however many the code has.
        let brackets: usize = BRACKETS.len().max(words.len() / 4);
        words.extend(
            BRACKETS
                .iter()
                .cycle()
                .take(brackets)
                .map(|it| it.as_bytes().to_vec()),
        );
        words
    }

    /// The search has seen so many levels of the function that has this address.
    pub fn note_depth(&mut self, address: u64, levels: u32) {
        let function = self
            .functions
            .get(self.functions.partition_point(|it| it.0.end <= address));
        if let Some((_, name)) = function.filter(|it| it.0.contains(&address)) {
            let own = self
                .cycles
                .iter_mut()
                .filter(|it| it.functions.contains(name));
            own.for_each(|it| it.depth = it.depth.max(levels));
        }
    }

    /// Marks the cycle that has most of these functions, and returns it. In doubt it is a finding.
    pub fn confirm(&mut self, functions: &[&str]) -> Option<&'a Finding> {
        let shared = |cycle: &Cycle<'_>| {
            functions
                .iter()
                .filter(|&&it| cycle.functions.contains(it))
                .count()
        };
        let cycle: &mut Cycle<'a> = self
            .cycles
            .iter_mut()
            .rev()
            .filter(|it| shared(it) > 0)
            .max_by_key(|it| shared(it))?;
        cycle.is_confirmed = true;
        Some(cycle.finding)
    }
}

/// All that runs once `starts` do, on other threads too.
pub fn below(
    calls: &CallGraph,
    starts: impl IntoIterator<Item = NodeIndex>,
) -> FxHashSet<NodeIndex> {
    reached(starts, |it| {
        calls
            .neighbors(it)
            .chain(calls[it].hands_over.iter().map(|it| it.0))
    })
}

fn is_word(constant: &[u8]) -> bool {
    (1..=LONGEST_WORD).contains(&constant.len())
        && constant.iter().filter(|&&it| it == b' ').count() <= MOST_SPACES
}
