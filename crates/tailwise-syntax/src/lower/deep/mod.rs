//! `#[deep]`: moves each body into a closure, which a guard calls where the stack has room.
//!
//! ```text
//! fn sum(&self, (low, high): Range) -> u64 { BODY }
//!
//! fn sum(&self, argument_1: Range) -> u64 {
//!     guard!(tailwise_guard<A>(__a: A), reenter1);
//!     tailwise_guard(argument_1, move |(low, high)| -> u64 { BODY })
//! }
//! ```
//!
//! The parameters become the closure's own, so they are bound and dropped as a function's are. No
//! call is looked at, which is why the recursion may run through anything.

mod asynchronous;
mod attributes;
mod base_case;
mod count;
mod function;
mod lints;
mod members;
mod output;

use proc_macro2::TokenStream;

use crate::Target;
use crate::options::Options;

pub(crate) fn lower(options: &Options, target: Target) -> syn::Result<TokenStream> {
    members::guard_all(options, target)
}
