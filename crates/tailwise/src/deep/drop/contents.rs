//! Two things that `deep::Drop` asks about a field's type.

use alloc::borrow::{Cow, ToOwned};
use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet, BinaryHeap, LinkedList, VecDeque};
use alloc::rc::{self, Rc};
use alloc::string::String;
#[cfg(target_has_atomic = "ptr")]
use alloc::sync::{self, Arc};
use alloc::vec::Vec;
use core::cell::{Cell, OnceCell, RefCell};
use core::marker::PhantomData;
use core::ptr::NonNull;

use crate::__checks::containers::Container;
use crate::__checks::verdict::{Look, Passes};

/// Dropping any value of the type at most frees memory, so it can be early or late.
pub trait Quiet {}

/// A list of quiet types.
pub trait AllQuiet {}

impl AllQuiet for Passes {}
impl<T: ?Sized + Quiet, Rest: AllQuiet> AllQuiet for Look<T, Rest> {}
impl<T: ?Sized + Container> Quiet for T where T::Inside<Passes>: AllQuiet {}

/// The type's `Default` runs none of the user's code, when it is made or when it is dropped.
pub trait Empty: Default {}

macro_rules! implement {
    ($name:ident for $([$($generics:tt)*] $kind:ty),* $(,)?) => {
        $(impl<$($generics)*> $name for $kind {})*
    };
}

macro_rules! quiet_and_empty {
    ($($kinds:tt)*) => {
        implement!(Quiet for $($kinds)*);
        implement!(Empty for $($kinds)*);
    };
}

quiet_and_empty! {
    [] (), [] bool, [] char, [] f32, [] f64,
    [] i8, [] i16, [] i32, [] i64, [] i128, [] isize,
    [] u8, [] u16, [] u32, [] u64, [] u128, [] usize,
    [T: ?Sized] PhantomData<T>,
}

implement! {
    Quiet for [T: ?Sized] *const T, [T: ?Sized] *mut T, [T: ?Sized] NonNull<T>,
    [T: ?Sized + Quiet] Rc<T>, [T: ?Sized] rc::Weak<T>,
}

implement! {
    Empty for [] String, [] alloc::ffi::CString, [] &str, [] Box<str>, [] Rc<str>,
    [B: ?Sized + ToOwned<Owned: Empty>] Cow<'_, B>,
    [T] &[T], [T] &mut [T], [T] Box<[T]>, [T] Rc<[T]>,
    [T] Option<T>, [T] rc::Weak<T>, [T] OnceCell<T>,
    [T] Vec<T>, [T] VecDeque<T>, [T] LinkedList<T>, [T: Ord] BinaryHeap<T>,
    [T] BTreeSet<T>, [K, V] BTreeMap<K, V>,
    [T: Empty] Box<T>, [T: Empty] Rc<T>, [T: Empty] Cell<T>, [T: Empty] RefCell<T>,
    [A: Empty] (A,),
    [A: Empty, B: Empty] (A, B),
    [A: Empty, B: Empty, C: Empty] (A, B, C),
    [A: Empty, B: Empty, C: Empty, D: Empty] (A, B, C, D),
}

impl<T: Empty, const N: usize> Empty for [T; N] where Self: Default {}

#[cfg(target_has_atomic = "ptr")]
const _: () = {
    implement!(Quiet for [T: ?Sized + Quiet] Arc<T>, [T: ?Sized] sync::Weak<T>);
    implement!(Empty for [] Arc<str>, [T] Arc<[T]>, [T: Empty] Arc<T>, [T] sync::Weak<T>);
};

#[cfg(feature = "std")]
const _: () = {
    use std::collections::{HashMap, HashSet};
    use std::sync::{Mutex, OnceLock, RwLock};

    implement!(Quiet for [] std::hash::RandomState);
    implement! {
        Empty for [] std::ffi::OsString, [] std::path::PathBuf, [T] OnceLock<T>,
        [T, S: Default] HashSet<T, S>, [K, V, S: Default] HashMap<K, V, S>,
        [T: Empty] Mutex<T>, [T: Empty] RwLock<T>,
    }
};
