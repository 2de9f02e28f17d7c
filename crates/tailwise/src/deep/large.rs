//! Calls whose arguments or result are too large for a guard's margin.
//!
//! A debug build copies a value each time that it is passed, into a frame that exists before any check
//! has run. So a large call [lends](super::lending) its arguments by address, asks for room in proportion to their size,
//! and gets its result from another stack through the heap.

#[cfg(feature = "alloc")]
use alloc::boxed::Box;

use crate::stack::{GROWS, apart};
#[cfg(feature = "alloc")]
use crate::stack::{grow_now, has_grown, has_room_for, switch_for_bytes};

/// The most bytes for which [`COPIES`] copies fit well into a guard's margin.
const SMALL: usize = 16 << 10;

/// How often the frames between two guards may hold the values of one call.
const COPIES: usize = 16;

/// Whether a call that passes and returns the types in `Values` is a large one.
#[inline(always)]
pub const fn is_large<Values>() -> bool {
    GROWS && size_of::<Values>() > SMALL
}

/// The room that such a call needs, besides the margin.
#[inline(always)]
pub const fn room_for<Values>() -> usize {
    if is_large::<Values>() {
        size_of::<Values>().saturating_mul(COPIES)
    } else {
        0
    }
}

/// Runs `work` where there is room for `Values`, on behalf of the function around `Closure`.
#[cfg(feature = "alloc")]
pub fn enter<Closure, Values, R>(work: impl FnOnce() -> R) -> R {
    if has_room_for(room_for::<Values>()) {
        return apart(work);
    }
    let mut result: Option<Box<R>> = None;
    switch_for_bytes::<Closure>(room_for::<Values>(), || {
        result = Some(Box::new(apart(work)))
    });
    *result.expect("a switch runs its work or panics")
}

/// Without a heap the stack cannot grow.
#[cfg(not(feature = "alloc"))]
pub fn enter<Closure, Values, R>(work: impl FnOnce() -> R) -> R {
    apart(work)
}

/// As [`grow`](crate::grow()), for a result of any size.
#[inline(always)]
pub(crate) fn grown<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(feature = "alloc")]
    if const { is_large::<R>() } {
        return grown_large(work);
    }
    crate::grow(work)
}

#[cfg(feature = "alloc")]
fn grown_large<R>(work: impl FnOnce() -> R) -> R {
    if has_grown() {
        return apart(work);
    }
    let mut result: Option<Box<R>> = None;
    grow_now(|| result = Some(Box::new(apart(work))));
    *result.expect("a switch runs its work or panics")
}

/// Declares a function that calls the body with the arguments, on the large stack.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_grown {
    ($name:ident<$($generic:ident),*>($($argument:ident: $type:ty),*)) => {
        #[inline(always)]
        fn $name<$($generic,)* Body: ::core::ops::FnOnce($($type),*) -> R, R>(
            $($argument: $type,)* __body: Body
        ) -> R {
            $crate::__stack::lend!(GROW, __body: Body $(, $argument: $type)*);
            $crate::grow(move || __body($($argument),*))
        }
    };
}

/// `$value` as a `$wrapper` of the same layout, with one copy where a debug build would make three.
macro_rules! rewrap {
    ($value:ident as $wrapper:ty) => {{
        let wrapped: $wrapper = (&raw const $value).cast::<$wrapper>().read();
        ::core::mem::forget($value);
        wrapped
    }};
}

pub(crate) use rewrap;
