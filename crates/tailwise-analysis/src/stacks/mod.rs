//! How much of each stack a program can take, and whether that fits.
//!
//! - `platform`, `threads`, `starts`: where each stack starts, its size, and what is gone before it does.
//! - `levels`: what the cycles of a known depth take.
//! - `ways`: the call graph with its cycles unrolled, in which the heaviest way is a bound.
//! - `loads`: what else is on a stack: the interrupts on top of `main`, and the executor above a task.
//! - `fit`: what does not fit, for `check`. `worst`: each stack's worst case, for `stack`.
//! - `causes`: the values that make a frame large.

mod causes;
mod fit;
mod levels;
mod loads;
mod platform;
mod starts;
mod threads;
mod ways;
mod worst;

pub use causes::{Chain, Large, LargeTypes, Value};
pub use fit::{Excess, Fit, Overflow, Stacks};
pub use levels::{Bound, Charge, Gauge};
pub use platform::{PackageSettings, Platform, SizedBy};
pub use starts::{Role, Share, Sizes, Start, Taker};
pub use threads::Threads;
pub use ways::Stretch;
pub use worst::{Doubt, Survey, WorstCase};
