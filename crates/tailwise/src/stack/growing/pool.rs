//! How much of the address space a new segment takes, and the idle ones that all threads share.
//!
//! Where addresses are plentiful, every segment has its full size and stays with its thread. Where they
//! are scarce, a thread keeps only its small first one, and returns the others to the pool.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use super::position::Position;
use super::processor::ticks;
use super::stack_pointer;
use super::segment::{self, FIRST_SIZE, Order, Segment};
use super::{MARGIN, MIB, spares, system, warm};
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
    /// The latest first.
    idle: [Option<Segment>; MOST_IDLE],
    /// The addresses that are unused or in large segments, and when that was measured.
    available: Option<(usize, u64)>,
}

/// On Apple's systems, a `Mutex` allocates.
static POOL: RwLock<Pool> = RwLock::new(Pool {
    idle: [const { None }; MOST_IDLE],
    available: None,
});

fn pool() -> RwLockWriteGuard<'static, Pool> {
    POOL.write().unwrap_or_else(PoisonError::into_inner)
}

/// An idle segment or a new one, if the system gives any.
#[cold]
pub(super) fn take(order: &Order<'_>) -> Option<Segment> {
    system::watch();
    if order.is_large {
        let segment: Option<Segment> = pool().take_large(order);
        let size: usize = segment.as_ref().map_or(0, |segment| segment.size);
        // The pool is unlocked by now, since a thread that holds stderr may be waiting for it.
        note_if_far_smaller(
            size.max(Position::current().left_on_thread(stack_pointer())),
            order,
        );
        return segment;
    }
    if order.wanted_size() > FIRST_SIZE {
        return pool().take_for_guards(order);
    }
    map_alone(order).or_else(|| {
        pool().unmap_all();
        map_alone(order)
    })
}

/// A new segment, with no look at the pool or the address space. A signal handler may call it.
#[cold]
pub(super) fn map_alone(order: &Order<'_>) -> Option<Segment> {
    let wanted: usize = order.wanted_size().max(order.least_size());
    map_at_most(wanted, order, |size| {
        let reach: usize = order.wanted_reach().min(size - MARGIN);
        Segment::map(size, reach, order.is_large, false)
    })
}

/// Some limits show only in a refusal, so it asks for less and less.
fn map_at_most(
    mut size: usize,
    order: &Order<'_>,
    map: impl Fn(usize) -> Option<Segment>,
) -> Option<Segment> {
    loop {
        match map(size) {
            None if size > order.least_size() => size = (size / 4).max(order.least_size()),
            outcome => return outcome,
        }
    }
}

#[cold]
pub(super) fn give_back(segment: Segment) {
    let idle: &mut [Option<Segment>] = &mut pool().idle;
    let gap: usize = idle
        .iter()
        .position(Option::is_none)
        .unwrap_or(MOST_IDLE - 1);
    idle[..=gap].rotate_right(1);
    idle[0] = Some(segment);
}

/// Unmaps some of the idle segments.
pub(super) fn unmap(is_unwanted: impl Fn(&Segment) -> bool) {
    pool().unmap(is_unwanted);
}

impl Pool {
    /// The segment takes at most a quarter of what is unused.
    fn take_for_guards(&mut self, order: &Order<'_>) -> Option<Segment> {
        // Where addresses are scarce, the margin is only that of the thread's own stack.
        let least_margin: usize = Position::of_thread()
            .margin()
            .clamp(MARGIN, order.wanted_margin());
        let is_own: bool = order.wanted_reach().saturating_add(least_margin) <= FIRST_SIZE;
        let fits = |idle: &mut Segment| -> bool {
            !is_own
                && !idle.is_large
                && idle.reach >= order.least_reach
                && idle.size - idle.reach >= least_margin
        };
        if let Some(idle) = self.idle.iter_mut().find_map(|place| place.take_if(fits)) {
            return Some(idle);
        }
        let mut unused: usize = unused_addresses();
        let margin: usize = if is_scarce(unused) {
            least_margin
        } else {
            order.wanted_margin()
        };
        let wanted: usize = order.wanted_reach().saturating_add(margin);
        if unused / 4 < wanted {
            self.unmap_all();
            unused = unused_addresses();
        }
        let size: usize = wanted.min(unused / 4).max(order.least_size());
        let can_panic: bool = !order.request.drops && !limit::is_panicking();
        if can_panic && order.last_reach != 0 && unused.saturating_sub(size) < LEFT_FOR_PANIC {
            return None;
        }
        self.map(size, order, |size| {
            let margin: usize = if size < wanted {
                margin.min(size / 4).max(MARGIN)
            } else {
                margin
            };
            let reach: usize = (size - margin).max(order.least_size() - MARGIN);
            Segment::map(size, reach, false, is_scarce(unused) && !is_own)
        })
    }

    /// Large segments together take at most two fifths of what the program does not use, and each
    /// leaves part of that to the next.
    fn take_large(&mut self, order: &Order<'_>) -> Option<Segment> {
        let available: usize = self.available();
        let large = || self.idle.iter().flatten().filter(|idle| idle.is_large);
        let idle: usize = large().map(|idle| idle.size).sum();
        let busy: usize = segment::reserved_ahead() - idle;
        let share: usize = (available / 5 * 2).saturating_sub(busy) / 8 * 5;
        let full: usize = order.wanted_size();
        let size: usize = full
            .min(share / MIB * MIB)
            .max(LEAST_LARGE)
            .max(order.least_size());

        let enough: usize = if size < full { size / 8 * 7 } else { size };
        let largest: Option<usize> = large()
            .filter(|idle| idle.size >= enough && idle.reach >= order.least_reach)
            .max_by_key(|idle| idle.size)
            .map(Segment::top);
        let is_largest = |idle: &mut Segment| -> bool { Some(idle.top()) == largest };
        if let Some(idle) = self
            .idle
            .iter_mut()
            .find_map(|place| place.take_if(is_largest))
        {
            return Some(idle);
        }
        self.unmap(|idle| idle.is_large);

        self.map(size, order, |size| {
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

    /// After a refusal, it frees what is idle before it asks for less.
    fn map(
        &mut self,
        size: usize,
        order: &Order<'_>,
        map: impl Fn(usize) -> Option<Segment>,
    ) -> Option<Segment> {
        map(size).or_else(|| {
            self.unmap_all();
            map_at_most(size, order, map)
        })
    }

    fn unmap(&mut self, is_unwanted: impl Fn(&Segment) -> bool) {
        for place in &mut self.idle {
            place.take_if(|idle| is_unwanted(idle));
        }
    }

    fn unmap_all(&mut self) {
        self.unmap(|_| true);
        spares::remove(|_| true, drop);
        warm::unmap_all();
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
