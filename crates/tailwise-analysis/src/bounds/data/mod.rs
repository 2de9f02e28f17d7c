//! Bounds by data: a function that only descends into a value is as deep as the value, and the value is
//! as deep as the code that nests it.
//!
//! - `family`, `height`, `held`: what is measured.
//! - `flow`, `values`, `calls`, `summaries`: the heights in each function.
//! - `chains`: the loops that a count limits.
//! - `descent`: the hops that go down.
//! - `depth`: the greatest height in the program, or the line that has it grow.
//! - `makers`: all such lines.

mod calls;
mod chains;
mod depth;
mod descent;
mod family;
mod flow;
mod height;
mod held;
mod makers;
mod summaries;
mod values;

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;
use tailwise_program::model::STAND_INS;
use tailwise_program::model::mir::{Exit, Operand, Value};
use tailwise_program::model::types::{Shape, Type};

use super::code::{Function, Functions, Indirection, Part, parts};
use super::hops::{self, Hop};
use super::{Cut, Hole, Method, NestingLoop, Proof, Prover};
use crate::graph::Entry;
pub use chains::Chains;
use depth::Depth;
use family::Mentions;
pub use family::{Family, Hold, Holding};
use summaries::Summaries;

/// No more than so many are tried on one cycle.
const MAX_FAMILIES: usize = 4;
/// How many blocks and callees may be looked at to see a cycle descend.
const WORK_FOR_HELPERS: usize = 5_000;
const WORK_FOR_A_BLOCK: usize = 8;

pub struct Data<'a> {
    functions: &'a Functions<'a>,
    mentions: OnceCell<Mentions>,
    below_input: OnceCell<FxHashSet<NodeIndex>>,
    nesting: RefCell<FxHashMap<Family, bool>>,
    families: RefCell<FxHashMap<Family, Rc<RefCell<Study<'a>>>>>,
}

struct Study<'a> {
    summaries: Summaries<'a>,
    /// The inner `None` is for one that takes too long to find.
    depth: Option<Option<Depth<'a>>>,
}

/// What a family says of a cycle that descends into it.
enum Outcome {
    Bounded(Cut),
    /// With the hops that descend.
    Unbounded(Hole, FxHashSet<Hop>),
}

impl<'a> Data<'a> {
    pub fn new(functions: &'a Functions<'a>) -> Self {
        Self {
            functions,
            mentions: OnceCell::new(),
            below_input: OnceCell::new(),
            nesting: RefCell::default(),
            families: RefCell::default(),
        }
    }

    fn mentions(&self) -> &Mentions {
        self.mentions
            .get_or_init(|| Mentions::of(self.functions.layouts))
    }

    pub fn holding(&self, family: Family) -> Holding<'a> {
        Holding::new(self.functions, self.mentions(), family)
    }

    /// Those of each family that some cycle descends into, whether or not that is all it does.
    pub fn nesting_loops(&self) -> Vec<NestingLoop> {
        let mut all: Vec<NestingLoop> = Vec::new();
        for study in self.families.borrow().values() {
            if let Some(Some(Depth::Grows(_, Some(makers)))) = &study.borrow().depth {
                all.extend_from_slice(&makers.loops);
            }
        }
        all.sort_by(|one, other| (&one.at, &one.subject).cmp(&(&other.at, &other.subject)));
        all
    }

    fn nests(&self, family: &Family) -> bool {
        *self
            .nesting
            .borrow_mut()
            .entry(family.clone())
            .or_insert_with(|| self.mentions().nests(family))
    }

    /// Whether an entry point leads to `node`, other than a library's that is handed a value which can be deep.
    pub fn is_below_input(&self, node: NodeIndex) -> bool {
        let functions = self.functions;
        let takes_tree = |function: &Function| {
            let parts = function
                .code()
                .locals
                .iter()
                .skip(1)
                .take(function.code().parameters)
                .flat_map(|it| it.of_type.flatten());
            parts
                .flat_map(|it| functions.layouts.meant(it, &function.crate_name))
                .any(|it| self.nests(&Family::Type(it)))
        };
        let find = || {
            let takes_input = |&root: &NodeIndex| {
                functions.calls[root].entry != Some(Entry::Public)
                    || !functions.of(root).iter().all(takes_tree)
            };
            let below = reached(
                functions.reach.roots().iter().copied().filter(takes_input),
                |it| functions.calls.neighbors(it),
            );
            below.into_iter().map(|it| functions.original(it)).collect()
        };
        self.below_input.get_or_init(find).contains(&node)
    }

    /// The bounds of the families that a cycle descends into, and why another of them has none.
    pub fn measures(&self, prover: &Prover<'a>, hops: &[Hop]) -> (Vec<Cut>, Option<Hole>) {
        let (mut cuts, mut holes): (Vec<Cut>, Vec<Hole>) = Default::default();
        let (mut left, mut tried): (Vec<Hop>, Vec<Family>) = (hops.to_vec(), Vec::new());
        while tried.len() < MAX_FAMILIES
            && let Some(family) = self
                .families(&left)
                .into_iter()
                .find(|it| !tried.contains(it))
        {
            match self.measure(prover, &family, hops) {
                Some(Outcome::Bounded(cut)) => {
                    left.retain(|it| !cut.hops.contains(it));
                    cuts.push(cut);
                }
                Some(Outcome::Unbounded(hole, descending)) => {
                    left.retain(|it| !descending.contains(it));
                    holes.push(hole);
                }
                None => {}
            }
            left = hops::cycles(left).concat();
            tried.push(family);
        }
        // A type is to blame only if the cycle does nothing but descend.
        (cuts, makers::joined(holes).filter(|_| left.is_empty()))
    }

    /// Whether each way round hands on a value that can be deep, or a loan of a library's caller's.
    /// A parser that takes a node and returns one is handed what it has made itself.
    pub fn is_walk(&self, hops: &[Hop]) -> bool {
        let functions = self.functions;
        let holdings: Vec<Holding<'a>> = (self.families(hops).into_iter().take(MAX_FAMILIES))
            .filter(|it| matches!(it, Family::Type(_)))
            .map(|it| self.holding(it))
            .collect();
        let walks = |function: &Function, local: usize| {
            let given = function.concrete(function.local_type(local));
            let holds = |holding: &Holding<'_>, of_type: &Type| {
                of_type
                    .flatten()
                    .into_iter()
                    .any(|it| holding.names_holder(it, &function.crate_name))
            };
            let is_lent: bool = matches!(*given, Type::Built(Shape::Reference, _));
            let result = function.concrete(function.local_type(0));
            is_lent && given.to_string().contains(STAND_INS)
                || holdings.iter().any(|it| match &*given {
                    Type::Built(Shape::MutReference, _) => it.is_node(function, local),
                    _ => holds(it, &given) && (is_lent || !holds(it, &result)),
                })
        };
        let is_handed = |node: NodeIndex| {
            functions.calls[node].is_drop_glue()
                || functions
                    .of(node)
                    .iter()
                    .any(|it| (1..=it.code().parameters).any(|local| walks(it, local)))
        };
        hops::cycles(hops.iter().copied().filter(|it| !is_handed(it.to))).is_empty()
    }

    /// Those that a function of the cycle takes apart, drops, or calls a method of. The one that most hops lead to is first.
    pub fn families(&self, hops: &[Hop]) -> Vec<Family> {
        let (functions, layouts) = (self.functions, self.functions.layouts);
        let mut calls: BTreeMap<NodeIndex, usize> = BTreeMap::new();
        hops.iter()
            .for_each(|it| *calls.entry(it.to).or_default() += 1);
        let mut weights: BTreeMap<Family, usize> = BTreeMap::new();
        for (node, count) in calls {
            let mut own: BTreeSet<Family> =
                BTreeSet::from_iter(functions.dropped_by(node).map(Family::Type));
            for function in functions.of(node) {
                let named = |it: &Type| Family::named_by(layouts, it, &function.crate_name);
                let parameters = (1..=function.code().parameters)
                    .map(|it| function.concrete(function.local_type(it)));
                own.extend(
                    parameters
                        .flat_map(|it| Vec::from_iter(it.flatten().into_iter().flat_map(named))),
                );
                opened(function)
                    .into_iter()
                    .flat_map(named)
                    .for_each(|it| *weights.entry(it).or_default() += 1);
            }
            own.into_iter()
                .for_each(|it| *weights.entry(it).or_default() += 2 * count);
        }
        let callers = hops.iter().filter_map(|it| {
            if let Indirection::Once(node) = it.indirection {
                Some(node)
            } else {
                None
            }
        });
        for node in BTreeSet::from_iter(callers) {
            let symbol: Type = Type::of_symbol(&functions.calls[node].symbol);
            let objects = symbol
                .flatten()
                .into_iter()
                .filter(|it| it.as_object().is_some());
            objects
                .flat_map(|it| Family::named_by(layouts, it, ""))
                .for_each(|it| *weights.entry(it).or_default() += hops.len());
        }
        let mut families: Vec<Family> = weights.keys().cloned().collect();
        families.sort_by_key(|it| Reverse(weights[it]));
        let has_object: bool = hops.iter().any(|it| it.indirection != Indirection::None);
        families.retain(|it| (has_object || matches!(it, Family::Type(_))) && self.nests(it));
        families
    }

    /// What the height of a family proves of a cycle, or else why that has no bound.
    fn measure(&self, prover: &Prover<'a>, family: &Family, hops: &[Hop]) -> Option<Outcome> {
        let functions = self.functions;
        let new = || {
            Rc::new(RefCell::new(Study {
                summaries: Summaries::new(self.holding(family.clone())),
                depth: None,
            }))
        };
        let study: Rc<RefCell<Study<'a>>> = Rc::clone(
            self.families
                .borrow_mut()
                .entry(family.clone())
                .or_insert_with(new),
        );
        // A type's height cannot rest on itself.
        let Study { summaries, depth } = &mut *study.try_borrow_mut().ok()?;
        if !hops.iter().all(|it| summaries.holding.can_be_given(it.to)) {
            return None;
        }
        let members = || {
            hops::sources(hops)
                .into_iter()
                .flat_map(|it| functions.of(it))
        };
        summaries.work_left = WORK_FOR_HELPERS
            + WORK_FOR_A_BLOCK * members().map(|it| it.code().blocks.len()).sum::<usize>();
        if summaries.solve(prover, members()).is_none() {
            summaries.forget();
            return None;
        }
        let descending: FxHashSet<Hop> = summaries.descending(hops);
        if descending.is_empty() {
            summaries.forget();
            return None;
        }
        let (subject, path): (String, String) = match family {
            Family::Type(id) => (
                functions.layouts[*id].name().to_owned(),
                functions.layouts[*id].path.clone(),
            ),
            Family::Object(name) => (format!("dyn {name}"), format!("dyn {name}")),
        };
        let (height, at) = match depth
            .get_or_insert_with(|| summaries.depth(prover))
            .clone()?
        {
            Depth::AtMost(height, at) => (height, at),
            Depth::Grows((growth, at), makers) => {
                let at = at.and_then(|it| functions.line(it));
                return Some(Outcome::Unbounded(
                    Hole::Nested {
                        subject,
                        path,
                        growth,
                        at,
                        makers,
                    },
                    descending,
                ));
            }
        };
        let limits = || summaries.limits.values().flatten();
        let nests = at
            .into_iter()
            .filter_map(|(role, it)| Some((role, functions.line(it)?)));
        Some(Outcome::Bounded(Cut {
            hops: descending,
            proof: Proof {
                method: Method::Data,
                subject,
                // A level for each node from the root to a leaf, and one for a call with nothing left.
                factors: vec![height + 2],
                evidence: Vec::from_iter(BTreeSet::from_iter(
                    nests.chain(limits().flat_map(|it| it.evidence.clone())),
                )),
                setters: limits().flat_map(|it| it.setters.clone()).collect(),
                edges: Vec::new(),
            },
            hole: None,
        }))
    }
}

/// The types whose fields the function reads, and the objects that it calls.
fn opened(function: &Function) -> FxHashSet<&Type> {
    let code = function.code();
    let places = code.statements().flat_map(|it| match &it.value {
        Value::Reference { place, .. } => vec![place],
        value => value.operands().iter().filter_map(Operand::place).collect(),
    });
    let outers = places.flat_map(|it| parts(code, it)).filter_map(|it| {
        if let Part::Field(outer, _) = it {
            Some(outer)
        } else {
            None
        }
    });
    let ends = code
        .blocks
        .iter()
        .filter_map(|it| match &it.terminator.kind {
            Exit::Call(call) => Some(code.type_of(&call.callee).as_trait_item()?.0),
            _ => None,
        });
    outers.chain(ends).collect()
}
