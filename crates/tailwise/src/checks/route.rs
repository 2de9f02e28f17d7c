//! Where a call goes, as a type.
//!
//! A call that may be a namesake's is emitted twice, lowered and as it was. Both must compile, so each
//! route has the same methods, and those of [`Other`] accept anything. The copy that the route does not
//! take starts with a call that diverges, so rustc neither checks its borrows nor generates its code.

#[cfg(feature = "alloc")]
use alloc::boxed::Box;
use core::marker::PhantomData;

use super::unreachable_value;
use super::verdict::Passes;
use super::witness::Witness;

/// The call goes to a member.
#[derive(Clone, Copy)]
pub struct Recursive;

/// The call goes to another function of that name.
#[derive(Clone, Copy)]
pub struct Other<const FORWARDED: bool = false>;

/// The call goes to a method of one of std's pointers, which is likely to call the member.
pub type Forwarded = Other<true>;

/// Stands in for a namesake's receiver, in the copy that is not taken. `Site` keeps apart the stand-ins
/// of nested calls.
pub struct StandIn<Site, Output>(PhantomData<(Site, Output)>);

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

    pub const fn stay(self) -> ! {
        unreachable!()
    }

    #[inline(always)]
    pub fn step_on<Site, R>(self, _: Site, receiver: R) -> R {
        receiver
    }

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

    /// `held`, since it concerns a jump that is made.
    pub fn if_made<T: ?Sized>(self, held: Witness<T>) -> Witness<T> {
        held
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

    pub const fn enter(self) -> ! {
        unreachable!()
    }

    #[inline(always)]
    pub const fn stay(self) {}

    pub fn step_on<Site, R, Output>(self, _: Site, _receiver: R) -> StandIn<Site, Output> {
        unreachable_value()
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

    pub fn if_made<T: ?Sized>(self, _: Witness<T>) -> Witness<&'static ()> {
        Witness::NOTHING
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

#[cfg(feature = "alloc")]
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
