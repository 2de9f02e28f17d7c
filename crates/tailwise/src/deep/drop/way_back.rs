//! Whether a field that has to stay behind can lead back to the type with the derive.
//!
//! Only auto traits see inside another type, so this asks one. The derive restates the type's own
//! `RefUnwindSafe`, through a [`Gate`] that is open everywhere but in one function that never runs. A
//! field that has the trait elsewhere, and loses it there, contains the type.

use core::cell::Cell;
use core::marker::PhantomData;
use core::panic::RefUnwindSafe;

use super::field::{Emptiable, EmptiableLink, FixedLink, Opaque, Sorted, Unnoticed};
use super::link::Link;
use crate::__checks::autoref::{Ask, Tier, ask};
use crate::__checks::verdict::{Passes, Refused};

/// Stands between the type `N` and its `Fields`. The lifetime lets a bound on it be false.
pub struct Gate<'a, N, Fields>(PhantomData<(&'a (), N, Fields)>);

/// What lies behind a [`Gate`].
pub trait Passage {
    /// The fields, or [`Closed`] where a `where` clause says so.
    type Behind;
}

impl<N, Fields> Passage for Gate<'_, N, Fields> {
    type Behind = Fields;
}

/// A type that is not `RefUnwindSafe`.
pub type Closed = Cell<()>;

pub struct UnwindSafety<F>(PhantomData<F>);

/// Asks whether `F` is `RefUnwindSafe`. The answer is `Send` if so, which shows through `impl Sized`.
pub fn unwind_safety<F>() -> Ask<UnwindSafety<F>> {
    ask()
}

impl<F: RefUnwindSafe> Tier<0, UnwindSafety<F>> {
    pub fn answer(&self) {}
}

impl<F> Tier<1, UnwindSafety<F>> {
    pub fn answer(&self) -> PhantomData<*const ()> {
        PhantomData
    }
}

pub struct WayBack<F, WhileOpen>(PhantomData<(F, WhileOpen)>);

/// Asks, while the gate is closed, whether a field may stay, given its [`unwind_safety`] elsewhere.
pub fn way_back<F, S, WhileOpen>(_: Sorted<F, S>, _: WhileOpen) -> Ask<WayBack<F, WhileOpen>> {
    ask()
}

/// It has the derive itself. Two types cannot rely on each other so, since one would contain itself.
impl<F: Link<Node = F>, WhileOpen> Tier<0, WayBack<F, WhileOpen>> {
    pub fn may_stay<V>(&self, _if_unknown: &V) -> Passes {
        Passes
    }
}

impl<F: RefUnwindSafe, WhileOpen> Tier<1, WayBack<F, WhileOpen>> {
    pub fn may_stay<V>(&self, _if_unknown: &V) -> Passes {
        Passes
    }
}

impl<F, WhileOpen: Send> Tier<2, WayBack<F, WhileOpen>> {
    pub fn may_stay<V>(&self, _if_unknown: &V) -> Refused {
        Refused
    }
}

/// A cell or a trait object hides what is inside.
impl<F, WhileOpen> Tier<3, WayBack<F, WhileOpen>> {
    pub fn may_stay<V>(&self, _if_unknown: &V) -> V {
        crate::__checks::unreachable_value()
    }
}

macro_rules! is_guarded {
    ($($sort:ident: $verdict:ident),*) => {$(
        impl<F> Sorted<F, $sort> {
            /// Whether recursion through the field is what the derive can guard.
            pub fn is_guarded(self) -> $verdict {
                $verdict
            }
        }
    )*};
}

is_guarded!(Unnoticed: Refused, EmptiableLink: Passes, FixedLink: Passes, Emptiable: Passes, Opaque: Refused);
