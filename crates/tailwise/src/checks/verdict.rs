//! The two answers to a question about a type.

use core::marker::PhantomData;

use super::autoref::{Ask, Tier, ask};
use super::witness::Witness;

/// The lowering keeps what the plain function does.
#[derive(Clone, Copy)]
pub struct Passes;

/// It may not.
#[derive(Clone, Copy)]
pub struct Refused;

/// A list of types to look at: `T` is next, and then `Rest`. [`Passes`] is the empty list.
pub struct Look<T: ?Sized, Rest = Passes>(PhantomData<(*const T, Rest)>);

impl<T: ?Sized> Witness<T> {
    /// Starts a question about this type.
    pub fn look(self) -> Ask<Look<T>> {
        ask()
    }
}

impl Tier<0, Passes> {
    pub fn verdict(&self) -> Passes {
        Passes
    }
}

impl<Q> Tier<1, Q> {
    /// Also for a question that its steps did not settle.
    pub fn verdict(&self) -> Refused {
        Refused
    }
}

impl Passes {
    pub fn and<V>(self, other: V) -> V {
        other
    }

    pub fn or<V>(self, _: V) -> Self {
        self
    }
}

impl Refused {
    pub fn and<V>(self, _: V) -> Self {
        self
    }

    pub fn or<V>(self, other: V) -> V {
        other
    }
}
