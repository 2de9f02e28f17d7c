//! Threads and stacks of every kind.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use rayon::prelude::*;
use tailwise::deep;

use crate::stacks::*;

#[deep]
fn large_frames<const BYTES: usize>(n: u64) -> u64 {
    let mut frame = [1u8; BYTES];
    black_box(&mut frame);
    if n == 0 {
        0
    } else {
        large_frames::<BYTES>(n - 1) + u64::from(frame[BYTES / 2])
    }
}

#[test]
fn frames_of_half_a_megabyte() {
    assert_eq!(on_usual_stack(|| large_frames::<500_000>(100)), 100);
    assert_eq!(on_thread(1 << 20, || large_frames::<130_000>(100)), 100);
}

#[test]
fn a_thread_of_128_kib() {
    assert_eq!(
        on_thread(128 << 10, || depth(DEPTH) + large_frames::<40_000>(100)),
        DEPTH + 100
    );
}

#[test]
fn rayon_workers() {
    #[deep]
    fn split(n: u64) -> u64 {
        if n == 0 {
            return 0;
        }
        let (deep, shallow) = rayon::join(|| split(n - 1), || 1);
        deep + shallow
    }
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .build()
        .unwrap();
    let total: u64 = pool.install(|| (0..4).into_par_iter().map(|_| split(10_000)).sum());
    assert_eq!(total, 40_000);
}

#[test]
fn in_thread_local_destructors_before_and_after_the_runtimes_own() {
    static TOTAL: AtomicU64 = AtomicU64::new(0);
    struct Last;
    impl Drop for Last {
        fn drop(&mut self) {
            TOTAL.fetch_add(depth(DEPTH), Ordering::Relaxed);
        }
    }
    thread_local! {
        static EARLY: Last = const { Last };
        static LATE: Last = const { Last };
    }
    on_small_stack(|| {
        EARLY.with(|_| depth(10));
        LATE.with(|_| ());
    });
    assert_eq!(TOTAL.load(Ordering::Relaxed), 2 * DEPTH);
}

#[test]
fn on_somebody_elses_coroutines_that_end_out_of_order() {
    #[deep]
    fn pause_at(n: u64, pause: &dyn Fn()) -> u64 {
        if n > 0 {
            return 1 + black_box(pause_at(n - 1, pause));
        }
        pause();
        depth(DEPTH)
    }
    let start = || {
        let stack = DefaultStack::new(64 << 10).unwrap();
        let mut coroutine = Coroutine::with_stack(stack, |yielder, ()| {
            pause_at(DEPTH, &|| yielder.suspend(()))
        });
        assert_eq!(coroutine.resume(()), CoroutineResult::Yield(()));
        coroutine
    };
    on_usual_stack(|| {
        let mut coroutines = [start(), start(), start()];
        for index in [1, 0, 2] {
            assert_eq!(
                coroutines[index].resume(()),
                CoroutineResult::Return(2 * DEPTH)
            );
            assert_eq!(depth(DEPTH), DEPTH);
        }
    });
}
