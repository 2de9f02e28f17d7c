//! Chooses the edits that protect the findings. `check` suggests them, and `fix` makes them.
//!
//! Each step takes what those before it have left:
//!
//! 1. the user's limit, on the fewest functions that return a `Result` (`guards`, `cover`);
//! 2. a loop, or continuations on the heap, for a whole group (`loops`, `choice`);
//! 3. the fewest guards on the cycles (`guards`, `cover`);
//! 4. `grow` on the fewest functions between the entry points and the rest (`cut`).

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
mod obstacle;
mod planner;
mod remedy;
mod traffic;
mod types;
mod unseen;
mod uses;

pub use change::{Change, Limits, Repair, RepairKey};
pub use closures::Closure;
pub use growth::{always_allocates, std_of};
pub use loops::fits;
use planner::Planner;
pub use planner::{ineffective, limit_candidates, plan};
pub use remedy::{BY_HAND, left_over, suggestions};
pub use unseen::Unseen;
