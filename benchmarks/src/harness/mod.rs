//! Times rivals on one job, checks their answers, and judges the targets.
//!
//! ```ignore
//! fn fib() -> Report {
//!     Race::new(832_040)
//!         .entrant("plain", || plain(black_box(30)))
//!         .entrant("deep", || deep(black_box(30)))
//!         .run()
//!         .at_most("deep", 1.3, "plain")
//! }
//! ```

mod race;
mod report;

use std::thread;

pub use race::{ROUNDS, Race};
pub use report::Report;

/// Whether this is an unoptimised build, in which workloads may want smaller inputs.
pub const DEBUG: bool = cfg!(debug_assertions);

/// A named measurement. Its input is built only if it is chosen.
pub struct Workload {
    pub name: &'static str,
    pub measure: fn() -> Report,
}

impl Workload {
    /// `name` starts with the area, as in `deep/fib(30)`, so that a filter can choose the area.
    pub fn new(name: &'static str, measure: fn() -> Report) -> Self {
        Self { name, measure }
    }
}

/// Runs `job` on a new thread with a stack of `bytes`, so that it pays for the pages it touches.
pub fn on_thread<T: Send>(bytes: usize, job: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        thread::Builder::new()
            .stack_size(bytes)
            .spawn_scoped(scope, job)
            .expect("the system gives a thread")
            .join()
            .expect("the job does not panic")
    })
}
