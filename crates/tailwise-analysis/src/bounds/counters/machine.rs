//! Runs functions on what is known of one counter, until nothing new is learnt.
//!
//! A function is run once for each *context*: the shape in which it is given the counter. Its
//! *outcomes* are its states on return. A recursive call uses those that are known so far, and is run
//! again when there are more.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::extremes::Extremes;
use super::numbers::{Direction, Interval, Number};
use super::seeds::Seed;
use super::state::{Guard, State};
use super::traces::{Home, Start, Step};
use super::values::{Root, Value};
use crate::bounds::code::{Function, Functions, Key, Outcomes, Point};

/// A block with more distinct states than this has them joined.
const MAX_STATES: usize = 12;
/// After so many changes to a block's states, its intervals are widened.
const MAX_EXACT_CHANGES: u32 = 6;
const MAX_CONTEXTS: usize = 12;
/// After so many blocks and callees, the counter is given up.
const MAX_WORK: usize = 300_000;
/// A mere flag is given up after this many, and these for each block of the cycle. So is a counter that
/// a call has lost, unless a test is seen to guard another.
const WORK_FOR_A_DOUBTFUL_ONE: (usize, usize) = (3_000, 4);

pub struct Machine<'a> {
    pub functions: &'a Functions<'a>,
    pub extremes: &'a Extremes<'a>,
    pub seed: Seed<'a>,
    pub home: Home,
    /// The functions of the cycle, without copies.
    pub members: Rc<FxHashSet<NodeIndex>>,
    /// The nodes from which a call can lead to a change of the counter's cell.
    pub cell_writers: Rc<FxHashSet<NodeIndex>>,
    pub contexts: Vec<Context<'a>>,
    pub log: Log<'a>,
    by_function: FxHashMap<&'a Function, Vec<usize>>,
    /// The newest context first, and in it the earliest block.
    pending: BTreeSet<(Reverse<usize>, usize, Position)>,
    /// What is being run.
    pub current: Position,
    pub work: usize,
}

/// One state at the start of a block.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub context: usize,
    pub block: usize,
    state: usize,
}

pub struct Context<'a> {
    pub function: &'a Function,
    pub entry: State<'a>,
    /// How many calls ago the counter was last passed on.
    pub calls_without_counter: usize,
    outcomes: States<'a>,
    blocks: BTreeMap<usize, States<'a>>,
    callers: BTreeSet<Position>,
}

#[derive(Default)]
struct States<'a> {
    all: Vec<Rc<State<'a>>>,
    signatures: Vec<Vec<f64>>,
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
    pub passings: FxHashMap<(EdgeIndex, NodeIndex), Vec<Passing<'a>>>,
    /// Whether one of those has no counter, and whether a test has bounded the counter of one.
    pub has_lost_call: bool,
    pub has_guarded_call: bool,
    /// Whether a predicate has tested it for std, as in `filter`. What that rules out is not followed.
    pub has_hidden_test: bool,
    /// Each caller with a callee that it has given the counter.
    pub given: FxHashSet<(&'a Function, &'a Function)>,
    /// For each function, how far it has moved the counter when it makes a call or returns.
    pub moves: FxHashMap<&'a Function, Interval>,
    /// The functions after which the counter's value may not be known.
    pub loses_counter: FxHashSet<&'a Function>,
    /// The counter's range at each return of a member, and whether that gives `None` or an error.
    pub returns: Vec<(Interval, bool)>,
    /// The arithmetic on the counter.
    pub steps: FxHashSet<Point<'a>>,
    /// Whether an unchecked step can pass the high end of the counter's type, and the low one.
    pub may_wrap: [bool; 2],
    /// Whether a function returns with the counter moved, after it has found it equal to a limit.
    pub leaks_at_limit: bool,
    /// By function, what a library's callers can switch its branches with.
    pub setters: FxHashMap<&'a Function, BTreeSet<String>>,
    /// Tests whose limit would be known, but for the value that comes in at the second point.
    pub lifted: Vec<(Point<'a>, Point<'a>)>,
}

impl<'a> States<'a> {
    /// The index of the state that has changed, if one has.
    fn add(&mut self, state: State<'a>) -> Option<usize> {
        let signature: Vec<f64> = state.signature();
        let same: Option<usize> = self.signatures.iter().position(|it| *it == signature);
        let Some(index) = same.or((self.all.len() == MAX_STATES).then_some(MAX_STATES - 1)) else {
            self.all.push(Rc::new(state));
            self.signatures.push(signature);
            return Some(self.all.len() - 1);
        };
        (*self.all[index] != state).then_some(())?;
        let hull = if self.changes < MAX_EXACT_CHANGES {
            Interval::hull
        } else {
            Interval::widened
        };
        let joined: State<'a> = self.all[index].join(&state, hull);
        (joined != *self.all[index]).then_some(())?;
        self.changes += 1;
        self.signatures[index] = joined.signature();
        self.all[index] = Rc::new(joined);
        Some(index)
    }
}

impl<'a> Machine<'a> {
    /// `None` if it takes too long. Its work is added to `spent`.
    pub fn run(
        extremes: &'a Extremes<'a>,
        seed: Seed<'a>,
        members: Rc<FxHashSet<NodeIndex>>,
        cell_writers: Rc<FxHashSet<NodeIndex>>,
        spent: &Cell<usize>,
    ) -> Option<Self> {
        let mut machine: Self = Self {
            functions: extremes.traces.functions,
            extremes,
            home: seed.trace.home(),
            members,
            cell_writers,
            contexts: Vec::new(),
            log: Log::default(),
            by_function: FxHashMap::default(),
            pending: BTreeSet::new(),
            current: Position::default(),
            work: 0,

            seed,
        };
        machine.context(machine.seed.function, machine.first_state(), 0)?;
        let blocks = machine
            .members
            .iter()
            .flat_map(|&it| machine.functions.of(it))
            .map(|it| it.code().blocks.len());
        let (least, each): (usize, usize) = WORK_FOR_A_DOUBTFUL_ONE;
        let patience: usize = least + each * blocks.sum::<usize>();
        let is_flag: bool = machine.seed.is_flag();
        let is_doubtful = |log: &Log<'a>| is_flag || log.has_lost_call && !log.has_guarded_call;
        while machine.work
            < if is_doubtful(&machine.log) {
                patience
            } else {
                MAX_WORK
            }
        {
            let Some((_, _, at)) = machine.pending.pop_first() else {
                for context in &mut machine.contexts {
                    (context.blocks, context.outcomes, context.callers) = Default::default();
                }
                spent.update(|it| it + machine.work);
                return Some(machine);
            };
            machine.current = at;
            machine.work += 1;
            machine.run_block(State::clone(
                &machine.contexts[at.context].blocks[&at.block].all[at.state],
            ));
        }
        spent.update(|it| it + machine.work);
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

    /// Whether the function has so many contexts that the next should tell it as little as it can.
    pub fn is_crowded(&self, function: &Function) -> bool {
        self.by_function
            .get(function)
            .is_some_and(|it| it.len() >= MAX_CONTEXTS / 2)
    }

    pub fn has_run(&self, function: &Function) -> bool {
        self.by_function
            .get(function)
            .is_some_and(|it| !it.is_empty())
    }

    /// Those known so far. The current block is run again when they change.
    pub fn outcomes(&mut self, context: usize) -> Vec<Rc<State<'a>>> {
        self.contexts[context].callers.insert(self.current);
        self.contexts[context].outcomes.all.clone()
    }

    pub fn function(&self) -> &'a Function {
        self.contexts[self.current.context].function
    }

    /// The end of the current block.
    pub fn point(&self) -> Point<'a> {
        self.function().end_of(self.current.block)
    }

    pub fn go_to(&mut self, block: usize, state: State<'a>) {
        self.reach(self.current.context, block, state);
    }

    fn reach(&mut self, context: usize, block: usize, mut state: State<'a>) {
        let function: &Function = self.contexts[context].function;
        state.memory.retain(
            |root, _| !matches!(*root, Root::Local(local) if !function.is_live(local, block)),
        );
        if let Some(state) = self.contexts[context]
            .blocks
            .entry(block)
            .or_default()
            .add(state)
        {
            self.schedule(Position {
                context,
                block,
                state,
            });
        }
    }

    fn schedule(&mut self, at: Position) {
        let order: usize = self.contexts[at.context].function.order(at.block);
        self.pending.insert((Reverse(at.context), order, at));
    }

    pub fn finish(&mut self, mut state: State<'a>) {
        state
            .memory
            .retain(|root, _| !matches!(root, Root::Local(1..) | Root::Lent(_)));
        if self
            .function()
            .node
            .is_some_and(|it| self.members.contains(&it))
        {
            let failure: Option<f64> =
                Outcomes::of(self.function().local_type(0)).map(|it| it.failure.1 as f64);
            let variant: Option<Number> = state
                .at(&Root::Local(0).into())
                .part(Key::Discriminant)
                .number();
            let fails: bool = failure.is_some() && variant.and_then(Number::as_constant) == failure;
            self.log.returns.push((state.guard.range, fails));
        }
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
        let entry: &State<'a> = &self.contexts[self.current.context].entry;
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
        let context: &mut Context<'a> = &mut self.contexts[self.current.context];
        if context.outcomes.add(state).is_some() {
            context
                .callers
                .clone()
                .into_iter()
                .for_each(|it| self.schedule(it));
        }
    }

    pub fn note_move(&mut self, number: Number, range: Interval) {
        if number.counts() {
            let moved: &mut Interval = self
                .log
                .moves
                .entry(self.contexts[self.current.context].function)
                .or_insert(Interval::point(0.0));
            *moved = moved.hull(number.change(range));
        }
    }

    pub fn may_wrap(&self, direction: Direction) -> bool {
        self.log.may_wrap[direction as usize]
    }
}
