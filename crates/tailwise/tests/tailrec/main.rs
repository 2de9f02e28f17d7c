//! `#[tailrec]` against the plain function. Lints are denied, since generated code must raise none.
#![deny(warnings)]

/// Defines each item twice: in `plain` without its first attribute, and in `lowered` with it.
macro_rules! twins {
    ($(#[$attribute:meta] $item:item)*) => {
        pub mod plain {
            #[allow(unused_imports)]
            use super::*;
            $($item)*
        }
        pub mod lowered {
            #[allow(unused_imports)]
            use super::*;
            $(#[$attribute] $item)*
        }
    };
}

#[path = "../support/allocations.rs"]
mod allocations;
#[path = "../support/stacks.rs"]
mod stacks;

mod accumulate;
mod constructors;
mod destructors;
mod fragments;
mod groups;
mod layouts;
mod methods;
mod names;
mod namesakes;
mod positions;
mod signatures;
mod tables;
mod tabulate;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use proptest::test_runner::{Config, RngSeed};

const MILLION: u64 = 1_000_000;

fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The job's value, or `None` if it panics.
fn outcome<T>(job: impl FnOnce() -> T) -> Option<T> {
    static QUIET: std::sync::Once = std::sync::Once::new();
    QUIET.call_once(|| {
        // Thousands of expected overflows would each take a backtrace.
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !panic
                .payload()
                .downcast_ref::<&str>()
                .is_some_and(|message| message.ends_with("with overflow"))
            {
                usual(panic);
            }
        }));
    });
    catch_unwind(AssertUnwindSafe(job)).ok()
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return value;
        }
    }
}
