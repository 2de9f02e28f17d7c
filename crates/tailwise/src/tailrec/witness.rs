//! Values that stand for types, and for expressions that are not there.

use core::marker::PhantomData;

/// Carries a type, which generated code cannot name, from one place in a function to another.
pub struct Witness<T: ?Sized>(PhantomData<fn() -> *const T>);

impl<T: ?Sized> Clone for Witness<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Witness<T> {}

impl<T: ?Sized> Witness<T> {
    /// A witness whose type is left to inference.
    pub const NEW: Self = Self(PhantomData);

    /// Makes this the witness of the type of a value.
    pub const fn tie(self, _: &T) {}
}

/// Gives a type to a branch that is never taken. Unlike `unreachable!()`, it does not make rustc
/// warn that the user's code after it is unreachable.
#[cold]
pub const fn unreachable_value<T>() -> T {
    panic!("tailwise: generated code that is never run was run")
}

/// Lets a check stand before an expression without a block, which would end its temporaries.
#[inline(always)]
pub const fn after<T>(_check: (), value: T) -> T {
    value
}

/// Stands where a call to an `unsafe fn` was, so that the place still needs and uses `unsafe`.
///
/// # Safety
///
/// It does nothing, so it asks for nothing.
#[inline(always)]
pub const unsafe fn unsafe_call() {}
