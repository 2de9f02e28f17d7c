//! `#[cps]`: turns each body of a cycle into a future, and each recursive call into an `await`.
//!
//! ```text
//! fn sum(n: u64) -> u64 {
//!     if n == 0 { 0 } else { n + sum(n - 1) }
//! }
//! ```
//!
//! becomes an *entry* with the old signature, and a *step* that recursive calls go to:
//!
//! ```text
//! fn sum(n: u64) -> u64 {
//!     start!(run => __cps_sum(n, first_caller!(run)))
//! }
//!
//! fn __cps_sum(n: u64, caller: Caller) -> Called<u64> {
//!     Function::<u64, (), _, _, _>::CALL(caller, &"sum", (n,), move |arguments| async move {
//!         receive!(arguments => (n,), frame);
//!         'body: {
//!             if n == 0 { 0 } else { n + finish!(__cps_sum(n - 1, caller!(frame)), frame, 'body) }
//!         }
//!     })
//! }
//! ```
//!
//! rustc's `async` transform is the CPS transform, and gets moves, borrows and drops right. The body
//! is written once, for the stack and the heap alike, so its statics and types exist once too.

mod argument_drops;
mod attributes;
mod body;
mod choice;
mod function;
mod plan;
mod refusals;
mod tail_calls;
mod trait_impl;
mod two_phase;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Ident, ItemFn};

use super::crossings;
use crate::analysis::Owner;
use crate::errors::Errors;
use crate::options::Options;
use crate::{Lowering, Target};
use function::Lowered;
use plan::{Plan, Treatment};

pub(crate) fn lower(options: &Options, target: Target) -> syn::Result<TokenStream> {
    if let Some(reordered) = attributes::move_last(options, &target) {
        return Ok(reordered);
    }
    let (target, has_inner_cycles): (Target, bool) = lower_inner_blocks(options, target)?;
    let mut plan: Plan<'_> = Plan::new(options, &target)?;
    plan.rests_on_one_call = !has_inner_cycles && plan.calls_with(Treatment::Step).count() == 1;
    if plan.cycles.is_empty() && !has_inner_cycles {
        return Err(refusals::nothing_to_lower(&plan));
    }
    Ok(emit(&plan))
}

/// Lowers each `impl` and `mod` inside a module on its own, and says whether any has a cycle.
fn lower_inner_blocks(options: &Options, mut target: Target) -> syn::Result<(Target, bool)> {
    let mut errors: Errors = Errors::default();
    errors.take(crossings::refuse(Lowering::Cps, &target));
    let mut has_cycles: bool = false;
    target.lower_inner_blocks(&mut |inner| {
        if matches!(inner, Target::Trait(_)) {
            return None;
        }
        let (inner, has_inner_cycles): (Target, bool) =
            errors.take(lower_inner_blocks(options, inner))?;
        let plan: Plan<'_> = errors.take(Plan::new(options, &inner))?;
        let has_any: bool = has_inner_cycles || !plan.cycles.is_empty();
        has_cycles |= has_any;
        has_any.then(|| emit(&plan))
    });
    errors.finish().map(|()| (target, has_cycles))
}

fn emit(plan: &Plan<'_>) -> TokenStream {
    let members = 0..plan.analysis.members.len();
    let lowered: Vec<Lowered> = members
        .map(|member| function::lower(plan, member))
        .collect();
    let mut beside: Option<TokenStream> = match plan.target {
        Target::Impl(block) if block.trait_.is_some() => {
            return trait_impl::assemble(block, lowered);
        }
        Target::Function(function) => placement_check(plan, function),
        Target::Mod(_) => Some(function::shadow_modules(plan)),
        _ => None,
    };
    let mut lowered = lowered.into_iter();
    plan.target.clone().map_functions(|_| {
        let Lowered { entry, step }: Lowered = lowered.next().expect("one for each function");
        let beside: Option<TokenStream> = beside.take();
        quote!(#entry #step #beside)
    })
}

/// The name of the function that recursive calls to `name` go to.
fn step_name(name: &Ident, span: Span) -> Ident {
    format_ident!("__cps_{}", name.unraw(), span = span)
}

/// An item that compiles only where a lone function was taken to stand. In a trait, a step could not
/// follow overriding.
fn placement_check(plan: &Plan<'_>, function: &ItemFn) -> Option<TokenStream> {
    if plan.analysis.is_free() {
        return Some(plan.sibling().item);
    }
    if matches!(plan.analysis.owner(), Owner::Inherent) {
        return None;
    }
    let name: Ident = function.sig.ident.unraw();
    let hint: Ident = format_ident!("__put_cps_on_the_trait_impl_and_not_on_{name}");
    Some(quote!(pub(self) fn #hint() {}))
}
