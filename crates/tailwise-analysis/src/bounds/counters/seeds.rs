//! What may be a cycle's counter: a place that one of its functions tests, and that something steps.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tailwise_program::model::mir::{Call, Exit, Operand, Value};
use tailwise_program::model::types::Type;

use super::numbers::Interval;
use super::traces::{Home, Start, Step, Trace, Traces};
use crate::bounds::code::{
    Definition, Function, Key, Overflow, Primitive, integer_bits, literal, pointee,
};

/// How many calls away from the cycle a test or a step is looked for.
const MAX_HELPERS: usize = 3;

pub const COMPARISONS: [&str; 6] = ["Lt", "Le", "Gt", "Ge", "Eq", "Ne"];

#[derive(Clone, Debug)]
pub struct Seed<'a> {
    pub function: &'a Function,
    pub trace: Trace,
    /// The values of its type.
    pub domain: Interval,
    /// Whether the function compares it with nothing but zero.
    pub is_against_zero: bool,
}

impl Seed<'_> {
    pub fn is_flag(&self) -> bool {
        is_flag(&self.trace, self.domain)
    }
}

/// What a function does with the places that it is given, with its helpers.
#[derive(Default)]
struct Uses {
    tested: BTreeMap<Trace, Interval>,
    /// Those of the tested that are compared with something other than zero.
    limited: BTreeSet<Trace>,
    stepped: BTreeMap<Trace, Interval>,
}

pub struct Seeds<'a> {
    traces: &'a Traces<'a>,
    known: RefCell<FxHashMap<(&'a Function, usize), Rc<Uses>>>,
}

impl<'a> Seeds<'a> {
    pub fn new(traces: &'a Traces<'a>) -> Self {
        Self {
            traces,
            known: RefCell::default(),
        }
    }

    /// Those of a cycle's functions. The ones that test in their own body come first, and flags last.
    pub fn of_cycle(&self, members: &[&'a Function]) -> Vec<Seed<'a>> {
        let mut stepped: BTreeSet<Home> = BTreeSet::new();
        let mut flags: BTreeSet<(&Function, Start)> = BTreeSet::new();
        for &member in members {
            stepped.extend(
                self.uses(member, MAX_HELPERS)
                    .stepped
                    .keys()
                    .map(Trace::home),
            );
            flags.extend(self.given_constants(member));
        }
        let mut seeds: Vec<Seed<'a>> = Vec::new();
        for helpers in [0, MAX_HELPERS] {
            for &function in members {
                for (trace, &domain) in &self.uses(function, helpers).tested {
                    let is_flag: bool = is_flag(trace, domain);
                    let can_move: bool = match trace.home() {
                        Home::Parameter if is_flag => {
                            flags.contains(&(function, trace.start.clone()))
                        }
                        home => stepped.contains(&home) && (!is_flag || helpers == 0),
                    };
                    if can_move
                        && (helpers == 0 || !self.uses(function, 0).tested.contains_key(trace))
                    {
                        seeds.push(Seed {
                            function,
                            trace: trace.clone(),
                            domain,
                            is_against_zero: !self
                                .uses(function, MAX_HELPERS)
                                .limited
                                .contains(trace),
                        });
                    }
                }
            }
        }
        seeds.sort_by_key(|it| it.domain.high == 1.0);
        seeds
    }

    /// One for the counter at `home` in any function that steps it.
    pub fn stepping(&self, function: &'a Function, home: &Home) -> Option<Seed<'a>> {
        let uses: Rc<Uses> = self.uses(function, MAX_HELPERS);
        let (trace, &domain) = uses.stepped.iter().find(|it| it.0.home() == *home)?;
        Some(Seed {
            function,
            trace: trace.clone(),
            domain,
            is_against_zero: false,
        })
    }

    /// The parameters that `function` gives a constant, or a variant that it makes.
    fn given_constants(&self, function: &'a Function) -> Vec<(&'a Function, Start)> {
        let functions = self.traces.functions;
        let is_fixed = |operand: &Operand| {
            match operand.place() {
            None => true,
            Some(place) => function.definitions(place.local).any(|it| {
                matches!(it.1, Definition::Statement(it) if function.constructed_by(it).is_some() || matches!(&it.value, Value::Other(name, _) if name == "Not"))
            }),
        }
        };
        let mut given: Vec<(&Function, Start)> = Vec::new();
        for (block, call) in function.calls() {
            let targets = functions
                .site(function, block)
                .targets
                .iter()
                .filter(|it| it.is_callee);
            for callee in targets.flat_map(|it| functions.of(it.to)) {
                let fixed = (1..).zip(&call.arguments).filter(|it| is_fixed(it.1));
                given.extend(fixed.map(|it| (callee, Start::Parameter(it.0))));
            }
        }
        given
    }

    fn uses(&self, function: &'a Function, helpers: usize) -> Rc<Uses> {
        if let Some(known) = self.known.borrow().get(&(function, helpers)) {
            return Rc::clone(known);
        }
        let uses: Rc<Uses> = Rc::new(match helpers {
            0 => self.own_uses(function),
            _ => self.with_helpers(function, helpers),
        });
        self.known
            .borrow_mut()
            .insert((function, helpers), Rc::clone(&uses));
        uses
    }

    fn own_uses(&self, function: &'a Function) -> Uses {
        let code = function.code();
        let mut uses: Uses = Uses::default();
        let entry = |operand: &Operand| -> Option<(Trace, Interval)> {
            let of_type: &Type = &function.concrete(code.type_of(operand));
            integer_bits(of_type)?;
            Some((
                self.traces.of_operand(function, operand)?.bare(),
                Interval::of_type(of_type),
            ))
        };
        for (index, block) in code.blocks.iter().enumerate() {
            // The compiler's own checks are no limits.
            let is_check: bool = matches!(block.terminator.kind, Exit::Assert(..));
            for statement in &block.statements {
                match &statement.value {
                    Value::Other(name, operands) if COMPARISONS.contains(&&**name) && !is_check => {
                        // A position is compared with a length, which is as great as the input.
                        let is_position: bool =
                            operands.iter().filter_map(entry).any(|it| is_length(&it.0))
                                && operands.iter().all(|it| entry(it).is_some());
                        let is_kept = |it: &(Trace, Interval)| !is_position || is_length(&it.0);
                        let tested = || operands.iter().filter_map(entry).filter(is_kept);
                        uses.tested.extend(tested());
                        if !operands.iter().any(|it| matches!(it, Operand::Constant(text) if literal(text) == Some(0.0))) {
                            uses.limited.extend(tested().map(|it| it.0));
                        }
                    }
                    Value::Other(name, operands) => {
                        let subject = operands.first().and_then(entry);
                        uses.stepped
                            .extend(match name.trim_end_matches("WithOverflow") {
                                "Add" | "Sub" => subject.filter(|it| !is_length(&it.0)),
                                "Div" | "Shr" => subject,
                                _ => None,
                            });
                    }
                    Value::Use(Operand::Constant(flag)) if flag.parse::<bool>().is_ok() => {
                        let trace: Option<Trace> =
                            self.traces.of_place(function, &statement.target);
                        uses.stepped.extend(
                            trace
                                .filter(|it| it.field.is_some())
                                .map(|it| (it, Interval::new(0.0, 1.0))),
                        );
                    }
                    _ => {}
                }
            }
            match &block.terminator.kind {
                Exit::Switch { operand, cases } => {
                    uses.tested.extend(entry(operand));
                    uses.limited
                        .extend(entry(operand).filter(|_| cases != &[0]).map(|it| it.0));
                }
                Exit::Call(call) => {
                    let Some(trace) = self
                        .traces
                        .of_subject(function, index, call)
                        .map(|it| it.bare())
                    else {
                        continue;
                    };
                    let subject: Option<(Trace, Interval)> =
                        Some((trace, self.domain(function, call)));
                    match self.traces.functions.site(function, index).primitive {
                        Some(Primitive::Arithmetic(operator, overflow)) => {
                            uses.tested.extend(
                                subject.clone().filter(|_| overflow == Overflow::GivesNone),
                            );
                            uses.limited.extend(
                                subject.clone().filter(|_| operator == "Add").map(|it| it.0),
                            );
                            uses.stepped.extend(subject);
                        }
                        Some(Primitive::IsEmpty) => uses
                            .tested
                            .extend(subject.filter(|it| it.0.field.is_none())),
                        Some(Primitive::Push | Primitive::Fetch(_) | Primitive::Set) => {
                            uses.stepped.extend(subject)
                        }
                        // What its closure does is not looked at here.
                        Some(Primitive::With) => {
                            uses.tested.extend(subject.clone());
                            uses.limited.extend(subject.clone().map(|it| it.0));
                            uses.stepped.extend(subject);
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        uses
    }

    /// The values of the number that a primitive works on.
    fn domain(&self, function: &Function, call: &Call) -> Interval {
        let code = function.code();
        let receiver: &Type = pointee(code.type_of(&call.arguments[0]));
        let is_sequence: bool = !matches!(receiver.name(), "Cell" | "RefCell" | "LocalKey")
            && integer_bits(receiver).is_none();
        let operand = call
            .arguments
            .get(1)
            .and(call.target.as_ref())
            .map(|it| code.type_at(it));
        let types = receiver
            .flatten()
            .into_iter()
            .filter(|_| !is_sequence)
            .chain(operand);
        types
            .map(Interval::of_type)
            .find(|it| *it != Interval::ALL)
            .unwrap_or(Interval::of_type(&Type::named("usize")))
    }

    fn with_helpers(&self, function: &'a Function, helpers: usize) -> Uses {
        let functions = self.traces.functions;
        let own: Rc<Uses> = self.uses(function, 0);
        let mut uses: Uses = Uses {
            tested: own.tested.clone(),
            limited: own.limited.clone(),
            stepped: own.stepped.clone(),
        };
        let rank: Option<usize> = function.node.map(|it| functions.rank(it));
        for (block, call) in function.calls() {
            let targets = functions.site(function, block).targets.iter();
            let targets = targets.filter(|it| it.is_callee && Some(functions.rank(it.to)) != rank);
            let arguments: Vec<Option<Trace>> = call
                .arguments
                .iter()
                .map(|it| self.traces.of_operand(function, it))
                .collect();
            let can_count = |it: &&Function| {
                arguments.iter().any(Option::is_some)
                    || it.body.mentions("LocalKey")
                    || it.body.mentions("{static ")
            };
            for callee in targets.flat_map(|it| functions.of(it.to)).filter(can_count) {
                let outer = |(trace, domain): (&Trace, &Interval)| match trace.start {
                    Start::Static(_) => Some((trace.clone(), *domain)),
                    Start::Parameter(local) => Some((
                        arguments.get(local - 1)?.clone()?.followed_by(trace).bare(),
                        *domain,
                    )),
                };
                let inner: Rc<Uses> = self.uses(callee, helpers - 1);
                uses.tested.extend(inner.tested.iter().filter_map(outer));
                let limited = inner
                    .tested
                    .iter()
                    .filter(|it| inner.limited.contains(it.0));
                uses.limited
                    .extend(limited.filter_map(outer).map(|it| it.0));
                uses.stepped.extend(inner.stepped.iter().filter_map(outer));
            }
        }
        uses
    }
}

fn is_flag(trace: &Trace, domain: Interval) -> bool {
    domain.high == 1.0 || trace.steps.contains(&Step::Field(Key::Discriminant, None))
}

fn is_length(trace: &Trace) -> bool {
    trace.steps.contains(&Step::Field(Key::Length, None))
}
