//! The limits that the system tells of in files. Each test lays its own files over the real ones, in a
//! mount namespace of its own, which needs root or user namespaces.
#![cfg(target_os = "linux")]

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;

use tailwise::{cps, grow, set_stack_limit};

use crate::isolation::*;
use crate::stacks::*;

fn with_files(script: &str, test: impl FnOnce() + Send) {
    let script = format!(
        "cd /sys/fs/cgroup/..; mount -t tmpfs none cgroup; cd cgroup\n{script}\nexec \"$@\""
    );
    let prefix = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-ec",
        &script,
        "sh",
    ];
    if let Some(output) = isolate_behind(&prefix, test) {
        assert!(output.status.success(), "{output:?}");
    }
}

/// Both versions of cgroups have a limit of 256 MiB, of which recursion may take half.
const SMALL_CONTAINER: &str =
    "mkdir memory; echo 268435456 | tee memory.max >memory/memory.limit_in_bytes";

fn in_container(test: impl FnOnce() + Send) {
    with_files(SMALL_CONTAINER, || {
        test();
        assert!(memory("VmHWM") < 190 * MIB);
    });
}

fn assert_stops<T>(job: impl FnOnce() -> T) {
    let message = panic_message(job);
    assert!(
        message.contains("` passed the stack limit of 128 MiB for all threads"),
        "{message}"
    );
}

#[cps]
fn on_heap(frames: usize, then: &dyn Fn()) -> usize {
    let frame = [1u8; FRAME];
    if frames == 0 {
        then();
        return 0;
    }
    on_heap(frames - 1, then) + black_box(&frame).len()
}

#[test]
#[ignore = "needs a mount namespace"]
fn runaway_recursion_stops_at_half_of_the_container() {
    in_container(|| {
        for _ in 0..2 {
            let mut reached = 0;
            assert_stops(|| fill(usize::MAX, &mut reached));
            assert!((120..140).contains(&(reached * FRAME / MIB)), "{reached}");
        }
        assert_stops(|| grow(|| fill(usize::MAX, &mut 0)));
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn threads_share_that_half() {
    #[tailwise::deep]
    fn in_step(barrier: &Barrier, level: usize) {
        let mut frame = [1u8; FRAME];
        if level == 6 * MIB / FRAME {
            barrier.wait();
        }
        thread::yield_now();
        in_step(barrier, level + 1);
        black_box(&mut frame);
    }
    in_container(|| {
        let barrier = Barrier::new(8);
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| on_small_stack(|| assert_stops(|| in_step(&barrier, 0))));
            }
        });
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn so_do_the_frames_of_cps() {
    in_container(|| {
        on_heap(100 * MIB / FRAME, &|| {
            on_usual_stack(|| assert_stops(|| fill(50 * MIB / FRAME, &mut 0)));
        });
        assert_stops(|| on_heap(usize::MAX, &|| ()));
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn that_half_gives_way_to_the_depth_of_plain_code() {
    with_files(SMALL_CONTAINER, || {
        let go = |bytes| at_depth(bytes, &|| ());
        on_thread(16 * MIB, || go(170 * MIB));
        on_thread(220 * MIB, || go(210 * MIB));
        at_depth(120 * MIB, &|| on_usual_stack(|| go(24 * MIB)));
        let message = on_thread(16 * MIB, || panic_message(|| go(usize::MAX)));
        assert!(
            message.contains("192 MiB for all threads, which is three quarters"),
            "{message}"
        );
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_series_keeps_little_of_it() {
    in_container(|| {
        for _ in 0..3 {
            at_depth(100 * MIB, &|| ());
            grow(|| unguarded(100 * MIB));
        }
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn set_stack_limit_overrides_it() {
    in_container(|| {
        set_stack_limit(GIB);
        fill(160 * MIB / FRAME, &mut 0);
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn grow_leaves_most_of_what_strict_overcommit_allows() {
    let script = "echo 2 >mode; mount --bind mode /proc/sys/vm/overcommit_memory
        printf 'CommitLimit: 3072000 kB\\nCommitted_AS: 1024000 kB\\n' >info; mount --bind info /proc/meminfo";
    with_files(script, || {
        let before = memory("VmSize");
        grow(|| assert!((490..510).contains(&((memory("VmSize") - before) / MIB))));
    });
}
