//! What the calls under one outermost call share.

use core::cell::UnsafeCell;
use core::hint;
use core::mem::ManuallyDrop;
use core::ptr;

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
        unsafe { Frame::on_stack(self).caller() }
    }

    /// A distance, so it is also false where a sanitizer has moved the run off the stack.
    #[inline]
    pub(super) fn has_stack_left(&self) -> bool {
        above_stack_pointer(ptr::from_ref(self).addr().wrapping_add(STACK_BUDGET))
            <= const { 2 * STACK_BUDGET }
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
        match unsafe { &mut **self.frames.get() } {
            Some(frames) => frames,
            // SAFETY: as above.
            None => unsafe { hint::unreachable_unchecked() },
        }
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

/// `address` less the stack pointer, with wrapping.
///
/// Unlike the growing stack's reading, this one is `pure`. Nothing else in the check changes, so where
/// the optimiser turns a call into a loop, it can lift the whole check out.
#[inline(always)]
fn above_stack_pointer(address: usize) -> usize {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    {
        let mut distance: usize = address;
        // SAFETY: the instructions only read the stack pointer, and write the named registers.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            core::arch::asm!("sub {:r}, rsp", inout(reg) distance, options(pure, nomem, nostack));
            #[cfg(target_arch = "aarch64")]
            core::arch::asm!("sub {0:x}, sp, {0:x}", "neg {0:x}, {0:x}", inout(reg) distance, options(pure, nomem, nostack, preserves_flags));
        }
        distance
    }
    #[cfg(not(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri))))]
    address.wrapping_sub(crate::stack::stack_pointer())
}
