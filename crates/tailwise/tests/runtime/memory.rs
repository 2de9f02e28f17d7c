//! The memory that threads keep.
#![cfg(target_os = "linux")]

use std::fs;
use std::hint::black_box;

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
    isolate(|| {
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
