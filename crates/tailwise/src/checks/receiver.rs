//! Follows a receiver's `Deref` chain, to learn which type's method a call finds.

use core::marker::PhantomData;
use core::ops::Deref;

use super::autoref::{Ask, Tier, answers, ask};
use super::route::{Forwarded, Other, Recursive};
use super::unreachable_value;

/// The search is at type `X`. The method is one of `Target`, and its `self` is a `Declared`.
pub struct At<X: ?Sized, Target: ?Sized, Declared>(
    PhantomData<(*const X, *const Target, Declared)>,
);

/// `X` leads to `Target`, unless it has a method of that name itself.
pub struct Pointer<X: ?Sized, Target: ?Sized, Declared>(PhantomData<At<X, Target, Declared>>);

/// Calling that name on the pointer `X` gives a `Result`.
pub struct Called<X: ?Sized, Target: ?Sized, Declared, Result>(
    PhantomData<(At<X, Target, Declared>, Result)>,
);

/// The search has ended with this route.
pub struct Ended<Route>(Route);

/// What a call gives when it finds only the fallback.
pub struct NoNamesake;

/// Starts at the type of a receiver.
pub fn receiver<Target: ?Sized, Declared, X: ?Sized>(_: &X) -> Ask<At<X, Target, Declared>> {
    ask()
}

// A trait with a method of the user's name is in scope, and would come before a later tier of that name.
answers! {
    [T: ?Sized, D] 0, At<T, T, D> => __look -> Ended<Recursive>;
    [T: ?Sized, D] 1, At<D, T, D> => __look -> Ended<Recursive>;
    [X: ?Sized + Deref<Target = T>, T: ?Sized, D] 2, At<X, T, D> => __look -> Pointer<X, T, D>;
    [X: ?Sized + Deref<Target: Deref<Target = T>>, T: ?Sized, D] 3, At<X, T, D> => __look -> Pointer<X, T, D>;
    [X: ?Sized + Deref<Target: Deref<Target: Deref<Target = T>>>, T: ?Sized, D]
        4, At<X, T, D> => __look -> Pointer<X, T, D>;
    [X: ?Sized + Deref<Target: Deref<Target: Deref<Target: Deref<Target = T>>>>, T: ?Sized, D]
        5, At<X, T, D> => __look -> Pointer<X, T, D>;
    [X: ?Sized, T: ?Sized, D] 6, At<X, T, D> => __look -> Ended<Other>;

    [X: ?Sized + Deref, T: ?Sized, D] 0, Called<X, T, D, NoNamesake> => __next -> At<X::Target, T, D>;
    [X: StdPointer, T: ?Sized, D, R] 1, Called<X, T, D, R> => __next -> Ended<Forwarded>;
    [X: ReferenceTo<T>, T: ?Sized, D, R] 2, Called<X, T, D, R> => __next -> Ended<Forwarded>;
    [X: ?Sized, T: ?Sized, D, R] 3, Called<X, T, D, R> => __next -> Ended<Other>;

    [Route] 0, Ended<Route> => __look -> Ended<Route>;
    [Route] 0, Ended<Route> => __next -> Ended<Route>;
}

impl<X: ?Sized, T: ?Sized, D> Tier<0, Pointer<X, T, D>> {
    pub fn pointer_or<'a, Stand>(&self, _: Stand) -> &'a mut X {
        unreachable_value()
    }

    pub fn past<R>(&self, _: R) -> Ask<Called<X, T, D, R>> {
        ask()
    }
}

impl<Route> Tier<0, Ended<Route>> {
    pub fn pointer_or<'a, Stand>(&self, _: Stand) -> &'a mut Stand {
        unreachable_value()
    }

    pub fn past<R>(&self, _: R) -> Self {
        ask()
    }

    pub fn route(&self) -> Route {
        unreachable_value()
    }
}

/// A pointer whose methods mostly pass the call on to its target.
pub trait StdPointer {}

#[cfg(feature = "alloc")]
const _: () = {
    impl<P: StdPointer> StdPointer for &P {}
    impl<P: StdPointer> StdPointer for &mut P {}
    impl<T: ?Sized> StdPointer for alloc::boxed::Box<T> {}
    impl<T: ?Sized> StdPointer for alloc::rc::Rc<T> {}
    #[cfg(target_has_atomic = "ptr")]
    impl<T: ?Sized> StdPointer for alloc::sync::Arc<T> {}
    impl<P> StdPointer for core::pin::Pin<P> {}
};

/// Any pointer may be a `Box`, where that type cannot be named.
#[cfg(not(feature = "alloc"))]
impl<P: Deref> StdPointer for P {}

/// References with no other pointer between them and `T`. Their methods pass calls on too.
pub trait ReferenceTo<T: ?Sized> {}

impl<T: ?Sized> ReferenceTo<T> for &T {}
impl<T: ?Sized> ReferenceTo<T> for &mut T {}
impl<T: ?Sized> ReferenceTo<T> for &&T {}
impl<T: ?Sized> ReferenceTo<T> for &&mut T {}
impl<T: ?Sized> ReferenceTo<T> for &mut &mut T {}

/// Borrows a receiver as a `&mut self` method would: a `&mut T` is reborrowed, a place is borrowed.
pub trait Reborrow {
    #[inline(always)]
    fn __tailwise_reborrow(&mut self) -> &mut Self {
        self
    }
}

impl<T: ?Sized> Reborrow for T {}
