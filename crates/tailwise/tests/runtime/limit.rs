//! The limit on the bytes of one thread.

use std::hint::black_box;

use tailwise::{cps, deep, grow, set_stack_limit};

use crate::isolation::*;
use crate::stacks::*;

#[test]
fn runaway_recursion_panics_at_a_gibibyte() {
    isolate(|| {
        let mut reached = 0;
        let message = panic_message(|| fill(usize::MAX, &mut reached));
        assert!(
            message.starts_with(
                "recursion in `runtime::isolation::fill` passed the stack limit of 1024 MiB"
            ),
            "{message}"
        );
        assert!(message.contains("tailwise::set_stack_limit"), "{message}");
        assert!((1000..1030).contains(&(reached * FRAME / MIB)), "{reached}");
        assert_eq!(depth(DEPTH), DEPTH);
    });
}

#[test]
fn the_limit_moves_both_ways_on_any_thread() {
    isolate(|| {
        for limit in [32, 8, 64] {
            set_stack_limit(limit * MIB);
            for stack in [256 << 10, 2 * MIB, 256 * MIB] {
                let mut reached = 0;
                let message = on_thread(stack, || panic_message(|| fill(usize::MAX, &mut reached)));
                assert!(message.contains(&format!("of {limit} MiB")), "{message}");
                assert!(
                    (limit - 1..limit + 2).contains(&(reached * FRAME / MIB)),
                    "{reached}"
                );
            }
        }
        set_stack_limit(0);
        assert_eq!(grow(|| unguarded_depth(DEPTH)), DEPTH);
        set_stack_limit(usize::MAX);
        assert_eq!(depth(DEPTH), DEPTH);
    });
}

#[test]
fn a_runaway_future_is_named_too() {
    #[deep]
    async fn forever() {
        Box::pin(forever()).await;
    }
    isolate(|| {
        set_stack_limit(8 * MIB);
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        let message = panic_message(|| std::pin::pin!(forever()).poll(&mut context));
        assert!(message.contains("::forever` passed"), "{message}");
    });
}

#[test]
fn it_holds_under_grow() {
    isolate(|| {
        set_stack_limit(16 * MIB);
        let mut reached = 0;
        let message = panic_message(|| grow(|| fill(usize::MAX, &mut reached)));
        assert!(message.contains("of 16 MiB"), "{message}");
        assert!((15..18).contains(&(reached * FRAME / MIB)), "{reached}");
    });
}

#[test]
fn the_frames_of_nested_cps_runs_add_up() {
    #[cps]
    fn run(levels: usize, runs: &mut usize) -> usize {
        let frame = [1u8; 1024];
        let below = match levels {
            0 => another_run(runs),
            _ => run(levels - 1, runs),
        };
        below + black_box(&frame).len()
    }
    #[deep]
    fn another_run(runs: &mut usize) -> usize {
        *runs += 1;
        run(1000, runs)
    }
    isolate(|| {
        set_stack_limit(16 * MIB);
        for _ in 0..2 {
            let mut runs = 0;
            let message = panic_message(|| another_run(&mut runs));
            assert!(
                message.contains("`run` passed the stack limit of 16 MiB"),
                "{message}"
            );
            assert!((7..=17).contains(&runs), "{runs}");
        }
    });
}
