//! One call, from the caller's frame to the callee's output.

use core::mem::MaybeUninit;
use core::pin::pin;
use core::task::Poll;

use super::heap::{self, Slot};
use super::mailbox::{self, Arguments, Receive};
use super::run::{Run, STACK_BUDGET};

/// What a running body knows of itself.
#[derive(Clone, Copy)]
pub struct Frame {
    run: *const Run,
    is_on_heap: bool,
}

/// The right to make one call from a frame.
pub struct Caller(Frame);

/// A call that has returned if it was made from the stack, and has yet to start if from the heap.
pub struct Called<T>(MaybeUninit<T>);

impl Frame {
    #[inline(always)]
    pub(super) fn on_stack(run: *const Run) -> Self {
        Self {
            run,
            is_on_heap: false,
        }
    }

    #[inline(always)]
    pub(super) fn on_heap(run: &Run) -> Self {
        Self {
            run,
            is_on_heap: true,
        }
    }

    /// Whether this frame has to suspend for its calls.
    #[inline(always)]
    pub fn is_on_heap(self) -> bool {
        self.is_on_heap
    }

    /// # Safety
    ///
    /// This frame is the one that is running. It uses the result at once, and if it is on the heap
    /// it then awaits [`Called::receive`] before it does anything else.
    #[inline(always)]
    pub unsafe fn caller(self) -> Caller {
        Caller(self)
    }

    /// Lets the frame that was just pushed replace this one, which is then dropped and not resumed.
    ///
    /// # Safety
    ///
    /// This frame is on the heap and is about to await its callee, which borrows nothing from it and
    /// has the same output type.
    #[inline(always)]
    pub unsafe fn give_way(self) {
        // SAFETY: a run outlives its frames. The rest is the caller's promise.
        unsafe { heap::mark_tail_call(&*self.run) }
    }
}

impl Caller {
    /// Calls the function `name`, whose frame `body` makes.
    ///
    /// The frame receives its arguments when it starts. Captured, they would take room in it for good.
    #[inline(always)]
    pub fn call_cps_body<T, A, F: Future<Output = T>>(
        self,
        name: &'static str,
        arguments: A,
        body: impl FnOnce(Arguments<A, T>) -> F,
    ) -> Called<T> {
        // SAFETY: a run outlives its frames.
        let run: &Run = unsafe { &*self.0.run };
        if self.0.is_on_heap {
            // SAFETY: `Frame::caller` was promised that the caller now waits.
            unsafe { Slot::push(run, name, arguments, body) };
            return Called(MaybeUninit::uninit());
        }
        if const { size_of::<F>() + size_of::<A>() > STACK_BUDGET } {
            // SAFETY: the running frame is on the stack, so none of this run's is on the heap.
            return Called(MaybeUninit::new(unsafe {
                heap::call_on_heap(run, name, arguments, body)
            }));
        }
        // SAFETY: as above.
        Called(MaybeUninit::new(unsafe {
            call_from_stack(run, name, arguments, body)
        }))
    }
}

/// The one function of a recursion on the stack that is not inlined. The optimiser sees that the
/// future never suspends, and leaves the plain function behind one comparison.
///
/// # Safety
///
/// None of the run's frames is on the heap.
#[inline]
unsafe fn call_from_stack<A, F: Future>(
    run: &Run,
    name: &'static str,
    arguments: A,
    body: impl FnOnce(Arguments<A, F::Output>) -> F,
) -> F::Output {
    if !run.has_stack_left() {
        // SAFETY: the caller's promise.
        return unsafe { heap::call_on_heap(run, name, arguments, body) };
    }
    let mut arguments: MaybeUninit<A> = MaybeUninit::new(arguments);
    let letter: *mut u8 = (&raw mut arguments).cast();
    let frame: Frame = Frame::on_stack(run);
    // SAFETY: a new frame expects its arguments, which nothing else drops.
    match unsafe { mailbox::deliver(pin!(body(Arguments::new())), frame, letter) } {
        Poll::Ready(output) => output,
        Poll::Pending => mailbox::awaited_something_else(),
    }
}

impl<T> Called<T> {
    /// # Safety
    ///
    /// The call was made from the stack.
    #[inline(always)]
    pub unsafe fn into_output(self) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.0.assume_init() }
    }

    /// # Safety
    ///
    /// The call was made from the heap, by the frame that awaits the result at once.
    #[inline(always)]
    pub unsafe fn receive(self) -> Receive<T> {
        // SAFETY: the next letter to that frame is the callee's output.
        unsafe { Receive::new() }
    }
}

/// Takes an argument out of the temporary in which it has waited for the others.
#[inline(always)]
pub fn unpark<T>(slot: &mut Option<T>) -> T {
    slot.take().expect("each argument is taken once")
}
