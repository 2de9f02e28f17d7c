//! The lowerings. Each plans from the analysis, and then emits.

pub(crate) mod cps;
mod crossings;
pub(crate) mod deep;
pub mod derive;
pub(crate) mod handler;
pub(crate) mod tailrec;
