//! What takes room on a stack: the large values in each frame, their types, and the thread-locals.
//!
//! ```text
//! let world = Box::new(World::new());      Slot: 1,280,004 bytes, boxed
//! struct World { ground: Layer, .. }       LargeType: its largest Part is `ground`
//! ```

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Smaller values and types are left out.
pub const LARGE: u64 = 128;

/// A line and a column from 1. The column is in bytes, or 0 if it is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

/// What a function needs beyond its frame and the calls that IR shows.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extras {
    /// The bytes below its frame for x86-64's red zone, and for routines that the code generator calls, such as `memcpy`.
    pub below: u32,
    /// On wasm, the most bytes that a call to it takes on the engine's own stack.
    pub in_engine: u32,
    /// Whether it has inline assembly that pushes, calls or moves the stack pointer.
    pub has_assembly: bool,
}

impl Extras {
    pub fn max(self, other: Self) -> Self {
        Self {
            below: self.below.max(other.below),
            in_engine: self.in_engine.max(other.in_engine),
            has_assembly: self.has_assembly || other.has_assembly,
        }
    }
}

/// The values of one size in a frame, told by the one of which most is known.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Slot {
    pub bytes: u64,
    pub count: u64,
    /// `None` for a temporary.
    pub variable: Option<String>,
    /// With full paths. Debug info has none for most temporaries.
    pub type_name: Option<String>,
    /// The number of a temporary's local in MIR.
    pub local: Option<usize>,
    pub place: Option<Place>,
    /// Whether it is on its way into `Box::new`.
    pub is_boxed: bool,
    /// The debug nodes of each variable that such a value is declared as, and of that declaration's location.
    #[serde(skip)]
    pub(crate) declarations: Vec<(u32, u32)>,
    /// The debug node of the location where it is first used.
    #[serde(skip)]
    pub(crate) first_use: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LargeType {
    /// With full paths: `app::receive::{async_fn_env#0}`.
    pub name: String,
    pub bytes: u64,
    /// Whether it is the state of an `async fn` or an `async` block.
    pub is_future: bool,
    pub place: Option<Place>,
    pub largest: Option<Part>,
}

/// A field, or a value that a future holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// `None` for a temporary, and for the future that is being awaited.
    pub name: Option<String>,
    pub type_name: String,
    pub bytes: u64,
    pub place: Option<Place>,
    /// The `.await` that it is held across.
    pub awaited: Option<Place>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadLocal {
    /// From the crate down: `app::ARENA`.
    pub path: String,
    /// That of the user's value, without std's wrapper.
    pub type_name: String,
    pub bytes: u64,
    pub place: Option<Place>,
}
