//! Sorts a field by its type, for the plan and for the run.

use core::marker::PhantomData;
use core::ptr;

use super::contents::{Empty, Quiet};
use super::link::Link;
use super::take_apart::{Last, Shared};
use crate::__checks::autoref::{Ask, Tier, ask};
use crate::__checks::unreachable_value;
use crate::__checks::verdict::{Passes, Refused};

/// The question about a field of type `F` in a node of type `N`.
pub struct Field<N, F, const MAY_NEED_DROP: bool>(PhantomData<(N, F)>);

/// Starts that question.
pub fn field<N, F, const MAY_NEED_DROP: bool>() -> Ask<Field<N, F, MAY_NEED_DROP>> {
    ask()
}

/// The answer: a field of type `F` is of the sort `S`.
pub struct Sorted<F, S>(PhantomData<(F, S)>);

impl<F, S> Clone for Sorted<F, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F, S> Copy for Sorted<F, S> {}

/// Its drop cannot be noticed.
pub struct Unnoticed;

/// It owns nodes and nothing else that matters, and can be emptied.
pub struct EmptiableLink;

/// It owns nodes and nothing else that matters.
pub struct FixedLink;

/// It can be emptied.
pub struct Emptiable;

/// It can only stay, or be dropped with its node.
pub struct Opaque;

macro_rules! sorts {
    ($($rank:literal [$($bounds:tt)*] $sort:ident;)*) => {$(
        impl<N, F: $($bounds)*> Tier<$rank, Field<N, F, true>> {
            pub fn sort(&self) -> Sorted<F, $sort> {
                Sorted(PhantomData)
            }
        }
    )*};
}

impl<N, F> Tier<0, Field<N, F, false>> {
    pub fn sort(&self) -> Sorted<F, Unnoticed> {
        Sorted(PhantomData)
    }
}

sorts! {
    0 [Copy] Unnoticed;
    1 [Quiet] Unnoticed;
    2 [Link<Node = N> + Empty] EmptiableLink;
    3 [Link<Node = N>] FixedLink;
    4 [Empty] Emptiable;
    5 [Sized] Opaque;
}

/// Whether a field of type `F` can be part of a leaf, and its value there.
pub struct Filler<F, Exists>(PhantomData<F>, Exists);

impl<F, Exists> Filler<F, Exists> {
    pub fn exists(self) -> Exists {
        self.1
    }
}

impl<F: Empty> Filler<F, Passes> {
    pub fn make(self) -> F {
        F::default()
    }
}

impl<F> Filler<F, Refused> {
    pub fn make(self) -> F {
        unreachable_value()
    }
}

impl<N, F: Empty, const D: bool> Tier<0, Field<N, F, D>> {
    pub fn filler(&self) -> Filler<F, Passes> {
        Filler(PhantomData, Passes)
    }
}

impl<N, F, const D: bool> Tier<1, Field<N, F, D>> {
    pub fn filler(&self) -> Filler<F, Refused> {
        Filler(PhantomData, Refused)
    }
}

/// One field of a node.
pub struct Slot<'a, F, S>(&'a mut F, PhantomData<S>);

impl<F, S> Sorted<F, S> {
    pub fn of(self, field: &mut F) -> Slot<'_, F, S> {
        Slot(field, PhantomData)
    }
}

/// A [`Slot`] of any type, in a node of type `N`.
pub trait Part<N> {
    /// Whether it can stand among a node's last links.
    fn holds_only_nodes(&self) -> bool;

    /// Drops what can be noticed of it, in place, or returns false if nothing can replace that.
    fn empty(&mut self) -> bool;

    /// As [`Link::owns_node`].
    fn owns_node(&mut self, shared: &mut Shared) -> bool;

    /// Drops it in place, or unpacks it into `last` if that is given and this is a link.
    ///
    /// # Safety
    ///
    /// The field may not be used or dropped afterwards, not even if this panics.
    unsafe fn consume(&mut self, last: Option<&mut Last<'_, N>>);
}

macro_rules! parts {
    ($($sort:ident [$($bounds:tt)*] only_nodes: $only_nodes:literal, empty: $empty:expr, $($link:ident)?;)*) => {$(
        impl<N, F: $($bounds)*> Part<N> for Slot<'_, F, $sort> {
            fn holds_only_nodes(&self) -> bool {
                $only_nodes
            }

            fn empty(&mut self) -> bool {
                $empty(&mut *self.0)
            }

            fn owns_node(&mut self, _shared: &mut Shared) -> bool {
                $($link::owns_node(self.0, _shared) ||)? false
            }

            unsafe fn consume(&mut self, _last: Option<&mut Last<'_, N>>) {
                $(if let Some(last) = _last {
                    // SAFETY: the caller gives the field up. A link does not pin what it owns.
                    return $link::unpack(unsafe { ptr::read(self.0) }, last);
                })?
                // SAFETY: the caller gives the field up.
                unsafe { ptr::drop_in_place(self.0) }
            }
        }
    )*};
}

parts! {
    Unnoticed [Sized] only_nodes: true, empty: (|_| true), ;
    EmptiableLink [Link<Node = N> + Empty] only_nodes: true, empty: reset, Link;
    FixedLink [Link<Node = N>] only_nodes: true, empty: (|_| false), Link;
    Emptiable [Empty] only_nodes: false, empty: reset, ;
    Opaque [Sized] only_nodes: false, empty: (|_| false), ;
}

fn reset<F: Empty>(field: &mut F) -> bool {
    *field = F::default();
    true
}
