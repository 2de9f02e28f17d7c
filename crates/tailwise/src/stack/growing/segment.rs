//! A stack to switch to, and the sizes that are asked for.

use alloc::boxed::Box;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use corosensei::stack::Stack;

use super::position::Position;
use super::processor::ticks;
use super::system::Mapping;
use super::{KIB, MARGIN, MIB, trampoline};
use crate::stack::limit::{self, DEFAULT_LIMIT};
use crate::stack::switch::{Request, Work};

/// With its margin and its guard page, a thread's first segment takes less than 2 MiB.
const FIRST_REACH: usize = 768 * KIB;
pub(super) const FIRST_SIZE: usize = FIRST_REACH + MARGIN;

const LONGEST_REACH: usize = 256 * MIB;
const WIDEST_MARGIN: usize = 256 * MIB;

/// Emulators keep a record of every page that is mapped, and run out of memory on far more.
const LARGEST: usize = DEFAULT_LIMIT.saturating_mul(64);

/// A segment that was used deeper than this is unmapped, not kept.
pub(super) const KEPT_DEPTH: usize = 4 * MIB;

/// Asking the system how deep a segment was used takes longer than many switches, so it waits for
/// this many ticks. That is too short a time to touch more than a few MiB of new pages.
const TICKS_BETWEEN_CHECKS: u64 = 500_000;

/// Bytes in all large segments of the process.
static RESERVED: AtomicUsize = AtomicUsize::new(0);

pub(super) fn reserved_ahead() -> usize {
    RESERVED.load(Relaxed)
}

/// The stack that `grow` promises. A low limit does not shrink it, since code without guards cannot
/// panic at the limit.
#[inline]
pub(super) fn promised() -> usize {
    limit::of_thread().clamp(DEFAULT_LIMIT, LARGEST)
}

/// The segment that a call needs.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub request: &'a Request,
    pub is_large: bool,
    pub least_reach: usize,
    /// The reach of the segment that has run out, or zero.
    pub last_reach: usize,
}

impl Order<'_> {
    pub fn least_size(&self) -> usize {
        self.least_reach.max(FIRST_REACH).saturating_add(MARGIN)
    }

    /// Each segment for guards reaches about four times as far as the last.
    pub fn wanted_reach(&self) -> usize {
        let usual: usize = match self.last_reach {
            0 => FIRST_REACH,
            last => (4 * last.min(LONGEST_REACH) + 4 * MIB).min(LONGEST_REACH),
        };
        usual.max(self.least_reach)
    }

    /// A thread that was given a huge stack may rely on it, so its segments leave as much.
    pub fn wanted_margin(&self) -> usize {
        Position::of_thread().margin().clamp(MARGIN, WIDEST_MARGIN)
    }
}

/// It is passed around in a box, since copying it in and out of the spares slowed every switch.
pub(super) struct Segment {
    stack: Mapping,
    pub size: usize,
    /// How far below the top its rooms may go.
    pub reach: usize,
    pub is_large: bool,
    /// Whether addresses are scarce, so that no thread may keep it to itself.
    pub is_shared: bool,
    checked_at: u64,
}

impl Segment {
    pub fn map(size: usize, reach: usize, is_large: bool, is_shared: bool) -> Option<Box<Self>> {
        let stack: Mapping = Mapping::new(size, size > FIRST_SIZE)?;
        if !is_large && reach > 4 * KEPT_DEPTH {
            // Only a run that is deep already comes to a segment of this size.
            stack.prefer_huge_pages_below(0);
        } else if size > KEPT_DEPTH {
            stack.prefer_huge_pages_below(KEPT_DEPTH);
        }
        if is_large {
            RESERVED.fetch_add(size, Relaxed);
        }
        Some(Box::new(Self {
            stack,
            size,
            reach,
            is_large,
            is_shared,
            checked_at: ticks(),
        }))
    }

    #[inline]
    pub fn top(&self) -> usize {
        self.stack.base().get()
    }

    /// Runs `work` on this segment. If it unwinds, that goes on in the caller.
    #[inline]
    pub fn run(&mut self, work: &mut dyn Work) {
        trampoline::run_on(&mut self.stack, work);
    }

    /// Whether it holds too much memory to be kept.
    #[inline(always)]
    pub fn was_used_deeply(&mut self) -> bool {
        if self.size <= KEPT_DEPTH {
            return false;
        }
        let now: u64 = ticks();
        if now.wrapping_sub(self.checked_at) <= TICKS_BETWEEN_CHECKS {
            return false;
        }
        self.checked_at = now;
        self.stack.was_used_below(KEPT_DEPTH)
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        if self.is_large {
            RESERVED.fetch_sub(self.size, Relaxed);
        }
    }
}
