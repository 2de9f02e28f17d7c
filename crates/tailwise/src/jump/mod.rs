//! Tail calls to a function that is known only at run time.
//!
//! A handler calls the next one directly while the stack is within a window below the loop in
//! [`Next::run`]. The optimiser makes those calls jumps, so the stack stays where it is. Where it does
//! not, the call is *parked* in the [`Landing`] once the window is left, all frames return, and the loop makes it.
//!
//! That is sound because of these obligations:
//!
//! 1. A parked call borrows nothing that ends before its [`Next`] does. [`park`] asks for that of its types.
//! 2. Nothing else reaches its landing in that time. [`park`] borrows it from the call itself, which is
//!    not touched until it has been read out.
//! 3. It is made or dropped once. Only the one `Next` points to it, and `run` takes that by value.

mod calls;
mod landing;
mod next;

pub use calls::*;
pub use landing::{Landing, LandingOf, has_room, park};
pub use next::Next;

/// Stands where an unsafe handler jumps, so that this needs an `unsafe` block.
///
/// # Safety
///
/// The callee of that jump says.
#[inline(always)]
pub unsafe fn is_unsafe() {}

/// Stands in a branch that is never taken, where rustc is not to know that.
pub fn never<T>() -> T {
    unreachable!()
}

/// Lets a function end in [`jump!`](crate::jump), a tail call to any function with its signature. It needs no `std`
/// and no allocator, and the stack is bounded in every build.
///
/// The attribute names a [`Landing`] behind one of the function's `&mut` parameters. The function returns a
/// [`Next`], and whoever calls the first handler calls [`run`](Next::run) on that.
///
/// ```
/// use tailwise::{Landing, Next, handler, jump};
///
/// type Handler = fn(&mut Counter, u64) -> Next<'_, u64>;
///
/// struct Counter {
///     next: [Handler; 2],
///     left: u32,
///     landing: Landing,
/// }
///
/// #[handler(counter.landing)]
/// fn add(counter: &mut Counter, sum: u64) -> Next<'_, u64> {
///     counter.left -= 1;
///     jump!(counter.next[usize::from(counter.left == 0)](counter, sum + 2))
/// }
///
/// fn halt(_: &mut Counter, sum: u64) -> Next<'_, u64> {
///     Next::done(sum)
/// }
///
/// let mut counter = Counter { next: [add, halt], left: 1_000_000, landing: Landing::new() };
/// assert_eq!(add(&mut counter, 0).run(), 2_000_000);
/// ```
///
/// A jump evaluates the callee and the arguments, drops all that the handler still holds as `return` would, and
/// then makes the call. So an argument cannot borrow from the frame:
///
/// ```compile_fail,E0597
/// # use tailwise::{Landing, Next, handler, jump};
/// #[handler(landing)]
/// fn echo<'a>(landing: &'a mut Landing, text: &'a str) -> Next<'a> {
///     let longer: String = text.repeat(2);
///     jump!(echo(landing, &longer))
/// }
/// ```
///
/// `crate = path`, after the landing, names this crate where the dependency is renamed.
pub use tailwise_macros::handler;

/// Ends a [`#[handler]`](macro@crate::handler) with a call of any function that has its signature: `jump!(callee(arguments))`.
///
/// It can stand wherever `return` can, in a macro too, but not in a closure.
pub use tailwise_macros::jump;
