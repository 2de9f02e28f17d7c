//! Takes its worst path: a global allocator, called by precompiled std.
use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;

use painted::{below, measure};

struct Tracing;

unsafe impl GlobalAlloc for Tracing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        below::<160_000, _>(|| unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Tracing = Tracing;

fn main() {
    measure(|| below::<100_000, _>(|| _ = black_box(black_box("text").to_uppercase())));
}
