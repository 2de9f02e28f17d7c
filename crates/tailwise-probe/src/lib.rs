//! What a scratch program links to, to be measured. It is compiled on the user's machine.
//!
//! The expression runs on a thread of its own. The main thread waits until that ends, passes a limit
//! or runs out of time, and then writes what was measured so far as one JSON object.
#![deny(unsafe_code)]
#![allow(
    missing_docs,
    reason = "only the code that tailwise-inspect writes uses this crate"
)]

mod allocator;
mod meter;
mod recorder;
mod show;

use std::hint::black_box;
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, panic, process, thread};

pub use meter::{Level, finish, label, level, mark, start};
pub use recorder::{Call, enter, leaf, leave, once, site, then};
pub use show::{Show, Shown, WithDebug, WithoutDebug};

/// Stack beyond the limit, for the frame that crosses it and for code that has no probes.
const SPARE_STACK: usize = 256 << 20;

/// The expression. A trait, so that the crate's root can reach it in a private module.
pub trait Program {
    fn run();
}

struct Settings {
    n: usize,
    most_calls: usize,
    most_stack: usize,
    most_memory: usize,
    timeout: Duration,
    /// How many calls to keep in detail, at the start and at the end of the run.
    keep: usize,
    /// How many calls an earlier run has made.
    expected_calls: usize,
    /// Whether to repeat the expression, for its best time.
    is_timed: bool,
}

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let number = |name: &str| -> usize {
        let text: String = env::var(format!("TAILWISE_PROBE_{name}")).expect("a setting");
        text.parse().unwrap_or(usize::MAX)
    };
    Settings {
        n: number("N"),
        most_calls: number("CALLS"),
        most_stack: number("STACK"),
        most_memory: number("MEMORY"),
        timeout: Duration::from_millis(number("MILLISECONDS") as u64),
        keep: number("KEEP"),
        expected_calls: number("EXPECTED"),
        is_timed: number("TIMED") != 0,
    }
});

static END: Mutex<Option<&'static str>> = Mutex::new(None);
static ENDED: Condvar = Condvar::new();
/// The expression's value, or the message of the latest panic.
static OUTPUT: Mutex<String> = Mutex::new(String::new());

/// The scratch program's `main`.
pub fn main<P: Program>() {
    allocator::INSIDE_PROBE.set(true);
    allocator::watch((!SETTINGS.is_timed).then_some(SETTINGS.most_memory));
    panic::set_hook(Box::new(|panic| {
        let message: &str = panic.payload_as_str().unwrap_or("a value that is no text");
        let place: String = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        allocator::unwatched(|| *lock(&OUTPUT) = format!("at {place}: {message}"));
        recorder::note_panic();
    }));
    let work = || match panic::catch_unwind(evaluate::<P>) {
        Ok(()) => stop("returned"),
        Err(_) => stop("panicked"),
    };
    thread::Builder::new()
        .stack_size(SETTINGS.most_stack.saturating_add(SPARE_STACK))
        .spawn::<_, ()>(work)
        .expect("the system refused a stack of this size");

    let waited = ENDED.wait_timeout_while(lock(&END), SETTINGS.timeout, |end| end.is_none());
    let end: Option<&str> = *waited.unwrap_or_else(PoisonError::into_inner).0;
    let report: String = format!(
        r#"{{"end":"{}","output":{},{},"recording":{}}}"#,
        end.unwrap_or("timed_out"),
        show::quoted(&lock(&OUTPUT)),
        meter::report(),
        recorder::report(),
    );
    let path: std::ffi::OsString = env::var_os("TAILWISE_PROBE_REPORT").expect("a setting");
    fs::write(path, report).expect("the report can be written");
    process::exit(0)
}

fn evaluate<P: Program>() {
    // A few runs even of a slow expression, since any one may be disturbed.
    let enough = |runs: u32| Duration::from_millis(if runs < 3 { 300 } else { 20 });
    meter::calibrate();
    let began: Instant = Instant::now();
    for runs in 1.. {
        P::run();
        if began.elapsed() > enough(runs) {
            break;
        }
    }
}

/// The value of `n`. The argument is a literal, so that `n` is an integer of any type, as that is.
pub fn size<T: TryFrom<usize>>(_: T) -> T {
    black_box(T::try_from(SETTINGS.n).unwrap_or_else(|_| stop("too_large")))
}

/// Takes the expression's value. A run that is not repeated ends here, before anything is dropped.
pub fn result(value: Shown<'_>) {
    if !SETTINGS.is_timed {
        allocator::unwatched(|| {
            let text: String = show::text(value);
            *lock(&OUTPUT) = text;
        });
        stop("returned")
    }
}

/// Ends the run. It allocates nothing, since the allocator calls it.
fn stop(end: &'static str) -> ! {
    lock(&END).get_or_insert(end);
    ENDED.notify_one();
    loop {
        thread::sleep(Duration::MAX);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
