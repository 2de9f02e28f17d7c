//! The growing stack: the public names, and the choice between the two back ends.
//!
//! Generated code asks `has_room()`, and calls one of the cold functions in [`switch`] if not. Those
//! call the back end's `run`, which `growing` implements and `fixed` only stands in for.

mod calls;
#[cfg(all(feature = "std", unix))]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android")),
    allow(dead_code, reason = "only Linux has such files")
)]
mod files;
mod future;
mod hints;
pub(crate) mod limit;
mod macros;
#[cfg(feature = "std")]
mod memory;
pub(crate) mod register;
mod switch;

pub use limit::set_stack_limit;

pub(crate) use {
    backend::{has_grown, has_room_for},
    switch::{grow_now_for, switch_for_bytes, switch_to_drop_for_bytes},
};

macro_rules! grows_if {
    ($condition:meta) => {
        #[cfg($condition)]
        mod growing;
        #[cfg($condition)]
        use growing as backend;
        #[cfg(not($condition))]
        mod fixed;
        #[cfg(not($condition))]
        use fixed as backend;
    };
}

// Cargo.toml names the same targets.
grows_if!(all(
    feature = "std",
    not(miri),
    any(
        all(windows, any(target_arch = "x86_64", target_arch = "x86")),
        all(
            target_vendor = "apple",
            any(target_arch = "x86_64", target_arch = "aarch64")
        ),
        all(
            any(
                target_os = "linux",
                target_os = "android",
                target_os = "freebsd",
                target_os = "netbsd"
            ),
            any(
                target_arch = "x86_64",
                target_arch = "x86",
                target_arch = "aarch64",
                target_arch = "arm",
                target_arch = "riscv64",
                target_arch = "loongarch64"
            )
        )
    )
));

/// What generated code calls. None of it is stable.
#[doc(hidden)]
pub mod __stack {
    pub use super::backend::{guard, has_room, has_room_for};
    pub use super::calls::Calls;
    pub use super::future::*;
    pub use super::hints::*;
    pub use super::macros::calls;
    pub use super::switch::*;
    pub use crate::deep::generated::*;
    #[cfg(feature = "std")]
    pub use std::thread_local;
}

/// Lets a function recurse to any depth: the stack grows when it runs low.
///
/// It goes on a function, or on an `impl`, a `trait` or an inline `mod` for every function inside.
/// Signatures, values, the order of drops and panics stay as they are. The recursion may run through
/// closures, macros, trait objects, other functions and `async`. One guarded function on each cycle
/// is enough. Foreign code that calls `longjmp` or checks its own stack does not expect the switch.
///
/// ```
/// #[tailwise::deep]
/// fn sum(n: u64) -> u64 {
///     if n == 0 { 0 } else { n + sum(n - 1) }
/// }
///
/// assert_eq!(sum(1_000_000), 500_000_500_000);
/// ```
///
/// Runaway recursion panics at 1 GiB a thread, or at half of the process's memory, but not before the
/// plain function would overflow; see [`set_stack_limit`]. Where [`GROWS`] is false, the function is the plain one.
///
/// # Options
///
/// `limit = N, error = E` allows `N` active calls on a thread, and returns `Err(E)` from the next.
/// Both are expressions, and may use the parameters. On a block, the functions whose return type has
/// a name that ends in `Result` share one count. It needs the `std` feature.
///
/// ```
/// #[tailwise::deep(limit = 100, error = "too deep")]
/// fn nesting(text: &str) -> Result<usize, &'static str> {
///     match text.strip_prefix('(') {
///         Some(rest) => Ok(1 + nesting(rest)?),
///         None => Ok(0),
///     }
/// }
///
/// assert_eq!(nesting(&"(".repeat(99)), Ok(99));
/// assert_eq!(nesting(&"(".repeat(100)), Err("too deep"));
/// ```
///
/// `crate = path` names this crate where the dependency is renamed.
///
/// # What it refuses
///
/// A `const fn`, a `#[track_caller]` function and a naked one cannot change stacks. The attribute is
/// an error on them, and on a block it leaves them as they are.
pub use tailwise_macros::deep;

/// Whether the stack can grow on this target.
///
/// It is false without the `std` feature, on wasm, under Miri, and on processors and systems for
/// which there is no way to switch stacks. There [`#[deep]`](macro@deep), [`grow()`],
/// [`Deep`](crate::Deep) and the derives run on the thread's own stack, as plain code does.
///
/// ```
/// let most_levels: usize = if tailwise::GROWS { 1_000_000 } else { 500 };
/// # assert!(most_levels >= 500);
/// ```
pub const GROWS: bool = backend::GROWS;

/// Runs `work` on a large stack, for recursion in code that you cannot edit.
///
/// The stack is a reservation of 1 GiB, of the [stack limit](set_stack_limit) (to 64 GiB) or of twice
/// the thread's own, whichever is most, and takes memory only as it is used. Code without guards that
/// runs past its end aborts the process, with the name of this call on stderr. Under a limit such as
/// `ulimit -v`, the stack takes at most a quarter of what is unused, and a note on stderr says if that
/// is far less.
///
/// ```
/// fn foreign_sum(n: u64) -> u64 {
///     if n == 0 { 0 } else { n + foreign_sum(n - 1) }
/// }
///
/// assert_eq!(tailwise::grow(|| foreign_sum(1_000_000)), 500_000_500_000);
/// ```
#[inline]
pub fn grow<R>(work: impl FnOnce() -> R) -> R {
    if backend::has_grown() {
        apart(work)
    } else {
        switch::grow_now(work)
    }
}

/// Keeps the frame of `work` out of its caller's, which may lie on a small stack.
#[inline(never)]
pub(crate) fn apart<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// As [`grow()`], for a destructor, which must not panic at the limit.
#[inline]
pub(crate) fn grow_to_drop(work: impl FnOnce()) {
    if backend::has_grown() {
        work();
    } else {
        switch::grow_now_to_drop(work);
    }
}
