//! What `deep::Drop` does when the stack is low.
//!
//! A value's fields are dropped after its `Drop::drop` returns, on the caller's stack. So `drop` does
//! the work itself, on another stack, and leaves a value whose drop does not recurse. To keep the order
//! of destructors, that value runs either none, or those that would have run last.
//!
//! ```text
//! enum List { Nil, Cons(T, Box<List>) }        is overwritten with `Nil`
//! struct Node { next: Option<Box<Node>>, T }   has `next` emptied, and the `T` stays
//! struct Node { T, next: Option<Box<Node>> }   drops its `T` and becomes the next node, until the last
//! ```
//!
//! [`mod@field`] sorts a type's fields, [`plan`] tells from the sorts what may stay behind and whether that
//! is safe, and [`take_apart`] does the last two of the above. The last moves nodes, so [`mod@pointers`] looks for
//! what could tell.

mod contents;
mod field;
mod link;
mod plan;
mod pointers;
mod take_apart;
mod way_back;

pub use field::field;
pub use link::Link;
pub use plan::{PLAN, require_movable, require_no_obstacle};
pub use pointers::pointers;
pub use take_apart::{Last, Shared, reduce, with_room};
pub use way_back::{Closed, Gate, Passage, unwind_safety, way_back};

pub use crate::{__tailwise_node as node, __tailwise_take_apart as take_apart};
