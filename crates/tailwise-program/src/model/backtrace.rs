//! The stack of a thread that has overflowed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Default)]
pub struct Backtrace {
    /// The places that frames are stopped at. A deep stack has few.
    pub sites: Vec<CallSite>,
    /// An index into `sites` for each frame, the outermost first.
    pub frames: Vec<u32>,
    /// The first frame on the stack that has overflowed. Those before it are on others.
    pub first_on_stack: usize,
    /// The bytes of that stack, if it is not the thread's own.
    pub switched_size: Option<u64>,
    /// Whether it reaches the start of the thread.
    pub is_complete: bool,
}

#[derive(Debug)]
pub struct CallSite {
    /// Those of the frame.
    pub bytes: u64,
    /// The function that has the frame, and then each that is inlined into the one before.
    pub calls: Vec<Call>,
}

/// A function, and the line at which it goes on to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    /// Demangled, with the generic arguments that its symbol has.
    pub function: String,
    /// They are not known without debug info.
    pub place: Option<(PathBuf, u32)>,
}
