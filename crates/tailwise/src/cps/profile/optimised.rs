//! A call in an optimised build, where a recursion on the stack is to become the plain function.

use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::pin::Pin;
use core::ptr;
use core::task::{Context, Poll, Waker};

use super::arena;
use super::call::{Caller, Frame};
use super::heap::{self, Heap};
use super::kind::PollFuture;
use super::mailbox::{self, Arguments, Expected, Mailbox};
use super::run::Run;

/// With no tag, it is returned as the plain function's output is.
pub(super) type Outcome<T> = MaybeUninit<T>;

/// A frame awaits its arguments as it does any other letter, which takes no room in it.
pub(super) type Address = ();

/// Each poll has a mailbox of its own, which the optimiser removes.
pub(super) type Inbox = ();

/// The first letter of a frame.
#[doc(hidden)]
#[macro_export]
macro_rules! __cps_first_letter {
    ($arguments:ident) => {
        $arguments.expected().await
    };
}

impl<A, T> Arguments<A, T> {
    /// A frame awaits this before it does anything else.
    #[inline(always)]
    pub fn expected(self) -> Expected<A> {
        Expected(PhantomData)
    }
}

/// For a frame that is to start on a heap.
///
/// # Safety
///
/// Only a debug build asks anything of the caller.
#[inline(always)]
pub(super) unsafe fn address(_: Heap) -> Address {}

/// Polls a frame on a heap once.
///
/// # Safety
///
/// As for [`Mailbox::waker`]. The future stays in place until it is dropped.
#[inline(always)]
pub(super) unsafe fn poll<T>(
    _: Heap,
    frame: Frame,
    letter: *mut u8,
    poll: PollFuture<T>,
    future: *mut u8,
) -> Poll<T> {
    let mut mailbox: Mailbox = Mailbox {
        frame,
        is_empty: false,
        letter,
    };
    // SAFETY: the caller's promise.
    unsafe {
        poll(
            future,
            &mut Context::from_waker(&Mailbox::waker(&raw mut mailbox)),
        )
    }
}

#[inline]
pub(super) fn returned<T>(output: T) -> Outcome<T> {
    MaybeUninit::new(output)
}

/// The outcome of a call that a frame on the heap has yet to wait for.
#[inline(always)]
pub(super) fn waiting<T>() -> Outcome<T> {
    MaybeUninit::uninit()
}

/// # Safety
///
/// As for [`Called::take`](super::Called::take).
#[inline(always)]
pub(super) unsafe fn output<T>(outcome: &ManuallyDrop<Outcome<T>>) -> T {
    // SAFETY: the caller's promise.
    unsafe { outcome.assume_init_read() }
}

/// Keeps calls from the heap out of [`call_from_stack`].
#[inline(always)]
pub(super) fn call<A, F: Future, B: FnOnce(Arguments<A, F::Output>) -> F>(
    Caller(caller): Caller,
    name: &'static &'static str,
    mut arguments: ManuallyDrop<A>,
    body: B,
) -> Outcome<F::Output> {
    // SAFETY: a `Caller` is running, and on the heap it now waits.
    unsafe {
        if !caller.is_on_heap {
            return returned(call_from_stack(
                &*caller.place.cast(),
                name,
                arguments,
                body,
            ));
        }
        heap::push(&caller, name, &raw mut arguments, body);
    }
    waiting()
}

/// The one function of a recursion on the stack that is not inlined. The optimiser sees that the future never
/// suspends, and leaves the plain function behind one comparison.
///
/// # Safety
///
/// A frame of `run` is running on the stack.
#[inline]
unsafe fn call_from_stack<A, F: Future, B: FnOnce(Arguments<A, F::Output>) -> F>(
    run: &Run,
    name: &'static &'static str,
    mut arguments: ManuallyDrop<A>,
    body: B,
) -> F::Output {
    // SAFETY: the future stays here until it is dropped, and a new one expects its arguments.
    unsafe {
        if !run.has_stack_left() {
            return cross(run, name, arguments, body);
        }
        let mut future: F = body(Arguments {
            address: (),
            types: PhantomData,
        });
        let mut mailbox: Mailbox = Mailbox {
            frame: frame_of(run),
            is_empty: false,
            letter: (&raw mut arguments).cast(),
        };
        let waker: ManuallyDrop<Waker> = Mailbox::waker(&raw mut mailbox);
        match Pin::new_unchecked(&mut future).poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => output,
            Poll::Pending => mailbox::awaited_something_else(),
        }
    }
}

#[inline(always)]
fn frame_of(run: &Run) -> Frame {
    Frame {
        place: ptr::from_ref(run).cast(),
        is_on_heap: false,
    }
}

/// Makes the call on the heap, out of line.
///
/// # Safety
///
/// As for [`call_from_stack`].
#[cold]
#[inline(never)]
unsafe fn cross<A, F: Future>(
    run: &Run,
    name: &&str,
    mut arguments: ManuallyDrop<A>,
    body: impl FnOnce(Arguments<A, F::Output>) -> F,
) -> F::Output {
    let caller: Frame = frame_of(run);
    // SAFETY: the caller's promise.
    unsafe {
        heap::push(&caller, name, &raw mut arguments, body);
        heap::finish(caller, name, |output| arena::read(output))
    }
}
