//! The unsafe steps of generated code. In macros of this crate, they compile under the user's
//! `forbid(unsafe_code)`. No expression of the user's stands inside an `unsafe` block.

/// The body of an annotated function: `$call` calls its step, with `first_caller!($run)` as the last argument.
#[doc(hidden)]
#[macro_export]
macro_rules! __cps_start {
    ($run:ident => $call:expr) => {{
        let $run: $crate::__cps::Run = $crate::__cps::Run::start();
        let __called = $call;
        // SAFETY: the first caller is not on the heap, so the call has returned.
        unsafe { __called.take() }
    }};
}

/// The right to make the outermost call. In a variable, it would take stack in a debug build.
#[doc(hidden)]
#[macro_export]
macro_rules! __cps_first_caller {
    ($run:ident) => {
        // SAFETY: `__cps_start!` uses it once, while the run stays where it is.
        unsafe {
            ::core::mem::transmute::<_, $crate::__cps::Caller>($crate::__cps::Frame {
                place: &raw const $run as *const (),
                is_on_heap: false,
            })
        }
    };
}

/// The first statements of a frame, which bind its arguments and its [`Frame`](super::Frame).
#[doc(hidden)]
#[macro_export]
macro_rules! __cps_receive {
    ($arguments:ident => $names:pat, $frame:ident) => {
        // An `async` block takes its type from its first `return`. `?` and coercions need it.
        if false {
            return $arguments.output();
        }
        let __letter = $crate::__cps_first_letter!($arguments);
        let mut $frame = __letter.0.frame;
        // SAFETY: it has just arrived.
        let $names = unsafe { __letter.open() };
    };
}

/// The last argument of the call in `__cps_finish!`.
#[doc(hidden)]
#[macro_export]
macro_rules! __cps_caller {
    ($frame:ident) => {
        // SAFETY: no argument is left to evaluate, and `__cps_finish!` takes the result.
        unsafe { ::core::mem::transmute::<$crate::__cps::Frame, $crate::__cps::Caller>($frame) }
    };
}

/// The value of a recursive call, in the block `$body`.
///
/// With `tail`, the callee takes the place of this frame if the [`TailCall`](super::TailCall) `$proof` allows it.
/// Each argument has gone through that.
///
/// A `match` keeps the temporaries of the arguments for as long as the plain call would.
#[doc(hidden)]
#[macro_export]
macro_rules! __cps_finish {
    // Only lends its span to a value that is already worked out.
    ($value:expr) => {
        $value
    };
    ($call:expr, $frame:ident, $body:lifetime $(, tail($arguments:ident, $proof:ident))?) => {
        match $call {
            __called => {
                if false {
                    $($arguments.has_output_of(__called);)?
                    $(if false { break $body $proof.borrowed(); })?
                    // A label cannot be reached from a closure or an `async` block.
                    break $body ::core::default::Default::default();
                }
                if $frame.is_on_heap {
                    // SAFETY: the `if false` above proves the type, and leads to the end of `$proof`.
                    $(unsafe { $proof.give_way($frame) };)?
                    let __letter = __called.output.await;
                    // Taken anew each time, so that it takes no room while this frame waits.
                    $frame = __letter.0.frame;
                    // SAFETY: it has just arrived.
                    unsafe { __letter.open() }
                } else {
                    // SAFETY: a call from the stack has returned.
                    unsafe { __called.take() }
                }
            }
        }
    };
}

pub use {__cps_first_caller as first_caller, __cps_receive as receive, __cps_start as start};
