//! A function that calls only itself keeps its loop in its own body.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, Ident, ItemFn, Signature};

use super::driver::Driver;
use super::loans::Loans;
use super::state::{self, State};
use super::{Context, body};
use crate::analysis::{CallForm, Passing};
use crate::checks::bare_names::Sibling;
use crate::emit::block_of;
use crate::emit::parameters;

pub fn emit(context: Context<'_>, member: usize) -> syn::Result<TokenStream> {
    let mut function: ItemFn = context.analysis.members[member].function.clone();
    body::refuse_conditional_parameters(&function)?;
    let keeps_self: bool = keeps_self(context, member, &function.sig);
    let mut state: State = State::new(
        context,
        &[member],
        format_ident!("__TailCall"),
        true,
        keeps_self,
    );
    let receiver: Option<FnArg> = function.sig.inputs.first().filter(|_| keeps_self).cloned();
    let names: Vec<Ident> = parameters::hide(&mut function.sig);
    if let Some(receiver) = receiver {
        function.sig.inputs[0] = receiver;
    }
    let arguments: Vec<TokenStream> = names
        .iter()
        .skip(usize::from(keeps_self))
        .map(|name| quote!(#name))
        .collect();
    state.add(
        member,
        &function.sig.ident,
        (0..arguments.len()).collect(),
        &[],
    );

    let (definition, variable): (TokenStream, Ident) = (state.definition(), state::variable());
    let first_call: TokenStream = state.call(member, None, &arguments);
    let the_loop: TokenStream =
        Driver::new(context, &state).emit(context, |_, block| (Vec::new(), block));
    let mut statements: TokenStream = quote!(let mut #variable = #first_call; #the_loop);
    if let Some(accumulation) = context.accumulation {
        statements = accumulation.around(&context.support(), &function.sig, statements);
    }
    let Sibling { item, uses } = if context.is_lone {
        let jumps = context
            .plan
            .jumps(context.analysis, member)
            .map(|(jump, _)| jump);
        Sibling::of(context.analysis, &jumps.collect::<Vec<_>>())
    } else {
        Sibling::default()
    };
    *function.block = block_of(quote!(#uses #definition #statements));
    Ok(quote!(#function #item))
}

/// A borrowed `self` that every jump passes on needs no new name, which a macro could show.
fn keeps_self(context: Context<'_>, member: usize, signature: &Signature) -> bool {
    let is_borrowed: bool = signature.receiver().is_some_and(|receiver| {
        let may_stay_outside: bool = match Passing::of(receiver) {
            Passing::Shared => true,
            // A loan must conflict with all that the next turn can use.
            Passing::Mutable => !Loans::are_in(context, member),
            Passing::Value => false,
        };
        may_stay_outside && receiver.mutability.is_none()
    });
    is_borrowed
        && context
            .plan
            .jumps(context.analysis, member)
            .all(|(jump, _)| jump.form == CallForm::SelfMethod)
}
