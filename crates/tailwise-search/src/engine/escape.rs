//! Runs the target in a coroutine, so that a run that overflows, hangs or aborts can be abandoned.
//!
//! A restart would take ten thousand times as long. What such a run owns is leaked, and a lock stays taken.
//! That can only cost later runs, since every result is confirmed in a new process.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::thread::Builder;
use std::{mem, ptr};

use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::depths;

/// The microseconds between two ticks of the clock.
const TICK: u32 = 500;
pub const SECOND: u32 = 1_000_000 / TICK;
/// The least that a run may take once it has made a new call, which can be the start of filling a cache.
pub const NEW_CODE: u32 = SECOND / 10;
/// A run that is outside the program's own code is waited for so many ticks longer, as it may be in `malloc`.
const PATIENCE: u32 = 20;

/// For libFuzzer and the search, above the target's frames.
const DRIVER_STACK: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escape {
    Overflow,
    Hang,
    /// It hangs in a system call.
    Blocked,
    Allocation,
    Abort,
}

static STACK: OnceLock<Range<usize>> = OnceLock::new();
/// Null unless the target runs.
static EXIT: AtomicPtr<Yielder<(), Escape>> = AtomicPtr::new(ptr::null_mut());
static TICKS: AtomicU32 = AtomicU32::new(0);
/// The tick at which the run has started, and how many it may take.
static STARTED: AtomicU32 = AtomicU32::new(0);
static ALLOWED: AtomicU32 = AtomicU32::new(0);

unsafe extern "C" {
    /// The linker's marks for the program's own code.
    safe static __ehdr_start: u8;
    safe static etext: u8;
}

/// The lower part of a thread's own stack. On any other, a library that asks how much is left would find none.
pub struct Sandbox(Range<usize>);

// SAFETY: both ends are aligned, and the thread's guard page is below. Its own frames stay above.
unsafe impl Stack for Sandbox {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.0.end).unwrap_or(StackPointer::MAX)
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.0.start).unwrap_or(StackPointer::MIN)
    }
}

impl Sandbox {
    /// Calls `work` on a new thread, with the one sandbox. It limits the process to `memory` bytes.
    pub fn with(stack_size: usize, memory: u64, work: impl FnOnce(Self) + Send + 'static) {
        let start = move || {
            let top: usize = ((&raw const stack_size).addr() - DRIVER_STACK) & !0xfff;
            Self::watch(memory);
            work(Self(
                STACK
                    .get_or_init(|| top - (stack_size & !0xfff)..top)
                    .clone(),
            ));
        };
        // The rest is for what lies above the first frame, such as thread-locals.
        let thread = Builder::new()
            .stack_size(stack_size + 2 * DRIVER_STACK)
            .spawn(start);
        // SAFETY: a set is all integers. The clock's signal then goes to the new thread.
        unsafe {
            let mut signals: libc::sigset_t = mem::zeroed();
            libc::sigaddset(&mut signals, libc::SIGALRM);
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals, ptr::null_mut());
        }
        _ = thread.expect("there is memory for a stack").join();
    }

    fn watch(memory: u64) {
        let interval: libc::timeval = libc::timeval {
            tv_sec: 0,
            tv_usec: TICK.into(),
        };
        // SAFETY: zero is a valid action, and the handler has the type that its flag says.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(_, _, _) as usize;
            // A handler that leaves the run never returns, and so would never unblock its signal.
            action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART;
            libc::sigaction(libc::SIGALRM, &action, ptr::null_mut());
            libc::sigaction(libc::SIGABRT, &action, ptr::null_mut());
            libc::setitimer(
                libc::ITIMER_REAL,
                &libc::itimerval {
                    it_interval: interval,
                    it_value: interval,
                },
                ptr::null_mut(),
            );
            libc::setrlimit(
                libc::RLIMIT_DATA,
                &libc::rlimit {
                    rlim_cur: memory,
                    rlim_max: memory,
                },
            );
            libc::setrlimit(libc::RLIMIT_CORE, &mem::zeroed());
        }
    }

    pub fn top(&self) -> usize {
        self.0.end
    }

    /// `work` must not unwind.
    pub fn run<T>(&mut self, allowed_ticks: u32, work: impl FnOnce() -> T) -> Result<T, Escape> {
        STARTED.store(ticks(), Relaxed);
        ALLOWED.store(allowed_ticks, Relaxed);
        let body = |exit: &Yielder<(), Escape>, ()| -> T {
            EXIT.store(ptr::from_ref(exit).cast_mut(), Relaxed);
            let result: T = work();
            EXIT.store(ptr::null_mut(), Relaxed);
            result
        };
        // SAFETY: the coroutine ends within this call, so what it borrows outlives it. An abandoned one
        // leaves its frames without dropping them, which is the price that the header states.
        unsafe {
            let mut coroutine = Coroutine::with_stack_unchecked(self, body);
            match coroutine.resume(()) {
                CoroutineResult::Return(result) => Ok(result),
                CoroutineResult::Yield(escape) => {
                    coroutine.force_reset();
                    Err(escape)
                }
            }
        }
    }
}

pub fn allow_for_new_code() {
    ALLOWED.fetch_max(NEW_CODE, Relaxed);
}

pub fn ticks() -> u32 {
    TICKS.load(Relaxed)
}

/// The addresses of the program's own code, from the one that it was loaded at.
pub fn own_code() -> Range<usize> {
    (&raw const __ehdr_start).addr()..(&raw const etext).addr()
}

/// The most bytes of memory that the process has had.
pub fn peak_memory() -> u64 {
    // SAFETY: zero is a valid record, and the call only writes to that.
    unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_maxrss as u64 * 1024
    }
}

pub fn is_on_stack(address: usize) -> bool {
    STACK.get().is_some_and(|it| it.contains(&address))
}

/// Abandons the run. It returns if its caller is no part of one.
pub fn leave(escape: Escape) {
    if is_on_stack((&raw const escape).addr()) {
        // SAFETY: it is the yielder of the coroutine that this code runs in.
        if let Some(exit) = unsafe { EXIT.swap(ptr::null_mut(), Relaxed).as_ref() } {
            exit.suspend(escape);
        }
    }
}

/// It stands before libc's, since a program often reports bad input so.
#[unsafe(no_mangle)]
extern "C" fn exit(code: c_int) -> ! {
    leave(Escape::Abort);
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(code) }
}

extern "C" fn on_signal(signal: c_int, _: *mut c_void, state: &libc::ucontext_t) {
    if signal == libc::SIGABRT {
        let is_out_of_memory: bool =
            std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
        return leave(if is_out_of_memory {
            Escape::Allocation
        } else {
            Escape::Abort
        });
    }
    #[cfg(target_arch = "x86_64")]
    let address: usize = state.uc_mcontext.gregs[libc::REG_RIP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    let address: usize = state.uc_mcontext.pc as usize;
    let taken: u32 = TICKS
        .fetch_add(1, Relaxed)
        .wrapping_sub(STARTED.load(Relaxed));
    let allowed: u32 = ALLOWED.load(Relaxed);
    if taken < allowed || depths::is_busy() {
        return;
    }
    if own_code().contains(&address) {
        leave(Escape::Hang);
    } else if taken >= allowed + PATIENCE {
        leave(Escape::Blocked);
    }
}
