//! The functions of std that come compiled: their frames, and what they call.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::memory::Extras;

/// By symbol. It is empty where std's code cannot be read.
pub type Precompiled = FxHashMap<String, PrecompiledFunction>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PrecompiledFunction {
    /// The bytes of stack that a call to it takes.
    pub frame: u32,
    pub extras: Extras,
    /// Whether it never returns: it panics, or ends the process.
    pub diverges: bool,
    /// The machine types of its result and parameters.
    pub signature: String,
    /// The symbols that it calls.
    pub callees: Vec<String>,
    /// The functions whose addresses it takes, those in vtables too.
    pub addresses: Vec<String>,
    /// The machine signatures of its calls through pointers and vtables.
    pub indirect_calls: Vec<String>,
}
