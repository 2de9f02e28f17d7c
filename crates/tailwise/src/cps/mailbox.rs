//! How a value gets into a frame: its arguments at the first poll, and a callee's output at each later one.
//!
//! The value's address travels in the waker, so the future that awaits it has no size.

use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::pin::Pin;
use core::ptr;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use super::arena;
use super::call::{Called, Frame};
use crate::__checks::unreachable_value;

struct Mailbox {
    frame: Frame,
    /// Null once it is taken.
    letter: *mut u8,
}

/// Waits for the next letter, which is a `T`.
pub struct Receive<T>(PhantomData<fn(T) -> T>);

/// A value that has arrived. It is read once, where it is needed: a debug build copies at each move.
pub struct Letter<T>(*mut u8, PhantomData<*mut T>);

/// The first letter to a frame whose output is `T`.
pub struct Arguments<A, T>(PhantomData<(*mut A, *mut T)>);

impl<T> Receive<T> {
    /// # Safety
    ///
    /// Only [`deliver`] polls it, and the next letter is a `T`.
    #[inline(always)]
    pub(super) unsafe fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T> Future for Receive<T> {
    type Output = (Letter<T>, Frame);

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: `new` was promised that the waker is `deliver`'s.
        let mailbox: &mut Mailbox = unsafe { &mut *context.waker().data().cast_mut().cast() };
        let letter: *mut u8 = mailbox.letter;
        if letter.addr() == 0 {
            return Poll::Pending;
        }
        mailbox.letter = const { ptr::null_mut() };
        Poll::Ready((Letter(letter, PhantomData), mailbox.frame))
    }
}

impl<T> Letter<T> {
    /// # Safety
    ///
    /// The frame has made no call since the letter arrived.
    #[inline(always)]
    pub unsafe fn open(self) -> T {
        // SAFETY: `Receive::new` was promised a `T`, and `deliver` that it may be moved out.
        unsafe { arena::read(self.0) }
    }
}

impl<A, T> Clone for Arguments<A, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, T> Copy for Arguments<A, T> {}

impl<A, T> Arguments<A, T> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }

    /// A value of the frame's output type, for code that never runs.
    pub fn output(self) -> T {
        unreachable_value()
    }

    /// Returns `body`. Only as an argument may an `async` block have an attribute.
    #[inline(always)]
    pub fn frame<F: Future<Output = T>>(self, body: F) -> F {
        body
    }

    /// Compiles only if the callee's output needs no coercion to be this frame's.
    pub fn has_output_of(self, _: Called<T>) {}

    /// # Safety
    ///
    /// The frame that was made with these arguments awaits the result, before it does anything else.
    #[inline(always)]
    pub unsafe fn receive(self) -> Receive<A> {
        // SAFETY: a frame's first letter is its arguments.
        unsafe { Receive::new() }
    }
}

/// Polls `future` once, with a letter.
///
/// # Safety
///
/// `letter` points to a value of the type that the future waits for, as [`arena::read`] takes it. The future takes
/// ownership of it.
#[inline(always)]
pub(super) unsafe fn deliver<F: Future>(
    future: Pin<&mut F>,
    frame: Frame,
    letter: *mut u8,
) -> Poll<F::Output> {
    static INERT: RawWakerVTable =
        RawWakerVTable::new(|_| RawWaker::new(ptr::null(), &INERT), drop, drop, drop);
    let mut mailbox: Mailbox = Mailbox { frame, letter };
    // SAFETY: no function in the table touches the data.
    let waker: ManuallyDrop<Waker> =
        ManuallyDrop::new(unsafe { Waker::new((&raw mut mailbox).cast(), &INERT) });
    future.poll(&mut Context::from_waker(&waker))
}

/// A macro can hide an `await` from the attribute, in code that would not compile without it.
#[cold]
pub(super) fn awaited_something_else() -> ! {
    panic!("a `#[cps]` function is not `async`, and cannot `await`")
}
