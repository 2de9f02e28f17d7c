//! The loop, with each function's body as an arm of it.

use std::collections::BTreeMap;
use std::ops::RangeFrom;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, FnArg, Ident, ItemFn, Lifetime, Visibility};

use super::dispatchers::{self, Copies, Instance};
use super::layout::Layout;
use super::loans::{self, Loans};
use super::plan::Role;
use super::state::{self, State};
use super::tables::{self, Sites};
use super::{Context, body};
use crate::analysis::{Call, Member, shapes};
use crate::checks::bare_names;
use crate::emit::{parameters, rename_self};

/// A loop's state, and where each of its members stands in it.
pub struct Driver<'a> {
    pub state: &'a State,
    layout: Layout,
    /// By member.
    stations: BTreeMap<usize, usize>,
    copies: Copies,
    sites: Sites,
}

impl<'a> Driver<'a> {
    pub fn new(context: Context<'_>, state: &'a State) -> Self {
        // Tables have one station, and it is the first.
        let first_alone: usize = usize::from(state.members().any(|member| state.is_tabled(member)));
        let mut free: RangeFrom<usize> = first_alone..;
        let station = |member: usize| {
            Some((
                member,
                if state.is_tabled(member) {
                    0
                } else {
                    free.next()?
                },
            ))
        };
        let stations: BTreeMap<usize, usize> = state.members().filter_map(station).collect();
        let mut jumps: Vec<Vec<usize>> = vec![Vec::new(); free.start];
        let copies: Copies = Copies::of(context, state);
        for (&member, &station) in &stations {
            let callees = copies
                .in_arm_of(member)
                .flat_map(|caller| context.plan.jumps(context.analysis, caller.member))
                .map(|(jump, _)| jump.callee);
            jumps[station].extend(callees.filter_map(|callee| stations.get(&callee)));
        }
        // Most calls from outside start at the head, and so need no test on the way in.
        let is_public = |member: &usize| {
            !matches!(
                context.analysis.members[*member].function.vis,
                Visibility::Inherited
            )
        };
        // In a release build nothing comes back to a dispatcher, so it goes before the table's own loop.
        let dispatcher: Option<usize> = state
            .members()
            .find_map(|it| Some(copies.following(it).next()?.member));
        let head: usize = dispatcher
            .or_else(|| state.members().find(is_public))
            .map_or(0, |member| stations[&member]);
        Self {
            state,
            layout: Layout::new(&jumps, head),
            stations,
            sites: Sites::of(context, state, &copies),
            copies,
        }
    }

    /// The statements that go on with `call`, which is in [`state::variable`].
    pub fn jump(&self, caller: Instance, call: &Call) -> TokenStream {
        let jump: TokenStream = self
            .layout
            .jump(self.stations[&caller.host], self.stations[&call.callee]);
        if let Some(label) = self.copies.label_to(caller, call.callee) {
            // A debug build would give each copy its own room in the frame.
            return quote!(if ::core::cfg!(debug_assertions) { #jump } break #label;);
        }
        self.sites.leave(caller, call, jump)
    }

    /// The loop over [`state::variable`], which holds the first call. `dress` is given each function and the
    /// block that runs it, and returns its arm's attributes and expression.
    pub fn emit(
        &self,
        context: Context<'_>,
        mut dress: impl FnMut(usize, TokenStream) -> (Vec<Attribute>, TokenStream),
    ) -> TokenStream {
        let count: usize = self.stations.values().max().map_or(0, |last| last + 1);
        let (mut arms, mut patterns): (Vec<TokenStream>, Vec<Vec<TokenStream>>) =
            (vec![TokenStream::new(); count], vec![Vec::new(); count]);
        let (mut declarations, mut functions): (TokenStream, Vec<usize>) = Default::default();
        for (&index, &station) in &self.stations {
            let (member, table) = (
                &context.analysis.members[index],
                context.analysis.table(index),
            );
            if table.is_some() || !self.state.is_tabled(index) {
                patterns[station].push(self.state.pattern(index, None, &[quote!(..)]));
            }
            if let Some(table) = table {
                declarations.extend(tables::first_index(self.state, table, &context.support()));
                arms[station].extend(tables::other_arms(
                    self.state,
                    table,
                    member,
                    context.analysis.is_free(),
                ));
                continue;
            }
            let mut arm_of = |instance: Instance| self.arm(context, instance, &mut dress);
            let (witnesses, arm): (TokenStream, TokenStream) = arm_of(Instance::own(index));
            declarations.extend(witnesses);
            arms[station].extend(self.with_copies(context, index, arm, arm_of));
            functions.push(index);
        }
        let is_replaced = |caller: usize, call: &Call| {
            matches!(context.plan.roles[caller][call.index], Role::Jump(_))
        };
        let shadows: TokenStream = bare_names::shadows(
            &context.options.runtime,
            context.analysis,
            &functions,
            &is_replaced,
        );
        let support: TokenStream = context.support();
        let reborrow: Option<TokenStream> = (arms
            .iter()
            .any(|arm| shapes::mentions(arm, "__tailwise_reborrow")))
        .then(|| quote!(use #support::Reborrow as _;));
        let patterns: Vec<TokenStream> = patterns.iter().map(|all| quote!(#(#all)|*)).collect();
        let is_lone: bool = self.stations.len() == 1;
        let otherwise: Option<TokenStream> = (!is_lone)
            .then(|| quote!(#[allow(unreachable_patterns)] _ => #support::no_such_call(),));
        let mut the_loop: TokenStream =
            self.layout
                .emit(&state::variable(), &arms, &patterns, &otherwise, &|code| {
                    self.sites.with_gates(code, &self.layout.jump(0, 0))
                });
        if functions
            .iter()
            .any(|&member| Loans::are_in(context, member))
        {
            the_loop = loans::with_frame(&support, the_loop);
        }
        quote!(#declarations { #reborrow #shadows #the_loop })
    }

    /// The witnesses that a body needs declared, and its arm.
    fn arm(
        &self,
        context: Context<'_>,
        instance: Instance,
        dress: impl FnOnce(usize, TokenStream) -> (Vec<Attribute>, TokenStream),
    ) -> (TokenStream, TokenStream) {
        let index: usize = instance.member;
        let (witnesses, statements): (TokenStream, TokenStream) =
            body::rewrite(context, instance, Some(self));
        let (pattern, bindings): (TokenStream, TokenStream) =
            self.bind(index, &context.analysis.members[index]);
        let (attributes, run): (Vec<Attribute>, TokenStream) =
            dress(index, quote!({ #bindings #statements }));
        (witnesses, quote!(#(#attributes)* #pattern => #run))
    }

    /// The `arm` of `host`, followed by its [dispatchers].
    fn with_copies(
        &self,
        context: Context<'_>,
        host: usize,
        arm: TokenStream,
        mut arm_of: impl FnMut(Instance) -> (TokenStream, TokenStream),
    ) -> TokenStream {
        if self.copies.following(host).next().is_none() {
            return arm;
        }
        let (variable, support): (Ident, TokenStream) = (state::variable(), context.support());
        let run = |arm: TokenStream| quote!(match #variable { #arm _ => #support::no_such_call() });
        let mut code: TokenStream = run(arm);
        for copy in self.copies.following(host) {
            let (witnesses, arm): (TokenStream, TokenStream) = arm_of(copy);
            let (label, next): (Lifetime, TokenStream) =
                (dispatchers::label(copy.member), run(arm));
            code = quote!(#label: { #code } #witnesses #next);
        }
        let pattern: TokenStream = self.state.pattern(host, None, &[quote!(..)]);
        quote!(#pattern => { #code })
    }

    /// The pattern of a function's arm, and the statements that bind what that does not.
    fn bind(&self, index: usize, member: &Member) -> (TokenStream, TokenStream) {
        let function: &ItemFn = &member.function;
        let inputs = function
            .sig
            .inputs
            .iter()
            .enumerate()
            .skip(usize::from(self.state.keeps_self));
        // Variables drop in the same order either way, and this spares a debug build a copy of each.
        let variables: Option<Vec<TokenStream>> =
            inputs.clone().map(|(_, input)| variable(input)).collect();
        if let Some(variables) = variables.filter(|_| !self.state.is_const) {
            return (
                self.state.pattern(index, None, &variables),
                TokenStream::new(),
            );
        }
        let (pattern, arguments): (TokenStream, Vec<TokenStream>) = self.state.unpack(index, None);
        let bindings = inputs
            .zip(arguments)
            .map(|((index, input), argument)| parameters::rebind(index, input, argument));
        (pattern, bindings.collect())
    }
}

/// The pattern of `input`, if it is a variable and no more.
fn variable(input: &FnArg) -> Option<TokenStream> {
    match input {
        FnArg::Receiver(receiver) => {
            let (mutability, name) = (
                &receiver.mutability,
                rename_self::new_name(receiver.self_token.span),
            );
            Some(quote!(#mutability #name))
        }
        FnArg::Typed(typed) => (typed.attrs.is_empty()
            && shapes::variable_of(&typed.pat).is_some())
        .then(|| typed.pat.to_token_stream()),
    }
}
