//! The one list of std's containers.

use core::cell::{Cell, OnceCell, RefCell};
use core::ffi::CStr;
use core::iter;
use core::ops::ControlFlow;
use core::pin::Pin;

use super::verdict::Look;

/// A type of std whose drop frees memory and drops what is inside, and does no more.
pub trait Container {
    /// The types inside it, in front of the list `Rest`.
    type Inside<Rest>;
}

macro_rules! list {
    ($rest:ty;) => { $rest };
    ($rest:ty; $first:ty $(, $more:ty)*) => { Look<$first, list!($rest; $($more),*)> };
}

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty $(=> $($inside:ty),*)?;)*) => {$(
        impl<$($generics)*> Container for $container {
            type Inside<Rest> = list!(Rest; $($($inside),*)?);
        }
    )*};
}

containers! {
    [] str;
    [] CStr;
    [T: ?Sized] Cell<T> => T;
    [T: ?Sized] RefCell<T> => T;
    [T] OnceCell<T> => T;
    [P] Pin<P> => P;
    [T] Option<T> => T;
    [T, E] Result<T, E> => T, E;
    [B, C] ControlFlow<B, C> => B, C;
    [T] core::cmp::Reverse<T> => T;
    [T] [T] => T;
    [T, const N: usize] [T; N] => T;
    [A] (A,) => A;
    [A, B] (A, B) => A, B;
    [A, B, C] (A, B, C) => A, B, C;
    [A, B, C, D] (A, B, C, D) => A, B, C, D;
    [T, const N: usize] core::array::IntoIter<T, N> => T;
    [T] core::option::IntoIter<T> => T;
    [I] iter::Enumerate<I> => I;
    [I] iter::Rev<I> => I;
    [I] iter::Skip<I> => I;
    [I] iter::Take<I> => I;
    [I: Iterator] iter::Peekable<I> => I, I::Item;
    [I, F] iter::Map<I, F> => I, F;
    [I, F] iter::Filter<I, F> => I, F;
    [A, B] iter::Chain<A, B> => A, B;
    [A, B] iter::Zip<A, B> => A, B;
}

#[cfg(feature = "alloc")]
const _: () = {
    use alloc::borrow::{Cow, ToOwned};
    use alloc::boxed::Box;
    use alloc::collections::{
        BTreeMap, BTreeSet, BinaryHeap, LinkedList, VecDeque, btree_map, btree_set, linked_list,
        vec_deque,
    };
    use alloc::ffi::CString;
    use alloc::string::String;
    use alloc::vec::{self, Vec};

    containers! {
        [] String;
        [] CString;
        [B: ?Sized + ToOwned] Cow<'_, B> => B::Owned;
        [T: ?Sized] Box<T> => T;
        [T] Vec<T> => T;
        [T] VecDeque<T> => T;
        [T] LinkedList<T> => T;
        [T] BinaryHeap<T> => T;
        [T] BTreeSet<T> => T;
        [K, V] BTreeMap<K, V> => K, V;
        [T] vec::IntoIter<T> => T;
        [T] vec_deque::IntoIter<T> => T;
        [T] linked_list::IntoIter<T> => T;
        [T] btree_set::IntoIter<T> => T;
        [K, V] btree_map::IntoIter<K, V> => K, V;
    }
};

#[cfg(feature = "std")]
containers! {
    [] std::ffi::OsStr;
    [] std::ffi::OsString;
    [] std::path::Path;
    [] std::path::PathBuf;
    [K, V, S] std::collections::HashMap<K, V, S> => K, V, S;
    [T, S] std::collections::HashSet<T, S> => T, S;
    [K, V] std::collections::hash_map::IntoIter<K, V> => K, V;
    [T] std::collections::hash_set::IntoIter<T> => T;
    [T: ?Sized] std::sync::Mutex<T> => T;
    [T: ?Sized] std::sync::RwLock<T> => T;
    [R: ?Sized] std::io::BufReader<R> => R;
    [R] std::io::Lines<R> => R;
}
