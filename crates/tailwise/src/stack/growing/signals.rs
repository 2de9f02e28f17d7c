//! Guards in a signal handler on an alternate stack.
//!
//! The kernel takes that stack for free whenever the stack pointer is elsewhere, so a second signal would
//! overwrite the frames of a handler that has switched. The thread therefore has a substitute for that
//! stack while the handler is on a segment. Signals are blocked around both switches, since the stack can
//! only be replaced from outside.

use core::ffi::c_int;
use core::{mem, ptr};

use libc::{sigset_t, stack_t};

use super::busy::Busy;
use super::position::{Count, Position};
use super::segment::{FIRST_REACH, FIRST_SIZE, HEADER_SIZE, Segment};
use super::{run_anywhere, stack_pointer};
use crate::stack::switch::{Request, Work};

/// As [`run`](super::run) if the caller is on the signal stack, and says whether it is.
///
/// That stack is small, so all decisions wait until the handler is on a new segment. It counts its depth
/// from there, and touches nothing that the interrupted code may be using.
#[inline(never)]
pub(super) fn run_if_on_signal_stack(request: &Request, work: &mut dyn Work) -> bool {
    let Some(stack) = SignalStack::in_use() else {
        return false;
    };
    let _busy: Busy = Busy::begin();
    let _interrupted: Interrupted = Interrupted(Position::current());
    let map = |size: usize| Segment::map(size, FIRST_REACH, false, false);
    let (Some(mut segment), Some(substitute)) =
        (map(FIRST_SIZE), map(FIRST_SIZE.max(stack.0.ss_size)))
    else {
        stay_on(stack, request, work);
        return true;
    };
    let start: Position =
        Position::on_segment(&segment, FIRST_REACH, 0, Count::ZERO, request.closure);
    let mut blocked: Blocked = Blocked::all();
    // As `dyn Work`, this would look like recursion to `cargo tailwise check`.
    corosensei::on_stack(&mut segment.stack, || {
        start.make_current();
        let _away: Away<'_> = Away::begin(stack, &substitute, &mut blocked);
        run_anywhere(request, work);
    });
    true
}

/// With no segment to be had, the handler has what the plain one would.
#[cold]
fn stay_on(stack: SignalStack, request: &Request, work: &mut dyn Work) {
    let room: usize = stack_pointer().saturating_sub(stack.0.ss_sp.addr());
    (Position::NOWHERE.below(stack_pointer(), room, request.is_large, Count::ZERO)).make_current();
    work.perform();
}

/// Restores the position of the code that the signal has interrupted.
struct Interrupted(Position);

impl Drop for Interrupted {
    fn drop(&mut self) {
        self.0.make_current();
    }
}

/// The thread's alternate signal stack.
#[derive(Clone, Copy)]
pub(super) struct SignalStack(stack_t);

impl SignalStack {
    pub fn of_thread() -> Option<Self> {
        // SAFETY: zero is a valid record, and the call only writes to that.
        let (status, stack): (c_int, stack_t) = unsafe {
            let mut stack: stack_t = mem::zeroed();
            (libc::sigaltstack(ptr::null(), &mut stack), stack)
        };
        (status == 0 && stack.ss_flags & libc::SS_DISABLE == 0).then_some(Self(stack))
    }

    /// The stack, if the caller runs on it.
    pub fn in_use() -> Option<Self> {
        Self::of_thread().filter(|stack| stack.0.ss_flags & libc::SS_ONSTACK != 0)
    }

    fn register(mut self) {
        self.0.ss_flags = 0;
        // SAFETY: the stack is the thread's own, or a substitute that outlives its `Away`. If the
        // system refuses, nothing changes.
        unsafe { libc::sigaltstack(&self.0, ptr::null_mut()) };
    }
}

/// Signals pass, and go to the substitute, until this is dropped.
struct Away<'a>(SignalStack, &'a mut Blocked);

impl<'a> Away<'a> {
    fn begin(stack: SignalStack, substitute: &'a Segment, blocked: &'a mut Blocked) -> Self {
        let mut other: SignalStack = stack;
        other.0.ss_size = substitute.size - HEADER_SIZE;
        other.0.ss_sp = ptr::with_exposed_provenance_mut(substitute.top() - other.0.ss_size);
        other.register();
        blocked.unblock();
        Self(stack, blocked)
    }
}

impl Drop for Away<'_> {
    fn drop(&mut self) {
        self.1.block();
        self.0.register();
    }
}

/// Blocks the thread's signals until it is dropped.
pub(super) struct Blocked {
    earlier: sigset_t,
}

impl Blocked {
    pub fn all() -> Self {
        // SAFETY: a set is all integers.
        let mut blocked: Self = unsafe { mem::zeroed() };
        blocked.block();
        blocked
    }

    fn block(&mut self) {
        // SAFETY: a set is all integers, and both pointers are to sets.
        unsafe {
            let mut all: sigset_t = mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut self.earlier);
        }
    }

    fn unblock(&self) {
        // SAFETY: it only reads the set.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.earlier, ptr::null_mut()) };
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        self.unblock();
    }
}
