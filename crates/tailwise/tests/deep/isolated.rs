//! Tests that measure or set something for the whole process, so each runs in one of its own.
#![cfg(target_os = "linux")]

use std::hint::black_box;
use std::process::Command;
use std::{env, fs, thread};

use tailwise::{Deep, deep, grow, set_stack_limit};

use crate::stacks::*;

const MIB: usize = 1 << 20;

/// Runs the calling test again in a new process, after the shell commands in `setup`.
fn isolate(setup: &str, test: impl FnOnce() + Send) {
    if env::var_os("TAILWISE_ISOLATED").is_some() {
        return on_usual_stack(test);
    }
    let output = Command::new("sh")
        .args(["-ec", &format!("{setup}\nexec \"$@\""), "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env("TAILWISE_ISOLATED", "1")
        .env("RUST_BACKTRACE", "0")
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
        "{output:?}"
    );
}

/// A field of `/proc/self/status`, in bytes.
fn memory(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<usize>()
        .unwrap()
        << 10
}

fn page_faults() -> u64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    stat.rsplit(')')
        .next()
        .unwrap()
        .split_whitespace()
        .nth(7)
        .unwrap()
        .parse()
        .unwrap()
}

const FRAME: usize = 64 << 10;

/// Uses about `frames` times `FRAME` bytes of stack, and counts the frames.
#[deep]
fn fill(frames: usize, reached: &mut usize) {
    let mut frame = [1u8; FRAME];
    *reached += 1;
    if frames > 1 {
        fill(frames - 1, reached);
    }
    black_box(&mut frame);
}

#[test]
fn runaway_recursion_panics_at_a_gibibyte() {
    isolate("", || {
        let mut reached = 0;
        let message = panic_message(|| fill(usize::MAX, &mut reached));
        assert!(
            message.starts_with(
                "recursion in `deep::isolated::fill` passed the stack limit of 1024 MiB"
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
    isolate("", || {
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
    isolate("", || {
        set_stack_limit(8 * MIB);
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        let message = panic_message(|| std::pin::pin!(forever()).poll(&mut context));
        assert!(message.contains("::forever` passed"), "{message}");
    });
}

#[test]
fn destructors_and_panics_are_exempt_from_the_limit() {
    struct Cleanup;
    impl Drop for Cleanup {
        fn drop(&mut self) {
            fill(200, &mut 0);
        }
    }
    #[deep]
    fn runaway(argument: Noisy, is_first: bool) {
        let _cleanup = is_first.then(|| Cleanup);
        let mut frame = [1u8; FRAME];
        runaway(Noisy(argument.0 + 1), false);
        black_box(&mut frame);
    }
    #[derive(deep::Drop)]
    struct Derived(#[expect(dead_code)] Option<Box<Derived>>);
    struct ByHand(Option<Box<ByHand>>);
    #[deep]
    impl Drop for ByHand {
        fn drop(&mut self) {
            self.0.take();
        }
    }
    struct Wrapped(#[expect(dead_code)] Option<Deep<Box<Wrapped>>>);

    isolate("", || {
        set_stack_limit(5 * MIB);
        // The argument of the call that was refused is dropped too.
        let log = drops(|| runaway(Noisy(0), true));
        assert!(
            log.len() > 10 && log.iter().copied().eq((0..log.len() as u64).rev()),
            "{log:?}"
        );
        drop((0..DEPTH).fold(Derived(None), |next, _| Derived(Some(Box::new(next)))));
        drop((0..DEPTH).fold(ByHand(None), |next, _| ByHand(Some(Box::new(next)))));
        drop((0..DEPTH).fold(Wrapped(None), |next, _| {
            Wrapped(Some(Deep::new(Box::new(next))))
        }));
        assert!(panic_message(|| fill(200, &mut 0)).contains("stack limit"));
    });
}

#[test]
fn memory_goes_back_after_a_deep_run() {
    fn check(run: impl Fn()) {
        let before = memory("VmRSS");
        run();
        assert!(memory("VmRSS") < before + 16 * MIB);
    }
    /// Touches one word in each page, and no more.
    fn sparse(n: u64) {
        let mut frame = std::mem::MaybeUninit::<[u8; FRAME]>::uninit();
        if n > 0 {
            sparse(n - 1);
        }
        black_box(&mut frame);
    }
    isolate("", || {
        let guarded = || fill(2_000, &mut 0);
        check(guarded);
        assert!(memory("VmHWM") > 120 * MIB);
        check(|| grow(|| sparse(2_000)));
        grow(|| check(guarded));
        on_thread(8 * MIB, || check(guarded));
        on_huge_stack(|| check(guarded));
    });
}

#[test]
fn loops_at_the_switching_points_map_nothing() {
    isolate("", || {
        // 5 MiB crosses from the thread's stack to the first segment, and on to the second.
        let run = || fill(5 * MIB / FRAME, &mut 0);
        run();
        let before = page_faults();
        (0..200).for_each(|_| run());
        assert!(page_faults() - before < 100);
    });
}

#[test]
fn short_threads_leak_nothing() {
    isolate("", || {
        let round = |threads| {
            (0..threads).for_each(|_| assert_eq!(on_thread(128 << 10, || depth(100)), 100))
        };
        round(10);
        let (mapped, resident) = (memory("VmSize"), memory("VmRSS"));
        round(3_000);
        assert!(memory("VmSize") < mapped + 256 * MIB);
        assert!(memory("VmRSS") < resident + 4 * MIB);
    });
}

#[test]
fn with_little_address_space() {
    // glibc would reserve 64 MiB for each thread's heap.
    isolate("ulimit -v 500000; export MALLOC_ARENA_MAX=1", || {
        assert_eq!(grow(|| unguarded_depth(DEPTH)), DEPTH);
        black_box(Vec::<u8>::with_capacity(200 * MIB));
        // More than any one reservation.
        fill(300 * MIB / FRAME, &mut 0);
        let message = panic_message(|| fill(usize::MAX, &mut 0));
        assert!(
            message.starts_with("the system refused more stack for `deep::isolated::fill`"),
            "{message}"
        );
        assert_eq!(depth(DEPTH), DEPTH);
    });
}
