//! The expression trees that evaluators are timed on.

use std::mem;
use std::ops::Deref;

/// Levels of the bushy tree: about two million nodes.
pub const BUSHY_LEVELS: u32 = if crate::harness::DEBUG { 17 } else { 21 };

/// Levels of the chain.
pub const CHAIN_LEVELS: u64 = 1_000_000;

/// Arithmetic that wraps.
pub enum Expr {
    Number(u64),
    Negate(Box<Expr>),
    Add(Box<Expr>, Box<Expr>),
    Multiply(Box<Expr>, Box<Expr>),
}

/// An expression with its value, which is worked out while it is built. It drops in a loop.
pub struct Tree {
    root: Expr,
    pub value: u64,
}

/// A full binary tree.
pub fn bushy(levels: u32) -> Tree {
    fn build(levels: u32, seed: u64) -> (Expr, u64) {
        if levels == 1 {
            return (Expr::Number(seed), seed);
        }
        join(
            levels.is_multiple_of(2),
            build(levels - 1, 2 * seed),
            build(levels - 1, 2 * seed + 1),
        )
    }
    let (root, value): (Expr, u64) = build(levels, 1);
    Tree { root, value }
}

/// A tree that leans left, as a parser builds from a flat list of operators.
pub fn chain(levels: u64) -> Tree {
    let (root, value): (Expr, u64) = (1..levels).fold((Expr::Number(1), 1), |left, level| {
        if level.is_multiple_of(7) {
            return (Expr::Negate(Box::new(left.0)), left.1.wrapping_neg());
        }
        join(level.is_multiple_of(2), left, (Expr::Number(level), level))
    });
    Tree { root, value }
}

fn join(adds: bool, (left, a): (Expr, u64), (right, b): (Expr, u64)) -> (Expr, u64) {
    let (left, right): (Box<Expr>, Box<Expr>) = (Box::new(left), Box::new(right));
    if adds {
        (Expr::Add(left, right), a.wrapping_add(b))
    } else {
        (Expr::Multiply(left, right), a.wrapping_mul(b))
    }
}

impl Deref for Tree {
    type Target = Expr;

    fn deref(&self) -> &Expr {
        &self.root
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let mut pending: Vec<Expr> = vec![mem::replace(&mut self.root, Expr::Number(0))];
        while let Some(expr) = pending.pop() {
            match expr {
                Expr::Number(_) => {}
                Expr::Negate(inner) => pending.push(*inner),
                Expr::Add(left, right) | Expr::Multiply(left, right) => {
                    pending.extend([*left, *right])
                }
            }
        }
    }
}
