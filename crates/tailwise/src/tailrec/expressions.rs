//! Functions that let generated code keep the types, scopes and lints of the code that it replaces.

/// Stands where a call to an `unsafe fn` was, so that the place still needs and uses `unsafe`.
///
/// # Safety
///
/// It does nothing, so it asks for nothing.
#[inline(always)]
pub const unsafe fn unsafe_call() {}

/// Calls a closure as `FnOnce`, so that it may return a borrow of what it captures.
#[inline(always)]
pub fn call_once<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// A result whose pending work is done only on success, as under `Ok(… f(x)?)`.
pub trait Success: Sized {
    type Value;

    /// The value, or else the failure as it is.
    fn into_value(self) -> Result<Self::Value, Self>;

    fn from_value(value: Self::Value) -> Self;
}

impl<T> Success for Option<T> {
    type Value = T;

    #[inline(always)]
    fn into_value(self) -> Result<T, Self> {
        self.ok_or(None)
    }

    #[inline(always)]
    fn from_value(value: T) -> Self {
        Some(value)
    }
}

impl<T, E> Success for Result<T, E> {
    type Value = T;

    #[inline(always)]
    fn into_value(self) -> Result<T, Self> {
        self.map_err(Err)
    }

    #[inline(always)]
    fn from_value(value: T) -> Self {
        Ok(value)
    }
}
