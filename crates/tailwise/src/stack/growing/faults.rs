//! The signal handler that names an overflow of a segment on Unix systems.
//!
//! It stands before whichever handler the process had, usually std's, and passes every fault on to that.

use core::ffi::{c_int, c_void};
use core::fmt::{self, Write};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use core::{mem, ptr};
use std::sync::OnceLock;

use libc::{SA_ONSTACK, SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, sigaction, siginfo_t};

use super::overflow::Overflow;
use super::signals::SignalStack;
use super::system;

/// What a touch of a guard page raises.
const SIGNALS: &[c_int] = if cfg!(any(target_os = "linux", target_os = "android")) {
    &[libc::SIGSEGV]
} else {
    &[libc::SIGSEGV, libc::SIGBUS]
};

/// The earlier action for each of the [`SIGNALS`].
static EARLIER: [OnceLock<sigaction>; SIGNALS.len()] = [const { OnceLock::new() }; SIGNALS.len()];

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
static HAS_STEPPED_ASIDE: AtomicBool = AtomicBool::new(false);

/// Installs the handler, once. It could not run on a thread with no signal stack, so a process that has
/// none is left alone.
pub(super) fn watch() {
    if IS_INSTALLED.load(Relaxed)
        || SignalStack::of_thread().is_none()
        || IS_INSTALLED.swap(true, Relaxed)
    {
        return;
    }
    system::stay_loaded();
    for (&signal, earlier) in SIGNALS.iter().zip(&EARLIER) {
        stand_before(signal, earlier.get_or_init(|| action_of(signal)));
    }
}

/// Installs the handler again, if it has stepped aside and nobody else has come since.
#[inline(always)]
pub(super) fn keep_watching() {
    #[cold]
    fn come_back() {
        HAS_STEPPED_ASIDE.store(false, Relaxed);
        for (&signal, earlier) in SIGNALS.iter().zip(&EARLIER) {
            match earlier.get() {
                Some(earlier) if earlier.sa_sigaction == action_of(signal).sa_sigaction => {
                    stand_before(signal, earlier);
                }
                _ => {}
            }
        }
    }
    if HAS_STEPPED_ASIDE.load(Relaxed) {
        come_back();
    }
}

/// The earlier handler runs inside ours, so ours takes its mask and its flags.
fn stand_before(signal: c_int, earlier: &sigaction) {
    let mut ours: sigaction = *earlier;
    ours.sa_sigaction = handler();
    ours.sa_flags = earlier.sa_flags & !SA_RESETHAND | SA_SIGINFO | SA_ONSTACK;
    set_action(signal, &ours);
}

fn handler() -> libc::sighandler_t {
    on_fault as extern "C" fn(c_int, &mut siginfo_t, *mut c_void) as libc::sighandler_t
}

extern "C" fn on_fault(signal: c_int, info: &mut siginfo_t, context: *mut c_void) {
    let index: usize = usize::from(signal != libc::SIGSEGV);
    let Some(earlier) = EARLIER.get(index).and_then(OnceLock::get) else {
        return;
    };
    // Only such a signal has an address, and comes again when the handler returns. Others were sent.
    let is_fault: bool = (1..0x80).contains(&info.si_code);
    let is_function: bool = !matches!(earlier.sa_sigaction, SIG_DFL | SIG_IGN);
    let fits_signal_stack: bool = earlier.sa_flags & SA_ONSTACK != 0;

    // SAFETY: a fault has an address.
    if is_fault && report(unsafe { info.si_addr() }.addr()) {
        // It may be a crash reporter.
        if is_function && fits_signal_stack {
            call(earlier, signal, info, context);
        }
        std::process::abort()
    }
    if !is_function {
        if is_fault || earlier.sa_sigaction == SIG_DFL {
            set_action(signal, earlier);
        }
        if !is_fault && earlier.sa_sigaction == SIG_DFL {
            // SAFETY: it has no preconditions.
            unsafe { libc::raise(signal) };
        }
    } else if is_fault && !fits_signal_stack && was_called_on_signal_stack(signal) {
        // That handler may need more stack than there is here, so the kernel is to call it itself.
        set_action(signal, earlier);
        HAS_STEPPED_ASIDE.store(true, Relaxed);
    } else {
        call(earlier, signal, info, context);
    }
}

/// Whether the kernel did so, and not a later handler, which has chosen its own stack.
fn was_called_on_signal_stack(signal: c_int) -> bool {
    SignalStack::in_use().is_some() && action_of(signal).sa_sigaction == handler()
}

/// Does what the kernel would do for `action`, which has a function.
fn call(action: &sigaction, signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    if action.sa_flags & SA_RESETHAND != 0 {
        // SAFETY: it has no preconditions.
        unsafe { libc::signal(signal, SIG_DFL) };
    }
    type Detailed = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
    type Simple = unsafe extern "C" fn(c_int);
    let function: *const () = ptr::with_exposed_provenance(action.sa_sigaction);
    // SAFETY: the flag tells the function's type, and the arguments are the kernel's.
    unsafe {
        match action.sa_flags & SA_SIGINFO {
            0 => mem::transmute::<*const (), Simple>(function)(signal),
            _ => mem::transmute::<*const (), Detailed>(function)(signal, info, context),
        }
    }
}

/// Whether a fault at `address` is an overflow, which it then reports.
#[inline(never)]
fn report(address: usize) -> bool {
    /// std's takes a lock.
    struct Stderr;

    impl Write for Stderr {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            // SAFETY: it only reads the text.
            unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
            Ok(())
        }
    }

    let Some(overflow) = Overflow::at(address) else {
        return false;
    };
    let _ = writeln!(
        Stderr,
        "\n{overflow}\nfatal runtime error: stack overflow, aborting"
    );
    true
}

fn action_of(signal: c_int) -> sigaction {
    // SAFETY: zero is a valid action, and the call only writes to that.
    unsafe {
        let mut action: sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

fn set_action(signal: c_int, action: &sigaction) {
    // SAFETY: the action is ours, whose code stays loaded, or the one that the process had.
    unsafe { libc::sigaction(signal, action, ptr::null_mut()) };
}
