//! How a guard hands a [large](super::large) call its arguments by address.
//!
//! Every guarded function has this path, and few take it. rustc instantiates all that a function names,
//! also in a branch that is never taken, but not what a constant only might have pointed to. So the
//! path is reached through constants.

use alloc::boxed::Box;
use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop, MaybeUninit};
use core::ptr;

use super::large::{enter, grown, is_large};

/// A tuple of the addresses of a body and of its arguments.
pub trait Addresses: Copy {
    type Body;
    /// The body, its arguments and its result.
    type Values;
    type Output;

    /// Takes over the values, and returns where they now are.
    ///
    /// # Safety
    ///
    /// The caller at once forgets each that needs a drop. It leaves the others alone and in place.
    unsafe fn take_over(self) -> Self;

    /// # Safety
    ///
    /// This is the one use of what [`take_over`](Self::take_over) returned.
    unsafe fn into_call(self) -> impl FnOnce() -> Self::Output;
}

macro_rules! addresses {
    ($(($($argument:ident: $type:ident),*))*) => {$(
        impl<Body: FnOnce($($type),*) -> R, $($type,)* R> Addresses for (*const Body, $(*const $type,)*) {
            type Body = Body;
            type Values = (Body, $($type,)* R);
            type Output = R;

            unsafe fn take_over(self) -> Self {
                let (body, $($argument,)*): Self = self;
                // SAFETY: the caller's promise.
                unsafe { (Lent::take_over(body), $(Lent::take_over($argument),)*) }
            }

            unsafe fn into_call(self) -> impl FnOnce() -> R {
                let (body, $($argument,)*): Self = self;
                let body: Lent<Body> = Lent(body.cast_mut());
                $(let $argument: Lent<$type> = Lent($argument.cast_mut());)*
                move || body.take()($($argument.take()),*)
            }
        }
    )*};
}

addresses! {
    ()
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, f: F)
}

/// The steps of a large call to the body at `P`.
pub struct Lending<P>(PhantomData<P>);

/// `$function` for a large call. For any other, a pointer that is never called.
macro_rules! if_large {
    ($function:expr => $pointer:ty) => {
        match Self::IS_LARGE {
            true => $function,
            // SAFETY: one function pointer is a valid value of another's type.
            false => unsafe { mem::transmute::<fn(), $pointer>(never_called) },
        }
    };
}

fn never_called() {}

impl<P: Addresses> Lending<P> {
    /// If it is false, none of the others may be called.
    pub const IS_LARGE: bool = is_large::<P::Values>();
    /// See [`Addresses::take_over`].
    pub const TAKE_OVER: unsafe fn(P) -> P = if_large!(P::take_over => unsafe fn(P) -> P);
    /// Makes the call where there is room.
    pub const ENTER: unsafe fn(P) -> P::Output =
        if_large!(Self::enter => unsafe fn(P) -> P::Output);
    /// Makes the call on the large stack.
    pub const GROW: unsafe fn(P) -> P::Output = if_large!(Self::grow => unsafe fn(P) -> P::Output);

    unsafe fn enter(addresses: P) -> P::Output {
        // SAFETY: `__tailwise_lend!` passes what it took over, once.
        enter::<P::Body, P::Values, P::Output>(unsafe { addresses.into_call() })
    }

    unsafe fn grow(addresses: P) -> P::Output {
        // SAFETY: as above.
        grown(unsafe { addresses.into_call() })
    }
}

/// An argument that is passed by address.
///
/// One with no destructor stays where it is. Any other moves to the heap, since its variable has to
/// be forgotten, and may not be read after that.
pub struct Lent<T>(*mut T);

impl<T> Lent<T> {
    /// Whether the variable has to be forgotten.
    pub const MOVES: bool = mem::needs_drop::<T>();

    /// # Safety
    ///
    /// As for [`Addresses::take_over`].
    unsafe fn take_over(value: *const T) -> *const T {
        if !Self::MOVES {
            return value;
        }
        let place: *mut T = Box::into_raw(Box::<T>::new_uninit()).cast();
        // SAFETY: `value` is valid by the caller's promise, and `place` is a new allocation for a `T`.
        unsafe { ptr::copy_nonoverlapping(value, place, 1) };
        place
    }

    fn take(self) -> T {
        let place: *mut T = ManuallyDrop::new(self).0;
        // SAFETY: `take_over` has boxed such a value, and `self` is not dropped.
        let _allocation: Option<Box<MaybeUninit<T>>> =
            Self::MOVES.then(|| unsafe { Box::from_raw(place.cast()) });
        // SAFETY: `self` owned the value, and is gone.
        unsafe { place.read() }
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        if Self::MOVES {
            // SAFETY: `take_over` has boxed such a value, and `take` has not run.
            drop(unsafe { Box::from_raw(self.0) });
        }
    }
}

/// The first statement of a guard. If the call is a large one, it makes it by `$step` of [`Lending`], and returns.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_lend {
    ($step:ident, $($parameter:ident: $type:ty),*) => {
        if $crate::__stack::Lending::<($(*const $type,)*)>::IS_LARGE {
            // SAFETY: each parameter is forgotten if it needs a drop, and else stays in place and unused.
            unsafe {
                let __addresses = $crate::__stack::Lending::TAKE_OVER(($(&raw const $parameter,)*));
                $(if $crate::__stack::Lent::<$type>::MOVES {
                    $crate::__stack::forget($parameter);
                })*
                return $crate::__stack::Lending::$step(__addresses);
            }
        }
    };
}
