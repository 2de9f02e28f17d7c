//! How much stack and heap it takes.

use std::hint::black_box;
use std::panic::catch_unwind;
use std::thread;

use tailwise::cps;

use crate::allocations::measure;
use crate::oracle::{MILLION, on_small_stack, on_stack};

#[cps]
fn sum(n: u64) -> u64 {
    if n == 0 { 0 } else { n + sum(n - 1) }
}

#[test]
fn a_million_levels_take_a_few_words_each_and_are_freed() {
    let (total, usage) = on_small_stack(|| measure(|| sum(MILLION)));
    assert_eq!((total, usage.live_bytes), (MILLION * (MILLION + 1) / 2, 0));
    let bytes = if cfg!(debug_assertions) { 26 } else { 18 };
    assert!(usage.peak_bytes < bytes * MILLION as isize, "{usage:?}");
}

#[test]
fn shallow_input_allocates_nothing() {
    let (total, usage) = measure(|| sum(4));
    assert_eq!((total, usage.allocations), (10, 0));
}

#[test]
fn a_loop_of_calls_at_any_depth_allocates_once() {
    #[cps]
    fn fan(depth: u64, calls: u64) -> u64 {
        if depth > 0 {
            return fan(depth - 1, calls) + 1;
        }
        let mut total = 0;
        for _ in 0..calls {
            total += fan(1, 0);
        }
        total
    }
    // These cover the crossing to the heap, and the ends of the first chunks.
    for depth in 0..400 {
        let (total, usage) = measure(|| fan(depth, 50));
        assert_eq!(total, depth + 50);
        assert!(usage.allocations < 10, "{usage:?} at {depth}");
    }
}

#[test]
fn a_deep_call_gives_memory_back_before_the_outermost_returns() {
    #[cps]
    fn probe(n: u64, is_root: bool) -> isize {
        match n {
            0 => 0,
            _ if is_root => {
                crate::allocations::take();
                probe(n, false);
                crate::allocations::take().live_bytes
            }
            _ => probe(n - 1, false) + black_box(n as isize),
        }
    }
    assert!(probe(MILLION, true) < 8 << 20);
}

#[test]
fn large_frames_use_the_stack_once() {
    #[cps]
    fn held(n: usize) -> usize {
        let mut block = [0u8; 500_000];
        black_box(&mut block)[n] = 1;
        if n == 0 {
            0
        } else {
            held(n - 1) + usize::from(block[n])
        }
    }
    #[cps]
    fn passing(n: usize) -> usize {
        let one = usize::from(black_box(&[black_box(1u8); 300_000])[n]);
        if n == 0 { 0 } else { passing(n - 1) + one }
    }
    assert_eq!(on_stack(2 << 20, || (held(100), passing(100))), (100, 100));
}

#[test]
fn large_arguments() {
    #[cps]
    fn pass(block: [u8; 100_000], n: u64) -> u8 {
        if n == 0 { block[5] } else { pass(block, n - 1) }
    }
    assert_eq!(on_stack(2 << 20, || pass([1; 100_000], 300)), 1);
}

#[test]
fn it_is_reentrant() {
    #[cps]
    fn outer(n: u64) -> u64 {
        if n == 0 {
            0
        } else {
            sum(n % 1000) + outer(n - 1) + through_a_helper(n)
        }
    }
    fn through_a_helper(n: u64) -> u64 {
        if n == 501 { outer(500) } else { 0 }
    }
    let expected = |top| (0..=top).map(|n| n * (n + 1) / 2).sum::<u64>();
    assert_eq!(
        on_stack(128 << 10, || outer(900)),
        expected(900) + expected(500)
    );
}

#[test]
fn threads_share_nothing() {
    let threads: Vec<_> = (0..8)
        .map(|id| thread::spawn(move || sum(20_000 + id)))
        .collect();
    for (n, thread) in (20_000..).zip(threads) {
        assert_eq!(thread.join().unwrap(), n * (n + 1) / 2);
    }
}

#[test]
fn runaway_recursion_panics_by_name_at_a_gibibyte_and_frees_it() {
    #[cps]
    fn runaway(n: usize) -> usize {
        let room = std::mem::MaybeUninit::<[u8; 250_000]>::uninit();
        runaway(n + 1) + size_of_val(black_box(&room))
    }
    let (panic, usage) = measure(|| catch_unwind(|| runaway(0)).unwrap_err());
    let message = panic.downcast::<String>().unwrap();
    assert!(
        message.contains("`runaway`") && message.contains("set_stack_limit"),
        "{message}"
    );
    // The slack is for a backtrace, whose symbols std reads at the peak and then keeps.
    assert!(
        (1023 << 20..1280 << 20).contains(&usage.peak_bytes),
        "{usage:?}"
    );
    assert!(
        usage.peak_bytes - usage.live_bytes > 1023 << 20,
        "{usage:?}"
    );
    assert_eq!(sum(1000), 500_500);
}

/// Each plain function here survives three levels on this thread, and the first only just.
#[test]
fn a_few_levels_of_large_values_fit_where_the_plain_function_does() {
    #[cps]
    fn mark<const SIZE: usize>(n: usize, mut grid: [u8; SIZE]) -> [u8; SIZE] {
        grid[n] = 1;
        if n == 0 { grid } else { mark(n - 1, grid) }
    }
    #[cps]
    fn make<const SIZE: usize>(n: usize) -> [u8; SIZE] {
        if n == 0 { [1; SIZE] } else { make(n - 1) }
    }
    #[cps]
    fn hold<const SIZE: usize>(n: usize) -> u8 {
        let mut block = [0u8; SIZE];
        black_box(&mut block)[n] = 1;
        if n == 0 {
            0
        } else {
            hold::<SIZE>(n - 1) + block[n]
        }
    }
    struct Grid<const SIZE: usize>([u8; SIZE]);
    impl<const SIZE: usize> Grid<SIZE> {
        #[cps]
        fn mark(mut self, n: usize) -> u8 {
            self.0[n] = 1;
            if n == 0 { self.0[1] } else { self.mark(n - 1) }
        }
    }
    fn check<const SIZE: usize>() {
        assert_eq!(on_stack(2 << 20, || mark(2, [0; SIZE])[1]), 1);
        assert_eq!(on_stack(2 << 20, || make::<SIZE>(2)[1]), 1);
        assert_eq!(on_stack(2 << 20, || hold::<SIZE>(2)), 2);
        assert_eq!(on_stack(2 << 20, || Grid([0; SIZE]).mark(2)), 1);
    }
    check::<100_000>();
    if tailwise::GROWS {
        check::<400_000>();
    }
}

#[test]
fn a_small_function_may_call_a_large_one() {
    #[cps]
    mod cycle {
        pub fn both(n: usize) -> u8 {
            if n == 0 {
                0
            } else {
                grid(n - 1)[0] + grid(0)[1]
            }
        }
        fn grid(n: usize) -> [u8; 300_000] {
            [both(n) + 1; 300_000]
        }
        pub fn descend(n: usize) -> u8 {
            if n == 0 {
                hold(0)
            } else {
                descend(n - 1).pow(1)
            }
        }
        fn hold(n: usize) -> u8 {
            let mut block = [1u8; 1_200_000];
            if n > 0 {
                descend(n);
            }
            std::hint::black_box(&mut block)[n]
        }
    }
    if tailwise::GROWS {
        assert_eq!(on_stack(2 << 20, || cycle::both(2)), 4);
        assert_eq!(on_stack(2 << 20, || cycle::descend(2000)), 1);
    }
}

#[test]
fn tail_calls_of_every_size_move_down_across_chunks() {
    #[cps]
    mod cycle {
        #[derive(Clone, Copy)]
        #[repr(align(64))]
        struct Aligned([u64; 8]);
        pub fn padded(depth: u64) -> u64 {
            if depth == 0 {
                small(30, 0)
            } else {
                padded(depth - 1) ^ 1
            }
        }
        fn small(n: u64, sum: u64) -> u64 {
            match n {
                0 => sum,
                u64::MAX => padded(0),
                _ => wide(n, [sum; 700]),
            }
        }
        fn wide(n: u64, sums: [u64; 700]) -> u64 {
            aligned(n, Aligned([sums[0] + sums[699]; 8]))
        }
        fn aligned(n: u64, sums: Aligned) -> u64 {
            small(n - 1, (sums.0[0] + sums.0[7]) / 4 + n)
        }
    }
    // The last frames lie at every distance from the ends of the first chunks.
    for depth in 0..1500 {
        assert_eq!(cycle::padded(depth), 465 ^ (depth % 2));
    }
}
