//! One call, from the caller's frame to the callee's output.

use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop, MaybeUninit};
use core::ptr;
use core::task::Poll;

use super::frames::Frames;
use super::heap::{self, Heap};
use super::kind::Of;
use super::large;
use super::mailbox::{self, Arguments, Expected};
use super::run::Run;

/// What a running body knows of itself.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The [`Run`] of a frame on the stack, or the [`Frames`] of one on the heap. They outlive it.
    pub(super) place: *const (),
    /// Whether this frame has to suspend for its calls.
    pub is_on_heap: bool,
}

/// The right to make one call from a frame.
///
/// Whoever makes one promises that this frame is the one that is running, and uses it at once. A frame
/// on the heap then awaits the [`Called`] before it does anything else. One on the stack never does.
#[repr(transparent)]
pub struct Caller(pub(super) Frame);

/// A call that has returned if it was made from the stack, and has yet to start if from the heap.
#[repr(transparent)]
pub struct Called<T> {
    value: MaybeUninit<T>,
    /// What a frame on the heap awaits.
    pub output: Expected<T>,
}

/// The calls of a function whose output is `T` and whose arguments are `A`. `B` makes its frame, `F`.
///
/// `Callees` is a tuple of the outputs of the other functions that it calls, as far as they can be named.
pub struct Function<T, Callees, A, F, B>(PhantomData<(T, Callees, A, F, B)>);

type Call<T, A, B> = fn(Caller, &'static &'static str, A, B) -> Called<T>;

impl Frame {
    /// Lets the frame that was just pushed replace this one, which is then dropped and not resumed.
    ///
    /// # Safety
    ///
    /// This frame is on the heap and is about to await its callee, which borrows nothing from it and
    /// has the same output type.
    #[inline]
    pub unsafe fn give_way(self) {
        // SAFETY: the caller's promise.
        unsafe { Heap(self.place as *mut Frames).mark_tail_call() }
    }

    /// The heap for this frame's call to `function`.
    ///
    /// # Safety
    ///
    /// This frame is running.
    #[inline]
    pub(super) unsafe fn heap(self, function: &str) -> Heap {
        if self.is_on_heap {
            return Heap(self.place as *mut Frames);
        }
        // SAFETY: a run outlives its frames.
        unsafe { &*(self.place as *const Run) }.heap(function)
    }
}

impl<T, Callees, A, F: Future<Output = T>, B: FnOnce(Arguments<A, T>) -> F>
    Function<T, Callees, A, F, B>
{
    /// Makes a call, given the function's name, the arguments and what makes the frame.
    ///
    /// The frame receives its arguments when it starts. Captured, they would take room in it for good.
    ///
    /// As a pointer, it can wrap them in `ManuallyDrop` where they lie. Any other way copies them twice.
    // SAFETY: `ManuallyDrop` is transparent, so it is passed as its contents are.
    pub const CALL: Call<T, A, B> = unsafe {
        mem::transmute::<Call<T, ManuallyDrop<A>, ManuallyDrop<B>>, _>(
            if large::is_large::<Callees>(Of::<A, F>::KIND) {
                large::call::<Callees, A, F, B>
            } else if cfg!(debug_assertions) {
                Self::call
            } else {
                Self::push_or_call
            },
        )
    };

    /// Keeps calls from the heap out of [`call`](Self::call), for the optimiser.
    #[inline(always)]
    fn push_or_call(
        caller: Caller,
        name: &'static &'static str,
        arguments: ManuallyDrop<A>,
        body: ManuallyDrop<B>,
    ) -> Called<T> {
        if !caller.0.is_on_heap {
            return Self::call(caller, name, arguments, body);
        }
        let (arguments, body): (A, B) = (
            ManuallyDrop::into_inner(arguments),
            ManuallyDrop::into_inner(body),
        );
        // SAFETY: a `Caller` on the heap now waits.
        unsafe { heap::push(caller.0, name, arguments, body) };
        Called::NOT_YET
    }

    /// The one function of a recursion on the stack that is not inlined. The optimiser sees that the
    /// future never suspends, and leaves the plain function behind one comparison.
    #[inline]
    fn call(
        caller: Caller,
        name: &'static &'static str,
        mut arguments: ManuallyDrop<A>,
        body: ManuallyDrop<B>,
    ) -> Called<T> {
        // SAFETY: a `Caller` is running, and each path takes the arguments and the body once. The future
        // stays here until it is dropped, and a new one expects its arguments.
        unsafe {
            let body: B = ptr::read(&raw const body as *const B);
            let place: *const () = caller.0.place;
            // A debug build saves a layer of stack here, and a function to compile.
            #[cfg(debug_assertions)]
            if caller.0.is_on_heap || !Run::has_stack_left(mem::transmute::<*const (), &Run>(place))
            {
                let arguments: A = ptr::read(&raw const arguments as *const A);
                return heap::finish(caller.0, name, heap::push(caller.0, name, arguments, body));
            }
            #[cfg(not(debug_assertions))]
            if !Run::has_stack_left(mem::transmute::<*const (), &Run>(place)) {
                return Self::cross(place, name, ManuallyDrop::into_inner(arguments), body);
            }
            let mut future: F = body(Arguments::NEW);
            Called::returned(mailbox::deliver!(
                &raw mut arguments as *mut u8,
                Frame { place, is_on_heap: false },
                &raw mut future => F
            ))
        }
    }

    /// Makes a call on the heap, out of line.
    ///
    /// # Safety
    ///
    /// `place` is that of the running frame, which is on the stack.
    #[cfg(not(debug_assertions))]
    #[cold]
    #[inline(never)]
    unsafe fn cross(place: *const (), name: &&str, arguments: A, body: B) -> Called<T> {
        let caller: Frame = Frame {
            place,
            is_on_heap: false,
        };
        // SAFETY: the caller's promise.
        unsafe { heap::finish(caller, name, heap::push(caller, name, arguments, body)) }
    }
}

impl<T> Called<T> {
    pub(super) const NOT_YET: Self = Self {
        value: MaybeUninit::uninit(),
        output: Expected::NEXT,
    };

    #[inline]
    fn returned(poll: Poll<T>) -> Self {
        match poll {
            Poll::Ready(output) => Self {
                value: MaybeUninit::new(output),
                output: Expected::NEXT,
            },
            Poll::Pending => mailbox::awaited_something_else(),
        }
    }

    /// # Safety
    ///
    /// The call was made from the stack, and this is the only use of its result.
    #[inline]
    pub unsafe fn take(&self) -> T {
        // SAFETY: the caller's promise.
        unsafe { ptr::read(&raw const self.value as *const T) }
    }
}

/// Takes an argument out of the temporary in which it has waited for the others.
#[inline]
pub fn unpark<T>(slot: &mut Option<T>) -> T {
    slot.take().expect("each argument is taken once")
}
