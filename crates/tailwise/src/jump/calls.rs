//! A call with each number of arguments, and the two ways to make it. All handlers with one signature share these,
//! so that each has little code of its own to compile.
#![expect(missing_docs, reason = "generated code alone names them")]

/// Defines the two ways for callees of one kind. Those of Rust's own ABI stand here, and an `extern` handler nests its own.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_jumps {
    ([$($safety:tt)?] [$($abi:tt)*] $call:ident $($argument:ident $name:ident)*) => {
        /// It takes the parts one by one, since a debug build would copy a struct with `memcpy`.
        #[inline(always)]
        #[allow(clippy::too_many_arguments, clippy::missing_safety_doc)]
        pub $($safety)? fn tailwise_jump<$($argument,)* Output>(
            callee: $($safety)? $($abi)* fn($($argument),*) -> Output,
            $($name: $argument),*
        ) -> Output {
            // SAFETY: the handler's `jump!` stands in an `unsafe` block.
            $($safety)? { callee($($name),*) }
        }

        #[inline]
        #[allow(clippy::type_complexity, clippy::missing_safety_doc)]
        pub $($safety)? fn tailwise_park<'a, $($argument: 'a,)* Output: 'a, const BYTES: usize>(
            call: $crate::__jump::$call<$($safety)? $($abi)* fn($($argument),*) -> $crate::Next<'a, Output>, $($argument),*>,
            landing_of: $crate::__jump::LandingOf<
                $crate::__jump::$call<$($safety)? $($abi)* fn($($argument),*) -> $crate::Next<'a, Output>, $($argument),*>,
                BYTES,
            >,
        ) -> $crate::Next<'a, Output> {
            $crate::__jump::park(call, landing_of, |$crate::__jump::$call(callee, $($name),*)| {
                // SAFETY: as above.
                $($safety)? { callee($($name),*) }
            })
        }
    };
}

macro_rules! calls {
    ([$($taken:tt)*]) => {};
    ([$($taken:ident $named:ident)*] $call:ident $safe:ident $unsafe:ident $argument:ident $name:ident, $($rest:tt)*) => {
        /// Unlike a tuple, a constructor takes `(machine, machine.value)` as a call does.
        pub struct $call<Callee, $($taken,)* $argument>(pub Callee, $(pub $taken,)* pub $argument);

        pub mod $safe {
            __tailwise_jumps!([] [] $call $($taken $named)* $argument $name);
        }
        pub mod $unsafe {
            __tailwise_jumps!([unsafe] [] $call $($taken $named)* $argument $name);
        }
        calls!([$($taken $named)* $argument $name] $($rest)*);
    };
}

calls! { []
    Call1 safe_1 unsafe_1 A a, Call2 safe_2 unsafe_2 B b, Call3 safe_3 unsafe_3 C c, Call4 safe_4 unsafe_4 D d,
    Call5 safe_5 unsafe_5 E e, Call6 safe_6 unsafe_6 F f, Call7 safe_7 unsafe_7 G g, Call8 safe_8 unsafe_8 H h,
    Call9 safe_9 unsafe_9 I i, Call10 safe_10 unsafe_10 J j, Call11 safe_11 unsafe_11 K k, Call12 safe_12 unsafe_12 L l,
    Call13 safe_13 unsafe_13 M m, Call14 safe_14 unsafe_14 N n, Call15 safe_15 unsafe_15 O o, Call16 safe_16 unsafe_16 P p,
}
