//! What the calls under one outermost call share.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ptr;

use super::frames::Frames;
use super::heap::Heap;
use crate::stack::limit;
use crate::stack::register::steady_stack_pointer;

/// How much stack the first levels may take, besides the frame that crosses the line.
const STACK_BUDGET: usize = if let Some(bytes) = option_env!("TAILWISE_CPS_STACK") {
    match usize::from_str_radix(bytes, 10) {
        Ok(bytes @ ..=MAX_BUDGET) => bytes,
        _ => panic!("TAILWISE_CPS_STACK must be a number of bytes up to 262144, such as 512"),
    }
} else if cfg!(target_family = "wasm") {
    // Only the stack in linear memory can be measured. The engine's own fills up faster.
    2 << 10
} else if cfg!(all(debug_assertions, feature = "std")) {
    // A level takes ten times the stack there, and the heap is much slower.
    32 << 10
} else {
    8 << 10
};

/// Well within the margin that a guard above the run makes sure of.
const MAX_BUDGET: usize = 256 << 10;

/// It lives in the outermost call's frame, so it needs no thread-local and is re-entrant.
pub struct Run {
    /// Null, or a box. It is kept between visits to the heap, so that a loop of calls at the crossing
    /// allocates once.
    frames: Cell<*mut Frames>,
}

impl Run {
    /// Its budget of stack counts from wherever it is put.
    #[inline]
    pub fn start() -> Self {
        crate::__marks::runs_levels_on_stack(STACK_BUDGET);
        Self {
            frames: const { Cell::new(ptr::null_mut()) },
        }
    }

    /// Whether the stack pointer is near the run. That reads no memory, so where the optimiser makes a loop of a call,
    /// it tests only before the loop. It is false where a sanitizer has moved the run off the stack.
    #[inline]
    pub(super) fn has_stack_left(&self) -> bool {
        let floor: usize = (self as *const Self as usize).wrapping_sub(STACK_BUDGET);
        steady_stack_pointer().wrapping_sub(floor) <= const { 2 * STACK_BUDGET }
    }

    /// Panics, in the name of `function`, if the heap has to be made and the memory has ended.
    pub(super) fn heap(&self, function: &str) -> Heap {
        if self.frames.get().is_null() {
            let mut frames: Vec<Frames> = Vec::new();
            if frames.try_reserve_exact(1).is_err() {
                limit::stop(format_args!(
                    "recursion in `{function}` has run out of memory"
                ))
            }
            frames.push(Frames::new());
            self.frames
                .set(Box::into_raw(frames.into_boxed_slice()).cast());
        }
        Heap(self.frames.get())
    }
}

impl Drop for Run {
    /// Each annotated function gets a copy of this, so the rare part stays out of line.
    #[inline]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        unsafe fn free(frames: *mut Frames) {
            // SAFETY: the caller's promise. A box of one value is laid out as one of a slice of it.
            drop(unsafe { Box::from_raw(frames) });
        }

        if !self.frames.get().is_null() {
            // SAFETY: it is a box, and no frame outlives its run.
            unsafe { free(self.frames.get()) }
        }
    }
}
