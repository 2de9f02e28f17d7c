//! The count behind `limit = N`.

use core::future::poll_fn;
use core::pin::{Pin, pin};

/// How many calls of one function, or of one block's functions, are active on this thread.
#[derive(Clone, Copy)]
pub struct Calls {
    /// Adds to the thread's count, and returns the sum.
    pub add: fn(isize) -> usize,
}

/// One active call. Dropping it ends the call, so the count survives a panic.
pub struct Call(Calls);

impl Calls {
    /// Counts a call until the result is dropped.
    #[inline]
    pub fn enter(self) -> Call {
        (self.add)(1);
        Call(self)
    }

    /// Counts a call while `future` is being polled. Its callers are then being polled too, so
    /// other tasks on the thread do not add to the count.
    pub async fn during<F: Future>(self, future: F) -> F::Output {
        let mut future: Pin<&mut F> = pin!(future);
        poll_fn(|context| {
            let _call: Call = self.enter();
            future.as_mut().poll(context)
        })
        .await
    }

    /// How many calls are active.
    #[inline]
    pub fn active(self) -> usize {
        (self.add)(0)
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        (self.0.add)(-1);
    }
}
