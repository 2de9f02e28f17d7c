//! How a value gets into a frame: its arguments at the first poll, and a callee's output at each later one.
//!
//! The value's address travels in the waker, so the future that awaits it has no size. In a debug build, a
//! frame is made with the address of its first mailbox, and does not await that.

use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop};
use core::pin::Pin;
use core::ptr;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use super::arena;
use super::call::{Called, Frame};
use super::profile::Address;
use crate::__checks::unreachable_value;

/// What a frame is polled with.
pub struct Mailbox {
    /// The frame that is polled.
    pub frame: Frame,
    pub(super) is_empty: bool,
    pub(super) letter: *mut u8,
}

/// The next letter, which is a `T`.
pub struct Expected<T>(pub(super) PhantomData<fn(T) -> T>);

/// Waits for the next letter, which is a `T`.
pub struct Receive<T>(PhantomData<fn(T) -> T>);

/// A value that has arrived. It is read once, where it is needed: a debug build copies at each move.
///
/// The mailbox lasts only until the frame suspends or returns.
#[repr(transparent)]
pub struct Letter<T>(pub &'static Mailbox, PhantomData<*mut T>);

/// The first letter to a frame whose output is `T`.
pub struct Arguments<A, T> {
    #[cfg_attr(not(debug_assertions), expect(dead_code, reason = "it is `()` there"))]
    pub(super) address: Address,
    pub(super) types: PhantomData<(*mut A, *mut T)>,
}

impl Mailbox {
    /// # Safety
    ///
    /// The result polls only the mailbox's frame, while the mailbox lasts. Its letter points to a value of the
    /// type that the frame waits for, as [`arena::read`] takes it. The frame takes ownership of that.
    #[inline]
    pub(super) unsafe fn waker(mailbox: *mut Self) -> ManuallyDrop<Waker> {
        static INERT: RawWakerVTable =
            RawWakerVTable::new(|_| RawWaker::new(ptr::null(), &INERT), drop, drop, drop);

        // SAFETY: no function in the table touches the data.
        ManuallyDrop::new(unsafe { Waker::new(mailbox as *const (), &INERT) })
    }
}

/// Unlike that of a future, this `into_future` is no call in a debug build.
impl<T> IntoFuture for Expected<T> {
    type Output = Letter<T>;
    type IntoFuture = Receive<T>;

    #[inline(always)]
    fn into_future(self) -> Receive<T> {
        Receive(PhantomData)
    }
}

impl<T> Future for Receive<T> {
    type Output = Letter<T>;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Letter<T>> {
        // SAFETY: only a frame has one of these, and one that awaits it is polled with `Mailbox::waker`.
        let mailbox: &mut Mailbox = unsafe { mem::transmute(context.waker().data()) };
        if mailbox.is_empty {
            return Poll::Pending;
        }
        mailbox.is_empty = true;
        Poll::Ready(Letter(mailbox, PhantomData))
    }
}

impl<T> Letter<T> {
    /// # Safety
    ///
    /// The frame has made no call since the letter arrived.
    #[inline]
    pub unsafe fn open(self) -> T {
        // SAFETY: whoever has filled the mailbox has promised a `T` that may be moved out.
        unsafe { arena::read(self.0.letter) }
    }
}

impl<A, T> Clone for Arguments<A, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, T> Copy for Arguments<A, T> {}

impl<A, T> Arguments<A, T> {
    /// A value of the frame's output type, for code that never runs.
    pub fn output(self) -> T {
        unreachable_value()
    }

    /// Compiles only if the callee's output needs no coercion to be this frame's.
    pub fn has_output_of(self, _: Called<T>) {}
}

/// A macro can hide an `await` from the attribute, in code that would not compile without it.
#[cold]
pub(super) fn awaited_something_else() -> ! {
    panic!("a `#[cps]` function is not `async`, and cannot `await`")
}
