//! Tells the calls of one function apart from those to namesakes, with rustc's help.
//!
//! A call's route has up to two parts: whether its receiver leads to `Self`, and whether the function
//! that it names is the member. Where no path is sure to mean the member, the second part is decided
//! by name when the function starts.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Ident, Signature};

use super::Context;
use super::own_name::has_bare_call;
use super::refusal::{self, type_error};
use super::state::{self, State};
use super::ties::{replace_call, tie_callee, tie_function};
use crate::analysis::shapes::{is_unsafe, mentions};
use crate::analysis::{Call, CallForm, Member, Owner, generic_names, infers_from_result};
use crate::checks::which_impl::{WhichImpl, is_of_generic_trait};
use crate::checks::{identity, never_run};
use crate::emit::{hygienic, in_place_of, in_scope};

/// The runtime can compare signatures of up to this many parameters.
const MOST_COMPARED_PARAMETERS: usize = 12;

pub struct Routes<'a> {
    context: Context<'a>,
    caller: usize,
    state: Option<&'a State>,
    /// For before the loop.
    pub declarations: TokenStream,
    /// For after the body, where every type is known.
    pub checks: TokenStream,
}

/// What a jump that may be a namesake's needs.
pub struct Routed {
    /// Finds the route's type.
    pub prelude: TokenStream,
    /// The route, as a value that exists at run time.
    pub route: TokenStream,
    /// Whether to jump.
    pub condition: TokenStream,
}

/// How the function that a call names is found.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    /// It can only be the member.
    Member,
    /// By the path at the call.
    Written,
    /// It is `Self::name`, which may be an inherent namesake.
    OfSelf,
}

impl<'a> Routes<'a> {
    pub fn new(context: Context<'a>, caller: usize, state: Option<&'a State>) -> Self {
        Self {
            context,
            caller,
            state,
            declarations: TokenStream::new(),
            checks: TokenStream::new(),
        }
    }

    fn member(&self) -> &'a Member {
        &self.context.analysis.members[self.caller]
    }

    fn callee(&self, call: &Call) -> &'a Signature {
        &self.context.analysis.members[call.callee].function.sig
    }

    fn naming(&self, call: &Call) -> Naming {
        let may_be_trait: bool = matches!(
            self.context.analysis.owner(),
            Owner::Associated | Owner::TraitImpl(_)
        );
        match call.form {
            // A generic trait, such as `From`, may have other impls for `Self`.
            CallForm::SelfPath if may_be_trait => Naming::Written,
            CallForm::SelfMethod | CallForm::Method if may_be_trait => Naming::OfSelf,
            CallForm::Method => Naming::Member,
            _ if call.certain => Naming::Member,
            _ => Naming::Written,
        }
    }

    /// The route of a jump, unless it is sure to be recursive.
    pub fn route(&self, jump: &Call) -> Option<TokenStream> {
        let is_sure: bool = self.naming(jump) == Naming::Member && jump.form != CallForm::Method;
        let witness: Ident = self.name("route", jump);
        (!is_sure).then(|| quote!(#witness.route()))
    }

    /// Routes the jump `call`. `returned` is its outcome, as a statement.
    pub fn jump(&mut self, call: &Call, mut returned: Expr) -> Option<Routed> {
        let route: TokenStream = self.route(call)?;
        let support: TokenStream = self.context.support();
        let mut condition: TokenStream = quote!(#route.jumps());
        let mut prelude: TokenStream = TokenStream::new();
        let mut found: TokenStream = match &call.expr {
            Expr::MethodCall(method) if call.form == CallForm::Method => {
                self.of_receiver(call, &method.receiver)
            }
            _ => quote!(#support::Recursive),
        };
        if let Some(item) = self.item(call) {
            if self.naming(call) == Naming::Written {
                let mut tied: Expr = call.expr.clone();
                tie_callee(&mut tied, &item);
                replace_call(&mut returned, call, &tied);
                prelude = as_statement(&returned);
            } else if let Some(question) = self.which_impl(call) {
                replace_call(&mut returned, call, &question.copy);
                found = question.narrow(&found, |_| as_statement(&returned));
            }
            if let Some(own) = self.own(call) {
                let is_member: TokenStream = self.same(&item, &own);
                found = quote!(#found.and(#is_member));
            } else if self.callee(call).constness.is_none() {
                let accepts: TokenStream = self.accepts(call, &item);
                found = quote!(#found.and(#accepts));
                let is_own: Ident = self.name("is_own", call);
                let cfgs: &[syn::Attribute] = &call.cfgs;
                self.declarations
                    .extend(quote!(#(#cfgs)* let #is_own = #support::is_caller(#item, || ());));
                condition = quote!(#condition && #is_own);
            }
        }
        let witness: Ident = self.declare("route", call);
        if call.form == CallForm::Method {
            let verdict: TokenStream = quote!(#route.unless_forwarded());
            self.check(
                call,
                quote!(#support::Passes),
                &forwarded(self.callee(call)),
                verdict,
            );
        }
        Some(Routed {
            prelude: never_run(quote!(#prelude #witness.tie(&#found);)),
            route,
            condition,
        })
    }

    /// Makes `message` an error if `call`, which is `expr`, is recursive.
    pub fn must_be_namesake(&mut self, call: &Call, expr: &mut Expr, message: &str) {
        let support: TokenStream = self.context.support();
        let can_name: bool = self.can_name_instance(call);
        // Where no path names the callee's instance, the receiver of `Trait::name(receiver)` has to tell.
        let receiver: Option<&Expr> = match call.form {
            CallForm::Method => call.arguments().first().copied(),
            _ if can_name || self.naming(call) != Naming::Written => None,
            _ => match call
                .arguments()
                .first()
                .filter(|_| self.callee(call).receiver().is_some())
            {
                Some(receiver) => Some(receiver),
                None => return,
            },
        };
        let mut found: TokenStream = quote!(#support::Recursive);
        let mut message: String = message.to_owned();
        let mut route: Option<TokenStream> = receiver.map(|it| self.of_receiver(call, it));
        // Out of its place, a call whose result settles a generic parameter would have no type.
        if call.form == CallForm::SelfMethod
            && is_of_generic_trait(self.context.analysis.owner())
            && !infers_from_result(self.callee(call))
            && let Some(question) = self.which_impl(call)
        {
            route = Some(question.narrow(&found, |_| as_statement(&question.copy)));
        }
        if let Some(route) = route {
            let witness: Ident = self.declare("route", call);
            let tie: TokenStream = never_run(quote!(#witness.tie(&#route);));
            let scoped: TokenStream = in_scope(call.temporary_scope, expr);
            *expr = in_place_of(&call.expr, quote!(#support::after({ #tie }, #scoped)));
            found = quote!(#witness.route());
        }
        if call.form == CallForm::Method {
            message += &format!(
                "\nhelp: if it means a pointer's own method, call it as `Type::{}(…)`",
                self.callee(call).ident
            );
        }
        if can_name && let Some(item) = self.item(call) {
            if self.naming(call) == Naming::Written {
                tie_callee(expr, &item);
                if matches!(expr, Expr::Call(_)) {
                    *expr = in_place_of(&call.expr, expr.to_token_stream());
                }
            }
            let is_member: TokenStream = match self.own(call) {
                Some(own) => self.same(&item, &own),
                None => self.same_as_a_jump(&item),
            };
            found = quote!(#found.and(#is_member));
        }
        self.check(call, quote!(#support::Other), &message, found);
    }

    /// Makes it an error if every jump of a lone function goes to a namesake.
    pub fn require_recursion(&mut self) {
        let jumps = self.context.plan.jumps(self.context.analysis, self.caller);
        let routes: Option<Vec<TokenStream>> = jumps
            .map(|(jump, _)| self.route(jump).filter(|_| jump.cfgs.is_empty()))
            .collect();
        let Some(routes) = routes else { return };
        let support: TokenStream = self.context.support();
        let any: TokenStream =
            quote!(#support::Other::<false> #(.or(#routes.counting_forwarded()))*);
        let message: String = refusal::no_recursion(self.member());
        self.checks.extend(type_error(
            quote!(#support::Recursive),
            &message,
            self.member().name().span(),
            any,
        ));
    }

    fn of_receiver(&self, call: &Call, receiver: &Expr) -> TokenStream {
        let route: TokenStream =
            identity::of_receiver(&self.context.options.runtime, receiver, self.callee(call));
        quote!((#route))
    }

    /// A lone method may be in the `impl` of a generic trait too.
    fn which_impl(&self, call: &Call) -> Option<WhichImpl<'a>> {
        let owner: &Owner = self.context.analysis.owner();
        if !is_of_generic_trait(owner) && !matches!(owner, Owner::Associated) {
            return None;
        }
        WhichImpl::of(&self.context.options.runtime, self.callee(call), call)
    }

    /// A witness of the function that `call` names, unless that is sure to be the member.
    fn item(&mut self, call: &Call) -> Option<Ident> {
        let name: TokenStream = identity::instance_name(self.callee(call));
        match self.naming(call) {
            Naming::Member => None,
            Naming::Written => Some(self.declare("callee", call)),
            Naming::OfSelf if self.leaves_generics_unsaid(call) => {
                let name: &Ident = &self.callee(call).ident;
                let (witness, function): (Ident, Ident) =
                    (self.declare("callee", call), hygienic("function"));
                let (unpack, arguments): (TokenStream, Vec<TokenStream>) = self.arguments(call);
                let tie: TokenStream =
                    quote!(let #function = Self::#name; #witness.tie(&#function););
                self.declare_tie(
                    call,
                    quote!(#tie #unpack return #function(#(#arguments),*);),
                );
                Some(witness)
            }
            Naming::OfSelf => Some(self.declare_function("callee", call, quote!(Self::#name))),
        }
    }

    /// Whether `self.name(…)` gives no generic arguments, though the parameters do not show them all.
    /// Then the result does, or the call is to an inherent namesake that takes none.
    fn leaves_generics_unsaid(&self, call: &Call) -> bool {
        let callee: &Signature = self.callee(call);
        matches!(&call.expr, Expr::MethodCall(method) if method.turbofish.is_none())
            && call.form == CallForm::SelfMethod
            && callee.asyncness.is_none()
            && !is_unsafe(callee)
            && self.state.is_some_and(|state| state.has(call.callee))
            && infers_from_result(callee)
    }

    /// A witness of the member that `call` may go to, if some path is sure to mean it.
    fn own(&mut self, call: &Call) -> Option<Ident> {
        let signature: &Signature = self.callee(call);
        let path: TokenStream = identity::own_path(self.context.analysis.owner(), signature)
            .or_else(|| has_bare_call(self.member()).then(|| identity::instance_name(signature)))?;
        Some(self.declare_function("own", call, path))
    }

    /// Whether the callee's generic arguments can be written, or inferred, where the call stands.
    fn can_name_instance(&self, call: &Call) -> bool {
        let callee: &Signature = self.callee(call);
        let has_generics: bool =
            generic_names(callee).next().is_some() && call.callee != self.caller;
        self.state.is_some_and(|state| state.has(call.callee))
            || !(has_generics || mentions(&callee.inputs, "impl"))
    }

    fn accepts(&mut self, call: &Call, item: &Ident) -> TokenStream {
        let support: TokenStream = self.context.support();
        let signature: &Signature = self.callee(call);
        if is_unsafe(signature) || signature.inputs.len() > MOST_COMPARED_PARAMETERS {
            return quote!(#support::Recursive);
        }
        let witness: Ident = self.declare("parameters", call);
        let (unpack, arguments): (TokenStream, Vec<TokenStream>) = self.arguments(call);
        self.declare_tie(call, quote!(#unpack #witness.tie(&(#(#arguments,)*));));
        quote!(#support::accepts(#item, #witness).look().route())
    }

    fn same(&self, first: &Ident, second: &Ident) -> TokenStream {
        identity::same(&self.context.options.runtime, first, second)
    }

    fn same_as_a_jump(&self, item: &Ident) -> TokenStream {
        let support: TokenStream = self.context.support();
        let jumps = self.context.plan.jumps(self.context.analysis, self.caller);
        let comparisons = jumps
            .filter(|(jump, _)| jump.cfgs.is_empty())
            .map(|(jump, _)| {
                let (route, is_same): (Option<TokenStream>, TokenStream) = (
                    self.route(jump),
                    self.same(item, &self.name("callee", jump)),
                );
                quote!(.or(#is_same.and(#route)))
            });
        quote!(#support::Other::<false> #(#comparisons)*)
    }

    /// Values of the callee's parameter types, for code that is never run.
    fn arguments(&self, call: &Call) -> (TokenStream, Vec<TokenStream>) {
        let Some(state) = self.state.filter(|state| state.has(call.callee)) else {
            return Default::default();
        };
        let (pattern, mut arguments): (TokenStream, Vec<TokenStream>) = state.pattern(call.callee);
        if let Some(receiver) = self.callee(call).receiver().filter(|_| state.keeps_self) {
            arguments.insert(0, receiver.self_token.to_token_stream());
        }
        let variable: Ident = state::variable();
        (
            quote!(let #pattern = #variable else { loop {} };),
            arguments,
        )
    }

    fn name(&self, role: &str, call: &Call) -> Ident {
        hygienic(format!("{role}_{}_{}", self.caller, call.index))
    }

    fn declare(&mut self, role: &str, call: &Call) -> Ident {
        let name: Ident = self.name(role, call);
        let (cfgs, support): (&[syn::Attribute], TokenStream) =
            (&call.cfgs, self.context.support());
        self.declarations
            .extend(quote!(#(#cfgs)* let #name = #support::Witness::NEW;));
        name
    }

    fn declare_tie(&mut self, call: &Call, statements: TokenStream) {
        let (cfgs, tie): (&[syn::Attribute], TokenStream) = (&call.cfgs, never_run(statements));
        self.declarations.extend(quote!(#(#cfgs)* #tie));
    }

    fn declare_function(&mut self, role: &str, call: &Call, path: TokenStream) -> Ident {
        let witness: Ident = self.declare(role, call);
        let (unpack, arguments): (TokenStream, Vec<TokenStream>) = self.arguments(call);
        let tie: TokenStream = tie_function(&witness, path, self.callee(call), unpack, &arguments);
        self.declare_tie(call, tie);
        witness
    }

    fn check(&mut self, call: &Call, expected: TokenStream, message: &str, value: TokenStream) {
        let (cfgs, check): (&[syn::Attribute], TokenStream) =
            (&call.cfgs, type_error(expected, message, call.span, value));
        self.checks.extend(quote!(#(#cfgs)* #check));
    }
}

fn as_statement(outcome: &Expr) -> TokenStream {
    match outcome {
        Expr::Return(_) => quote!(#outcome;),
        _ => quote!(let _ = #outcome;),
    }
}

fn forwarded(callee: &Signature) -> String {
    let name: &Ident = &callee.ident;
    format!(
        "this call goes to the pointer's own `{name}`, which would keep its frame\n\
         help: to recurse, dereference the receiver, as in `(**next).{name}(…)`; to mean the pointer's \
         method, call it as `Type::{name}(…)`"
    )
}
