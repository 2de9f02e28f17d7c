//! Calls whose frame, arguments or output are large.
//!
//! A debug build copies each of them several times on the way through the heap. So they go by address
//! until the stack has room for that, which it makes where it can grow.

use core::mem::{self, ManuallyDrop};
use core::ptr;

use super::arena;
use super::call::{Called, Caller, Frame};
use super::heap::{self, Unwinder};
use super::kind::Of;
use super::mailbox::Arguments;
use crate::stack::{has_room_for, switch_for_bytes};

/// A frame that takes more than this is large.
pub(super) const BYTES: usize = if cfg!(target_family = "wasm") {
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

/// Makes a call, and all calls under it, on the heap.
#[inline(never)]
pub(super) fn call<A, F: Future, B: FnOnce(Arguments<A, F::Output>) -> F>(
    Caller(caller): Caller,
    name: &'static &'static str,
    mut arguments: ManuallyDrop<A>,
    mut body: ManuallyDrop<B>,
) -> Called<F::Output> {
    let (arguments, body): (Owned<'_, A>, Owned<'_, B>) = (Owned(&mut arguments), Owned(&mut body));
    // SAFETY: a `Caller` is running, and on the heap it now waits. With one on the stack, the new frame is
    // the bottom one, so the last letter is its output. That is read before any trimming.
    unsafe {
        if caller.is_on_heap {
            push(caller, name, arguments, body);
            return Called::NOT_YET;
        }
        let unwinder: Unwinder = Unwinder(caller.heap(name));
        let bytes: usize = Of::<A, F>::KIND.room.saturating_mul(COPIES);
        let work = || unwinder.0.run(push(caller, name, arguments, body));
        let mut output: *mut u8 = ptr::null_mut();
        if has_room_for(bytes) {
            output = work();
        } else {
            switch_for_bytes::<B>(bytes, || output = work());
        }
        arena::read(output)
    }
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
