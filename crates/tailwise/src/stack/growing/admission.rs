//! Whether a call gets a new room under the limits, and how long a one.

use super::position::{Count, Position};
use super::{KIB, LEAST_ROOM, MIB};
use crate::stack::limit::{self, Claim};
use crate::stack::switch::Request;

const USUAL_ROOM: usize = MIB;

/// A room may be this part of the depth, which bounds how far all threads overshoot their limit.
const PART_OF_DEPTH: usize = 16;

/// The guard is entered again in the new room, so that holds its frame this many times.
const FRAMES_IN_ROOM: usize = 8;
const LARGEST_FRAME: usize = 8 * MIB;

/// A cycle may run through a destructor and other guarded functions, and only the one at the end of a
/// room is seen. So for this far past the limit, rooms are tiny and lengthen slowly, until each has had
/// a turn.
const SEARCH_FOR_DESTRUCTOR: usize = 256 * KIB;

pub(super) struct Admission {
    pub room: usize,
    /// The count at the top of that room.
    pub count: Count,
    /// To be held as long as the room.
    pub _claim: Claim,
}

/// Admits a call at `pointer`, or stops it at a limit. None stops one that `is_first`: it leaves
/// somebody else's stack, or is an outermost `grow`.
#[inline(always)]
pub(super) fn admit(
    request: &Request,
    is_first: bool,
    from: Position,
    pointer: usize,
) -> Admission {
    // What a destructor calls must not panic at the destructor's depth, so the count starts anew.
    let mut count: Count = if request.drops {
        Count::ZERO
    } else {
        from.count_at(pointer)
    };
    let overshoot: usize = from.overshoot(pointer);
    let is_usual: bool = count.used <= PART_OF_DEPTH * USUAL_ROOM
        && count.used + USUAL_ROOM <= limit::as_set()
        && (overshoot <= USUAL_ROOM / FRAMES_IN_ROOM || request.is_large);
    let room: usize = if is_usual {
        USUAL_ROOM
    } else {
        let room: usize;
        (room, count) = unusual_room(request, is_first, count, overshoot);
        room
    };
    // The first room is not claimed, so that shallow threads share no counter.
    let mut _claim: Claim = Claim::NOTHING;
    if !is_first && count.used.saturating_sub(count.claimed) > USUAL_ROOM {
        _claim = Claim::new(count.used - count.claimed, count.used, request.closure);
        count.claimed = count.used;
    }
    Admission {
        room,
        count,
        _claim,
    }
}

/// The room at great depth, for a large frame, or near the thread's limit.
#[inline(never)]
fn unusual_room(
    request: &Request,
    is_first: bool,
    mut count: Count,
    overshoot: usize,
) -> (usize, Count) {
    let for_frames: usize = FRAMES_IN_ROOM * overshoot.min(LARGEST_FRAME);
    let wanted: usize = USUAL_ROOM.max(count.used / PART_OF_DEPTH).max(for_frames);
    let limit: usize = limit::of_thread();
    if is_first {
        count.used = count.used.min(limit);
        count.claimed = count.claimed.min(limit);
    }
    let room: usize = match count.used.checked_sub(limit) {
        _ if request.drops => wanted.min(limit).max(LEAST_ROOM).max(for_frames),
        None => wanted.min(limit - count.used).max(LEAST_ROOM),
        Some(_) if is_first => LEAST_ROOM,
        Some(past @ ..SEARCH_FOR_DESTRUCTOR) => 2 * KIB + past / 128,
        Some(_) => wanted.min(limit::left(count.used, 1, request.closure)),
    };
    (room, count)
}
