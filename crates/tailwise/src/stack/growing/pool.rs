//! How much of the address space a new segment takes, and the idle ones that all threads share.
//!
//! Where addresses are plentiful, every segment has its full size and stays with its thread. Where they
//! are scarce, a thread keeps only its small first one, and returns the others to the pool.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::processor::ticks;
use super::segment::{self, FIRST_SIZE, Order, Segment};
use super::{MARGIN, MIB, spares, system};
use crate::stack::limit::{self, Bytes, function_name};

/// With fewer addresses than this, they are scarce.
const PLENTY: u64 = 256 << 30;

const MOST_IDLE: usize = 8;

/// What `grow` asks for when its share is spent.
const LEAST_LARGE: usize = 8 * MIB;

/// What deep recursion leaves unmapped, so that its panic can allocate.
const LEFT_FOR_PANIC: usize = 8 * MIB;

/// Measuring the address space takes as long as a thousand switches.
const TICKS_BETWEEN_MEASURES: u64 = 2_000_000;

struct Pool {
    #[expect(clippy::vec_box, reason = "segments come and go in boxes")]
    idle: Vec<Box<Segment>>,
    /// The addresses that are unused or in large segments, and when that was measured.
    available: Option<(usize, u64)>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    idle: Vec::new(),
    available: None,
});

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An idle segment or a new one, if the system gives any.
#[cold]
pub(super) fn take(order: &Order<'_>) -> Option<Box<Segment>> {
    if order.is_large {
        let segment: Option<Box<Segment>> = pool().take_large(order);
        // The pool is unlocked by now, since a thread that holds stderr may be waiting for it.
        match &segment {
            Some(segment) => note_if_far_smaller(segment.size, order),
            None if order.request.drops => note_if_far_smaller(0, order),
            None => {}
        }
        return segment;
    }
    let (reach, margin): (usize, usize) = (order.wanted_reach(), order.wanted_margin());
    if reach.saturating_add(margin) > FIRST_SIZE {
        return pool().take_for_guards(order, reach, margin);
    }
    let map = || Segment::map(FIRST_SIZE, reach, false, false);
    map().or_else(|| {
        pool().unmap_all();
        map()
    })
}

#[cold]
pub(super) fn give_back(segment: Box<Segment>) {
    let idle: &mut Vec<Box<Segment>> = &mut pool().idle;
    // If the heap is spent too, the segment is unmapped.
    if idle.try_reserve(1).is_ok() {
        idle.push(segment);
    }
    if idle.len() > MOST_IDLE {
        idle.remove(0);
    }
}

/// Unmaps some of the idle segments.
pub(super) fn unmap(is_unwanted: impl Fn(&Segment) -> bool) {
    pool().idle.retain(|idle| !is_unwanted(idle));
}

impl Pool {
    /// The segment takes at most a quarter of what is unused.
    fn take_for_guards(
        &mut self,
        order: &Order<'_>,
        reach: usize,
        margin: usize,
    ) -> Option<Box<Segment>> {
        let fits = |idle: &Segment| -> bool {
            !idle.is_large && idle.reach >= order.least_reach && idle.size - idle.reach >= margin
        };
        if let Some(index) = self.idle.iter().rposition(|idle| fits(idle)) {
            return Some(self.idle.remove(index));
        }
        let wanted: usize = reach.saturating_add(margin);
        let mut unused: usize = unused_addresses();
        if unused / 4 < wanted {
            self.unmap_all();
            unused = unused_addresses();
        }
        let size: usize = wanted.min(unused / 4).max(order.least_size());
        let can_panic: bool = !order.request.drops && !limit::is_panicking();
        if can_panic && order.last_reach != 0 && unused.saturating_sub(size) < LEFT_FOR_PANIC {
            return None;
        }
        self.map_at_most(size, order, |size| {
            let margin: usize = if size < wanted { margin.min(size / 4).max(MARGIN) } else { margin };
            let reach: usize = (size - margin).max(order.least_size() - MARGIN);
            Segment::map(size, reach, false, is_scarce(unused))
        })
    }

    /// Large segments together take at most two fifths of what the program does not use, and each
    /// leaves part of that to the next.
    fn take_large(&mut self, order: &Order<'_>) -> Option<Box<Segment>> {
        let available: usize = self.available();
        let large = || (self.idle.iter().enumerate()).filter(|(_, idle)| idle.is_large);
        let idle: usize = large().map(|(_, idle)| idle.size).sum();
        let busy: usize = segment::reserved_ahead() - idle;
        let share: usize = (available / 5 * 2).saturating_sub(busy) / 8 * 5;
        let full: usize = segment::promised().saturating_add(MARGIN);
        let size: usize = full
            .min(share / MIB * MIB)
            .max(LEAST_LARGE)
            .max(order.least_size());

        let enough: usize = if size < full { size / 8 * 7 } else { size };
        let largest: Option<usize> = large()
            .filter(|(_, idle)| idle.size >= enough && idle.reach >= order.least_reach)
            .max_by_key(|(_, idle)| idle.size)
            .map(|(index, _)| index);
        if let Some(index) = largest {
            return Some(self.idle.remove(index));
        }
        self.idle.retain(|idle| !idle.is_large);

        self.map_at_most(size, order, |size| {
            // A nested `grow` finds half of the stack left. Once the note is out, none is wasted.
            let reach: usize = if is_far_smaller(size) {
                size - MARGIN
            } else {
                (size / 2).max(order.least_reach)
            };
            let is_shared: bool = size < full || is_scarce(available) || busy > available / 8;
            Segment::map(size, reach, true, is_shared)
        })
    }

    /// Some limits show only in a refusal. Then it frees what is idle, and asks for less and less.
    fn map_at_most(
        &mut self,
        mut size: usize,
        order: &Order<'_>,
        map: impl Fn(usize) -> Option<Box<Segment>>,
    ) -> Option<Box<Segment>> {
        if let Some(segment) = map(size) {
            return Some(segment);
        }
        self.unmap_all();
        loop {
            match map(size) {
                None if size > order.least_size() => size = (size / 4).max(order.least_size()),
                outcome => return outcome,
            }
        }
    }

    fn unmap_all(&mut self) {
        self.idle.clear();
        spares::unmap(|_| true);
    }

    fn available(&mut self) -> usize {
        let now: u64 = ticks();
        match self.available {
            Some((bytes, then)) if now.wrapping_sub(then) < TICKS_BETWEEN_MEASURES => bytes,
            _ => {
                let bytes: usize = unused_addresses().saturating_add(segment::reserved_ahead());
                self.available = Some((bytes, now));
                bytes
            }
        }
    }
}

/// The large stack that the user expects.
fn expected() -> usize {
    limit::of_thread().min(segment::promised())
}

fn is_far_smaller(size: usize) -> bool {
    size < expected() / 3
}

fn note_if_far_smaller(size: usize, order: &Order<'_>) {
    static HAS_NOTED: AtomicBool = AtomicBool::new(false);
    if is_far_smaller(size) && !HAS_NOTED.swap(true, Relaxed) {
        limit::say(format_args!(
            "note: tailwise could reserve only {} MiB of stack for `{}`, and not {}; let the process \
             map more (`ulimit -v`, `ulimit -d`), or ask for less with `tailwise::set_stack_limit`",
            size / MIB,
            function_name(order.request.closure),
            Bytes(expected())
        ));
    }
}

fn unused_addresses() -> usize {
    system::unused_addresses(segment::reserved_ahead())
}

fn is_scarce(addresses: usize) -> bool {
    (addresses as u64) < PLENTY
}
