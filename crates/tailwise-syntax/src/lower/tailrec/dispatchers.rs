//! A *dispatcher* is a small function outside a table, through which the table's functions call it.
//!
//! In one place it would give them all one indirect jump, which predicts badly, and LLVM cannot copy a block
//! that has a branch. So each of them gets a copy, as it would if the dispatcher were inlined:
//!
//! ```text
//! add(..) => {
//!     'dispatch_1: { match call { add(at) => { …; call = next(at + 1); break 'dispatch_1 } } }
//!     match call { next(at) => { call = OPS(code[at], at); continue 'loop_0 } }
//! }
//! ```

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::Span;
use syn::{Item, ItemFn, Lifetime, Macro};

use super::Context;
use super::state::State;
use crate::analysis::macros::{self, Arguments, Kind};
use crate::analysis::{Call, CallForm, shapes};
use crate::visit_mut::VisitMut;

/// The longest body that is copied without `#[inline(always)]`.
const MOST_TOKENS: usize = 150;
/// In one function's arm. This keeps the code linear.
const MOST_DISPATCHERS: usize = 4;

/// A function's body in the arm of `host`, which is the function itself unless it is a copy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    pub host: usize,
    pub member: usize,
}

impl Instance {
    /// The function in its own arm.
    pub fn own(member: usize) -> Self {
        Self {
            host: member,
            member,
        }
    }
}

/// The dispatchers that follow each function of a table, in order.
pub struct Copies(BTreeMap<usize, Vec<usize>>);

impl Copies {
    pub fn of(context: Context<'_>, state: &State) -> Self {
        let jumps = |member: usize| context.plan.jumps(context.analysis, member).map(|it| it.0);
        let (hosts, others): (Vec<usize>, Vec<usize>) =
            state.members().partition(|&it| state.is_tabled(it));
        let mut dispatchers: BTreeSet<usize> = BTreeSet::new();
        // The second round finds those that only move on to the first.
        for _ in 0..2 {
            for &member in &others {
                let dispatches = |call: &Call| {
                    call.form == CallForm::Table || dispatchers.contains(&call.callee)
                };
                if jumps(member).any(dispatches)
                    && can_be_copied(&context.analysis.members[member].function)
                {
                    dispatchers.insert(member);
                }
            }
        }
        let copies_in = |host: usize| {
            let (mut members, mut seen): (Vec<usize>, usize) = (vec![host], 0);
            while let Some(&caller) = members.get(seen) {
                // Under a `cfg`, the jump may be gone and leave its copy unreachable.
                for call in jumps(caller).filter(|it| it.cfgs.is_empty()) {
                    if dispatchers.contains(&call.callee)
                        && !members.contains(&call.callee)
                        && members.len() <= MOST_DISPATCHERS
                    {
                        members.push(call.callee);
                    }
                }
                seen += 1;
            }
            (host, members.split_off(1))
        };
        Self(hosts.into_iter().map(copies_in).collect())
    }

    /// Those in the arm of `host`, in order.
    pub fn following(&self, host: usize) -> impl Iterator<Item = Instance> {
        let members = self.0.get(&host).into_iter().flatten();
        members.map(move |&member| Instance { host, member })
    }

    /// The function itself, and then those.
    pub fn in_arm_of(&self, host: usize) -> impl Iterator<Item = Instance> {
        std::iter::once(Instance::own(host)).chain(self.following(host))
    }

    /// The label that leads from `caller` to a later copy of `callee`.
    pub fn label_to(&self, caller: Instance, callee: usize) -> Option<Lifetime> {
        let position = |member: usize| {
            self.following(caller.host)
                .position(|it| it.member == member)
        };
        (position(callee) > position(caller.member)).then(|| label(callee))
    }
}

/// That of the block which the copy of `member` follows.
pub fn label(member: usize) -> Lifetime {
    Lifetime::new(&format!("'dispatch_{member}"), Span::mixed_site())
}

fn can_be_copied(function: &ItemFn) -> bool {
    let has = |text: &str| (function.attrs.iter()).any(|it| shapes::text(&it.meta) == text);
    let is_short: bool = shapes::leaves(&function.block).nth(MOST_TOKENS).is_none();
    let mut items: Items = Items::default();
    (has("inline(always)") || is_short) && !has("inline(never)") && !has("cold") && {
        items.visit_block_mut(&mut function.block.clone());
        !items.may_be_there
    }
}

/// Each copy of a `static` would be another one, and a macro may declare one.
#[derive(Default)]
struct Items {
    may_be_there: bool,
}

impl VisitMut for Items {
    fn visit_item_mut(&mut self, item: &mut Item) {
        self.may_be_there |= !matches!(item, Item::Use(_));
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        self.may_be_there |= macros::kind(invocation) == Kind::Unknown;
        for (argument, _) in &mut Arguments::of(invocation).exprs {
            self.visit_expr_mut(argument);
        }
    }
}
