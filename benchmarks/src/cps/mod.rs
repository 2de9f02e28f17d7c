//! `#[cps]` beside decurse, reblessive and a hand-written stack.

mod evaluators;
mod reentry;

use std::hint::black_box;

use decurse::decurse;
use reblessive::{Stack, Stk};
use tailwise::cps;

use crate::harness::{DEBUG, Race, Report, Workload, on_thread};
use crate::trees::{self, BUSHY_LEVELS, CHAIN_LEVELS, Tree};
use evaluators::{FALLIBLE, IN_A_GROUP, ON_THE_HEAP, PLAIN, Pair};

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("cps/fib(30)", fib),
        Workload::new("cps/evaluator on a bushy tree", bushy),
        Workload::new("cps/evaluator on a chain", chain),
        Workload::new("cps/fallible evaluator on a chain", || {
            pair_on_chain(FALLIBLE)
        }),
        Workload::new("cps/group of evaluators on a chain", || {
            pair_on_chain(IN_A_GROUP)
        }),
        Workload::new(
            "cps/stack bytes a level when re-entered",
            reentry::stack_bytes,
        ),
    ]
}

macro_rules! fib {
    ($(#[$attribute:meta])? $name:ident) => {
        $(#[$attribute])?
        fn $name(n: u64) -> u64 {
            if n < 2 { n } else { $name(n - 1) + $name(n - 2) }
        }
    };
}

fib!(plain_fib);
fib!(
    #[cps]
    cps_fib
);
fib!(
    #[decurse]
    decurse_fib
);

async fn reblessive_fib(stack: &mut Stk, n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    stack.run(|stack| reblessive_fib(stack, n - 1)).await
        + stack.run(|stack| reblessive_fib(stack, n - 2)).await
}

fn fib() -> Report {
    let (n, answer): (u64, u64) = if DEBUG { (24, 46_368) } else { (30, 832_040) };
    let report: Report = Race::new(answer)
        .entrant("plain", || plain_fib(black_box(n)))
        .entrant("cps", || cps_fib(black_box(n)))
        .entrant("decurse", || decurse_fib(black_box(n)))
        .entrant("reblessive", || {
            let mut stack: Stack = Stack::new();
            stack
                .enter(|stack| reblessive_fib(stack, black_box(n)))
                .finish()
        })
        .run();
    report.at_most("cps", if DEBUG { 12.0 } else { 1.3 }, "plain")
}

fn bushy() -> Report {
    let tree: &Tree = &trees::bushy(BUSHY_LEVELS);
    let race: Race<'_, u64> = Race::new(tree.value).entrant("plain", || PLAIN(black_box(tree)));
    ON_THE_HEAP
        .into_iter()
        .fold(race, |race, (name, value)| {
            race.entrant(name, move || value(black_box(tree)))
        })
        .run()
        .in_release(|report| {
            report
                .at_most("cps", 1.1, "plain")
                .faster("cps", 4.0, "decurse")
                .faster("cps", 4.0, "reblessive")
        })
}

/// Each run has a new thread, so that the plain function pays for its pages too.
fn chain() -> Report {
    let tree: &Tree = &trees::chain(CHAIN_LEVELS);
    let race: Race<'_, u64> =
        Race::new(tree.value).entrant("plain", || on_thread(1 << 30, || PLAIN(tree)));
    ON_THE_HEAP
        .into_iter()
        .fold(race, |race, (name, value)| {
            race.entrant(name, move || on_thread(256 << 10, || value(tree)))
        })
        .run()
        .in_release(|report| {
            report
                .at_most("cps", 0.6, "plain")
                .at_most("cps", 0.9, "decurse")
                .at_most("cps", 0.9, "reblessive")
        })
}

fn pair_on_chain(Pair { plain, cps }: Pair) -> Report {
    let tree: &Tree = &trees::chain(CHAIN_LEVELS);
    Race::new(tree.value)
        .entrant("plain", || on_thread(1 << 30, || plain(tree)))
        .entrant("cps", || on_thread(256 << 10, || cps(tree)))
        .run()
        .in_release(|report| report.at_most("cps", 0.6, "plain"))
}
