//! An operation that panics is reported where it is written, also when a lowering rewrites an operand.
#![deny(warnings)]

use std::cell::Cell;
use std::hint::black_box;
use std::panic;

use tailwise::{cps, tailrec};

thread_local! {
    static REPORTED: Cell<u32> = const { Cell::new(0) };
}

fn pair() -> (u32, u32) {
    black_box((1, 0))
}

#[tailrec]
fn jump(n: u32, x: u32) -> u32 {
    match n {
        0 => x,
        1 => jump(0, pair().0 / pair().1),
        _ => jump(0, [n, x].iter().sum::<u32>() / x),
    }
}

#[cps]
fn step(n: u32, x: u32) -> u32 {
    match n {
        0 => x,
        _ => step(0, pair().0 / pair().1),
    }
}

#[tailrec(tabulate)]
fn table(n: u32) -> u32 {
    match n {
        0 | 1 => n,
        _ => table(n - 1) / table(n - 2),
    }
}

struct Node(u32);

impl Node {
    #[tailrec]
    fn pow(&self, n: u32) -> u32 {
        match n {
            0 => 0,
            _ => self.pow(self.0.pow(n) / self.0),
        }
    }
}

#[test]
fn a_division_by_zero_is_on_its_own_line() {
    let cases: [(fn(), &str); 5] = [
        (|| _ = jump(1, 0), "1 => jump(0, pair()"),
        (|| _ = jump(2, 0), "_ => jump(0, [n, x]"),
        (|| _ = step(1, 0), "_ => step("),
        (|| _ = table(2), "_ => table("),
        (|| _ = Node(0).pow(1), "_ => self.pow("),
    ];
    panic::set_hook(Box::new(|info| {
        REPORTED.set(info.location().unwrap().line())
    }));
    let lines = cases.map(|(case, _)| panic::catch_unwind(case).map_err(|_| REPORTED.get()));
    drop(panic::take_hook());
    for (line, (_, start)) in lines.into_iter().zip(cases) {
        let index = line.unwrap_err() as usize - 1;
        let text = include_str!("locations.rs").lines().nth(index).unwrap();
        assert!(text.trim().starts_with(start), "{start} at {text}");
    }
}
