//! Decides which functions are lowered, and what becomes of each call.

use syn::{Error, ItemFn, Signature};

use super::refusals::{self, obstacle, refusal};
use crate::Target;
use crate::analysis::{Analysis, Call, CallForm, Graph, Owner, is_generic};
use crate::attributes::is_unclaimed;
use crate::checks::bare_names::Sibling;
use crate::limit::returns_result;
use crate::options::Options;

pub(super) struct Plan<'a> {
    pub options: &'a Options,
    pub target: &'a Target,
    pub analysis: Analysis,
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
        let mut plan: Self = Self {
            options,
            target,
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
            && !self.analysis.spells_member(caller, call)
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

    /// What the members belong to. A lone method compiles only in an inherent `impl`.
    pub fn owner(&self) -> Owner {
        match self.analysis.owner() {
            Owner::Associated | Owner::Unknown if !self.analysis.is_free() => Owner::Inherent,
            owner => owner.clone(),
        }
    }

    pub fn sibling(&self) -> Sibling {
        let calls = self.calls_with(Treatment::Step).map(|(_, call)| call);
        Sibling::of(&self.analysis, &calls.collect::<Vec<&Call>>())
    }

    /// Whether the call is `Trait::name(receiver, …)` or the like, where only the types can tell the `impl`.
    pub fn depends_on_receiver(&self, caller: usize, call: &Call) -> bool {
        let callee: &Signature = self.analysis.callee(call);
        let Some(path) = call.path() else {
            return false;
        };
        // A generic method is told by its receiver alone, which says nothing of the trait's own arguments.
        let has_one_impl: bool = path.qself.is_none()
            && !self.analysis.is_of_generic_trait()
            && path
                .path
                .segments
                .iter()
                .nth_back(1)
                .is_some_and(|it| it.arguments.is_none());
        call.form == CallForm::Qualified
            && self.analysis.names_trait(call)
            && !self.analysis.spells_member(caller, call)
            && callee.receiver().is_some()
            && (!is_generic(callee) || has_one_impl)
    }

    /// Whether the call is, or may well be, to the member, so that it has to be lowered or refused.
    fn leads_to_step(&self, caller: usize, call: &Call) -> bool {
        // Only another generic function has an instance for a new closure.
        let takes_any_closure: bool =
            caller != call.callee && is_generic(self.analysis.callee(call));
        let can_ask: bool = (call.form == CallForm::Method
            || self.depends_on_receiver(caller, call))
            && obstacle(call).is_none()
            && (takes_any_closure || !self.analysis.passes_new_closure(call))
            && [caller, call.callee]
                .iter()
                .all(|&member| refusal(self.function(member)).is_none());
        (can_ask || self.analysis.spells_member(caller, call))
            && !is_claimed(&self.analysis, caller, call)
    }
}

/// Whether this is a function's call to itself, which an attribute of its own takes care of.
fn is_claimed(analysis: &Analysis, caller: usize, call: &Call) -> bool {
    caller == call.callee && !is_unclaimed(&analysis.members[caller].function.attrs)
}
