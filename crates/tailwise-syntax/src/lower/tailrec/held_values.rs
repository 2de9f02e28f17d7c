//! What a frame holds at a jump. The plain function would drop it after the call, the loop drops it
//! before, so rustc has to show that nobody could tell.

use std::collections::HashSet;
use std::iter::repeat_n;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Attribute, Expr, Ident, Path, Signature, Type};

use super::Context;
use super::borrows::{
    Borrow, addressed, borrows_only_primitives, is_place_of, lent_places, may_hold_pointers,
};
use crate::analysis::shapes::{self, bare_type};
use crate::analysis::{Access, Call, Held, HeldKind, Member, MovedIf, Use, macros};
use crate::checks::callee::Callees;
use crate::checks::expect_type;
use crate::checks::live_values::LiveValues;
use crate::checks::pointers::{none_passed, none_stored};
use crate::emit::hygienic;
use crate::held_refusal::{HeldRefusal, Problem};
use crate::without_alloc::TURN_ON_ALLOC;

/// How many types the runtime looks at, in a held value such as `Option<Box<(A, B)>>`.
const STEPS_FOR_DROPS: usize = 16;

/// Asks for pointers in the type of a witness.
type Walk = fn(&TokenStream) -> TokenStream;

/// Why a held value could make a jump wrong.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Risk {
    /// Its drop may do more than free memory, unless it is moved after all.
    Drop(Option<MovedIf>),
    /// Its fields are gone, but it may have a destructor of its own.
    OwnDestructor,
    /// A macro may have declared anything.
    Hidden,
    /// The callee is given a reference to it.
    Lent,
    /// A pointer is visibly made from it.
    Exposed,
    /// A borrow of it has gone into an argument, which may hold a pointer.
    Borrowed,
    /// It may own memory, into which an argument may have pointed before this frame began.
    OwnsTarget,
}

/// What is done with a variable's own address. That is in the frame even if the variable is a reference.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Address {
    Unused,
    /// It has gone into an argument. As a rule that is only on the way to the reference's target.
    Borrowed,
    /// It has become a pointer.
    Exposed,
}

pub struct Requirement<'a> {
    jump: &'a Call,
    held: usize,
    risk: Risk,
    address: Address,
    witness: TokenStream,
}

/// What must hold of the types of one function's values for its jumps to be right.
pub fn requirements<'a>(
    context: Context<'a>,
    caller: usize,
    values: &mut LiveValues<'_>,
) -> Vec<Requirement<'a>> {
    let (member, runtime): (&Member, &Path) =
        (&context.analysis.members[caller], &context.options.runtime);
    let mut requirements: Vec<Requirement<'a>> = Vec::new();
    for (jump, outcome) in context.plan.jumps(context.analysis, caller) {
        let callee: &Signature = context.analysis.callee(jump);
        let parameters: Vec<(usize, Type)> = may_hold_pointers(callee);
        let arguments = parameters
            .iter()
            .flat_map(|(index, _)| jump.uses.get(*index))
            .flatten();
        let uses: Vec<&Use> = Held::sources(&member.held, arguments, &|held| {
            [&held.made_from, &held.passed_with]
        });
        let addressed: Vec<&Use> = addressed(member, jump, callee);
        let lent: Vec<(&Expr, Borrow)> = lent_places(jump, callee);
        for &index in &jump.scope {
            let (held, whole): (&Held, &Held) = (&member.held[index], member.whole_of(index));
            let ty: Option<&Type> = whole.ty.as_ref().map(bare_type);
            let is_whole = |used: &&Use| used.held == Some(index) && used.access == Access::Whole;
            let address: Address = if held.pointed_at || addressed.iter().any(is_whole) {
                Address::Exposed
            } else if uses.iter().any(is_whole) {
                Address::Borrowed
            } else {
                Address::Unused
            };
            if address == Address::Unused && matches!(ty, Some(Type::Reference(_) | Type::Ptr(_))) {
                continue;
            }
            let is_pending: bool = jump.held.contains(&index)
                && member.outcomes[outcome].held.contains(&index)
                && !ty.is_some_and(shapes::is_primitive);
            // A method may have taken it by value, and then it is no part of this frame.
            let is_borrowed = |used: &&Use| match used.access {
                Access::Value => false,
                Access::Method(_) => used.held == Some(index) && is_pending,
                Access::Part | Access::Whole => used.held == Some(index),
            };
            let lent: Option<Borrow> = (lent
                .iter()
                .find(|(place, _)| is_place_of(member, jump, held, place)))
            .map(|it| it.1);
            let mut risks: Vec<Risk> = Vec::new();
            match &held.kind {
                _ if lent == Some(Borrow::Lent) => risks.push(Risk::Lent),
                _ if context.options.early_drops.allows(name_of(whole)) => {}
                HeldKind::Macro(invocation, _) if macros::is_logging(invocation) => {}
                HeldKind::Macro(_, Some(variable)) if member.held[*variable].read => {
                    _ = values.watch(index)
                }
                HeldKind::Macro(..) => risks.push(Risk::Hidden),
                HeldKind::Leftover(part) if part.is_emptied => {
                    risks.extend(is_pending.then_some(Risk::OwnDestructor))
                }
                HeldKind::Constant(_) => risks.push(Risk::Drop(None)),
                _ => {
                    let condition = jump.moved_if.iter().find(|(it, _)| *it == index);
                    risks.extend(is_pending.then(|| Risk::Drop(condition.map(|it| it.1))));
                    if held.exposed
                        || lent.is_some()
                        || addressed.iter().any(|used| used.held == Some(index))
                    {
                        risks.push(Risk::Exposed);
                    } else if uses.iter().any(is_borrowed) {
                        risks.push(Risk::Borrowed);
                    } else if is_pending
                        && parameters.iter().any(|(_, ty)| !shapes::is_reference(ty))
                    {
                        risks.push(Risk::OwnsTarget);
                    }
                }
            }
            requirements.extend(risks.into_iter().map(|risk| Requirement {
                jump,
                held: index,
                risk,
                address,
                witness: match risk {
                    Risk::Hidden => values.unless_ended(
                        jump,
                        index,
                        quote!(#runtime::__checks::Witness::<()>::NEW),
                    ),
                    _ => values.watch_at(jump, index),
                },
            }));
        }
    }
    requirements
}

/// Statements for before the loop, and the checks for after the body.
pub fn checks(
    context: Context<'_>,
    caller: usize,
    requirements: &[Requirement<'_>],
    callees: &Callees<'_>,
) -> (TokenStream, TokenStream) {
    let (member, runtime): (&Member, &Path) =
        (&context.analysis.members[caller], &context.options.runtime);
    let (mut declarations, mut checks): (TokenStream, TokenStream) = Default::default();
    let mut asked: HashSet<(Risk, String)> = HashSet::new();
    for (number, requirement) in requirements.iter().enumerate() {
        let Requirement {
            jump,
            held,
            risk,
            witness,
            ..
        } = requirement;
        let witness: TokenStream = match callees.route_of(jump) {
            Some(route) => quote!(#route.if_made(#witness)),
            None => witness.clone(),
        };
        let cfgs: Vec<&Attribute> = member.held[*held].cfgs.iter().chain(&jump.cfgs).collect();
        let question: TokenStream = requirement.question(context, member, quote!(#witness.look()));
        if !asked.insert((*risk, quote!(#(#cfgs)* #held #question).to_string())) {
            continue;
        }
        let (found, mut message): (Ident, String) =
            (hygienic("found"), requirement.message(context, member));
        if !context.options.has_alloc && matches!(risk, Risk::Drop(_)) {
            message +=
                &format!("\nnote: for a `Box`, a `Vec`, a `String` or their kin, {TURN_ON_ALLOC}");
        }
        let passes: TokenStream = quote!(#runtime::__checks::Passes);
        let check: TokenStream = if matches!(risk, Risk::Drop(_)) {
            let aside: Ident = hygienic(format!("__aside_{caller}_{number}"));
            let new: TokenStream = quote!(#runtime::__checks::Witness::NEW);
            let proof: TokenStream =
                quote_spanned!(jump.span=> const { (#new).without_drop_glue(#message) });
            declarations.extend(quote!(#(#cfgs)* let #aside = #proof;));
            let verdict: TokenStream =
                expect_type(passes, quote!(#found.verdict()), jump.span, &message);
            let lint: TokenStream = refuse_drop_glue(quote!(#aside.value()), jump.span, &message);
            quote!({ let #found = #question; #verdict #aside.tie(&#found.aside().value()); #lint })
        } else {
            expect_type(passes, question, jump.span, &message)
        };
        checks.extend(quote!(#(#cfgs)* #check));
    }
    (declarations, checks)
}

/// This lint is the one part of `cargo check` that knows drop glue, and that can add a reason.
fn refuse_drop_glue(value: TokenStream, span: Span, message: &str) -> TokenStream {
    let message: String =
        format!("{message}\nnote: this is `#[tailrec]`'s check, and the edits below do not apply");
    let ignored: TokenStream = quote_spanned!(span=> let _ = (#value, 0););
    quote!(#[deny(let_underscore_drop, reason = #message)] #ignored)
}

impl Requirement<'_> {
    /// A verdict, or for a drop the end of its steps.
    fn question(&self, context: Context<'_>, member: &Member, look: TokenStream) -> TokenStream {
        let runtime: &Path = &context.options.runtime;
        let no_pointer = |walks: &[Walk]| -> TokenStream {
            let types = may_hold_pointers(context.analysis.callee(self.jump))
                .into_iter()
                .map(|(_, ty)| ty)
                .filter(|ty| !borrows_only_primitives(ty));
            let verdicts = types.flat_map(|ty| {
                let witness: TokenStream = quote!(#runtime::__checks::Witness::<#ty>::NEW);
                walks.iter().map(move |walk| walk(&witness))
            });
            quote!(#runtime::__checks::Passes #(.and(#verdicts))*)
        };
        let anywhere: [Walk; 2] = [none_passed, none_stored];
        let dropping: TokenStream = repeat_n(quote!(.step()), STEPS_FOR_DROPS).collect();
        match self.risk {
            Risk::Drop(_)
                if matches!(member.held[self.held].kind, HeldKind::Constant(_))
                    && can_confirm_statics(member) =>
            {
                quote!(#look.unless_static().dropping() #dropping)
            }
            Risk::Drop(None) => quote!(#look.dropping() #dropping),
            Risk::Drop(Some(MovedIf::Boxed)) => quote!(#look.unless_boxed().dropping() #dropping),
            Risk::Drop(Some(MovedIf::Iterable)) => {
                quote!(#look.unless_iterated().dropping() #dropping)
            }
            Risk::OwnDestructor => quote!(#look.has_no_destructor().verdict()),
            Risk::Hidden => quote!(#look.points_elsewhere().verdict()),
            Risk::Exposed | Risk::Lent => {
                let also: Option<TokenStream> = match self.address {
                    Address::Unused => None,
                    Address::Borrowed => Some(no_pointer(&anywhere)),
                    Address::Exposed => Some(quote!(#runtime::__checks::Refused)),
                };
                let also = also.iter();
                quote!(#look.points_elsewhere().verdict() #(.and(#also))*)
            }
            Risk::Borrowed if self.address != Address::Unused => no_pointer(&anywhere),
            Risk::Borrowed => {
                let otherwise: TokenStream = no_pointer(&anywhere);
                quote!(#look.points_elsewhere().verdict().or(#otherwise))
            }
            Risk::OwnsTarget => {
                let otherwise: TokenStream = no_pointer(&[none_passed]);
                quote!(#look.owns_no_memory().verdict().or(#otherwise))
            }
        }
    }

    fn message(&self, context: Context<'_>, member: &Member) -> String {
        let (held, whole): (&Held, &Held) = (&member.held[self.held], member.whole_of(self.held));
        let own_statement: &str = "take what you need from it in a `let` statement of its own";
        let (what, release): (String, String) = match (&whole.name, &whole.kind) {
            (Some(name), _) if held.name.is_none() => (
                format!("a part of `{name}`"),
                "bind that part and drop it before the call".to_owned(),
            ),
            (Some(name), _) => (
                format!("`{name}`"),
                format!("write `drop({name})` before the call"),
            ),
            (None, HeldKind::Temporary(expr)) => (
                format!("the temporary `{}`", shapes::text(expr)),
                own_statement.to_owned(),
            ),
            (None, HeldKind::Constant(path)) => (
                format!("the constant `{}`", shapes::text(path)),
                own_statement.to_owned(),
            ),
            (None, HeldKind::Iterator(expr)) => (
                format!("the iterator over `{}`", shapes::text(expr)),
                "make the call after the loop".to_owned(),
            ),
            (None, HeldKind::Macro(invocation, _)) => (
                format!("whatever `{}!` declares", macros::name(invocation)),
                "give the macro a statement in a block of its own".to_owned(),
            ),
            (None, _) => (
                "a part of a parameter".to_owned(),
                "name that part and drop it before the call".to_owned(),
            ),
        };
        let allow: String = match name_of(whole) {
            Some(name) => format!(
                "allow the early drop with `#[tailrec(drop_early({name}))]` or all with `#[tailrec(drop_early)]`"
            ),
            None => "allow the early drop with `#[tailrec(drop_early)]`".to_owned(),
        };
        let (problem, help): (Problem, String) = match self.risk {
            Risk::Drop(_) | Risk::OwnDestructor | Risk::Hidden => {
                (Problem::Destructor, format!("{release}, {allow}"))
            }
            Risk::Exposed => (
                Problem::Exposed,
                format!("if none is used after the call, {allow}"),
            ),
            Risk::Borrowed | Risk::OwnsTarget => (
                Problem::PointedInto,
                format!("if no argument points into it, {allow}"),
            ),
            Risk::Lent => (Problem::Lent, "pass it by value".to_owned()),
        };
        let refusal: HeldRefusal = HeldRefusal {
            value: what,
            variable: held.name.as_ref().map(Ident::to_string),
            problem,
        };
        let mut message: String =
            format!("{refusal}\nhelp: {help}, or keep the frame with `#[deep]` or `#[cps]`");
        if context.options.marks_refusals {
            message += &format!("\n{}", refusal.marker());
        }
        message
    }
}

/// That takes a call which a `const fn` cannot make.
pub fn can_confirm_statics(member: &Member) -> bool {
    member.function.sig.constness.is_none()
}

/// The name by which `drop_early` knows a value.
pub fn name_of(held: &Held) -> Option<&Ident> {
    match &held.kind {
        HeldKind::Constant(path) => path.path.get_ident(),
        _ => held.name.as_ref(),
    }
}
