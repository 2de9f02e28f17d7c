//! The two proofs that let a callee replace its caller's frame.

use core::marker::PhantomData;
use core::mem;

use crate::__checks::Witness;

/// Keeps a value's borrows alive until it drops. Declared before a body's locals, it makes the borrow
/// checker refuse a value that borrows one of them.
pub struct Outliving<'borrow>(PhantomData<fn(&'borrow ()) -> &'borrow ()>);

impl<'borrow> Outliving<'borrow> {
    /// For code that never runs.
    pub fn of(_: impl Sized + 'borrow) -> Self {
        Self(PhantomData)
    }
}

impl Drop for Outliving<'_> {
    fn drop(&mut self) {}
}

/// Whether nobody can tell when a value of this type goes away.
#[inline(always)]
pub const fn has_no_destructor<T>(_: Witness<T>) -> bool {
    !mem::needs_drop::<T>()
}
