//! How `deep::Drop` empties a struct that has no leaf to swap in.
//!
//! A type's fields are dropped after its `Drop::drop` returns, on the caller's stack. So whatever is
//! to be dropped on another stack must be moved out first, and leave something harmless behind.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet, LinkedList, VecDeque};
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::mem;

/// A type whose `Default` holds nothing, so that dropping it runs no destructor of the user's.
pub trait Emptiable: Default {}

impl Emptiable for String {}
impl<T> Emptiable for Option<T> {}
impl<T> Emptiable for Vec<T> {}
impl<T> Emptiable for VecDeque<T> {}
impl<T> Emptiable for LinkedList<T> {}
impl<T> Emptiable for BTreeSet<T> {}
impl<K, V> Emptiable for BTreeMap<K, V> {}
impl<T> Emptiable for Box<[T]> {}
impl<T: Emptiable> Emptiable for Box<T> {}
impl<T: Emptiable> Emptiable for Rc<T> {}
impl<T: Emptiable> Emptiable for RefCell<T> {}
#[cfg(feature = "std")]
impl<T, S: Default> Emptiable for std::collections::HashSet<T, S> {}
#[cfg(feature = "std")]
impl<K, V, S: Default> Emptiable for std::collections::HashMap<K, V, S> {}

/// A field whose type the derive cannot judge by its name, such as an alias.
///
/// `Field(&mut field).vacate()` finds the inherent method if it can, and else [`InertField`]'s.
pub struct Field<'a, T>(pub &'a mut T);

impl<T: Emptiable> Field<'_, T> {
    /// Moves the contents out.
    pub fn vacate(self) -> T {
        mem::take(self.0)
    }
}

/// The fallback for a [`Field`] that cannot be emptied: it may stay if it has no destructor.
pub trait InertField<T>: Sized {
    /// Leaves the field where it is.
    fn vacate(self)
    where
        T: Inert,
    {
    }
}

impl<T> InertField<T> for Field<'_, T> {}

/// A type with no destructor.
#[diagnostic::on_unimplemented(
    message = "`deep::Drop` finds no leaf to swap in: it cannot make an empty `{Self}`",
    label = "this field has to be moved out to keep the order of destructors",
    note = "supply a value with no children, as in `#[deep(leaf = EXPR)]` below the derive",
    note = "or remove the derive, and wrap the recursive field or the root in `tailwise::Deep`"
)]
pub trait Inert {}

#[diagnostic::do_not_recommend]
impl<T: Copy> Inert for T {}

/// A field that owns nodes of type `N`, and nothing else with a destructor.
pub trait Link<N> {
    /// The node that would be dropped last.
    fn last_node(&mut self) -> Option<&mut N>;

    /// Removes that node.
    fn pop_node(&mut self) -> Option<N>;
}

impl<N> Link<N> for Option<Box<N>> {
    fn last_node(&mut self) -> Option<&mut N> {
        self.as_deref_mut()
    }

    fn pop_node(&mut self) -> Option<N> {
        self.take().map(|node| *node)
    }
}

impl<N> Link<N> for Vec<N> {
    fn last_node(&mut self) -> Option<&mut N> {
        self.last_mut()
    }

    fn pop_node(&mut self) -> Option<N> {
        self.pop()
    }
}

impl<N> Link<N> for Vec<Box<N>> {
    fn last_node(&mut self) -> Option<&mut N> {
        self.last_mut().map(|node| &mut **node)
    }

    fn pop_node(&mut self) -> Option<N> {
        self.pop().map(|node| *node)
    }
}

/// Drops the tree at `root`, but for the node that would be dropped last, which
/// takes the root's place. That keeps the order where a node's links are its last fields, and needs
/// no value that the tree does not already hold.
///
/// `last_link` gives the last of a node's links that is not empty.
pub fn drop_all_but_last<N>(root: &mut N, last_link: fn(&mut N) -> Option<&mut dyn Link<N>>) {
    if let Some(last) = pop_last(root, last_link) {
        drop(mem::replace(root, last));
    }
}

fn pop_last<N>(root: &mut N, last_link: fn(&mut N) -> Option<&mut dyn Link<N>>) -> Option<N> {
    let mut link: &mut dyn Link<N> = last_link(root)?;
    while last_link(link.last_node()?).is_some() {
        link = last_link(link.last_node()?)?;
    }
    link.pop_node()
}
