//! The parts of `#[deep]`'s output that depend on this crate's target and features.
//!
//! The macro `guard!` is defined by each back end.

/// Declares the thread-local [`Calls`](super::calls::Calls) behind a `limit`.
#[cfg(feature = "std")]
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_calls {
    ($name:ident) => {
        const $name: $crate::__stack::Calls = $crate::__stack::Calls {
            add: |__change| {
                $crate::__stack::thread_local! {
                    static ACTIVE: ::core::cell::Cell<usize> = const { ::core::cell::Cell::new(0) };
                }
                ACTIVE.with(|__active| {
                    __active.set(__active.get().wrapping_add_signed(__change));
                    __active.get()
                })
            },
        };
    };
}

/// Refuses a `limit`, since there is nowhere to count.
#[cfg(not(feature = "std"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_calls {
    ($name:ident) => {
        const $name: $crate::__stack::Calls = ::core::compile_error!(
            "`#[deep(limit = …)]` counts calls in a thread-local, which needs tailwise's `std` \
             feature; turn that on, or use `#[cps(limit = …, error = …)]`, which does not"
        );
    };
}

pub use __tailwise_calls as calls;
