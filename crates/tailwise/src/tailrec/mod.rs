//! What the code of `#[tailrec]` calls. Most of it is never run: it puts questions to rustc.

mod callee;
mod cells;
mod expressions;
mod fold;
mod guards;
mod receiver;
mod recurrence;
mod route;
mod tier;
mod witness;

pub use callee::{HiddenCall, accepts, is_caller, same};
pub use cells::{Partial, Unique, slot};
pub use expressions::{Success, after, call_once, unreachable_value, unsafe_call};
pub use fold::{Folded, Operator, operand};
pub use guards::{Guard, Passes};
pub use receiver::{NoNamesake, Reborrow, receiver};
pub use recurrence::{Recurrence, earlier};
pub use route::{Forwarded, Other, Recursive};
pub use tailwise_macros::tailrec;
pub use witness::Witness;
