//! Small stacks, and a log of destructors.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::cell::RefCell;
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::thread;

/// Deep enough to overflow any thread here, and to reach the second segment.
pub const DEPTH: u64 = 200_000;

pub fn on_thread<T: Send>(bytes: usize, job: impl FnOnce() -> T + Send) -> T {
    let builder = thread::Builder::new().stack_size(bytes);
    thread::scope(|scope| builder.spawn_scoped(scope, job).unwrap().join())
        .unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Runs `job` on a thread so small that the outermost guard always switches.
pub fn on_small_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    on_thread(256 << 10, job)
}

/// Runs `job` on a thread on which guarded code starts, and then has to switch.
pub fn on_usual_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    on_thread(2 << 20, job)
}

/// Runs `job` on a thread that plain code does not overflow.
pub fn on_huge_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    on_thread(512 << 20, job)
}

#[tailwise::deep]
pub fn depth(n: u64) -> u64 {
    if n == 0 {
        0
    } else {
        1 + black_box(depth(n - 1))
    }
}

pub fn unguarded_depth(n: u64) -> u64 {
    if n == 0 {
        0
    } else {
        1 + black_box(unguarded_depth(n - 1))
    }
}

pub fn panic_message<T>(job: impl FnOnce() -> T) -> String {
    let payload = panic::catch_unwind(AssertUnwindSafe(job))
        .err()
        .expect("a panic");
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast::<&str>().unwrap().to_string(),
    }
}

thread_local! {
    static LOG: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// Logs its number when it is dropped.
#[derive(Debug)]
pub struct Noisy(pub u64);

impl Drop for Noisy {
    fn drop(&mut self) {
        LOG.with_borrow_mut(|log| log.push(self.0));
    }
}

/// The numbers dropped during `job`, which may panic.
pub fn drops<T>(job: impl FnOnce() -> T) -> Vec<u64> {
    LOG.take();
    let _ = panic::catch_unwind(AssertUnwindSafe(job));
    LOG.take()
}
