//! What the heap knows of one function's frames.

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
    /// The [`PollFuture`] for [`resume_any`]. An optimised build has none, which would cost it a copy of the body.
    poll: Option<fn()>,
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
        } else if cfg!(debug_assertions) {
            kind.resume = resume_any::<F::Output>;
            // SAFETY: it is turned back before it is called.
            kind.poll = Some(unsafe { mem::transmute::<PollFuture<F::Output>, fn()>(Self::POLL) });
        }
        kind
    };

    // SAFETY: `Pin` is transparent, and thin pointers are passed alike.
    const POLL: PollFuture<F::Output> =
        unsafe { mem::transmute(F::poll as fn(Pin<&mut F>, &mut Context<'_>) -> Poll<F::Output>) };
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
            poll: None,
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
    // SAFETY: the caller's promise.
    unsafe { heap.take_turns(Of::<A, F>::KIND, Of::<A, F>::POLL, end, letter) }
}

/// As [`resume`], for any frame whose output is `T`. It leaves a debug build one function less to compile for each.
unsafe fn resume_any<T>(heap: Heap, end: *mut u8, letter: *mut u8) -> *mut u8 {
    // SAFETY: the kind that has this function has such a `poll`.
    unsafe {
        let kind: &'static Kind = &*(*heap.0).kind;
        heap.take_turns(
            kind,
            mem::transmute::<Option<fn()>, PollFuture<T>>(kind.poll),
            end,
            letter,
        )
    }
}
