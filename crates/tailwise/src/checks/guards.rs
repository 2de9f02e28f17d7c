//! Whether dropping a value before a call, and not after it, could be noticed.
//!
//! The question holds a list of types still to look at. Each `step` settles the first, or replaces
//! it with the types inside it.

use alloc::boxed::Box;
use alloc::collections::{
    BTreeMap, BTreeSet, BinaryHeap, LinkedList, VecDeque, btree_map, btree_set, vec_deque,
};
use alloc::rc::{self, Rc};
use alloc::vec::{self, Vec};
use core::cell::{self, Cell, RefCell};
use core::iter;
use core::marker::PhantomData;
use core::ops::Deref;
use core::pin::Pin;
use core::ptr::NonNull;

use super::autoref::{Ask, Tier, answers, ask};
use super::unreachable_value;
use super::witness::Witness;

/// The value may be dropped early.
pub struct Passes;

/// The value must live until the call returns.
pub struct Guard;

/// `T` is next, and then `Rest`.
pub struct Look<T: ?Sized, Rest = Passes>(PhantomData<(*const T, Rest)>);

impl<T: ?Sized> Witness<T> {
    pub fn look(self) -> Ask<Look<T>> {
        ask()
    }
}

impl<T> Witness<T> {
    pub fn value(self) -> T {
        unreachable_value()
    }
}

answers! {
    [T: Copy, Rest] 0, Look<T, Rest> => step -> Rest;
    [T: ?Sized + Container, Rest] 1, Look<T, Rest> => step -> T::Inside<Rest>;
    [T: ?Sized + Resource, Rest] 2, Look<T, Rest> => step -> Guard;
    [T: ?Sized + Destructor, Rest] 3, Look<T, Rest> => step -> Guard;
    [T: ?Sized + Send, Rest] 4, Look<T, Rest> => step -> Rest;
    // `Sync` but not `Send` is the mark of a lock's guard, and it shows through any struct.
    [T: ?Sized + Sync, Rest] 5, Look<T, Rest> => step -> Guard;
    [T: ?Sized, Rest] 6, Look<T, Rest> => step -> Rest;
    [] 0, Passes => step -> Passes;
    [] 0, Guard => step -> Guard;

    [T: Destructor] 0, Look<T> => has_no_destructor -> Guard;
    [T] 1, Look<T> => has_no_destructor -> Passes;

    [T: StdGuard] 0, Look<T> => is_no_std_guard -> Guard;
    [T] 1, Look<T> => is_no_std_guard -> Passes;

    [P: Transparent] 0, Look<P> => past_pointer -> Look<P::Target>;
    [P: ?Sized + Deref] 1, Look<P> => past_pointer -> Guard;
    [T: ?Sized] 2, Look<T> => past_pointer -> Passes;
    [] 0, Passes => past_pointer -> Passes;
    [] 0, Guard => past_pointer -> Guard;

    [T: Copy] 0, Look<T> => owns_nothing -> Passes;
    [T: Borrowing] 1, Look<T> => owns_nothing -> Passes;
    [T] 2, Look<T> => owns_nothing -> Guard;

    [T: Borrowing] 0, Look<T> => points_elsewhere -> Passes;
    [T] 1, Look<T> => points_elsewhere -> Guard;
}

impl Tier<0, Guard> {
    pub fn verdict(&self) -> Guard {
        Guard
    }
}

impl<Q> Tier<1, Q> {
    pub fn verdict(&self) -> Passes {
        Passes
    }
}

/// A type with an `impl Drop` of its own.
pub trait Destructor {}

#[expect(
    drop_bounds,
    reason = "it is the impl that matters here, not whether there is drop glue"
)]
impl<T: ?Sized + Drop> Destructor for T {}

/// A pointer whose `Deref` runs none of the user's code.
pub trait Transparent: Deref {}

impl<T: ?Sized> Transparent for &T {}
impl<T: ?Sized> Transparent for Box<T> {}
impl<T: ?Sized> Transparent for Rc<T> {}
#[cfg(target_has_atomic = "ptr")]
impl<T: ?Sized> Transparent for alloc::sync::Arc<T> {}

/// A pointer that does not own its target.
pub trait Borrowing {}

impl<T: ?Sized> Borrowing for &T {}
impl<T: ?Sized> Borrowing for &mut T {}
impl<T: ?Sized> Borrowing for *const T {}
impl<T: ?Sized> Borrowing for *mut T {}
impl<T: ?Sized> Borrowing for NonNull<T> {}
impl<T: ?Sized> Borrowing for rc::Weak<T> {}
#[cfg(target_has_atomic = "ptr")]
impl<T: ?Sized> Borrowing for alloc::sync::Weak<T> {}
impl<P: Borrowing> Borrowing for Option<P> {}

/// A type of std whose drop frees memory and drops what is inside, and does no more.
pub trait Container {
    type Inside<Rest>;
}

/// A type of std whose drop releases something, though it has no `impl Drop` to show it.
pub trait Resource {}

/// A guard that has no `into_…` method, so that a call to one leaves it in place.
pub trait StdGuard {}

impl<T: ?Sized> StdGuard for cell::Ref<'_, T> {}
impl<T: ?Sized> StdGuard for cell::RefMut<'_, T> {}

macro_rules! list {
    ($rest:ty;) => { $rest };
    ($rest:ty; $first:ident $($more:ident)*) => { Look<$first, list!($rest; $($more)*)> };
}

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty => $($inside:ident)*;)*) => {$(
        impl<$($generics)*> Container for $container {
            type Inside<Rest> = list!(Rest; $($inside)*);
        }
    )*};
}

containers! {
    [T: ?Sized] &mut T => ;
    [T: ?Sized] rc::Weak<T> => ;
    [T: ?Sized] Box<T> => T;
    [T: ?Sized] Rc<T> => T;
    [T: ?Sized] Cell<T> => T;
    [T: ?Sized] RefCell<T> => T;
    [P] Pin<P> => P;
    [T] Option<T> => T;
    [T, E] Result<T, E> => T E;
    [T] [T] => T;
    [T, const N: usize] [T; N] => T;
    [A] (A,) => A;
    [A, B] (A, B) => A B;
    [A, B, C] (A, B, C) => A B C;
    [A, B, C, D] (A, B, C, D) => A B C D;
    [T] Vec<T> => T;
    [T] VecDeque<T> => T;
    [T] LinkedList<T> => T;
    [T] BinaryHeap<T> => T;
    [T] BTreeSet<T> => T;
    [K, V] BTreeMap<K, V> => K V;
    [T] vec::IntoIter<T> => T;
    [T] vec_deque::IntoIter<T> => T;
    [T] btree_set::IntoIter<T> => T;
    [K, V] btree_map::IntoIter<K, V> => K V;
    [T, const N: usize] core::array::IntoIter<T, N> => T;
    [T] core::option::IntoIter<T> => T;
    [I] iter::Enumerate<I> => I;
    [I] iter::Rev<I> => I;
    [I] iter::Skip<I> => I;
    [I] iter::Take<I> => I;
    [I: Iterator] iter::Peekable<I> => I;
    [I, F] iter::Map<I, F> => I;
    [I, F] iter::Filter<I, F> => I;
    [A, B] iter::Chain<A, B> => A B;
    [A, B] iter::Zip<A, B> => A B;
}

#[cfg(target_has_atomic = "ptr")]
containers! {
    [T: ?Sized] alloc::sync::Weak<T> => ;
    [T: ?Sized] alloc::sync::Arc<T> => T;
}

impl<T: ?Sized> Resource for cell::Ref<'_, T> {}
impl<T: ?Sized> Resource for cell::RefMut<'_, T> {}

#[cfg(feature = "std")]
mod with_std {
    use std::collections::{HashMap, HashSet, hash_map};
    use std::sync::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard, mpsc};
    use std::{fs, io, net, process, thread};

    use super::{Container, Look, Resource, StdGuard};

    containers! {
        [K, V, S] HashMap<K, V, S> => K V;
        [T, S] HashSet<T, S> => T;
        [K, V] hash_map::IntoIter<K, V> => K V;
        [T: ?Sized] Mutex<T> => T;
        [T: ?Sized] RwLock<T> => T;
        [R: ?Sized] io::BufReader<R> => R;
        [R] io::Lines<R> => R;
    }

    impl<T: ?Sized> StdGuard for MutexGuard<'_, T> {}
    impl<T: ?Sized> StdGuard for RwLockReadGuard<'_, T> {}
    impl<T: ?Sized> StdGuard for RwLockWriteGuard<'_, T> {}

    impl Resource for fs::File {}
    impl Resource for fs::ReadDir {}
    impl Resource for io::StdoutLock<'_> {}
    impl Resource for io::StderrLock<'_> {}
    impl Resource for io::PipeReader {}
    impl Resource for io::PipeWriter {}
    impl Resource for net::TcpListener {}
    impl Resource for net::TcpStream {}
    impl Resource for net::UdpSocket {}
    impl Resource for process::Child {}
    impl Resource for process::ChildStdin {}
    impl<T> Resource for mpsc::Receiver<T> {}
    impl<T> Resource for mpsc::Sender<T> {}
    impl<T> Resource for mpsc::SyncSender<T> {}
    impl<T> Resource for thread::JoinHandle<T> {}
}
