//! Calls of functions that have MIR: from the caller's state to the callee's, and back.

use std::collections::BTreeMap;
use std::rc::Rc;

use tailwise_program::model::mir::Call;

use super::machine::{Machine, Passing};
use super::numbers::{Direction, Number};
use super::state::{Guard, State};
use super::statements::Results;
use super::values::{Location, MAX_NESTING, Root, Value};
use crate::bounds::code::{Function, Key, Site, Target};

/// How far a cycle is followed where it has no counter, in case it sets one to a constant.
const MAX_CALLS_WITHOUT_COUNTER: usize = 3;
/// A function with no more blocks than this is also told its caller's constants.
const MAX_HELPER_BLOCKS: usize = 40;

/// A callee's state on entry, and how that relates to its caller's.
struct Frame<'a> {
    entry: State<'a>,
    /// The caller's location of each of its objects.
    objects: Vec<Location>,
    /// Its counter, in terms of the caller's.
    counter: Option<Number>,
}

impl<'a> Machine<'a> {
    pub fn call(&mut self, mut state: State<'a>, call: &'a Call) -> Results<'a> {
        let point = self.point();
        let site: &'a Site = self.functions.site(point.function, point.block);
        let arguments: Vec<Value> = call
            .arguments
            .iter()
            .map(|it| self.operand(&mut state, point, it))
            .collect();
        if site.is_unknown {
            self.forgetting(&mut state, &arguments);
            return self.call_back(state, site.targets.iter(), Vec::new());
        } else if let Some(results) = site
            .primitive
            .and_then(|it| self.primitive(&state, it, call, &arguments))
        {
            return results;
        }
        let mut results: Results<'a> = Vec::new();
        for target in site.targets.iter().filter(|it| it.is_callee) {
            results.extend(self.invoke_all(&state, target, &arguments));
        }
        if site.is_library {
            results.extend(self.library(state, site, call, &arguments));
        }
        results
    }

    /// Calls each body of a target.
    pub fn invoke_all(
        &mut self,
        state: &State<'a>,
        target: &Target,
        arguments: &[Value],
    ) -> Results<'a> {
        let callees: &'a [Function] = self.functions.of(target.to);
        if callees.is_empty() {
            let mut state: State<'a> = state.clone();
            self.forgetting(&mut state, arguments);
            return self.call_back(state, [target], Vec::new());
        }
        callees
            .iter()
            .flat_map(|it| self.invoke(state.clone(), target, it, arguments))
            .collect()
    }

    pub fn invoke(
        &mut self,
        mut state: State<'a>,
        target: &Target,
        callee: &'a Function,
        arguments: &[Value],
    ) -> Results<'a> {
        self.work += 1;
        let is_member: bool = callee.node.is_some_and(|it| self.members.contains(&it));
        let writes_cell: bool = callee
            .node
            .is_some_and(|it| self.cell_writers.contains(&it));
        let carries: bool = arguments.iter().any(|it| state.carries(it));
        if !is_member && !writes_cell && !carries {
            let result: Value = self.forgetting(&mut state, arguments);
            return vec![(state, result)];
        }
        let is_helper: bool = callee.code().blocks.len() <= MAX_HELPER_BLOCKS
            && !self.is_crowded(callee)
            && callee
                .node
                .is_some_and(|it| self.functions.component(it).is_empty());
        let mut before: State<'a> = state.clone();
        let Frame {
            mut entry,
            objects,
            mut counter,
        } = self.frame(&mut state, callee, arguments, is_helper);
        let mut distance: usize = 0;
        if callee == self.seed.function && is_member {
            // Whatever else it is given, its counter is at the place where the search has started.
            let given: Option<Number> = before.number_at(&self.seed.trace, arguments);
            if given != counter || given.is_none() {
                self.pass(target, &before, given.filter(|it| !it.counts()));
                return self.without_effect_known(before, arguments);
            }
        } else if counter.is_none() && !state.memory.contains_key(&Root::Cell) {
            distance = self.contexts[self.current.context].calls_without_counter + 1;
            (counter, entry.guard) = (Some(Number::COUNTER), state.guard.clone());
        }
        let context: Option<usize> = (distance <= MAX_CALLS_WITHOUT_COUNTER)
            .then(|| self.context(callee, entry, distance))
            .flatten();
        self.pass(target, &state, context.and(counter));
        let Some(context) = context else {
            return self.without_effect_known(std::mem::replace(&mut before, state), arguments);
        };
        if let Some(counter) = counter.filter(|_| distance == 0) {
            self.log.given.insert((self.function(), callee));
            self.note_move(counter, state.guard.range);
        }
        let outcomes: Vec<Rc<State<'a>>> = self.outcomes(context);
        outcomes
            .iter()
            .filter_map(|it| returned(state.clone(), it, &objects, counter))
            .collect()
    }

    fn without_effect_known(&self, mut state: State<'a>, arguments: &[Value]) -> Results<'a> {
        state
            .memory
            .entry(Root::Cell)
            .and_modify(|it| *it = Value::Unknown);
        let result: Value = self.forgetting(&mut state, arguments);
        vec![(state, result)]
    }

    /// Notes what a member gets as its counter, if the target is one.
    pub fn pass(&mut self, target: &Target, state: &State<'a>, counter: Option<Number>) {
        if self.members.contains(&self.functions.original(target.to)) {
            self.log.has_lost_call |= counter.is_none();
            self.log.has_guarded_call |= [Direction::Up, Direction::Down]
                .into_iter()
                .any(|it| state.guard.test(it).is_some());
            let passing: Passing<'a> = Passing {
                point: self.point(),
                counter,
                guard: state.guard.clone(),
            };
            let known: &mut Vec<Passing<'a>> = self
                .log
                .passings
                .entry((target.edge, target.to))
                .or_default();
            if !known.contains(&passing) {
                known.push(passing);
            }
        }
    }

    /// What the callee is not told of is forgotten in `state`, since it may change that.
    fn frame(
        &self,
        state: &mut State<'a>,
        callee: &Function,
        arguments: &[Value],
        is_helper: bool,
    ) -> Frame<'a> {
        let mut memory: BTreeMap<Root, Value> = BTreeMap::new();
        let mut objects: Vec<Location> = Vec::new();
        let given = (1..=callee.code().parameters).map(|it| {
            (
                Root::Local(it),
                arguments.get(it - 1).cloned().unwrap_or_default(),
            )
        });
        let mut pending: Vec<(Root, Value)> = given
            .chain(
                state
                    .memory
                    .get(&Root::Cell)
                    .map(|it| (Root::Cell, it.clone())),
            )
            .collect();
        while let Some((root, value)) = pending.pop() {
            let copy: Value = value.map(&mut |leaf| match leaf {
                Value::Pointer(location)
                    if state.carries(leaf)
                        && objects.len() < MAX_NESTING
                        && location.root != Root::Cell =>
                {
                    let root: Root = Root::Object(objects.len());
                    objects.push(location.clone());
                    pending.push((root, state.at(location).clone()));
                    Value::Pointer(root.into())
                }
                Value::Pointer(location) if location.root == Root::Cell => leaf.clone(),
                Value::Number(number)
                    if !number.counts() && (!is_helper || !matches!(root, Root::Local(_))) =>
                {
                    Value::Unknown
                }
                Value::Pointer(_) => self.forgetting(state, std::slice::from_ref(leaf)),
                _ => leaf.clone(),
            });
            memory.insert(root, copy);
        }

        // Of several numbers, the one in place counts, or else one that has moved.
        let numbers = |root: &Root, value: &Value| {
            let numbers = value
                .leaves()
                .into_iter()
                .filter_map(Value::number)
                .filter(|it| it.counts());
            Vec::from_iter(
                numbers.map(|it| (matches!(root, Root::Local(_)), it == Number::COUNTER, it)),
            )
        };
        let all = memory.iter().flat_map(|(root, value)| numbers(root, value));
        let counter: Option<Number> = all.min_by_key(|it| (it.0, it.0 && it.1)).map(|it| it.2);
        let mut is_first: bool = true;
        for value in memory.values_mut() {
            let relative: Value = value.map(&mut |leaf| match (
                leaf.number().filter(|it| it.counts()),
                counter,
            ) {
                (Some(number), Some(counter))
                    if number == counter && std::mem::take(&mut is_first) =>
                {
                    Value::Number(Number::COUNTER)
                }
                (Some(number), Some(counter)) if is_helper && number.slope == counter.slope => {
                    Value::Number(Number::COUNTER.plus(number.minus(counter)))
                }
                (Some(_), _) => Value::Unknown,
                (None, _) => leaf.clone(),
            });
            *value = relative.trimmed();
        }
        let known = counter
            .filter(|_| is_helper)
            .and_then(|it| it.values(state.guard.range).meet(self.domain()));
        let guard: Guard<'a> = Guard::new(known.unwrap_or(self.domain()));
        Frame {
            entry: State { memory, guard },
            objects,
            counter,
        }
    }
}

/// The caller's state and the result, after the callee has returned in the state `outcome`.
fn returned<'a>(
    mut state: State<'a>,
    outcome: &State<'a>,
    objects: &[Location],
    counter: Option<Number>,
) -> Option<(State<'a>, Value)> {
    if let Some(counter) = counter {
        state.guard.import(counter, &outcome.guard)?;
    }
    let translated = |root: Root| -> Value {
        outcome.at(&root.into()).map(&mut |leaf| match leaf {
            Value::Number(number) if number.counts() => counter
                .map(|it| Value::Number(number.given(it)))
                .unwrap_or_default(),
            Value::Pointer(Location {
                root: Root::Object(index),
                keys,
            }) => Value::Pointer(Location {
                root: objects[*index].root,
                keys: [&objects[*index].keys[..], keys as &[Key]].concat(),
            }),
            Value::Pointer(Location {
                root: Root::Local(_) | Root::Lent(_),
                ..
            }) => Value::Unknown,
            _ => leaf.clone(),
        })
    };
    for (index, location) in objects.iter().enumerate() {
        state.store(location, translated(Root::Object(index)));
    }
    state
        .memory
        .entry(Root::Cell)
        .and_modify(|it| *it = translated(Root::Cell));
    Some((state, translated(Root::Local(0))))
}
