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
use core::ptr::NonNull;
use core::task::Poll;

use super::arena::UNIT;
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
        future: impl FnOnce() -> F,
    ) -> NonNull<u8> {
        let room: usize = (Self::SIZE + size_of::<A>()).max(size_of::<F::Output>());
        const { assert!(Self::SIZE > 0) };
        // SAFETY: the heap is open, and both writes are within `room`.
        unsafe {
            let start: NonNull<u8> = run.frames().push(Self::KIND, Self::SIZE, room, name);
            let end: NonNull<u8> = start.add(Self::SIZE);
            Self::future(end).write(future());
            end.cast::<A>().write_unaligned(arguments);
            end
        }
    }

    /// # Safety
    ///
    /// `end` is the end of a frame of this kind. The same goes for the functions below, for which it
    /// must be on top.
    #[inline(always)]
    unsafe fn future(end: NonNull<u8>) -> NonNull<F> {
        // SAFETY: `SIZE` allows for the padding.
        unsafe {
            let start: NonNull<u8> = end.sub(Self::SIZE);
            if align_of::<F>() <= UNIT {
                return start.cast();
            }
            start
                .add(start.addr().get().wrapping_neg() % align_of::<F>())
                .cast()
        }
    }

    unsafe fn resume(run: &Run, end: NonNull<u8>, letter: NonNull<u8>) -> NonNull<u8> {
        // SAFETY: the future stays in place until it is dropped, and the letter is its own.
        let poll: Poll<F::Output> = unsafe {
            let future: Pin<&mut F> = Pin::new_unchecked(Self::future(end).as_mut());
            mailbox::deliver(future, Frame::on_heap(run), letter)
        };
        match poll {
            // SAFETY: a finished `async` block has nothing left to drop, and `push` left room here.
            Poll::Ready(output) => unsafe {
                let start: NonNull<u8> = end.sub(Self::SIZE);
                run.frames().arena.pop(start);
                start.cast::<F::Output>().write_unaligned(output);
                start
            },
            // SAFETY: the heap is open.
            Poll::Pending => match unsafe { run.frames() }.arena.top() {
                Some(arguments) if arguments != end => arguments,
                _ => mailbox::awaited_something_else(),
            },
        }
    }

    unsafe fn discard(run: &Run, end: NonNull<u8>) {
        // SAFETY: it is popped first, so that a panic cannot drop it twice. Its destructors push
        // nothing over it, as a call in them starts another run.
        unsafe {
            run.frames().arena.pop(end.sub(Self::SIZE));
            Self::future(end).drop_in_place();
        }
    }

    unsafe fn replace_caller(run: &Run, end: NonNull<u8>, letter: NonNull<u8>) -> NonNull<u8> {
        // SAFETY: a future that has not been polled may move. It borrows nothing from its caller,
        // and its output suits the frame below that, as `mark_tail_call` was promised.
        unsafe {
            let future: F = Self::future(end).read();
            let arguments: A = letter.cast::<A>().read_unaligned();
            run.frames().kind = Some(Self::KIND);
            run.frames().arena.pop(end.sub(Self::SIZE));
            discard_top(run);
            // Takes off the change of kind that the caller may have left.
            run.frames().top();
            Self::push(run, "a tail call", arguments, || future)
        }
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
        let top: Option<(&Kind, NonNull<u8>)> = run.frames().top();
        top.map(|(kind, end)| (kind.discard)(run, end)).is_some()
    }
}

/// # Safety
///
/// As for [`Frame::give_way`].
#[inline]
pub(super) unsafe fn mark_tail_call(run: &Run) {
    // SAFETY: the running frame is on the heap, so that is open.
    let frames: &mut Frames = unsafe { run.frames() };
    frames.kind = frames.kind.and_then(|kind| kind.after_tail_call);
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
        let letter: NonNull<u8> = Slot::push(run, name, arguments, || body(Arguments::new()));
        run_frames(run, letter).cast::<F::Output>().read_unaligned()
    }
}

/// # Safety
///
/// The heap is open, and `letter` is for the frame on top.
unsafe fn run_frames(run: &Run, mut letter: NonNull<u8>) -> NonNull<u8> {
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
