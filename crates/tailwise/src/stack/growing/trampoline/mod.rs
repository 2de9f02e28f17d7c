//! A call on another stack.
//!
//! corosensei catches a panic at the root of the stack and throws it again, which aborts on a C++
//! exception. Where the unwinder only follows tables, a routine that has such tables lets everything
//! cross. Windows' unwinder checks each frame against the bounds of one stack, so there nothing can.

use super::system::Mapping;
use crate::stack::switch::Work;

macro_rules! unwinds_across_if {
    ($condition:meta) => {
        #[cfg($condition)]
        mod direct;
        #[cfg($condition)]
        pub(super) use direct::run_on;
        #[cfg(not($condition))]
        pub(super) use run_and_catch as run_on;
    };
}

unwinds_across_if!(all(
    unix,
    not(target_vendor = "apple"),
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
));

#[inline]
pub(super) fn run_and_catch(stack: &mut Mapping, work: &mut dyn Work) {
    corosensei::on_stack(stack, || work.perform());
}
