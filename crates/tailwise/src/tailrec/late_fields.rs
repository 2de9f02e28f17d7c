//! What `accumulate` asks rustc about the fields that a cell takes after the call.

use alloc::boxed::Box;
use alloc::rc::Rc;
use core::ops::Deref;

use super::cells::misshapen;
use crate::__checks::autoref::{Tier, answers};
use crate::__checks::drops::Destructor;
use crate::__checks::verdict::{Look, Passes, Refused};

/// A pointer whose `Deref` runs none of the user's code.
pub trait Inert: Deref {}

impl<T: ?Sized> Inert for &T {}
impl<T: ?Sized> Inert for Box<T> {}
impl<T: ?Sized> Inert for Rc<T> {}
#[cfg(target_has_atomic = "ptr")]
impl<T: ?Sized> Inert for alloc::sync::Arc<T> {}

answers! {
    [P: Inert] 0, Look<P> => past_deref -> Look<P::Target>;
    [P: ?Sized + Deref] 1, Look<P> => past_deref -> Refused;
    [T: ?Sized] 2, Look<T> => past_deref -> Passes;
    [] 0, Passes => past_deref -> Passes;
    [] 0, Refused => past_deref -> Refused;
}

// Two parts of one variable drop in the order of its type's declaration, which a macro cannot see. That is
// no matter if one of them is `Copy`, or if they go from a `Source` into a `Cell` of the same type.
answers! {
    [A: Copy, B, Source, Cell] 0, Look<(&A, &B, &Source, &Cell)> => keeps_order -> Passes;
    [A, B: Copy, Source, Cell] 1, Look<(&A, &B, &Source, &Cell)> => keeps_order -> Passes;
    [A, B, Cell] 2, Look<(&A, &B, &Cell, &Cell)> => keeps_order -> Passes;
    [A, B, Cell] 3, Look<(&A, &B, &Box<Cell>, &Cell)> => keeps_order -> Passes;
    [T] 4, Look<T> => keeps_order -> Refused;
}

impl<T: Destructor> Tier<0, Look<T>> {
    pub fn lets_fields_go(&self) -> bool {
        false
    }

    /// rustc does not check the moves in code that cannot be reached.
    pub fn before_moving_fields(&self) -> ! {
        misshapen()
    }
}

impl<T> Tier<1, Look<T>> {
    pub fn lets_fields_go(&self) -> bool {
        true
    }

    pub fn before_moving_fields(&self) {}
}
