//! A count of the nodes that loops put on top of a tree.
//!
//! A loop such as `left = Add(left, right)` makes a tree higher with no recursion. A limit on each loop would multiply
//! with that of the recursion around it. This count is of all loops between the root and any one leaf, so it adds to it:
//!
//! ```text
//! let outer = self.chain;              a *scope*: the operand starts at nothing,
//! self.chain = 0;
//! let operand = self.operand();
//! self.chain = self.chain.max(outer);  and the higher of it and its siblings counts
//!
//! self.chain += 1;                     a *step*, in the loop
//! if self.chain > LIMIT { return Err(..); }
//! ```
//!
//! No value of a scope has been through more steps than the count says, so long as none comes into a scope from outside, steps
//! run only in scopes, and nothing else changes the count. So the growth at a step is *forgiven*, and added once to the
//! greatest height, times the limit.

use std::cell::RefCell;
use std::rc::Rc;

use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;
use tailwise_program::model::layouts::LayoutId;
use tailwise_program::model::mir::{Exit, Operand, Place, Statement, Value};

use super::family::{Family, Hold, Holding};
use crate::bounds::code::{Definition, Function, Key, Part, Point, literal, parts};
use crate::bounds::counters::{Direction, Extremes, Source};

/// A field of a struct.
pub type Count = (LayoutId, Key);

/// A step, which is the way on from a test that the count has passed.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub count: Count,
    pub test: Point<'a>,
    pub passed: usize,
    pub limit: i64,
}

pub struct Chains<'a> {
    extremes: &'a Extremes<'a>,
    steps: RefCell<FxHashMap<&'a Function, Rc<[Step<'a>]>>>,
    sound: RefCell<FxHashMap<(Count, Family), bool>>,
}

impl<'a> Chains<'a> {
    pub fn new(extremes: &'a Extremes<'a>) -> Self {
        Self {
            extremes,
            steps: RefCell::default(),
            sound: RefCell::default(),
        }
    }

    /// The steps in `function` whose count holds for the family.
    pub fn steps(&self, holding: &Holding<'a>, function: &'a Function) -> Vec<Step<'a>> {
        let is_sound = |step: &&Step<'a>| {
            *(self
                .sound
                .borrow_mut()
                .entry((step.count, holding.family.clone())))
            .or_insert_with(|| self.is_sound(holding, step.count).is_some())
        };
        self.written_steps(function)
            .iter()
            .filter(is_sound)
            .copied()
            .collect()
    }

    fn written_steps(&self, function: &'a Function) -> Rc<[Step<'a>]> {
        let find = || {
            (0..function.code().blocks.len())
                .filter_map(|it| self.step(function.end_of(it)))
                .collect()
        };
        Rc::clone(self.steps.borrow_mut().entry(function).or_insert_with(find))
    }

    fn step(&self, test: Point<'a>) -> Option<Step<'a>> {
        let (function, (count, limit)): (&'a Function, _) = (test.function, tested_step(test)?);
        let Part::Field(outer, key) = parts(function.code(), count).last()? else {
            return None;
        };
        let [layout] = self
            .extremes
            .traces
            .functions
            .layouts
            .meant(outer, &function.crate_name)[..]
        else {
            return None;
        };
        let limit: f64 = self.extremes.of(Direction::Up, test, limit, &[]).value()?;
        Some(Step {
            count: (layout, key),
            test,
            passed: function.code().blocks[test.block].terminator.successors[0],
            limit: limit as i64,
        })
    }

    fn is_sound(&self, holding: &Holding<'a>, (layout, key): Count) -> Option<()> {
        let functions = holding.functions;
        let field = functions.field(layout, key)?;
        (!field.is_public && field.types.first()?.name().starts_with('u')).then_some(())?;
        let (mut makers, mut steppers): (Vec<NodeIndex>, Vec<NodeIndex>) = Default::default();
        let (mut resets, mut merges): (FxHashSet<Point<'a>>, FxHashSet<Point<'a>>) =
            Default::default();
        let mut scopes: FxHashMap<&'a Function, FxHashSet<usize>> = FxHashMap::default();
        for store in self
            .extremes
            .stores
            .of(layout)
            .iter()
            .filter(|it| it.key == key)
        {
            let function: &'a Function = store.point.function;
            match store.source {
                Source::Initial(_) => makers.extend(function.node),
                Source::Assigned(_, Definition::Statement(it)) if increments(function, it) => {
                    let is_tested: bool = self
                        .written_steps(function)
                        .iter()
                        .any(|it| it.test.block == store.point.block);
                    steppers.push(function.node.filter(|_| is_tested)?);
                }
                Source::Assigned(_, Definition::Statement(_)) => match scope(store.point) {
                    Some((blocks, merge)) => {
                        scopes.entry(function).or_default().extend(blocks);
                        merges.insert(merge);
                    }
                    None => _ = resets.insert(store.point),
                },
                _ => return None,
            }
        }
        resets.is_subset(&merges).then_some(())?;

        let (mut inside, mut outside): (FxHashSet<EdgeIndex>, FxHashSet<EdgeIndex>) =
            Default::default();
        for (function, blocks) in scopes {
            for (block, call) in function.calls() {
                let holds = |it: &'a Operand| {
                    it.place().is_some()
                        && holding.hold(function, function.code().type_of(it)) != Hold::No
                };
                (!blocks.contains(&block) || !call.arguments.iter().any(holds)).then_some(())?;
                let edges = functions
                    .site(function, block)
                    .targets
                    .iter()
                    .map(|it| it.edge);
                if blocks.contains(&block) {
                    &mut inside
                } else {
                    &mut outside
                }
                .extend(edges);
            }
        }
        let (calls, opening): (_, FxHashSet<EdgeIndex>) = (functions.calls, &inside - &outside);
        let unscoped: FxHashSet<NodeIndex> =
            reached(functions.reach.roots().iter().copied(), |node| {
                calls
                    .edges(node)
                    .filter(|it| !opening.contains(&it.id()))
                    .map(|it| it.target())
            });
        let scoped: FxHashSet<NodeIndex> =
            reached(inside.iter().map(|&it| functions.callee(it)), |it| {
                calls.neighbors(it)
            });
        let has_any = |nodes: &[NodeIndex], set: &FxHashSet<NodeIndex>| {
            nodes
                .iter()
                .flat_map(|&it| functions.with_copies(it))
                .any(|it| set.contains(&it))
        };
        // A panic skips the end of a scope.
        let catches = |node: &NodeIndex| {
            calls[*node]
                .origin
                .as_ref()
                .is_some_and(|it| it.name == "catch_unwind")
        };
        (!has_any(&steppers, &unscoped)
            && !has_any(&makers, &scoped)
            && !scoped.iter().any(catches))
        .then_some(())
    }
}

/// The count and its limit, if the block of `test` ends in `count += 1; if count > limit`.
pub fn tested_step(test: Point<'_>) -> Option<(&Place, &Operand)> {
    let function: &Function = test.function;
    let block = &function.code().blocks[test.block];
    let (Exit::Switch { operand, cases }, [.., store, load, comparison]) =
        (&block.terminator.kind, &block.statements[..])
    else {
        return None;
    };
    let (Value::Other(operator, operands), [0]) = (&comparison.value, &cases[..]) else {
        return None;
    };
    let is_step: bool = matches!(&**operator, "Gt" | "Ge")
        && operand.place() == Some(&comparison.target)
        && operands[0].place() == Some(&load.target)
        && reads(load, &store.target)
        && increments(function, store);
    is_step.then(|| (&store.target, &operands[1]))
}

/// The blocks of the scope that the store at `start` opens, and the store that closes it on each way out.
fn scope(start: Point<'_>) -> Option<(FxHashSet<usize>, Point<'_>)> {
    let (function, blocks) = (start.function, &start.function.code().blocks);
    let [.., save, reset] = &blocks[start.block].statements[..=start.statement] else {
        return None;
    };
    let saved: usize = save.target.as_local()?;
    let is_kept: bool = function.definitions(saved).count() == 1 && !function.is_lent(saved);
    (is_kept
        && reads(save, &reset.target)
        && matches!(reset.value, Value::Use(Operand::Constant(_))))
    .then_some(())?;
    let merges = |index: usize| -> Option<Point<'_>> {
        let (block, call) = (&blocks[index], blocks[index].terminator.call()?);
        let (callee, next) = (
            function.code().type_of(&call.callee),
            *block.terminator.successors.first()?,
        );
        let is_count = |it: &Operand| {
            block
                .statements
                .last()
                .is_some_and(|load| it.place() == Some(&load.target) && reads(load, &reset.target))
        };
        let store: &Statement = blocks[next].statements.first()?;
        let is_merge: bool = callee.name() == "max"
            && callee.as_trait_item().is_some_and(|it| it.1.is_in_std())
            && call.arguments.iter().any(is_count)
            && call
                .arguments
                .iter()
                .any(|it| it.place() == Some(&save.target))
            && store.target == reset.target
            && matches!(&store.value, Value::Use(it) if it.place() == call.target.as_ref());
        is_merge.then_some(Point {
            function,
            block: next,
            statement: 0,
        })
    };
    let inside: FxHashSet<usize> = reached([start.block], |it| {
        blocks[it]
            .terminator
            .usual_successors()
            .iter()
            .copied()
            .filter(move |_| merges(it).is_none())
    });
    let leaves = |it: &usize| {
        blocks[*it].terminator.kind == Exit::Return
            || blocks[*it].terminator.successors.contains(&start.block)
    };
    let ends: Vec<Point<'_>> = inside.iter().filter_map(|&it| merges(it)).collect();
    match ends[..] {
        [merge] if !inside.iter().any(leaves) => Some((inside, merge)),
        _ => None,
    }
}

fn reads(statement: &Statement, place: &Place) -> bool {
    matches!(&statement.value, Value::Use(Operand::Copy(it)) if it == place)
}

/// Whether the statement is `place += n`, with or without a check for overflow.
fn increments(function: &Function, store: &Statement) -> bool {
    let is_sum = |value: &Value| match (value, value.operands()) {
        (Value::Other(operator, _), [Operand::Copy(place), Operand::Constant(step)]) => {
            matches!(&**operator, "Add" | "AddWithOverflow")
                && *place == store.target
                && literal(step) == Some(1.0)
        }
        _ => false,
    };
    match &store.value {
        Value::Use(Operand::Move(sum)) => {
            matches!(Vec::from_iter(function.definitions(sum.local))[..], [(_, Definition::Statement(it))] if is_sum(&it.value))
        }
        value => is_sum(value),
    }
}
