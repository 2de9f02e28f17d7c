//! Counts the heap bytes of the user's code, and stops it at the cap.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

/// Zero while nothing is counted.
static CAP: AtomicIsize = AtomicIsize::new(0);
static LIVE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    pub static INSIDE_PROBE: Cell<bool> = const { Cell::new(false) };
}

pub fn watch(cap: Option<usize>) {
    CAP.store(
        cap.map_or(0, |cap| cap.try_into().unwrap_or(isize::MAX)),
        Relaxed,
    );
}

/// Runs the probe's own work, whose memory does not count. Within such work, as when a `Debug` impl
/// calls a probed function, it does nothing.
pub fn unwatched<T>(work: impl FnOnce() -> T) -> Option<T> {
    if INSIDE_PROBE.replace(true) {
        return None;
    }
    let value: T = work();
    INSIDE_PROBE.set(false);
    Some(value)
}

pub fn live() -> isize {
    LIVE.load(Relaxed)
}

pub fn peak() -> isize {
    PEAK.load(Relaxed)
}

pub fn forget_peak() {
    PEAK.store(live(), Relaxed);
}

fn count(change: isize) {
    let cap: isize = CAP.load(Relaxed);
    if cap != 0 && !INSIDE_PROBE.get() {
        let live: isize = LIVE.fetch_add(change, Relaxed).saturating_add(change);
        if live > cap {
            crate::stop("out_of_memory");
        }
        PEAK.fetch_max(live, Relaxed);
    }
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each request goes to the system's allocator as it came, and `count` does not unwind.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size.cast_signed() - layout.size().cast_signed());
        // SAFETY: the caller's promise.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}
