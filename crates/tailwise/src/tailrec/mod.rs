//! What the code of `#[tailrec]` calls. Most of it is never run: it puts questions to rustc.

mod callee;
mod guards;
mod receiver;
mod route;
mod tier;
mod witness;

pub use callee::{HiddenCall, accepts, is_caller, same};
pub use guards::{Guard, Passes};
pub use receiver::{NoNamesake, Reborrow, receiver};
pub use route::{Forwarded, Other, Recursive};
pub use tailwise_macros::tailrec;
pub use witness::{Witness, after, unreachable_value, unsafe_call};
