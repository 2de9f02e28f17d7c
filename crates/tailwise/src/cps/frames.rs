//! A stack of frames of several kinds.
//!
//! A frame has no header. Frames of one kind lie end to end, and a [`Change`] stands wherever the
//! kind changes, so a function that calls only itself pays for nothing but its own state.
//!
//! ```text
//! │ change │ f │ f │ f │ change │ g │ change │ f │ f │
//!                                            ↑ latest change
//! ```

use core::ptr::{self, NonNull};

use super::arena::{Arena, UNIT};
use super::run::Run;

/// What can be done with the frame on top. Each function takes the end of that frame.
pub(super) struct Kind {
    /// Takes the frame's letter, and returns the letter for the frame that is then on top.
    pub resume: unsafe fn(&Run, NonNull<u8>, NonNull<u8>) -> NonNull<u8>,
    pub discard: unsafe fn(&Run, NonNull<u8>),
    /// The kind of such a frame while it has yet to replace its caller.
    pub after_tail_call: Option<&'static Kind>,
}

pub(super) struct Frames {
    pub arena: Arena,
    /// The kind of the frames above the latest change.
    pub kind: Option<&'static Kind>,
    /// The end of the latest change.
    changed_at: Option<NonNull<u8>>,
}

/// The state of [`Frames`] to go back to.
struct Change {
    kind: Option<&'static Kind>,
    changed_at: Option<NonNull<u8>>,
}

const CHANGE: usize = size_of::<Change>().next_multiple_of(UNIT);

impl Frames {
    pub fn new() -> Self {
        Self {
            arena: Arena::new(),
            kind: None,
            changed_at: None,
        }
    }

    /// As [`Arena::push`], for a frame of this kind.
    #[inline]
    pub fn push(
        &mut self,
        kind: &'static Kind,
        size: usize,
        room: usize,
        function: &str,
    ) -> NonNull<u8> {
        if !self.kind.is_some_and(|current| ptr::eq(current, kind)) {
            let start: NonNull<u8> = self.arena.push(CHANGE, CHANGE, function);
            let change: Change = Change {
                kind: self.kind.replace(kind),
                changed_at: self.changed_at,
            };
            // SAFETY: these bytes were just pushed, and a unit is aligned for a pointer.
            unsafe {
                start.cast::<Change>().write(change);
                self.changed_at = Some(start.add(CHANGE));
            }
        }
        self.arena.push(size, room, function)
    }

    /// The kind and the end of the frame on top.
    #[inline]
    pub fn top(&mut self) -> Option<(&'static Kind, NonNull<u8>)> {
        loop {
            let end: NonNull<u8> = self.arena.top()?;
            if Some(end) != self.changed_at {
                return Some((self.kind?, end));
            }
            // SAFETY: the latest push is a change, as it ends where the latest change does.
            unsafe {
                let start: NonNull<u8> = end.sub(CHANGE);
                Change {
                    kind: self.kind,
                    changed_at: self.changed_at,
                } = start.cast().read();
                self.arena.pop(start);
            }
        }
    }
}
