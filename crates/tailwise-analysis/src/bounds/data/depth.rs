//! The greatest height that any value of a family gets in the program.
//!
//! A value gets higher only where a node is made, or where something is stored inside one. The
//! functions that do either are summarised, and so are their callers for as long as they make a
//! parameter higher or hand out a pointer into a node. The rest of the program only moves values about.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use petgraph::graph::NodeIndex;
use tailwise_program::model::layouts::{Field, Layout};
use tailwise_program::model::mir::{Call, Operand, Place, Statement, Value};
use tailwise_program::model::types::{Shape, Type};

use super::chains::Count;
use super::family::{Family, Hold, field_types};
use super::height::Base;
use super::makers;
use super::summaries::{Summaries, WORK_FOR_A_LOOP};
use crate::bounds::code::{Function, Part, Point, parts};
use crate::bounds::{Growth, Makers, Prover, Role};
use crate::graph::Entry;

/// After so many blocks and callees, a family is given up.
const MAX_WORK: usize = 300_000;
/// `fix --limit` runs once, and must find each loop.
const MAX_WORK_FOR_A_LIMIT: usize = 20 * MAX_WORK;

#[derive(Clone)]
pub enum Depth<'a> {
    /// With the place that makes the highest, and the limits on loops.
    AtMost(u64, Vec<(Role, Point<'a>)>),
    Grows(Cause<'a>, Option<Rc<Makers>>),
}

type Cause<'a> = (Growth, Option<Point<'a>>);

/// What a search through the program has found.
pub struct Found<'a> {
    pub causes: Vec<Cause<'a>>,
    /// The greatest height that has a bound, and the place that makes it.
    highest: (i64, Option<Point<'a>>),
    pub is_complete: bool,
}

impl<'a> Summaries<'a> {
    pub fn depth(&mut self, prover: &Prover<'a>) -> Option<Depth<'a>> {
        let functions = self.holding.functions;
        let Found {
            causes,
            highest,
            is_complete,
        } = self.search(prover);
        let is_outside = |at: &Option<Point<'_>>| {
            at.is_none_or(|it| !functions.units[it.function.body.unit].is_selected)
        };
        if !is_complete {
            self.forget();
        }
        if let Some(cause) = causes
            .into_iter()
            .min_by_key(|it| (it.0, is_outside(&it.1), it.1))
        {
            let makers: Option<Makers> = match self.holding.family {
                _ if cause.0 == Growth::Callers && is_complete => Some(Makers::default()),
                Family::Type(id) if functions.is_selected(functions.layouts[id].crate_name()) => {
                    makers::of(
                        prover.data.holding(Family::Type(id)),
                        functions.layouts[id].name(),
                        prover,
                    )
                }
                _ => cause
                    .1
                    .filter(|_| cause.0 <= Growth::Recursion)
                    .and_then(|it| it.function.node)
                    .map(|it| Makers {
                        nodes: [it].into(),
                        loops: Vec::new(),
                    }),
            };
            return Some(Depth::Grows(cause, makers.map(Rc::new)));
        }
        let mut forgiven: BTreeMap<Count, (i64, Point<'a>)> = BTreeMap::new();
        for (&count, &own) in self.known.values().flat_map(|it| &it.loops.forgiven) {
            forgiven
                .entry(count)
                .and_modify(|it| *it = own.max(*it))
                .or_insert(own);
        }
        let height: i64 = highest.0 + forgiven.values().map(|it| it.0).sum::<i64>();
        let tests = forgiven.values().map(|it| (Role::Tests, it.1));
        is_complete.then(|| {
            Depth::AtMost(
                height as u64,
                tests.chain(highest.1.map(|it| (Role::Nests, it))).collect(),
            )
        })
    }

    pub(super) fn search(&mut self, prover: &Prover<'a>) -> Found<'a> {
        let functions = self.holding.functions;
        let users: BTreeSet<&'a Function> = self.users();
        let mut causes: Vec<Cause<'a>> =
            Vec::from_iter(self.ring(&users).map(|it| (Growth::Shared, it)));
        causes.extend(self.is_open_to_callers().then_some((Growth::Callers, None)));
        let mut wanted: Vec<&'a Function> = users
            .into_iter()
            .filter(|it| it.node.is_some() && self.makes_or_opens(it))
            .collect();
        let mut followed: BTreeSet<&'a Function> = BTreeSet::new();
        let mut highest: (i64, Option<Point<'a>>) = (1, None);
        let mut is_complete: bool = true;
        let work: usize = if functions.trusts_callers {
            MAX_WORK_FOR_A_LIMIT
        } else {
            MAX_WORK
        };
        (self.work_left, self.seeks_cause) = (work, !self.lists_loops);
        let counts = |it: &Cause<'_>| it.0 != Growth::Callers || !functions.trusts_callers;
        while is_complete && !wanted.is_empty() {
            if causes.iter().any(counts) && self.seeks_cause {
                self.work_left = self.work_left.min(WORK_FOR_A_LOOP);
            }
            // The selected packages come first, since their loop tells a reader most.
            wanted.sort_by_key(|it| {
                (
                    !functions.units[it.body.unit].is_selected,
                    it.node.map(|it| functions.rank(it)),
                )
            });
            is_complete = wanted
                .drain(..)
                .all(|it| self.solve(prover, [it]).is_some());
            for (function, peak) in self.peaks(prover) {
                // Where it nests a parameter, if it does that or returns a pointer into a node.
                let opens = self.known[function]
                    .summary
                    .result
                    .targets
                    .values()
                    .any(|&it| it > 0);
                let mut for_callers: Option<Option<Point<'a>>> = opens.then_some(None);
                for (base, offset) in peak.terms().filter(|it| it.1.levels > 0) {
                    match (offset.growth_from(base), base) {
                        (Some(growth), _) => causes.push(self.cause(prover, growth, offset.at)),
                        (_, Base::Zero) => highest = highest.max((offset.levels, offset.at)),
                        (_, Base::Parameter(_)) => for_callers = Some(offset.at),
                        (_, Base::Any | Base::Deeper) => {
                            causes.push(self.cause(prover, Growth::Again, offset.at))
                        }
                    }
                }
                let (Some(at), Some(node)) = (for_callers, function.node) else {
                    continue;
                };
                if followed.insert(function) {
                    let (callers, entry) = functions.callers(node);
                    let is_unknown: bool = callers.iter().any(|&it| functions.of(it).is_empty());
                    causes.extend(match entry {
                        Some(Entry::Public) => Some((Growth::Callers, at)),
                        _ => (entry.is_some() || is_unknown).then_some((Growth::Again, at)),
                    });
                    wanted.extend(callers.into_iter().flat_map(|it| functions.of(it)));
                }
            }
        }
        self.seeks_cause = false;
        causes.retain(counts);
        Found {
            causes,
            highest,
            is_complete,
        }
    }

    /// What only a library's callers can start, with a value or with code of their own, is their doing.
    fn cause(&self, prover: &Prover<'a>, growth: Growth, at: Option<Point<'a>>) -> Cause<'a> {
        let functions = self.holding.functions;
        let is_by_callers = |node: NodeIndex| match growth {
            Growth::Again => {
                functions.calls[node].is_for_stand_ins() || !prover.data.is_below_input(node)
            }
            Growth::Recursion => {
                (functions.trusts_callers || self.lists_loops) && !prover.data.is_below_input(node)
            }
            _ => false,
        };
        (
            if at
                .and_then(|it| it.function.node)
                .is_some_and(is_by_callers)
            {
                Growth::Callers
            } else {
                growth
            },
            at,
        )
    }

    fn users(&self) -> BTreeSet<&'a Function> {
        let functions = self.holding.functions;
        match &self.holding.family {
            Family::Type(id) => {
                let layout: &Layout = &functions.layouts[*id];
                functions.mentioning(
                    layout.name(),
                    layout.crate_name(),
                    layout.fields().any(|it| it.is_public),
                )
            }
            Family::Object(name) => functions.mentioning_anywhere(name),
        }
    }

    fn makes_or_opens(&self, function: &'a Function) -> bool {
        let code = function.code();
        let Family::Type(id) = self.holding.family else {
            let is_object = |it: &Type| {
                function
                    .concrete(it)
                    .flatten()
                    .into_iter()
                    .any(|it| self.holding.is_member(it, &function.crate_name))
            };
            return code.locals.iter().any(|it| is_object(&it.of_type));
        };
        let is_node = |it: &Type| self.holding.functions.may_be_layout(function, it, id);
        let is_inside = |place: &Place| {
            parts(code, place).any(|it| matches!(it, Part::Field(outer, _) if is_node(outer)))
        };
        let changes = code.statements().any(|it| match &it.value {
            _ if is_inside(&it.target) => true,
            Value::Reference {
                place,
                is_mutable: true,
            }
            | Value::RawPointer(place) => is_inside(place),
            Value::Other(..) => is_node(code.type_at(&it.target)),
            value => {
                function.box_read_by(value).is_some_and(|it| is_inside(&it))
                    || value
                        .operands()
                        .iter()
                        .filter_map(|it| it.place())
                        .any(|it| is_inside(it) && self.holding.lends(function, code.type_at(it)))
            }
        });
        changes
            || code
                .calls()
                .filter_map(|it| it.target.as_ref())
                .any(is_inside)
    }

    /// Whether nodes can be linked in ways that are not followed, with a place that does so.
    fn ring(&self, users: &BTreeSet<&'a Function>) -> Option<Option<Point<'a>>> {
        let holding = &self.holding;
        let made_by_compiler = || {
            let holds = |it: &&&'a Function| {
                it.node.is_none()
                    && it
                        .code()
                        .locals
                        .iter()
                        .any(|local| holding.hold(it, &local.of_type) != Hold::No)
            };
            users
                .iter()
                .filter(holds)
                .find(|it| {
                    it.code().blocks.is_empty()
                        || it
                            .code()
                            .statements()
                            .any(|statement| self.links(it, statement))
                })
                .copied()
        };
        let Family::Type(id) = holding.family else {
            return made_by_compiler().map(|it| it.statements().next().map(|it| it.0));
        };
        let fields = || field_types(&holding.functions.layouts[id]);
        if fields().any(|it| holding.shares(it, "")) {
            let is_shared = |function: &'a Function, call: &'a Call| {
                let name: &str = function.code().type_of(&call.callee).name();
                let receiver = call
                    .arguments
                    .first()
                    .map(|it| holding.hold(function, function.code().type_of(it)));
                receiver == Some(Hold::Shared)
                    && matches!(
                        name,
                        "borrow_mut" | "set" | "replace" | "lock" | "write" | "store"
                    )
            };
            let mut calls = users
                .iter()
                .flat_map(|&it| it.calls().map(move |call| (it, call)));
            return Some(
                calls
                    .find(|it| is_shared(it.0, it.1.1))
                    .map(|it| it.0.end_of(it.1.0)),
            );
        }
        // The compiler allocates nothing, so it can link nodes only by references.
        holding
            .borrows_itself(id)
            .then(made_by_compiler)?
            .map(|it| it.statements().next().map(|it| it.0))
    }

    /// Whether a statement puts something that can hold a node into one.
    fn links(&self, function: &'a Function, statement: &'a Statement) -> bool {
        let code = function.code();
        let is_node = |it: &Type| self.holding.is_member(it, &function.crate_name);
        let can_hold = |it: &'a Operand| self.holding.hold(function, code.type_of(it)) != Hold::No;
        match &statement.value {
            Value::Cast { operand, to, .. } => {
                to.flatten().into_iter().any(is_node) && can_hold(operand)
            }
            value => {
                is_node(code.type_at(&statement.target)) && value.operands().iter().any(can_hold)
            }
        }
    }

    /// Whether a library's callers can nest values without any of its functions, and hand them in.
    fn is_open_to_callers(&self) -> bool {
        let functions = self.holding.functions;
        if let Family::Type(id) = self.holding.family
            && functions.is_checked_library(functions.layouts[id].crate_name())
        {
            let is_link = |it: &Field| {
                it.types
                    .iter()
                    .any(|it| self.holding.of_type(it, "") != Hold::No)
            };
            return functions.layouts[id].is_public
                && functions.layouts[id]
                    .fields()
                    .any(|it| it.is_public && is_link(it));
        }
        let holds = |function: &Function, of_type: &Type| {
            let is_named = |it: &&Type| {
                it.segments().len() > 1
                    || it.as_object().is_some()
                    || !functions.layouts.meant(it, &function.crate_name).is_empty()
            };
            let parts = of_type.flatten().into_iter().filter(is_named).filter(|it| {
                !it.is_in_std()
                    && !matches!(it, Type::Member { .. })
                    && !matches!(it, Type::Built(Shape::Impl, _))
            });
            parts
                .into_iter()
                .any(|it| self.holding.names_holder(it, &function.crate_name))
        };
        let entries = functions
            .calls
            .node_indices()
            .filter(|&it| functions.calls[it].entry == Some(Entry::Public));
        entries.into_iter().any(|node| {
            functions.dropped_by(node).is_some_and(|it| {
                self.holding.is_holder(it) && functions.layouts[it].fields().any(|it| it.is_public)
            }) || functions.of(node).iter().any(|it| {
                (0..=it.code().parameters)
                    .any(|local| holds(it, &it.concrete(it.local_type(local))))
            })
        })
    }
}
