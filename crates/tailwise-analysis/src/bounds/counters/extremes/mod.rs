//! The greatest or the least value that an operand can have anywhere in the program.
//!
//! ```text
//! if self.depth > self.limit        the field `limit` <- `Parser { limit }` <- `new(limit)` <- `new(64)`
//! ```
//!
//! The search goes backwards to the constants. A field has all values that are ever stored in it.

mod operations;
mod places;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::model::mir::Operand;

use super::numbers::{Direction, Interval};
use super::stores::Stores;
use super::traces::{Start, Step, Trace, Traces};
use crate::bounds::code::{Function, Key, Point};
use places::{Query, Search};

#[derive(Clone, Debug, Default)]
pub struct Extreme<'a> {
    /// That of the values that are known.
    known: Option<f64>,
    /// Where a value comes in that is not.
    pub unknown_at: Option<Point<'a>>,
    /// Where `known` is written.
    pub set_at: Option<Point<'a>>,
    /// What a library's callers can change it with. Their values are left out.
    pub setters: BTreeSet<String>,
    /// Whether one of those hands its argument on, and no field keeps it. That need not be a limit at all.
    pub is_argument: bool,
    /// The functions that move a counter in the direction of the search. Their steps are left out.
    pub steps: BTreeSet<&'a Function>,
    /// Whether a cell is given a value that does not come from its last one.
    pub is_overwritten: bool,
}

type Question<'a> = (Direction, Point<'a>, *const Operand, Vec<Key>);

pub struct Extremes<'a> {
    pub traces: &'a Traces<'a>,
    pub stores: Stores<'a>,
    known: RefCell<FxHashMap<Question<'a>, Rc<Extreme<'a>>>>,
}

impl Extreme<'_> {
    pub fn value(&self) -> Option<f64> {
        self.known.filter(|_| self.unknown_at.is_none())
    }
}

impl<'a> Extremes<'a> {
    pub fn new(traces: &'a Traces<'a>) -> Self {
        Self {
            traces,
            stores: Stores::new(traces),
            known: RefCell::default(),
        }
    }

    pub fn of(
        &self,
        direction: Direction,
        point: Point<'a>,
        operand: &'a Operand,
        keys: &[Key],
    ) -> Rc<Extreme<'a>> {
        self.within(direction, point, operand, keys, 0)
    }

    /// Both extremes, or those of the type.
    pub fn interval(&self, point: Point<'a>, operand: &'a Operand, keys: &[Key]) -> Interval {
        let all: Interval = Interval::of_type(point.function.code().type_of(operand));
        let end = |direction: Direction| {
            self.of(direction, point, operand, keys)
                .value()
                .unwrap_or(all.end(direction))
        };
        Interval::new(end(Direction::Down), end(Direction::Up))
    }

    /// The extreme of the values that a counter has before any step in `direction`.
    pub fn of_counter(
        &self,
        direction: Direction,
        function: &'a Function,
        trace: &Trace,
        steps: &FxHashSet<Point<'a>>,
    ) -> Extreme<'a> {
        let mut search: Search<'_, 'a> = self.search(direction, 0);
        let point: Point<'a> = Point {
            function,
            block: 0,
            statement: 0,
        };
        let field = trace.steps.iter().rposition(|it| matches!(it, Step::Field(key, Some(_)) if Some(*key) == trace.field.map(|it| it.1)));
        let keys = trace.steps[field.map_or(0, |it| it + 1)..]
            .iter()
            .filter_map(|it| match it {
                Step::Field(key, _) => Some(*key),
                _ => None,
            });
        search.counter = Some((trace.home(), steps));
        match (&trace.start, trace.field) {
            (_, Some((layout, key))) => {
                search.ask(Query::Field(layout, key, keys.collect()), point)
            }
            (Start::Parameter(local), None) if !trace.is_in_cell() => {
                search.ask(Query::Local(function, *local, keys.collect()), point)
            }
            (Start::Static(name), None) => search.of_static(point, name),
            (Start::Parameter(_), None) => search.unknown(point),
        }
        search.finish()
    }

    fn within(
        &self,
        direction: Direction,
        point: Point<'a>,
        operand: &'a Operand,
        keys: &[Key],
        operators: usize,
    ) -> Rc<Extreme<'a>> {
        let question: Question<'a> = (direction, point, operand, keys.to_vec());
        if let Some(known) = self.known.borrow().get(&question) {
            return Rc::clone(known);
        }
        // A value that is computed from itself has no end.
        let unknown: Extreme<'a> = Extreme {
            unknown_at: Some(point),
            ..Extreme::default()
        };
        self.known
            .borrow_mut()
            .insert(question.clone(), Rc::new(unknown));
        let mut search: Search<'_, 'a> = self.search(direction, operators);
        search.operand(point, operand, keys);
        let found: Rc<Extreme<'a>> = Rc::new(search.finish());
        self.known.borrow_mut().insert(question, Rc::clone(&found));
        found
    }

    fn search(&self, direction: Direction, operators: usize) -> Search<'_, 'a> {
        Search {
            extremes: self,
            functions: self.traces.functions,
            direction,
            operators,
            counter: None,
            found: Extreme::default(),
            seen: FxHashSet::default(),
            pending: Vec::new(),
        }
    }
}
