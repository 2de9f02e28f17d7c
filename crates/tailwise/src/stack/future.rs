//! The guard of an `async` body. Nested futures recurse when they are polled and when they are
//! cancelled, so both need it.

use core::mem::ManuallyDrop;
use core::pin::Pin;
use core::task::{Context, Poll};

use super::backend::has_room;
use super::switch::{switch_for, switch_to_drop};

/// A future that is polled and dropped where there is room.
///
/// The inner future is pinned whenever this one is: nothing moves it, it is dropped in place, and
/// `Unpin` follows from the field.
pub struct Guarded<F>(ManuallyDrop<F>);

impl<F> Guarded<F> {
    /// Guards `future`.
    #[inline(always)]
    pub fn new(future: F) -> Self {
        Self(ManuallyDrop::new(future))
    }
}

impl<F: Future> Future for Guarded<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the field is structurally pinned, as the type's docs say.
        let future: Pin<&mut F> = unsafe { Pin::new_unchecked(&mut self.get_unchecked_mut().0) };
        if has_room() {
            future.poll(context)
        } else {
            switch_for::<F, _>(move || future.poll(context))
        }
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
