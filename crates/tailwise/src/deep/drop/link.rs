//! Fields that own nodes, and how to get the last node out of each.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, LinkedList, VecDeque};
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::convert::identity;

use super::contents::Quiet;
use super::take_apart::{Last, Shared, each};
use crate::__checks::verdict::{Passes, Refused};

/// A type that owns nodes, and nothing else whose drop can be noticed. A node is a link to itself.
pub trait Link: Sized {
    /// The type with the derive.
    type Node;

    /// [`Passes`] if every value owns a node.
    type IsNeverEmpty;

    /// Whether dropping this, after the pointers in `shared`, is certain to drop a node. If not, its own
    /// pointers have been added to `shared`.
    fn owns_node(&mut self, shared: &mut Shared) -> bool;

    /// Drops this in the usual order, but for the last node, which it leaves in `last`.
    fn unpack(self, last: &mut Last<'_, Self::Node>);
}

/// Makes a type with the derive a [`Link`], in the body of that impl.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_node {
    () => {
        type Node = Self;
        type IsNeverEmpty = $crate::__checks::Passes;

        fn owns_node(&mut self, _: &mut $crate::__stack::drop::Shared) -> ::core::primitive::bool {
            true
        }

        fn unpack(self, __last: &mut $crate::__stack::drop::Last<'_, Self>) {
            __last.put(self);
        }
    };
}

/// Links with one link inside, by how to borrow that and how to take it.
macro_rules! holders {
    ($($holder:ty: $borrow:expr, $take:expr;)*) => {$(
        impl<L: Link> Link for $holder {
            type Node = L::Node;
            type IsNeverEmpty = L::IsNeverEmpty;

            fn owns_node(&mut self, shared: &mut Shared) -> bool {
                let borrow: fn(&mut Self) -> &mut L = $borrow;
                borrow(self).owns_node(shared)
            }

            fn unpack(self, last: &mut Last<'_, L::Node>) {
                let take: fn(Self) -> L = $take;
                take(self).unpack(last);
            }
        }
    )*};
}

/// Links that drop their links in the order of their iterators.
macro_rules! collections {
    ($([$($generics:tt)*] $collection:ty: $never_empty:ty, $borrow:path, $take:path;)*) => {$(
        impl<L: Link, $($generics)*> Link for $collection {
            type Node = L::Node;
            type IsNeverEmpty = $never_empty;

            fn owns_node(&mut self, shared: &mut Shared) -> bool {
                $borrow(self).into_iter().any(|link| link.owns_node(shared))
            }

            fn unpack(self, last: &mut Last<'_, L::Node>) {
                each(IntoIterator::into_iter($take(self)), |link| link.unpack(last));
            }
        }
    )*};
}

holders! {
    Box<L>: |boxed| boxed, |boxed| *boxed;
    Cell<L>: Cell::get_mut, Cell::into_inner;
    RefCell<L>: RefCell::get_mut, RefCell::into_inner;
}

collections! {
    [] Option<L>: Refused, identity, identity;
    [] Vec<L>: Refused, identity, identity;
    [] VecDeque<L>: Refused, identity, identity;
    [] LinkedList<L>: Refused, identity, identity;
    [] Box<[L]>: Refused, identity, identity;
    [const N: usize] [L; N]: L::IsNeverEmpty, identity, identity;
    [K: Quiet] BTreeMap<K, L>: Refused, BTreeMap::values_mut, BTreeMap::into_values;
}

#[cfg(feature = "std")]
const _: () = {
    use std::collections::HashMap;
    use std::sync::{LockResult, Mutex, PoisonError, RwLock};

    fn unpoisoned<T>(result: LockResult<T>) -> T {
        result.unwrap_or_else(PoisonError::into_inner)
    }

    holders! {
        Mutex<L>: |lock| unpoisoned(lock.get_mut()), |lock| unpoisoned(lock.into_inner());
        RwLock<L>: |lock| unpoisoned(lock.get_mut()), |lock| unpoisoned(lock.into_inner());
    }

    collections! {
        [K: Quiet, S] HashMap<K, L, S>: Refused, HashMap::values_mut, HashMap::into_values;
    }
};

impl<A: Link, B: Link<Node = A::Node>> Link for (A, B) {
    type Node = A::Node;
    type IsNeverEmpty = B::IsNeverEmpty;

    fn owns_node(&mut self, shared: &mut Shared) -> bool {
        self.0.owns_node(shared) || self.1.owns_node(shared)
    }

    fn unpack(self, last: &mut Last<'_, A::Node>) {
        let links: [Result<A, B>; 2] = [Ok(self.0), Err(self.1)];
        each(links.into_iter(), |link| match link {
            Ok(first) => first.unpack(last),
            Err(second) => second.unpack(last),
        });
    }
}

/// A counted pointer.
trait Counted {
    /// Its own address, if [`goes_with`](Self::goes_with) on another pointer may have to replace it.
    fn place(&mut self) -> Option<*mut ()>;

    /// Whether its target is certain to go with this many pointers to it, this one included.
    ///
    /// # Safety
    ///
    /// `others` gives the [places](Self::place) of other pointers to that target, which are free to be written.
    unsafe fn goes_with(&mut self, pointers: usize, others: impl FnOnce() -> Vec<*mut ()>) -> bool;
}

macro_rules! counted {
    ($pointer:ident) => {
        impl<L: Link<IsNeverEmpty = Passes>> Link for $pointer<L> {
            type Node = L::Node;
            type IsNeverEmpty = Refused;

            fn owns_node(&mut self, shared: &mut Shared) -> bool {
                let address: usize = $pointer::as_ptr(self).addr();
                let goes: bool = $pointer::get_mut(self).is_some()
                    // SAFETY: they are earlier links of the node, which this one walk has borrowed and left.
                    || unsafe { self.goes_with(shared.count(address) + 1, || shared.places(address)) };
                if !goes {
                    shared.add(address, self.place());
                }
                goes
            }

            fn unpack(self, last: &mut Last<'_, L::Node>) {
                let mut this: Option<Self> = Some(self);
                // The node before goes first, since it may hold this one, or look at it. A second try
                // finishes that if one of its destructors panics.
                each([false, false, true].into_iter(), |is_ready| {
                    let Some(pointer) = &mut this else { return };
                    let address: usize = $pointer::as_ptr(pointer).addr();
                    if is_ready {
                        if let Some(inner) = this.take().and_then($pointer::into_inner) {
                            inner.unpack(last);
                        }
                    } else if $pointer::get_mut(pointer).is_some()
                        // SAFETY: they are links of the node before, and have just been found.
                        || unsafe { pointer.goes_with(last.pointers_to(address) + 1, || last.places(address)) }
                    {
                        last.clear();
                    }
                });
            }
        }
    };
}

counted!(Rc);

impl<T> Counted for Rc<T> {
    fn place(&mut self) -> Option<*mut ()> {
        None
    }

    /// Weak pointers stay valid for as long as they would have. Only a destructor could make a lasting
    /// pointer of one meanwhile.
    unsafe fn goes_with(&mut self, pointers: usize, _: impl FnOnce() -> Vec<*mut ()>) -> bool {
        Rc::strong_count(self) == pointers
    }
}

#[cfg(target_has_atomic = "ptr")]
const _: () = {
    use alloc::sync::Arc;

    counted!(Arc);

    impl<T> Counted for Arc<T> {
        fn place(&mut self) -> Option<*mut ()> {
            (Arc::weak_count(self) > 0).then_some(core::ptr::from_mut(self).cast())
        }

        /// Another thread can upgrade a weak pointer at any time, so this cuts those off: the target moves to a
        /// new allocation, and all the pointers follow it.
        unsafe fn goes_with(
            &mut self,
            pointers: usize,
            others: impl FnOnce() -> Vec<*mut ()>,
        ) -> bool {
            let is_all_ours = |this: &Self| Arc::strong_count(this) == pointers;
            if !is_all_ours(self) {
                return false;
            }
            // The second reading sees a weak pointer that was upgraded and then dropped.
            if Arc::weak_count(self) == 0 {
                return is_all_ours(self);
            }
            let others: Vec<*mut ()> = others();
            // SAFETY: each pointer is written back, and nothing in between can unwind. `self` keeps the target
            // alive while the others are dropped.
            unsafe {
                others
                    .iter()
                    .for_each(|other| other.cast::<Self>().drop_in_place());
                let target: Result<T, Self> = Arc::try_unwrap(core::ptr::read(self));
                let is_ours: bool = target.is_ok();
                core::ptr::write(self, target.map_or_else(identity, Arc::new));
                others
                    .iter()
                    .for_each(|other| other.cast::<Self>().write(self.clone()));
                is_ours
            }
        }
    }
};
