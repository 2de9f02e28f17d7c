//! What the generator knows at a point in a body: the variables, the labels and what may go there.

use fastrand::Rng;

use super::plan::{Plan, Returns};
use super::{Draw, Traits};

/// Few, so that they shadow each other, and some that an expansion might use itself.
const NAMES: [&str; 9] = [
    "a",
    "b",
    "c",
    "x",
    "y",
    "frame",
    "state",
    "output",
    "arguments",
];
const LABELS: [&str; 4] = ["'outer", "'body", "'tailrec", "'next"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    MutableInteger,
    Number,
    Text,
    /// A held value that may be moved, and so is never borrowed for long.
    Movable,
    /// A held value that may be borrowed, and so is never moved.
    Pinned,
    Reference,
    Optional,
    Carried,
    Slice,
    Out,
    Generic,
    GenericOwner,
    /// `self`, by reference and by value.
    Node,
    Owner,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub kind: Kind,
    /// Moved, or lent to a call whose arguments are being evaluated.
    pub is_gone: bool,
}

#[derive(Clone)]
pub(super) struct Label {
    pub name: &'static str,
    pub is_loop: bool,
    pub takes_value: bool,
    pub is_used: bool,
}

/// What may be generated here.
#[derive(Clone, Copy)]
pub(super) struct Allowed {
    /// Recursive calls with work pending.
    pub calls: bool,
    /// Recursive calls whose result is returned.
    pub jumps: bool,
    pub holding: bool,
    /// `return`, `?` and `await`.
    pub exits: bool,
    /// The first variable that may be moved, and the first label that may be reached.
    pub first_movable: usize,
    pub first_label: usize,
}

pub(super) struct Body<'a> {
    pub rng: &'a mut Rng,
    pub plan: &'a Plan,
    pub member: usize,
    pub variables: Vec<Variable>,
    pub labels: Vec<Label>,
    pub allowed: Allowed,
    /// How many more compound forms fit.
    pub budget: u32,
    pub last_id: u32,
    pub traits: Traits,
    /// Whether it calls the next member, which closes the cycle.
    pub calls_next: bool,
    /// The argument for the hazard's parameter.
    pub prepared: String,
}

impl Body<'_> {
    pub fn returns(&self) -> Returns {
        self.plan.members[self.member].returns
    }

    /// A number that tells one place's events from another's.
    pub fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    /// Whether to generate a compound form.
    pub fn spend(&mut self, chance: u32) -> bool {
        let spends: bool = self.budget > 0 && self.rng.percent(chance);
        self.budget -= u32::from(spends);
        spends
    }

    pub fn declare(&mut self, name: &str, kind: Kind) {
        self.variables.push(Variable {
            name: name.to_owned(),
            kind,
            is_gone: false,
        });
    }

    pub fn bind(&mut self, kind: Kind) -> &'static str {
        let name: &'static str = self.rng.one_of(&NAMES);
        self.declare(name, kind);
        name
    }

    fn find(&mut self, kinds: &[Kind], first: usize) -> Option<usize> {
        let is_usable = |&index: &usize| {
            let variable: &Variable = &self.variables[index];
            let is_shadowed: bool = self.variables[index + 1..]
                .iter()
                .any(|it| it.name == variable.name);
            kinds.contains(&variable.kind) && !variable.is_gone && !is_shadowed
        };
        let usable: Vec<usize> = (first..self.variables.len()).filter(is_usable).collect();
        self.rng.choice(usable)
    }

    pub fn variable(&mut self, kinds: &[Kind]) -> Option<Variable> {
        self.find(kinds, 0)
            .map(|index| self.variables[index].clone())
    }

    pub fn name(&mut self, kinds: &[Kind]) -> Option<String> {
        self.variable(kinds).map(|variable| variable.name)
    }

    /// Moves a variable.
    pub fn take(&mut self, kinds: &[Kind]) -> Option<String> {
        let index: usize = self.find(kinds, self.allowed.first_movable)?;
        self.variables[index].is_gone = true;
        Some(self.variables[index].name.clone())
    }

    /// Marks the parameter of this kind as lent or given back. False if there was nothing to change.
    pub fn set_lent(&mut self, kind: Kind, is_lent: bool) -> bool {
        let variable: Option<&mut Variable> = self.variables.iter_mut().find(|it| it.kind == kind);
        variable.is_some_and(|it| std::mem::replace(&mut it.is_gone, is_lent) != is_lent)
    }

    /// Generates with `change` in force, in a scope of its own.
    pub fn within<T>(
        &mut self,
        change: impl FnOnce(&mut Allowed),
        generate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (allowed, count): (Allowed, usize) = (self.allowed, self.variables.len());
        change(&mut self.allowed);
        let generated: T = generate(self);
        self.allowed = allowed;
        self.variables.truncate(count);
        generated
    }

    pub fn scoped<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        self.within(|_| {}, generate)
    }

    /// Code that may run many times, and so moves nothing from outside.
    pub fn repeated<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let count: usize = self.variables.len();
        self.within(|allowed| allowed.first_movable = count, generate)
    }

    /// Code whose held values are gone before the next recursive call, if the plan needs that.
    pub fn contained<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let swaps: bool = self.plan.keeps_frames_clear() && self.rng.bool();
        self.within(
            |allowed| {
                (allowed.holding, allowed.jumps) =
                    (allowed.holding || swaps, allowed.jumps && !swaps)
            },
            generate,
        )
    }

    /// Code after which the function has returned, so that its moves do not count.
    pub fn leaving<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let variables: Vec<Variable> = self.variables.clone();
        let count: usize = self.labels.len();
        let generated: T = self.within(
            |allowed| (allowed.first_movable, allowed.first_label) = (0, count),
            generate,
        );
        self.variables = variables;
        generated
    }

    /// Branches that each start from what is moved now. `generate` is given the branch's number.
    pub fn branches<const N: usize>(
        &mut self,
        mut generate: impl FnMut(&mut Self, usize) -> String,
    ) -> [String; N] {
        let before: Vec<Variable> = self.variables.clone();
        let mut after: Vec<Variable> = before.clone();
        let branches: [String; N] = std::array::from_fn(|index| {
            self.variables.clone_from(&before);
            let branch: String = self.scoped(|body| generate(body, index));
            for (merged, variable) in after.iter_mut().zip(&self.variables) {
                merged.is_gone |= variable.is_gone;
            }
            branch
        });
        self.variables = after;
        branches
    }

    /// A loop's or a block's label with its colon, if `generate` uses it, and what that generated.
    pub fn labelled(
        &mut self,
        is_loop: bool,
        takes_value: bool,
        generate: impl FnOnce(&mut Self) -> String,
    ) -> (String, String) {
        let name: &'static str = LABELS[self.labels.len() % LABELS.len()];
        self.labels.push(Label {
            name,
            is_loop,
            takes_value,
            is_used: false,
        });
        // A `break` may skip a move, but a variable that may be gone is never used again.
        let generated: String = if is_loop {
            self.repeated(generate)
        } else {
            self.scoped(generate)
        };
        let is_used: bool = self.labels.pop().is_some_and(|label| label.is_used);
        (
            if is_used {
                format!("{name}: ")
            } else {
                String::new()
            },
            generated,
        )
    }
}
