//! Calls whose arguments or result are too large for a guard's margin.
//!
//! A debug build copies a value each time that it is passed, into a frame that exists before any check
//! has run. So a large call lends its arguments by address, asks for room in proportion to their size,
//! and gets its result from another stack through the heap.

use alloc::boxed::Box;
use core::mem::{self, ManuallyDrop, MaybeUninit};
use core::ptr;

use crate::stack::{GROWS, apart, grow_now, has_grown, has_room_for, switch_for_bytes};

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
    let mut result: Option<Box<R>> = None;
    switch_for_bytes::<Closure>(room_for::<Values>(), || {
        result = Some(Box::new(apart(work)))
    });
    *result.expect("a switch runs its work or panics")
}

/// As [`grow`](crate::grow()), for a result of any size.
#[inline(always)]
pub fn grown<R>(work: impl FnOnce() -> R) -> R {
    if const { is_large::<R>() } {
        grown_large(work)
    } else {
        crate::grow(work)
    }
}

fn grown_large<R>(work: impl FnOnce() -> R) -> R {
    if has_grown() {
        return apart(work);
    }
    let mut result: Option<Box<R>> = None;
    grow_now(|| result = Some(Box::new(apart(work))));
    *result.expect("a switch runs its work or panics")
}

/// An argument that is passed by address.
///
/// One with no destructor stays where it is. Any other moves to the heap, since its variable has to
/// be forgotten, and may not be read after that.
pub struct Lent<T>(*mut T);

impl<T> Lent<T> {
    /// Takes over `value`.
    ///
    /// # Safety
    ///
    /// If `T` needs a drop, the caller forgets `value` at once. If not, it leaves `value` alone and in
    /// place for as long as the result lives.
    pub unsafe fn new(value: *const T) -> Self {
        if !mem::needs_drop::<T>() {
            return Self(value.cast_mut());
        }
        let place: *mut T = Box::into_raw(Box::<T>::new_uninit()).cast();
        // SAFETY: `value` is valid by the caller's promise, and `place` is a new allocation for a `T`.
        unsafe { ptr::copy_nonoverlapping(value, place, 1) };
        Self(place)
    }

    /// The value.
    pub fn take(self) -> T {
        let place: *mut T = ManuallyDrop::new(self).0;
        let _allocation: Option<Box<MaybeUninit<T>>> =
            // SAFETY: `new` has boxed such a value, and `self` is not dropped.
            mem::needs_drop::<T>().then(|| unsafe { Box::from_raw(place.cast()) });
        // SAFETY: `self` owned the value, and is gone.
        unsafe { place.read() }
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        if mem::needs_drop::<T>() {
            // SAFETY: `new` has boxed such a value, and `take` has not run.
            drop(unsafe { Box::from_raw(self.0) });
        }
    }
}

/// Replaces each of these parameters of the calling function with a [`Lent`].
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_lend {
    ($($parameter:ident: $type:ty),*) => {$(
        let $parameter: $crate::__stack::Lent<$type> = {
            // SAFETY: the parameter is forgotten if it needs a drop. It is shadowed from here on, and
            // stays in place until the function returns.
            let __lent = unsafe { $crate::__stack::Lent::new(&raw const $parameter) };
            if const { $crate::__stack::needs_drop::<$type>() } {
                $crate::__stack::forget($parameter);
            }
            __lent
        };
    )*};
}

/// The first statement of a guard: makes the call and returns, if it is a large one.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_enter_if_large {
    ($body:ident($($argument:ident: $type:ty),*)) => {
        if const { $crate::__stack::is_large::<($($type,)* Body, R)>() } {
            $crate::__tailwise_lend!($body: Body $(, $argument: $type)*);
            return $crate::__stack::enter::<Body, ($($type,)* Body, R), R>(
                move || $body.take()($($argument.take()),*),
            );
        }
    };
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
            if const { $crate::__stack::is_large::<($($type,)* Body)>() } {
                $crate::__tailwise_lend!(__body: Body $(, $argument: $type)*);
                $crate::__stack::grown(move || __body.take()($($argument.take()),*))
            } else {
                $crate::__stack::grown(move || __body($($argument),*))
            }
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
