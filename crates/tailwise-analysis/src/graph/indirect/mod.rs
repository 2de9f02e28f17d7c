//! The calls through vtables and function pointers, in every crate.
//!
//! 1. `arguments`: an address that is only passed down is followed to the calls that use it.
//! 2. `pool`: any other can reach each call whose types `fit`, once running code has taken it.
//! 3. `narrow`, `statics`: an `await`, an `io::Error` and a lazy static lead only to what was put there.

mod arguments;
mod fit;
mod narrow;
mod pool;
mod statics;
mod unmade;

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::Address;
use super::instances::Instances;
use super::{Mir, Precedent, Resolver};

/// What following the arguments leaves to be decided by types.
#[derive(Default)]
struct Open {
    /// The addresses that each function lets out of sight.
    offers: FxHashMap<NodeIndex, Vec<Address>>,
    /// The indirect calls that each node makes on an unknown address.
    calls: FxHashMap<NodeIndex, Vec<usize>>,
}

/// `switches` run the one object that they make, on another stack.
pub(super) fn link(
    instances: &mut Instances,
    switches: &FxHashSet<NodeIndex>,
    mir: &Mir,
    precedent: Option<&Precedent>,
    resolver: &Resolver<'_>,
) {
    let open: Open = arguments::follow(instances, switches);
    let linked: pool::Linked = pool::link(instances, &open, mir, precedent, resolver);
    narrow::objects(instances, &linked, mir);
    statics::link(instances);
    instances.note_formatting(&linked.reached);
}
