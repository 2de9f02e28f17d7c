//! Support for loops.

pub use tailwise_macros::tailrec;
