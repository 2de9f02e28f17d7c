//! Readers of what rustc prints. None of it is a stable format, so each reader takes only what it
//! needs, and refuses what it does not understand.

pub mod assembly;
mod debug_info;
mod flow;
mod ir_body;
mod ir_reader;
mod layouts;
mod memory;
pub mod mir;
mod slots;
mod text;
mod type_parser;
pub(crate) mod wasm;

pub use ir_reader::read as ir;
pub use text::demangled;
