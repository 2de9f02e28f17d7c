//! Functions that let generated code keep the types, scopes and lints of the code that it replaces.

/// Stands where a call to an `unsafe fn` was, so that the place still needs and uses `unsafe`.
///
/// # Safety
///
/// It does nothing, so it asks for nothing.
#[inline(always)]
pub const unsafe fn unsafe_call() {}

/// Calls a closure as `FnOnce`, so that it may return a borrow of what it captures.
#[inline]
pub fn call_once<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// A result whose pending work is done only on success, as under `Ok(… f(x)?)`.
pub trait Success {
    type Value;

    fn value(&mut self) -> Option<&mut Self::Value>;
}

impl<T> Success for Option<T> {
    type Value = T;

    #[inline(always)]
    fn value(&mut self) -> Option<&mut T> {
        self.as_mut()
    }
}

impl<T, E> Success for Result<T, E> {
    type Value = T;

    #[inline(always)]
    fn value(&mut self) -> Option<&mut T> {
        self.as_mut().ok()
    }
}
