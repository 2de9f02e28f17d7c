//! Whether one run of a body can make two calls, which tells tree recursion from linear.

use std::ops::Range;

use syn::visit::{self, Visit};
use syn::{Block, Expr, Stmt};
use tailwise_program::edits::{bytes, encloses};
use tailwise_syntax::analysis::{Call, CallForm, shapes};

/// Methods of `Option` and `Result` that call their argument at most once.
const CALLING_ONCE: [&str; 11] = [
    "and_then",
    "is_none_or",
    "is_ok_and",
    "is_some_and",
    "map_err",
    "map_or",
    "map_or_else",
    "ok_or_else",
    "or_else",
    "then",
    "unwrap_or_else",
];

/// Methods whose result's `map` is that of an `Option`, not of an iterator.
const GIVING_OPTIONS: [&str; 11] = [
    "as_deref",
    "as_deref_mut",
    "as_mut",
    "as_ref",
    "first",
    "get",
    "last",
    "next",
    "pop",
    "split_first",
    "take",
];

#[derive(Default)]
pub(super) struct Branches {
    /// The arms of each `if` and `match`.
    choices: Vec<Vec<Range<usize>>>,
    /// The parts after which the function returns.
    exits: Vec<Range<usize>>,
    /// The closures and functions that are passed to something that may call them many times.
    repeated: Vec<Range<usize>>,
    once: Vec<Range<usize>>,
}

impl Branches {
    pub fn of(body: &Block) -> Self {
        let mut branches: Self = Self::default();
        branches.visit_block(body);
        branches
    }

    pub fn may_follow(&self, first: &Range<usize>, second: &Range<usize>) -> bool {
        let parts = |arms: &Vec<Range<usize>>| {
            let arm_of = |call: &Range<usize>| arms.iter().position(|arm| encloses(arm, call));
            arm_of(first)
                .zip(arm_of(second))
                .is_some_and(|(one, other)| one != other)
        };
        let leaves = |exit: &Range<usize>| encloses(exit, first) && !encloses(exit, second);
        !self.choices.iter().any(parts) && !self.exits.iter().any(leaves)
    }

    pub fn may_repeat(&self, call: &Call, bytes: &Range<usize>) -> bool {
        let within = |parts: &[Range<usize>]| parts.iter().any(|part| encloses(part, bytes));
        let is_passed_on: bool = call.form == CallForm::Value && !within(&self.once);
        is_passed_on || within(&self.repeated) || (call.within.repeated && !within(&self.exits))
    }
}

impl Visit<'_> for Branches {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::If(choice) => {
                if let Some((_, otherwise)) = &choice.else_branch {
                    self.choices
                        .push(vec![bytes(&choice.then_branch), bytes(otherwise)]);
                }
            }
            Expr::Match(choice) => self
                .choices
                .push(choice.arms.iter().map(|arm| bytes(&arm.body)).collect()),
            Expr::Return(_) => self.exits.push(bytes(expr)),
            Expr::MethodCall(call) => {
                let is_among =
                    |name: &syn::Ident, names: &[&str]| names.iter().any(|it| name == it);
                let maps_option: bool = call.method == "map"
                    && match shapes::bare(&call.receiver) {
                        Expr::MethodCall(inner) => is_among(&inner.method, &GIVING_OPTIONS),
                        other => matches!(other, Expr::Path(_) | Expr::Field(_)),
                    };
                let is_once: bool = maps_option || is_among(&call.method, &CALLING_ONCE);
                for argument in &call.args {
                    match argument {
                        _ if is_once => self.once.push(bytes(argument)),
                        Expr::Closure(_) => self.repeated.push(bytes(argument)),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_block(&mut self, block: &Block) {
        if let Some(Stmt::Expr(Expr::Return(_), _)) = block.stmts.last() {
            self.exits.push(bytes(block));
        }
        visit::visit_block(self, block);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}
