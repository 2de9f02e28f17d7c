//! A stack to switch to, and the sizes that are asked for.

use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut};
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use corosensei::stack::Stack;

use super::position::known_thread_size;
use super::processor::ticks;
use super::system::Mapping;
use super::{KIB, MARGIN, MIB, trampoline, tripwire};
use crate::stack::limit::{self, DEFAULT_LIMIT};
use crate::stack::switch::{Request, Work};

/// With its margin and its guard page, a small thread's first segment takes less than 2 MiB.
pub(super) const FIRST_REACH: usize = 768 * KIB;
pub(super) const FIRST_SIZE: usize = FIRST_REACH + MARGIN;

const LONGEST_REACH: usize = 256 * MIB;

/// Emulators keep a record of every page that is mapped, and run out of memory on far more.
const LARGEST: usize = DEFAULT_LIMIT.saturating_mul(64);

/// A segment that was used deeper than this is not kept as a spare.
pub(super) const KEPT_DEPTH: usize = 4 * MIB;

/// A look at the tripwire takes longer than many switches, so it waits for this many ticks. That is too
/// short a time to touch more than a few MiB of new pages.
const TICKS_BETWEEN_CHECKS: u64 = 500_000;

/// What a [`Mapping`] leaves above its base, for the [`Header`].
pub(super) const HEADER_SIZE: usize = 128;
const _: () = assert!(size_of::<Header>() <= HEADER_SIZE);

/// Bytes in all large segments of the process.
static RESERVED: AtomicUsize = AtomicUsize::new(0);

pub(super) fn reserved_ahead() -> usize {
    RESERVED.load(Relaxed)
}

/// The stack that `grow` promises. A low limit does not shrink it, since code without guards cannot
/// panic at the limit. A nested `grow` may find only half of it, which has to match the thread's own.
#[inline]
pub(super) fn promised() -> usize {
    let for_thread: usize = known_thread_size().saturating_mul(2);
    limit::as_set()
        .clamp(DEFAULT_LIMIT, LARGEST)
        .max(for_thread)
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

    /// Code without guards may rely on all of the thread's own stack, so its segments leave as much.
    pub fn wanted_margin(&self) -> usize {
        known_thread_size().max(MARGIN)
    }

    /// The size where addresses are plentiful.
    pub fn wanted_size(&self) -> usize {
        match self.is_large {
            true => promised().saturating_add(MARGIN),
            false => self.wanted_reach().saturating_add(self.wanted_margin()),
        }
    }
}

/// Owns a stack. It is one pointer, since copying more in and out of the spares slows every switch.
pub(super) struct Segment(NonNull<Header>);

// SAFETY: it owns its pages, which belong to no thread.
unsafe impl Send for Segment {}
// SAFETY: a shared reference only reads the header.
unsafe impl Sync for Segment {}

/// What is known of a segment. It lies above the segment's top, so that nothing has to be allocated.
pub(super) struct Header {
    pub stack: Mapping,
    pub size: usize,
    /// How far below the top its rooms may go.
    pub reach: usize,
    pub is_large: bool,
    /// Whether addresses are scarce, so that no thread may keep it to itself.
    pub is_shared: bool,
    /// Whether it was mapped soon after a deep run.
    pub is_of_series: bool,
    /// Until when it may keep the memory of a deep run, if it has any.
    pub kept_until: Option<Instant>,
    checked_at: u64,
}

impl Segment {
    pub fn map(size: usize, reach: usize, is_large: bool, is_shared: bool) -> Option<Self> {
        let stack: Mapping = Mapping::new(size, size > FIRST_SIZE)?;
        if !is_large && reach > 4 * KEPT_DEPTH {
            // Only a run that is deep already comes to a segment of this size.
            stack.prefer_huge_pages_below(0);
        } else if size > KEPT_DEPTH {
            stack.prefer_huge_pages_below(KEPT_DEPTH);
        }
        let place: NonNull<Header> =
            NonNull::new(ptr::with_exposed_provenance_mut(stack.base().get()))?;
        if is_large {
            RESERVED.fetch_add(size, Relaxed);
        }
        // SAFETY: the base is aligned for a stack, and the mapping leaves room above it.
        unsafe {
            place.write(Header {
                stack,
                size,
                reach,
                is_large,
                is_shared,
                is_of_series: false,
                kept_until: None,
                checked_at: ticks(),
            });
        }
        let mut segment: Self = Self(place);
        segment.set_tripwire();
        Some(segment)
    }

    pub fn into_raw(self) -> *mut Header {
        ManuallyDrop::new(self).0.as_ptr()
    }

    /// # Safety
    ///
    /// `header` is null, or this is the one use of what [`into_raw`](Self::into_raw) returned.
    pub unsafe fn from_raw(header: *mut Header) -> Option<Self> {
        NonNull::new(header).map(Self)
    }

    #[inline]
    pub fn top(&self) -> usize {
        self.0.addr().get()
    }

    /// Runs `work` on this segment. If it unwinds, that goes on in the caller.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn run(&mut self, work: &mut dyn Work) {
        trampoline::run_on(&mut self.stack, work);
    }

    /// Whether a run has gone past [`KEPT_DEPTH`] since the segment was mapped or [reset](Self::reset).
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
        // SAFETY: the pages are committed, and a run would borrow the segment.
        self.tripwire()
            .is_some_and(|start| unsafe { tripwire::is_tripped(start) })
    }

    /// Prepares it for another deep run, with no memory below `depth`. Returns false if it cannot.
    pub fn reset(&mut self, depth: usize) -> bool {
        let is_trimmed: bool = self.size <= depth || self.stack.trim_to(depth);
        self.set_tripwire();
        is_trimmed
    }

    fn set_tripwire(&mut self) {
        if let Some(start) = self.tripwire() {
            // SAFETY: the pages are committed, and a run would borrow the segment.
            unsafe { tripwire::set(start) }
        }
    }

    /// Where it starts. Pages that Windows commits later hold no pattern, and so count as tripped.
    fn tripwire(&self) -> Option<usize> {
        (self.size > KEPT_DEPTH && self.stack.is_committed_to(KEPT_DEPTH))
            .then(|| self.top() + HEADER_SIZE - KEPT_DEPTH)
    }
}

impl Deref for Segment {
    type Target = Header;

    #[inline(always)]
    fn deref(&self) -> &Header {
        // SAFETY: the segment owns its header.
        unsafe { self.0.as_ref() }
    }
}

impl DerefMut for Segment {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Header {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for Segment {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: this runs once. The header moves out first, since its drop unmaps its place.
        let header: Header = unsafe { self.0.read() };
        if header.is_large {
            RESERVED.fetch_sub(header.size, Relaxed);
        }
    }
}
