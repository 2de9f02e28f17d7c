//! The two proofs that let a callee replace its caller's frame.

use core::marker::PhantomData;
use core::mem;

use crate::__checks::{Passes, Refused, Witness};

/// A tail call. If `Verdict` passes, all that goes through it must be valid for `'borrow`.
pub struct TailCall<'borrow, Verdict>(PhantomData<fn(&'borrow (), Verdict) -> &'borrow ()>);

/// Keeps `'borrow` alive until it drops. Declared before a body's locals, it makes the borrow checker
/// refuse an argument that borrows one of them.
pub struct Outliving<'borrow>(PhantomData<fn(&'borrow ()) -> &'borrow ()>);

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

impl<V> Clone for TailCall<'_, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for TailCall<'_, V> {}

impl<'borrow, V: Verdict> TailCall<'borrow, V> {
    #[inline(always)]
    pub fn new(_: Witness<V>) -> Self {
        Self(PhantomData)
    }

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

    /// For code that never runs.
    pub fn outliving(self) -> Outliving<'borrow> {
        Outliving(PhantomData)
    }

    #[inline(always)]
    pub fn replaces(self) -> bool {
        V::REPLACES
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
