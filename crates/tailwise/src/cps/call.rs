//! One call, from the caller's frame to the callee's output.

use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop};

use super::heap::{Heap, Turn};
use super::kind::Of;
use super::large;
use super::mailbox::{Arguments, Expected};
use super::profile::{self, Outcome};
use super::run::Run;

/// What a running body knows of itself.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The [`Run`] of a frame on the stack, or the `Turn` of one on the heap.
    pub place: *const (),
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
    outcome: ManuallyDrop<Outcome<T>>,
    /// What a frame on the heap awaits.
    pub output: Expected<T>,
}

/// The calls of a function whose output is `T` and whose arguments are `A`. `B` makes its frame, `F`.
///
/// `Callees` is a tuple of the outputs of the other functions that it calls, as far as they can be named.
pub struct Function<T, Callees, A, F, B>(PhantomData<(T, Callees, A, F, B)>);

type Call<A, B, Result> = fn(Caller, &'static &'static str, A, B) -> Result;

impl Frame {
    /// The heap for this frame's call to `function`.
    ///
    /// # Safety
    ///
    /// This frame is running.
    #[inline]
    pub(super) unsafe fn heap(self, function: &str) -> Heap {
        if self.is_on_heap {
            // SAFETY: it runs only during its turn.
            return unsafe { (*(self.place as *const Turn)).heap };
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
    /// As a pointer, it can wrap and unwrap values where they lie. Any other way copies them twice.
    // SAFETY: `ManuallyDrop` and `Called` are transparent, so they are passed as their contents are. `MaybeUninit`
    // would not do: rustc returns a `Poll<()>` as a bit and that of it as a byte, and on wasm such a call traps.
    pub const CALL: Call<A, B, Called<T>> = unsafe {
        if large::is_large::<Callees>(Of::<A, F>::KIND) {
            let call: Call<ManuallyDrop<A>, ManuallyDrop<B>, Outcome<T>> =
                large::call::<Callees, A, F, B>;
            mem::transmute::<*const (), Call<A, B, Called<T>>>(call as *const ())
        } else {
            let call: Call<ManuallyDrop<A>, B, Outcome<T>> = profile::call::<A, F, B>;
            mem::transmute::<*const (), Call<A, B, Called<T>>>(call as *const ())
        }
    };
}

impl<T> Called<T> {
    /// # Safety
    ///
    /// The call was made from the stack, and this is the only use of its result.
    #[inline]
    pub unsafe fn take(&self) -> T {
        // SAFETY: the caller's promise.
        unsafe { profile::output(&self.outcome) }
    }
}

/// Takes an argument out of the temporary in which it has waited for the others.
#[inline]
pub fn unpark<T>(slot: &mut Option<T>) -> T {
    slot.take().expect("each argument is taken once")
}
