//! Decides which functions are lowered, and what becomes of each call.

use syn::{Error, Expr, ItemFn, Type};

use super::paths::{calls_itself_as_free, depends_on_receiver, names_member};
use super::refusals::{self, obstacle, refusal};
use crate::Target;
use crate::analysis::shapes::{bare, bare_type, type_name};
use crate::analysis::{Analysis, Call, CallForm, Graph, Owner, generic_names, parameter_types};
use crate::attributes::is_unclaimed;
use crate::limit::returns_result;
use crate::options::Options;

pub(super) struct Plan<'a> {
    pub options: &'a Options,
    pub target: &'a Target,
    pub analysis: Analysis,
    /// Whether the members are free functions, and not associated ones.
    pub is_free: bool,
    /// The members that are lowered, by cycle.
    pub cycles: Vec<Vec<usize>>,
    /// Whether the attribute does nothing unless the one call that goes to a step is recursive.
    pub rests_on_one_call: bool,
    /// The calls that can be lowered.
    lowered: Graph,
    /// The calls that may go to a member.
    possible: Graph,
}

/// What becomes of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    /// It is on no cycle.
    Ordinary,
    /// It goes to the callee's step, unless rustc finds that it means a namesake.
    Step,
    /// It cannot go to a step, so rustc must find that it means a namesake.
    Namesake,
}

impl<'a> Plan<'a> {
    pub fn new(options: &'a Options, target: &'a Target) -> syn::Result<Self> {
        if let Target::Trait(block) = target {
            let message: &str = "`#[cps]` cannot follow a call to a method that an `impl` may \
                override; put it on the `impl`, or use `#[deep]` on the trait";
            return Err(Error::new(block.trait_token.span, message));
        }
        let analysis: Analysis = Analysis::of(target);
        let is_free: bool = match analysis.owner() {
            Owner::Module => true,
            Owner::Unknown => calls_itself_as_free(&analysis.members[0]),
            _ => false,
        };
        let mut plan: Self = Self {
            options,
            target,
            is_free,
            cycles: Vec::new(),
            rests_on_one_call: false,
            lowered: analysis.graph(|_, _| false),
            possible: analysis.graph(|caller, call| !is_claimed(&analysis, caller, call)),
            analysis,
        };
        plan.lowered = plan
            .analysis
            .graph(|caller, call| plan.leads_to_step(caller, call));
        plan.cycles = plan.lowered.cycles();
        refusals::validate(&plan)?;
        Ok(plan)
    }

    /// The index in `cycles` of the member's cycle.
    pub fn cycle_of(&self, member: usize) -> Option<usize> {
        self.cycles
            .iter()
            .position(|cycle| self.lowered.together(cycle[0], member))
    }

    pub fn function(&self, member: usize) -> &ItemFn {
        &self.analysis.members[member].function
    }

    /// Whether a call to `function` counts towards `limit`, and can fail at it.
    pub fn counts(&self, function: &ItemFn) -> bool {
        matches!(self.target, Target::Function(_)) || returns_result(&function.sig.output)
    }

    pub fn treatment(&self, caller: usize, call: &Call) -> Treatment {
        if self.lowered.together(caller, call.callee) && self.leads_to_step(caller, call) {
            Treatment::Step
        } else if self.possible.together(caller, call.callee)
            && !is_claimed(&self.analysis, caller, call)
            && !names_member(self, caller, call)
        {
            Treatment::Namesake
        } else {
            Treatment::Ordinary
        }
    }

    /// The calls that get this treatment, each with its caller.
    pub fn calls_with(&self, treatment: Treatment) -> impl Iterator<Item = (usize, &Call)> {
        let members = self.analysis.members.iter().enumerate();
        members
            .flat_map(|(caller, member)| member.calls.iter().map(move |call| (caller, call)))
            .filter(move |&(caller, call)| self.treatment(caller, call) == treatment)
    }

    /// Whether the call is, or may well be, to the member, so that it has to be lowered or refused.
    fn leads_to_step(&self, caller: usize, call: &Call) -> bool {
        let can_ask: bool = (call.form == CallForm::Method
            || depends_on_receiver(self, caller, call))
            && obstacle(call).is_none()
            && !passes_new_closure(self.function(caller), caller, call)
            && [caller, call.callee]
                .iter()
                .all(|&member| refusal(self.function(member)).is_none());
        (can_ask || names_member(self, caller, call)) && !is_claimed(&self.analysis, caller, call)
    }
}

/// A generic function that gave itself a new closure would have endless instances.
fn passes_new_closure(function: &ItemFn, caller: usize, call: &Call) -> bool {
    let is_open = |ty: &Type| {
        matches!(bare_type(ty), Type::ImplTrait(_))
            || type_name(ty).is_some_and(|name| generic_names(&function.sig).any(|it| it == name))
    };
    let mut arguments = call
        .arguments()
        .into_iter()
        .zip(parameter_types(&function.sig));
    caller == call.callee
        && arguments
            .any(|(argument, ty)| matches!(bare(argument), Expr::Closure(_)) && is_open(&ty))
}

/// Whether this is a function's call to itself, which an attribute of its own takes care of.
fn is_claimed(analysis: &Analysis, caller: usize, call: &Call) -> bool {
    caller == call.callee && !is_unclaimed(&analysis.members[caller].function.attrs)
}
