//! Has the borrow checker prove that a tail call borrows nothing from its frame.

use core::marker::PhantomData;

/// Stands for the borrows in a call's arguments. Code that never runs breaks out of the frame with it.
///
/// Only the paths from that call carry it, so on any other path those borrows end as they would have.
#[derive(Default)]
pub struct Borrowed<'borrow>(PhantomData<&'borrow ()>);

impl Borrowed<'_> {
    /// The last use, after the frame's variables have ended.
    #[inline(always)]
    pub fn ends(self) {}
}
