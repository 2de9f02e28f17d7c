//! The wrappers of an `async` body. Nested futures recurse when they are polled and when they are
//! cancelled, so both need another stack.
//!
//! The inner future is pinned whenever its wrapper is: nothing moves it, it is dropped in place, and
//! `Unpin` follows from the field.

use core::mem::ManuallyDrop;
use core::pin::Pin;
use core::task::{Context, Poll};

use super::backend::has_room;
use super::grow_to_drop;
use super::switch::{switch_for, switch_to_drop};
use crate::deep::large::{enter, grown, is_large, rewrap};

/// A future that is polled and dropped where there is room.
#[repr(transparent)]
pub struct Guarded<F>(ManuallyDrop<F>);

/// A future that is polled and dropped on the large stack.
#[repr(transparent)]
pub struct Grown<F>(ManuallyDrop<F>);

impl<F> Guarded<F> {
    /// Wraps `future`.
    #[inline]
    pub fn new(future: F) -> Self {
        // SAFETY: the wrapper is transparent.
        unsafe { rewrap!(future as Self) }
    }
}

impl<F> Grown<F> {
    /// Wraps `future`.
    #[inline]
    pub fn new(future: F) -> Self {
        // SAFETY: the wrapper is transparent.
        unsafe { rewrap!(future as Self) }
    }
}

impl<F: Future> Future for Guarded<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the field is structurally pinned, as the module's docs say.
        let future: Pin<&mut F> = unsafe { Pin::new_unchecked(&mut self.get_unchecked_mut().0) };
        if const { is_large::<(F, F::Output)>() } {
            enter::<F, (F, F::Output), _>(move || future.poll(context))
        } else if has_room() {
            future.poll(context)
        } else {
            switch_for::<F, _>(move || future.poll(context))
        }
    }
}

impl<F: Future> Future for Grown<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the field is structurally pinned, as the module's docs say.
        let future: Pin<&mut F> = unsafe { Pin::new_unchecked(&mut self.get_unchecked_mut().0) };
        grown(move || future.poll(context))
    }
}

impl<F> Drop for Guarded<F> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: one of the two branches calls this once, and the field is never used again.
        let mut cancel = move || unsafe { ManuallyDrop::drop(&mut self.0) };
        if has_room() {
            cancel();
        } else {
            switch_to_drop(cancel);
        }
    }
}

impl<F> Drop for Grown<F> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this runs once, and the field is never used again.
        grow_to_drop(move || unsafe { ManuallyDrop::drop(&mut self.0) });
    }
}
