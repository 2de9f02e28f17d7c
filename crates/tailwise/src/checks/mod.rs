//! What generated code cannot tell from syntax, and asks rustc. Most of it is never run.

pub(crate) mod autoref;
mod borrowed;
#[cfg(feature = "alloc")]
mod borrows;
mod callee;
pub(crate) mod containers;
pub(crate) mod drops;
mod edition;
mod pointers;
mod receiver;
mod route;
pub(crate) mod verdict;
mod witness;

pub use borrowed::Borrowed;
#[cfg(feature = "alloc")]
pub use borrows::methods;
pub use callee::{accepts, hidden, is_caller, same};
pub use edition::by_edition;
pub use receiver::{NoNamesake, Reborrow, receiver};
pub use route::{Forwarded, Other, Recursive, StandIn};
pub use verdict::{Passes, Refused};
pub use witness::Witness;

/// Gives a type to a branch that is never taken. Unlike `unreachable!()`, it does not make rustc
/// warn that the user's code after it is unreachable.
#[cold]
pub const fn unreachable_value<T>() -> T {
    panic!("tailwise: generated code that is never run was run")
}

/// Lets a check stand before an expression without a block, which would end its temporaries.
#[inline(always)]
pub const fn after<T>(_check: (), value: T) -> T {
    value
}
