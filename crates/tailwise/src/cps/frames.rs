//! A stack of frames of several kinds.
//!
//! A frame has no header. Frames of one kind lie end to end, and a [`Change`] stands wherever the
//! kind changes, so a function that calls only itself pays for nothing but its own state. A change
//! comes and goes with the frame after it.
//!
//! ```text
//! │ change │ f │ f │ f │ change │ g │ change │ f │ f │
//!                                            ↑ latest change
//! ```

use core::mem::MaybeUninit;
use core::ptr;

use super::arena::{self, Arena, UNIT};
use super::kind::Kind;
use super::profile::Inbox;

/// The two fields of a [`Change`] lie apart. Else the optimiser reads both in one instruction, which has to
/// wait for the two that have just written them.
#[repr(C)]
pub(super) struct Frames {
    /// The kind of the frame on top, which ends at the arena's top. Null if there is none.
    pub kind: *const Kind,
    pub arena: Arena,
    /// The end of the latest change, or null.
    changed_at: *mut u8,
    pub inbox: MaybeUninit<Inbox>,
}

/// A copy of what [`Frames`] says of the frame on top. The optimiser keeps it in registers.
#[derive(Clone, Copy)]
pub(super) struct Top {
    pub kind: *const Kind,
    pub end: *mut u8,
}

/// The state of [`Frames`] to go back to.
struct Change {
    kind: *const Kind,
    changed_at: *mut u8,
}

const CHANGE: usize = size_of::<Change>().next_multiple_of(UNIT);

impl Frames {
    pub fn new() -> Self {
        Self {
            kind: ptr::null(),
            arena: Arena::new(),
            changed_at: ptr::null_mut(),
            inbox: MaybeUninit::uninit(),
        }
    }

    #[inline]
    pub fn top(&self) -> Top {
        Top {
            kind: self.kind,
            end: self.arena.top,
        }
    }

    /// Pushes a frame of this kind, and updates `top`. It panics as [`Arena::find_room`] does.
    ///
    /// # Safety
    ///
    /// `top` is up to date.
    #[inline]
    pub unsafe fn push(&mut self, top: &mut Top, kind: &'static Kind, function: &str) {
        // SAFETY: all of it lies within the room that was found.
        unsafe {
            // Not `top.kind`, which may be another copy of the same constant.
            let start: *mut u8 = if self.kind == kind as *const Kind {
                self.arena.find_room(top.end, kind.room, function)
            } else {
                let start: *mut u8 = self.arena.find_room(top.end, CHANGE + kind.room, function);
                let change: Change = Change {
                    kind: self.kind,
                    changed_at: self.changed_at,
                };
                arena::write(start, change);
                (self.kind, self.changed_at) = (kind, start.add(CHANGE));
                self.changed_at
            };
            self.arena.top = start.add(kind.size);
        }
        *top = Top {
            kind,
            end: self.arena.top,
        };
    }

    /// Pops a frame without dropping it. Returns whether the one now on top is of the same kind, and
    /// ends at `start`.
    ///
    /// # Safety
    ///
    /// The frame on top has this start.
    #[inline]
    pub unsafe fn pop(&mut self, start: *mut u8) -> bool {
        if start != self.changed_at {
            return self.arena.pop(start);
        }
        // SAFETY: the latest change ends there.
        unsafe {
            let start: *mut u8 = start.sub(CHANGE);
            Change {
                kind: self.kind,
                changed_at: self.changed_at,
            } = arena::read(start);
            self.arena.pop(start);
        }
        false
    }
}
