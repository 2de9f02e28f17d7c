//! Whether a value that `tabulate` reads or clones can change through a shared reference.
//!
//! No one test tells. `RefUnwindSafe` finds a cell at any depth of any struct, but not a lock or an atomic.
//! A walk through containers and pointers finds those by name. A struct that holds one cannot derive `Clone`,
//! so the walk collects the types that are not `Clone`, and rustc's rule for constants judges them.

use core::cell::{Cell, OnceCell, RefCell, UnsafeCell};
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Deref;
use core::panic::RefUnwindSafe;
use core::sync::atomic;

use crate::__checks::autoref::{Tier, answers};
use crate::__checks::containers::Container;
use crate::__checks::verdict::{Look, Passes, Refused};

/// The types that are still to look at, and a nested tuple of those that were opaque.
pub struct Search<Left, Opaque>(PhantomData<(Left, Opaque)>);

answers! {
    [T: ?Sized + RefUnwindSafe] 0, Look<T> => hides_no_cell -> Look<T>;
    [T: ?Sized] 1, Look<T> => hides_no_cell -> Refused;

    [Left] 0, Left => search -> Search<Left, ()>;

    [T: ?Sized + Changeable, Rest, O] 0, Search<Look<T, Rest>, O> => further -> Search<Refused, ()>;
    [T: ?Sized + Container, Rest, O] 1, Search<Look<T, Rest>, O> => further -> Search<T::Inside<Rest>, O>;
    [T: ?Sized + Deref, Rest, O] 2, Search<Look<T, Rest>, O> => further -> Search<Look<T::Target, Rest>, O>;
    [T: Clone, Rest, O] 3, Search<Look<T, Rest>, O> => further -> Search<Rest, O>;
    [T, Rest, O] 4, Search<Look<T, Rest>, O> => further -> Search<Rest, (T, O)>;
    [T: ?Sized, Rest, O] 5, Search<Look<T, Rest>, O> => further -> Search<Rest, O>;
    [O] 0, Search<Passes, O> => further -> Search<Passes, O>;
    [O] 0, Search<Refused, O> => further -> Search<Refused, O>;

    [O] 0, Search<Refused, O> => found -> Refused;
    [Left, O] 1, Search<Left, O> => found -> Passes;
}

impl<Left, Opaque> Tier<0, Search<Left, Opaque>> {
    pub fn tie_opaque(&self, _: &MaybeUninit<Opaque>) {}
}

/// Fails to compile if one of the opaque types has a field that can change. Stable Rust has no bound for
/// that, and the error has rustc's words, so this name, which it quotes, says the rest.
#[doc(hidden)]
#[macro_export]
macro_rules! __tabulate_cannot_share_a_lock_or_an_atomic_so_use_deep {
    ($search:ident) => {
        $search.tie_opaque(const { &::core::mem::MaybeUninit::uninit() })
    };
}

/// A type of std that changes, or changes the world, through a shared reference.
pub trait Changeable {}

impl<T: ?Sized> Changeable for Cell<T> {}
impl<T: ?Sized> Changeable for RefCell<T> {}
impl<T: ?Sized> Changeable for UnsafeCell<T> {}
impl<T> Changeable for OnceCell<T> {}

macro_rules! atomics {
    ($($width:literal: $($atomic:ident)*;)*) => {$($(
        #[cfg(target_has_atomic = $width)]
        impl Changeable for atomic::$atomic {}
    )*)*};
}

atomics! {
    "8": AtomicBool AtomicI8 AtomicU8;
    "16": AtomicI16 AtomicU16;
    "32": AtomicI32 AtomicU32;
    "64": AtomicI64 AtomicU64;
    "ptr": AtomicIsize AtomicUsize;
}

#[cfg(feature = "std")]
mod with_std {
    use std::sync::{Mutex, Once, OnceLock, RwLock, mpsc};

    use super::Changeable;

    impl<T: ?Sized> Changeable for Mutex<T> {}
    impl<T: ?Sized> Changeable for RwLock<T> {}
    impl<T> Changeable for OnceLock<T> {}
    impl<T> Changeable for mpsc::Receiver<T> {}
    impl<T> Changeable for mpsc::Sender<T> {}
    impl<T> Changeable for mpsc::SyncSender<T> {}
    impl<T> Changeable for std::thread::LocalKey<T> {}
    impl Changeable for Once {}
    impl Changeable for std::fs::File {}
    impl Changeable for std::io::Stderr {}
    impl Changeable for std::io::Stdout {}
    impl Changeable for std::net::TcpStream {}
}

/// What `write!` may write to.
#[cfg_attr(
    not(feature = "alloc"),
    diagnostic::on_unimplemented(note = "those two pass only with tailwise's `alloc` feature")
)]
#[diagnostic::on_unimplemented(
    message = "`tabulate` cannot take this function: it writes to a `{Self}`, which would happen only once for each value",
    label = "only a `String` or a `Vec<u8>` is sure to be no output",
    note = "use `#[deep]`, which grows the stack, or `#[cps]`, which continues on the heap"
)]
pub trait InMemory {}

#[cfg(feature = "alloc")]
#[diagnostic::do_not_recommend]
impl InMemory for alloc::string::String {}
#[cfg(feature = "alloc")]
#[diagnostic::do_not_recommend]
impl<T> InMemory for alloc::vec::Vec<T> {}
#[diagnostic::do_not_recommend]
impl<T: InMemory> InMemory for &mut T {}

pub fn in_memory<T: InMemory>(_: &T) {}
