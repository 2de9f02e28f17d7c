//! `#[deep]` beside plain code, stacker, recursive and stacksafe.

use std::convert::identity;
use std::hint::black_box;
use std::thread;
use std::time::Duration;

use crate::harness::{DEBUG, Race, Report, Workload, on_thread};
use crate::trees::{self, BUSHY_LEVELS, CHAIN_LEVELS, Expr, Tree};

/// What stacker's docs and the crates built on it use.
const RED_ZONE: usize = 128 << 10;
const SEGMENT: usize = 2 << 20;

const THREAD: usize = 2 << 20;

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("deep/fib(30)", fib),
        Workload::new("deep/fib(30), checked at every call", checked_fib),
        Workload::new("deep/evaluator on a bushy tree", bushy),
        Workload::new("deep/evaluator on a chain of 10^6", chain),
        Workload::new("deep/fifty runs on that chain", fifty_runs),
        Workload::new("deep/loop at the switching point", switching_point),
        Workload::new("deep/stack bytes a level", stack_bytes),
    ]
}

/// A module with the functions under test, each protected by `protect!` in the way `$name` says.
macro_rules! rivals {
    ($($name:ident),*) => {$(
        mod $name {
            use super::*;

            protect!($name, fn fib(n: u64) {
                if n < 2 { n } else { fib(n - 1) + fib(n - 2) }
            });

            // `#[deep]` skips its check for a leading base case, and the `let` hides this one.
            protect!($name, fn checked_fib(argument: u64) {
                let n: u64 = argument;
                if n < 2 { n } else { checked_fib(n - 1) + checked_fib(n - 2) }
            });

            protect!($name, fn evaluate(expr: &Expr) {
                match expr {
                    Expr::Number(value) => *value,
                    Expr::Negate(inner) => evaluate(inner).wrapping_neg(),
                    Expr::Add(left, right) => evaluate(left).wrapping_add(evaluate(right)),
                    Expr::Multiply(left, right) => evaluate(left).wrapping_mul(evaluate(right)),
                }
            });

            // Calls `visit` at each level on the way down, until it returns false.
            protect!($name, fn descend(visit: &mut dyn FnMut() -> bool) {
                if visit() { black_box(descend(visit)) + 1 } else { 0 }
            });
        }
    )*};
}

macro_rules! protect {
    (plain, fn $name:ident $inputs:tt $body:tt) => {
        pub fn $name $inputs -> u64 $body
    };
    (with_deep, fn $name:ident $inputs:tt $body:tt) => {
        #[tailwise::deep]
        pub fn $name $inputs -> u64 $body
    };
    (with_stacker, fn $name:ident $inputs:tt $body:tt) => {
        pub fn $name $inputs -> u64 {
            stacker::maybe_grow(RED_ZONE, SEGMENT, || $body)
        }
    };
    (with_recursive, fn $name:ident $inputs:tt $body:tt) => {
        #[recursive::recursive]
        pub fn $name $inputs -> u64 $body
    };
    (with_stacksafe, fn $name:ident $inputs:tt $body:tt) => {
        #[stacksafe::stacksafe]
        pub fn $name $inputs -> u64 $body
    };
}

rivals!(
    plain,
    with_deep,
    with_stacker,
    with_recursive,
    with_stacksafe
);

/// Without the optimiser, the one target is to beat recursive.
fn judge(report: Report, in_release: impl FnOnce(Report) -> Report) -> Report {
    if DEBUG {
        report.at_most("deep", 1.0, "recursive")
    } else {
        in_release(report)
    }
}

fn fib() -> Report {
    let race: Race<'_, u64> = Race::new(832_040)
        .entrant("plain", || plain::fib(black_box(30)))
        .entrant("deep", || with_deep::fib(black_box(30)))
        .entrant("stacker", || with_stacker::fib(black_box(30)))
        .entrant("recursive", || with_recursive::fib(black_box(30)))
        .entrant("stacksafe", || with_stacksafe::fib(black_box(30)));
    judge(race.run(), |report| {
        report
            .at_most("deep", 1.3, "plain")
            .faster("deep", 4.0, "recursive")
            .faster("deep", 4.0, "stacksafe")
    })
}

fn checked_fib() -> Report {
    let race: Race<'_, u64> = Race::new(832_040)
        .entrant("plain", || plain::checked_fib(black_box(30)))
        .entrant("deep", || with_deep::checked_fib(black_box(30)))
        .entrant("stacker", || with_stacker::checked_fib(black_box(30)))
        .entrant("recursive", || with_recursive::checked_fib(black_box(30)))
        .entrant("stacksafe", || with_stacksafe::checked_fib(black_box(30)));
    judge(race.run(), |report| report.at_most("deep", 1.2, "plain"))
}

fn bushy() -> Report {
    let tree: Tree = trees::bushy(BUSHY_LEVELS);
    let race: Race<'_, u64> = Race::new(tree.value)
        .entrant("plain", || plain::evaluate(black_box(&tree)))
        .entrant("deep", || with_deep::evaluate(black_box(&tree)))
        .entrant("stacker", || with_stacker::evaluate(black_box(&tree)))
        .entrant("recursive", || with_recursive::evaluate(black_box(&tree)))
        .entrant("stacksafe", || with_stacksafe::evaluate(black_box(&tree)));
    judge(race.run(), |report| {
        report
            .at_most("deep", 1.1, "plain")
            .faster("deep", 1.5, "recursive")
    })
}

/// Each run has a new thread, so that every rival pays for the stack it touches.
fn chain() -> Report {
    let tree: Tree = trees::chain(CHAIN_LEVELS);
    let run =
        |stack: usize, evaluate: fn(&Expr) -> u64| on_thread(stack, || evaluate(black_box(&tree)));
    let race: Race<'_, u64> = Race::new(tree.value)
        .entrant("plain on 1 GiB", || run(1 << 30, plain::evaluate))
        .entrant("deep", || run(THREAD, with_deep::evaluate))
        .entrant("stacker", || run(THREAD, with_stacker::evaluate))
        .entrant("recursive", || run(THREAD, with_recursive::evaluate))
        .entrant("stacksafe", || run(THREAD, with_stacksafe::evaluate));
    judge(race.run(), |report| {
        report
            .at_most("deep", 1.0, "plain on 1 GiB")
            .at_most("deep", 0.6, "stacksafe")
    })
}

/// A plain thread pays for its pages once, and keeps them.
fn fifty_runs() -> Report {
    const RUNS: u32 = 50;
    let tree: Tree = trees::chain(CHAIN_LEVELS);
    let run = |stack: usize, evaluate: fn(&Expr) -> u64| {
        on_thread(stack, || {
            (0..RUNS).all(|_| evaluate(black_box(&tree)) == tree.value)
        })
    };
    let grown: fn(&Expr) -> u64 = |expr| tailwise::grow(|| plain::evaluate(expr));
    // No entrant finds the stacks that the one before has left.
    let rest = || thread::sleep(Duration::from_millis(300));
    let race: Race<'_, bool> = Race::new(true)
        .operations(RUNS)
        .entrant("plain on 1 GiB", || run(1 << 30, plain::evaluate))
        .staged(
            "deep",
            rest,
            |()| run(THREAD, with_deep::evaluate),
            identity,
        )
        .staged("grow", rest, |()| run(THREAD, grown), identity);
    race.run().in_release(|report| {
        report
            .at_most("deep", 1.1, "plain on 1 GiB")
            .at_most("grow", 1.1, "plain on 1 GiB")
    })
}

type Descend = fn(&mut dyn FnMut() -> bool) -> u64;

#[inline(never)]
fn stack_address() -> usize {
    let local: u8 = 0;
    black_box(&raw const local).addr()
}

fn switching_point() -> Report {
    const CALLS: u32 = 10_000;
    /// Goes down until a call runs on another stack, and there repeats that call.
    fn run(descend: Descend) -> u32 {
        let switches = || {
            let (here, mut there): (usize, usize) = (stack_address(), 0);
            descend(&mut || {
                there = stack_address();
                false
            });
            here.abs_diff(there) > 16 << 10
        };
        let mut count: u32 = 0;
        descend(&mut || {
            count = (0..CALLS).take_while(|_| switches()).count() as u32;
            count == 0
        });
        count
    }
    /// The way down is not timed apart, so it is made short by starting near the point.
    fn near_the_point(descend: Descend, margin: usize) -> u32 {
        on_thread(margin + (16 << 10), || run(descend))
    }
    Race::new(CALLS)
        .operations(CALLS)
        .entrant("stacker", || {
            near_the_point(with_stacker::descend, RED_ZONE)
        })
        .entrant("recursive", || {
            near_the_point(with_recursive::descend, RED_ZONE)
        })
        .entrant("stacksafe", || {
            near_the_point(with_stacksafe::descend, RED_ZONE)
        })
        .entrant("deep", || near_the_point(with_deep::descend, 640 << 10))
        .run()
        .in_release(|report| report.faster("deep", 10.0, "stacker"))
}

fn stack_bytes() -> Report {
    const LEVELS: usize = 100;
    let bytes = |descend: Descend| {
        let mut addresses: Vec<usize> = Vec::new();
        descend(&mut || {
            addresses.push(stack_address());
            addresses.len() <= LEVELS
        });
        (addresses[0] - addresses[LEVELS]) as f64 / LEVELS as f64
    };
    Report::default()
        .figure("plain", bytes(plain::descend), "bytes")
        .figure("deep", bytes(with_deep::descend), "bytes")
        .figure("stacker", bytes(with_stacker::descend), "bytes")
        .figure("recursive", bytes(with_recursive::descend), "bytes")
        .figure("stacksafe", bytes(with_stacksafe::descend), "bytes")
        .at_most("deep", 1.0, "recursive")
}
