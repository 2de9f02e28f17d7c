//! The greatest or the least value that an operand can have anywhere in the program.
//!
//! ```text
//! if self.depth > self.limit        the field `limit` <- `Parser { limit }` <- `new(limit)` <- `new(64)`
//! ```
//!
//! The search goes backwards to the constants. A field has all values that are ever stored in it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::model::layouts::LayoutId;
use tailwise_program::model::mir::{Call, Operand, Place, Statement, Value};
use tailwise_program::model::types::Type;

use super::numbers::{Direction, Interval, Number};
use super::stores::{Source, Store, Stores, is_cell};
use super::traces::{Home, Start, Step, Trace, Traces};
use crate::bounds::code::{
    Arm, Definition, Function, Functions, Input, Key, Outcomes, Overflow, Part, Point, Primitive,
    Site, Target, Wrap, integer_bits, literal, parts, pointee,
};
use crate::graph::Entry;

/// After so many places, a value counts as unknown.
const MAX_PLACES: usize = 400;
/// How many operators can stand between a value and its constants.
const MAX_OPERATORS: usize = 6;
const MAX_KEYS: usize = 4;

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

/// A place whose values are wanted, and the keys that lead to the number in it.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Query<'a> {
    Local(&'a Function, usize, Vec<Key>),
    Field(LayoutId, Key, Vec<Key>),
}

type Question<'a> = (Direction, Point<'a>, *const Operand, Vec<Key>);

pub struct Extremes<'a> {
    pub traces: &'a Traces<'a>,
    pub stores: Stores<'a>,
    known: RefCell<FxHashMap<Question<'a>, Rc<Extreme<'a>>>>,
}

struct Search<'s, 'a> {
    extremes: &'s Extremes<'a>,
    functions: &'a Functions<'a>,
    direction: Direction,
    operators: usize,
    /// For a search of where a counter starts: the counter, and the places known to step it.
    counter: Option<(Home, &'s FxHashSet<Point<'a>>)>,
    found: Extreme<'a>,
    seen: FxHashSet<Query<'a>>,
    /// Each with the place that it flows to.
    pending: Vec<(Query<'a>, Point<'a>)>,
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

impl<'a> Search<'_, 'a> {
    fn finish(mut self) -> Extreme<'a> {
        while let Some((query, point)) = self.pending.pop() {
            match query {
                _ if self.seen.len() > MAX_PLACES => self.unknown(point),
                Query::Local(function, local, keys) => self.local(point, function, local, &keys),
                Query::Field(layout, key, keys) => self.field(point, layout, key, &keys),
            }
        }
        self.found
    }

    fn ask(&mut self, query: Query<'a>, point: Point<'a>) {
        let (Query::Local(_, _, keys) | Query::Field(_, _, keys)) = &query;
        if keys.len() > MAX_KEYS {
            self.unknown(point);
        } else if self.seen.insert(query.clone()) {
            self.pending.push((query, point));
        }
    }

    fn unknown(&mut self, point: Point<'a>) {
        self.found.unknown_at.get_or_insert(point);
    }

    fn number(&mut self, point: Point<'a>, value: f64) {
        if self
            .found
            .known
            .is_none_or(|known| (value - known) * self.direction.sign() > 0.0)
        {
            (self.found.known, self.found.set_at) = (Some(value), Some(point));
        }
    }

    fn operand(&mut self, point: Point<'a>, operand: &'a Operand, keys: &[Key]) {
        match operand {
            Operand::Move(place) | Operand::Copy(place) => self.place(point, place, keys),
            Operand::Constant(text) => match (
                literal(text),
                self.functions.static_at(point.function, text),
            ) {
                (Some(value), _) => self.number(point, value),
                (_, Some(_)) if text.contains(": *mut ") => self.unknown(point),
                (_, Some(name)) => self.of_static(point, name),
                _ => self.constant(point, text, keys),
            },
            Operand::Function(_) => self.unknown(point),
        }
    }

    fn constant(&mut self, point: Point<'a>, text: &str, keys: &[Key]) {
        let bodies: Vec<&Function> = self.functions.constant(point.function, text);
        if bodies.is_empty() {
            self.unknown(point);
        }
        bodies
            .into_iter()
            .for_each(|it| self.ask(Query::Local(it, 0, keys.to_vec()), point));
    }

    fn of_static(&mut self, point: Point<'a>, name: &str) {
        let is_key = |it: &&Function| it.local_type(0).name() == "LocalKey";
        match self
            .functions
            .constant(point.function, name)
            .into_iter()
            .find(is_key)
        {
            None => self.constant(point, name, &[]),
            // `thread_local!` writes the first value as an item inside the key.
            Some(key) => {
                let is_first = |it: &&Function| {
                    it.body.names.starts_with(&key.body.names)
                        && it.code().parameters == 0
                        && is_cell(it.local_type(0))
                        && !is_key(it)
                };
                let all = self.functions.mentioning("Cell<", &key.crate_name, false);
                let firsts: Vec<&Function> = all.into_iter().filter(is_first).collect();
                if firsts.is_empty() {
                    self.unknown(point);
                }
                firsts
                    .into_iter()
                    .for_each(|it| self.ask(Query::Local(it, 0, Vec::new()), point));
            }
        }
        self.cell_writes(
            &Home::Static(name.to_owned()),
            &point.function.crate_name,
            &[],
        );
    }

    fn place(&mut self, point: Point<'a>, place: &Place, keys: &[Key]) {
        let function: &Function = point.function;
        let place: &Place = &function.unborrowed(place);
        let mut keys: Vec<Key> = keys.to_vec();
        for part in Vec::from_iter(parts(function.code(), place))
            .into_iter()
            .rev()
        {
            match part {
                Part::Deref(_) => {}
                Part::Field(outer, key)
                    if Key::tag(outer).is_none() || matches!(outer, Type::Anonymous(_)) =>
                {
                    keys.insert(0, key)
                }
                Part::Field(outer, key) => {
                    return match self.functions.layouts.meant(outer, &function.crate_name)[..] {
                        [layout] => self.ask(Query::Field(layout, key, keys), point),
                        _ => self.unknown(point),
                    };
                }
                Part::Element => return self.unknown(point),
            }
        }
        self.ask(Query::Local(function, place.local, keys), point);
    }

    fn field(&mut self, point: Point<'a>, layout: LayoutId, key: Key, keys: &[Key]) {
        let home: Home = Home::Field(layout, key);
        for Store { point, source, .. } in self
            .extremes
            .stores
            .of(layout)
            .iter()
            .filter(|it| it.key == key)
        {
            match source {
                Source::Initial(operand) => self.operand(*point, operand, keys),
                _ if self.is_setter(*point, &home) => {
                    _ = self
                        .found
                        .setters
                        .insert(self.functions.name(point.function))
                }
                Source::Assigned(part, definition) => {
                    self.definition(*point, *definition, part, keys)
                }
                Source::Unknown => self.unknown(*point),
            }
        }
        let (owner, Some(field)) = (
            &self.functions.layouts[layout],
            self.functions.field(layout, key),
        ) else {
            return self.unknown(point);
        };
        if field.types.iter().flat_map(Type::flatten).any(is_cell) {
            self.cell_writes(&home, owner.crate_name(), keys);
        }
        if owner.is_public
            && field.is_public
            && self.functions.is_checked_library(owner.crate_name())
        {
            self.found
                .setters
                .insert(format!("{}.{}", owner.name(), field.name));
        }
    }

    /// Whether a store is in a public function that only a library's callers call, and that only stores.
    fn is_setter(&self, point: Point<'a>, home: &Home) -> bool {
        let function: &Function = point.function;
        let reads = |it: &Operand| {
            self.extremes
                .traces
                .of_operand(function, it)
                .is_some_and(|it| it.home() == *home)
        };
        let Some(node) = function
            .node
            .filter(|&it| self.functions.calls[it].entry == Some(Entry::Public))
        else {
            return false;
        };
        self.functions.callers(node).0.is_empty()
            && self.functions.component(node).is_empty()
            && !function
                .code()
                .statements()
                .flat_map(|it| it.value.operands())
                .any(reads)
    }

    fn cell_writes(&mut self, home: &Home, crate_name: &str, keys: &[Key]) {
        for (point, call) in self.extremes.stores.cell_writes(home, crate_name) {
            let operand: Option<&Operand> = call.arguments.get(1);
            match (
                self.functions.site(point.function, point.block).primitive,
                operand,
            ) {
                (Some(Primitive::Set), Some(value)) => {
                    self.found.is_overwritten = true;
                    self.operand(point, value, keys);
                }
                (Some(Primitive::Fetch(operator)), Some(amount)) => {
                    self.arithmetic(point, operator, None, amount)
                }
                _ => {
                    self.found.is_overwritten = true;
                    self.unknown(point);
                }
            }
        }
    }

    fn local(&mut self, user: Point<'a>, function: &'a Function, local: usize, keys: &[Key]) {
        let of_type: &Type = function.local_type(local);
        let is_own_cell = || {
            is_cell(of_type) && function.code().statements().any(|it| {
            matches!(&it.value, Value::Reference { place, .. } if place.local == local)
        })
        };
        // Only its own body can change a closure.
        let is_lent: bool =
            function.is_lent(local) && (local == 1 || !matches!(of_type, Type::Anonymous(_)));
        if is_lent || is_own_cell() || function.code().blocks.is_empty() {
            return self.unknown(user);
        }
        for (point, definition) in function.definitions(local) {
            let target: Option<&Place> = match definition {
                Definition::Statement(statement) => Some(&statement.target),
                Definition::Call(call) => call.target.as_ref(),
            };
            let key_of = |it: Part<'_>| {
                if let Part::Field(_, key) = it {
                    Some(key)
                } else {
                    None
                }
            };
            match target.and_then(|it| {
                parts(function.code(), it)
                    .map(key_of)
                    .collect::<Option<Vec<Key>>>()
            }) {
                Some(part) => self.definition(point, definition, &part, keys),
                None => self.unknown(point),
            }
        }
        let is_written_through = |it: &Statement| {
            let lent = match &it.value {
                Value::Reference {
                    place,
                    is_mutable: true,
                }
                | Value::RawPointer(place) => Some(place),
                _ => None,
            };
            let is_in_it = |place: &Place| {
                place.local == local
                    && !place.projections.is_empty()
                    && (parts(function.code(), place).find_map(|it| {
                        if let Part::Field(_, key) = it {
                            Some(key)
                        } else {
                            None
                        }
                    }))
                    .is_none_or(|key| keys.first().is_none_or(|it| *it == key))
            };
            lent.into_iter().chain([&it.target]).any(is_in_it)
        };
        // A closure can change what it has captured by value.
        if matches!(of_type, Type::Built(..))
            && !of_type.is_aggregate()
            && function.code().statements().any(is_written_through)
        {
            self.unknown(user);
        }
        if (1..=function.code().parameters).contains(&local) {
            self.parameter(user, function, local, keys);
        }
    }

    fn parameter(&mut self, user: Point<'a>, function: &'a Function, local: usize, keys: &[Key]) {
        let Some(node) = function.node else {
            return self.unknown(user);
        };
        if let (1, true, Type::Anonymous(name)) = (
            local,
            function.body.is_anonymous(),
            pointee(function.local_type(1)),
        ) {
            for maker in self.functions.mentioning(name, &function.crate_name, false) {
                let makes = |it: &(Point<'a>, &Statement)| {
                    matches!(it.1.value, Value::Closure(_))
                        && matches!(maker.code().type_at(&it.1.target), Type::Anonymous(it) if it == name)
                };
                maker
                    .statements()
                    .filter(makes)
                    .for_each(|(point, it)| self.statement(point, it, keys));
            }
            // The state of a coroutine also has its variables.
            return if name.starts_with("closure") {
            } else {
                self.unknown(user)
            };
        }
        let (callers, entry) = self.functions.callers(node);
        match entry {
            Some(Entry::Public) => {
                self.found.setters.insert(self.functions.name(function));
                self.found.is_argument |=
                    !self.seen.iter().any(|it| matches!(it, Query::Field(..)));
            }
            None if !callers.is_empty() => {}
            _ => self.unknown(user),
        }
        for caller in callers {
            if self.functions.of(caller).is_empty() {
                self.unknown(user);
            }
            for caller in self.functions.of(caller) {
                self.arguments(user, caller, function, local, keys);
            }
        }
    }

    /// What `caller` gives `callee` as the parameter `local`.
    fn arguments(
        &mut self,
        user: Point<'a>,
        caller: &'a Function,
        callee: &'a Function,
        local: usize,
        keys: &[Key],
    ) {
        let is_meant = |it: &&Target| Some(self.functions.original(it.to)) == callee.node;
        let mut sites: Vec<(usize, bool)> = Vec::new();
        for block in 0..caller.code().blocks.len() {
            sites.extend(
                self.functions
                    .site(caller, block)
                    .targets
                    .iter()
                    .filter(is_meant)
                    .map(|it| (block, it.is_callee)),
            );
        }
        if self
            .functions
            .other_targets(caller)
            .iter()
            .any(|it| is_meant(&it))
        {
            self.unknown(user);
        }
        for (block, is_callee) in sites {
            let point: Point<'a> = caller.end_of(block);
            let arguments: &[Operand] = caller.code().blocks[block]
                .terminator
                .call()
                .map_or(&[], |it| &it.arguments);
            let Some(position) = (local - 1).checked_sub(callee.body.is_anonymous().into()) else {
                return self.unknown(point);
            };
            let source: Option<(&Operand, Option<Key>)> =
                match self.functions.site(caller, block).primitive {
                    Some(Primitive::Call) => arguments
                        .get(1)
                        .map(|it| (it, Some(Key::Field(position as u32)))),
                    Some(Primitive::With) => arguments.first().map(|it| (it, None)),
                    Some(Primitive::Choice(Arm(Input::Called(_), _), _)) => {
                        Outcomes::of(caller.code().type_of(&arguments[0]))
                            .map(|it| (&arguments[0], Some(it.variant(true).0)))
                    }
                    _ => arguments
                        .get(local - 1)
                        .filter(|_| is_callee)
                        .map(|it| (it, None)),
                };
            match source {
                Some((operand, key)) => {
                    self.operand(point, operand, &[key.as_slice(), keys].concat())
                }
                None => self.unknown(point),
            }
        }
    }

    /// `definition` gives a value to the `part` of a place, of which the part at `keys` is wanted.
    fn definition(
        &mut self,
        point: Point<'a>,
        definition: Definition<'a>,
        part: &[Key],
        keys: &[Key],
    ) {
        match (keys.strip_prefix(part), definition) {
            (Some(rest), Definition::Statement(statement)) => {
                self.statement(point, statement, rest)
            }
            (Some(rest), Definition::Call(call)) => self.call(point, call, rest),
            (None, _) => {}
        }
    }

    fn statement(&mut self, point: Point<'a>, statement: &'a Statement, keys: &[Key]) {
        let code = point.function.code();
        if let Some((discriminant, fields)) =
            point.function.fields_of(statement, self.functions.layouts)
        {
            return match (keys.split_first(), discriminant) {
                (Some((Key::Discriminant, _)), Some(discriminant)) => {
                    self.number(point, discriminant as f64)
                }
                (Some((key @ (Key::Field(_) | Key::InVariant(..)), rest)), _) => {
                    let wanted = fields
                        .iter()
                        .zip(statement.value.operands())
                        .filter(|it| it.0 == key);
                    wanted.for_each(|(_, operand)| self.operand(point, operand, rest));
                }
                _ => self.unknown(point),
            };
        }
        match &statement.value {
            Value::Use(operand) => self.operand(point, operand, keys),
            Value::Reference {
                place,
                is_mutable: false,
            } => self.place(point, place, keys),
            Value::Cast { operand, to, kind } if kind == "IntToInt" => {
                let (from, to): (Interval, Interval) = (
                    Interval::of_type(code.type_of(operand)),
                    Interval::of_type(to),
                );
                match to.contains(from) {
                    true => self.operand(point, operand, keys),
                    false => self.computed(point, &[operand], |it| {
                        it[0].filter(|it| to.contains(it.offset))
                    }),
                }
            }
            Value::Other(name, operands) => {
                match (name.trim_end_matches("WithOverflow"), &operands[..], keys) {
                    ("discriminant", [operand], []) => {
                        self.operand(point, operand, &[Key::Discriminant])
                    }
                    ("Not", [operand], [])
                        if integer_bits(code.type_at(&statement.target)) == Some((1, false)) =>
                    {
                        self.computed(point, &[operand], |it| {
                            Some(Number::constant(1.0).minus(it[0]?))
                        });
                    }
                    (operator, [left, right], [] | [Key::Field(0)]) => {
                        self.arithmetic(point, operator, Some(left), right)
                    }
                    _ => self.unknown(point),
                }
            }
            _ => self.unknown(point),
        }
    }

    /// With no `left`, that is the cell which is being searched.
    fn arithmetic(
        &mut self,
        point: Point<'a>,
        operator: &str,
        left: Option<&'a Operand>,
        right: &'a Operand,
    ) {
        let amount: Interval = match right {
            Operand::Constant(_) if self.operators < MAX_OPERATORS => self.interval(point, right).0,
            _ => Interval::of_type(point.function.code().type_of(right)),
        };
        let is_fixed: bool = matches!(left, Some(Operand::Constant(_)));
        let is_unsigned: bool =
            left.is_some_and(|it| Interval::of_type(point.function.code().type_of(it)).low == 0.0);
        let moves: Option<Direction> = match operator {
            "Add" if amount.low >= 0.0 => Some(Direction::Up),
            "Sub" if amount.low >= 0.0 => Some(Direction::Down),
            "Div" | "Shr" | "Rem" if is_unsigned => Some(Direction::Down),
            _ => None,
        };
        let is_step = |(home, steps): &(Home, &FxHashSet<Point<'a>>)| {
            let trace = |it: &Operand| self.extremes.traces.of_operand(point.function, it);
            steps.contains(&point)
                || *home != Home::Parameter
                    && left.is_none_or(|it| trace(it).is_some_and(|it| it.home() == *home))
        };
        let is_away: bool = !is_fixed && moves == Some(self.direction.reversed());
        if is_away || self.counter.as_ref().is_some_and(is_step) {
            self.found
                .steps
                .extend((!is_away).then_some(point.function));
            return left.into_iter().for_each(|it| self.operand(point, it, &[]));
        }
        match left {
            Some(left) => self.computed(point, &[left, right], |it| match operator {
                "Shl" => Some(it[0]?.times(it[1]?.as_constant()?.exp2())),
                _ => it[0]?.apply(operator, it[1]?, Interval::ALL),
            }),
            None => self.unknown(point),
        }
    }

    fn computed(
        &mut self,
        point: Point<'a>,
        operands: &[&'a Operand],
        compute: impl Fn(&[Option<Number>]) -> Option<Number>,
    ) {
        let mut numbers: Vec<Option<Number>> = Vec::new();
        for operand in operands.iter().filter(|_| self.operators < MAX_OPERATORS) {
            let (values, ends): (Interval, [Rc<Extreme<'a>>; 2]) = self.interval(point, operand);
            for end in ends {
                self.found.setters.extend(end.setters.iter().cloned());
                self.found.is_argument |= end.is_argument;
            }
            numbers.push(Some(Number::within(values)));
        }
        numbers.resize(operands.len(), None);
        match compute(&numbers)
            .map(|it| it.offset.end(self.direction))
            .filter(|it| it.is_finite())
        {
            Some(value) => self.number(point, value),
            None => self.unknown(point),
        }
    }

    fn interval(&self, point: Point<'a>, operand: &'a Operand) -> (Interval, [Rc<Extreme<'a>>; 2]) {
        let [least, greatest] = [Direction::Down, Direction::Up].map(|it| {
            self.extremes
                .within(it, point, operand, &[], self.operators + 1)
        });
        let values: Interval = Interval::new(
            least.value().unwrap_or(f64::NEG_INFINITY),
            greatest.value().unwrap_or(f64::INFINITY),
        );
        (values, [least, greatest])
    }

    fn call(&mut self, point: Point<'a>, call: &'a Call, keys: &[Key]) {
        let code = point.function.code();
        let site = self.functions.site(point.function, point.block);
        let result: &Type = call
            .target
            .as_ref()
            .map_or(&Type::Unknown, |it| code.type_at(it));
        match (site.primitive, &call.arguments[..]) {
            (
                Some(Primitive::Deref | Primitive::Same | Primitive::NewCell | Primitive::Get),
                [first, ..],
            ) => self.operand(point, first, keys),
            (Some(Primitive::Empty), _) if matches!(keys, [] | [Key::Discriminant]) => {
                self.number(point, 0.0)
            }
            (Some(Primitive::Empty), _) => {}
            (Some(Primitive::Arithmetic(operator, overflow)), [left, right])
                if keys.len() == usize::from(overflow == Overflow::GivesNone)
                    && keys != [Key::Discriminant] =>
            {
                self.arithmetic(point, operator, Some(left), right);
            }
            (Some(primitive @ (Primitive::Min | Primitive::Max)), [left, right])
                if keys.is_empty() =>
            {
                let pick: fn(f64, f64) -> f64 = if primitive == Primitive::Min {
                    f64::min
                } else {
                    f64::max
                };
                self.computed(point, &[left, right], |it| {
                    let (left, right): (Interval, Interval) = (it[0]?.offset, it[1]?.offset);
                    Some(Number::within(Interval::new(
                        pick(left.low, right.low),
                        pick(left.high, right.high),
                    )))
                });
            }
            (Some(Primitive::Choice(success, failure)), [receiver, ..]) => {
                for (is_success, arm) in [(true, success), (false, failure)] {
                    let payload: Option<Key> =
                        Outcomes::of(code.type_of(receiver)).map(|it| it.variant(is_success).0);
                    self.arm(point, call, arm, payload, Outcomes::of(result), keys);
                }
            }
            _ if site.is_library || site.is_unknown || site.has_stand_in => self.unknown(point),
            _ => {
                let callees = site.targets.iter().flat_map(|it| self.functions.of(it.to));
                callees.for_each(|it| self.ask(Query::Local(it, 0, keys.to_vec()), point));
            }
        }
    }

    fn arm(
        &mut self,
        point: Point<'a>,
        call: &'a Call,
        Arm(input, wrap): Arm,
        payload: Option<Key>,
        result: Option<Outcomes>,
        keys: &[Key],
    ) {
        let inside: &[Key] = match (result.map(|it| it.variant(wrap == Wrap::Success)), keys) {
            _ if wrap == Wrap::Bare => keys,
            (Some((_, discriminant)), [Key::Discriminant]) => {
                return self.number(point, discriminant as f64);
            }
            (Some((key, _)), [first, rest @ ..]) if *first == key => rest,
            (Some(_), [_, ..]) => return,
            _ => return self.unknown(point),
        };
        match (input, payload) {
            (Input::Payload, Some(key)) => {
                self.operand(point, &call.arguments[0], &[&[key], inside].concat())
            }
            (Input::Argument(index), _) => self.operand(point, &call.arguments[index], inside),
            (Input::Bool(flag), _) => self.number(point, flag.into()),
            (Input::Panic, _) => {}
            (Input::Called(_), _) => {
                let site: &Site = self.functions.site(point.function, point.block);
                match site
                    .only_target()
                    .filter(|_| !site.has_stand_in)
                    .map(|it| self.functions.of(it.to))
                {
                    Some([closure]) if closure.body.is_anonymous() => {
                        self.ask(Query::Local(closure, 0, inside.to_vec()), point)
                    }
                    _ => self.unknown(point),
                }
            }
            _ => self.unknown(point),
        }
    }
}
