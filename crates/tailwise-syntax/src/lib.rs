//! The analysis of recursive calls, and the lowerings behind tailwise's attributes.
//!
//! This is a plain library on `syn`, so the attributes and `cargo tailwise` read the same analysis.
//! It serves those two, and changes with them: programs depend on `tailwise`.
//!
//! ```
//! use tailwise_syntax::analysis::{Analysis, Position};
//! use tailwise_syntax::{Lowering, Target};
//!
//! let item = quote::quote!(fn sum(n: u64) -> u64 { if n == 0 { 0 } else { n + sum(n - 1) } });
//! let analysis = Analysis::of(&syn::parse2::<Target>(item.clone())?);
//! assert_ne!(analysis.members[0].calls[0].position, Position::Tail);
//!
//! assert!(Lowering::Tailrec.lower(quote::quote!(), item.clone()).is_err());
//! assert!(Lowering::Tailrec.lower(quote::quote!(accumulate), item).is_ok());
//! # Ok::<(), syn::Error>(())
//! ```
#![forbid(unsafe_code)]

pub mod analysis;
mod attributes;
mod checks;
mod emit;
mod errors;
mod fragments;
pub mod held_refusal;
mod limit;
mod lower;
mod lowering;
mod options;
mod target;
mod visit_mut;
pub mod without_alloc;

pub use lower::derive;
pub use lowering::{Lowering, expand_grow, expand_handler, expand_jump};
pub use target::Target;
