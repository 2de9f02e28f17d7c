//! Whether this thread may have been interrupted in code that must not be entered again.
//!
//! A signal handler can start anywhere, also while the thread moves a spare segment or holds a lock. A
//! guard that finds the thread busy maps a segment for itself, and touches nothing that is kept.

use core::cell::Cell;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;

std::thread_local! {
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

/// The thread is busy until this is dropped.
pub(super) struct Busy {
    pub was_already: bool,
}

impl Busy {
    #[inline(always)]
    pub fn begin() -> Self {
        let was_already: bool = IS_BUSY.with(|is_busy| is_busy.replace(true));
        compiler_fence(SeqCst);
        Self { was_already }
    }
}

impl Drop for Busy {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        IS_BUSY.with(|is_busy| is_busy.set(self.was_already));
    }
}
