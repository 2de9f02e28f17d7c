//! Frames in the arena, and the loop that runs them.
//!
//! ```text
//! │ caller │ callee │ the callee's arguments, until its first poll
//!                   ↑ top
//! │ caller │ the callee's output, until the caller's next poll
//!          ↑ top
//! ```

use core::mem;
use core::ptr;
use core::task::Poll;

use super::arena;
use super::call::{Called, Frame};
use super::frames::Frames;
use super::kind::{Kind, Of};
use super::mailbox::{self, Arguments};

/// The frames of one run. It is valid for as long as the run.
#[derive(Clone, Copy)]
pub(super) struct Heap(pub *mut Frames);

/// What comes after a poll.
pub(super) struct Next {
    /// For the frame that is now on top.
    pub letter: *mut u8,
    /// If true, that frame is of the kind that was polled, and ends where its letter starts.
    pub is_same_kind: bool,
}

/// Stands for the kind of a frame that has yet to replace its caller. Such a frame is resumed at once.
static TAIL_CALL: Kind = Kind::new(replace_caller, |_| {}, (1, 1), (0, 0));

/// Pushes a frame for a call from `caller`, and returns the address of its arguments.
///
/// # Safety
///
/// `caller` is running, and the new frame is resumed next.
#[inline]
pub(super) unsafe fn push<A, F: Future>(
    caller: Frame,
    name: &&str,
    arguments: A,
    body: impl FnOnce(Arguments<A, F::Output>) -> F,
) -> *mut u8 {
    let kind: &'static Kind = Of::<A, F>::KIND;
    // SAFETY: the caller's promise, and both writes are within the room of the kind.
    unsafe {
        let end: *mut u8 = caller.heap(name).frames().push(kind, name);
        arena::write(end, arguments);
        ptr::write(kind.future(end) as *mut F, body(Arguments::NEW));
        end
    }
}

/// What becomes of a call that `caller` has pushed. A frame on the heap waits for it. One on the stack
/// runs it, and all calls under it.
///
/// # Safety
///
/// `arguments` is what [`push`] returned, for a frame whose output is `T`.
#[inline]
pub(super) unsafe fn finish<T>(caller: Frame, name: &&str, arguments: *mut u8) -> Called<T> {
    if caller.is_on_heap {
        return Called::NOT_YET;
    }
    // SAFETY: the last letter is the output of the bottom frame, and is read before any trimming.
    unsafe {
        let unwinder: Unwinder = Unwinder(caller.heap(name));
        arena::read(unwinder.0.run(arguments))
    }
}

impl Heap {
    /// # Safety
    ///
    /// The result is not held while a frame is polled or dropped.
    #[inline(always)]
    unsafe fn frames<'run>(self) -> &'run mut Frames {
        // SAFETY: the caller's promise.
        unsafe { mem::transmute(self.0) }
    }

    /// Resumes the frame on top until there is none, and returns the last letter.
    ///
    /// # Safety
    ///
    /// `letter` is for the frame on top.
    pub unsafe fn run(self, mut letter: *mut u8) -> *mut u8 {
        // SAFETY: each `resume` returns the letter for the frame that it leaves on top.
        unsafe {
            while let Some((kind, end)) = self.frames().top() {
                letter = (kind.resume)(self, end, letter);
            }
        }
        letter
    }

    /// Leaves a frame's output for its caller, or finds the arguments of its callee.
    ///
    /// # Safety
    ///
    /// The frame of this kind that ends at `end` was on top, and has just been polled.
    #[inline]
    pub unsafe fn after_poll<T>(self, kind: &Kind, end: *mut u8, poll: Poll<T>) -> Next {
        // SAFETY: the poll is over.
        let frames: &mut Frames = unsafe { self.frames() };
        match poll {
            // SAFETY: a finished `async` block has nothing left to drop, and the kind has room for this.
            Poll::Ready(output) => unsafe {
                let start: *mut u8 = frames.pop(kind, end);
                arena::write(start, output);
                Next {
                    letter: start,
                    is_same_kind: frames.ends_with_a_frame(),
                }
            },
            Poll::Pending => {
                let letter: *mut u8 = frames.arena.top;
                if letter == end {
                    mailbox::awaited_something_else();
                }
                Next {
                    letter,
                    is_same_kind: frames.kind == kind as *const Kind,
                }
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Frame::give_way`].
    #[inline]
    pub unsafe fn mark_tail_call(self) {
        // SAFETY: the reference ends before the frame goes on.
        let frames: &mut Frames = unsafe { self.frames() };
        frames.tail_callee = frames.kind;
        frames.kind = &TAIL_CALL;
    }

    /// Drops the frame on top, and returns whether there was one.
    ///
    /// # Safety
    ///
    /// No frame is running.
    #[inline]
    unsafe fn discard_top(self) -> bool {
        // SAFETY: it is popped first, so that a panic cannot drop it twice. Its destructors push
        // nothing over it, as a call in them starts another run.
        unsafe {
            let Some((kind, end)) = self.frames().top() else {
                return false;
            };
            self.frames().pop(kind, end);
            (kind.drop_future)(kind.future(end));
        }
        true
    }
}

/// Drops the caller of the tail call on top, and moves the callee down.
///
/// # Safety
///
/// [`Heap::mark_tail_call`] has marked the frame on top, which has this end.
unsafe fn replace_caller(heap: Heap, end: *mut u8, _arguments: *mut u8) -> *mut u8 {
    // SAFETY: a future that has not been polled may move. It borrows nothing from its caller, and its
    // output suits the frame below that, as `mark_tail_call` was promised.
    //
    // Its bytes outlast the pop. A push takes the first place that fits and frees only chunks before
    // that, so the frame and any change of kind before it land where they were, or earlier.
    unsafe {
        let kind: &'static Kind = &*heap.frames().tail_callee;
        heap.frames().kind = kind;
        heap.frames().pop(kind, end);
        heap.discard_top();
        // Takes off the change of kind that the caller may have left.
        heap.frames().top();
        let new_end: *mut u8 = heap.frames().push(kind, "a tail call");
        ptr::copy(kind.future(end), kind.future(new_end), kind.future_size);
        ptr::copy(end, new_end, kind.arguments_size);
        new_end
    }
}

/// Drops the frames that a panic leaves, from the top, while the thread is still panicking.
pub(super) struct Unwinder(pub Heap);

impl Drop for Unwinder {
    fn drop(&mut self) {
        // SAFETY: the loop has ended.
        unsafe {
            while self.0.discard_top() {}
            self.0.frames().arena.trim();
        }
    }
}
