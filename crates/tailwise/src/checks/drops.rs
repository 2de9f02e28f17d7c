//! Whether dropping a value before a call, and not after it, could be noticed.
//!
//! Each `step` replaces one of std's containers with the types inside it, or sets another type aside.
//! No bound says that a type has no drop glue, so the types that were set aside are judged together
//! afterwards: by a lint under `cargo check`, and by [`Witness::without_drop_glue`] in any case.

#[cfg(feature = "alloc")]
use alloc::boxed::Box;
use core::cell::{Ref, RefMut};
use core::marker::PhantomData;
use core::mem;

use super::autoref::{Tier, answers};
use super::containers::Container;
use super::verdict::{Look, Passes, Refused};
use super::witness::Witness;

/// The list that is still to look at, and a nested tuple of the types that were set aside.
pub struct Dropping<Left, Aside>(PhantomData<(Left, Aside)>);

answers! {
    [Left] 0, Left => dropping -> Dropping<Left, ()>;

    [T: ?Sized + Container, Rest, A] 0, Dropping<Look<T, Rest>, A> => step -> Dropping<T::Inside<Rest>, A>;
    [T: Destructor, Rest, A] 1, Dropping<Look<T, Rest>, A> => step -> Dropping<Refused, ()>;
    // These two have drop glue alone. They are named, since an error that a type gives reads better.
    [T: ?Sized, Rest, A] 2, Dropping<Look<Ref<'_, T>, Rest>, A> => step -> Dropping<Refused, ()>;
    [T: ?Sized, Rest, A] 2, Dropping<Look<RefMut<'_, T>, Rest>, A> => step -> Dropping<Refused, ()>;
    [T: Unpin, Rest, A] 3, Dropping<Look<T, Rest>, A> => step -> Dropping<Rest, (T, A)>;
    // What is left is generic, as a rule, and must be refused here and not where it is instantiated.
    [T: Copy, Rest, A] 4, Dropping<Look<T, Rest>, A> => step -> Dropping<Rest, A>;
    [T: ?Sized, Rest, A] 5, Dropping<Look<T, Rest>, A> => step -> Dropping<Refused, ()>;
    // Most steps come after the end. In the first tier, they are quick to compile.
    [A] 0, Dropping<Passes, A> => step -> Dropping<Passes, A>;
    [A] 0, Dropping<Refused, A> => step -> Dropping<Refused, A>;

    [T: Destructor] 0, Look<T> => has_no_destructor -> Refused;
    [T] 1, Look<T> => has_no_destructor -> Passes;

    [T: IntoIterator] 0, Look<T> => unless_iterated -> Passes;
    [T] 1, Look<T> => unless_iterated -> Look<T>;

    [T] 1, Look<T> => unless_boxed -> Look<T>;

    [T: ForStatics] 0, Look<T> => unless_static -> Passes;
    [T: ?Sized] 1, Look<T> => unless_static -> Look<T>;
}

impl<Aside> Tier<0, Dropping<Passes, Aside>> {
    pub fn verdict(&self) -> Passes {
        Passes
    }

    pub fn aside(&self) -> Witness<Aside> {
        Witness::NEW
    }
}

impl<Left, Aside> Tier<1, Dropping<Left, Aside>> {
    pub fn aside(&self) -> Witness<()> {
        Witness::NEW
    }
}

#[cfg(feature = "alloc")]
answers! {
    [T: ?Sized] 0, Look<Box<T>> => unless_boxed -> Passes;
}

#[cfg(feature = "alloc")]
impl<T: ?Sized> Tier<0, Look<Box<T>>> {
    /// `part`, since only a box lets a pattern take its target apart.
    pub fn if_boxed<P: ?Sized>(&self, part: Witness<P>) -> Witness<P> {
        part
    }
}

impl<T: ?Sized> Tier<1, Look<T>> {
    pub fn if_boxed<P: ?Sized>(&self, _: Witness<P>) -> Witness<&'static ()> {
        Witness::NOTHING
    }
}

impl<T> Witness<T> {
    /// This witness. In a `const` block, that fails once code is generated if the type has drop glue.
    #[track_caller]
    pub const fn without_drop_glue(self, refusal: &str) -> Self {
        assert!(!mem::needs_drop::<T>(), "{}", refusal);
        self
    }
}

/// A type with an `impl Drop` of its own.
pub trait Destructor {}

#[expect(
    drop_bounds,
    reason = "it is the impl that matters here, not whether there is drop glue"
)]
impl<T: ?Sized + Drop> Destructor for T {}

/// A name in capitals of such a type is taken for a `static`, which no frame drops.
pub trait ForStatics {}

#[cfg(feature = "std")]
mod with_std {
    use std::sync::{LazyLock, Mutex, OnceLock, RwLock};

    use super::ForStatics;

    impl<T, F> ForStatics for LazyLock<T, F> {}
    impl<T> ForStatics for OnceLock<T> {}
    impl<T> ForStatics for Mutex<T> {}
    impl<T> ForStatics for RwLock<T> {}
}

impl<T: ForStatics> Tier<0, Look<T>> {
    /// The borrow checker confirms what `unless_static` assumes.
    pub fn confirm_static(&self, _: &'static T) {}
}

impl<T: ?Sized> Tier<1, Look<T>> {
    pub fn confirm_static(&self, _: &T) {}
}
