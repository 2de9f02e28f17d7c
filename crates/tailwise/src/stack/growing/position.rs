//! Which stack this thread is on, and the check that every guard makes.

use core::cell::Cell;
use core::ops::Range;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;
use std::thread::AccessError;

use super::busy::Busy;
use super::stack_pointer;
use super::segment::Segment;
use super::{LEAST_ROOM, MARGIN, MIB, system};
use crate::stack::memory;

/// The most room on a thread's own stack. Its pages are never given back, and under
/// `ulimit -s unlimited` it would not end before memory does.
const MOST_OWN_ROOM: usize = 7 * MIB;

/// The least margin on a thread's own stack. A smaller thread switches at its first guard.
const LEAST_OWN_MARGIN: usize = crate::__marks::MARGIN;

/// A thread of this size is taken at its word, without a look at how much memory there is.
const PLAUSIBLE_SIZE: usize = 16 * MIB;

/// The size of a position that is being written, which so holds no frame.
const UNSETTLED: usize = 1;

/// A stack, and a room on it.
///
/// It does not point to its segment, since a `longjmp` or a coroutine can leave it behind. It holds no
/// flag or reference, which would give it a niche that every read of the thread-local would then test.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// The lowest address of the room.
    floor: usize,
    room: usize,
    /// `room` on the large stack and zero elsewhere, so that `grow` too needs only one comparison.
    grown_room: usize,
    top: usize,
    size: usize,
    /// How far below the top of a segment its rooms may go. It is zero on other stacks.
    reach: usize,
    /// The count at the top of the room.
    count: Count,
    /// The `closure` of the request that an overflow is reported under.
    closure: *const str,
}

/// The bytes of stack that led to a place.
#[derive(Clone, Copy)]
pub(super) struct Count {
    /// They count towards the thread's limit.
    pub used: usize,
    /// The part of them that the limit of all threads knows of, or leaves out: other people's stacks.
    pub claimed: usize,
}

impl Count {
    pub const ZERO: Self = Self {
        used: 0,
        claimed: 0,
    };
}

std::thread_local! {
    // None has a destructor, so all can be read while other thread-locals are dropped.
    static CURRENT: Cell<Position> = const { Cell::new(Position::NOWHERE) };
    static OWN: Cell<Option<Position>> = const { Cell::new(None) };
    static OWN_SIZE: Cell<usize> = const { Cell::new(0) };
}

/// Whether the stack pointer is in the current room, whose length the field `$room` gives.
///
/// It checks a range, not a bound, because the caller may be on somebody else's stack.
macro_rules! is_within {
    ($room:ident) => {{
        // Read first, so that the two loads fold into the instructions that use them.
        let pointer: usize = stack_pointer();
        // A debug build makes a call for each layer of `LocalKey::get`, and would copy the whole value.
        let is_within: Result<bool, AccessError> = CURRENT.try_with(
            #[inline(always)]
            |current| {
                // SAFETY: only this thread uses the cell, and nothing writes it during these two reads.
                let current: &Position = unsafe { &*current.as_ptr() };
                pointer.wrapping_sub(current.floor) < current.$room
            },
        );
        matches!(is_within, Ok(true))
    }};
}

/// Whether a guarded function may run here.
#[inline]
pub fn has_room() -> bool {
    is_within!(room)
}

/// Whether `bytes` more would fit into the room.
#[inline]
pub fn has_room_for(bytes: usize) -> bool {
    let current: Position = Position::current();
    (bytes..current.room).contains(&stack_pointer().wrapping_sub(current.floor))
}

/// Whether this is a room on the large stack.
#[inline]
pub fn has_grown() -> bool {
    is_within!(grown_room)
}

/// How much plain code could use of the thread's own stack, or zero if that is not known.
pub(crate) fn thread_size() -> usize {
    // To ask the system may take a lock.
    if !Busy::begin().was_already {
        Position::of_thread();
    }
    known_thread_size()
}

/// As [`thread_size`], once a guard has looked at the thread.
#[inline]
pub(super) fn known_thread_size() -> usize {
    OWN_SIZE.get()
}

impl Position {
    /// No stack: every guard fails, and the cold path finds out where it is.
    pub const NOWHERE: Self = Self {
        floor: 0,
        room: 0,
        grown_room: 0,
        top: 0,
        size: 0,
        reach: 0,
        count: Count::ZERO,
        closure: "",
    };

    #[inline]
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// A signal handler may read it halfway, and then finds it [unsettled](Self::is_settled), with no
    /// room or a true one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn make_current(self) {
        let current: *mut Self = CURRENT.with(Cell::as_ptr);
        // SAFETY: the cell lives as long as the thread, and nothing holds a reference into it.
        unsafe {
            (*current).size = UNSETTLED;
            compiler_fence(SeqCst);
            ((*current).room, (*current).grown_room) = (0, 0);
            compiler_fence(SeqCst);
            ((*current).floor, (*current).top, (*current).reach) =
                (self.floor, self.top, self.reach);
            ((*current).count, (*current).closure) = (self.count, self.closure);
            compiler_fence(SeqCst);
            ((*current).room, (*current).grown_room) = (self.room, self.grown_room);
            compiler_fence(SeqCst);
            (*current).size = self.size;
        }
    }

    /// If it is not, a signal handler has interrupted its writing, and has to leave it as it was.
    pub fn is_settled(&self) -> bool {
        self.size != UNSETTLED
    }

    /// The thread's own stack, or [`NOWHERE`](Self::NOWHERE) if the system does not tell.
    #[cold]
    pub fn of_thread() -> Self {
        let own: Self = OWN.get().unwrap_or_else(|| {
            let stack: Range<usize> = system::thread_stack().unwrap_or(0..0);
            // Under `ulimit -s unlimited`, the stack is said to reach the next mapping.
            OWN_SIZE.set(match stack.len() {
                size @ ..=PLAUSIBLE_SIZE => size,
                size => size.min(memory::usable() / 8 * 7 / MIB * MIB),
            });
            let margin: usize = (stack.len() / 2).clamp(LEAST_OWN_MARGIN, MARGIN);
            let room: usize = stack.len().saturating_sub(margin).min(MOST_OWN_ROOM);
            Self {
                floor: stack.end - room,
                room,
                top: stack.end,
                size: stack.len(),
                ..Self::NOWHERE
            }
        });
        OWN.set(Some(own));
        own
    }

    /// The first room on `segment`, whose rooms are to go no further than `reach`.
    #[inline]
    pub fn on_segment(
        segment: &Segment,
        reach: usize,
        room: usize,
        count: Count,
        closure: &'static str,
    ) -> Self {
        let reach: usize = reach.min(segment.reach);
        let (top, room): (usize, usize) = (segment.top(), room.min(reach));
        Self {
            floor: top - room,
            room,
            grown_room: if segment.is_large { room } else { 0 },
            top,
            size: segment.size,
            reach,
            count,
            closure,
        }
    }

    /// A room below `pointer` on the same segment, which [`reaches`](Self::reaches) there.
    #[inline]
    pub fn further(&self, pointer: usize, room: usize, count: Count) -> Self {
        let room: usize = room.min(self.reach - (self.top - pointer));
        self.below(pointer, room, self.is_large(), count)
    }

    /// A room below `pointer`, whatever is there.
    #[inline]
    pub fn below(&self, pointer: usize, room: usize, is_large: bool, count: Count) -> Self {
        let room: usize = room.min(pointer);
        Self {
            floor: pointer - room,
            room,
            grown_room: if is_large { room } else { 0 },
            count,
            ..*self
        }
    }

    pub fn is_segment(&self) -> bool {
        self.reach != 0
    }

    pub fn is_large(&self) -> bool {
        self.grown_room != 0
    }

    pub fn floor(&self) -> usize {
        self.floor
    }

    pub fn top(&self) -> usize {
        self.top
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn closure(&self) -> &'static str {
        // SAFETY: it was such a reference.
        unsafe { &*self.closure }
    }

    /// What lies below the room.
    pub fn margin(&self) -> usize {
        self.left_under(self.floor)
    }

    /// Whether `pointer` is on this stack.
    pub fn holds(&self, pointer: usize) -> bool {
        self.top.wrapping_sub(pointer) < self.size
    }

    /// The rest of the stack, which [`holds`](Self::holds) `pointer`.
    pub fn left_under(&self, pointer: usize) -> usize {
        self.size - (self.top - pointer)
    }

    /// The rest of the thread's own stack, or zero if `pointer` is on another.
    #[inline]
    pub fn left_on_thread(&self, pointer: usize) -> usize {
        match !self.is_segment() && self.holds(pointer) {
            true => self.left_under(pointer).min(known_thread_size()),
            false => 0,
        }
    }

    /// Whether this is a segment with `room` between `pointer` and its reach.
    pub fn reaches(&self, pointer: usize, room: usize) -> bool {
        self.holds(pointer) && self.top - pointer + room <= self.reach
    }

    /// The part of this segment that lies below both `pointer` and `depth`, with some to spare.
    #[cfg(unix)]
    pub fn unused_under(&self, pointer: usize, depth: usize) -> Option<Range<usize>> {
        let depth: usize = depth
            .max(self.top.wrapping_sub(pointer))
            .checked_add(2 * LEAST_ROOM)?;
        (self.is_segment() && depth < self.size).then(|| self.top - self.size..self.top - depth)
    }

    /// The reach of the segment that `pointer` is on, or zero.
    pub fn reach_under(&self, pointer: usize) -> usize {
        if self.holds(pointer) { self.reach } else { 0 }
    }

    /// How far `pointer` is below the room on this stack.
    pub fn overshoot(&self, pointer: usize) -> usize {
        if self.holds(pointer) {
            self.floor.saturating_sub(pointer)
        } else {
            0
        }
    }

    /// The count for a caller at `pointer`.
    #[inline(always)]
    pub fn count_at(&self, pointer: usize) -> Count {
        let below: usize = (self.floor + self.room).saturating_sub(pointer);
        let (used, is_ours): (usize, bool) = if !self.holds(pointer) {
            (LEAST_ROOM, false)
        } else if !self.is_segment() {
            (below.min(self.room), false)
        } else if self.is_large() && below > self.room + MARGIN {
            // Only code without guards comes this far, and the limit is not for that.
            (self.room, true)
        } else {
            (below, true)
        };
        Count {
            used: self.count.used + used,
            claimed: self.count.claimed + if is_ours { 0 } else { used },
        }
    }
}
