//! Frames in the arena, and the loop that runs them.
//!
//! ```text
//! │ caller │ callee │ the callee's arguments, until its first poll
//!                   ↑ top
//! │ caller │ the callee's output, until the caller's next poll
//!          ↑ top
//! ```

use core::marker::PhantomData;
use core::pin::Pin;
use core::ptr;
use core::task::Poll;

use super::arena::{self, UNIT};
use super::call::Frame;
use super::frames::{Frames, Kind};
use super::mailbox::{self, Arguments};
use super::run::Run;

/// The layout of a frame whose future is `F` and whose arguments are `A`.
pub(super) struct Slot<A, F>(PhantomData<(A, F)>);

impl<A, F: Future> Slot<A, F> {
    /// With slack to align the future, so that each frame of a kind has the same size.
    const SIZE: usize =
        (size_of::<F>() + align_of::<F>().saturating_sub(UNIT)).next_multiple_of(UNIT);

    /// What a frame needs at its start: first for itself and its arguments, and at last for its output.
    const ROOM: usize = match (Self::SIZE + size_of::<A>(), size_of::<F::Output>()) {
        (first, last) if first < last => last,
        (first, _) => first,
    };

    const KIND: &'static Kind = &Kind {
        resume: Self::resume,
        discard: Self::discard,
        after_tail_call: Some(&Kind {
            resume: Self::replace_caller,
            discard: Self::discard,
            after_tail_call: None,
        }),
    };

    /// Pushes a frame, and returns the address of its arguments.
    ///
    /// # Safety
    ///
    /// The heap is open, and the new frame is resumed next.
    #[inline]
    pub unsafe fn push(
        run: &Run,
        name: &str,
        arguments: A,
        body: impl FnOnce(Arguments<A, F::Output>) -> F,
    ) -> *mut u8 {
        const { assert!(Self::SIZE > 0) };
        // SAFETY: the heap is open, and both writes are within `ROOM`.
        unsafe {
            let end: *mut u8 = reserve(run, Self::KIND, Self::SIZE, Self::ROOM, name);
            ptr::write(Self::future(end), body(Arguments::new()));
            arena::write(end, arguments);
            end
        }
    }

    /// # Safety
    ///
    /// `end` is the end of a frame of this kind. The same goes for the functions below, for which it
    /// must be on top.
    #[inline(always)]
    unsafe fn future(end: *mut u8) -> *mut F {
        // SAFETY: `SIZE` allows for the padding.
        unsafe {
            let start: *mut u8 = end.sub(Self::SIZE);
            if const { align_of::<F>() <= UNIT } {
                return start.cast();
            }
            start
                .add(start.addr().wrapping_neg() % align_of::<F>())
                .cast()
        }
    }

    unsafe fn resume(run: &Run, end: *mut u8, letter: *mut u8) -> *mut u8 {
        // SAFETY: the future stays in place until it is dropped, and the letter is its own.
        let poll: Poll<F::Output> = unsafe {
            let future: Pin<&mut F> = Pin::new_unchecked(&mut *Self::future(end));
            mailbox::deliver(future, Frame::on_heap(run), letter)
        };
        match poll {
            // SAFETY: a finished `async` block has nothing left to drop, and `push` left room here.
            Poll::Ready(output) => unsafe {
                let start: *mut u8 = pop(run, end, Self::SIZE);
                arena::write(start, output);
                start
            },
            // SAFETY: the heap is open.
            Poll::Pending => unsafe { callees_letter(run, end) },
        }
    }

    unsafe fn discard(run: &Run, end: *mut u8) {
        // SAFETY: it is popped first, so that a panic cannot drop it twice. Its destructors push
        // nothing over it, as a call in them starts another run.
        unsafe {
            pop(run, end, Self::SIZE);
            ptr::drop_in_place(Self::future(end));
        }
    }

    unsafe fn replace_caller(run: &Run, end: *mut u8, letter: *mut u8) -> *mut u8 {
        // SAFETY: a future that has not been polled may move. It borrows nothing from its caller,
        // and its output suits the frame below that, as `mark_tail_call` was promised.
        unsafe {
            let future: F = ptr::read(Self::future(end));
            let arguments: A = arena::read(letter);
            discard_caller(run, Self::KIND, end, Self::SIZE);
            Self::push(run, "a tail call", arguments, |_| future)
        }
    }
}

// Each annotated function compiles its own `Slot`, so what needs none of its types stands here.

/// Pushes `size` bytes for a frame, and returns their end.
///
/// # Safety
///
/// The heap is open.
#[inline]
unsafe fn reserve(run: &Run, kind: &'static Kind, size: usize, room: usize, name: &str) -> *mut u8 {
    // SAFETY: the caller's promise. The push has made room for `size`.
    unsafe { run.frames().push(kind, size, room, name).add(size) }
}

/// Pops a frame without dropping it, and returns its start.
///
/// # Safety
///
/// The frame on top has this end and this size.
#[inline]
unsafe fn pop(run: &Run, end: *mut u8, size: usize) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        let start: *mut u8 = end.sub(size);
        run.frames().arena.pop(start);
        start
    }
}

/// The arguments of the frame that the one which ends at `end` has just pushed.
///
/// # Safety
///
/// The heap is open.
#[inline]
unsafe fn callees_letter(run: &Run, end: *mut u8) -> *mut u8 {
    // SAFETY: the caller's promise.
    let arguments: *mut u8 = unsafe { run.frames() }.arena.top();
    if arguments == end {
        mailbox::awaited_something_else();
    }
    arguments
}

/// Pops a tail call's frame, which has been moved out, and drops its caller's.
///
/// # Safety
///
/// As for [`pop`], and no frame is running. `kind` is the usual kind of the frame on top.
#[inline]
unsafe fn discard_caller(run: &Run, kind: &'static Kind, end: *mut u8, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        run.frames().kind = kind;
        pop(run, end, size);
        discard_top(run);
        // Takes off the change of kind that the caller may have left.
        run.frames().top();
    }
}

/// Returns whether there was a frame.
///
/// # Safety
///
/// The heap is open, and no frame is running.
#[inline]
unsafe fn discard_top(run: &Run) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let Some((kind, end)) = run.frames().top() else {
            return false;
        };
        (kind.discard)(run, end);
    }
    true
}

/// # Safety
///
/// As for [`Frame::give_way`].
#[inline]
pub(super) unsafe fn mark_tail_call(run: &Run) {
    // SAFETY: the running frame is on the heap, so that is open, and its callee has just been pushed.
    let (kind, frames): (&Kind, &mut Frames) = unsafe { (&*run.frames().kind, run.frames()) };
    if let Some(replacing) = kind.after_tail_call {
        frames.kind = replacing;
    }
}

/// Makes a call, and all calls under it, on the heap.
///
/// # Safety
///
/// None of the run's frames is on the heap.
#[cold]
#[inline(never)]
pub(super) unsafe fn call_on_heap<A, F: Future>(
    run: &Run,
    name: &'static str,
    arguments: A,
    body: impl FnOnce(Arguments<A, F::Output>) -> F,
) -> F::Output {
    // SAFETY: the last letter is the output of the bottom frame, and is read before any trimming.
    unsafe {
        run.open_heap();
        let _unwinder: Unwinder<'_> = Unwinder(run);
        let letter: *mut u8 = Slot::push(run, name, arguments, body);
        arena::read(run_frames(run, letter))
    }
}

/// # Safety
///
/// The heap is open, and `letter` is for the frame on top.
unsafe fn run_frames(run: &Run, mut letter: *mut u8) -> *mut u8 {
    // SAFETY: each `resume` returns the letter for the frame that it leaves on top.
    unsafe {
        while let Some((kind, end)) = run.frames().top() {
            letter = (kind.resume)(run, end, letter);
        }
    }
    letter
}

/// Drops the frames that a panic leaves, from the top, while the thread is still panicking.
struct Unwinder<'run>(&'run Run);

impl Drop for Unwinder<'_> {
    fn drop(&mut self) {
        // SAFETY: the heap is open, and the loop has ended.
        unsafe {
            while discard_top(self.0) {}
            self.0.frames().arena.trim();
        }
    }
}
