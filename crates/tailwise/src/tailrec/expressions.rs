//! Functions that let generated code keep the types, scopes and lints of the code that it replaces.

use crate::deep::large;

/// Stands where a call to an `unsafe fn` was, so that the place still needs and uses `unsafe`.
///
/// # Safety
///
/// It does nothing, so it asks for nothing.
#[inline(always)]
pub const unsafe fn unsafe_call() {}

/// Ends a `match` on the loop's state, whose arms have each variant that can arrive there.
#[cold]
pub const fn no_such_call() -> ! {
    unreachable!()
}

/// Ends a call through a table. Without it, the optimiser merges the ends of all functions into one, and
/// each call takes three jumps where one would do.
#[inline(always)]
pub fn keep_apart<const SITE: usize>() {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    // SAFETY: it is a comment.
    unsafe {
        core::arch::asm!("/* tail call {} */", const SITE, options(nomem, nostack, preserves_flags));
    }
}

/// Uses a table's index. The optimiser would otherwise move the last steps of working it out to where the calls meet,
/// and merge their narrower inputs, which costs each call an instruction or two.
#[inline(always)]
pub fn keep_here(_index: usize) {
    #[cfg(all(
        any(target_arch = "x86_64", target_arch = "aarch64"),
        target_pointer_width = "64",
        not(miri)
    ))]
    // SAFETY: it is a comment.
    unsafe {
        core::arch::asm!("/* index {} */", in(reg) _index, options(nomem, nostack, preserves_flags));
    }
}

/// Starts a group's loop, on another stack if its values are large and this one lacks the room for `WEIGHT`
/// calls with them.
#[inline(always)]
pub fn with_room<const WEIGHT: usize, Call, R, Driver: FnOnce(Call) -> R>(
    first: Call,
    driver: Driver,
) -> R {
    if const { large::is_large::<[(Call, R); WEIGHT]>() } {
        large::enter::<Driver, [(Call, R); WEIGHT], R>(move || driver(first))
    } else {
        driver(first)
    }
}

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
