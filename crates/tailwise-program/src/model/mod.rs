//! A compiled program, as plain data.
//!
//! A function appears twice. Its *body* is MIR: one for each `fn`, closure or `async` block, still
//! generic, with types and source positions. Its *instances* are LLVM IR: one for each set of type
//! arguments, with resolved callees and a frame size. [`Bodies::of`] leads from one to the other.

mod bodies;
pub mod ir;
pub mod mir;
pub mod types;
mod unit;

pub use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
pub use cargo_metadata::semver::{Version, VersionReq};

use crate::source::Sources;
pub use bodies::Bodies;
pub use unit::{Unit, not_understood};

/// A workspace's selected targets with all their dependencies.
#[derive(Debug)]
pub struct Program {
    pub units: Vec<Unit>,
    /// The source of the workspace's members.
    pub sources: Sources,
    pub bodies: Bodies,
    /// The instances of each unit without optimisation, so that every call is there.
    pub modules: Vec<ir::Module>,
    /// The same as the profile optimises them, if it does. Only these tell the size of its frames.
    pub optimised: Option<Vec<ir::Module>>,
}
