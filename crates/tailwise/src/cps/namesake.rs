//! Support for calls that only the types show to be recursive or not.

use core::marker::PhantomData;

use crate::__checks::{Other, Recursive, unreachable_value};

/// Stands in for a receiver that has no step, in the branch that is not taken. `Site` keeps apart
/// the stand-ins of nested calls.
pub struct Namesake<Site, Output>(PhantomData<(Site, Output)>);

impl Recursive {
    /// The receiver of a step.
    #[inline(always)]
    pub fn step_on<Site, R>(self, _: Site, receiver: R) -> R {
        receiver
    }
}

impl<const FORWARDED: bool> Other<FORWARDED> {
    /// A stand-in for the receiver of a step.
    pub fn step_on<Site, R, Output>(self, _: Site, _receiver: R) -> Namesake<Site, Output> {
        unreachable_value()
    }
}

/// Functions that need it shadow a cycle's names in its bodies.
#[diagnostic::on_unimplemented(
    message = "`#[cps]` cannot see this recursive call, so it would stay on the stack",
    label = "the call comes from a macro, or from an item nested in the function",
    note = "write the call in the function's own body, or use `#[deep]`"
)]
pub trait HiddenCall {}

/// What generated code passes to such a function, to confirm that it still has the name.
pub struct Seen;

#[diagnostic::do_not_recommend]
impl HiddenCall for Seen {}
