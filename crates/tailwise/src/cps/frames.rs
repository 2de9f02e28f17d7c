//! A stack of frames of several kinds.
//!
//! A frame has no header. Frames of one kind lie end to end, and a [`Change`] stands wherever the
//! kind changes, so a function that calls only itself pays for nothing but its own state.
//!
//! ```text
//! │ change │ f │ f │ f │ change │ g │ change │ f │ f │
//!                                            ↑ latest change
//! ```

use core::ptr;

use super::arena::{self, Arena, UNIT};
use super::kind::Kind;

pub(super) struct Frames {
    pub arena: Arena,
    /// The kind of the frames above the latest change, or null.
    pub kind: *const Kind,
    /// The end of the latest change, or null.
    changed_at: *mut u8,
    /// The real kind of a tail call's frame, while it has yet to replace its caller.
    pub tail_callee: *const Kind,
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
            arena: Arena::new(),
            kind: ptr::null(),
            changed_at: ptr::null_mut(),
            tail_callee: ptr::null(),
        }
    }

    /// As [`Arena::push`], for a frame of this kind. Returns its end.
    #[inline]
    pub fn push(&mut self, kind: &'static Kind, function: &str) -> *mut u8 {
        if self.kind != kind as *const Kind {
            self.change_to(kind, function);
        }
        self.arena.push(kind.size, kind.room, function);
        self.arena.top
    }

    /// Pops a frame without dropping it, and returns its start.
    ///
    /// # Safety
    ///
    /// The frame on top is of this kind and has this end, in the arena's current chunk.
    #[inline]
    pub unsafe fn pop(&mut self, kind: &Kind, end: *mut u8) -> *mut u8 {
        // SAFETY: the caller's promise.
        self.arena.top = unsafe { end.sub(kind.size) };
        self.arena.top
    }

    /// Whether a frame of the current kind ends at the top of the current chunk.
    #[inline]
    pub fn ends_with_a_frame(&self) -> bool {
        self.arena.top != self.changed_at && self.arena.top != self.arena.base
    }

    #[inline]
    fn change_to(&mut self, kind: &'static Kind, function: &str) {
        let start: *mut u8 = self.arena.push(CHANGE, CHANGE, function);
        let change: Change = Change {
            kind: self.kind,
            changed_at: self.changed_at,
        };
        // SAFETY: these bytes were just pushed.
        unsafe {
            arena::write(start, change);
            (self.kind, self.changed_at) = (kind, start.add(CHANGE));
        }
    }

    /// The kind and the end of the frame on top.
    #[inline]
    pub fn top(&mut self) -> Option<(&'static Kind, *mut u8)> {
        loop {
            let end: *mut u8 = self.arena.last_end();
            if end as usize == 0 {
                return None;
            }
            if end != self.changed_at {
                // SAFETY: a frame lies above a change, which took its kind from a `&'static`.
                return Some((unsafe { &*self.kind }, end));
            }
            // SAFETY: the latest push is a change, as it ends where the latest change does.
            unsafe {
                let start: *mut u8 = end.sub(CHANGE);
                Change {
                    kind: self.kind,
                    changed_at: self.changed_at,
                } = arena::read(start);
                self.arena.top = start;
            }
        }
    }
}
