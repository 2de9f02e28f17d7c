//! Keep your recursive code: attributes that make it safe at any depth.
#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

pub mod deep;
mod stack;
mod tail;
mod wrapper;

#[doc(hidden)]
#[path = "cps/mod.rs"]
pub mod __cps;
#[doc(hidden)]
#[path = "tailrec/mod.rs"]
pub mod __tailrec;

pub use __cps::cps;
pub use __tailrec::tailrec;
pub use stack::*;
pub use tail::*;
pub use wrapper::*;
