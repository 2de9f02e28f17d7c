//! Functions that call one another share one loop, in a private driver. Each of them keeps its
//! signature and only starts the driver at its own variant, so each body is emitted once.

mod host;
mod lifetimes;
mod signature;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{AttrStyle, Attribute, Block, Ident, ItemFn, ReturnType, Signature, Type, parse_quote};

use super::driver::Driver;
use super::state::State;
use super::{Context, body, tables};
use crate::analysis::shapes::{self, is_unsafe};
use crate::analysis::{generic_names, parameter_types};
use crate::attributes::{LINT_LEVELS, allow_expected, is_one_of};
use crate::emit::parameters;
use crate::errors::Errors;
use crate::visit_mut::VisitMut;
use crate::{Lowering, Target};
use host::Host;
use signature::Shared;

pub struct Group {
    /// What takes the place of each member.
    pub members: Vec<TokenStream>,
    /// Items that cannot stand inside the `impl`.
    pub beside: TokenStream,
}

pub fn emit(context: Context<'_>, target: &Target, members: &[usize]) -> syn::Result<Group> {
    // Tables come last.
    let functions: Vec<&ItemFn> = members
        .iter()
        .filter(|&&member| context.analysis.table(member).is_none())
        .map(|&member| &context.analysis.members[member].function)
        .collect();
    validate(&functions)?;
    let first: &ItemFn = functions[0];
    let mut shared: Shared = Shared::of(&functions)?;
    let name: Ident = format_ident!("__TailCall_{}", first.sig.ident, span = Span::call_site());
    let is_alike: bool = shared.slots.iter().all(|slots| *slots == shared.slots[0]);
    let mut state: State = State::new(context, members, name, is_alike, false);
    tables::add_to(&mut state, context.analysis, members, &shared.slots)?;
    for ((&member, function), slots) in members.iter().zip(&functions).zip(&shared.slots) {
        if !state.has(member) {
            state.add(member, &function.sig.ident, slots.clone(), &[]);
        }
    }
    let the_loop: TokenStream = Driver::new(context, &state).emit(context, |member, block| {
        let position: usize = members.partition_point(|&it| it < member);
        let function: &ItemFn = functions[position];
        let mut block: Block = parse_quote!(#block);
        shared.renamings[position].visit_block_mut(&mut block);
        let run: TokenStream = if is_unsafe(&function.sig) {
            quote!(unsafe #block)
        } else {
            quote!(#block)
        };
        (lint_levels(function), run)
    });
    let driver: Signature = shared.driver(&functions, &state);
    let attributes: Vec<Attribute> = first
        .attrs
        .iter()
        .filter(|attribute| applies_to_all(attribute))
        .cloned()
        .collect();
    let host: Host = Host::new(target, &driver, &attributes, state.definition(), the_loop)?;
    let with_room: Option<TokenStream> = with_room(context, members, &functions);
    let entries = members
        .iter()
        .zip(&functions)
        .map(|(&member, function)| entry(function, member, &state, &host, &driver, &with_room));
    let mut members: Vec<TokenStream> = entries.collect();
    members[0].extend(host.inside);
    Ok(Group {
        members,
        beside: host.beside,
    })
}

/// The function that callers outside the group see.
fn entry(
    function: &ItemFn,
    member: usize,
    state: &State,
    host: &Host,
    driver: &Signature,
    with_room: &Option<TokenStream>,
) -> TokenStream {
    let mut entry: ItemFn = function.clone();
    for attribute in &mut entry.attrs {
        allow_expected(&mut attribute.meta);
    }
    let arguments: Vec<TokenStream> = parameters::hide(&mut entry.sig)
        .iter()
        .map(ToTokens::to_token_stream)
        .collect();
    let (path, first_call): (&TokenStream, TokenStream) =
        (&host.path, state.call(member, None, &arguments));
    let generics: Vec<&Ident> = generic_names(driver).collect();
    let turbofish: Option<TokenStream> = (!generics.is_empty()).then(|| quote!(::<#(#generics),*>));
    let awaited: Option<TokenStream> = driver.asyncness.map(|_| quote!(.await));
    *entry.block = match with_room {
        Some(with_room) => parse_quote!({ #with_room(#first_call, #path #turbofish) }),
        None => parse_quote!({ #path #turbofish(#first_call) #awaited }),
    };
    // Its only callers may have been the calls that are now jumps.
    quote!(#[allow(dead_code)] #entry)
}

/// The function through which to call the driver, if its values may be large. A debug build gives its one
/// frame room for copies of them in every member and at every jump.
fn with_room(
    context: Context<'_>,
    members: &[usize],
    functions: &[&ItemFn],
) -> Option<TokenStream> {
    let is_small = |ty: &Type| shapes::is_primitive(ty) || shapes::is_reference(ty);
    let may_be_large = |function: &&ItemFn| {
        !parameter_types(&function.sig).iter().all(is_small)
            || matches!(&function.sig.output, ReturnType::Type(_, ty) if !is_small(ty))
    };
    let first: &ItemFn = functions[0];
    let can_move: bool = first.sig.asyncness.is_none()
        && functions
            .iter()
            .all(|function| function.sig.constness.is_none())
        && !["track_caller", "target_feature"]
            .iter()
            .any(|name| shapes::has_attribute(&first.attrs, name));
    let jumps = members
        .iter()
        .flat_map(|&member| context.plan.jumps(context.analysis, member));
    let (support, weight): (TokenStream, usize) = (context.support(), jumps.count().div_ceil(3));
    (can_move && functions.iter().any(may_be_large))
        .then(|| quote!(#support::with_room::<#weight, _, _, _>))
}

/// Attributes that the driver needs too, so that all members must agree on them.
fn applies_to_all(attribute: &Attribute) -> bool {
    is_one_of(&attribute.meta, &["cfg", "track_caller", "target_feature"])
}

fn lint_levels(function: &ItemFn) -> Vec<Attribute> {
    let is_level = |attribute: &&Attribute| is_one_of(&attribute.meta, &LINT_LEVELS);
    let mut levels: Vec<Attribute> = function.attrs.iter().filter(is_level).cloned().collect();
    for level in &mut levels {
        level.style = AttrStyle::Outer;
        allow_expected(&mut level.meta);
    }
    levels
}

fn validate(functions: &[&ItemFn]) -> syn::Result<()> {
    let shared_attributes = |function: &ItemFn| -> Vec<String> {
        function
            .attrs
            .iter()
            .filter(|attribute| applies_to_all(attribute))
            .map(shapes::text)
            .collect()
    };
    let same_generics = |one: &Signature, other: &Signature| -> bool {
        generic_names(one).count() == generic_names(other).count()
            && generic_names(one).all(|name| generic_names(other).any(|theirs| theirs == name))
    };
    let first: &ItemFn = functions[0];
    let mut errors: Errors = Errors::default();
    for function in functions {
        errors.take(body::refuse_conditional_parameters(function));
        if let Some(own) = function
            .attrs
            .iter()
            .find(|attribute| Lowering::of(attribute).is_some())
        {
            errors.at(own, "this function is on a cycle with others, which the block's `#[tailrec]` makes one loop: remove this attribute");
        }
        let difference: &str = if function.sig.asyncness.is_some() != first.sig.asyncness.is_some()
        {
            "both be `async`, or neither"
        } else if !same_generics(&function.sig, &first.sig) {
            "have type and const parameters of the same names"
        } else if shared_attributes(function) != shared_attributes(first) {
            "have the same `cfg`, `track_caller` and `target_feature` attributes"
        } else {
            continue;
        };
        let (name, other): (&Ident, &Ident) = (&function.sig.ident, &first.sig.ident);
        errors.at(name, format_args!("`{name}` and `{other}` share a loop, so they must {difference}\nhelp: else use `#[deep]`"));
    }
    errors.finish()
}
