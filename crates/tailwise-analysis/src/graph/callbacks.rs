//! What std, and other code without IR, does with the addresses that it is given.

use tailwise_program::model::ir::{Global, Origin};
use tailwise_program::model::types::Type;

use super::foreign::is_std;
use super::instances::Instances;
use super::{Effect, Facts, Home, Means, Node, formatting};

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

/// Whether a function without IR may call what it is given before it returns.
pub(super) fn calls_back(callee: &Node, facts: &Facts) -> bool {
    match callee.home {
        Home::Native => callee.effect != Some(Effect::CallsLater),
        _ => !may_keep(callee, facts),
    }
}

/// Whether it may keep that for later.
pub(super) fn may_keep(callee: &Node, facts: &Facts) -> bool {
    let symbol: Type = Type::of_symbol(&callee.symbol);
    // The methods of primitive types are in `core`.
    let of_crate: Option<Effect> = facts.of_crate(owner_crate(&symbol).unwrap_or("core"));
    let borrows = |it: Effect| matches!(it, Effect::OnlyBorrows | Effect::CallsOwnPointers);
    callee.home == Home::Native || !callee.effect.into_iter().chain(of_crate).any(borrows)
}

fn owner_crate(function: &Type) -> Option<&str> {
    let scope: &Type = match function {
        Type::Member { owner, .. } => owner,
        path => path,
    };
    Some(&scope.segments().first()?.name)
}
