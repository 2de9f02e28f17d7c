//! What to say when code without guards runs past the end of a segment.

use core::fmt::{self, Display, Formatter};

use super::position::Position;
use super::system::Mapping;
use crate::stack::limit::function_name;

/// An overflow of this thread's current segment. A signal handler can find and print it.
pub(super) struct Overflow(Position);

impl Overflow {
    /// The overflow that a fault at `address` stands for.
    pub fn at(address: usize) -> Option<Self> {
        let current: Position = Position::current();
        (current.is_segment() && Mapping::guard(current.top(), current.size()).contains(&address))
            .then_some(Self(current))
    }
}

impl Display for Overflow {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let function: &str = function_name(self.0.closure());
        if self.0.is_large() {
            write!(
                out,
                "the `grow` in `{function}` has overflowed its stack of {} MiB; if it is meant to go \
                 this deep, ask for more with `tailwise::set_stack_limit`",
                self.0.size() >> 20
            )
        } else {
            write!(
                out,
                "code without guards below `{function}` has overflowed its stack; guard that code \
                 too, or put `tailwise::grow` around it"
            )
        }
    }
}
