//! Where a call goes, as a type.
//!
//! A tail call that may be a namesake's is emitted twice, as a jump and as the call that it was. Both
//! must compile, so each route has the same methods, and those of [`Other`] accept anything.

use alloc::boxed::Box;

use super::guards::Passes;
use super::unreachable_value;
use super::witness::Witness;

/// The call goes to a function of the loop.
#[derive(Clone, Copy)]
pub struct Recursive;

/// The call goes to another function of that name.
#[derive(Clone, Copy)]
pub struct Other<const FORWARDED: bool = false>;

/// The call goes to a method of one of std's pointers, which is likely to call the loop's.
pub type Forwarded = Other<true>;

impl Witness<Recursive> {
    #[inline(always)]
    pub const fn route(self) -> Recursive {
        Recursive
    }
}

impl<const FORWARDED: bool> Witness<Other<FORWARDED>> {
    #[inline(always)]
    pub const fn route(self) -> Other<FORWARDED> {
        Other
    }
}

impl Recursive {
    #[inline(always)]
    pub const fn jumps(self) -> bool {
        true
    }

    #[inline(always)]
    pub const fn enter(self) {}

    #[inline(always)]
    pub const fn next_call<T>(self, call: T) -> T {
        call
    }

    #[inline(always)]
    pub const fn expecting<T>(self, _: Witness<T>, call: T) -> T {
        call
    }

    /// Takes a by-value receiver out of what points to it, as a method call would.
    #[inline(always)]
    pub fn take<T, Layers>(self, receiver: impl Take<T, Layers>) -> T {
        receiver.take()
    }

    pub fn unused<T>(self, _: T) {}

    pub fn and<R>(self, other: R) -> R {
        other
    }

    pub fn or<R>(self, _: R) -> Self {
        self
    }

    /// `verdict`, since it concerns a jump that is made.
    pub fn requires<V>(self, verdict: V) -> V {
        verdict
    }

    pub fn unless_forwarded(self) -> Passes {
        Passes
    }

    pub fn counting_forwarded(self) -> Self {
        self
    }
}

impl<const FORWARDED: bool> Other<FORWARDED> {
    #[inline(always)]
    pub const fn jumps(self) -> bool {
        false
    }

    /// It diverges, so that rustc does not check the borrows of a jump that is not made.
    pub const fn enter(self) -> ! {
        panic!("tailwise: jumped on a call that is not recursive")
    }

    pub const fn next_call<T, U>(self, call: T) -> U {
        core::mem::forget(call);
        unreachable_value()
    }

    pub const fn expecting<T, U>(self, _: Witness<T>, call: U) -> U {
        call
    }

    pub fn take<T>(self, receiver: T) -> T {
        receiver
    }

    /// Settles a type that nothing else in a jump that is not made would.
    pub fn unused(self, (): ()) {}

    pub fn and<R>(self, _: R) -> Self {
        self
    }

    pub fn or<R>(self, other: R) -> R {
        other
    }

    pub fn requires<V>(self, _: V) -> Passes {
        Passes
    }
}

impl Other<false> {
    pub fn counting_forwarded(self) -> Self {
        self
    }

    pub fn unless_forwarded(self) -> Passes {
        Passes
    }
}

impl Forwarded {
    /// Such a call has an error of its own, so the function needs none for lacking recursion.
    pub fn counting_forwarded(self) -> Recursive {
        Recursive
    }

    pub fn unless_forwarded(self) -> Self {
        self
    }
}

/// A value that a `T` can be moved or copied out of. `Layers` only keeps the impls apart.
pub trait Take<T, Layers> {
    fn take(self) -> T;
}

impl<T> Take<T, ()> for T {
    fn take(self) -> T {
        self
    }
}

impl<T, Inner: Take<T, Layers>, Layers> Take<T, Box<Layers>> for Box<Inner> {
    fn take(self) -> T {
        (*self).take()
    }
}

impl<T: Copy, Pointer: core::ops::Deref<Target = T>> Take<T, [(); 2]> for &Pointer {
    fn take(self) -> T {
        **self
    }
}

impl<T: Copy> Take<T, [(); 1]> for &T {
    fn take(self) -> T {
        *self
    }
}
