//! How a guard hands a [large](super::large) call its arguments by address.
//!
//! Every guarded function has this path, and few take it. rustc instantiates all that a function names,
//! also in a branch that is never taken, but not what a constant only might have pointed to. So the
//! path is reached through constants.

use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop};

use super::large::{enter, grown_large, is_large};
use super::parked::Parked;

/// A tuple of the addresses of a body and of its arguments.
pub trait Addresses: Copy {
    type Body;
    /// The body, its arguments and its result.
    type Values;
    type Output;

    /// # Safety
    ///
    /// Each address is as [`Lent`] describes, and this is its one use.
    unsafe fn into_call(self) -> impl FnOnce() -> Self::Output;
}

macro_rules! addresses {
    ($(($($argument:ident: $type:ident),*))*) => {$(
        impl<Body: FnOnce($($type),*) -> R, $($type,)* R> Addresses for (*const Body, $(*const $type,)*) {
            type Body = Body;
            type Values = (Body, $($type,)* R);
            type Output = R;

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
    /// Makes the call where there is room.
    pub const ENTER: unsafe fn(P) -> P::Output =
        if_large!(Self::enter => unsafe fn(P) -> P::Output);
    /// Makes the call on the large stack.
    pub const GROW: unsafe fn(P) -> P::Output = if_large!(Self::grow => unsafe fn(P) -> P::Output);

    unsafe fn enter(addresses: P) -> P::Output {
        // SAFETY: `__tailwise_lend!` passes what it has lent, once.
        enter::<P::Body, P::Values, P::Output>(unsafe { addresses.into_call() })
    }

    unsafe fn grow(addresses: P) -> P::Output {
        // SAFETY: as above.
        grown_large::<P::Body, P::Output>(unsafe { addresses.into_call() })
    }
}

/// An argument that is passed by address.
///
/// One with no destructor stays in its variable, which is not used again. Any other has to leave its
/// variable, and is [parked](super::parked).
pub struct Lent<T>(*mut T);

impl<T> Lent<T> {
    /// Whether it is parked.
    pub const MOVES: bool = mem::needs_drop::<T>();
    /// The place that it then needs.
    pub const LAYOUT: Layout = Layout::new::<T>();

    fn take(self) -> T {
        let place: *mut T = ManuallyDrop::new(self).0;
        // SAFETY: `self` owned the value, and is gone.
        unsafe {
            match Self::MOVES {
                true => Parked::from_raw(place).take(),
                false => place.read(),
            }
        }
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        if Self::MOVES {
            // SAFETY: such a value is parked, and `take` has not run.
            drop(unsafe { Parked::from_raw(self.0) });
        }
    }
}

/// The first statement of a guard. If the call is a large one, it makes it by `$step` of [`Lending`], and returns.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_lend {
    ($step:ident, $($parameter:ident: $type:ty),*) => {
        if $crate::__stack::Lending::<($(*const $type,)*)>::IS_LARGE {
            // SAFETY: each parameter is parked if it needs a drop, and else stays in place and unused.
            unsafe {
                return $crate::__stack::Lending::$step(($(
                    if $crate::__stack::Lent::<$type>::MOVES {
                        let __place = $crate::__stack::reserve($crate::__stack::Lent::<$type>::LAYOUT);
                        $crate::__stack::write(__place as *mut $type, $parameter);
                        __place as *const $type
                    } else {
                        &raw const $parameter
                    },
                )*));
            }
        }
    };
}
