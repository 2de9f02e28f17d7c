//! The trampoline.

mod chain;
mod thunk;

use core::fmt::{self, Debug, Formatter};
use core::mem;

use crate::__stack::{has_room, switch_to_drop};
use chain::Chain;
use thunk::Thunk;

/// A result, or the next call on the way to it: tail calls whose target is known only at run time.
///
/// A function returns [`Tail::call`] in place of making its last call, and [`run`](Self::run) makes
/// the calls one after another, in constant stack. They may go through closures, function pointers,
/// trait objects and other crates, and may borrow anything that outlives `'a`.
///
/// ```
/// use tailwise::Tail;
///
/// fn is_even(n: u64) -> Tail<'static, bool> {
///     if n == 0 { Tail::done(true) } else { Tail::call(move || is_odd(n - 1)) }
/// }
///
/// fn is_odd(n: u64) -> Tail<'static, bool> {
///     if n == 0 { Tail::done(false) } else { Tail::call(move || is_even(n - 1)) }
/// }
///
/// assert!(is_even(1_000_000).run());
/// ```
///
/// A `Tail` may hold any closure, so it is neither `Send` nor `Sync`:
///
/// ```compile_fail,E0277
/// let tail = tailwise::Tail::done(1);
/// std::thread::spawn(move || tail.run());
/// ```
#[must_use = "a `Tail` does nothing until it is `run`"]
pub struct Tail<'a, T>(Step<'a, T>);

enum Step<'a, T> {
    Done(T),
    Call(Thunk<'a, T>),
    Then(Chain<'a, T>),
}

impl<'a, T> Tail<'a, T> {
    /// The final result.
    ///
    /// ```
    /// assert_eq!(tailwise::Tail::done(7).run(), 7);
    /// ```
    #[inline]
    pub const fn done(value: T) -> Self {
        Self(Step::Done(value))
    }

    /// A call for [`run`](Self::run) to make. A closure of up to five words is stored in place, and
    /// a larger one is boxed.
    ///
    /// ```
    /// use tailwise::Tail;
    ///
    /// fn sum(numbers: &[u64], total: u64) -> Tail<'_, u64> {
    ///     match numbers {
    ///         [] => Tail::done(total),
    ///         [first, rest @ ..] => Tail::call(move || sum(rest, total + first)),
    ///     }
    /// }
    ///
    /// assert_eq!(sum(&vec![2; 1_000_000], 0).run(), 2_000_000);
    /// ```
    #[inline]
    pub fn call(next: impl FnOnce() -> Self + 'a) -> Self {
        Self(Step::Call(Thunk::new(next)))
    }

    /// Makes each call in turn, and returns the result.
    ///
    /// ```
    /// use tailwise::Tail;
    ///
    /// assert_eq!(Tail::call(|| Tail::done("later")).run(), "later");
    /// ```
    #[inline]
    pub fn run(self) -> T {
        match self.bounce() {
            Ok(value) => value,
            Err(chain) => chain.run(),
        }
    }

    /// Applies `convert` to the result, once there is one. It waits on the heap.
    ///
    /// ```
    /// use tailwise::Tail;
    ///
    /// fn triangle(n: u64) -> Tail<'static, u64> {
    ///     match n {
    ///         0 => Tail::done(0),
    ///         _ => Tail::call(move || triangle(n - 1)).map(move |below| below + n),
    ///     }
    /// }
    ///
    /// assert_eq!(triangle(1_000_000).map(|sum| sum.to_string()).run(), "500000500000");
    /// ```
    #[inline]
    pub fn map<U>(self, convert: impl FnOnce(T) -> U + 'a) -> Tail<'a, U>
    where
        T: 'a,
    {
        self.and_then(move |value| Tail::done(convert(value)))
    }

    /// Passes the result to `next`, once there is one, and goes on with what that returns. It waits
    /// on the heap. Any nesting runs in linear time and constant stack.
    ///
    /// ```
    /// use tailwise::Tail;
    ///
    /// fn ackermann(m: u64, n: u64) -> Tail<'static, u64> {
    ///     match (m, n) {
    ///         (0, _) => Tail::done(n + 1),
    ///         (_, 0) => Tail::call(move || ackermann(m - 1, 1)),
    ///         _ => Tail::call(move || ackermann(m, n - 1)).and_then(move |n| ackermann(m - 1, n)),
    ///     }
    /// }
    ///
    /// assert_eq!(ackermann(3, 5).run(), 253);
    /// ```
    #[inline]
    pub fn and_then<U>(self, next: impl FnOnce(T) -> Tail<'a, U> + 'a) -> Tail<'a, U>
    where
        T: 'a,
    {
        match self.0 {
            Step::Done(value) => Tail::call(move || next(value)),
            source => Tail(Step::Then(Chain::new(Tail(source), next))),
        }
    }

    /// Makes calls until one gives a result, or a chain that has to be taken apart.
    #[inline]
    fn bounce(self) -> Result<T, Chain<'a, T>> {
        let mut step: Step<'a, T> = self.0;
        loop {
            step = match step {
                Step::Call(thunk) => thunk.call().0,
                Step::Done(value) => return Ok(value),
                Step::Then(chain) => return Err(chain),
            };
        }
    }
}

impl<T: Debug> Debug for Tail<'_, T> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Step::Done(value) => out.debug_tuple("Done").field(value).finish(),
            Step::Call(_) | Step::Then(_) => out.debug_tuple("Call").finish_non_exhaustive(),
        }
    }
}

/// Drops a closure that never ran. It may own another `Tail`, and that one another, through drop glue
/// that cannot be made a loop. So the stack grows if need be.
fn discard<F>(closure: F) {
    if !mem::needs_drop::<F>() || has_room() {
        drop(closure);
    } else {
        switch_to_drop(move || drop(closure));
    }
}
