//! The memory that threads keep.
#![cfg(target_os = "linux")]

use std::hint::black_box;
use std::time::Duration;
use std::{fs, thread};

use tailwise::grow;

use crate::isolation::*;
use crate::stacks::*;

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

fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

const RUNS: [fn(usize); 3] = [
    |bytes| at_depth(bytes, &|| ()),
    |bytes| grow(|| unguarded(bytes)),
    |bytes| grow(|| at_depth(bytes, &|| ())),
];

/// Repeats the run until it finds all of its pages in place.
fn warm_up(run: fn(usize)) {
    let is_free = |_| {
        let before = page_faults();
        run(24 * MIB);
        page_faults() - before < 5
    };
    assert!((0..200).any(is_free));
}

#[test]
fn one_deep_run_gives_its_memory_back_at_once_and_starts_no_thread() {
    isolate(|| {
        for run in RUNS {
            on_usual_stack(|| {
                let (resident, count) = (memory("VmRSS"), threads());
                run(40 * MIB);
                assert!(memory("VmRSS") < resident + 8 * MIB && threads() <= count);
            });
        }
    });
}

#[test]
fn a_series_keeps_its_pages_until_the_thread_is_idle_or_shallow() {
    isolate(|| {
        let count = threads();
        for run in RUNS {
            let least = memory("VmRSS") + 8 * MIB;
            warm_up(run);
            assert_falls_below("VmRSS", least, || ());
            warm_up(run);
            assert_falls_below("VmRSS", least, || run(2 * MIB));
        }
        let has_ended = |_| {
            thread::sleep(Duration::from_millis(20));
            threads() == count
        };
        assert!((0..1000).any(has_ended));
    });
}

#[test]
fn so_does_one_in_the_child_of_a_fork() {
    isolate(|| {
        let least = memory("VmRSS") + 8 * MIB;
        warm_up(RUNS[0]);
        // SAFETY: the other threads hold no lock that the child takes.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let outcome = std::panic::catch_unwind(|| {
                    warm_up(RUNS[0]);
                    assert_falls_below("VmRSS", least, || ());
                });
                libc::_exit(outcome.is_err().into());
            }
            let mut status = -1;
            assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
        }
    });
}

#[test]
fn memory_goes_back_after_a_deep_run() {
    fn check(run: impl Fn()) {
        let before = memory("VmRSS");
        run();
        assert_falls_below("VmRSS", before + 16 * MIB, || ());
    }
    isolate(|| {
        let guarded = || fill(2_000, &mut 0);
        check(guarded);
        assert!(memory("VmHWM") > 120 * MIB);
        check(|| grow(|| unguarded(2_000 * FRAME)));
        grow(|| check(guarded));
        on_thread(8 * MIB, || check(guarded));
        on_huge_stack(|| check(guarded));
    });
}

#[test]
fn loops_at_the_switching_points_map_nothing() {
    isolate(|| {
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
    isolate(|| {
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
fn after_mlockall_only_what_is_touched_takes_memory() {
    isolate(|| {
        on_small_stack(|| {
            // SAFETY: it changes no contents.
            assert_eq!(unsafe { libc::mlockall(libc::MCL_FUTURE) }, 0);
            let (resident, locked) = (memory("VmRSS"), memory("VmLck"));
            assert_eq!(depth(1), 1);
            assert!(memory("VmLck") < locked + 2 * MIB);
            grow(|| assert!(memory("VmRSS") < resident + 3 * MIB));
        });
    });
}

#[test]
fn memory_goes_back_while_a_runaway_unwinds() {
    struct Measure<'a>(&'a mut usize);
    impl Drop for Measure<'_> {
        fn drop(&mut self) {
            *self.0 = memory("VmRSS");
        }
    }
    #[tailwise::deep]
    fn descend(frames: usize, resident: &mut usize) {
        let mut frame = [1u8; FRAME];
        if frames > 0 {
            descend(frames - 1, resident);
        } else {
            let _measure = Measure(resident);
            fill(usize::MAX, &mut 0);
        }
        black_box(&mut frame);
    }
    isolate(|| {
        tailwise::set_stack_limit(64 * MIB);
        let (before, mut resident) = (memory("VmRSS"), usize::MAX);
        panic_message(|| grow(|| descend(10 * MIB / FRAME, &mut resident)));
        assert!(resident < before + 24 * MIB, "{resident}");
    });
}
