//! Two ways to keep an accumulator's starting value from callers.

use tailwise::Tail;

const DEPTH: u64 = 1_000_000;

fn sum_onto(total: u64, numbers: &[u64]) -> Tail<'_, u64> {
    match numbers {
        [] => Tail::done(total),
        [first, rest @ ..] => Tail::call(move || sum_onto(total + first, rest)),
    }
}

/// A public wrapper supplies the start, and the worker stays private.
pub fn sum(numbers: &[u64]) -> u64 {
    sum_onto(0, numbers).run()
}

/// Curried: given the start, it returns a function of the remaining argument.
fn sum_from(total: u64) -> impl Fn(&[u64]) -> u64 {
    move |numbers| sum_onto(total, numbers).run()
}

/// Sums a million numbers both ways.
pub fn main() {
    let numbers: Vec<u64> = (1..=DEPTH).collect();
    let curried_sum = sum_from(0);

    let (wrapped, curried): (u64, u64) = (sum(&numbers), curried_sum(&numbers));
    println!("1 + 2 + … + {DEPTH} = {wrapped} by the wrapper, and {curried} by the closure");
    assert_eq!(wrapped, DEPTH * (DEPTH + 1) / 2);
    assert_eq!(curried, wrapped);
}
