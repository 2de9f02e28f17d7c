//! Large reservations to use as stacks, and each thread's spare ones.

use alloc::boxed::Box;
use core::cell::Cell;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering};

use corosensei::stack::Stack;

use super::processor::ticks;
use super::system::{self, Mapping};
use super::{MARGIN, MIB};
use crate::stack::DEFAULT_LIMIT;
use crate::stack::switch::Work;

/// A segment that was used deeper than this is unmapped, not kept.
const KEPT_DEPTH: usize = 4 * MIB;

/// Asking the system how deep a segment was used takes longer than many switches, so it waits for
/// this many ticks. That is too short a time to touch more than a few MiB of new pages.
const TICKS_BETWEEN_CHECKS: u64 = 500_000;

const SMALLEST: usize = 2 * KEPT_DEPTH;

/// Emulators keep a record of every page that is mapped, and run out of memory on far more.
const LARGEST: usize = DEFAULT_LIMIT.saturating_mul(64);

/// Bytes in all segments of the process.
static RESERVED: AtomicUsize = AtomicUsize::new(0);

std::thread_local! {
    /// One for each of the two boundaries that a loop may sit on, the next to be used first.
    static SPARES: [Cell<Option<Box<Segment>>>; 2] = const { [Cell::new(None), Cell::new(None)] };
}

/// A stack to switch to.
///
/// It is passed around in a box, since copying it in and out of the spares slowed every switch.
pub(super) struct Segment {
    stack: Mapping,
    /// The stack limit that it was sized for.
    limit: usize,
    checked_at: u64,
}

impl Segment {
    /// A spare segment or a new one, if the system gives any.
    #[inline]
    pub fn take(limit: usize) -> Option<Box<Self>> {
        // A low limit must not shrink the stack of code without guards, which cannot panic at it.
        let limit: usize = limit.max(DEFAULT_LIMIT);
        // The spares are gone once the thread's destructors have begun.
        let spare = SPARES.try_with(|[next, other]| next.take().or_else(|| other.take()));
        match spare {
            Ok(Some(spare)) if spare.limit >= limit => Some(spare),
            _ => Self::reserve(limit),
        }
    }

    /// Makes sure that the next [`take`](Self::take) maps nothing.
    #[cold]
    pub fn keep_spare(limit: usize) {
        if let Some(spare) = Self::take(limit) {
            spare.give_back();
        }
    }

    #[cold]
    fn reserve(limit: usize) -> Option<Box<Self>> {
        // Where addresses are scarce, each segment takes half of what is left of their half, so
        // that the heap and other threads are not starved.
        let left: usize =
            (system::address_space() / 2).saturating_sub(RESERVED.load(Ordering::Relaxed));
        let mut size: usize = limit
            .saturating_add(MARGIN)
            .min(left / 2)
            .clamp(SMALLEST, LARGEST);
        let stack: Mapping = loop {
            match Mapping::new(size) {
                Some(stack) => break stack,
                None if size > SMALLEST => size = (size / 2).max(SMALLEST),
                None => return None,
            }
        };
        stack.prefer_huge_pages_below(KEPT_DEPTH);
        let segment: Self = Self {
            stack,
            limit,
            checked_at: ticks(),
        };
        RESERVED.fetch_add(segment.addresses().len(), Ordering::Relaxed);
        Some(Box::new(segment))
    }

    #[inline]
    pub fn addresses(&self) -> Range<usize> {
        self.stack.limit().get()..self.stack.base().get()
    }

    /// Runs `work` on this segment. A panic goes on in the caller.
    #[inline]
    pub fn run(&mut self, work: &mut dyn Work) {
        corosensei::on_stack(&mut self.stack, || work.perform());
    }

    /// Keeps the segment for the next switch, unless it holds much memory.
    #[inline]
    pub fn give_back(mut self: Box<Self>) {
        let now: u64 = ticks();
        if now.wrapping_sub(self.checked_at) > TICKS_BETWEEN_CHECKS {
            if self.stack.was_used_below(KEPT_DEPTH) {
                return;
            }
            self.checked_at = now;
        }
        // If the spares are gone, dropping the closure unmaps the segment.
        let _ = SPARES.try_with(move |[next, other]| {
            if let Some(earlier) = next.replace(Some(self)) {
                other.set(Some(earlier));
            }
        });
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        RESERVED.fetch_sub(self.addresses().len(), Ordering::Relaxed);
    }
}
