//! What the calls under one outermost call share.

use core::cell::UnsafeCell;
use core::mem::ManuallyDrop;
use core::ptr::{self, NonNull};

use super::call::{Caller, Frame};
use super::frames::Frames;

/// How much stack the first levels may take, besides the frame that crosses the line.
pub(super) const STACK_BUDGET: usize = if cfg!(target_family = "wasm") {
    // Only the stack in linear memory can be measured. The engine's own fills up faster.
    2 << 10
} else {
    8 << 10
};

/// It lives in the outermost call's frame, so it needs no thread-local and is re-entrant. Its address
/// tells where the stack stood then.
#[derive(Default)]
pub struct Run {
    /// Kept between visits to the heap, so that a loop of calls at the crossing allocates once.
    frames: UnsafeCell<ManuallyDrop<Option<Frames>>>,
}

impl Run {
    /// # Safety
    ///
    /// Call this once, and use the result before the run moves or drops.
    #[inline(always)]
    pub unsafe fn first_caller(&self) -> Caller {
        // SAFETY: the caller's promise. Nothing has to wait for a call from the stack.
        unsafe { Frame::on_stack(NonNull::from(self)).caller() }
    }

    /// A distance, so it is also false where a sanitizer has moved the run off the stack.
    #[inline(always)]
    pub(super) fn has_stack_left(&self) -> bool {
        let depth: usize = ptr::from_ref(self).addr().wrapping_sub(stack_pointer());
        depth.wrapping_add(STACK_BUDGET) <= 2 * STACK_BUDGET
    }

    /// # Safety
    ///
    /// None of the run's frames is on the heap.
    pub(super) unsafe fn open_heap(&self) {
        // SAFETY: references to the frames exist only while some are on the heap.
        unsafe { &mut *self.frames.get() }.get_or_insert_with(Frames::new);
    }

    /// # Safety
    ///
    /// The heap is open, and the result is not held while a frame is polled or dropped.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the caller ensures that it is unique")]
    pub(super) unsafe fn frames(&self) -> &mut Frames {
        // SAFETY: the caller's promise.
        unsafe { (*self.frames.get()).as_mut().unwrap_unchecked() }
    }
}

impl Drop for Run {
    /// Each annotated function gets a copy of this, so the rare part stays out of line.
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn free(frames: &mut Option<Frames>) {
            *frames = None;
        }

        if self.frames.get_mut().is_some() {
            free(self.frames.get_mut());
        }
    }
}

/// Unlike the growing stack's reading, this one is `pure`. Nothing else in the check changes, so where
/// the optimiser turns a call into a loop, it can lift the whole check out.
#[inline(always)]
#[allow(clippy::needless_late_init, reason = "the other targets need it")]
fn stack_pointer() -> usize {
    if cfg!(miri) {
        return crate::stack::stack_pointer();
    }
    let pointer: usize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction only copies the stack pointer to the output register.
    unsafe {
        core::arch::asm!("mov {:r}, rsp", out(reg) pointer, options(pure, nomem, nostack, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        core::arch::asm!("mov {:x}, sp", out(reg) pointer, options(pure, nomem, nostack, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    {
        pointer = crate::stack::stack_pointer();
    }
    pointer
}
