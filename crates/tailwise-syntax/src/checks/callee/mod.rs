//! Whether a call goes to a member or to a namesake.
//!
//! The answer is a *route*: a value of the runtime's type `Recursive`, `Other` or `Forwarded`. A call is
//! recursive if each of up to three parts says so: its [`receiver`] leads to `Self`, its [`arguments`]
//! choose this `impl`, and the [`function`] that it names is the member.

mod arguments;
mod function;
mod receiver;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, Ident, Path, Signature};

use super::{expect_type, never_run};
use crate::analysis::{Analysis, Call, CallForm, Owner};
use crate::emit::{hygienic, in_place_of, in_scope};
pub use arguments::{has_own_type, may_choose, share_argument_types};
pub use function::{instance_name, own_path, same_values, tie_function};
pub use receiver::adjusted;

/// Values of a member's parameter types, for code that never runs: statements, and then expressions.
pub type Parameters = (TokenStream, Vec<TokenStream>);

/// Which instances of a generic member a lowering can go to.
#[derive(Clone, Copy)]
pub enum Instances<'a> {
    /// Any, since it calls a function.
    Any,
    /// Only the one that is running. The closure knows the members that have one.
    Running(&'a dyn Fn(usize) -> Option<Parameters>),
}

/// The questions about the calls of one function.
pub struct Callees<'a> {
    runtime: &'a Path,
    analysis: &'a Analysis,
    owner: Owner,
    caller: usize,
    instances: Instances<'a>,
    declarations: TokenStream,
    checks: TokenStream,
    /// By call that was routed: its route, and the witness of its function.
    routes: Vec<(usize, TokenStream, Option<TokenStream>)>,
    /// Calls that must not name the same function as a recursive one: the route so far, the function
    /// and the error.
    to_compare: Vec<(Call, TokenStream, TokenStream, String)>,
}

/// What a call that may be a namesake's needs.
pub struct Route {
    /// A statement before the call, which finds the route's type.
    pub question: TokenStream,
    /// The route, as a value that exists at run time.
    pub value: TokenStream,
    /// A `bool` that must hold too, where no type can tell.
    pub is_own: Option<Ident>,
}

impl<'a> Callees<'a> {
    /// `owner` is what the lowering makes sure that the members belong to.
    pub fn new(
        runtime: &'a Path,
        analysis: &'a Analysis,
        owner: Owner,
        caller: usize,
        instances: Instances<'a>,
    ) -> Self {
        Self {
            runtime,
            analysis,
            owner,
            caller,
            instances,
            declarations: TokenStream::new(),
            checks: TokenStream::new(),
            routes: Vec::new(),
            to_compare: Vec::new(),
        }
    }

    /// The route of `call`, unless it is sure to be recursive. `copy` is the call for code that never
    /// runs, and `statement` puts such a copy where its result has the type that it has in place.
    pub fn route(
        &mut self,
        call: &Call,
        copy: &Expr,
        statement: &dyn Fn(&Expr) -> TokenStream,
    ) -> Option<Route> {
        let by_operands: Option<TokenStream> = self.by_operands(call, statement);
        let mut copy: Expr = copy.clone();
        let (function, is_tied): (Option<TokenStream>, bool) = self.function(call, &mut copy);
        if by_operands.is_none() && function.is_none() {
            return None;
        }
        let runtime: &Path = self.runtime;
        let mut found: TokenStream = by_operands.unwrap_or(quote!(#runtime::__checks::Recursive));
        let mut is_own: Option<Ident> = None;
        if let Some(function) = &function {
            let answer: TokenStream;
            (answer, is_own) = match self.is_member(call, function) {
                Some(answer) => (answer, None),
                None => self.is_caller(call, function),
            };
            found = quote!(#found.and(#answer));
        }
        let (witness, typed): (Ident, Option<TokenStream>) = (
            self.declare("route", call),
            is_tied.then(|| statement(&copy)),
        );
        let value: TokenStream = quote!(#witness.route());
        if call.form == CallForm::Method {
            let name: &Ident = &self.analysis.callee(call).ident;
            let message: String = format!(
                "this call goes to the pointer's own `{name}`, which would keep its frame\n\
                 help: to recurse, dereference the receiver, as in `(**next).{name}(…)`; to mean the \
                 pointer's method, call it as `Type::{name}(…)`"
            );
            self.expect(call, "Passes", quote!(#value.unless_forwarded()), &message);
        }
        self.routes.push((call.index, value.clone(), function));
        Some(Route {
            question: never_run(quote!(#typed #witness.tie(&#found);)),
            value,
            is_own,
        })
    }

    /// What [`route`](Self::route) found for `call`.
    pub fn route_of(&self, call: &Call) -> Option<&TokenStream> {
        let mut routes = self.routes.iter();
        routes.find_map(|(index, route, _)| (*index == call.index).then_some(route))
    }

    /// Makes `message` an error if `call`, which is `expr`, is recursive.
    pub fn must_be_namesake(&mut self, call: &Call, expr: &mut Expr, message: &str) {
        let (runtime, result): (&Path, Ident) = (self.runtime, hygienic("__result"));
        let by_operands: Option<TokenStream> =
            self.by_operands(call, &|copy| quote!(#result.tie(&#copy);));
        let (function, is_tied): (Option<TokenStream>, bool) = self.function(call, expr);
        if is_tied && matches!(expr, Expr::Call(_)) {
            *expr = in_place_of(&call.expr, expr.to_token_stream());
        }
        let mut message: String = message.to_owned();
        if call.form == CallForm::Method {
            let name: &Ident = &self.analysis.callee(call).ident;
            message += &format!(
                "\nhelp: if it means a pointer's own method, call it as `Type::{name}(…)`"
            );
        }
        let mut found: TokenStream = quote!(#runtime::__checks::Recursive);
        if let Some(route) = &by_operands {
            // Where it can, the check stands in place, so that a closure around it captures nothing new.
            let question: TokenStream = match function {
                None => expect_type(
                    quote!(#runtime::__checks::Other),
                    route.clone(),
                    call.span,
                    &message,
                ),
                Some(_) => {
                    let witness: Ident = self.declare("route", call);
                    found = quote!(#witness.route());
                    quote!(#witness.tie(&#route);)
                }
            };
            let (question, scoped): (TokenStream, TokenStream) =
                (never_run(question), in_scope(call.temporary_scope, expr));
            let witness: TokenStream = quote!(#runtime::__checks::Witness::NEW);
            *expr = in_place_of(
                &call.expr,
                quote!({ let #result = #witness; #question #result.pass(#scoped) }),
            );
        }
        match function {
            Some(function) => match self.is_member(call, &function) {
                Some(answer) => self.expect(call, "Other", quote!(#found.and(#answer)), &message),
                None => self
                    .to_compare
                    .push((call.clone(), found, function, message)),
            },
            None if by_operands.is_none() && call.certain => {
                self.expect(call, "Other", found, &message)
            }
            None => {}
        }
    }

    /// Makes `message` an error, after the body, unless `value` has this type of the runtime's.
    pub fn expect(&mut self, call: &Call, expected: &str, value: TokenStream, message: &str) {
        let (runtime, cfgs): (&Path, &[Attribute]) = (self.runtime, &call.cfgs);
        let expected: Ident = quote::format_ident!("{expected}");
        let check: TokenStream = expect_type(
            quote!(#runtime::__checks::#expected),
            value,
            call.span,
            message,
        );
        self.checks.extend(quote!(#(#cfgs)* #check));
    }

    /// Statements for before the parameters are bound, and for after the body, where every type is known.
    pub fn finish(mut self) -> (TokenStream, TokenStream) {
        let (runtime, calls): (&Path, &[Call]) =
            (self.runtime, &self.analysis.members[self.caller].calls);
        for (call, found, function, message) in std::mem::take(&mut self.to_compare) {
            let comparisons = self.routes.iter().filter_map(|(index, route, recursive)| {
                let recursive: &TokenStream = recursive
                    .as_ref()
                    .filter(|_| calls[*index].cfgs.is_empty())?;
                let is_same: TokenStream = function::same(runtime, &function, recursive);
                Some(quote!(.or(#is_same.and(#route))))
            });
            let any: TokenStream = quote!(#runtime::__checks::Other::<false> #(#comparisons)*);
            self.expect(&call, "Other", quote!(#found.and(#any)), &message);
        }
        (self.declarations, self.checks)
    }

    /// The route as far as the receiver and the arguments tell.
    fn by_operands(
        &self,
        call: &Call,
        statement: &dyn Fn(&Expr) -> TokenStream,
    ) -> Option<TokenStream> {
        let callee: &Signature = self.analysis.callee(call);
        let naming: Naming = self.naming(call);
        let receiver_tells: bool = match call.expr {
            Expr::MethodCall(_) => !self.analysis.passes_self(self.caller, call),
            // Where no path names the instance, the receiver of `Trait::name(receiver)` has to.
            _ => {
                naming == Naming::Written
                    && callee.receiver().is_some()
                    && !self.can_name_instance(call)
            }
        };
        let found: Option<TokenStream> = (call.arguments().first().filter(|_| receiver_tells))
            .map(|receiver| receiver::route(self.runtime, receiver, callee));
        // A lone method may be in the `impl` of a generic trait too.
        let may_have_other_impls: bool =
            self.analysis.is_of_generic_trait() || matches!(self.owner, Owner::Associated);
        if naming != Naming::OfSelf || !may_have_other_impls {
            return found;
        }
        arguments::narrow(self.runtime, callee, call, found.as_ref(), statement).or(found)
    }

    fn naming(&self, call: &Call) -> Naming {
        let of_self: Naming = match self.owner {
            Owner::Associated | Owner::TraitImpl(_) => Naming::OfSelf,
            _ => Naming::Member,
        };
        // A path that only seems to spell the member has no step, and so fails to compile.
        let is_spelled: bool = matches!(self.instances, Instances::Any)
            && call.form != CallForm::Bare
            && self.analysis.spells_member(self.caller, call);
        match call.form {
            CallForm::SelfMethod | CallForm::Method => of_self,
            _ if is_spelled && self.analysis.names_trait(call) => Naming::Member,
            _ if is_spelled => of_self,
            // A generic trait, such as `From`, may have other impls for `Self`.
            CallForm::SelfPath if of_self == Naming::OfSelf => Naming::Written,
            _ if call.certain => Naming::Member,
            _ => Naming::Written,
        }
    }

    fn declare(&mut self, role: &str, call: &Call) -> Ident {
        let name: Ident = hygienic(format!("__{role}_{}_{}", self.caller, call.index));
        let (cfgs, runtime): (&[Attribute], &Path) = (&call.cfgs, self.runtime);
        self.declarations
            .extend(quote!(#(#cfgs)* let #name = #runtime::__checks::Witness::NEW;));
        name
    }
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
