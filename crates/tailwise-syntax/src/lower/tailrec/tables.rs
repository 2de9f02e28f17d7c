//! A tail call through a table is a jump to a `match` on its index.
//!
//! The optimiser makes that an indirect jump at the end of each function, as `become` would. Nothing
//! rests on it: the stack is constant in every profile.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Expr, ExprIndex, Ident, Lifetime, parse_quote};

use super::Context;
use super::dispatchers::{Copies, Instance};
use super::sealing::written_name;
use super::state::{self, State};
use crate::analysis::shapes::{self, has_attribute, is_unsafe};
use crate::analysis::{Analysis, Call, CallForm, Member, Table};
use crate::emit::hygienic;
use crate::errors::Errors;

/// Adds the tables among `members` to `state`. `slots` has those of each function of the loop.
pub fn add_to(
    state: &mut State,
    analysis: &Analysis,
    members: &[usize],
    slots: &[Vec<usize>],
) -> syn::Result<()> {
    let mut errors: Errors = Errors::default();
    let slots_of = |member: usize| {
        members
            .binary_search(&member)
            .ok()
            .map(|position| &slots[position])
    };
    for table in members.iter().filter_map(|&member| analysis.table(member)) {
        let name: &Ident = analysis.members[table.member].name();
        let listed = table.entries.iter().enumerate();
        let entries: Vec<(usize, usize)> = listed
            .filter_map(|(index, (_, member))| {
                Some((index, member.filter(|&it| slots_of(it).is_some())?))
            })
            .collect();
        let first: usize = entries[0].1;
        for &(index, member) in &entries {
            let problem: &str = if slots_of(member) != slots_of(first) {
                "write their parameter types in the same way"
            } else if has_attribute(&analysis.members[member].function.attrs, "track_caller") {
                "not be `#[track_caller]`"
            } else {
                continue;
            };
            let message: String = format!(
                "the functions of `{}` share a loop, so they must {problem}",
                written_name(analysis, table.member)
            );
            errors.add(Error::new_spanned(&table.entries[index].0, message));
        }
        state.add(
            table.member,
            name,
            slots_of(first).cloned().unwrap_or_default(),
            &entries,
        );
    }
    errors.finish()
}

/// LLVM copies an indirect jump into each block that leads to it, if they are no more than this. The
/// way into the loop is one of them.
const MOST_COPIES: usize = 16;

/// The calls from a table's functions through a table, each of which is to end in a jump of its own. Where
/// they are many, they go through *gates*: the jump is copied into those, and from there into the sites.
pub struct Sites {
    support: TokenStream,
    /// Each caller and the index of its call, in order.
    calls: Vec<(Instance, usize)>,
}

impl Sites {
    pub fn of(context: Context<'_>, state: &State, copies: &Copies) -> Self {
        let hosts = state.members().filter(|&member| state.is_tabled(member));
        let callers = hosts.flat_map(|host| copies.in_arm_of(host));
        let calls = callers.flat_map(|caller| {
            let jumps = context.plan.jumps(context.analysis, caller.member);
            jumps
                .filter(|(call, _)| call.form == CallForm::Table)
                .map(move |(call, _)| (caller, call.index))
        });
        let mut calls: Vec<(Instance, usize)> = calls.collect();
        calls.sort_unstable();
        Self {
            support: context.support(),
            calls,
        }
    }

    /// The statements that end `call`, which would otherwise be `jump`.
    pub fn leave(&self, caller: Instance, call: &Call, jump: TokenStream) -> TokenStream {
        let Ok(site) = self.calls.binary_search(&(caller, call.index)) else {
            return jump;
        };
        let (apart, gate): (TokenStream, Lifetime) =
            (self.keep_apart(site), gate(site / MOST_COPIES));
        if gates_for(self.calls.len()) == 0 {
            quote!(#apart #jump)
        } else {
            quote!(#apart break #gate;)
        }
    }

    /// The body of the tables' loop, with each gate after it. `jump` goes on with that loop.
    pub fn with_gates(&self, body: TokenStream, jump: &TokenStream) -> TokenStream {
        let (mut body, mut first, mut count): (TokenStream, usize, usize) =
            (body, 0, gates_for(self.calls.len()));
        while count > 0 {
            let above: usize = gates_for(count);
            for index in 0..count {
                let (own, next): (Lifetime, Lifetime) = (
                    gate(first + index),
                    gate(first + count + index / MOST_COPIES),
                );
                let apart: TokenStream = self.keep_apart(self.calls.len() + first + index);
                let onward: TokenStream = if above == 0 {
                    jump.clone()
                } else {
                    quote!(break #next;)
                };
                // Too long for LLVM to copy the gate into its sites before it has the jump.
                body = quote!(#own: { #body } #apart #apart #apart #apart #onward);
            }
            (first, count) = (first + count, above);
        }
        body
    }

    fn keep_apart(&self, number: usize) -> TokenStream {
        let support: &TokenStream = &self.support;
        quote!(#support::keep_apart::<#number>();)
    }
}

/// How many gates so many sites need. Gates count as sites of further gates.
fn gates_for(sites: usize) -> usize {
    if sites >= MOST_COPIES {
        sites.div_ceil(MOST_COPIES)
    } else {
        0
    }
}

fn gate(index: usize) -> Lifetime {
    Lifetime::new(&format!("'gate_{index}"), Span::mixed_site())
}

/// The index of `OPS[index]`, after the same check of its bounds.
pub fn checked_index(support: &TokenStream, element: &ExprIndex) -> TokenStream {
    let (index, value): (Ident, &Expr) = (hygienic("index"), &element.index);
    let element: ExprIndex = ExprIndex {
        index: parse_quote!(#index),
        ..element.clone()
    };
    quote!(match (#value) { #index => { let _ = #element; #support::keep_here(#index); #index } })
}

/// A statement that shows the optimiser that the first index is in bounds, as each later one is.
pub fn first_index(state: &State, table: &Table, support: &TokenStream) -> TokenStream {
    let (length, variable): (usize, Ident) = (table.entries.len(), state::variable());
    let pattern: TokenStream = state.pattern(table.member, Some(quote!(#length..)), &[quote!(..)]);
    quote!(if let #pattern = #variable { #support::no_such_call() })
}

/// The arms for the entries that are not in the loop. They are ordinary calls.
pub fn other_arms(state: &State, table: &Table, stand_in: &Member, is_free: bool) -> TokenStream {
    let mut others: Vec<(String, TokenStream, Vec<usize>)> = Vec::new();
    let name: &Ident = stand_in.name();
    for (index, (entry, member)) in table.entries.iter().enumerate() {
        if member.is_some_and(|member| state.has(member)) {
            continue;
        }
        // A closure is written once, in the table.
        let function: TokenStream = match entry {
            Expr::Path(_) => quote!(#entry),
            _ if is_free => quote!(self::#name[#index]),
            _ => quote!(Self::#name[#index]),
        };
        let text: String = shapes::text(&function);
        match others.iter_mut().find(|(known, ..)| *known == text) {
            Some((.., indices)) => indices.push(index),
            None => others.push((text, function, vec![index])),
        }
    }
    let safety: Option<TokenStream> = is_unsafe(&stand_in.function.sig).then(|| quote!(unsafe));
    let arm = |(_, function, indices): &(String, TokenStream, Vec<usize>)| {
        let (pattern, arguments) = state.unpack(table.member, Some(quote!(#(#indices)|*)));
        quote!(#pattern => #safety { return #function(#(#arguments),*) })
    };
    others.iter().map(arm).collect()
}
