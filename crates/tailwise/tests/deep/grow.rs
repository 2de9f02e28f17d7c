//! `#[grow]` covers code with no guards.
#![deny(warnings)]

use std::future::pending;
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use tailwise::{cps, deep, grow, tailrec};

use crate::stacks::*;

/// A type whose drop recurses.
struct Chain(#[allow(dead_code)] Option<Box<Chain>>);

fn chain() -> Chain {
    (0..DEPTH).fold(Chain(None), |rest, _| Chain(Some(Box::new(rest))))
}

fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

#[test]
fn the_call_and_the_drop_of_its_parameters() {
    #[grow]
    fn measure(n: u64, _: Chain, (_named, _): (Chain, Chain)) -> u64 {
        unguarded_depth(n)
    }
    #[grow]
    fn many(_a: u8, _b: u8, _c: u8, _d: u8, _e: u8, _f: u8, _seventh: Chain) {}
    on_usual_stack(|| {
        assert_eq!(measure(DEPTH, chain(), (chain(), chain())), DEPTH);
        many(1, 2, 3, 4, 5, 6, chain());
        assert_eq!(grow(|| unguarded_depth(DEPTH)), DEPTH);
    });
}

#[test]
fn drops_keep_their_order() {
    macro_rules! subject {
        ($(#[$attribute:meta])?) => {{
            $(#[$attribute])?
            fn f(_: Noisy, (_a, _): (Noisy, Noisy), _b: Noisy, fails: bool) -> Noisy {
                let _local = Noisy(5);
                assert!(!fails);
                Noisy(Noisy(6).0 + 1)
            }
            [false, true].map(|fails| drops(|| f(Noisy(1), (Noisy(2), Noisy(3)), Noisy(4), fails)))
        }};
    }
    assert_eq!(subject!(#[grow]), subject!());
}

#[test]
fn blocks() {
    struct Owner(#[allow(dead_code)] Chain);
    #[grow]
    impl Owner {
        fn consume(self) -> u8 {
            1
        }
        const fn left_alone() -> u8 {
            2
        }
    }
    #[grow]
    trait Measure {
        fn measure(&self) -> u64 {
            unguarded_depth(DEPTH)
        }
    }
    impl Measure for u8 {}
    #[grow]
    mod outer {
        pub mod inner {
            pub fn measure(n: u64) -> u64 {
                crate::stacks::unguarded_depth(n)
            }
        }
    }
    on_usual_stack(|| {
        assert_eq!(Owner(chain()).consume() + Owner::left_alone(), 3);
        assert_eq!(0.measure(), DEPTH);
        assert_eq!(outer::inner::measure(DEPTH), DEPTH);
    });
}

#[test]
fn beside_the_other_attributes() {
    #[grow]
    #[tailrec]
    fn above(n: u64) -> u64 {
        if n == 0 {
            unguarded_depth(DEPTH)
        } else {
            above(n - 1)
        }
    }
    #[deep]
    #[grow]
    fn below(n: u64) -> u64 {
        if n == 0 {
            unguarded_depth(DEPTH)
        } else {
            below(n - 1)
        }
    }
    #[grow]
    #[cps]
    fn on_the_heap(n: u64) -> u64 {
        if n == 0 {
            unguarded_depth(DEPTH)
        } else {
            1 + on_the_heap(n - 1)
        }
    }
    assert_eq!(on_usual_stack(|| on_the_heap(1)), DEPTH + 1);
    struct Owner;
    #[grow]
    impl Owner {
        #[tailrec]
        fn member(&self, n: u64) -> u64 {
            if n == 0 {
                unguarded_depth(DEPTH)
            } else {
                self.member(n - 1)
            }
        }
    }
    let depths = on_usual_stack(|| [above(DEPTH), below(DEPTH), Owner.member(DEPTH)]);
    assert_eq!(depths, [DEPTH; 3]);
}

#[test]
fn one_huge_frame() {
    #[grow]
    fn last() -> u8 {
        black_box(&[7; 4 << 20])[0] + black_box([1u8; 4 << 20])[(4 << 20) - 1]
    }
    assert_eq!(on_usual_stack(last), 8);
}

#[test]
fn each_poll_and_the_cancelling_drop() {
    #[grow]
    async fn wait(_held: Chain, n: u64) {
        assert_eq!(unguarded_depth(n), n);
        pending::<()>().await;
    }
    #[grow]
    fn boxed(_unused: Chain) -> Pin<Box<dyn Future<Output = u64>>> {
        Box::pin(async { unguarded_depth(DEPTH) })
    }
    on_usual_stack(|| {
        assert!(poll(pin!(wait(chain(), DEPTH))).is_pending());
        assert_eq!(poll(boxed(chain()).as_mut()), Poll::Ready(DEPTH));
    });
}

#[test]
fn above_and_below_a_runtimes_main() {
    #[grow]
    #[tokio::main(flavor = "current_thread")]
    async fn above() -> u64 {
        tokio::task::yield_now().await;
        unguarded_depth(DEPTH)
    }
    #[tokio::main(flavor = "current_thread")]
    #[grow]
    async fn below() -> u64 {
        tokio::task::yield_now().await;
        unguarded_depth(DEPTH)
    }
    assert_eq!(on_usual_stack(|| (above(), below())), (DEPTH, DEPTH));
}
