//! The `deep::` derives and `Deep<T>` beside std and stacksafe.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::black_box;

use stacksafe::StackSafe;
use tailwise::{Deep, deep};

use crate::harness::{DEBUG, Race, Report, Workload, on_thread};

const LEVELS: u32 = if DEBUG { 13 } else { 17 };

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("derives/Clone", clone),
        Workload::new("derives/Drop", drop_tree),
        Workload::new("derives/PartialEq", partial_eq),
        Workload::new("derives/PartialOrd", partial_ord),
        Workload::new("derives/Ord", ord),
        Workload::new("derives/Hash", hash),
        Workload::new("derives/Debug", debug),
        Workload::new("derives/Deep<T> at the root", root),
        Workload::new("derives/Deep<T> from 10^5 to 10^6 levels", scaling),
    ]
}

/// A module with one expression type, whose children are a `$child` made by `$wrap`.
macro_rules! rival {
    ($name:ident, $child:ty, $wrap:expr, $($derive:path),*) => {
        mod $name {
            use super::*;

            #[derive($($derive),*, Eq)]
            pub enum Expr {
                Number(u64),
                Add($child, $child),
                Multiply($child, $child),
            }

            pub fn bushy() -> Expr {
                fn build(levels: u32, seed: u64) -> Expr {
                    let child = |side: u64| $wrap(Box::new(build(levels - 1, 2 * seed + side)));
                    match levels {
                        1 => Expr::Number(seed),
                        _ if levels.is_multiple_of(2) => Expr::Add(child(0), child(1)),
                        _ => Expr::Multiply(child(0), child(1)),
                    }
                }
                build(LEVELS, 1)
            }
        }
    };
}

rival!(
    with_std,
    Box<Expr>,
    std::convert::identity,
    Clone,
    Debug,
    Hash,
    PartialEq,
    PartialOrd,
    Ord
);
rival!(
    with_deep,
    Box<Expr>,
    std::convert::identity,
    deep::Clone,
    deep::Debug,
    deep::Drop,
    deep::Hash,
    deep::PartialEq,
    deep::PartialOrd,
    deep::Ord
);
rival!(
    with_stacksafe,
    StackSafe<Box<Expr>>,
    StackSafe::new,
    Clone,
    Debug,
    Hash,
    PartialEq,
    PartialOrd,
    Ord
);

/// Races `$run` on two equal trees of each type. `$prepare` and `$finish` are not timed.
macro_rules! race {
    ($answer:expr, |$a:ident, $b:pat_param| $prepare:expr, $run:expr, $finish:expr) => {{
        let plain = (with_std::bushy(), with_std::bushy());
        let guarded = (with_deep::bushy(), with_deep::bushy());
        let wrapped = (with_stacksafe::bushy(), with_stacksafe::bushy());
        Race::new($answer)
            .staged(
                "std",
                || {
                    let ($a, $b) = &plain;
                    $prepare
                },
                $run,
                $finish,
            )
            .staged(
                "deep",
                || {
                    let ($a, $b) = &guarded;
                    $prepare
                },
                $run,
                $finish,
            )
            .staged(
                "stacksafe",
                || {
                    let ($a, $b) = &wrapped;
                    $prepare
                },
                $run,
                $finish,
            )
            .run()
            .in_release(|report| {
                report
                    .at_most("deep", 1.1, "std")
                    .at_most("deep", 1.0, "stacksafe")
            })
    }};
    ($answer:expr, $run:expr) => {
        race!($answer, |a, b| (a, b), $run, |answer| answer)
    };
}

fn clone() -> Report {
    race!(true, |tree, _| tree, |tree| (tree, tree.clone()), |(
        tree,
        copy,
    )| *tree
        == copy)
}

fn drop_tree() -> Report {
    race!((), |tree, _| tree.clone(), drop, |()| ())
}

fn partial_eq() -> Report {
    race!(true, |(a, b)| a == b)
}

fn partial_ord() -> Report {
    race!(Some(Ordering::Equal), |(a, b)| a.partial_cmp(b))
}

fn ord() -> Report {
    race!(Ordering::Equal, |(a, b)| a.cmp(b))
}

fn hash() -> Report {
    fn of(tree: &impl Hash) -> u64 {
        let mut hasher: DefaultHasher = DefaultHasher::new();
        tree.hash(&mut hasher);
        hasher.finish()
    }
    race!(of(&with_std::bushy()), |(tree, _)| of(tree))
}

fn debug() -> Report {
    fn length(tree: &impl fmt::Debug) -> usize {
        let mut text: String = String::new();
        write!(text, "{tree:?}").expect("a string takes any text");
        text.len()
    }
    race!(length(&with_std::bushy()), |(tree, _)| length(tree))
}

fn root() -> Report {
    const OPERATIONS: u32 = 100_000;
    fn count_equal<T: PartialEq>(value: &T) -> u32 {
        (0..OPERATIONS)
            .filter(|_| black_box(value) == black_box(value))
            .count() as u32
    }
    let leaf: with_std::Expr = with_std::Expr::Number(7);
    let wrapped: Deep<with_std::Expr> = Deep::new(leaf.clone());
    let report: Report = Race::new(OPERATIONS)
        .operations(OPERATIONS)
        .entrant("plain ==", || count_equal(&leaf))
        .entrant("Deep ==", || count_equal(&wrapped))
        .run();
    let added: f64 = report.value("Deep ==") - report.value("plain ==");
    report.in_release(|report| report.target("Deep adds at most 25 ns", added, added <= 25.0))
}

fn scaling() -> Report {
    use with_std::Expr;
    fn chain(levels: u64) -> Deep<Expr> {
        let link =
            |left: Expr, level: u64| Expr::Add(Box::new(left), Box::new(Expr::Number(level)));
        Deep::new((0..levels).fold(Expr::Number(0), link))
    }
    /// Notes how far down the stack it is called.
    struct Gauge(usize, usize);
    impl Hasher for Gauge {
        fn write(&mut self, bytes: &[u8]) {
            let address: usize = (&raw const bytes).addr();
            *self = Self(self.0.min(address), self.1.max(address));
        }
        fn finish(&self) -> u64 {
            (self.1 - self.0) as u64
        }
    }
    let stack_mib = |tree: &Deep<Expr>| {
        let mut gauge: Gauge = Gauge(usize::MAX, 0);
        tree.hash(&mut gauge);
        gauge.finish() as f64 / f64::from(1 << 20)
    };
    let run = |tree: &Deep<Expr>| on_thread(256 << 10, || tree.clone() == *tree);
    let (short, long): (Deep<Expr>, Deep<Expr>) = (chain(100_000), chain(1_000_000));
    Race::new(true)
        .entrant("clone, ==, drop of 10^5", || run(&short))
        .entrant("clone, ==, drop of 10^6", || run(&long))
        .run()
        .figure("stack of 10^5", stack_mib(&short), "MiB")
        .figure("stack of 10^6", stack_mib(&long), "MiB")
        .at_most("clone, ==, drop of 10^6", 15.0, "clone, ==, drop of 10^5")
        .at_most("stack of 10^6", 10.1, "stack of 10^5")
}
