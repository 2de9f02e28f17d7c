//! The back end for targets whose stack cannot grow: there is always said to be room.

use super::switch::{Request, Work};

pub(super) const GROWS: bool = false;

/// Always true, so that the optimiser leaves the plain function.
#[inline(always)]
pub fn has_room() -> bool {
    true
}

/// Always true.
#[inline(always)]
pub fn has_room_for(_bytes: usize) -> bool {
    true
}

#[inline(always)]
pub(crate) fn has_grown() -> bool {
    true
}

/// No limit depends on it here.
pub(super) fn thread_size() -> usize {
    0
}

pub(super) fn run(_request: &Request, work: &mut dyn Work) {
    work.perform();
}

/// Declares a function that only calls the body, and so leaves the plain function once it is inlined.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_guard {
    (
        $name:ident<$($generic:ident),*>($($argument:ident: $type:ty),*),
        $reenter:ident $(, unless $calls_nothing:expr)?
    ) => {
        #[inline(always)]
        fn $name<$($generic,)* Body: ::core::ops::FnOnce($($type),*) -> R, R>(
            $($argument: $type,)* __body: Body
        ) -> R {
            __body($($argument),*)
        }
    };
}

pub use __tailwise_guard as guard;
