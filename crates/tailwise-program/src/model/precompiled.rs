//! The functions of std that come compiled: their frames, and what they call.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// By symbol. It is empty where std's code cannot be read.
pub type Precompiled = FxHashMap<String, PrecompiledFunction>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PrecompiledFunction {
    /// The bytes of stack that a call to it takes.
    pub frame: u32,
    /// The symbols that it calls.
    pub callees: Vec<String>,
    /// The machine signatures of its calls through pointers and vtables.
    pub indirect_calls: Vec<String>,
}
