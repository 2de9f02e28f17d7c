//! Continuation-passing style by hand, with boxed closures.
//!
//! Each function takes "what to do with the answer" as its last argument, so every call is a tail
//! call, and `Tail` makes them all in constant stack.

use std::cell::Cell;

use tailwise::Tail;

const DEPTH: u64 = 1_000_000;

/// The first prime above `DEPTH`.
const PRIME: u64 = 1_000_003;

/// What is left to do with a `T`, on the way to the final answer.
type Continuation<'a, T> = Box<dyn FnOnce(T) -> Tail<'a, T> + 'a>;

thread_local! {
    static CONTINUATIONS_MADE: Cell<u64> = const { Cell::new(0) };
}

fn then<'a, T>(rest: impl FnOnce(T) -> Tail<'a, T> + 'a) -> Continuation<'a, T> {
    CONTINUATIONS_MADE.set(CONTINUATIONS_MADE.get() + 1);
    Box::new(rest)
}

/// Calling a continuation is a tail call too: a million of them call one another at the end.
fn give<'a, T: 'a>(value: T, next: Continuation<'a, T>) -> Tail<'a, T> {
    Tail::call(move || next(value))
}

/// The answer, and how many continuations were made on the way.
fn run<'a, T: 'a>(start: impl FnOnce(Continuation<'a, T>) -> Tail<'a, T>) -> (T, u64) {
    let answer: T = start(Box::new(Tail::done)).run();
    (answer, CONTINUATIONS_MADE.take())
}

fn factorial(n: u64, next: Continuation<'_, u64>) -> Tail<'_, u64> {
    if n == 0 {
        return give(1, next);
    }
    Tail::call(move || factorial(n - 1, then(move |below| give(n * below % PRIME, next))))
}

/// The stack is constant, but the time is still exponential.
fn fibonacci(n: u64, next: Continuation<'_, u64>) -> Tail<'_, u64> {
    if n < 2 {
        return give(n, next);
    }
    let second = move |a| fibonacci(n - 2, then(move |b| give(a + b, next)));
    Tail::call(move || fibonacci(n - 1, then(second)))
}

type Tree = Option<Box<Node>>;

struct Node {
    label: u64,
    left: Tree,
    right: Tree,
}

fn preorder<'a>(
    tree: &'a Tree,
    mut labels: Vec<u64>,
    next: Continuation<'a, Vec<u64>>,
) -> Tail<'a, Vec<u64>> {
    let Some(node) = tree else {
        return give(labels, next);
    };
    labels.push(node.label);
    let right: Continuation<'a, Vec<u64>> = then(|labels| preorder(&node.right, labels, next));
    Tail::call(|| preorder(&node.left, labels, right))
}

/// Two continuations a node: one waits for the left size, and one for the right.
fn size<'a>(tree: &'a Tree, next: Continuation<'a, u64>) -> Tail<'a, u64> {
    let Some(node) = tree else {
        return give(0, next);
    };
    let right = |left| size(&node.right, then(move |right| give(left + 1 + right, next)));
    Tail::call(|| size(&node.left, then(right)))
}

/// One continuation a node: the right subtree adds to the count so far, so nothing waits for it.
fn size_onto<'a>(count: u64, tree: &'a Tree, next: Continuation<'a, u64>) -> Tail<'a, u64> {
    let Some(node) = tree else {
        return give(count, next);
    };
    let right: Continuation<'a, u64> = then(|count| size_onto(count, &node.right, next));
    Tail::call(move || size_onto(count + 1, &node.left, right))
}

/// A path that turns left and right in turn, labelled from the root.
fn zigzag(levels: u64) -> Tree {
    (0..levels).rev().fold(None, |below, label| {
        let (left, right): (Tree, Tree) = match label % 2 {
            0 => (below, None),
            _ => (None, below),
        };
        Some(Box::new(Node { label, left, right }))
    })
}

/// Drop glue would recurse.
fn fell(mut tree: Tree) {
    while let Some(node) = tree {
        tree = node.left.or(node.right);
    }
}

/// Runs each function, at a depth of a million where time allows.
pub fn main() {
    let (product, _): (u64, u64) = run(|next| factorial(DEPTH, next));
    println!("{DEPTH}! mod {PRIME} = {product}");
    assert_eq!(product, (1..=DEPTH).fold(1, |all, n| all * n % PRIME));

    let (number, _): (u64, u64) = run(|next| fibonacci(20, next));
    println!("fibonacci(20) = {number}");
    assert_eq!(number, 6765);

    let tree: Tree = zigzag(DEPTH);
    let (labels, _): (Vec<u64>, u64) = run(|next| preorder(&tree, Vec::new(), next));
    println!("pre-order starts with {:?}", &labels[..4]);
    assert!(labels.into_iter().eq(0..DEPTH));

    let (nodes, made): (u64, u64) = run(|next| size(&tree, next));
    println!("size: {nodes} nodes, {made} continuations");
    assert_eq!((nodes, made), (DEPTH, 2 * DEPTH));

    let (nodes, made): (u64, u64) = run(|next| size_onto(0, &tree, next));
    println!("size with an accumulator: {nodes} nodes, {made} continuations");
    assert_eq!((nodes, made), (DEPTH, DEPTH));
    fell(tree);
}
