//! A compiled program, as plain data.
//!
//! A function appears twice. Its *body* is MIR: one for each `fn`, closure or `async` block, still
//! generic, with types and source positions. Its *instances* are LLVM IR: one for each set of type
//! arguments, with resolved callees and a frame size. [`Bodies::of`] leads from one to the other.

pub mod backtrace;
mod bodies;
pub mod ir;
pub mod layouts;
pub mod memory;
pub mod mir;
mod precompiled;
pub mod types;
mod unit;

use std::collections::BTreeSet;

pub use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
pub use cargo_metadata::semver::{Version, VersionReq};

use crate::source::Sources;
pub use bodies::Bodies;
pub use precompiled::{Precompiled, PrecompiledFunction};
pub use unit::{Unit, not_understood};

/// A workspace's selected targets with all their dependencies.
#[derive(Debug)]
pub struct Program {
    pub units: Vec<Unit>,
    /// The source of the workspace's members.
    pub sources: Sources,
    pub bodies: Bodies,
    pub layouts: layouts::Layouts,
    /// The instances without optimisation, so that every call is there.
    pub modules: Modules,
    /// The same as the profile optimises them, if it does. Only these tell the size of its frames.
    pub optimised: Option<Modules>,
    pub precompiled: Precompiled,
    /// The public generics that no stand-in types were found for, by name.
    pub unfollowed: BTreeSet<String>,
}

/// Each with the index of its unit. A library has more than one, if it has generics to instantiate.
pub type Modules = Vec<(usize, ir::Module)>;

/// The name of the crate that instantiates a library's generics.
pub const STAND_INS: &str = "tailwise_stand_ins";
