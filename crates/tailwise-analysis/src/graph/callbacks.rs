//! What std, and other code without IR, does with the addresses that it is given.

use tailwise_program::model::ir::{Global, Origin};
use tailwise_program::model::types::Type;

use super::instances::Instances;
use super::{Effect, Home, Means, Node, formatting};

/// That of the function which the compiler writes for `catch_unwind`. It has no source.
const TRY_FRAME: u32 = 16;

impl Instances {
    /// The call that precompiled code is known to make with an address, and the frames before it.
    pub(super) fn modelled_call<'a>(
        &self,
        symbol: &'a str,
        origin: &Origin,
        builder_frames: Option<u32>,
        global: Option<&'a Global>,
    ) -> Option<(&'a str, Means, u32)> {
        if let Some(global) = global {
            let frames: u32 = builder_frames?;
            Some((formatting::method_in(global)?, Means::Format, frames))
        } else if formatting::is_method(symbol) {
            Some((symbol, Means::Format, self.formatting.of_write))
        } else if self.facts.of_crate(&origin.crate_name) == Some(Effect::CallsOwnPointers) {
            Some((symbol, Means::Name, 0))
        } else {
            (is_std(origin) && self.facts.of_symbol(symbol) == Some(Effect::CalledWhereNamed))
                .then_some((symbol, Means::Name, TRY_FRAME))
        }
    }
}

/// Whether the function is std's, or that of a crate which is built into std.
pub(super) fn is_std(origin: &Origin) -> bool {
    matches!(&*origin.crate_name, "core" | "alloc" | "std") || origin.file.starts_with("/rust/deps")
}

/// Whether a function without IR may call what it is given before it returns.
pub(super) fn calls_back(callee: &Node) -> bool {
    match callee.home {
        Home::Native => !["thread", "Thread", "exit", "signal", "atfork"]
            .iter()
            .any(|word| callee.symbol.contains(word)),
        _ => !may_keep(callee),
    }
}

/// Whether it may keep that for later. `core` has nowhere to put it, and `Once` only borrows.
pub(super) fn may_keep(callee: &Node) -> bool {
    let symbol: Type = Type::of_symbol(&callee.symbol);
    let scope: &Type = match &symbol {
        Type::Member { owner, .. } => owner,
        path => path,
    };
    let root: &str = scope.segments().first().map_or("core", |root| &root.name);
    callee.home == Home::Native
        || !(matches!(root, "core" | "hashbrown")
            || scope.segments().iter().any(|each| each.name == "Once"))
}
