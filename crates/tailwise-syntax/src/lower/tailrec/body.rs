//! The loop, and each function's body as an arm of it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, Block, Expr, FnArg, Ident, ItemFn, Lifetime, Stmt, parse_quote};

use super::guards::{self, Requirement};
use super::hole::{hole, is_hole};
use super::jump::Jump;
use super::plan::Role;
use super::routes::{Routed, Routes};
use super::state::{self, State};
use super::{Context, own_name};
use crate::analysis::{Call, Held, HeldKind, Leftover, Member, Outcome, Owner, Rewriter, shapes};
use crate::checks::never_run;
use crate::emit::{block_of, hygienic, in_place_of, in_scope, parameters, rename_self};
use crate::errors::Errors;

/// The loop over the variable [`state::variable`], which holds the first call. `dress` is given each
/// member's index and the block that runs it, and returns its arm's attributes and expression.
pub fn emit_loop(
    context: Context<'_>,
    state: &State,
    mut dress: impl FnMut(usize, TokenStream) -> (Vec<Attribute>, TokenStream),
) -> syn::Result<TokenStream> {
    let mut errors: Errors = Errors::default();
    let mut declarations: TokenStream = TokenStream::new();
    let mut arms: TokenStream = TokenStream::new();
    for member in state.members() {
        let Some(requirements) = errors.take(guards::requirements(context, member)) else {
            continue;
        };
        let (witnesses, statements): (TokenStream, TokenStream) =
            rewrite(context, member, Some(state), &requirements);
        let (pattern, arguments): (TokenStream, Vec<TokenStream>) = state.pattern(member);
        let inputs = context.analysis.members[member]
            .function
            .sig
            .inputs
            .iter()
            .enumerate();
        let inputs = inputs.skip(usize::from(state.keeps_self)).zip(arguments);
        let bindings =
            inputs.map(|((index, input), argument)| parameters::rebind(index, input, argument));

        let (attributes, run): (Vec<Attribute>, TokenStream) =
            dress(member, quote!({ #(#bindings)* #statements }));
        declarations.extend(witnesses);
        arms.extend(quote!(#(#attributes)* #pattern => #run));
    }
    errors.finish()?;
    let (variable, label): (Ident, Lifetime) = (state::variable(), state::label());
    let shadows: TokenStream = own_name::shadows(context, state);
    let support: TokenStream = context.support();
    let reborrow: Option<TokenStream> = shapes::mentions(&arms, "__tailwise_reborrow")
        .then(|| quote!(use #support::Reborrow as _;));
    Ok(quote! {
        #declarations
        #label: loop {
            #reborrow
            #shadows
            match #variable { #arms }
        }
    })
}

/// A function on no loop, with checks on those of its calls that must go to namesakes.
pub fn only_checked(context: Context<'_>, member: usize) -> TokenStream {
    let mut function: ItemFn = context.analysis.members[member].function.clone();
    if context.plan.roles[member]
        .iter()
        .any(|role| matches!(role, Role::MustBeNamesake(_)))
    {
        let (witnesses, statements): (TokenStream, TokenStream) =
            rewrite(context, member, None, &[]);
        *function.block = block_of(quote!(#witnesses #statements));
    }
    function.into_token_stream()
}

/// The witnesses that a member needs declared, and statements that return from it.
fn rewrite(
    context: Context<'_>,
    caller: usize,
    state: Option<&State>,
    requirements: &[Requirement<'_>],
) -> (TokenStream, TokenStream) {
    let member: &Member = &context.analysis.members[caller];
    let mut rewriter: Jumps<'_> = Jumps {
        context,
        caller,
        member,
        state,
        routes: Routes::new(context, caller, state),
        watched: watched(member, requirements),
        pending_jumps: vec![None; member.outcomes.len()],
    };
    let mut body: Block = context.analysis.rewrite(caller, &mut rewriter);
    if state.is_some_and(|state| !state.keeps_self) {
        rename_self::rename(&mut body);
    }
    let Jumps {
        mut routes,
        watched,
        ..
    } = rewriter;
    if is_only_loop(context, caller) {
        routes.require_recursion();
    }
    let support: TokenStream = context.support();
    let mut checks: TokenStream = routes.checks.clone();
    checks.extend(
        requirements
            .iter()
            .map(|needed| needed.check(context, caller, routes.route(needed.jump))),
    );
    let mut witnesses: TokenStream = routes.declarations;
    for held in (0..watched.len()).filter(|&held| watched[held]) {
        let (cfgs, witness): (&[Attribute], Ident) =
            (&member.held[held].cfgs, guards::witness(caller, held));
        witnesses.extend(quote!(#(#cfgs)* let #witness = #support::Witness::NEW;));
    }
    let checks: Option<TokenStream> = (!checks.is_empty()).then(|| quote!({ #checks };));
    // A jump does not go on to the code that its call went on to, and the checks are never run.
    (
        witnesses,
        quote!(#[allow(unreachable_code, unused_braces)] { return #body; #checks }),
    )
}

/// A function or an `impl` whose only loop turns out a namesake's has no recursion at all.
fn is_only_loop(context: Context<'_>, member: usize) -> bool {
    context.is_outermost
        && context.plan.loops == [[member]]
        && !matches!(context.analysis.owner(), Owner::Module)
}

fn watched(member: &Member, requirements: &[Requirement<'_>]) -> Vec<bool> {
    let mut watched: Vec<bool> = vec![false; member.held.len()];
    for requirement in requirements {
        watched[requirement.held] = true;
        if let HeldKind::Leftover(part) = &member.held[requirement.held].kind {
            watched[part.of] = true;
        }
    }
    watched
}

struct Jumps<'a> {
    context: Context<'a>,
    caller: usize,
    member: &'a Member,
    state: Option<&'a State>,
    routes: Routes<'a>,
    /// By held value: whether some check needs its type.
    watched: Vec<bool>,
    /// By outcome: its call, taken out until the whole outcome can be replaced.
    pending_jumps: Vec<Option<(usize, Expr)>>,
}

impl Jumps<'_> {
    fn tie(&self, held: usize, name: &Ident) -> TokenStream {
        let witness: Ident = guards::witness(self.caller, held);
        never_run(quote!(#witness.tie(&#name);))
    }

    fn jump(
        &mut self,
        state: &State,
        outcome: &Outcome,
        call: &Call,
        expr: &Expr,
        around: &Expr,
    ) -> TokenStream {
        let original: &Expr = &outcome.expr;
        let returned: Expr = if outcome.discarded {
            original.clone()
        } else {
            parse_quote!(return #original)
        };
        let routed: Option<Routed> = self.routes.jump(call, returned);
        let route: Option<&TokenStream> = routed.as_ref().map(|routed| &routed.route);
        let assignment: TokenStream = Jump {
            context: self.context,
            state,
            caller: &self.member.function.sig,
            call,
            route,
            is_returned: !outcome.discarded && is_hole(around),
        }
        .assignment(expr);
        let label: Lifetime = state::label();
        let jump: TokenStream = match self.context.accumulation.filter(|plan| plan.takes(call)) {
            Some(plan) => plan.jump(
                &self.context.support(),
                call,
                around,
                assignment,
                quote!(continue #label;),
            ),
            None => quote!(#assignment continue #label;),
        };
        let original: TokenStream = in_scope(outcome.temporary_scope, original);
        match routed {
            Some(Routed {
                prelude,
                route,
                condition,
            }) => quote! {
                #prelude
                if #condition { #route.enter(); #jump }
                #original
            },
            None => jump,
        }
    }
}

impl Rewriter for Jumps<'_> {
    fn call(&mut self, call: &Call, expr: &mut Expr) {
        match &self.context.plan.roles[self.caller][call.index] {
            Role::Jump(outcome) => {
                self.pending_jumps[*outcome] = Some((call.index, std::mem::replace(expr, hole())));
            }
            Role::MustBeNamesake(message) => self.routes.must_be_namesake(call, expr, message),
            Role::Ordinary | Role::Blocked(_) => {}
        }
    }

    fn outcome(&mut self, index: usize, expr: &mut Expr) {
        let Some(((call, taken), state)) = self.pending_jumps[index].take().zip(self.state) else {
            return;
        };
        let call: &Call = &self.member.calls[call];
        let jump: TokenStream = self.jump(state, &self.member.outcomes[index], call, &taken, expr);
        let span: Span = Span::call_site().located_at(call.span);
        let block: TokenStream = quote_spanned!(span=> { #jump });
        *expr = parse_quote!((#block));
    }

    fn temporary(&mut self, held: usize, expr: &mut Expr) {
        if !self.watched[held] {
            return;
        }
        let (name, witness): (Ident, Ident) =
            (hygienic("temporary"), guards::witness(self.caller, held));
        let value: TokenStream = match &self.member.held[held].kind {
            // A variable would keep `&[1, 2]` from becoming a constant.
            HeldKind::Temporary(original) if shapes::is_built_in_place(original) => {
                let tie: TokenStream = never_run(quote!(#witness.tie(&(#original));));
                quote!({ #tie #expr })
            }
            _ => {
                let tie: TokenStream = self.tie(held, &name);
                quote!(match #expr { #name => { #tie #name } })
            }
        };
        *expr = in_place_of(expr, value);
    }

    fn binding(&mut self, index: usize) -> Option<Stmt> {
        if !self.watched[index] {
            return None;
        }
        let held: &Held = &self.member.held[index];
        let tie: TokenStream = match (&held.name, &held.kind) {
            (None, HeldKind::Leftover(part)) => {
                let (whole, own): (Ident, Ident) = (
                    guards::witness(self.caller, part.of),
                    guards::witness(self.caller, index),
                );
                let (pattern, name): (&syn::Pat, Ident) = (&part.pattern, Leftover::name());
                never_run(quote! {
                    match #whole.value() {
                        #pattern => #own.tie(&#name),
                        #[allow(unreachable_patterns)]
                        _ => {}
                    }
                })
            }
            (None, HeldKind::Parameter(position)) => {
                self.tie(index, &parameters::whole_argument(*position))
            }
            (name, _) => self.tie(index, name.as_ref()?),
        };
        let cfgs: &[Attribute] = &held.cfgs;
        Some(parse_quote!(#(#cfgs)* #tie))
    }
}

/// A parameter that `cfg` may remove has no fixed place in the loop's state.
pub fn refuse_conditional_parameters(function: &ItemFn) -> syn::Result<()> {
    let is_conditional = |input: &&FnArg| matches!(input, FnArg::Typed(typed) if shapes::has_attribute(&typed.attrs, "cfg"));
    let message: &str = "`#[tailrec]` cannot carry a parameter that depends on `cfg`: put the `cfg` on two \
                         versions of the function, or use `#[deep]`";
    function
        .sig
        .inputs
        .iter()
        .find(is_conditional)
        .map_or(Ok(()), |input| Err(syn::Error::new_spanned(input, message)))
}
