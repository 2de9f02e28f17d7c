//! Runs the levels of `#[cps]` that the configuration allows on the stack.
#![no_std]
#![no_main]

use core::alloc::{GlobalAlloc, Layout};
use core::hint::black_box;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[global_allocator]
static HEAP: Heap = Heap(AtomicUsize::new(0x2000_0400));

/// It never frees, and has room for this one run.
struct Heap(AtomicUsize);

unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size().next_multiple_of(16) + layout.align(), Relaxed).next_multiple_of(layout.align()) as *mut u8
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[tailwise::cps]
fn descend(levels: u32) -> u32 {
    if levels == 0 { 0 } else { black_box(descend(levels - 1)) + 1 }
}

board::program!(black_box(descend(black_box(if cfg!(debug_assertions) { 100 } else { 400 }))));
