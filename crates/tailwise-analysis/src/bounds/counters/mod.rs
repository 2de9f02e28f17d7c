//! Bounds by a counter, or by an argument that shrinks.
//!
//! A proof needs three things. No hop gives units back or starts a new count. Each way round passes a
//! step and a test. And the distance from the start to the limit has a greatest value.
//!
//! - `traces`, `seeds`: what to try as the counter.
//! - `numbers`, `values`, `state`: what is known of it at one point.
//! - `machine`, with `statements`, `calls`, `callbacks` and `primitives`: follows it round the cycle.
//! - `stores`, `extremes`: the values of a limit or a start, from all of the program.
//! - `measure`, `start`: from what the machine has seen to a proof, with its `evidence`, or to the `holes` in one.

mod callbacks;
mod calls;
mod evidence;
mod extremes;
mod holes;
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

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;

use super::code::Function;
pub use extremes::Extremes;
use machine::Machine;
pub use measure::Counter;
pub use numbers::Direction;
use seeds::{Seed, Seeds};
pub use stores::Source;
pub use traces::Traces;
use traces::{Home, Trace};

/// After so many blocks and callees, no more counters are tried on a cycle. Parser combinators have hundreds.
const WORK_FOR_A_CYCLE: usize = 400_000;

/// The functions of a cycle, and the function and the place that a run starts from.
type Run<'a> = (Vec<&'a Function>, &'a Function, Trace);

type Stepper<'a> = (&'a Function, Home);

pub struct Counters<'a> {
    extremes: &'a Extremes<'a>,
    seeds: Seeds<'a>,
    /// A cycle is proved again for each copy of it. `None` is for a run that took too long.
    known: RefCell<FxHashMap<Run<'a>, Option<Rc<Counter<'a>>>>>,
    /// The runs from a function that steps a counter, with no cycle.
    alone: RefCell<FxHashMap<Stepper<'a>, Option<Rc<Machine<'a>>>>>,
    cell_writers: RefCell<FxHashMap<Home, Rc<FxHashSet<NodeIndex>>>>,
    /// That of all runs so far.
    work: Cell<usize>,
}

impl<'a> Counters<'a> {
    pub fn new(extremes: &'a Extremes<'a>) -> Self {
        Self {
            extremes,
            seeds: Seeds::new(extremes.traces),
            known: RefCell::default(),
            alone: RefCell::default(),
            cell_writers: RefCell::default(),
            work: Cell::new(0),
        }
    }

    /// Follows each thing that may count the levels of a cycle with these `members`, which are no copies.
    /// It stops at the first that `is_enough`.
    pub fn of_cycle(
        &self,
        members: FxHashSet<NodeIndex>,
        is_enough: impl Fn(&Counter<'a>) -> bool,
    ) -> Vec<Rc<Counter<'a>>> {
        let mut functions: Vec<&'a Function> = members
            .iter()
            .flat_map(|&it| self.extremes.traces.functions.of(it))
            .collect();
        functions.sort_unstable();
        let members: Rc<FxHashSet<NodeIndex>> = Rc::new(members);
        let mut counters: Vec<Rc<Counter<'a>>> = Vec::new();
        let mut given_up: FxHashSet<Home> = FxHashSet::default();
        let most: usize = self.work.get() + WORK_FOR_A_CYCLE;
        for seed in self
            .seeds
            .of_cycle(&functions)
            .into_iter()
            .take_while(|_| self.work.get() < most)
        {
            let home: Home = seed.trace.home();
            if given_up.contains(&home)
                || counters.iter().any(|it| it.covers(&seed))
                || !self.has_room(&seed)
            {
                continue;
            }
            let run: Run<'a> = (functions.clone(), seed.function, seed.trace.clone());
            let follow = || self.run(seed, &members).map(Counter::new).map(Rc::new);
            let Some(counter) = self
                .known
                .borrow_mut()
                .entry(run)
                .or_insert_with(follow)
                .clone()
            else {
                given_up.extend((home != Home::Parameter).then_some(home));
                continue;
            };
            let is_last: bool = is_enough(&counter);
            counters.push(counter);
            if is_last {
                break;
            }
        }
        counters
    }

    /// A field that starts at zero and is only compared with zero counts towards no limit.
    fn has_room(&self, seed: &Seed<'a>) -> bool {
        let start = || {
            self.extremes.of_counter(
                Direction::Up,
                seed.function,
                &seed.trace,
                &FxHashSet::default(),
            )
        };
        !seed.is_against_zero
            || seed.trace.field.is_none()
            || seed.is_flag()
            || start().value() != Some(0.0)
    }

    fn run(&self, seed: Seed<'a>, members: &Rc<FxHashSet<NodeIndex>>) -> Option<Machine<'a>> {
        let writers: Rc<FxHashSet<NodeIndex>> = match seed.trace.is_in_cell() {
            true => self.cell_writers(&seed),
            false => Rc::default(),
        };
        Machine::run(self.extremes, seed, Rc::clone(members), writers, &self.work)
    }

    /// The nodes from which the cell can be changed. For a static that includes all that read it,
    /// since they need not be given it.
    fn cell_writers(&self, seed: &Seed<'a>) -> Rc<FxHashSet<NodeIndex>> {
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
            let above: FxHashSet<NodeIndex> =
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
