//! Continuations on the heap.

pub use tailwise_macros::cps;
