//! What tells a guarded body the types that the function's signature told it.

use core::marker::PhantomData;

/// Carries the type that an `async fn` returns to the block that the body is moved into,
/// which has no syntax for it. Without it, `?` and coercions there would not compile.
pub struct Output<T>(PhantomData<fn() -> T>);

impl<T> Output<T> {
    /// A type yet to be inferred.
    pub const UNKNOWN: Self = Self(PhantomData);

    /// Nothing, but both bodies can `return` its contents, which ties their types together.
    #[inline(always)]
    pub fn none(&self) -> Option<T> {
        None
    }
}

/// Puts `value` in `slot`, an `Option`. Coercing the result to a `*const dyn Fn(…)` tells a closure
/// its signature. The slot's type must not mention `T`, or rustc would expect the `dyn` there too.
#[inline(always)]
pub fn keep<T, Slot: From<T>>(slot: &mut Slot, value: T) -> *const T {
    *slot = Slot::from(value);
    core::ptr::null()
}

/// Nothing, but of the type that `convert` takes. Returning it ties that type's lifetimes to those of
/// the function's `impl Trait`.
#[inline(always)]
pub fn no_input<Input, Output>(_convert: Option<fn(Input) -> Output>) -> Option<Input> {
    None
}
