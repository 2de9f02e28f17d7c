//! The edit that `check` would name, as far as one backtrace shows it.

use tailwise_analysis::choice;
use tailwise_analysis::overflow::Row;
use tailwise_program::model::backtrace::Call;
use tailwise_program::source::{ItemId, Kind, Sources};
use tailwise_syntax::Lowering;

use super::owners::Origin;
use super::{Crash, Owners};
use crate::check::plain_name;
use crate::checked::{SERDE_DERIVES, STD_DERIVES};
use crate::repair::{self, BY_HAND, Change};

pub(super) fn of(crash: &Crash, owners: &Owners) -> String {
    let sources: &Sources = &owners.sources;
    let cycle: &[Row] = crash.overflow.cycle.as_ref().map_or(&[], |it| &it.rows);
    let on_cycle = cycle
        .iter()
        .find_map(|row| guard(&row.call, cycle.len() == 1, owners));
    let above = || {
        crash
            .overflow
            .callers
            .iter()
            .find_map(|it| match owners.origin(it)? {
                Origin::Function(item) => Some((Change::Grow, item)),
                _ => None,
            })
    };
    match on_cycle.or_else(above) {
        Some((Change::Grow, _)) | None if crash.is_switched => {
            "limit the depth; if it is meant to go this deep, give it a larger stack, as `tailwise::set_stack_limit` does".to_owned()
        }
        Some((change, item)) => {
            let is_doubtful: bool = change.restricts_type() || change == Change::Attribute(Lowering::Tailrec);
            let doubt: &str = if is_doubtful { change.doubt() } else { "" };
            format!("put {}{doubt}; `cargo tailwise fix` makes such edits", change.describe(&subject(sources, item)))
        }
        None => BY_HAND.to_owned(),
    }
}

/// `is_alone` if the cycle has no other function.
fn guard(call: &Call, is_alone: bool, owners: &Owners) -> Option<(Change, ItemId)> {
    Some(match owners.origin(call)? {
        // The function around a closure need not be on its cycle.
        Origin::Function(item)
            if plain_name(&call.function).ends_with('}') && !owners.sources[item].is_async =>
        {
            return None;
        }
        Origin::Function(item) => {
            let fits = |it: Lowering| {
                it != Lowering::Tailrec || is_alone && repair::fits(&owners.sources, it, item)
            };
            (Change::Attribute(choice::first_fit(fits)?), item)
        }
        Origin::Derived(_, name)
            if !STD_DERIVES.contains(&&*name) && !SERDE_DERIVES.contains(&&*name) =>
        {
            return None;
        }
        Origin::Derived(item, name) => (Change::Derive(name), item),
        Origin::DropGlue(item) => (Change::Derive("Drop".to_owned()), item),
    })
}

fn subject(sources: &Sources, item: ItemId) -> String {
    match sources[item]
        .parent
        .map(|it| &sources[it])
        .filter(|it| matches!(it.kind, Kind::Impl | Kind::Trait))
    {
        Some(block) => format!("{}::{}", block.own_name(), sources[item].name),
        None => sources[item].name.clone(),
    }
}
