//! Whether a value may hold a raw pointer into a frame, which no borrow checker follows.
//!
//! Auto traits see through structs. A raw pointer is neither `Send` nor `Sync`, and it is `Unpin`, which
//! tells it from a generic or `dyn` type. A struct around an `Rc` looks the same, and is refused too.

use core::cell::{Cell, RefCell};
use core::fmt::Formatter;
use core::panic::RefUnwindSafe;
use core::ptr::NonNull;

use super::autoref::answers;
use super::containers::Container;
use super::verdict::{Look, Passes, Refused};

answers! {
    [T: Borrowing] 0, Look<T> => points_elsewhere -> Passes;
    [T: ?Sized] 1, Look<T> => points_elsewhere -> Refused;

    [T: Container + Copy] 0, Look<T> => owns_no_memory -> Passes;
    [T: ?Sized + Container] 1, Look<T> => owns_no_memory -> Refused;
    [T: ?Sized] 2, Look<T> => owns_no_memory -> Passes;

    // A step through what is passed by value.
    [T: ?Sized + Send, Rest] 0, Look<T, Rest> => passed -> Rest;
    [T: ?Sized + Sync, Rest] 1, Look<T, Rest> => passed -> Rest;
    [T: Checked, Rest] 2, Look<T, Rest> => passed -> Rest;
    [T: ?Sized + Container, Rest] 3, Look<T, Rest> => passed -> T::Inside<Rest>;
    [T: Unpin, Rest] 4, Look<T, Rest> => passed -> Refused;
    [T: ?Sized, Rest] 5, Look<T, Rest> => passed -> Rest;
    [] 0, Passes => passed -> Passes;
    [] 0, Refused => passed -> Refused;

    // A step through what a function could have stored a pointer in. Many a `&mut` leads to a struct that
    // holds a `&mut dyn`, which is `Unpin` too, but not `RefUnwindSafe`.
    [T: ?Sized + Send, Rest] 0, Look<T, Rest> => stored -> Rest;
    [T: ?Sized + Sync, Rest] 1, Look<T, Rest> => stored -> Rest;
    [T: Writable, Rest] 2, Look<T, Rest> => stored -> Look<T::Target, Rest>;
    [T: Checked, Rest] 3, Look<T, Rest> => stored -> Rest;
    [T: ?Sized + Container, Rest] 4, Look<T, Rest> => stored -> T::Inside<Rest>;
    [T: Unpin + RefUnwindSafe, Rest] 5, Look<T, Rest> => stored -> Refused;
    [T: ?Sized, Rest] 6, Look<T, Rest> => stored -> Rest;
    [] 0, Passes => stored -> Passes;
    [] 0, Refused => stored -> Refused;
}

/// A pointer that does not own its target.
pub trait Borrowing {}

impl<T: ?Sized> Borrowing for &T {}
impl<T: ?Sized> Borrowing for &mut T {}
impl<T: ?Sized> Borrowing for *const T {}
impl<T: ?Sized> Borrowing for *mut T {}
impl<T: ?Sized> Borrowing for NonNull<T> {}
impl<P: Borrowing> Borrowing for Option<P> {}

/// A pointer that cannot dangle.
pub trait Checked {}

impl<T: ?Sized> Checked for &T {}
impl<T: ?Sized> Checked for &mut T {}
#[cfg(feature = "alloc")]
impl<T: ?Sized> Checked for alloc::rc::Rc<T> {}
#[cfg(feature = "alloc")]
impl<T: ?Sized> Checked for alloc::rc::Weak<T> {}
impl Checked for Formatter<'_> {}

/// A reference through which its target can be changed.
pub trait Writable {
    type Target: ?Sized;
}

impl<T: ?Sized> Writable for &mut T {
    type Target = T;
}

impl<T: ?Sized> Writable for &Cell<T> {
    type Target = T;
}

impl<T: ?Sized> Writable for &RefCell<T> {
    type Target = T;
}
