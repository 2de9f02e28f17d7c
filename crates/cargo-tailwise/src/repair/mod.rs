//! Chooses the edits that protect the findings. `check` suggests them, and `fix` makes them.
//!
//! Each step takes what those before it have left:
//!
//! 1. a loop, or continuations on the heap, for a whole group (`loops`, `choice`);
//! 2. the fewest guards on the cycles (`guards`, `cover`);
//! 3. `grow` on the fewest functions between the entry points and the rest (`cut`).

mod change;
mod closures;
mod cover;
mod cut;
mod drops;
mod fields;
mod flow;
mod foreign;
mod growth;
mod guards;
mod locations;
mod loops;
mod makers;
mod obstacle;
mod planner;
mod remedy;
mod traffic;
mod types;
mod unseen;
mod uses;

pub use change::{Change, Limits, Repair, RepairKey};
pub use closures::Closure;
pub use cover::Problem;
pub use flow::{Network, Vertex};
pub use growth::{always_allocates, std_of};
pub use guards::editable_item;
pub use loops::fits;
use planner::Planner;
pub use planner::{ineffective, plan};
pub use remedy::{BY_HAND, left_over, suggestions};
pub use unseen::Unseen;
