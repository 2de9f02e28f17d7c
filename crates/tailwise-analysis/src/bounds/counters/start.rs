//! The value that a counter has when a cycle is entered.
//!
//! It is what the constructors give, as long as each function that moves it the other way has first
//! moved it as far: `remaining -= 1; …; remaining += 1`.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Counters;
use super::extremes::Extreme;
use super::machine::Machine;
use super::numbers::Direction;
use super::traces::Home;
use crate::bounds::code::{Function, Primitive, pointee};

impl<'a> Counters<'a> {
    /// Its extreme in `direction`. With `spares_members`, the cycle's own steps need not be undone.
    pub(super) fn start(
        &self,
        machine: &Machine<'a>,
        direction: Direction,
        spares_members: bool,
    ) -> Extreme<'a> {
        let seed = &machine.seed;
        let mut start: Extreme<'a> =
            self.extremes
                .of_counter(direction, seed.function, &seed.trace, &machine.log.steps);
        if start.value().is_some() {
            start.unknown_at = self
                .unbalanced(machine, &start.steps, direction, spares_members)
                .map(|it| it.end_of(0));
        }
        start
    }

    /// A function that leaves the counter further in `direction` than its callers are known to allow for.
    fn unbalanced(
        &self,
        cycle: &Machine<'a>,
        steps: &BTreeSet<&'a Function>,
        direction: Direction,
        spares_members: bool,
    ) -> Option<&'a Function> {
        let functions = cycle.functions;
        let mut seen: FxHashSet<(&Function, Option<&Function>)> = FxHashSet::default();
        // Each with the callee that moves the counter, which must have been given this very one.
        let mut pending: Vec<(&'a Function, Option<&'a Function>)> =
            steps.iter().map(|&it| (it, None)).collect();
        while let Some((function, callee)) = pending.pop() {
            let own: Option<Rc<Machine<'a>>> = (!cycle.has_run(function))
                .then(|| self.run_alone(function, &cycle.home))
                .flatten();
            let machine: &Machine<'a> = own.as_deref().unwrap_or(cycle);
            let moved =
                machine.log.moves.get(function).filter(|_| {
                    callee.is_none_or(|it| machine.log.given.contains(&(function, it)))
                });
            let (Some(moved), Some(node)) = (moved, function.node) else {
                return Some(function);
            };
            let is_member: bool = cycle.members.contains(&node);
            if moved.end(direction) * direction.sign() <= 0.0
                && !machine.log.loses_counter.contains(function)
                || is_member && spares_members
            {
                continue;
            }
            let (mut callers, entry) = functions.callers(node);
            // Drop glue only passes the call on.
            for glue in callers
                .clone()
                .into_iter()
                .filter(|&it| functions.of(it).is_empty())
            {
                callers.remove(&glue);
                callers.extend(functions.callers(glue).0);
            }
            if is_member
                || entry.is_some() && callers.is_empty()
                || callers.iter().any(|&it| functions.of(it).is_empty())
            {
                return Some(function);
            }
            let callers = callers
                .into_iter()
                .flat_map(|it| functions.of(it))
                .map(|it| (it, Some(function)));
            pending.extend(callers.filter(|it| seen.insert(*it)));
        }
        None
    }

    fn run_alone(&self, function: &'a Function, home: &Home) -> Option<Rc<Machine<'a>>> {
        let run = || {
            self.run(self.seeds.stepping(function, home)?, &Rc::default())
                .map(Rc::new)
        };
        self.alone
            .borrow_mut()
            .entry((function, home.clone()))
            .or_insert_with(run)
            .clone()
    }

    /// Whether another thread could take units out of the counter that it has not put in.
    pub(super) fn is_reset_by_threads(&self, machine: &Machine<'a>) -> bool {
        let writes = machine.seed.trace.is_in_cell().then(|| {
            self.extremes
                .stores
                .cell_writes(&machine.home, self.owner(&machine.seed))
        });
        writes.into_iter().flatten().any(|(point, call)| {
            let is_step: bool = matches!(
                machine
                    .functions
                    .site(point.function, point.block)
                    .primitive,
                Some(Primitive::Fetch(_))
            );
            !is_step
                && pointee(point.function.code().type_of(&call.arguments[0]))
                    .name()
                    .starts_with("Atomic")
        })
    }
}
