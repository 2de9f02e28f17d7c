//! Sees each `SIGSEGV` before the program's own handler does, and tells when one is fatal.
//!
//! std only installs its handler if there is none, so the program must not see this one. A fault is fatal if
//! there is no handler for it, or if that aborts. Any other is the program's business, as in a wasm engine.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::{mem, ptr};

use libc::{
    SA_ONSTACK, SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, SIGSEGV, siginfo_t, ucontext_t,
};

use super::{handover, registers, threads};

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
type Sigaction = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;

/// How far below the stack pointer a probe touches, and how far above it a frame that needs none.
const BELOW: usize = 64 << 10;
const ABOVE: usize = 4 << 10;

/// What the program takes to be installed, while [`on_fault`] is.
static HANDLER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static FLAGS: AtomicI32 = AtomicI32::new(0);

thread_local! {
    /// The state at an overflow, while the program's handler runs.
    static OVERFLOW: Cell<*const ucontext_t> = const { Cell::new(ptr::null()) };
}

pub fn install() {
    // SAFETY: zero is a valid action, and the one that is installed is the one that was there.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        sigaction(SIGSEGV, ptr::null(), &mut action);
        sigaction(SIGSEGV, &action, ptr::null_mut());
    }
    // Looking it up is not safe in a handler.
    original_abort();
}

/// # Safety
///
/// As for libc's.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    let ours: usize = on_fault as Handler as usize;
    let shown: (usize, c_int) = (HANDLER.load(SeqCst), FLAGS.load(SeqCst));
    // SAFETY: the caller's promise.
    let mut new: Option<libc::sigaction> = unsafe { new.as_ref() }.copied();
    let is_wrapped = |it: &&mut libc::sigaction| {
        signal == SIGSEGV
            && ![SIG_IGN, ours].contains(&it.sa_sigaction)
            && it.sa_flags & SA_RESETHAND == 0
    };
    if let Some(new) = new.as_mut().filter(is_wrapped) {
        HANDLER.store(new.sa_sigaction, SeqCst);
        FLAGS.store(new.sa_flags, SeqCst);
        new.sa_flags |= SA_SIGINFO
            | if new.sa_sigaction == SIG_DFL {
                SA_ONSTACK
            } else {
                0
            };
        new.sa_sigaction = ours;
    }
    let original: Sigaction = original_sigaction();
    // SAFETY: the caller's promise, with a copy of its action.
    unsafe {
        let status: c_int = original(signal, new.as_ref().map_or(ptr::null(), ptr::from_ref), old);
        if let Some(old) = old
            .as_mut()
            .filter(|it| status == 0 && it.sa_sigaction == ours)
        {
            (old.sa_sigaction, old.sa_flags) = shown;
        }
        status
    }
}

unsafe extern "C" fn on_fault(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both, and a signal that was not sent has an address.
    let (state, address): (&ucontext_t, Option<usize>) = unsafe {
        (
            &*context.cast(),
            ((*info).si_code > 0).then(|| (*info).si_addr().addr()),
        )
    };
    let pointer: usize = registers::stack_pointer(state);
    let is_overflow: bool = address.is_some_and(|it| {
        (pointer.saturating_sub(BELOW)..pointer.saturating_add(ABOVE)).contains(&it)
    });
    match HANDLER.load(SeqCst) {
        SIG_DFL => {
            if is_overflow {
                handover::begin(state);
            }
            // SAFETY: zero is the default action. A fault comes again by itself, and ends the process then.
            unsafe {
                original_sigaction()(signal, &mem::zeroed(), ptr::null_mut());
                if address.is_none() {
                    libc::raise(signal);
                }
            }
        }
        handler => {
            OVERFLOW.set(if is_overflow { state } else { ptr::null() });
            // SAFETY: the program has installed it. One that takes only the signal ignores the rest.
            unsafe { mem::transmute::<usize, Handler>(handler)(signal, info, context) };
            OVERFLOW.set(ptr::null());
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn abort() -> ! {
    // A handler that has jumped away has left its state behind, on a stack that is no longer in use.
    if !OVERFLOW.get().is_null() && threads::is_on_signal_stack() {
        // SAFETY: the state lies in the frame of the signal, which is still on the stack.
        handover::begin(unsafe { &*OVERFLOW.replace(ptr::null()) });
    }
    original_abort()()
}

fn original_sigaction() -> Sigaction {
    original!(c"sigaction" as Sigaction)
}

fn original_abort() -> extern "C" fn() -> ! {
    original!(c"abort" as extern "C" fn() -> !)
}
