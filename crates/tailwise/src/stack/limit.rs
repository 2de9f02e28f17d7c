//! How much recursion may take: on one thread, and on all threads together.

use core::fmt::{self, Arguments, Display, Formatter};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use super::backend;

const MIB: usize = 1 << 20;

pub(super) const DEFAULT_LIMIT: usize = 1 << 30;

/// How many times larger a guard may make a frame. A debug build copies the arguments up to five times
/// for `#[deep]`, and eight for `#[grow]`.
const FRAME_GROWTH: usize = 16;

/// How far past a limit code may go during a panic, where a second panic would abort.
const PANIC_ALLOWANCE: usize = 32 * MIB;

static LIMIT: AtomicUsize = AtomicUsize::new(DEFAULT_LIMIT);
static IS_SET: AtomicBool = AtomicBool::new(false);

/// Sets how many bytes of stack guarded recursion may use on each thread.
///
/// Until it is called, a thread stops at 1 GiB, and all threads together stop at half of the memory
/// that the process may use: the machine's, or the container's. Both give way, as far as memory allows,
/// to a thread that has used less than 16 times its own stack, so that it goes at least as deep as plain
/// code would. The call replaces all of this.
///
/// Past the limit, the next guarded call panics with the function's name. The panic can be caught,
/// and the thread works afterwards. A guarded `Drop::drop` is exempt. Code that runs during a panic
/// may go 32 MiB further, and then the process aborts.
///
/// The setting is for the whole process. A thread may first use up its own stack, to at most 7 MiB.
/// Where [`GROWS`](crate::GROWS) is false, guards ignore it. On every target it also bounds the frames
/// that [`#[cps]`](macro@crate::cps) keeps on the heap.
///
/// ```
/// #[tailwise::deep]
/// fn runaway(n: u64) -> u64 {
///     std::hint::black_box(runaway(n + 1))
/// }
///
/// tailwise::set_stack_limit(16 << 20);
/// assert!(std::panic::catch_unwind(|| runaway(0)).is_err());
/// ```
pub fn set_stack_limit(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
    IS_SET.store(true, Relaxed);
}

/// The limit of a thread whose own stack does not raise it.
#[inline]
pub(super) fn as_set() -> usize {
    LIMIT.load(Relaxed)
}

/// The limit of this thread.
pub(super) fn of_thread() -> usize {
    match IS_SET.load(Relaxed) {
        true => as_set(),
        false => DEFAULT_LIMIT.max(as_deep_as_plain()),
    }
}

/// The bytes that guarded code may need, to go as deep as plain code does on this thread.
fn as_deep_as_plain() -> usize {
    (backend::thread_size().saturating_mul(FRAME_GROWTH)) / MIB * MIB
}

/// How many more bytes a thread may take that has `used` some, or a [`stop`] if fewer than `needed`.
#[inline]
pub(crate) fn left(used: usize, needed: usize, function: &str) -> usize {
    match as_set().saturating_sub(used) {
        left if left >= needed => left,
        _ => left_near_limit(used, needed, function),
    }
}

#[cold]
fn left_near_limit(used: usize, needed: usize, function: &str) -> usize {
    let limit: usize = of_thread();
    if limit.saturating_sub(used) >= needed {
        return limit - used;
    }
    let left: usize = limit.saturating_add(PANIC_ALLOWANCE).saturating_sub(used);
    if !is_panicking() || left < needed {
        past_limit(function, limit, "")
    }
    left
}

fn past_limit(function: &str, limit: usize, which: &str) -> ! {
    stop(format_args!(
        "recursion in `{}` passed the stack limit of {}{which}; if it is meant to go this deep, \
         raise the limit with `tailwise::set_stack_limit`",
        function_name(function),
        Bytes(limit)
    ))
}

/// Panics, or during a panic aborts. std would abort there too, but can lose the message.
#[cold]
pub(crate) fn stop(message: Arguments<'_>) -> ! {
    #[cfg(feature = "std")]
    if is_panicking() {
        abort(format_args!("\naborting during a panic: {message}"))
    }
    panic!("{message}")
}

#[cfg(feature = "std")]
pub(super) fn abort(message: Arguments<'_>) -> ! {
    say(message);
    std::process::abort()
}

/// Writes a line to stderr, past a test harness's capture, and cannot panic.
#[cfg(feature = "std")]
pub(super) fn say(message: Arguments<'_>) {
    use std::io::Write;

    let _ = writeln!(std::io::stderr(), "{message}");
}

pub(super) fn is_panicking() -> bool {
    #[cfg(feature = "std")]
    return std::thread::panicking();
    #[cfg(not(feature = "std"))]
    false
}

/// The function around a closure, from the name of the closure's type.
pub(super) fn function_name(closure: &str) -> &str {
    // `#[grow]` nests a function, in which the closure is written.
    let closure: &str = closure
        .split_once("::tailwise_grow<")
        .map_or(closure, |(outer, _)| outer);
    let closure: &str = closure.trim_end_matches("::{{closure}}");
    closure
        .trim_end_matches("::tailwise_grow")
        .trim_end_matches("::{{closure}}")
}

pub(super) struct Bytes(pub usize);

impl Display for Bytes {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ MIB.. if bytes % MIB == 0 => write!(out, "{} MiB", bytes / MIB),
            bytes => write!(out, "{bytes} bytes"),
        }
    }
}

#[cfg(feature = "std")]
pub(crate) use counted::*;

#[cfg(feature = "std")]
mod counted {
    use core::cell::Cell;

    use super::*;
    use crate::stack::memory;

    /// The bytes of all claims.
    static CLAIMED: AtomicUsize = AtomicUsize::new(0);

    /// Asking the system how much memory there is opens files, so it waits for a claim of this size.
    const LEAST_TO_ASK: usize = MIB / 4;

    /// Bytes that count towards the limit of all threads, until this is dropped.
    pub(crate) struct Claim(usize);

    impl Claim {
        pub const NOTHING: Self = Self(0);

        /// Claims `bytes` for a thread that has then `used` so many, or makes a [`stop`].
        pub fn new(bytes: usize, used: usize, function: &str) -> Self {
            let total: usize = CLAIMED.fetch_add(bytes, Relaxed).saturating_add(bytes);
            let claim: Self = Self(bytes);
            if IS_SET.load(Relaxed) || bytes < LEAST_TO_ASK && !memory::is_known() {
                return claim;
            }
            let quarter: usize = memory::usable() / 4;
            if total <= 2 * quarter / MIB * MIB || used <= backend::thread_size() {
                return claim;
            }
            let (quarters, which): (usize, &str) = match used <= as_deep_as_plain() {
                true => (
                    3,
                    " for all threads, which is three quarters of the process's memory",
                ),
                false => (2, " for all threads, which is half of the process's memory"),
            };
            let limit: usize = quarters * quarter / MIB * MIB;
            if total <= limit || is_panicking() && total - limit <= PANIC_ALLOWANCE.min(limit / 4) {
                return claim;
            }
            drop(claim);
            past_limit(function, limit, which)
        }
    }

    impl Drop for Claim {
        #[inline]
        fn drop(&mut self) {
            if self.0 != 0 {
                CLAIMED.fetch_sub(self.0, Relaxed);
            }
        }
    }

    std::thread_local! {
        static FRAMES: Cell<usize> = const { Cell::new(0) };
    }

    /// The least chunk for which threads touch their shared count.
    const LEAST_CLAIMED_CHUNK: usize = 8 << 10;

    /// Counts a chunk of `#[cps]` frames towards both limits, until this is dropped.
    pub(crate) struct FrameClaim {
        bytes: usize,
        _shared: Claim,
    }

    impl FrameClaim {
        pub fn new(bytes: usize, function: &str) -> Self {
            let used: usize = FRAMES.get().saturating_add(bytes);
            let _shared: Claim = match bytes {
                LEAST_CLAIMED_CHUNK.. => Claim::new(bytes, used, function),
                _ => Claim::NOTHING,
            };
            FRAMES.set(used);
            Self { bytes, _shared }
        }

        /// The bytes of frames in all the runs that are active on this thread.
        pub fn on_thread() -> usize {
            FRAMES.get()
        }
    }

    impl Drop for FrameClaim {
        fn drop(&mut self) {
            FRAMES.set(FRAMES.get().saturating_sub(self.bytes));
        }
    }
}

/// Without `std` there is nowhere to count, so each run has the limit to itself.
#[cfg(not(feature = "std"))]
pub(crate) struct FrameClaim;

#[cfg(not(feature = "std"))]
impl FrameClaim {
    pub fn new(_bytes: usize, _function: &str) -> Self {
        Self
    }

    pub fn on_thread() -> usize {
        0
    }
}
