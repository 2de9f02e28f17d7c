//! The part of the heap that knows a frame's types. Each annotated function compiles its own.

use core::marker::PhantomData;
use core::mem::{self, MaybeUninit};
use core::ptr;

use super::arena;
use super::call::{Called, Caller, Frame};
use super::frames::Kind;
use super::heap::{self, Shape};
use super::mailbox::{self, Arguments};
use super::run::Run;

/// A frame whose future is `F` and whose arguments are `A`.
pub(super) struct Slot<A, F>(PhantomData<(A, F)>);

impl<A, F: Future> Slot<A, F> {
    pub const SHAPE: &'static Shape = &Shape::new(
        Kind {
            resume: Self::resume,
            discard: Self::discard,
            after_tail_call: Some(&Kind {
                resume: Self::replace_caller,
                discard: Self::discard,
                after_tail_call: None,
            }),
        },
        size_of::<F>(),
        align_of::<F>(),
        size_of::<A>(),
        size_of::<F::Output>(),
    );

    /// Pushes a frame, and returns the address of its arguments.
    ///
    /// # Safety
    ///
    /// The heap is open, and the new frame is resumed next.
    #[inline]
    pub unsafe fn push(
        run: &Run,
        name: &&str,
        arguments: A,
        body: impl FnOnce(Arguments<A, F::Output>) -> F,
    ) -> *mut u8 {
        // SAFETY: the heap is open, and both writes are within the room of the shape.
        unsafe {
            let end: *mut u8 = Self::SHAPE.reserve(run, name);
            arena::write(end, arguments);
            ptr::write(Self::SHAPE.future(end) as *mut F, body(Arguments::NEW));
            end
        }
    }

    /// Makes a call, and all calls under it, on the heap.
    #[cold]
    #[inline(never)]
    pub fn call_on_heap(
        caller: Caller,
        name: &&str,
        arguments: A,
        body: impl FnOnce(Arguments<A, F::Output>) -> F,
    ) -> Called<F::Output> {
        // SAFETY: a run outlives its frames. A `Caller` on the heap now waits. With one on the stack,
        // the new frame is the bottom one.
        unsafe {
            let run: &Run = mem::transmute(caller.0.run);
            if caller.0.is_on_heap {
                Self::push(run, name, arguments, body);
                return Called::NOT_YET;
            }
            run.open_heap();
            heap::finish(run, Self::push(run, name, arguments, body))
        }
    }

    /// # Safety
    ///
    /// `end` is the end of the frame on top, which is of this kind. The same goes for the functions below.
    pub unsafe fn resume(run: &Run, end: *mut u8, letter: *mut u8) -> *mut u8 {
        // SAFETY: the future stays in place until it is dropped, and the letter is its own.
        unsafe {
            Self::SHAPE.next_letter(
                run,
                end,
                mailbox::deliver!(
                    letter,
                    Frame { run, is_on_heap: true },
                    Self::SHAPE.future(end) as *mut F => F
                ),
            )
        }
    }

    unsafe fn discard(run: &Run, end: *mut u8) {
        // SAFETY: it is popped first, so that a panic cannot drop it twice. Its destructors push
        // nothing over it, as a call in them starts another run.
        unsafe {
            Self::SHAPE.pop(run, end);
            ptr::drop_in_place(Self::SHAPE.future(end) as *mut F);
        }
    }

    unsafe fn replace_caller(run: &Run, end: *mut u8, _arguments: *mut u8) -> *mut u8 {
        let mut spare: MaybeUninit<(F, A)> = MaybeUninit::uninit();
        // SAFETY: only `mark_tail_call` gives a frame this kind, and the spare room holds both parts.
        unsafe { Self::SHAPE.replace_caller(run, end, &raw mut spare as *mut u8) }
    }
}
