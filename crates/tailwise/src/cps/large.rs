//! Calls whose frame, arguments or output are large.
//!
//! A debug build copies each of them several times on the way through the heap. So they go by address
//! until the stack has room for that, which it makes where it can grow.

use core::mem::{self, ManuallyDrop};
use core::ptr;

use super::arena;
use super::call::{Called, Caller, Frame};
use super::heap::{self, Heap, Unwinder};
use super::kind::{self, Kind, Of};
use super::mailbox::Arguments;
use crate::stack::{apart, has_room_for, switch_for_bytes};

/// A frame that takes more than this is large.
const BYTES: usize = if cfg!(target_family = "wasm") {
    2 << 10
} else {
    8 << 10
};

/// How often the stack may hold the values of a large frame while it runs.
const COPIES: usize = 8;

/// Owns a value that lies elsewhere, and that nothing else uses.
struct Owned<'place, T>(&'place mut ManuallyDrop<T>);

impl<T> Owned<'_, T> {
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

/// Whether a function's calls go through this module. `Callees` are the outputs of the others that it
/// calls, which its code copies too.
pub(super) const fn is_large<Callees>(kind: &Kind) -> bool {
    // They are summed, and a small function may call many.
    kind.room > BYTES || size_of::<Callees>() > 8 * BYTES
}

/// Makes a call, and all calls under it, on the heap.
#[inline(never)]
pub(super) fn call<Callees, A, F: Future, B: FnOnce(Arguments<A, F::Output>) -> F>(
    Caller(caller): Caller,
    name: &'static &'static str,
    mut arguments: ManuallyDrop<A>,
    mut body: ManuallyDrop<B>,
) -> Called<F::Output> {
    let (arguments, body): (Owned<'_, A>, Owned<'_, B>) = (Owned(&mut arguments), Owned(&mut body));
    let bytes: usize = Of::<A, F>::KIND.room + size_of::<Callees>();
    // SAFETY: a `Caller` is running, and on the heap it now waits. With one on the stack, the new frame is
    // the bottom one, so the last letter is its output. That is read before any trimming.
    unsafe {
        let push = || push(caller, name, arguments, body);
        if caller.is_on_heap {
            with_room::<B>(bytes, push);
            return Called::NOT_YET;
        }
        let unwinder: Unwinder = Unwinder(caller.heap(name));
        arena::read(with_room::<B>(bytes, || unwinder.0.run(push())))
    }
}

/// As [`kind::resume`]. The loop may have been started for a small frame of the same cycle.
pub(super) unsafe fn resume<A, F: Future>(heap: Heap, end: *mut u8, letter: *mut u8) -> *mut u8 {
    let bytes: usize = Of::<A, F>::KIND.room;
    // SAFETY: the caller's promise.
    unsafe {
        // By this direct call, `cargo tailwise check` sees that the two do not call each other.
        if has_room_for(bytes.saturating_mul(COPIES)) {
            return kind::resume::<A, F>(heap, end, letter);
        }
        with_room::<F>(bytes, || kind::resume::<A, F>(heap, end, letter))
    }
}

/// Runs `work` where the copies of `bytes` fit, on behalf of the function around `Closure`.
fn with_room<Closure>(bytes: usize, work: impl FnOnce() -> *mut u8) -> *mut u8 {
    let bytes: usize = bytes.saturating_mul(COPIES);
    if has_room_for(bytes) {
        return apart(work);
    }
    let mut letter: *mut u8 = ptr::null_mut();
    switch_for_bytes::<Closure>(bytes, || letter = work());
    letter
}

/// As [`heap::push`]. Its copies are gone once it returns.
#[inline(never)]
unsafe fn push<A, F: Future>(
    caller: Frame,
    name: &&str,
    arguments: Owned<'_, A>,
    body: Owned<'_, impl FnOnce(Arguments<A, F::Output>) -> F>,
) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { heap::push(caller, name, arguments.take(), body.take()) }
}
