//! A function's body, with its jumps and its checks.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Block, Expr, FnArg, ItemFn, Macro, Path, Stmt, parse_quote};

use super::dispatchers::Instance;
use super::driver::Driver;
use super::held_values::{self, Requirement};
use super::hole::hole;
use super::jump::Jump;
use super::plan::Role;
use super::state::State;
use super::{Context, refusal};
use crate::analysis::{Call, Member, Owner, Rewriter, shapes};
use crate::checks::callee::{Callees, Instances, Parameters};
use crate::checks::live_values::LiveValues;
use crate::checks::{self, expect_type};
use crate::emit::{block_of, rename_self};

/// A function on no loop, with checks on those of its calls that must go to namesakes.
pub fn only_checked(context: Context<'_>, member: usize) -> TokenStream {
    let mut function: ItemFn = context.analysis.members[member].function.clone();
    if context.plan.roles[member]
        .iter()
        .any(|role| matches!(role, Role::MustBeNamesake(_)))
    {
        let (witnesses, statements): (TokenStream, TokenStream) =
            rewrite(context, Instance::own(member), None);
        *function.block = block_of(quote!(#witnesses #statements));
    }
    function.into_token_stream()
}

/// The witnesses that a member needs declared, and statements that return from it.
pub fn rewrite(
    context: Context<'_>,
    instance: Instance,
    driver: Option<&Driver<'_>>,
) -> (TokenStream, TokenStream) {
    let caller: usize = instance.member;
    let state: Option<&State> = driver.map(|driver| driver.state);
    let (member, runtime): (&Member, &Path) =
        (&context.analysis.members[caller], &context.options.runtime);
    let mut values: LiveValues<'_> = LiveValues::new(runtime, caller, member);
    let requirements: Vec<Requirement<'_>> =
        held_values::requirements(context, caller, &mut values);
    let parameters = |callee: usize| -> Option<Parameters> {
        let state: &State = state.filter(|state| state.has(callee))?;
        Some(state.parameters(callee, &context.analysis.members[callee].function.sig))
    };
    let owner: Owner = context.analysis.owner().clone();
    let mut rewriter: Jumps<'_> = Jumps {
        context,
        caller: instance,
        driver,
        callees: Callees::new(
            runtime,
            context.analysis,
            owner,
            caller,
            Instances::Running(&parameters),
        ),
        values,
        pending_jumps: vec![None; member.outcomes.len()],
    };
    let mut body: Block = context.analysis.rewrite(caller, &mut rewriter);
    if state.is_some_and(|state| !state.keeps_self) {
        rename_self::rename(&mut body);
    }
    let Jumps {
        callees, values, ..
    } = rewriter;
    let recursion: Option<TokenStream> = require_recursion(context, caller, &callees);
    let (for_held, on_held): (TokenStream, TokenStream) =
        held_values::checks(context, caller, &requirements, &callees);
    let ((for_callees, on_callees), witnesses) = (callees.finish(), values.declarations());
    (
        quote!(#for_callees #witnesses #for_held),
        checks::after_body(&body, &quote!(#on_callees #recursion #on_held)),
    )
}

/// A function or an `impl` whose only loop turns out a namesake's has no recursion at all.
fn require_recursion(
    context: Context<'_>,
    caller: usize,
    callees: &Callees<'_>,
) -> Option<TokenStream> {
    let is_only_loop: bool = context.is_outermost
        && context.plan.loops == [[caller]]
        && !matches!(context.analysis.owner(), Owner::Module);
    let jumps = context.plan.jumps(context.analysis, caller);
    let routes: Vec<&TokenStream> = jumps
        .map(|(jump, _)| callees.route_of(jump).filter(|_| jump.cfgs.is_empty()))
        .collect::<Option<_>>()
        .filter(|_| is_only_loop)?;
    let (member, support): (&Member, TokenStream) =
        (&context.analysis.members[caller], context.support());
    let any: TokenStream = quote!(#support::Other::<false> #(.or(#routes.counting_forwarded()))*);
    Some(expect_type(
        quote!(#support::Recursive),
        any,
        member.name().span(),
        &refusal::no_recursion(member),
    ))
}

struct Jumps<'a> {
    context: Context<'a>,
    caller: Instance,
    driver: Option<&'a Driver<'a>>,
    callees: Callees<'a>,
    values: LiveValues<'a>,
    /// By outcome: its call, taken out until the whole outcome can be replaced.
    pending_jumps: Vec<Option<(usize, Expr)>>,
}

impl Rewriter for Jumps<'_> {
    fn call(&mut self, call: &Call, expr: &mut Expr) {
        match &self.context.plan.roles[self.caller.member][call.index] {
            Role::Jump(outcome) => {
                self.pending_jumps[*outcome] = Some((call.index, std::mem::replace(expr, hole())));
            }
            Role::MustBeNamesake(message) => self.callees.must_be_namesake(call, expr, message),
            Role::Ordinary | Role::Blocked(_) => {}
        }
    }

    fn outcome(&mut self, index: usize, expr: &mut Expr) {
        let Some(((call, taken), driver)) = self.pending_jumps[index].take().zip(self.driver)
        else {
            return;
        };
        let member: &Member = &self.context.analysis.members[self.caller.member];
        let jump: Jump<'_> = Jump {
            context: self.context,
            state: driver.state,
            leave: driver.jump(self.caller, &member.calls[call]),
            caller: self.caller.member,
            call: &member.calls[call],
            outcome: &member.outcomes[index],
        };
        let statements: TokenStream = jump.emit(taken, expr, &mut self.callees, &self.values);
        let span: Span = Span::call_site().located_at(jump.call.span);
        let block: TokenStream = quote_spanned!(span=> { #statements });
        *expr = parse_quote!((#block));
    }

    fn temporary(&mut self, held: usize, expr: &mut Expr) {
        self.values.temporary(held, expr);
    }

    fn binding(&mut self, held: usize) -> Option<Stmt> {
        self.values.binding(held)
    }

    fn edited_macro(&mut self, copy: Macro) -> Option<TokenStream> {
        Some(checks::edited_macro(copy))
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
