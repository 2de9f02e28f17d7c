//! What the code of `#[tailrec]` calls.

#[cfg(feature = "alloc")]
mod cells;
mod expressions;
mod fold;
#[cfg(feature = "alloc")]
mod late_fields;
mod loan;
mod recurrence;
mod sealed;
mod sharing;
#[cfg(feature = "alloc")]
mod trail;

pub use crate::__checks::*;
pub use crate::__tabulate_cannot_share_a_lock_or_an_atomic_so_use_deep;
pub use crate::__tailrec_loan as loan;
#[cfg(feature = "alloc")]
pub use crate::__take_fields as take_fields;
#[cfg(feature = "alloc")]
pub use cells::{Unique, misshapen, never_built, partial};
pub use expressions::{
    Success, call_once, keep_apart, keep_here, no_such_call, unsafe_call, with_room,
};
pub use fold::{Folded, Operator, operand};
pub use loan::Loan;
pub use recurrence::{Recurrence, earlier};
pub use sealed::TableOnlyForCallsInItsBlock;
pub use sharing::in_memory;

/// Turns tail calls into a loop: constant stack and no allocation, in debug builds too, on every target.
///
/// ```
/// #[tailwise::tailrec]
/// fn count(text: &[u8], wanted: u8, seen: usize) -> usize {
///     match text {
///         [] => seen,
///         [first, rest @ ..] => count(rest, wanted, seen + usize::from(*first == wanted)),
///     }
/// }
///
/// assert_eq!(count(&vec![b'a'; 1_000_000], b'a', 0), 1_000_000);
/// ```
///
/// A recursive call that is no tail call is a compile error, which says what is pending.
///
/// # Functions that call one another
///
/// On a `mod` or an `impl`, each cycle of functions becomes one loop.
///
/// ```
/// #[tailwise::tailrec]
/// mod parity {
///     pub fn is_even(n: u64) -> bool {
///         n == 0 || is_odd(n - 1)
///     }
///
///     pub fn is_odd(n: u64) -> bool {
///         n != 0 && is_even(n - 1)
///     }
/// }
///
/// assert!(parity::is_odd(1_000_001));
/// ```
///
/// `OPS[index](…)` is a call of such a cycle too, where `OPS` is an array in the block that lists its functions.
/// Any other use of that array, but for `OPS.len()`, is a compile error.
///
/// # Held values
///
/// The frame ends at the call, so what it holds drops before the callee runs. That is an error, unless the
/// value has no destructor or only frees memory through std's containers. `drop(x)` before the call settles
/// it. `#[tailrec(drop_early(x))]` allows the early drop, and `#[tailrec(drop_early)]` allows them all.
///
/// ```compile_fail,E0277
/// #[tailwise::tailrec]
/// fn drain(queue: &std::sync::Mutex<Vec<u8>>) {
///     let mut items = queue.lock().unwrap();
///     if items.pop().is_some() {
///         drain(queue) // `items` is still held at this call
///     }
/// }
/// ```
///
/// # `accumulate`
///
/// It also takes a call under one of `+ * & | ^ min max wrapping_add wrapping_mul` on primitive integers,
/// or under constructors. The value, any overflow and the order of drops are the plain function's.
///
/// ```
/// #[tailwise::tailrec(accumulate)]
/// fn sum_to(n: u64) -> u64 {
///     if n == 0 { 0 } else { n + sum_to(n - 1) }
/// }
///
/// assert_eq!(sum_to(1_000_000), 500_000_500_000);
/// ```
///
/// # `tabulate`
///
/// It takes a recurrence on one integer at constant offsets, and computes it upwards in linear time. The
/// body runs once for each value, so an effect in it is an error, and so is a result whose clones share
/// something that can change.
///
/// ```
/// #[tailwise::tailrec(tabulate)]
/// fn fib(n: u32) -> u64 {
///     if n < 2 { u64::from(n) } else { fib(n - 1) + fib(n - 2) }
/// }
///
/// assert_eq!(fib(93), 12_200_160_415_121_876_738);
/// ```
///
/// Where the dependency is renamed, add `crate = path`.
#[cfg(feature = "alloc")]
pub use tailwise_macros::tailrec;
/// Turns tail calls into a loop. Without the feature `alloc`, it knows none of that crate's types.
#[cfg(not(feature = "alloc"))]
pub use tailwise_macros::tailrec_without_alloc as tailrec;
