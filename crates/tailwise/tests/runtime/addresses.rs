//! The address space that guards and `grow` take.
#![cfg(target_os = "linux")]

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;

use tailwise::{Deep, deep, grow, set_stack_limit};

use crate::isolation::*;
use crate::stacks::*;

/// Runs `job` on that many small threads, one after another, and `meanwhile` when all have called
/// the function that it is given, in which they wait.
fn on_waiting_threads(threads: usize, job: impl Fn(&dyn Fn()) + Sync, meanwhile: impl FnOnce()) {
    let (arrived, released) = (Barrier::new(2), Barrier::new(threads + 1));
    let wait = || {
        arrived.wait();
        released.wait();
    };
    // A panic would leave the others waiting.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(1);
    }));
    thread::scope(|scope| {
        for _ in 0..threads {
            let builder = thread::Builder::new().stack_size(256 << 10);
            builder.spawn_scoped(scope, || job(&wait)).unwrap();
            arrived.wait();
        }
        meanwhile();
        released.wait();
    });
}

fn allocate(bytes: usize) {
    black_box(Vec::<u8>::with_capacity(bytes));
}

#[test]
fn guards_map_in_proportion_to_their_depth_and_keep_little() {
    isolate(|| {
        on_small_stack(|| {
            let before = memory("VmSize");
            for bytes in [0, MIB, 3 * MIB, 9 * MIB, 42 * MIB, 100 * MIB] {
                let most = before + 2 * MIB + if bytes > 0 { 8 * MIB + 5 * bytes } else { 0 };
                at_depth(bytes, &|| assert!(memory("VmSize") < most, "{bytes}"));
                assert_falls_below("VmSize", before + 11 * MIB, || ());
            }
        });
    });
}

#[test]
fn a_thousand_threads_need_two_mebibytes_more_each() {
    isolate(|| {
        let plain = |wait: &dyn Fn()| wait();
        let (before, mut needed) = (memory("VmSize"), 0);
        on_waiting_threads(1000, plain, || needed = memory("VmSize") - before);
        allow_only("VmSize", needed + 2000 * MIB - (memory("VmSize") - before));
        on_waiting_threads(1000, |wait| at_depth(FRAME, wait), || ());
    });
}

#[test]
fn idle_threads_hoard_nothing() {
    isolate(|| {
        allow_only("VmSize", 400 * MIB);
        let job = |wait: &dyn Fn()| {
            grow(|| unguarded(64 * MIB));
            drop(Deep::new(vec![1]));
            at_depth(2 * MIB, &|| ());
            wait();
        };
        set_stack_limit(100 * MIB);
        on_waiting_threads(16, job, || allocate(240 * MIB));
    });
}

fn grow_leaves_most_of(field: &str) {
    let stderr = isolate(|| {
        allow_only(field, 2 * GIB);
        grow(|| unguarded(400 * MIB));
        on_waiting_threads(8, |wait| grow(wait), || allocate(1100 * MIB));
        grow(|| unguarded(400 * MIB));
    });
    if let Some(stderr) = stderr {
        assert_eq!(stderr.matches("could reserve only").count(), 1, "{stderr}");
        assert!(stderr.contains("and not 1024 MiB"), "{stderr}");
    }
}

#[test]
fn grow_leaves_most_of_ulimit_v_and_says_when_it_gets_little() {
    grow_leaves_most_of("VmSize");
}

#[test]
fn and_of_ulimit_d() {
    grow_leaves_most_of("VmData");
}

#[test]
fn grow_is_silent_with_its_whole_stack_or_what_was_asked_for() {
    let stderr = isolate(|| {
        allow_only("VmSize", 200 * MIB);
        set_stack_limit(40 * MIB);
        grow(|| unguarded(40 * MIB));
        allow_only("VmSize", 5 * GIB);
        set_stack_limit(GIB);
        // The runtime measures the address space again after about a millisecond.
        thread::sleep(std::time::Duration::from_millis(10));
        let before = memory("VmSize");
        grow(|| assert!(memory("VmSize") > before + GIB));
    });
    assert_eq!(stderr.unwrap_or_default(), "");
}

#[test]
fn the_large_stack_is_there_below_guards_and_above_them() {
    isolate(|| {
        for bytes in [0, 2 * MIB, 12 * MIB] {
            on_small_stack(|| at_depth(bytes, &|| grow(|| unguarded(50 * MIB))));
            on_small_stack(|| grow(|| at_depth(bytes, &|| unguarded(50 * MIB))));
        }
    });
}

#[test]
fn with_little_address_space() {
    #[deep]
    fn nested_grows(frames: usize) {
        let mut frame = [1u8; FRAME];
        if frames > 0 {
            grow(|| nested_grows(frames - 1));
        }
        black_box(&mut frame);
    }
    isolate(|| {
        allow_only("VmSize", 240 * MIB);
        assert_eq!(grow(|| unguarded_depth(DEPTH)), DEPTH);
        allocate(160 * MIB);
        // More than any one reservation.
        fill(180 * MIB / FRAME, &mut 0);
        nested_grows(180 * MIB / FRAME);
        let message = panic_message(|| fill(usize::MAX, &mut 0));
        assert!(
            message.starts_with("the system refused more stack for `runtime::isolation::fill`"),
            "{message}"
        );
        assert_eq!(depth(DEPTH), DEPTH);
        allocate(200 * MIB);
    });
}
