//! Guards inside the global allocator, which the runtime must not enter again.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

use tailwise::{deep, grow};

use crate::isolation::*;
use crate::stacks::*;

thread_local! {
    static NEXT_JOB: Cell<Option<fn()>> = const { Cell::new(None) };
    static ENTRIES: Cell<usize> = const { Cell::new(0) };
}

struct Hooked;

#[global_allocator]
static ALLOCATOR: Hooked = Hooked;

// SAFETY: every request goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Hooked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ENTRIES.set(ENTRIES.get() + 1);
        if let Some(job) = NEXT_JOB.take() {
            job();
        }
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        ENTRIES.set(ENTRIES.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Runs `job` inside an allocation, which must stay the only one.
fn in_allocator(job: fn()) {
    ENTRIES.set(0);
    NEXT_JOB.set(Some(job));
    let _block = black_box(Box::new(0u8));
    assert_eq!((ENTRIES.get(), NEXT_JOB.get().is_none()), (1, true));
}

fn every_kind_of_switch() {
    struct Owned;
    impl Drop for Owned {
        fn drop(&mut self) {}
    }
    #[deep]
    fn large(n: u8, table: [u8; 20_000], owned: Owned) -> [u8; 20_000] {
        if n == 0 {
            table
        } else {
            large(n - 1, table, owned)
        }
    }
    assert_eq!(large(50, [7; 20_000], Owned)[0], 7);
    // A series of runs keeps its segments, and starts a thread for them.
    for _ in 0..3 {
        assert_eq!(depth(DEPTH), DEPTH);
        assert_eq!(grow(|| unguarded_depth(DEPTH) + depth(DEPTH)), 2 * DEPTH);
    }
}

#[test]
fn no_switch_enters_it() {
    isolate(|| {
        on_small_stack(|| in_allocator(every_kind_of_switch));
        in_allocator(every_kind_of_switch);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn nor_under_a_limit_on_address_space() {
    isolate(|| {
        allow_only("VmSize", 600 * MIB);
        on_small_stack(|| in_allocator(every_kind_of_switch));
    });
}
