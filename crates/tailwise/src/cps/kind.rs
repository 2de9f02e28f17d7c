//! What the heap knows of one function's frames. Of this, only [`resume`] is compiled for each function.

use core::mem;
use core::pin::Pin;
use core::ptr;
use core::task::{Context, Poll};

use super::arena::UNIT;
use super::heap::Heap;
use super::large;

/// Polls the frame on top, given its end and its letter. Returns the letter for the frame that is then on top.
pub(super) type Resume = unsafe fn(Heap, *mut u8, *mut u8) -> *mut u8;

/// `Future::poll`, for a future of any type at this address.
pub(super) type PollFuture<T> = unsafe fn(*mut u8, &mut Context<'_>) -> Poll<T>;

/// It is a constant, which the optimiser folds into the code that uses it.
pub(super) struct Kind {
    pub resume: Resume,
    pub drop_future: unsafe fn(*mut u8),
    /// The future, with slack to align it, so that each frame of a kind has the same size.
    pub size: usize,
    /// What a frame needs at its start: first for itself and its arguments, and at last for its output.
    pub room: usize,
    pub future_size: usize,
    /// The bits that must be clear in the future's address, beyond those that are in any frame's.
    alignment_mask: usize,
}

/// The frames whose future is `F` and whose arguments are `A`.
pub(super) struct Of<A, F>(A, F);

impl<A, F: Future> Of<A, F> {
    pub const KIND: &'static Kind = &{
        let mut kind: Kind = Kind::new(
            resume::<A, F>,
            // SAFETY: thin pointers are passed alike.
            unsafe { mem::transmute::<unsafe fn(*mut F), unsafe fn(*mut u8)>(ptr::drop_in_place) },
            (size_of::<F>(), align_of::<F>()),
            (size_of::<A>(), size_of::<F::Output>()),
        );
        if large::is_large::<()>(&kind) {
            kind.resume = large::resume::<A, F>;
        }
        kind
    };
}

impl Kind {
    pub const fn new(
        resume: Resume,
        drop_future: unsafe fn(*mut u8),
        (future_size, future_alignment): (usize, usize),
        (arguments_size, output_size): (usize, usize),
    ) -> Self {
        assert!(future_size > 0);
        let alignment_mask: usize = (future_alignment - 1) & !(UNIT - 1);
        let size: usize = (future_size + alignment_mask + UNIT - 1) & !(UNIT - 1);
        let room: usize = match size + arguments_size {
            first if first < output_size => output_size,
            first => first,
        };
        Self {
            resume,
            drop_future,
            size,
            room,
            future_size,
            alignment_mask,
        }
    }

    /// The address of the future.
    ///
    /// # Safety
    ///
    /// `end` is the end of a frame of this kind.
    #[inline]
    pub unsafe fn future(&self, end: *mut u8) -> *mut u8 {
        let padding: usize = self.size.wrapping_sub(end as usize) & self.alignment_mask;
        // SAFETY: `size` allows for the padding.
        unsafe { end.sub(self.size - padding) }
    }
}

/// A [`Resume`].
///
/// # Safety
///
/// The frame on top is of this kind, and has this end and this letter.
pub(super) unsafe fn resume<A, F: Future>(heap: Heap, end: *mut u8, letter: *mut u8) -> *mut u8 {
    // SAFETY: the caller's promise. `Pin` is transparent, and thin pointers are passed alike.
    unsafe {
        let poll: PollFuture<F::Output> =
            mem::transmute(F::poll as fn(Pin<&mut F>, &mut Context<'_>) -> Poll<F::Output>);
        heap.take_turns(Of::<A, F>::KIND, poll, end, letter)
    }
}
