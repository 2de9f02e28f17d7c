//! Calls of std's generic functions, and drops: code without MIR that may call code with.
//!
//! std cannot look into a closure or another crate's type. So it can reach a counter in one only by
//! calling back, any number of times and in any order, or by replacing the whole value.

use tailwise_program::model::mir::{Call, Place};
use tailwise_program::model::types::{Shape, Type};

use super::machine::Machine;
use super::numbers::{Interval, Number};
use super::state::State;
use super::statements::Results;
use super::traces::is_mutable_pointer;
use super::values::{Location, Root, Value};
use crate::bounds::code::{Function, Key, Outcomes, Site, Target, pointee};

/// After so many rounds of callbacks, what still changes is widened.
const EXACT_ROUNDS: usize = 2;
/// std's functions that return after a callback has panicked.
const CATCHING: [&str; 3] = ["catch_unwind", "join", "scope"];
/// A stand-in is followed with no more values than this.
const MAX_LENT: usize = 4;

impl<'a> Machine<'a> {
    /// A call of a function of std's that is no primitive.
    pub fn library(
        &mut self,
        mut state: State<'a>,
        site: &'a Site,
        call: &'a Call,
        arguments: &[Value],
    ) -> Results<'a> {
        let function: &Function = self.function();
        let code = function.code();
        if self
            .extremes
            .stores
            .may_write(self.point(), call, &self.home)
        {
            state
                .memory
                .entry(Root::Cell)
                .and_modify(|it| *it = Value::Unknown);
        }
        let types: Vec<Type> = call
            .arguments
            .iter()
            .map(|it| function.concrete(code.type_of(it)).into_owned())
            .collect();
        let replaces: bool = (code.type_of(&call.callee).segments().iter())
            .any(|it| matches!(&*it.name, "mem" | "ptr" | "pin"));
        let results = || {
            site.targets
                .iter()
                .flat_map(|it| self.functions.of(it.to))
                .map(|it| it.local_type(0))
                // What is handed to a stand-in is followed in `call_back`.
                .filter(|_| !site.has_stand_in)
        };
        let mut lent: Vec<Value> = Vec::new();
        for (index, value) in arguments.iter().enumerate() {
            let inner: Value = state
                .target(value)
                .map_or_else(|| value.clone(), |it| state.at(&it).clone());
            let own: &Type = pointee(&types[index]);
            let others = || {
                types
                    .iter()
                    .enumerate()
                    .filter(|it| it.0 != index)
                    .map(|it| it.1)
            };
            let can_keep = |it: &Type| is_mutable_pointer(it) && has_closure(it);
            let has_namesake = |it: &Type| it.flatten().iter().any(|it| it.name() == own.name());
            match inner {
                _ if !state.carries(value) || replaces => state.forget(value),
                _ if has_closure(own) && others().any(can_keep) => state.forget(value),
                Value::Holding(values) => lent.extend(values),
                _ if is_closure(own) => lent.push(value.clone()),
                _ if Key::tag(own).is_some() && !others().chain(results()).any(has_namesake) => {
                    lent.push(value.clone())
                }
                _ => state.forget(value),
            }
        }
        let result: &Type = &function.concrete(
            call.target
                .as_ref()
                .map_or(&Type::Unknown, |it| code.type_at(it)),
        );
        // A stand-in's own types were chosen before it was given anything, so they cannot borrow that.
        let may_hold = |state: &State<'a>, value: &Value| {
            let inner: Value = state.shared(value);
            has_closure(result)
                || result.flatten().into_iter().any(|it| {
                    is_open(it) && !site.has_stand_in
                        || Key::tag(it).is_some_and(|it| inner.has(it))
                })
        };
        let is_kept: bool = lent.iter().any(|it| may_hold(&state, it));
        let mut results: Results<'a> =
            self.call_back(state, site.targets.iter().filter(|it| !it.is_callee), lent);
        // No panic is followed, so nothing is known of where one that is caught has left the counter.
        let path: &Type = code.type_of(&call.callee);
        if path.is_in_std()
            && CATCHING.contains(&path.name())
            && matches!(&*path.segments()[1].name, "panic" | "thread")
        {
            for (state, held) in &mut results {
                state.forget(&std::mem::take(held));
                state
                    .memory
                    .entry(Root::Cell)
                    .and_modify(|it| *it = Value::Unknown);
            }
        }
        for (state, held) in results.iter_mut().filter(|_| !is_kept) {
            // A closure that nothing here is seen to call may run on another thread.
            if site.targets.is_empty() && types.iter().any(is_closure) {
                state.forget(held);
            }
            *held = Value::Unknown;
        }
        results
    }

    /// Runs `targets` until nothing changes. Each gets those of the `lent` values that fit its
    /// parameters, and the result holds them all.
    pub fn call_back<'t>(
        &mut self,
        mut state: State<'a>,
        targets: impl IntoIterator<Item = &'t Target>,
        lent: Vec<Value>,
    ) -> Results<'a> {
        let mut count: usize = lent.len();
        let keeps_results: bool = self
            .functions
            .site(self.function(), self.current.block)
            .has_stand_in;
        state.memory.extend(
            lent.into_iter()
                .enumerate()
                .map(|(index, it)| (Root::Lent(index), it)),
        );
        let mut callbacks: Vec<(Target, &'a Function, bool)> = Vec::new();
        for target in targets {
            let own: &'a [Function] = self.functions.of(target.to);
            callbacks.extend(own.iter().map(|it| (*target, it, false)));
            if own.is_empty() {
                self.pass(target, &state, None);
                if count > 0 || state.memory.contains_key(&Root::Cell) {
                    let destructors = self.functions.destructors(target.to);
                    let bodies = destructors
                        .iter()
                        .flat_map(|&to| self.functions.of(to).iter().map(move |it| (to, it)));
                    callbacks.extend(bodies.map(|(to, it)| (Target { to, ..*target }, it, true)));
                }
            }
        }
        for round in 0.. {
            let before: State<'a> = state.clone();
            for (target, callee, is_destructor) in &callbacks {
                let arguments: Vec<Value> = self.lend(&mut state, callee, count, *is_destructor);
                for (mut after, result) in self.invoke(state.clone(), target, callee, &arguments) {
                    if keeps_results {
                        count = keep(
                            &mut after,
                            count,
                            &result,
                            &callee.concrete(callee.local_type(0)),
                        );
                        for index in 0..count {
                            let root: Root = Root::Lent(index);
                            state
                                .memory
                                .entry(root)
                                .or_insert_with(|| after.at(&root.into()).clone());
                        }
                    } else {
                        after.forget(&result);
                    }
                    self.log.has_hidden_test |=
                        after.guard != state.guard && callee.local_type(0).name() == "bool";
                    after.guard = state.guard.clone();
                    state = state.join(
                        &after,
                        if round < EXACT_ROUNDS {
                            Interval::hull
                        } else {
                            Interval::widened
                        },
                    );
                }
            }
            if state == before {
                break;
            }
        }
        let held: Vec<Value> = (0..count)
            .filter_map(|it| state.memory.remove(&Root::Lent(it)))
            .collect();
        vec![(state, Value::Holding(held).trimmed())]
    }

    /// The arguments of a callback. A destructor's can be anywhere inside a lent value.
    fn lend(
        &self,
        state: &mut State<'a>,
        callee: &Function,
        count: usize,
        is_destructor: bool,
    ) -> Vec<Value> {
        let mut arguments: Vec<Value> = Vec::new();
        for local in 1..=callee.code().parameters {
            let wanted: &Type = &callee.concrete(callee.local_type(local));
            let mut found: Vec<Location> = Vec::new();
            for root in (0..count).map(Root::Lent) {
                let location: Location =
                    state.target(state.at(&root.into())).unwrap_or(root.into());
                let is_inside =
                    |part: &Type| Key::tag(part).is_some_and(|it| state.at(&location).has(it));
                match Key::tag(pointee(wanted)) {
                    Some(tag) if is_destructor => found.extend(tagged(state, root.into(), tag)),
                    Some(tag) if state.at(&location).has(tag) => found.push(location),
                    _ if wanted.flatten().into_iter().any(is_inside) => {
                        state.forget(&Value::Pointer(root.into()))
                    }
                    _ => {}
                }
            }
            let argument: Option<Value> = match &found[..] {
                [only] => argument_at(state, only, wanted)
                    .or_else(|| through_two_pointers(state, only, wanted)),
                _ => None,
            };
            if argument.is_none() {
                found
                    .into_iter()
                    .for_each(|it| state.forget(&Value::Pointer(it)));
            }
            arguments.push(argument.unwrap_or_default());
        }
        arguments
    }

    pub fn drop_place(&mut self, mut state: State<'a>, place: &'a Place) -> Results<'a> {
        let value: Value = state.read(self.function(), place);
        self.drop_value(state, value, self.function().code().type_at(place))
    }

    /// A guard's `drop` runs once, unlike a callback.
    pub fn drop_value(
        &mut self,
        mut state: State<'a>,
        value: Value,
        of_type: &Type,
    ) -> Results<'a> {
        let site: &'a Site = self.functions.site(self.function(), self.current.block);
        if let Some(target) = site.only_target()
            && let [node] = self.functions.destructors(target.to)[..]
            && let [destructor] = self.functions.of(node)
            && self.functions.dropped_by(target.to).is_some()
            && Key::tag(&self.function().concrete(of_type))
                == Key::tag(pointee(destructor.local_type(1)))
            && self.functions.component(target.to).is_empty()
        {
            site.targets
                .iter()
                .for_each(|it| self.pass(it, &state, None));
            state.memory.insert(Root::Lent(0), value);
            let mut results: Results<'a> = self.invoke(
                state,
                &Target {
                    to: node,
                    ..*target
                },
                destructor,
                &[Value::Pointer(Root::Lent(0).into())],
            );
            results
                .iter_mut()
                .for_each(|it| _ = it.0.memory.remove(&Root::Lent(0)));
            return results;
        }
        let lent: Vec<Value> = Vec::from_iter(state.carries(&value).then_some(value));
        self.call_back(state, &site.targets, lent)
    }
}

/// A stand-in can call back with what an earlier callback has returned, as a visitor does with the
/// variant of an enum. Adds that to the `count` values that are lent, and returns their new number.
fn keep(state: &mut State<'_>, mut count: usize, result: &Value, of_type: &Type) -> usize {
    let mut pending: Vec<(&Value, &Type)> = vec![(result, of_type)];
    while let Some((value, of_type)) = pending.pop() {
        if let Some(outcomes) = Outcomes::of(of_type) {
            let variants = [true, false].map(|it| outcomes.variant(it)).into_iter();
            let known: Option<f64> = value
                .part(Key::Discriminant)
                .number()
                .and_then(Number::as_constant);
            let possible = variants
                .zip(of_type.arguments())
                .filter(|it| known.is_none_or(|known| known == it.0.1 as f64));
            pending.extend(possible.map(|((key, _), it)| (value.part(key), it)));
            continue;
        } else if let Type::Built(Shape::Tuple, parts) = of_type {
            pending.extend(
                (0..)
                    .zip(parts)
                    .map(|(index, it)| (value.part(Key::Field(index)), it)),
            );
            continue;
        }
        let tags: Vec<Key> = match state.shared(value) {
            Value::Record(fields) => fields
                .keys()
                .copied()
                .filter(|it| matches!(it, Key::Tag(_)))
                .collect(),
            _ if matches!(of_type, Type::Member { .. }) => Vec::new(),
            _ => of_type.flatten().into_iter().filter_map(Key::tag).collect(),
        };
        let mut is_new: bool = state.carries(value);
        for root in (0..count).map(Root::Lent) {
            let lent: Value = state.at(&root.into()).clone();
            if lent == *value {
                is_new = false;
            } else if tags.iter().any(|&it| state.shared(&lent).has(it)) {
                let mut lost: Vec<Value> = Vec::new();
                state
                    .memory
                    .insert(root, lent.join(value, Interval::widened, &mut lost));
                lost.iter().for_each(|it| state.forget(it));
                is_new = false;
            }
        }
        if is_new && count < MAX_LENT {
            state.memory.insert(Root::Lent(count), value.clone());
            count += 1;
        } else if is_new {
            state.forget(value);
        }
    }
    count
}

/// What a parameter of the type `wanted` gets for the value at `location`.
pub fn argument_at(state: &State<'_>, location: &Location, wanted: &Type) -> Option<Value> {
    match wanted {
        Type::Built(Shape::MutReference, inner) => {
            (inner[0] == *pointee(wanted)).then(|| Value::Pointer(location.clone()))
        }
        Type::Built(Shape::Reference, _) => Some(state.shared(state.at(location))),
        _ => Some(state.at(location).clone()),
    }
}

/// The argument of a method that an `impl` for `&mut T` takes by `&mut self`.
fn through_two_pointers(state: &State<'_>, location: &Location, wanted: &Type) -> Option<Value> {
    let Type::Built(Shape::MutReference, inner) = wanted else {
        return None;
    };
    let pointer: Value = argument_at(state, location, &inner[0])?;
    let mut lent = state
        .memory
        .iter()
        .filter(|it| matches!(it.0, Root::Lent(_)));
    Some(Value::Pointer(
        (*lent.find(|it| *it.1 == pointer)?.0).into(),
    ))
}

/// The locations of the values with `tag` that the one at `whole` owns.
fn tagged(state: &State<'_>, whole: Location, tag: Key) -> Vec<Location> {
    let (mut pending, mut found): (Vec<Location>, Vec<Location>) = (vec![whole], Vec::new());
    while let Some(location) = pending.pop() {
        if let Value::Record(fields) = state.at(&location) {
            pending.extend(fields.keys().map(|&key| Location {
                keys: [&location.keys[..], &[key]].concat(),
                ..location
            }));
            found.extend(fields.contains_key(&tag).then_some(location));
        }
    }
    found
}

fn is_closure(of_type: &Type) -> bool {
    matches!(of_type, Type::Anonymous(_)) || of_type.name().starts_with('{')
}

fn has_closure(of_type: &Type) -> bool {
    of_type
        .flatten()
        .into_iter()
        .any(|it| is_closure(it) || matches!(it, Type::Built(Shape::Impl, _)))
}

fn is_open(of_type: &Type) -> bool {
    matches!(of_type, Type::Member { .. })
        || of_type.as_object().is_some_and(|it| it.name() != "Error")
}
