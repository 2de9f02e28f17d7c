//! Runs functions on what is known of one counter, until nothing new is learnt.
//!
//! A function is run once for each *context*: the shape in which it is given the counter. Its
//! *outcomes* are its states on return. A recursive call uses those that are known so far, and is run
//! again when there are more.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use petgraph::graph::{EdgeIndex, NodeIndex};

use super::extremes::Extremes;
use super::numbers::{Direction, Interval, Number};
use super::seeds::Seed;
use super::state::{Guard, State};
use super::traces::{Home, Start, Step};
use super::values::{Root, Value};
use crate::bounds::code::{Function, Functions, Point};

/// A block with more distinct states than this has them joined.
const MAX_STATES: usize = 12;
/// After so many changes to a block's states, its intervals are widened.
const MAX_EXACT_CHANGES: u32 = 6;
const MAX_CONTEXTS: usize = 12;
/// After so many blocks and callees, the counter is given up.
const MAX_WORK: usize = 100_000;

pub struct Machine<'a> {
    pub functions: &'a Functions<'a>,
    pub extremes: &'a Extremes<'a>,
    pub seed: Seed<'a>,
    pub home: Home,
    /// The functions of the cycle, without copies.
    pub members: Rc<HashSet<NodeIndex>>,
    /// The nodes from which a call can lead to a change of the counter's cell.
    pub cell_writers: Rc<HashSet<NodeIndex>>,
    pub contexts: Vec<Context<'a>>,
    pub log: Log<'a>,
    by_function: HashMap<&'a Function, Vec<usize>>,
    /// Each context with a block, the newest context first, and in it the earliest block.
    pending: BTreeSet<(Reverse<usize>, usize, usize)>,
    /// The context and the block that are being run.
    pub current: (usize, usize),
    pub work: usize,
}

pub struct Context<'a> {
    pub function: &'a Function,
    pub entry: State<'a>,
    /// How many calls ago the counter was last passed on.
    pub calls_without_counter: usize,
    pub outcomes: States<'a>,
    blocks: BTreeMap<usize, States<'a>>,
    callers: BTreeSet<(usize, usize)>,
}

#[derive(Default)]
pub struct States<'a> {
    pub all: Vec<State<'a>>,
    changes: u32,
}

/// One way in which a member calls a member.
#[derive(Clone, Debug, PartialEq)]
pub struct Passing<'a> {
    pub point: Point<'a>,
    /// The callee's counter, in terms of the caller's.
    pub counter: Option<Number>,
    pub guard: Guard<'a>,
}

/// What a run has seen.
#[derive(Default)]
pub struct Log<'a> {
    /// By the first edge of the way, and the member at its end.
    pub passings: HashMap<(EdgeIndex, NodeIndex), Vec<Passing<'a>>>,
    /// Each caller with a callee that it has given the counter.
    pub given: HashSet<(&'a Function, &'a Function)>,
    /// For each function, how far it has moved the counter when it makes a call or returns.
    pub moves: HashMap<&'a Function, Interval>,
    /// The functions after which the counter's value may not be known.
    pub loses_counter: HashSet<&'a Function>,
    /// The arithmetic on the counter.
    pub steps: HashSet<Point<'a>>,
    /// Whether an unchecked step can pass the high end of the counter's type, and the low one.
    pub may_wrap: [bool; 2],
    /// Whether a function returns with the counter moved, after it has found it equal to a limit.
    pub leaks_at_limit: bool,
    /// By function, what a library's callers can switch its branches with.
    pub setters: HashMap<&'a Function, BTreeSet<String>>,
    /// Tests whose limit would be known, but for the value that comes in at the second point.
    pub lifted: Vec<(Point<'a>, Point<'a>)>,
}

impl<'a> States<'a> {
    /// Returns whether that is news.
    fn add(&mut self, state: State<'a>) -> bool {
        let signature: Vec<f64> = state.signature();
        let same: Option<usize> = self.all.iter().position(|it| it.signature() == signature);
        let Some(index) = same.or((self.all.len() == MAX_STATES).then(|| MAX_STATES - 1)) else {
            self.all.push(state);
            return true;
        };
        let hull = if self.changes < MAX_EXACT_CHANGES {
            Interval::hull
        } else {
            Interval::widened
        };
        let joined: State<'a> = self.all[index].join(&state, hull);
        let is_news: bool = joined != self.all[index];
        self.changes += u32::from(is_news);
        self.all[index] = joined;
        is_news
    }
}

impl<'a> Machine<'a> {
    /// `None` if it takes too long.
    pub fn run(
        extremes: &'a Extremes<'a>,
        seed: Seed<'a>,
        members: Rc<HashSet<NodeIndex>>,
        cell_writers: Rc<HashSet<NodeIndex>>,
    ) -> Option<Self> {
        let mut machine: Self = Self {
            functions: extremes.traces.functions,
            extremes,
            home: seed.trace.home(),
            members,
            cell_writers,
            contexts: Vec::new(),
            log: Log::default(),
            by_function: HashMap::new(),
            pending: BTreeSet::new(),
            current: (0, 0),
            work: 0,
            seed,
        };
        machine.context(machine.seed.function, machine.first_state(), 0)?;
        while machine.work < MAX_WORK {
            let Some((Reverse(context), _, block)) = machine.pending.pop_first() else {
                return Some(machine);
            };
            machine.current = (context, block);
            for state in machine.contexts[context].blocks[&block].all.clone() {
                machine.work += 1;
                machine.run_block(state);
            }
        }
        None
    }

    /// The values that any counter can have: those of its type, but for an end that is out of reach.
    pub fn domain(&self) -> Interval {
        let Interval { low, high } = self.seed.domain;
        Interval::new(
            if low == 0.0 { low } else { f64::NEG_INFINITY },
            if high == 1.0 { high } else { f64::INFINITY },
        )
    }

    fn first_state(&self) -> State<'a> {
        let mut state: State<'a> = State {
            memory: BTreeMap::new(),
            guard: Guard::new(self.domain()),
        };
        let value: Value = Value::leading_to_counter(&self.seed.trace.steps, |step, inner| {
            let root: Root = if step == Step::Cell {
                Root::Cell
            } else {
                Root::Object(state.memory.len())
            };
            state.memory.insert(root, inner);
            if step == Step::Cell {
                Value::Cell
            } else {
                Value::Pointer(root.into())
            }
        });
        (state.memory).extend(
            (1..=self.seed.function.code().parameters).map(|it| (Root::Local(it), Value::Unknown)),
        );
        if let Start::Parameter(local) = self.seed.trace.start {
            state.memory.insert(Root::Local(local), value);
        }
        state
    }

    /// The index of a context, which is added if it is new and there is room.
    pub fn context(
        &mut self,
        function: &'a Function,
        entry: State<'a>,
        calls_without_counter: usize,
    ) -> Option<usize> {
        let own: &mut Vec<usize> = self.by_function.entry(function).or_default();
        if let Some(&known) = own.iter().find(|&&it| self.contexts[it].entry == entry) {
            return Some(known);
        }
        (own.len() < MAX_CONTEXTS && !function.code().blocks.is_empty()).then_some(())?;
        own.push(self.contexts.len());
        self.contexts.push(Context {
            function,
            entry: entry.clone(),
            calls_without_counter,
            outcomes: States::default(),
            blocks: BTreeMap::new(),
            callers: BTreeSet::new(),
        });
        self.reach(self.contexts.len() - 1, 0, entry);
        Some(self.contexts.len() - 1)
    }

    /// Whether a state on entry has the counter at the place that `seed` names.
    pub fn counter_at(&self, entry: &State<'a>, seed: &Seed<'a>) -> bool {
        let parameters = 1..=seed.function.code().parameters;
        let arguments: Vec<Value> = parameters
            .map(|it| entry.at(&Root::Local(it).into()).clone())
            .collect();
        seed.trace.home() == self.home
            && entry.number_at(&seed.trace, &arguments) == Some(Number::COUNTER)
    }

    pub fn has_run(&self, function: &Function) -> bool {
        self.by_function
            .get(function)
            .is_some_and(|it| !it.is_empty())
    }

    /// Those known so far. The current block is run again when they change.
    pub fn outcomes(&mut self, context: usize) -> Vec<State<'a>> {
        self.contexts[context].callers.insert(self.current);
        self.contexts[context].outcomes.all.clone()
    }

    pub fn function(&self) -> &'a Function {
        self.contexts[self.current.0].function
    }

    /// The end of the current block.
    pub fn point(&self) -> Point<'a> {
        self.function().end_of(self.current.1)
    }

    pub fn go_to(&mut self, block: usize, state: State<'a>) {
        self.reach(self.current.0, block, state);
    }

    fn reach(&mut self, context: usize, block: usize, mut state: State<'a>) {
        let function: &Function = self.contexts[context].function;
        state.memory.retain(
            |root, _| !matches!(*root, Root::Local(local) if !function.is_live(local, block)),
        );
        if self.contexts[context]
            .blocks
            .entry(block)
            .or_default()
            .add(state)
        {
            self.pending
                .insert((Reverse(context), function.order(block), block));
        }
    }

    pub fn finish(&mut self, mut state: State<'a>) {
        state
            .memory
            .retain(|root, _| !matches!(root, Root::Local(1..) | Root::Lent(_)));
        let is_at_limit: bool = state.guard.range.as_point().is_some();
        for number in state
            .memory
            .values()
            .flat_map(Value::leaves)
            .filter_map(Value::number)
        {
            self.log.leaks_at_limit |= is_at_limit && number.counts() && number != Number::COUNTER;
            self.note_move(number, state.guard.range);
        }
        let entry: &State<'a> = &self.contexts[self.current.0].entry;
        let has_number = |state: &State<'a>, root: &Root| {
            state
                .at(&(*root).into())
                .leaves()
                .iter()
                .any(|it| it.number().is_some_and(Number::counts))
        };
        if (entry.memory.keys()).any(|it| {
            !matches!(it, Root::Local(_)) && has_number(entry, it) && !has_number(&state, it)
        }) {
            self.log.loses_counter.insert(self.function());
        }
        // Each level of a recursion would tell of another range, and no caller needs them.
        if self
            .function()
            .node
            .is_some_and(|it| !self.functions.component(it).is_empty())
        {
            state.guard = Guard::new(self.domain());
        }
        let context: &mut Context<'a> = &mut self.contexts[self.current.0];
        if context.outcomes.add(state) {
            for (caller, block) in context.callers.clone() {
                self.pending.insert((
                    Reverse(caller),
                    self.contexts[caller].function.order(block),
                    block,
                ));
            }
        }
    }

    pub fn note_move(&mut self, number: Number, range: Interval) {
        if number.counts() {
            let moved: &mut Interval = self
                .log
                .moves
                .entry(self.contexts[self.current.0].function)
                .or_insert(Interval::point(0.0));
            *moved = moved.hull(number.change(range));
        }
    }

    pub fn may_wrap(&self, direction: Direction) -> bool {
        self.log.may_wrap[direction as usize]
    }
}
