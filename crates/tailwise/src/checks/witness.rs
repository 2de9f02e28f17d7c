//! Values that stand for types.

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

    /// The witness of the type of a value.
    pub const fn of(_: &T) -> Self {
        Self::NEW
    }

    /// Makes this the witness of the type of a value.
    pub const fn tie(self, _: &T) {}
}

impl Witness<&'static ()> {
    /// Stands in for a value that is not there. It passes every check.
    pub const NOTHING: Self = Self::NEW;
}

impl<T> Witness<T> {
    /// A value of this type, for code that never runs.
    pub fn value(self) -> T {
        super::unreachable_value()
    }

    /// Makes this the witness of the type of `value`, and gives it back.
    #[inline(always)]
    pub const fn pass(self, value: T) -> T {
        value
    }
}
