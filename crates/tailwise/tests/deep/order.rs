//! Parameters, locals and temporaries drop as in the plain function.
#![expect(
    clippy::toplevel_ref_arg,
    clippy::too_many_arguments,
    clippy::boxed_local,
    clippy::manual_async_fn
)]

use std::pin::pin;
use std::task::{Context, Waker};

use crate::stacks::*;

/// A test that the items drop the same values in the same order with and without `#[deep]`, with
/// and without a switch of stacks.
macro_rules! same_drops {
    ($test:ident, $count:literal, $run:expr, $($item:item)*) => {
        #[test]
        #[allow(unused)]
        fn $test() {
            let plain = || {
                $($item)*
                drops(|| $run)
            };
            #[tailwise::deep]
            fn guarded() -> fn() -> Vec<u64> {
                $($item)*
                || drops(|| $run)
            }
            let expected = on_huge_stack(plain);
            assert_eq!(expected.len(), $count);
            assert_eq!(on_small_stack(guarded()), expected);
            assert_eq!(on_usual_stack(guarded()), expected);
        }
    };
}

fn pair(first: u64) -> (Noisy, Noisy) {
    (Noisy(first), Noisy(first + 1))
}

fn poll_once(future: impl Future) {
    let _ = pin!(future).poll(&mut Context::from_waker(Waker::noop()));
}

same_drops! {
    unused_and_pattern_parameters, 10,
    f(Noisy(1), Noisy(2), pair(3), pair(5), Noisy(7), Noisy(8)),
    fn f(a: Noisy, _: Noisy, (b, _): (Noisy, Noisy), (_, ref c): (Noisy, Noisy), ref mut d: Noisy, _e: Noisy) -> u64 {
        let local = Noisy(9);
        Noisy(10).0 + d.0 + a.0
    }
}

same_drops! {
    more_parameters_than_registers, 13,
    f(Noisy(1), Noisy(2), Noisy(3), Noisy(4), Noisy(5), Noisy(6), pair(7), Noisy(9), Noisy(10), Noisy(11)),
    fn f(a: Noisy, b: Noisy, c: Noisy, d: Noisy, e: Noisy, _: Noisy, (_, g): (Noisy, Noisy), _: Noisy, ref mut h: Noisy, mut i: Noisy) -> u64 {
        let local = Noisy(12);
        Noisy(13).0 + i.0
    }
}

same_drops! {
    conditional_parameters, 3,
    f(Noisy(1), Noisy(2), Noisy(3)),
    fn f(a: Noisy, #[cfg(false)] b: Missing, #[cfg(true)] _: Noisy, #[cfg(false)] (c, d): Missing, e: Noisy) {}
}

same_drops! {
    a_receiver_of_which_one_field_is_used, 9,
    (Two(Noisy(1), Noisy(2)).part(Noisy(3)), Two(Noisy(4), Noisy(5)).unused(Noisy(6)), Box::new(Two(Noisy(7), Noisy(8))).boxed(Noisy(9))),
    struct Two(Noisy, Noisy);
    impl Two {
        fn part(self, other: Noisy) -> u64 { let second = &self.1; second.0 }
        fn unused(self, _: Noisy) {}
        fn boxed(self: Box<Self>, _: Noisy) { drop(self.1) }
    }
}

same_drops! {
    a_unit_struct_as_a_pattern, 1,
    f(Unit),
    struct Unit;
    impl Drop for Unit {
        fn drop(&mut self) { drop(Noisy(1)) }
    }
    fn f(Unit: Unit) {}
}

same_drops! {
    a_panic_deep_down, 60_003,
    f(20_000, Noisy(0), Noisy(1)),
    fn f(n: u64, _: Noisy, second: Noisy) {
        let local = Noisy(3 * n);
        assert!(n > 0);
        f(n - 1, Noisy(3 * n + 1), Noisy(3 * n + 2));
    }
}

same_drops! {
    async_completion_and_cancellation, 24,
    for stop in [None, Some(false), Some(true)] {
        let future = Two(Noisy(1), Noisy(2)).f(stop == Some(true), Noisy(3), pair(4), Noisy(6));
        if stop.is_some() { poll_once(future) } else { drop((future, pair(7))) }
    },
    struct Two(Noisy, Noisy);
    impl Two {
        async fn f(self, waits: bool, _: Noisy, (_, b): (Noisy, Noisy), c: Noisy) -> u64 {
            let local = (Noisy(7), Noisy(8));
            if waits { std::future::pending::<()>().await }
            c.0 + self.1.0
        }
    }
}

same_drops! {
    a_returned_async_block, 8,
    { poll_once(f(Noisy(1), Noisy(2), Noisy(3))); drop((f(Noisy(5), Noisy(6), Noisy(7)), Noisy(8))) },
    fn f(a: Noisy, b: Noisy, c: Noisy) -> impl Future<Output = u64> {
        async move { let used = (&c, &a); Noisy(4).0 }
    }
}
