//! Continuations on the heap: what the code that `#[cps]` generates calls. None of it is public API.
//!
//! A function's body becomes an `async` block, whose future is the function's frame. While little
//! stack is in use, a call polls that future on the spot, and it never suspends. Past that, a call
//! pushes the future onto an arena and suspends its caller, and one loop polls
//! whichever frame is on top.
//!
//! What differs between a debug build and an optimised one is in `profile`. The rest has to suit
//! both. A debug build makes a call for each method of a pointer, so addresses are raw
//! and cast with `as`. It gives each inlined function's copies a place in the caller's frame for good,
//! so what takes a user's value is not `inline(always)` there. And it compiles whatever names a frame's
//! type once for each annotated function, so little does.
//!
//! A frame may borrow from the frames below it, in ways that the compiler does not see. That is
//! sound because of these obligations:
//!
//! 1. A caller suspends as soon as it has pushed a frame. `__cps_finish!` awaits at once, and refuses to
//!    compile in a closure or an `async` block of the user's.
//! 2. A frame is resumed or dropped only when it is on top, also after a panic. The loop does that.
//! 3. A frame does not move once it has been polled. The arena grows by whole chunks, and a tail call's
//!    frame moves down before its first poll.
//! 4. A frame receives the type that it expects. One [`Caller`] pays for one call, whose [`Called`]
//!    carries the callee's output type to the [`Letter`] that it awaits.
//! 5. A tail call borrows nothing from the frame that it replaces. The borrow checker proves that of
//!    each argument, through [`TailCall`].

#![allow(
    clippy::ptr_eq,
    clippy::transmute_ptr_to_ref,
    reason = "a debug build makes a call for `ptr::eq`, and checks each `&*pointer`"
)]

mod arena;
mod block;
mod call;
mod frames;
mod heap;
mod kind;
mod large;
mod macros;
mod mailbox;
#[cfg_attr(debug_assertions, path = "profile/unoptimised.rs")]
#[cfg_attr(not(debug_assertions), path = "profile/optimised.rs")]
mod profile;
mod run;
mod tail_call;

pub use call::{Called, Caller, Frame, Function, unpark};
pub use macros::{first_caller, receive, start};
pub use mailbox::{Arguments, Expected, Letter, Mailbox, Receive};
pub use run::Run;
pub use tail_call::TailCall;

/// Lets visible recursion continue on the heap, on every target, given the feature `alloc`: wasm and `no_std` too.
///
/// It goes on a function or an inherent method, or on an inline `mod` or an `impl` for mutual
/// recursion and for trait methods. Signatures, values, the order of effects and drops, and panics
/// stay as they are. The first 8 KiB of levels (32 KiB in a debug build) run on the stack, at close to
/// plain speed. For a small stack, set the variable `TAILWISE_CPS_STACK` to fewer bytes when you build.
///
/// ```
/// #[tailwise::cps]
/// fn sum(n: u64) -> u64 {
///     if n == 0 { 0 } else { n + sum(n - 1) }
/// }
///
/// assert_eq!(sum(1_000_000), 500_000_500_000);
/// ```
///
/// Runaway recursion panics at 1 GiB of frames on a usual thread, or at half of the process's memory; see
/// [`set_stack_limit`](crate::set_stack_limit).
///
/// # Options
///
/// `limit = N, error = E` allows `N` active calls under the outermost one, that one included, and
/// returns `Err(E)` from the next. Both are expressions, and may use the parameters. In a block, the
/// functions of a cycle whose return type has a name that ends in `Result` share one count.
///
/// ```
/// #[tailwise::cps(limit = 100, error = "too deep")]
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
/// A recursive call must stand in the function's own body, or in the arguments of one of std's
/// macros. One in a closure, or the function passed as a value, is a compile error:
///
/// ```compile_fail
/// struct Tree(Vec<Tree>);
///
/// #[tailwise::cps]
/// fn size(tree: &Tree) -> usize {
///     1 + tree.0.iter().map(size).sum::<usize>()
/// }
/// ```
///
/// Write a `for` loop there, or use [`#[deep]`](macro@crate::deep). Recursion through other code,
/// such as `write!(out, "{child}")` or a derived `Clone`, is not visible to the attribute and stays on
/// the stack; `cargo tailwise check` finds it.
pub use tailwise_macros::cps;
