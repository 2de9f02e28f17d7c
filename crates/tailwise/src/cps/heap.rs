//! Frames in the arena, and the loop that runs them.
//!
//! ```text
//! │ caller │ callee │ the callee's arguments, until its first poll
//!                   ↑ top
//! │ caller │ the callee's output, until the caller's next poll
//!          ↑ top
//! ```

use core::ptr;
use core::task::Poll;

use super::arena::{self, UNIT};
use super::call::Called;
use super::frames::{Frames, Kind};
use super::run::Run;
use super::{large, mailbox};

/// The layout of one function's frames. It is a constant, which the optimiser folds into the methods.
pub(super) struct Shape {
    kind: Kind,
    /// The future, with slack to align it, so that each frame of a kind has the same size.
    size: usize,
    /// What a frame needs at its start: first for itself and its arguments, and at last for its output.
    pub room: usize,
    future_size: usize,
    future_alignment: usize,
    arguments_size: usize,
    /// Whether its calls go through [`large`].
    pub is_large: bool,
}

impl Shape {
    pub const fn new(
        kind: Kind,
        future_size: usize,
        future_alignment: usize,
        arguments_size: usize,
        output_size: usize,
    ) -> Self {
        assert!(future_size > 0);
        // A size is a multiple of its alignment.
        let size: usize = match future_alignment > UNIT {
            true => future_size + future_alignment - UNIT,
            false => (future_size + UNIT - 1) & !(UNIT - 1),
        };
        let room: usize = match size + arguments_size {
            first if first < output_size => output_size,
            first => first,
        };
        Self {
            kind,
            size,
            room,
            future_size,
            future_alignment,
            arguments_size,
            is_large: room > large::BYTES,
        }
    }

    /// Pushes the bytes for a frame, and returns their end.
    ///
    /// # Safety
    ///
    /// The heap is open.
    #[inline]
    pub unsafe fn reserve(&'static self, run: &Run, name: &str) -> *mut u8 {
        // SAFETY: the caller's promise. The push has made room for `size`.
        unsafe {
            let start: *mut u8 = run.frames().push(&self.kind, self.size, self.room, name);
            start.add(self.size)
        }
    }

    /// # Safety
    ///
    /// `end` is the end of a frame of this shape. The same goes for the methods below, for which it
    /// must be on top.
    #[inline]
    pub unsafe fn future(&self, end: *mut u8) -> *mut u8 {
        // SAFETY: `size` allows for the padding.
        unsafe {
            let start: *mut u8 = end.sub(self.size);
            if self.future_alignment <= UNIT {
                return start;
            }
            start.add(start.addr().wrapping_neg() % self.future_alignment)
        }
    }

    /// Pops a frame without dropping it, and returns its start.
    #[inline]
    pub unsafe fn pop(&self, run: &Run, end: *mut u8) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe {
            let start: *mut u8 = end.sub(self.size);
            run.frames().arena.pop(start);
            start
        }
    }

    /// The letter for the frame that is on top once this one has been polled: its output for its
    /// caller, or the arguments of its callee.
    #[inline]
    pub unsafe fn next_letter<T>(&self, run: &Run, end: *mut u8, poll: Poll<T>) -> *mut u8 {
        match poll {
            // SAFETY: a finished `async` block has nothing left to drop, and `reserve` left room here.
            Poll::Ready(output) => unsafe {
                let start: *mut u8 = self.pop(run, end);
                arena::write(start, output);
                start
            },
            Poll::Pending => {
                // SAFETY: the heap is open.
                let arguments: *mut u8 = unsafe { run.frames() }.arena.top();
                if arguments == end {
                    mailbox::awaited_something_else();
                }
                arguments
            }
        }
    }

    /// Drops the caller of a tail call's frame, moves that to its place, and returns its new end.
    ///
    /// # Safety
    ///
    /// No frame is running, and `spare` has room for the future and the arguments.
    #[inline]
    pub unsafe fn replace_caller(
        &'static self,
        run: &Run,
        end: *mut u8,
        spare: *mut u8,
    ) -> *mut u8 {
        // SAFETY: a future that has not been polled may move. It borrows nothing from its caller,
        // and its output suits the frame below that, as `mark_tail_call` was promised.
        unsafe {
            let arguments: *mut u8 = spare.add(self.future_size);
            ptr::copy_nonoverlapping(self.future(end), spare, self.future_size);
            ptr::copy_nonoverlapping(end, arguments, self.arguments_size);
            run.frames().kind = &self.kind;
            self.pop(run, end);
            discard_top(run);
            // Takes off the change of kind that the caller may have left.
            run.frames().top();
            let end: *mut u8 = self.reserve(run, "a tail call");
            ptr::copy_nonoverlapping(spare, self.future(end), self.future_size);
            ptr::copy_nonoverlapping(arguments, end, self.arguments_size);
            end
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
        let Some((kind, end)) = run.frames().top() else {
            return false;
        };
        (kind.discard)(run, end);
    }
    true
}

/// # Safety
///
/// As for [`Frame::give_way`](super::Frame::give_way).
#[inline]
pub(super) unsafe fn mark_tail_call(run: &Run) {
    // SAFETY: the running frame is on the heap, so that is open, and its callee has just been pushed.
    let (kind, frames): (&Kind, &mut Frames) = unsafe { (&*run.frames().kind, run.frames()) };
    if let Some(replacing) = kind.after_tail_call {
        frames.kind = replacing;
    }
}

/// Runs the frames, and returns the output of the bottom one.
///
/// # Safety
///
/// As for [`run_frames`], and that output is a `T`.
pub(super) unsafe fn finish<T>(run: &Run, letter: *mut u8) -> Called<T> {
    let _unwinder: Unwinder<'_> = Unwinder(run);
    // SAFETY: the last letter is that output, and is read before any trimming.
    unsafe { arena::read(run_frames(run, letter)) }
}

/// # Safety
///
/// The heap is open, and `letter` is for the frame on top.
pub(super) unsafe fn run_frames(run: &Run, mut letter: *mut u8) -> *mut u8 {
    // SAFETY: each `resume` returns the letter for the frame that it leaves on top.
    unsafe {
        while let Some((kind, end)) = run.frames().top() {
            letter = (kind.resume)(run, end, letter);
        }
    }
    letter
}

/// Drops the frames that a panic leaves, from the top, while the thread is still panicking.
pub(super) struct Unwinder<'run>(pub &'run Run);

impl Drop for Unwinder<'_> {
    fn drop(&mut self) {
        // SAFETY: the heap is open, and the loop has ended.
        unsafe {
            while discard_top(self.0) {}
            self.0.frames().arena.trim();
        }
    }
}
