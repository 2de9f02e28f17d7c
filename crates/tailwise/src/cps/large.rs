//! Calls whose frame, arguments or output are large.
//!
//! A debug build copies each of them several times on the way through the heap. So they go by address
//! until the stack has room for that, which it makes where it can grow.

use core::mem::{self, ManuallyDrop};
use core::ptr;

use super::arena;
use super::call::{Called, Caller};
use super::heap::{self, Unwinder};
use super::mailbox::Arguments;
use super::run::Run;
use super::slot::Slot;
use crate::stack::{has_room_for, switch_for_bytes};

/// A frame that takes more than this is large.
pub(super) const BYTES: usize = if cfg!(target_family = "wasm") {
    2 << 10
} else {
    8 << 10
};

/// How often the stack may hold the values of a large frame while it runs.
const COPIES: usize = 8;

/// Owns a value that lies elsewhere.
pub(super) struct Owned<'place, T>(&'place mut ManuallyDrop<T>);

impl<'place, T> Owned<'place, T> {
    /// # Safety
    ///
    /// The value is not used again.
    pub unsafe fn new(place: &'place mut ManuallyDrop<T>) -> Self {
        Self(place)
    }

    fn take(self) -> T {
        let value: *const T = &raw const **self.0;
        mem::forget(self);
        // SAFETY: its owner has just given it up, and the place is still borrowed.
        unsafe { ptr::read(value) }
    }
}

impl<T> Drop for Owned<'_, T> {
    fn drop(&mut self) {
        // SAFETY: `take` would have forgotten `self`.
        unsafe { ManuallyDrop::drop(self.0) }
    }
}

/// As [`Slot::call_on_heap`].
#[inline(never)]
pub(super) fn call<A, F: Future>(
    caller: Caller,
    name: &&str,
    arguments: Owned<'_, A>,
    body: Owned<'_, impl FnOnce(Arguments<A, F::Output>) -> F>,
) -> Called<F::Output> {
    // SAFETY: a run outlives its frames. A `Caller` on the heap now waits. With one on the stack, the new
    // frame is the bottom one, so the last letter is its output. That is read before any trimming.
    unsafe {
        let run: &Run = &*caller.0.run;
        if caller.0.is_on_heap {
            push(run, name, arguments, body);
            return Called::NOT_YET;
        }
        run.open_heap();
        let _unwinder: Unwinder<'_> = Unwinder(run);
        let bytes: usize = Slot::<A, F>::SHAPE.room.saturating_mul(COPIES);
        arena::read(with_room(bytes, || {
            let end: *mut u8 = push(run, name, arguments, body);
            // A direct call, since `cargo tailwise check` follows no other kind in this module.
            heap::run_frames(run, Slot::<A, F>::resume(run, end, end))
        }))
    }
}

/// As [`Slot::push`]. Its copies are gone once it returns.
#[inline(never)]
unsafe fn push<A, F: Future>(
    run: &Run,
    name: &str,
    arguments: Owned<'_, A>,
    body: Owned<'_, impl FnOnce(Arguments<A, F::Output>) -> F>,
) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { Slot::push(run, &name, arguments.take(), body.take()) }
}

/// Runs `work` where `bytes` more fit on the stack.
pub(super) fn with_room(bytes: usize, work: impl FnOnce() -> *mut u8) -> *mut u8 {
    /// So that the work's frame is no part of this one.
    #[inline(never)]
    fn apart(work: impl FnOnce() -> *mut u8) -> *mut u8 {
        work()
    }

    if has_room_for(bytes) {
        return apart(work);
    }
    let mut work: Option<_> = Some(work);
    let mut letter: *mut u8 = ptr::null_mut();
    cps_with_large_frames(bytes, &mut || {
        if let Some(work) = work.take() {
            letter = work();
        }
    });
    letter
}

/// The stack's limit is reported in the name of this function. It is not generic, as rustc walks
/// what each annotated function mentions, also where that is never called.
#[cold]
fn cps_with_large_frames(bytes: usize, work: &mut dyn FnMut()) {
    fn in_name_of<Closure: FnOnce()>(bytes: usize, work: Closure) {
        switch_for_bytes::<Closure>(bytes, work);
    }

    in_name_of(bytes, move || work());
}
