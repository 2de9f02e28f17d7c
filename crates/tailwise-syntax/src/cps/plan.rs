//! Decides which functions are lowered and what becomes of each call, or why that cannot be done.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Error, Expr, ExprPath, Ident, ItemFn, PathSegment, ReturnType, Type};

use super::attributes;
use crate::Target;
use crate::analysis::shapes::{self, bare, bare_type, is_capitalized, mentions};
use crate::analysis::{Analysis, Call, CallForm, Graph, Member, Owner};
use crate::deep::attributes::{Claim, claim};
use crate::deep::limit::returns_result;
use crate::errors::Errors;
use crate::options::Options;

pub(super) struct Plan<'a> {
    pub options: &'a Options,
    pub target: &'a Target,
    pub analysis: Analysis,
    /// Whether the members are free functions, and not associated ones.
    pub is_free: bool,
    /// The members that are lowered, by cycle.
    pub cycles: Vec<Vec<usize>>,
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
            Owner::Unknown => analysis.members[0].calls.iter().any(|call| {
                path_of(call).is_some_and(|path| type_before(path).is_none() && is_local(path))
            }),
            _ => false,
        };
        let mut plan: Self = Self {
            options,
            target,
            is_free,
            cycles: Vec::new(),
            lowered: analysis.graph(|_, _| false),
            possible: analysis.graph(|caller, call| !is_claimed(&analysis, caller, call)),
            analysis,
        };
        plan.lowered = plan
            .analysis
            .graph(|caller, call| plan.leads_to_step(caller, call));
        plan.cycles = plan.lowered.cycles();
        plan.validate()?;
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
            && !self.names_member(caller, call)
        {
            Treatment::Namesake
        } else {
            Treatment::Ordinary
        }
    }

    /// Whether the call is, or may well be, to the member, so that it has to be lowered or refused.
    fn leads_to_step(&self, caller: usize, call: &Call) -> bool {
        let can_ask: bool = call.form == CallForm::Method
            && obstacle(call).is_none()
            && [caller, call.callee]
                .iter()
                .all(|&member| refusal(self.function(member)).is_none());
        (can_ask || self.names_member(caller, call)) && !is_claimed(&self.analysis, caller, call)
    }

    /// Whether the syntax points at the member. A path that only seems to has no step, and so fails
    /// to compile.
    fn names_member(&self, caller: usize, call: &Call) -> bool {
        let Some(path) = path_of(call).filter(|_| !call.certain) else {
            return call.certain;
        };
        let before: Option<&Ident> = type_before(path);
        match self.target {
            Target::Impl(block) => match (&path.qself, &block.trait_) {
                (Some(qself), implemented) => {
                    let written: Vec<&PathSegment> =
                        path.path.segments.iter().take(qself.position).collect();
                    let own: Option<&PathSegment> = implemented
                        .as_ref()
                        .and_then(|(own, _)| own.segments.last());
                    before.is_some_and(|name| {
                        name == "Self" || Some(name) == type_name(&block.self_ty)
                    }) && written
                        .last()
                        .is_none_or(|last| shapes::text(last) == shapes::text(own))
                }
                (None, _) => before.is_some() && before == type_name(&block.self_ty),
            },
            Target::Mod(block) => {
                let parent: Option<&PathSegment> = path.path.segments.iter().nth_back(1);
                parent.is_none_or(|parent| parent.ident == block.ident)
            }
            _ if self.is_free => {
                let has_bare_call: bool = self.analysis.members[caller]
                    .calls
                    .iter()
                    .any(|other| other.form == CallForm::Bare);
                before.is_none()
                    && is_local(path)
                    && !(has_bare_call && path.path.segments[0].ident == "crate")
            }
            // The type that a lone function belongs to is out of sight. Its signature may name it, and
            // if nothing else can be the recursion, this must be.
            _ => before.is_some_and(|name| {
                let member: &Member = &self.analysis.members[caller];
                let is_alone: bool = member
                    .calls
                    .iter()
                    .all(|other| path_of(other).and_then(type_before) == before);
                is_alone
                    || (member.function.sig.receiver().is_none()
                        && !member.calls.iter().any(|other| other.certain)
                        && mentions(member.function.sig.to_token_stream(), &name.to_string()))
            }),
        }
    }

    fn validate(&self) -> syn::Result<()> {
        let mut errors: Errors = Errors::default();
        for &member in self.cycles.iter().flatten() {
            let function: &ItemFn = self.function(member);
            errors.take(refusal(function).map_or(Ok(()), Err));
            for call in &self.analysis.members[member].calls {
                if let (Treatment::Step, Some(message)) =
                    (self.treatment(member, call), obstacle(call))
                {
                    errors.add(Error::new(call.span, message));
                }
            }
        }
        let mut lowered = self
            .cycles
            .iter()
            .flatten()
            .map(|&member| self.function(member));
        if let Some(limit) = &self.options.limit
            && !self.cycles.is_empty()
            && !lowered.any(|function| self.counts(function))
        {
            errors.at(
                &limit.error,
                "no recursive function here returns a `Result` to put this error in",
            );
        }
        errors.finish()
    }

    /// A call that may be recursive and cannot be lowered says more than that there is none.
    pub fn nothing_to_lower(&self) -> Error {
        let doubts = self
            .analysis
            .members
            .iter()
            .enumerate()
            .flat_map(|(caller, member)| {
                let doubtful = move |call: &&Call| {
                    call.form == CallForm::Method
                        && self.treatment(caller, call) == Treatment::Namesake
                };
                member
                    .calls
                    .iter()
                    .filter(doubtful)
                    .map(move |call| (caller, call))
            });
        let mut reasons = doubts.filter_map(|(caller, call)| {
            let here: Option<Error> = obstacle(call).map(|message| Error::new(call.span, message));
            here.or_else(|| refusal(self.function(caller)))
        });
        reasons.next().unwrap_or_else(|| {
            let message: &str = "`#[cps]` sees no recursive call here; for mutual recursion, put it on \
                a `mod` or an `impl` that holds all the functions, and for recursion through other \
                code, use `#[deep]`";
            Error::new(Span::call_site(), message)
        })
    }
}

/// Why this call cannot suspend its function.
pub(super) fn obstacle(call: &Call) -> Option<String> {
    const LOOP: &str = "call it in a `for` loop, or use `#[deep]`";
    let place: String = match (&call.within.unknown_macro, call.form) {
        _ if call.within.closure => format!("in a closure or an `async` block; {LOOP}"),
        (Some(name), _) => format!(
            "in the arguments of `{name}!`, which may do anything with them; bind the result with \
             `let` first, or use `#[deep]`"
        ),
        (None, CallForm::Tokens) => {
            "in a macro's own syntax; write it in the function's body, or use `#[deep]`".to_owned()
        }
        (None, CallForm::Value) => format!("through a function that is passed as a value; {LOOP}"),
        (None, _) => return None,
    };
    Some(format!("`#[cps]` cannot rewrite a recursive call {place}"))
}

/// Why this function cannot have a step.
pub(super) fn refusal(function: &ItemFn) -> Option<Error> {
    let because = |tokens: &dyn ToTokens, what: &str, way_out: &str| -> Option<Error> {
        Some(Error::new_spanned(
            tokens,
            format_args!("`#[cps]` cannot lower {what}; {way_out}"),
        ))
    };
    if let Some(constness) = &function.sig.constness {
        let way_out: &str = "remove `const`, or use `#[tailrec]` if the calls are tail calls";
        return because(constness, "a `const fn`, which has no heap", way_out);
    }
    if let Some(asyncness) = &function.sig.asyncness {
        return because(asyncness, "an `async fn`", "use `#[deep]`");
    }
    if let ReturnType::Type(_, output) = &function.sig.output
        && (mentions(output, "impl") || matches!(bare_type(output), Type::Never(_)))
    {
        return because(
            output,
            "a function with this return type",
            "return a named type, or use `#[deep]`",
        );
    }
    if let Some(meta) = attributes::find(&function.attrs, "track_caller") {
        let way_out: &str = "move the recursion to a helper, and pass it `Location::caller()`";
        return because(&meta, "a `#[track_caller]` function", way_out);
    }
    because(
        &attributes::first_macro(&function.attrs)?,
        "a function of a block before this attribute has rewritten it",
        "put `#[cps]` on the function itself if it calls only itself, or use `#[deep]`",
    )
}

/// Whether this is a function's call to itself, which an attribute of its own takes care of.
fn is_claimed(analysis: &Analysis, caller: usize, call: &Call) -> bool {
    caller == call.callee
        && !matches!(
            claim(&analysis.members[caller].function.attrs),
            Claim::Never
        )
}

/// The path by which `call` names its callee.
pub(super) fn path_of(call: &Call) -> Option<&ExprPath> {
    let callee: &Expr = match &call.expr {
        Expr::Call(invocation) => bare(&invocation.func),
        other => other,
    };
    if let Expr::Path(path) = callee {
        Some(path)
    } else {
        None
    }
}

/// Whether the call is written `<Type as Trait>::name(…)`.
pub(super) fn names_trait(call: &Call) -> bool {
    path_of(call)
        .and_then(|path| path.qself.as_ref())
        .is_some_and(|qself| qself.position > 0)
}

/// `Type` in `Type::name` or `<Type>::name`.
fn type_before(path: &ExprPath) -> Option<&Ident> {
    match &path.qself {
        Some(qself) => type_name(&qself.ty),
        None => (path.path.segments.iter().nth_back(1))
            .map(|parent| &parent.ident)
            .filter(|name| is_capitalized(name)),
    }
}

fn type_name(ty: &Type) -> Option<&Ident> {
    match bare_type(ty) {
        Type::Path(named) => named.path.segments.last().map(|segment| &segment.ident),
        _ => None,
    }
}

/// Whether the path is `name`, `self::name` or `crate::…::name`.
fn is_local(path: &ExprPath) -> bool {
    let first: &Ident = &path.path.segments[0].ident;
    let length: usize = path.path.segments.len();
    path.qself.is_none() && (length == 1 || first == "crate" || (length == 2 && first == "self"))
}
