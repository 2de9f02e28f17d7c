//! `#[tailrec]`: tail calls become jumps.
//!
//! ```text
//! fn gcd(a: u64, b: u64) -> u64 {
//!     if b == 0 { a } else { gcd(b, a % b) }
//! }
//! ```
//!
//! becomes, in essence,
//!
//! ```text
//! fn gcd(a: u64, b: u64) -> u64 {
//!     let mut call = TailCall::gcd(a, b);
//!     'next: loop {
//!         match call {
//!             TailCall::gcd(a, b) => return if b == 0 { a } else {
//!                 call = TailCall::gcd(b, a % b);
//!                 continue 'next;
//!             },
//!         }
//!     }
//! }
//! ```
//!
//! A group of functions has an arm for each, in the nested loops of a [`layout`]. The [`plan`] gives each call its
//! role, or refuses it. What depends on types is left to rustc: whether a call goes to a
//! [namesake](crate::checks::callee), and whether a [destructor is pending](held_values).

mod accumulate;
mod body;
mod borrows;
mod dispatchers;
mod driver;
mod group;
mod held_values;
mod hole;
mod jump;
mod layout;
mod loans;
mod plan;
mod refusal;
mod sealing;
mod single;
mod state;
mod tables;
mod tabulate;
mod way_back;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Path};

use super::crossings;
use crate::analysis::{Analysis, shapes};
use crate::errors::Errors;
use crate::options::{Form, Options};
use crate::without_alloc::needs_alloc;
use crate::{Lowering, Target};
use accumulate::Accumulation;
use plan::Plan;
use sealing::Sealed;

/// What every step of the emission reads.
#[derive(Clone, Copy)]
struct Context<'a> {
    analysis: &'a Analysis,
    plan: &'a Plan,
    options: &'a Options,
    accumulation: Option<&'a Accumulation>,
    /// Whether the attribute stands on the function itself.
    is_lone: bool,
    /// Whether it stands on the block, and not on a module around it.
    is_outermost: bool,
}

impl Context<'_> {
    fn support(&self) -> TokenStream {
        support(&self.options.runtime)
    }
}

/// The path of the runtime's module for this lowering.
fn support(runtime: &Path) -> TokenStream {
    quote!(#runtime::__tailrec)
}

pub(crate) fn lower(options: &Options, target: Target) -> syn::Result<TokenStream> {
    let mut found: Found = Found::default();
    let tokens: TokenStream = match &target {
        Target::Function(_) => lower_function(options, &Analysis::of(&target), &mut found)?,
        _ if options.form != Form::TailCalls => {
            let message: &str = "`accumulate` and `tabulate` take one function that calls itself: \
                                 put the attribute on that function";
            return Err(Error::new(Span::call_site(), message));
        }
        _ => lower_block(options, target, true, &mut found)?,
    };
    let mut errors: Errors = Errors::default();
    if !found.a_loop {
        let message: &str = "no function here is on a cycle of calls that `#[tailrec]` can follow\n\
                             help: for recursion through a macro, a function pointer or code outside the \
                             block, use `#[deep]`; if there is no recursion, remove the attribute";
        let general: Option<Error> = found
            .unfollowed
            .is_empty()
            .then(|| Error::new(Span::call_site(), message));
        (found.unfollowed.into_iter().chain(general)).for_each(|error| errors.add(error));
    }
    for name in options
        .early_drops
        .names()
        .iter()
        .filter(|name| !found.names.contains(name))
    {
        errors.at(
            name,
            format_args!("no parameter or local here is named `{name}`"),
        );
    }
    errors.finish().map(|()| tokens)
}

/// What the attribute has met, to tell the user when it or an option of it does nothing.
#[derive(Default)]
struct Found {
    a_loop: bool,
    names: Vec<syn::Ident>,
    /// The uses of tables that may be why there is no loop.
    unfollowed: Vec<Error>,
}

impl Found {
    fn note(&mut self, analysis: &Analysis, has_loop: bool) {
        self.a_loop |= has_loop;
        let held = analysis.members.iter().flat_map(|member| &member.held);
        self.names
            .extend(held.filter_map(held_values::name_of).cloned());
    }
}

fn lower_function(
    options: &Options,
    analysis: &Analysis,
    found: &mut Found,
) -> syn::Result<TokenStream> {
    found.note(analysis, true);
    let accumulation: Option<Accumulation> = match options.form {
        Form::TailCalls => None,
        Form::Accumulate => Some(Accumulation::plan(analysis)?),
        Form::Tabulate => {
            return Ok(tabulate::Recurrence::plan(analysis)?.emit(analysis, &options.runtime));
        }
    };
    if !options.has_alloc
        && accumulation
            .as_ref()
            .is_some_and(Accumulation::builds_cells)
    {
        return Err(needs_alloc("`accumulate` under a constructor"));
    }
    let plan: Plan = Plan::new(analysis, accumulation.as_ref(), true)?;
    if plan.loops.is_empty() {
        return Err(refusal::no_loop(analysis));
    }
    let context: Context<'_> = Context {
        analysis,
        plan: &plan,
        options,
        accumulation: accumulation.as_ref(),
        is_lone: true,
        is_outermost: true,
    };
    single::emit(context, 0)
}

fn lower_block(
    options: &Options,
    mut target: Target,
    is_outermost: bool,
    found: &mut Found,
) -> syn::Result<TokenStream> {
    let mut errors: Errors = Errors::default();
    errors.take(crossings::refuse(Lowering::Tailrec, &target));
    let sealed: Sealed = Sealed::rename_in(&mut target)?;
    found.unfollowed.extend(sealed.unfollowed_uses());
    target.lower_inner_blocks(&mut |inner| errors.take(lower_block(options, inner, false, found)));
    let analysis: Analysis = Analysis::with_tables(&target);
    let tokens: Option<TokenStream> =
        errors.take(Plan::new(&analysis, None, false).and_then(|plan| {
            found.note(&analysis, !plan.loops.is_empty());
            let context: Context<'_> = Context {
                analysis: &analysis,
                plan: &plan,
                options,
                accumulation: None,
                is_lone: false,
                is_outermost,
            };
            emit_block(context, target, &sealed)
        }));
    errors.finish().map(|()| tokens.unwrap_or_default())
}

fn emit_block(
    context: Context<'_>,
    mut target: Target,
    sealed: &Sealed,
) -> syn::Result<TokenStream> {
    let mut errors: Errors = Errors::default();
    let mut lowered: Vec<Option<TokenStream>> = vec![None; context.analysis.members.len()];
    let mut beside: TokenStream = sealed.declare(&mut target, &context.support());
    for members in &context.plan.loops {
        if let [member] = members[..] {
            lowered[member] = errors.take(single::emit(context, member));
        } else if let Some(group) = errors.take(group::emit(context, &target, members)) {
            for (&member, tokens) in members.iter().zip(group.members) {
                lowered[member] = Some(tokens);
            }
            beside.extend(group.beside);
        }
    }
    errors.finish()?;
    let cfgs: Vec<syn::Attribute> = match &target {
        Target::Impl(block) => shapes::cfgs(&block.attrs).cloned().collect(),
        _ => Vec::new(),
    };
    let mut indices: std::ops::RangeFrom<usize> = 0..;
    let block: TokenStream = target.map_functions(|_| {
        let member: usize = indices.next().unwrap_or_default();
        lowered[member]
            .take()
            .unwrap_or_else(|| body::only_checked(context, member))
    });
    Ok(if beside.is_empty() {
        block
    } else {
        quote!(#(#cfgs)* const _: () = { #beside #block };)
    })
}
