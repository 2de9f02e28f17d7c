//! Calls whose frame, arguments or output are large.
//!
//! A debug build copies each of them several times on the way through the heap. So they go by address
//! until the stack has room for that, which it makes where it can grow.

use alloc::boxed::Box;
use core::mem::ManuallyDrop;
use core::ptr;

use super::arena;
use super::call::{Caller, Frame};
use super::heap::{self, Heap};
use super::kind::{self, Kind, Of};
use super::mailbox::Arguments;
use super::profile::{self, Outcome};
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
        // SAFETY: its owner has just given it up, and the place is still borrowed.
        unsafe { ptr::read(self.give_up().cast()) }
    }

    fn give_up(self) -> *mut ManuallyDrop<T> {
        // To move `self` after taking the pointer would invalidate that.
        &raw mut *ManuallyDrop::new(self).0
    }
}

impl<T> Drop for Owned<'_, T> {
    fn drop(&mut self) {
        // SAFETY: `give_up` would have forgotten `self`.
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
) -> Outcome<F::Output> {
    let (arguments, body): (Owned<'_, A>, Owned<'_, B>) = (Owned(&mut arguments), Owned(&mut body));
    let bytes: usize = Of::<A, F>::KIND.room + size_of::<Callees>();
    // SAFETY: a `Caller` is running, and on the heap it now waits.
    unsafe {
        let push = || push(caller, name, arguments, body);
        if caller.is_on_heap {
            with_room::<B, _>(bytes, push);
            return profile::waiting();
        }
        *with_room::<B, _>(bytes, || {
            push();
            // These copies are made only once the frames' own are gone.
            heap::finish(caller, name, |output| {
                Box::new(profile::returned(arena::read(output)))
            })
        })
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
        with_room::<F, _>(bytes, || kind::resume::<A, F>(heap, end, letter))
    }
}

/// Runs `work` where the copies of `bytes` fit, on behalf of the function around `Closure`.
fn with_room<Closure, R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    let bytes: usize = bytes.saturating_mul(COPIES);
    if has_room_for(bytes) {
        return apart(work);
    }
    let mut result: Option<R> = None;
    switch_for_bytes::<Closure>(bytes, || result = Some(work()));
    result.expect("a switch runs its work or panics")
}

/// As [`heap::push`]. Its copies are gone once it returns.
#[inline(never)]
unsafe fn push<A, F: Future>(
    caller: Frame,
    name: &&str,
    arguments: Owned<'_, A>,
    body: Owned<'_, impl FnOnce(Arguments<A, F::Output>) -> F>,
) {
    // SAFETY: the caller's promise.
    unsafe { heap::push(&caller, name, arguments.give_up(), body.take()) }
}
