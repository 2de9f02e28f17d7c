//! From the call graph to findings: what can overflow the stack, and at what cost.
//!
//! - `reach`: what the entry points lead to, and what of that runs on the large stack.
//! - `layers` and `links`: the cycles, as calls between the functions that could end them.
//! - `routes`: the ways round each, and the size of a level.
//! - `chains`: what does not fit although nothing recurses.

mod chains;
mod finding;
mod layers;
mod links;
mod overlaps;
mod reach;
mod routes;

pub use chains::chains;
pub use finding::{Cause, Finding, Group, Standing, groups, measure, merged_groups};
pub use layers::{Cutter, Cycles, Scope, components_among, is_std};
pub use links::{Link, Links, Member, Step, callers_first, fold};
pub use overlaps::Overlaps;
pub use reach::{Approaches, Reach};
pub use routes::Route;
