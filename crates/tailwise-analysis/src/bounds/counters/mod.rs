//! Bounds by a counter, or by an argument that shrinks.
//!
//! A proof needs three things. No hop gives units back or starts a new count. Each way round passes a
//! step and a test. And the distance from the start to the limit has a greatest value.
//!
//! - `traces`, `seeds`: what to try as the counter.
//! - `numbers`, `values`, `state`: what is known of it at one point.
//! - `machine`, with `statements`, `calls`, `callbacks` and `primitives`: follows it round the cycle.
//! - `stores`, `extremes`: the values of a limit or a start, from all of the program.
//! - `measure`, `start`: from what the machine has seen to a proof, or to the hole in one.

mod callbacks;
mod calls;
mod extremes;
mod machine;
mod measure;
mod numbers;
mod primitives;
mod seeds;
mod start;
mod state;
mod statements;
mod stores;
mod traces;
mod values;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use tailwise_program::components::reached;

use super::code::Function;
pub use extremes::Extremes;
use machine::Machine;
pub use measure::Counter;
use seeds::{Seed, Seeds};
use traces::Home;
pub use traces::Traces;

pub struct Counters<'a> {
    extremes: &'a Extremes<'a>,
    seeds: Seeds<'a>,
    cell_writers: RefCell<HashMap<Home, Rc<HashSet<NodeIndex>>>>,
}

impl<'a> Counters<'a> {
    pub fn new(extremes: &'a Extremes<'a>) -> Self {
        Self {
            extremes,
            seeds: Seeds::new(extremes.traces),
            cell_writers: RefCell::default(),
        }
    }

    /// Follows each thing that may count the levels of a cycle with these `members`, which are no copies.
    /// It stops at the first that `is_enough`.
    pub fn of_cycle(
        &self,
        members: HashSet<NodeIndex>,
        is_enough: impl Fn(&Counter<'a>) -> bool,
    ) -> Vec<Counter<'a>> {
        let mut functions: Vec<&'a Function> = members
            .iter()
            .flat_map(|&it| self.extremes.traces.functions.of(it))
            .collect();
        functions.sort_unstable();
        let members: Rc<HashSet<NodeIndex>> = Rc::new(members);
        let mut counters: Vec<Counter<'a>> = Vec::new();
        for seed in self.seeds.of_cycle(&functions) {
            if !counters.iter().any(|it| it.covers(&seed)) {
                counters.extend(self.run(seed, &members).map(Counter::new));
                if counters.last().is_some_and(&is_enough) {
                    break;
                }
            }
        }
        counters
    }

    fn run(&self, seed: Seed<'a>, members: &Rc<HashSet<NodeIndex>>) -> Option<Machine<'a>> {
        let writers: Rc<HashSet<NodeIndex>> = match seed.trace.is_in_cell() {
            true => self.cell_writers(&seed),
            false => Rc::default(),
        };
        Machine::run(self.extremes, seed, Rc::clone(members), writers)
    }

    /// The nodes from which the cell can be changed. For a static that includes all that read it,
    /// since they need not be given it.
    fn cell_writers(&self, seed: &Seed<'a>) -> Rc<HashSet<NodeIndex>> {
        let (home, functions) = (seed.trace.home(), self.extremes.traces.functions);
        let find = || {
            let crate_name: &str = self.owner(seed);
            let mut users: Vec<&Function> =
                (self.extremes.stores.cell_writes(&home, crate_name).iter())
                    .map(|it| it.0.function)
                    .collect();
            if let Home::Static(_) = home {
                users.extend(
                    ["LocalKey", "{static "]
                        .iter()
                        .flat_map(|it| functions.mentioning(it, crate_name, false)),
                );
            }
            let nodes = users
                .into_iter()
                .filter_map(|it| it.node)
                .flat_map(|it| functions.with_copies(it));
            let above: HashSet<NodeIndex> =
                reached(nodes, |it| functions.calls.neighbors_directed(it, Incoming));
            Rc::new(above.into_iter().map(|it| functions.original(it)).collect())
        };
        Rc::clone(
            self.cell_writers
                .borrow_mut()
                .entry(home.clone())
                .or_insert_with(find),
        )
    }

    /// The crate that declares the counter.
    fn owner(&self, seed: &Seed<'a>) -> &'a str {
        match seed.trace.home() {
            Home::Field(layout, _) => self.extremes.traces.functions.layouts[layout].crate_name(),
            _ => &seed.function.crate_name,
        }
    }
}
