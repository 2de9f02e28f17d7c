//! Each attribute at a depth of a million, on a thread with 128 KiB of stack.

use std::fmt::Display;
use std::thread;

use tailwise::{Deep, Tail, cps, deep, tailrec};

const DEPTH: u64 = 1_000_000;
const STACK: usize = 128 << 10;

#[tailrec]
fn count(n: u64, seen: u64) -> u64 {
    if n == 0 { seen } else { count(n - 1, seen + 1) }
}

#[tailrec]
mod parity {
    pub fn is_even(n: u64) -> bool {
        n == 0 || is_odd(n - 1)
    }

    fn is_odd(n: u64) -> bool {
        n != 0 && is_even(n - 1)
    }
}

#[tailrec(accumulate)]
fn sum_to(n: u64) -> u64 {
    if n == 0 { 0 } else { n + sum_to(n - 1) }
}

#[tailrec(tabulate)]
fn fib_modulo(n: u64, modulus: u64) -> u64 {
    if n < 2 {
        n
    } else {
        (fib_modulo(n - 1, modulus) + fib_modulo(n - 2, modulus)) % modulus
    }
}

fn bounce(n: u64, seen: u64) -> Tail<'static, u64> {
    if n == 0 {
        Tail::done(seen)
    } else {
        Tail::call(move || bounce(n - 1, seen + 1))
    }
}

#[derive(deep::Clone, deep::PartialEq, deep::Drop)]
enum Expr {
    Zero,
    Minus(u64, Box<Expr>),
}

#[cps]
fn evaluate(expr: &Expr) -> u64 {
    match expr {
        Expr::Zero => 0,
        Expr::Minus(left, right) => left - evaluate(right),
    }
}

/// It stands for another crate's type, which nobody here can give a derive.
#[derive(Clone)]
struct Tree(Vec<Tree>);

#[deep]
fn height(tree: &Tree) -> u64 {
    tree.0
        .iter()
        .map(|child| 1 + height(child))
        .max()
        .unwrap_or(0)
}

fn show<T: Display + PartialEq>(tool: &str, job: &str, result: T, expected: T) {
    println!("{tool:<24} {job:<40} {result}");
    assert!(result == expected, "expected {expected}");
}

fn tour() {
    show("#[tailrec]", "count down", count(DEPTH, 0), DEPTH);
    show(
        "#[tailrec] on a mod",
        "even, by way of odd",
        parity::is_even(DEPTH),
        true,
    );
    show(
        "#[tailrec(accumulate)]",
        "n + sum_to(n - 1)",
        sum_to(DEPTH),
        DEPTH * (DEPTH + 1) / 2,
    );
    show(
        "#[tailrec(tabulate)]",
        "Fibonacci, its last six digits",
        fib_modulo(DEPTH, 1_000_000),
        546_875,
    );
    show(
        "Tail",
        "tail calls through closures",
        bounce(DEPTH, 0).run(),
        DEPTH,
    );

    let expr: Expr = (1..=DEPTH).fold(Expr::Zero, |right, left| Expr::Minus(left, Box::new(right)));
    show(
        "#[cps]",
        "n - (n-1 - (n-2 - ...))",
        evaluate(&expr),
        DEPTH / 2,
    );
    show(
        "#[derive(deep::...)]",
        "clone, compare and drop it",
        expr.clone() == expr,
        true,
    );

    let tree: Deep<Tree> =
        Deep::new((0..DEPTH).fold(Tree(Vec::new()), |child, _| Tree(vec![child])));
    show(
        "#[deep]",
        "a tree's height, through an iterator",
        height(&tree),
        DEPTH,
    );
    show(
        "Deep<T>",
        "clone and drop that tree",
        height(&tree.clone()),
        DEPTH,
    );
}

fn main() -> std::io::Result<()> {
    println!("Depth {DEPTH}, on a stack of {} KiB\n", STACK >> 10);
    let worker: thread::JoinHandle<()> = thread::Builder::new().stack_size(STACK).spawn(tour)?;
    worker
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    Ok(())
}
