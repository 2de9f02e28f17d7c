//! A call in a debug build, where each function costs a frame and each move a copy.

use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop, MaybeUninit};
use core::pin::Pin;
use core::task::{Context, Poll, Waker};

use super::arena;
use super::call::{Caller, Frame};
use super::heap::{self, Heap};
use super::kind::PollFuture;
use super::mailbox::{self, Arguments, Letter, Mailbox};
use super::run::Run;

/// The result of the poll is passed on as it is.
pub(super) type Outcome<T> = Poll<T>;

/// Where a frame finds its arguments. It takes a word in each frame, and spares an `await` and its five calls.
pub(super) type Address = *mut Mailbox;

/// The one mailbox of all frames on a heap, so that a frame can know its address beforehand.
pub(super) type Inbox = Mailbox;

/// The first letter of a frame.
#[doc(hidden)]
#[macro_export]
macro_rules! __cps_first_letter {
    ($arguments:ident) => {
        // SAFETY: the frame has just started.
        unsafe { $arguments.collect() }
    };
}

impl<A, T> Arguments<A, T> {
    /// # Safety
    ///
    /// The frame that was made with these has just started.
    #[inline]
    pub unsafe fn collect(self) -> Letter<A> {
        // SAFETY: the caller's promise, and a `Letter` is a reference to its mailbox.
        unsafe {
            let mailbox: &mut Mailbox = mem::transmute(self.address);
            mailbox.is_empty = true;
            mem::transmute::<&Mailbox, Letter<A>>(mailbox)
        }
    }
}

/// For a frame that is to start on `heap`.
///
/// # Safety
///
/// The run of `heap` has not ended.
#[inline]
pub(super) unsafe fn address(heap: Heap) -> Address {
    // SAFETY: the caller's promise.
    unsafe { &raw mut (*heap.0).inbox as *mut Mailbox }
}

/// Polls a frame on `heap` once.
///
/// # Safety
///
/// As for [`Mailbox::waker`]. The future stays in place until it is dropped.
#[inline(always)]
pub(super) unsafe fn poll<T>(
    heap: Heap,
    frame: Frame,
    letter: *mut u8,
    poll: PollFuture<T>,
    future: *mut u8,
) -> Poll<T> {
    // SAFETY: the caller's promise.
    unsafe {
        let mailbox: *mut Mailbox = address(heap);
        *mailbox = Mailbox {
            frame,
            is_empty: false,
            letter,
        };
        poll(future, &mut Context::from_waker(&Mailbox::waker(mailbox)))
    }
}

#[inline]
pub(super) fn returned<T>(output: T) -> Outcome<T> {
    Poll::Ready(output)
}

/// The outcome of a call that a frame on the heap has yet to wait for.
#[inline]
pub(super) fn waiting<T>() -> Outcome<T> {
    Poll::Pending
}

/// # Safety
///
/// As for [`Called::take`](super::Called::take).
#[inline(always)]
pub(super) unsafe fn output<T>(outcome: &ManuallyDrop<Outcome<T>>) -> T {
    // SAFETY: the caller's promise. Unlike `ptr::read`, `assume_init_read` is no call.
    unsafe {
        match mem::transmute::<&ManuallyDrop<Poll<T>>, &Poll<T>>(outcome) {
            Poll::Ready(output) => mem::transmute::<&T, &MaybeUninit<T>>(output).assume_init_read(),
            Poll::Pending => mailbox::awaited_something_else(),
        }
    }
}

#[inline]
pub(super) fn call<A, F: Future, B: FnOnce(Arguments<A, F::Output>) -> F>(
    caller: Caller,
    name: &'static &'static str,
    mut arguments: ManuallyDrop<A>,
    body: B,
) -> Outcome<F::Output> {
    // SAFETY: a `Caller` is running, and each path takes the arguments once. The future stays here until it
    // is dropped. A frame on the stack awaits no letter, so its waker needs no mailbox.
    unsafe {
        if caller.0.is_on_heap
            || !Run::has_stack_left(mem::transmute::<*const (), &Run>(caller.0.place))
        {
            heap::push(&caller.0, name, &raw mut arguments, body);
            return finish(&caller.0, name);
        }
        let mut mailbox: Mailbox = Mailbox {
            frame: caller.0,
            is_empty: false,
            letter: &raw mut arguments as *mut u8,
        };
        let mut future: F = body(Arguments {
            address: &raw mut mailbox,
            types: PhantomData,
        });
        let mut context: Context<'_> = const { Context::from_waker(Waker::noop()) };
        F::poll(
            mem::transmute::<*mut F, Pin<&mut F>>(&raw mut future),
            &mut context,
        )
    }
}

/// What becomes of the call that `caller` has pushed. A frame on the heap waits for it.
///
/// # Safety
///
/// Its output is `T`.
#[inline]
unsafe fn finish<T>(caller: &Frame, name: &&str) -> Outcome<T> {
    match caller.is_on_heap {
        true => Poll::Pending,
        // SAFETY: the caller's promise.
        false => Poll::Ready(unsafe { heap::finish(*caller, name, |output| arena::read(output)) }),
    }
}
