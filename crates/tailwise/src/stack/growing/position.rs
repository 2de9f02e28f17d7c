//! Which stack this thread is on, and the check that every guard makes.

use core::cell::Cell;
use core::ops::Range;
use std::thread::AccessError;

use super::processor::stack_pointer;
use super::{LEAST_ROOM, MARGIN, MIB, system};

/// The most room on a thread's own stack. Its pages are never given back, and under
/// `ulimit -s unlimited` it would not end before memory does.
const MOST_OWN_ROOM: usize = 7 * MIB;

/// The least margin on a thread's own stack. A smaller thread switches at its first guard.
const LEAST_OWN_MARGIN: usize = crate::__marks::MARGIN;

/// Stands for the bytes in use where a destructor or a panic led, and the limit does not apply. A
/// flag would give `Position` a niche, which every read of the thread-local would then test.
pub(super) const EXEMPT: usize = usize::MAX;

/// A stack, and the room at its top.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// The lowest address of the room.
    floor: usize,
    room: usize,
    /// `room` on a segment and zero elsewhere, so that `grow` too needs only one comparison.
    grown_room: usize,
    size: usize,
    /// Bytes in use on the stacks that led here, or [`EXEMPT`].
    used_before: usize,
}

std::thread_local! {
    // Neither has a destructor, so both can be read while other thread-locals are dropped.
    static CURRENT: Cell<Position> = const { Cell::new(Position::NOWHERE) };
    static OWN: Cell<Option<Position>> = const { Cell::new(None) };
}

/// Whether a guarded function may run here.
///
/// It checks a range, not a bound, because the caller may be on somebody else's stack.
#[inline]
pub fn has_room() -> bool {
    // Read first, so that the two loads fold into the instructions that use them.
    let pointer: usize = stack_pointer();
    // A debug build makes a call for each layer of `LocalKey::get`, and would copy the whole value.
    let is_in_room: Result<bool, AccessError> = CURRENT.try_with(
        #[inline(always)]
        |current| {
            // SAFETY: only this thread uses the cell, and nothing writes it during these two reads.
            let current: &Position = unsafe { &*current.as_ptr() };
            pointer.wrapping_sub(current.floor) < current.room
        },
    );
    matches!(is_in_room, Ok(true))
}

/// Whether `bytes` more would fit into the room.
#[inline]
pub fn has_room_for(bytes: usize) -> bool {
    let current: Position = Position::current();
    (bytes..current.room).contains(&stack_pointer().wrapping_sub(current.floor))
}

/// Whether this is the room of a segment.
#[inline]
pub fn has_grown() -> bool {
    let current: Position = Position::current();
    stack_pointer().wrapping_sub(current.floor) < current.grown_room
}

impl Position {
    /// No stack: every guard fails, and the cold path finds out where it is.
    pub const NOWHERE: Self = Self {
        floor: 0,
        room: 0,
        grown_room: 0,
        size: 0,
        used_before: 0,
    };

    #[inline]
    pub fn current() -> Self {
        CURRENT.get()
    }

    #[inline]
    pub fn make_current(self) {
        CURRENT.with(|current| current.set(self));
    }

    /// The thread's own stack, or [`NOWHERE`](Self::NOWHERE) if the system does not tell.
    #[cold]
    pub fn of_thread() -> Self {
        let own: Self = OWN.get().unwrap_or_else(|| {
            let stack: Range<usize> = system::thread_stack().unwrap_or(0..0);
            let margin: usize = (stack.len() / 2).clamp(LEAST_OWN_MARGIN, MARGIN);
            Self::on(
                &stack,
                stack.len().saturating_sub(margin).min(MOST_OWN_ROOM),
            )
        });
        OWN.set(Some(own));
        own
    }

    #[inline]
    pub fn on_segment(stack: Range<usize>, allowed: usize, used: usize) -> Self {
        let room: usize = allowed.min(stack.len() - MARGIN);
        Self {
            grown_room: room,
            used_before: used,
            ..Self::on(&stack, room)
        }
    }

    /// A room below `pointer`, whatever is there.
    pub fn in_place(pointer: usize, room: usize) -> Self {
        Self {
            grown_room: room,
            used_before: EXEMPT,
            ..Self::on(&(pointer.saturating_sub(room)..pointer), room.min(pointer))
        }
    }

    #[inline]
    fn on(stack: &Range<usize>, room: usize) -> Self {
        Self {
            floor: stack.end - room,
            room,
            size: stack.len(),
            ..Self::NOWHERE
        }
    }

    pub fn is_segment(&self) -> bool {
        self.grown_room != 0
    }

    /// Whether `pointer` is on this stack, in its room or below.
    pub fn holds(&self, pointer: usize) -> bool {
        self.top().wrapping_sub(pointer) < self.size
    }

    /// The bytes that count towards the limit, for a caller at `pointer`.
    pub fn used_at(&self, pointer: usize) -> usize {
        let here: usize = if self.holds(pointer) {
            self.room.min(self.top() - pointer)
        } else {
            LEAST_ROOM
        };
        self.used_before.saturating_add(here)
    }

    pub fn top(&self) -> usize {
        self.floor + self.room
    }
}
