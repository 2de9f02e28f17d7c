//! Calls whose arguments or result are too large for a guard's margin.
//!
//! A debug build copies a value each time that it is passed, into a frame that exists before any check
//! has run. So a large call [lends](super::lending) its arguments by address, asks for room in proportion to their size,
//! and gets its result from another stack through the heap.

use super::parked::Parked;
use crate::stack::{GROWS, apart, grow_now_for, has_grown, has_room_for, switch_for_bytes};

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
pub fn enter<Closure, Values, R>(work: impl FnOnce() -> R) -> R {
    if has_room_for(room_for::<Values>()) {
        return apart(work);
    }
    let mut result: Option<Parked<R>> = None;
    switch_for_bytes::<Closure>(room_for::<Values>(), || {
        result = Some(Parked::new(apart(work)))
    });
    result.expect("a switch runs its work or panics").take()
}

/// As [`grow`](crate::grow()), for a result of any size.
#[inline(always)]
pub(crate) fn grown<R, F: FnOnce() -> R>(work: F) -> R {
    if const { is_large::<R>() } {
        grown_large::<F, R>(work)
    } else {
        crate::grow(work)
    }
}

/// Runs `work` on the large stack, on behalf of the function around `Closure`.
pub(super) fn grown_large<Closure, R>(work: impl FnOnce() -> R) -> R {
    if has_grown() {
        return apart(work);
    }
    let mut result: Option<Parked<R>> = None;
    grow_now_for::<Closure>(|| result = Some(Parked::new(apart(work))));
    result.expect("a switch runs its work or panics").take()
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

/// `$value` as a `$wrapper` of the same layout, with fewer copies than a debug build would make.
///
/// The value is given up before it is read, since to move it afterwards would invalidate any `Box` or
/// `&mut` in the copy.
macro_rules! rewrap {
    ($value:ident as $wrapper:ty) => {{
        let given_up: ::core::mem::ManuallyDrop<_> = ::core::mem::ManuallyDrop::new($value);
        (&raw const given_up).cast::<$wrapper>().read()
    }};
}

pub(crate) use rewrap;
