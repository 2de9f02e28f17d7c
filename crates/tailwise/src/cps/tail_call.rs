//! The two proofs that let a callee replace its caller's frame.

use core::marker::PhantomData;
use core::mem;

use super::call::Frame;
use super::heap::Turn;
use crate::__checks::{Borrowed, Passes, Refused};

/// A tail call, at which the frame holds the types in `Held`.
///
/// If `Verdict` passes, all that goes through it must be valid for `'borrow`. That lasts until
/// [`Borrowed::ends`], after the body's locals, so the borrow checker refuses an argument that borrows one.
pub struct TailCall<'borrow, Verdict, Held>(
    PhantomData<fn(&'borrow (), Verdict, Held) -> &'borrow ()>,
);

/// Whether the types show that the borrow checker will agree. If not, it is not asked.
pub trait Verdict {
    const REPLACES: bool;
}

impl Verdict for Passes {
    const REPLACES: bool = true;
}

impl Verdict for Refused {
    const REPLACES: bool = false;
}

/// A call with this verdict may take an argument of type `T`.
pub trait Takes<'borrow, T: ?Sized> {}

impl<'borrow, T: ?Sized + 'borrow> Takes<'borrow, T> for Passes {}
impl<T: ?Sized> Takes<'_, T> for Refused {}

impl<V, Held> Clone for TailCall<'_, V, Held> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V, Held> Copy for TailCall<'_, V, Held> {}

impl TailCall<'_, Passes, ()> {
    /// One of which the written types leave nothing to ask.
    pub const SETTLED: Self = Self::NEW;
}

impl<'borrow, V: Verdict, Held> TailCall<'borrow, V, Held> {
    pub const NEW: Self = Self(PhantomData);
    const REPLACES: bool = V::REPLACES && !mem::needs_drop::<Held>();

    /// Gives it its types, in code that never runs.
    pub fn settle(self, _: V, _: Held) {}

    /// An argument, on its way to the callee.
    #[inline(always)]
    pub fn pass<T>(self, argument: T) -> T
    where
        V: Takes<'borrow, T>,
    {
        argument
    }

    /// A variable that is an argument as it is, for code that never runs.
    pub fn passes<T: ?Sized>(self, _: &T)
    where
        V: Takes<'borrow, T>,
    {
    }

    /// What leaves the frame, in code that never runs.
    pub fn borrowed(self) -> Borrowed<'borrow> {
        Borrowed::default()
    }

    /// Lets the frame that was just pushed replace `caller`, if both proofs hold.
    ///
    /// # Safety
    ///
    /// `caller` is on the heap and is about to await its callee, which has the same output type. Each of
    /// its arguments has gone through this.
    #[inline]
    pub unsafe fn give_way(self, caller: Frame) {
        // SAFETY: a frame on the heap runs only during its turn.
        unsafe { (*(caller.place as *mut Turn)).is_tail_call = Self::REPLACES }
    }
}
