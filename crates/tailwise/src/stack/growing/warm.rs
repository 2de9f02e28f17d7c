//! The segments of a deep run that is being repeated, which keep their memory for a moment.
//!
//! New pages cost more than the run that fills them. So when a thread goes deep again within [`PAUSE`],
//! its segments wait here afterwards. A thread that has gone idle runs no code, so a helper thread unmaps
//! them, and ends when none is left. There is no lock, which a `fork` could copy while that one holds it.

use core::cell::Cell;
use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicPtr, AtomicU32};
use core::time::Duration;
use std::time::Instant;
use std::{process, thread};

use super::segment::{Header, Segment};
use super::system;
use crate::stack::{limit, memory};

/// The longest time between two deep runs of a series.
const PAUSE: Duration = Duration::from_millis(100);

const MOST_KEPT: usize = 16;

/// All kept segments together hold at most this part of the process's memory.
const PART_OF_MEMORY: usize = 4;

static KEPT: [AtomicPtr<Header>; MOST_KEPT] =
    [const { AtomicPtr::new(ptr::null_mut()) }; MOST_KEPT];

/// The process in which the helper runs, or zero. The child of a `fork` has to start its own.
static HELPED: AtomicU32 = AtomicU32::new(0);

std::thread_local! {
    /// Until when a deep run on this thread continues a series.
    static SERIES_ENDS: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Whether this thread has just come back from a deep run.
pub(super) fn is_in_series() -> bool {
    SERIES_ENDS.get().is_some_and(|end| Instant::now() < end)
}

/// Notes that a deep run has left `segment`, and says until when to keep that, if at all.
pub(super) fn after_deep_run(segment: &mut Segment) -> Option<Instant> {
    let end: Instant = Instant::now() + PAUSE;
    SERIES_ENDS.set(Some(end));
    let is_kept: bool = segment.is_of_series
        && !segment.is_shared
        && !limit::is_panicking()
        && segment.reset(memory::usable() / PART_OF_MEMORY / MOST_KEPT);
    is_kept.then_some(end)
}

/// Keeps the segment until its [`kept_until`](Header::kept_until), or unmaps it.
#[cold]
pub(super) fn keep(segment: Segment) {
    if !put(segment) {
        return;
    }
    let process: u32 = process::id();
    if HELPED.swap(process, SeqCst) != process && !system::start_helper() {
        HELPED.store(0, SeqCst);
        unmap_all();
    }
}

/// A kept segment of that kind and size.
pub(super) fn take(is_large: bool, size: usize) -> Option<Segment> {
    for segment in drain() {
        if segment.is_large == is_large && segment.size == size {
            return Some(segment);
        }
        keep(segment);
    }
    None
}

pub(super) fn unmap_all() {
    drain().for_each(drop);
}

/// All that the helper thread does.
pub(super) fn unmap_when_due() {
    loop {
        thread::sleep(PAUSE / 2);
        for segment in drain() {
            put(segment);
        }
        if is_empty() {
            HELPED.store(0, SeqCst);
            // A segment that came just now has found the helper running.
            if is_empty() || HELPED.swap(process::id(), SeqCst) != 0 {
                return;
            }
        }
    }
}

/// Whether the segment has got a place. It is unmapped if there is none, or if it is due.
fn put(segment: Segment) -> bool {
    if segment.kept_until.is_none_or(|end| end <= Instant::now()) {
        return false;
    }
    let header: *mut Header = segment.into_raw();
    let fill =
        |place: &AtomicPtr<Header>| place.compare_exchange(ptr::null_mut(), header, SeqCst, SeqCst);
    let is_placed: bool = KEPT.iter().any(|place| fill(place).is_ok());
    if !is_placed {
        // SAFETY: no place has taken it.
        drop(unsafe { Segment::from_raw(header) });
    }
    is_placed
}

/// Takes the segments out, one at a time.
fn drain() -> impl Iterator<Item = Segment> {
    let filled = KEPT.iter().filter(|place| !place.load(SeqCst).is_null());
    // SAFETY: a place owns its segment, and only one swap gets that.
    filled.filter_map(|place| unsafe { Segment::from_raw(place.swap(ptr::null_mut(), SeqCst)) })
}

fn is_empty() -> bool {
    KEPT.iter().all(|place| place.load(SeqCst).is_null())
}
