//! `#[tailrec]` beside hand-written loops and tailcall.

use std::hint::black_box;

use tailcall::tailcall;
use tailwise::tailrec;

use crate::harness::{Race, Report, Workload};

const LENGTH: usize = 1_000_000;

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("tailrec/hash over a slice", hash),
        Workload::new("tailrec/10^8 calls", many_calls),
        Workload::new("accumulate/length of a list", length),
        Workload::new("accumulate/sum of a slice", sum),
        Workload::new("accumulate/factorial(20)", factorial),
        Workload::new("accumulate/map over 10^6 cells", map),
        Workload::new("tabulate/fib(90)", fib),
    ]
}

fn bytes() -> Vec<u8> {
    (0..LENGTH).map(|index| (index * 31 % 251) as u8).collect()
}

fn mix(state: u64, byte: u8) -> u64 {
    (state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
}

/// Races `lowered` against `by_hand`, each called `repeats` times on an input that the optimiser cannot see.
fn against_loop<I: Copy>(
    input: I,
    repeats: u32,
    lowered: fn(I) -> u64,
    by_hand: fn(I) -> u64,
    target: f64,
) -> Report {
    let repeat =
        |function: fn(I) -> u64| (0..repeats).fold(0, |_, _| black_box(function)(black_box(input)));
    Race::new(by_hand(input))
        .operations(repeats)
        .entrant("loop", || repeat(by_hand))
        .entrant("tailrec", || repeat(lowered))
        .run()
        .in_release(|report| report.at_most("tailrec", target, "loop"))
}

fn hash() -> Report {
    #[tailrec]
    fn lowered(bytes: &[u8], state: u64) -> u64 {
        match bytes {
            [] => state,
            [first, rest @ ..] => lowered(rest, mix(state, *first)),
        }
    }
    #[tailcall]
    fn peer(bytes: &[u8], state: u64) -> u64 {
        match bytes {
            [] => state,
            [first, rest @ ..] => tailcall::call! { peer(rest, mix(state, *first)) },
        }
    }
    fn by_hand(mut bytes: &[u8], mut state: u64) -> u64 {
        while let [first, rest @ ..] = bytes {
            (bytes, state) = (rest, mix(state, *first));
        }
        state
    }
    let bytes: Vec<u8> = bytes();
    Race::new(by_hand(&bytes, 0))
        .entrant("loop", || by_hand(black_box(&bytes), 0))
        .entrant("tailrec", || lowered(black_box(&bytes), 0))
        .entrant("tailcall", || peer(black_box(&bytes), 0))
        .run()
        .in_release(|report| report.at_most("tailrec", 1.05, "loop"))
}

/// Linux only: the growth of resident memory, from before the first call to within the last.
fn many_calls() -> Report {
    fn resident_kibibytes() -> Option<f64> {
        let status: String = std::fs::read_to_string("/proc/self/status").ok()?;
        status
            .split("VmRSS:")
            .nth(1)?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    }
    #[tailrec]
    fn at_the_bottom(left: u32) -> Option<f64> {
        if left == 0 {
            resident_kibibytes()
        } else {
            at_the_bottom(black_box(left - 1))
        }
    }
    let Some((before, during)) = resident_kibibytes().zip(at_the_bottom(100_000_000)) else {
        return Report::default();
    };
    let growth: f64 = during - before;
    Report::default().target(
        "KiB more resident memory, under 16 MiB",
        growth,
        growth < 16.0 * 1024.0,
    )
}

enum List {
    Nil,
    Cons(u64, Box<List>),
}

/// A list that drops in a loop.
struct Owned(List);

impl Owned {
    fn counting() -> Self {
        Self((0..LENGTH as u64).fold(List::Nil, |rest, item| List::Cons(item, Box::new(rest))))
    }

    fn items(&self) -> impl Iterator<Item = u64> {
        let mut list: &List = &self.0;
        std::iter::from_fn(move || {
            let List::Cons(item, rest) = list else {
                return None;
            };
            list = rest;
            Some(*item)
        })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        while let List::Cons(_, rest) = std::mem::replace(&mut self.0, List::Nil) {
            self.0 = *rest;
        }
    }
}

fn length() -> Report {
    #[tailrec(accumulate)]
    fn lowered(list: &List) -> u64 {
        match list {
            List::Nil => 0,
            List::Cons(_, rest) => 1 + lowered(rest),
        }
    }
    fn by_hand(mut list: &List) -> u64 {
        let mut length: u64 = 0;
        while let List::Cons(_, rest) = list {
            (list, length) = (rest, length + 1);
        }
        length
    }
    against_loop(&Owned::counting().0, 1, lowered, by_hand, 1.1)
}

fn sum() -> Report {
    #[tailrec(accumulate)]
    fn lowered(items: &[u64]) -> u64 {
        match items {
            [] => 0,
            [first, rest @ ..] => first + lowered(rest),
        }
    }
    fn by_hand(items: &[u64]) -> u64 {
        let mut sum: u64 = 0;
        for item in items {
            sum += item;
        }
        sum
    }
    let items: Vec<u64> = (0..4096).collect();
    against_loop(&items[..], 1000, lowered, by_hand, 1.1)
}

fn factorial() -> Report {
    #[tailrec(accumulate)]
    fn lowered(n: u64) -> u64 {
        if n == 0 { 1 } else { n * lowered(n - 1) }
    }
    fn by_hand(mut n: u64) -> u64 {
        let mut product: u64 = 1;
        while n > 0 {
            (product, n) = (product * n, n - 1);
        }
        product
    }
    against_loop(20, 200_000, lowered, by_hand, 1.1)
}

fn map() -> Report {
    #[tailrec(accumulate)]
    fn lowered(list: &List) -> List {
        match list {
            List::Nil => List::Nil,
            List::Cons(item, rest) => List::Cons(item * 2, Box::new(lowered(rest))),
        }
    }
    fn by_hand(mut list: &List) -> List {
        let mut head: List = List::Nil;
        let mut end: &mut List = &mut head;
        while let List::Cons(item, rest) = list {
            // Forgetting the `Nil` spares a call to its drop glue.
            std::mem::forget(std::mem::replace(
                end,
                List::Cons(item * 2, Box::new(List::Nil)),
            ));
            let List::Cons(_, next) = end else {
                unreachable!()
            };
            (list, end) = (rest, next);
        }
        head
    }
    let input: Owned = Owned::counting();
    let total = |mapped: List| -> u64 { Owned(mapped).items().sum() };
    Race::new(2 * input.items().sum::<u64>())
        .staged("loop", || &input.0, |list| by_hand(black_box(list)), total)
        .staged(
            "tailrec",
            || &input.0,
            |list| lowered(black_box(list)),
            total,
        )
        .run()
        .in_release(|report| report.at_most("tailrec", 1.1, "loop"))
}

fn fib() -> Report {
    #[tailrec(tabulate)]
    fn lowered(n: u64) -> u64 {
        if n < 2 {
            n
        } else {
            lowered(n - 1) + lowered(n - 2)
        }
    }
    fn by_hand(n: u64) -> u64 {
        let (mut current, mut next): (u64, u64) = (0, 1);
        for _ in 0..n {
            (current, next) = (next, current + next);
        }
        current
    }
    against_loop(90, 100_000, lowered, by_hand, 1.2)
}
