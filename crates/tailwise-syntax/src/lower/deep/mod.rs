//! `#[deep]` and `#[grow]`: each body moves into a closure, which is called where the stack has room,
//! or on the large stack.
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
mod bound;
mod count;
mod function;
mod lints;
mod members;
mod output;
mod results;

use proc_macro2::TokenStream;

use crate::options::Options;
use crate::{Lowering, Target};

/// When a call moves to another stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stack {
    /// `#[deep]`.
    WhenLow,
    /// `#[grow]`.
    AtOnce,
}

impl Stack {
    pub fn attribute(self) -> &'static str {
        match self {
            Self::WhenLow => Lowering::Deep.name(),
            Self::AtOnce => "grow",
        }
    }
}

pub(crate) fn lower(stack: Stack, options: &Options, target: Target) -> syn::Result<TokenStream> {
    members::guard_all(stack, options, target)
}
