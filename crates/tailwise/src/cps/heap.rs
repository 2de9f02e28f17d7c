//! Frames in the arena, and the loop that runs them.
//!
//! ```text
//! │ caller │ callee │ the callee's arguments, until its first poll
//!                   ↑ top
//! │ caller │ the callee's output, until the caller's next poll
//!          ↑ top
//! ```

use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop};
use core::ptr;
use core::task::Poll;

use super::arena;
use super::call::Frame;
use super::frames::{Frames, Top};
use super::kind::{Kind, Of, PollFuture};
use super::mailbox::{self, Arguments};
use super::profile;

/// The frames of one run. It is valid for as long as the run.
#[derive(Clone, Copy)]
pub(super) struct Heap(pub *mut Frames);

/// One poll of a frame. As a local of the loop, it lets the optimiser know the kinds of caller and callee.
pub(super) struct Turn {
    pub heap: Heap,
    /// The frame that is polled, until that has pushed its callee.
    top: Top,
    /// Whether the callee is to replace it.
    pub is_tail_call: bool,
}

/// Pushes a frame for a call from `caller`.
///
/// # Safety
///
/// `caller` is running, and the new frame is resumed next. Nothing else takes the arguments.
#[inline]
pub(super) unsafe fn push<A, F: Future>(
    caller: &Frame,
    name: &&str,
    arguments: *mut ManuallyDrop<A>,
    body: impl FnOnce(Arguments<A, F::Output>) -> F,
) {
    // SAFETY: the caller's promise, and both writes are within the room of the kind.
    unsafe {
        let (future, first_letter): (*mut u8, Arguments<A, F::Output>) =
            push_arguments(caller, Of::<A, F>::KIND, name, arguments);
        ptr::write(future as *mut F, body(first_letter));
    }
}

/// The part of [`push`] that does not name the future's type. Returns the future's place, and what
/// `body` takes.
///
/// # Safety
///
/// As for [`push`].
#[cfg_attr(not(debug_assertions), inline(always))]
#[cfg_attr(debug_assertions, inline)]
unsafe fn push_arguments<A, T>(
    caller: &Frame,
    kind: &'static Kind,
    name: &&str,
    arguments: *mut ManuallyDrop<A>,
) -> (*mut u8, Arguments<A, T>) {
    // SAFETY: a frame on the heap runs only during its turn.
    unsafe {
        let arguments: A = ptr::read(arguments as *mut A);
        let heap: Heap = caller.heap(name);
        let frames: &mut Frames = heap.frames();
        let top: &mut Top = match caller.is_on_heap {
            true => &mut (*(caller.place as *mut Turn)).top,
            false => &mut frames.top(),
        };
        frames.push(top, kind, name);
        arena::write(top.end, arguments);
        (
            kind.future(top.end),
            Arguments {
                address: profile::address(heap),
                types: PhantomData,
            },
        )
    }
}

/// Runs the call that `caller` has pushed from the stack, and all calls under it. `take` gets the address
/// of its output, and owns that.
///
/// # Safety
///
/// `take` is safe to call with that.
#[inline]
pub(super) unsafe fn finish<T>(caller: Frame, name: &&str, take: impl FnOnce(*mut u8) -> T) -> T {
    // SAFETY: the last letter is the output of the bottom frame, and is read before any trimming.
    unsafe {
        let unwinder: Unwinder = Unwinder(caller.heap(name));
        take(unwinder.0.run())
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
    /// The frame on top has just been pushed.
    unsafe fn run(self) -> *mut u8 {
        // SAFETY: each `resume` returns the letter for the frame that it leaves on top.
        unsafe {
            let mut letter: *mut u8 = self.frames().arena.top;
            while let Some(kind) = self.frames().kind.as_ref() {
                letter = (kind.resume)(self, self.frames().arena.top, letter);
            }
            letter
        }
    }

    /// Polls for as long as a frame of this kind is on top, which spares a function that calls itself the
    /// calls through a pointer. Returns the letter for the frame that is then on top.
    ///
    /// # Safety
    ///
    /// The frame on top has this kind, this end and this letter, and `poll` is that of its future.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[cfg_attr(debug_assertions, inline)]
    pub unsafe fn take_turns<T>(
        self,
        kind: &'static Kind,
        poll: PollFuture<T>,
        mut end: *mut u8,
        mut letter: *mut u8,
    ) -> *mut u8 {
        loop {
            let mut turn: Turn = Turn {
                heap: self,
                top: Top { kind, end },
                is_tail_call: false,
            };
            let frame: Frame = Frame {
                place: &raw mut turn as *const (),
                is_on_heap: true,
            };
            let is_same_kind: bool;
            // SAFETY: the future stays in place until it is dropped, and the letter is its own.
            (letter, is_same_kind) = unsafe {
                let result: Poll<T> = profile::poll(self, frame, letter, poll, kind.future(end));
                turn.finish(kind, end, result)
            };
            if !is_same_kind {
                return letter;
            }
            end = letter;
        }
    }

    /// Drops the caller of the tail call on top, and moves the callee down. Its arguments stay.
    ///
    /// # Safety
    ///
    /// The frame on top is `callee`. Its caller, of this kind and with this end, has [given way](super::TailCall::give_way).
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn replace(self, caller: &Kind, caller_end: *mut u8, callee: Top) {
        // SAFETY: a future that has not been polled may move. It borrows nothing from its caller, and its
        // output suits the frame below that, as `give_way` was promised.
        //
        // Its bytes outlast the pop. A push takes the first place that fits and frees only chunks before
        // that, so the frame and any change of kind before it land where they were, or earlier.
        unsafe {
            let (kind, end): (&'static Kind, *mut u8) = (&*callee.kind, callee.end);
            self.frames().pop(end.sub(kind.size));
            self.discard(caller, caller_end);
            let mut top: Top = self.frames().top();
            self.frames().push(&mut top, kind, "a tail call");
            ptr::copy(kind.future(end), kind.future(top.end), kind.future_size);
        }
    }

    /// Drops the frame on top.
    ///
    /// # Safety
    ///
    /// It has this kind and this end, and is not running.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn discard(self, kind: &Kind, end: *mut u8) {
        // SAFETY: it is popped first, so that a panic cannot drop it twice. Its destructors push
        // nothing over it, as a call in them starts another run.
        unsafe {
            self.frames().pop(end.sub(kind.size));
            (kind.drop_future)(kind.future(end));
        }
    }
}

impl Turn {
    /// Leaves a frame's output for its caller, or finds the arguments of its callee. Returns that letter, and
    /// whether the frame that is now on top has the same kind and ends where the letter starts.
    ///
    /// # Safety
    ///
    /// The turn was that of the frame of this kind that ends at `end`, and is over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[cfg_attr(debug_assertions, inline)]
    unsafe fn finish<T>(&self, kind: &Kind, end: *mut u8, result: Poll<T>) -> (*mut u8, bool) {
        // SAFETY: a finished `async` block has nothing left to drop, and its kind has room for its output.
        unsafe {
            match result {
                Poll::Ready(output) => {
                    let start: *mut u8 = end.sub(kind.size);
                    arena::write(start, output);
                    (start, self.heap.frames().pop(start))
                }
                Poll::Pending if self.top.end == end => mailbox::awaited_something_else(),
                Poll::Pending if self.is_tail_call => {
                    self.heap.replace(kind, end, self.top);
                    (self.top.end, false)
                }
                Poll::Pending => (self.top.end, self.top.kind == kind as *const Kind),
            }
        }
    }
}

/// Drops the frames that a panic leaves, from the top, while the thread is still panicking.
struct Unwinder(Heap);

impl Drop for Unwinder {
    fn drop(&mut self) {
        // SAFETY: the loop has ended.
        unsafe {
            while let Some(kind) = self.0.frames().kind.as_ref() {
                self.0.discard(kind, self.0.frames().arena.top);
            }
            self.0.frames().arena.trim();
        }
    }
}
