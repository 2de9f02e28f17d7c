//! What the calls under one outermost call share.

use core::cell::{Cell, UnsafeCell};
use core::mem::{self, MaybeUninit};

use super::call::{Caller, Frame};
use super::frames::Frames;

/// How much stack the first levels may take, besides the frame that crosses the line.
const STACK_BUDGET: usize = if cfg!(target_family = "wasm") {
    // Only the stack in linear memory can be measured. The engine's own fills up faster.
    2 << 10
} else if cfg!(all(debug_assertions, feature = "std")) {
    // A level takes ten times the stack there, and the heap is much slower.
    32 << 10
} else {
    8 << 10
};

/// It lives in the outermost call's frame, so it needs no thread-local and is re-entrant. Its address
/// tells where the stack stood then.
#[repr(C)]
pub struct Run {
    /// Kept between visits to the heap, so that a loop of calls at the crossing allocates once.
    frames: UnsafeCell<MaybeUninit<Frames>>,
    is_open: Cell<bool>,
}

impl Run {
    /// A run that has made no call.
    #[expect(
        clippy::declare_interior_mutable_const,
        reason = "each use is a new run"
    )]
    pub const NEW: Self = Self {
        frames: UnsafeCell::new(MaybeUninit::uninit()),
        is_open: Cell::new(false),
    };

    /// # Safety
    ///
    /// Call this once, and use the result before the run moves or drops.
    #[inline]
    pub unsafe fn first_caller(&self) -> Caller {
        Caller(Frame {
            run: self,
            is_on_heap: false,
        })
    }

    /// A distance, so it is also false where a sanitizer has moved the run off the stack.
    #[inline]
    pub(super) fn has_stack_left(run: *const Self) -> bool {
        #[cfg(all(target_arch = "x86_64", target_pointer_width = "64", not(miri)))]
        {
            let distance: usize;
            // SAFETY: the instruction only reads the stack pointer, and writes the named register.
            unsafe {
                core::arch::asm!("sub {}, rsp", inout(reg) run as usize => distance, options(nomem, nostack));
            }
            distance <= STACK_BUDGET
        }
        #[cfg(not(all(target_arch = "x86_64", target_pointer_width = "64", not(miri))))]
        {
            // Where the stack pointer is the address of a local, the run may lie on either side of it.
            let line: usize = run.addr().wrapping_add(STACK_BUDGET);
            line.wrapping_sub(crate::stack::stack_pointer()) <= const { 2 * STACK_BUDGET }
        }
    }

    /// # Safety
    ///
    /// None of the run's frames is on the heap.
    pub(super) unsafe fn open_heap(&self) {
        if !self.is_open.replace(true) {
            // SAFETY: references to the frames exist only while some are on the heap.
            unsafe { self.frames.get().write(MaybeUninit::new(Frames::new())) };
        }
    }

    /// # Safety
    ///
    /// The heap is open, and the result is not held while a frame is polled or dropped.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the caller ensures that it is unique")]
    pub(super) unsafe fn frames(&self) -> &mut Frames {
        // SAFETY: the caller's promise. They are the first field, in a cell.
        unsafe { mem::transmute(&raw const *self) }
    }
}

impl Drop for Run {
    /// Each annotated function gets a copy of this, so the rare part stays out of line.
    #[inline]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        unsafe fn free(run: &mut Run) {
            // SAFETY: the caller's promise.
            unsafe { run.frames.get_mut().assume_init_drop() }
        }

        if *self.is_open.get_mut() {
            // SAFETY: the heap is open, and is not used again.
            unsafe { free(self) }
        }
    }
}
