//! A tail call through a table is a jump to a `match` on its index.
//!
//! The optimiser makes that an indirect jump at the end of each function, as `become` would. Nothing
//! rests on it: the stack is constant in every profile.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Expr, ExprIndex, Ident, parse_quote};

use super::state::{self, State};
use crate::analysis::shapes::{self, has_attribute, is_unsafe};
use crate::analysis::{Analysis, Member, Table};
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
        if let Some(doubt) = table.doubt {
            errors.at(
                name,
                format_args!(
                    "`#[tailrec]` cannot follow the calls through `{name}`: {doubt}\n\
                 help: write it as `[first, second, …]`, or use `#[deep]` on its functions"
                ),
            );
            continue;
        }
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
            let message: String =
                format!("the functions of `{name}` share a loop, so they must {problem}");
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

/// The index of `OPS[index]`, after the same check of its bounds.
pub fn checked_index(element: &ExprIndex) -> TokenStream {
    let (index, value): (Ident, &Expr) = (hygienic("index"), &element.index);
    let element: ExprIndex = ExprIndex {
        index: parse_quote!(#index),
        ..element.clone()
    };
    quote!(match (#value) { #index => { let _ = #element; #index } })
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
