//! The growing stack.

pub use tailwise_macros::deep;
