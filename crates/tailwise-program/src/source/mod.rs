//! Source files and their items: those of a workspace, where the compiler's names lead to, or one
//! file on its own.

mod entry_points;
mod file;
mod item;
mod linkage;
mod mentions;
mod names;
mod scan;
mod signature;
mod sources;
mod spot;
mod tokens;
mod unbuilt;

pub use entry_points::{USER_MAIN, without_entry_points};
use file::Import;
pub use file::{FileId, ItemId, Site, SourceFile, has_shebang};
pub use item::{Item, Kind, WrittenType};
pub use linkage::Std;
pub use mentions::{Mentions, Via};
pub use signature::Signature;
pub use sources::{Builds, Sources};
pub use spot::{List, Spot, WrittenCall};
pub use tokens::identifiers;
pub use unbuilt::Unbuilt;
