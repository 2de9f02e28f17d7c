//! The role of each call, and the loops that the jumps among them form.

use super::accumulate::Accumulation;
use super::refusal;
use crate::Lowering;
use crate::analysis::shapes::returns_unit;
use crate::analysis::{Analysis, Call, CallForm, Graph, Member, Owner, Pending, Position};
use crate::errors::Errors;

#[derive(Clone)]
pub enum Role {
    /// It is on no cycle, and stays a call.
    Ordinary,
    /// It becomes a jump, in place of the outcome of this index, unless it turns out a namesake's.
    Jump(usize),
    /// It stays a call, and rustc gives this error unless it is a namesake's.
    MustBeNamesake(String),
    /// It cannot be a jump. No finished plan has this role.
    Blocked(Pending),
}

pub struct Plan {
    /// By member, then by call.
    pub roles: Vec<Vec<Role>>,
    /// The members of each loop.
    pub loops: Vec<Vec<usize>>,
}

impl Plan {
    pub fn new(
        analysis: &Analysis,
        accumulation: Option<&Accumulation>,
        is_lone: bool,
    ) -> syn::Result<Self> {
        let first_roles = |(caller, member): (usize, &Member)| -> Vec<Role> {
            let role = |call: &Call| first_role(analysis, accumulation, is_lone, caller, call);
            member.calls.iter().map(role).collect()
        };
        let roles: Vec<Vec<Role>> = analysis
            .members
            .iter()
            .enumerate()
            .map(first_roles)
            .collect();
        let mut plan: Self = Self {
            roles,
            loops: Vec::new(),
        };
        plan.leave_calls_off_cycles(analysis);
        plan.leave_possible_namesakes_to_rustc(analysis, accumulation);
        plan.refuse_blocked_cycles(analysis)?;
        plan.leave_calls_off_cycles(analysis);
        plan.loops = plan.graph(analysis).cycles();
        Ok(plan)
    }

    /// The jumps of a member, each with the index of its outcome.
    pub fn jumps<'a>(
        &'a self,
        analysis: &'a Analysis,
        member: usize,
    ) -> impl Iterator<Item = (&'a Call, usize)> {
        let calls = analysis.members[member]
            .calls
            .iter()
            .zip(&self.roles[member]);
        calls.filter_map(|(call, role)| match role {
            Role::Jump(outcome) => Some((call, *outcome)),
            _ => None,
        })
    }

    fn is_edge(&self, caller: usize, call: &Call) -> bool {
        matches!(
            self.roles[caller][call.index],
            Role::Jump(_) | Role::Blocked(_)
        )
    }

    fn graph(&self, analysis: &Analysis) -> Graph {
        analysis.graph(|caller, call| self.is_edge(caller, call))
    }

    fn leave_calls_off_cycles(&mut self, analysis: &Analysis) {
        let graph: Graph = self.graph(analysis);
        for (caller, call) in all_calls(analysis) {
            if self.is_edge(caller, call) && !graph.together(caller, call.callee) {
                self.roles[caller][call.index] = Role::Ordinary;
            }
        }
    }

    fn leave_possible_namesakes_to_rustc(
        &mut self,
        analysis: &Analysis,
        accumulation: Option<&Accumulation>,
    ) {
        let graph: Graph = self.graph(analysis);
        for (caller, call) in all_calls(analysis) {
            let Role::Blocked(pending) = &self.roles[caller][call.index] else {
                continue;
            };
            if !call.certain || self.may_be_inherent_namesake(analysis, caller, call) {
                let message: String = match accumulation.and_then(|plan| plan.refusal_of(call)) {
                    Some(message) => message.to_owned(),
                    None => refusal::not_tail(analysis, &graph, caller, call, pending),
                };
                self.roles[caller][call.index] = Role::MustBeNamesake(message);
            }
        }
    }

    /// In a trait's method, `self.name()` goes to an inherent `name` if there is one. A lone method
    /// can only tell by comparing it with a call by another path, such as `Trait::name(self)`.
    fn may_be_inherent_namesake(&self, analysis: &Analysis, caller: usize, call: &Call) -> bool {
        let jumps = || self.jumps(analysis, caller).map(|(jump, _)| jump);
        let has_other_path: bool = match analysis.owner() {
            Owner::TraitImpl(_) => true,
            Owner::Associated => jumps().next().is_some(),
            _ => false,
        };
        has_other_path
            && call.callee == caller
            && matches!(call.form, CallForm::SelfMethod | CallForm::SelfPath)
            && jumps().all(|jump| jump.form == CallForm::Qualified)
    }

    /// A blocked call is an error if certain calls close its cycle. If only possible namesakes do,
    /// it is they that must not be recursive.
    fn refuse_blocked_cycles(&mut self, analysis: &Analysis) -> syn::Result<()> {
        let mut errors: Errors = Errors::default();
        let certain: Graph =
            analysis.graph(|caller, call| call.certain && self.is_edge(caller, call));
        let mut possible: Graph = self.graph(analysis);
        for (caller, call) in all_calls(analysis) {
            let Role::Blocked(pending) = self.roles[caller][call.index].clone() else {
                continue;
            };
            if certain.together(caller, call.callee) {
                errors.add(syn::Error::new(
                    call.span,
                    refusal::not_tail(analysis, &certain, caller, call, &pending),
                ));
                continue;
            }
            while possible.together(caller, call.callee) {
                let message: String =
                    refusal::closes_cycle(analysis, &possible, caller, call, &pending);
                let path: Vec<usize> = possible.path(call.callee, caller).unwrap_or_default();
                if !self.cut_uncertain_step(analysis, &path, &message) {
                    errors.add(syn::Error::new(call.span, message));
                    break;
                }
                possible = self.graph(analysis);
            }
        }
        errors.finish()
    }

    /// Says whether the path had a step that only possible namesakes make.
    fn cut_uncertain_step(&mut self, analysis: &Analysis, path: &[usize], message: &str) -> bool {
        for step in path.windows(2) {
            let calls = analysis.members[step[0]].calls.iter();
            let taken: Vec<&Call> = calls
                .filter(|call| call.callee == step[1] && self.is_edge(step[0], call))
                .collect();
            if !taken.is_empty() && taken.iter().all(|call| !call.certain) {
                for call in taken {
                    self.roles[step[0]][call.index] = Role::MustBeNamesake(message.to_owned());
                }
                return true;
            }
        }
        false
    }
}

fn all_calls(analysis: &Analysis) -> impl Iterator<Item = (usize, &Call)> {
    let members = analysis.members.iter().enumerate();
    members.flat_map(|(caller, member)| member.calls.iter().map(move |call| (caller, call)))
}

fn first_role(
    analysis: &Analysis,
    accumulation: Option<&Accumulation>,
    is_lone: bool,
    caller: usize,
    call: &Call,
) -> Role {
    let (member, callee): (&Member, &Member) =
        (&analysis.members[caller], &analysis.members[call.callee]);
    let own_attribute: Option<Lowering> = callee.function.attrs.iter().find_map(Lowering::of);
    let is_protected: bool = match own_attribute {
        Some(Lowering::Deep) => !is_lone,
        Some(_) => !is_lone && caller == call.callee,
        None => false,
    };
    if call.other_instance || is_protected {
        return Role::Ordinary;
    }
    let outcome: Option<usize> = member
        .outcomes
        .iter()
        .position(|outcome| outcome.last_call == Some(call.index));
    let drops_result: bool =
        returns_unit(&member.function.sig) && !returns_unit(&callee.function.sig);
    match (&call.position, outcome) {
        (Position::Tail, _) if !call.certain && analysis.passes_new_closure(call) => {
            Role::MustBeNamesake(refusal::NEW_CLOSURE.to_owned())
        }
        (_, Some(outcome)) if accumulation.is_some_and(|plan| plan.takes(call)) => {
            Role::Jump(outcome)
        }
        (Position::Tail, Some(outcome)) if !drops_result => Role::Jump(outcome),
        (Position::Tail, _) => Role::Blocked(Pending::Operator(";".to_owned())),
        (Position::Pending(pending), _) => Role::Blocked(pending.clone()),
    }
}
