//! Whether a field may hold a raw pointer, through which a destructor could find that its node has moved.
//!
//! Only auto traits see inside a struct. A raw pointer is neither `Send` nor `Sync`, and neither is an `Rc`,
//! so a struct around one of those is refused too.

use alloc::rc::{self, Rc};
use core::marker::PhantomData;

use super::field::{Emptiable, EmptiableLink, FixedLink, Opaque, Sorted, Unnoticed};
use crate::__checks::autoref::{Ask, Tier, answers, ask};
use crate::__checks::containers::Container;
use crate::__checks::verdict::{Look, Passes, Refused};

/// The list of types that are still to look at, in a field of the node `N`.
pub struct Pointers<N, Left>(PhantomData<(N, Left)>);

/// Starts that question.
pub fn pointers<N, F>() -> Ask<Pointers<N, Look<F>>> {
    ask()
}

answers! {
    [N, T: ?Sized + Send, Rest] 0, Pointers<N, Look<T, Rest>> => inside -> Pointers<N, Rest>;
    [N, T: ?Sized + Sync, Rest] 1, Pointers<N, Look<T, Rest>> => inside -> Pointers<N, Rest>;
    // Its own fields are asked about one by one.
    [N, Rest] 2, Pointers<N, Look<N, Rest>> => inside -> Pointers<N, Rest>;
    [N, T: Checked, Rest] 3, Pointers<N, Look<T, Rest>> => inside -> Pointers<N, T::Owned<Rest>>;
    [N, T: ?Sized + Container, Rest] 4, Pointers<N, Look<T, Rest>> => inside -> Pointers<N, T::Inside<Rest>>;
    [N, T: ?Sized, Rest] 5, Pointers<N, Look<T, Rest>> => inside -> Pointers<N, Refused>;
    [N] 0, Pointers<N, Passes> => inside -> Pointers<N, Passes>;
    [N] 0, Pointers<N, Refused> => inside -> Pointers<N, Refused>;
}

impl<N> Tier<0, Pointers<N, Passes>> {
    pub fn verdict(&self) -> Passes {
        Passes
    }
}

/// A pointer that cannot dangle.
pub trait Checked {
    /// What it may drop, in front of the list `Rest`.
    type Owned<Rest>;
}

macro_rules! checked {
    ($($pointer:ty => $owned:ty;)*) => {$(
        impl<T: ?Sized> Checked for $pointer {
            type Owned<Rest> = $owned;
        }
    )*};
}

checked! {
    &T => Rest;
    &mut T => Rest;
    rc::Weak<T> => Rest;
    Rc<T> => Look<T, Rest>;
}

#[cfg(target_has_atomic = "ptr")]
checked! {
    alloc::sync::Weak<T> => Rest;
    alloc::sync::Arc<T> => Look<T, Rest>;
}

macro_rules! sorts {
    ($($sort:ident: $is_link:ident, $is_quiet:ident;)*) => {$(
        impl<F> Sorted<F, $sort> {
            pub fn is_link(self) -> $is_link {
                $is_link
            }

            /// Whether it brings no destructor of its own to the drop of a tree.
            pub fn is_quiet(self) -> $is_quiet {
                $is_quiet
            }
        }
    )*};
}

sorts! {
    Unnoticed: Refused, Passes;
    EmptiableLink: Passes, Passes;
    FixedLink: Passes, Passes;
    Emptiable: Refused, Refused;
    Opaque: Refused, Refused;
}
