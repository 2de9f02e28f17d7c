//! The tail calls that may take their caller's frame.
//!
//! No destructor may be pending, which `needs_drop` decides. And no argument may borrow from the frame,
//! which the borrow checker proves of the very values that are passed. It could only refuse, where the
//! call should keep its frame. So it is asked only if the types of the variables show that it will agree.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Ident, Lifetime, Path, Signature, Type};

use super::body::Names;
use super::plan::{Plan, Treatment};
use super::two_phase;
use crate::Target;
use crate::analysis::shapes::{self, bare, bare_type, mentions, mentions_any};
use crate::analysis::{
    Access, Call, CallForm, Held, HeldKind, Member, Outcome, Passing, Position, Use,
    parameter_types,
};
use crate::checks::live_values::LiveValues;
use crate::checks::pointers;
use crate::emit::hygienic;

const CONDITIONS: &[&str] = &["cfg", "cfg_attr"];

/// A member's tail calls.
#[derive(Default)]
pub(super) struct TailCalls {
    calls: Vec<TailCall>,
    /// For before the parameters are bound, and for after the body.
    pub declarations: TokenStream,
    pub checks: TokenStream,
}

pub(super) struct TailCall {
    call: usize,
    proof: Ident,
}

/// What must hold of a type for no argument to borrow from the frame.
#[derive(PartialEq)]
enum Condition {
    /// This held value is a reference.
    Reference(usize),
    /// This method takes this held value as it is.
    TakenAsItIs(usize, Ident),
    /// No raw pointer can have been stored through this held value.
    NoPointer(usize),
}

impl TailCalls {
    pub fn of(plan: &Plan<'_>, caller: usize, values: &mut LiveValues<'_>) -> Self {
        let (member, runtime): (&Member, &Path) =
            (&plan.analysis.members[caller], &plan.options.runtime);
        let mut found: Self = Self::default();
        // No borrow checker follows a raw pointer.
        let is_exposed = |held: &Held| {
            held.pointed_at || held.exposed && !held.ty.as_ref().is_some_and(shapes::is_reference)
        };
        if member.held.iter().any(is_exposed) || mentions(&member.function, "unsafe") {
            return found;
        }
        for call in member
            .calls
            .iter()
            .filter(|call| can_replace(plan, caller, call))
        {
            let held: Vec<usize> = with_possible_destructor(member, call);
            let Some(conditions) = conditions(plan, caller, call) else {
                continue;
            };
            let asked = conditions.iter().map(
                |(Condition::Reference(it)
                 | Condition::TakenAsItIs(it, _)
                 | Condition::NoPointer(it))| it,
            );
            if !held
                .iter()
                .chain(asked)
                .all(|&index| values.can_watch(index))
            {
                continue;
            }
            let proof: Ident = hygienic(format!("__proof_{}", call.index));
            let answers: Vec<TokenStream> = conditions
                .iter()
                .map(|it| it.verdict(runtime, values))
                .collect();
            if answers.is_empty() && held.is_empty() {
                found
                    .declarations
                    .extend(quote!(let mut #proof = #runtime::__cps::TailCall::SETTLED;));
            } else {
                let held = held.into_iter().map(|index| values.watch_at(call, index));
                found
                    .declarations
                    .extend(quote!(let mut #proof = #runtime::__cps::TailCall::NEW;));
                found.checks.extend(quote! {
                    #proof.settle(#runtime::__checks::Passes #(.and(#answers))*, (#(#held.value(),)*));
                });
            }
            found.calls.push(TailCall {
                call: call.index,
                proof,
            });
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn get(&self, call: &Call) -> Option<&TailCall> {
        self.calls.iter().find(|it| it.call == call.index)
    }
}

impl TailCall {
    /// A statement for before the call. Alive any earlier, the proof would keep its borrows alive on other paths.
    pub fn begin(&self, runtime: &Path) -> TokenStream {
        let proof: &Ident = &self.proof;
        quote!(#proof = #runtime::__cps::TailCall::NEW;)
    }

    /// A statement that shows the proof those of `arguments` that are variables. It stands before the call, since
    /// a call around a variable would end a two-phase borrow.
    pub fn pass_variables(&self, arguments: &[&Expr]) -> Option<TokenStream> {
        let (proof, body): (&Ident, Lifetime) = (&self.proof, Names::new().body);
        let variables: Vec<&Ident> = arguments.iter().filter_map(|it| variable(it)).collect();
        // With the `break`, no variable counts as borrowed afterwards, which would give it room in the frame.
        (!variables.is_empty()).then(
            || quote!(if false { #(#proof.passes(&#variables);)* break #body #proof.borrowed(); }),
        )
    }

    /// Passes `argument`, which was written as `original`, through the proof.
    pub fn pass(&self, original: &Expr, argument: &mut Expr) {
        if variable(original).is_none() && !matches!(bare(original), Expr::Lit(_)) {
            let proof: &Ident = &self.proof;
            *argument = Expr::Verbatim(quote!(#proof.pass(#argument)));
        }
    }

    /// The same for a receiver, once it has the type that the step takes.
    pub fn pass_receiver(&self, receiver: TokenStream) -> TokenStream {
        let proof: &Ident = &self.proof;
        quote!(#proof.pass(#receiver))
    }

    /// The last argument of `finish!`.
    pub fn ending(&self) -> TokenStream {
        let (arguments, proof): (Ident, &Ident) = (Names::new().arguments, &self.proof);
        quote!(tail(#arguments, #proof))
    }
}

fn variable(argument: &Expr) -> Option<&Ident> {
    shapes::name_of(argument).filter(|name| !shapes::is_capitalized(name))
}

/// Whether the call's result is the caller's as it is, and each argument can go through the proof.
fn can_replace(plan: &Plan<'_>, caller: usize, call: &Call) -> bool {
    let (member, callee): (&Member, &Signature) =
        (&plan.analysis.members[caller], plan.analysis.callee(call));
    let is_returned = |outcome: &Outcome| {
        outcome.last_call == Some(call.index)
            && shapes::text(bare(&outcome.expr)) == shapes::text(&call.expr)
    };
    let can_wait = |index: usize| match index == 0 && call.form == CallForm::Method {
        true => two_phase::can_borrow_late(call, callee),
        false => variable(call.arguments()[index]).is_some(),
    };
    call.position == Position::Tail
        && plan.treatment(caller, call) == Treatment::Step
        && (call.certain || call.form == CallForm::Method)
        && call.cfgs.is_empty()
        && member.outcomes.iter().any(is_returned)
        && shapes::text(&callee.output) == shapes::text(&member.function.sig.output)
        && !mentions_any(&callee.inputs, CONDITIONS)
        && !mentions_any(&call.expr, CONDITIONS)
        && plan
            .analysis
            .members
            .iter()
            .filter(|it| *it.name() == callee.ident)
            .count()
            == 1
        && plan
            .analysis
            .two_phase_arguments(call)
            .into_iter()
            .all(can_wait)
}

/// The held values whose written type does not show that they have no destructor.
fn with_possible_destructor(member: &Member, call: &Call) -> Vec<usize> {
    let whole = |&index: &usize| match &member.held[index].kind {
        HeldKind::Leftover(part) => part.of,
        _ => index,
    };
    let is_plain = |ty: &Type| shapes::is_primitive(ty) || shapes::is_reference(ty);
    let held = call.held.iter().map(whole);
    held.filter(|&index| !member.held[index].ty.as_ref().is_some_and(is_plain))
        .collect()
}

/// `None` if an argument visibly borrows from the frame.
fn conditions(plan: &Plan<'_>, caller: usize, call: &Call) -> Option<Vec<Condition>> {
    let (member, callee): (&Member, &Signature) =
        (&plan.analysis.members[caller], plan.analysis.callee(call));
    let mut arguments: Vec<Vec<Use>> = call.uses.clone();
    if matches!(call.expr, Expr::MethodCall(_)) {
        let is_self: bool = plan.analysis.passes_self(caller, call);
        if !is_self
            && (Passing::of(callee.receiver()?) == Passing::Value || is_for_references(plan.target))
        {
            return None;
        }
        // The receiver is borrowed as the step takes it, which is through a reference.
        for used in &mut arguments[0] {
            if used.access == Access::Method(callee.ident.clone()) {
                used.access = if is_self { Access::Value } else { Access::Part };
            }
        }
    }
    let may_borrow =
        (arguments.iter().zip(parameter_types(callee))).filter(|(_, ty)| !shapes::is_primitive(ty));
    // A parameter's type keeps it from borrowing a local, but not from holding a pointer to one.
    let is_parameter = |held: &Held| matches!(held.kind, HeldKind::Parameter(_));
    let uses: Vec<&Use> = Held::sources(
        &member.held,
        may_borrow.flat_map(|(uses, _)| uses),
        &|held| match is_parameter(held) {
            true => [&[], &[]],
            false => [&held.made_from, &[]],
        },
    );
    let mut conditions: Vec<Condition> = Vec::new();
    for used in uses {
        let (index, held): (usize, &Held) = (used.held?, &member.held[used.held?]);
        let may_be_filled: bool = !is_parameter(held)
            && (Held::sources(&member.held, &held.passed_with, &|it| [&it.made_from, &[]]).iter())
                .any(|it| it.access != Access::Value);
        let neighbours = held.passed_with.iter().chain(&held.made_from);
        let may_get_address: bool =
            Held::sources(&member.held, neighbours, &|it| [&it.made_from, &[]])
                .iter()
                .any(|it| may_borrow_frame(member, it));
        let needed: [Option<Condition>; 3] = [
            match &used.access {
                Access::Value => None,
                _ if matches!(held.kind, HeldKind::Constant(_)) => return None,
                Access::Whole => return None,
                Access::Part => Some(Condition::Reference(index)),
                Access::Method(name) => Some(Condition::TakenAsItIs(index, name.clone())),
            },
            may_be_filled.then_some(Condition::Reference(index)),
            may_get_address.then_some(Condition::NoPointer(index)),
        ];
        for condition in needed.into_iter().flatten() {
            let is_written: bool = matches!(condition, Condition::Reference(_))
                && held.ty.as_ref().is_some_and(shapes::is_reference);
            if !is_written && !conditions.contains(&condition) {
                conditions.push(condition);
            }
        }
    }
    Some(conditions)
}

/// Whether `used` may give an address in the frame, and not only one behind a reference.
fn may_borrow_frame(member: &Member, used: &Use) -> bool {
    let ty: Option<&Type> = used.held.and_then(|held| member.held[held].ty.as_ref());
    match used.access {
        Access::Value => false,
        Access::Whole => true,
        Access::Part | Access::Method(_) => !ty.is_some_and(shapes::is_reference),
    }
}

impl Condition {
    fn verdict(&self, runtime: &Path, values: &mut LiveValues<'_>) -> TokenStream {
        match self {
            Self::Reference(held) => {
                let witness: Ident = values.watch(*held);
                quote!(#witness.look().is_reference().verdict())
            }
            Self::NoPointer(held) => {
                pointers::none_stored(&values.watch(*held).into_token_stream())
            }
            Self::TakenAsItIs(held, name) => {
                let (witness, mut name): (Ident, Ident) = (values.watch(*held), name.clone());
                name.set_span(proc_macro2::Span::call_site());
                // The runtime's name, if it has this one.
                let method: TokenStream =
                    quote!({ struct #name; { use #runtime::__checks::methods::*; #name } });
                quote!(#witness.look().calling(#method).is_taken_as_it_is().verdict())
            }
        }
    }
}

/// Whether `Self` may be a reference, so that `&self` would borrow the receiver's own variable.
fn is_for_references(target: &Target) -> bool {
    let Target::Impl(block) = target else {
        return false;
    };
    match bare_type(&block.self_ty) {
        Type::Path(named) => block
            .generics
            .type_params()
            .any(|it| named.path.is_ident(&it.ident)),
        other => matches!(other, Type::Reference(_)),
    }
}
