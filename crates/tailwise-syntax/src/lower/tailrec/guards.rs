//! What a frame holds at a jump. The plain function would drop it after the call, the loop drops it
//! before, so rustc is asked whether anybody could tell.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Expr, FnArg, Ident, Signature, Type};

use super::Context;
use super::refusal::type_error;
use crate::analysis::shapes::{self, bare, bare_type};
use crate::analysis::{Call, Held, HeldKind, Member, Passing};
use crate::checks::while_held;
use crate::emit::hygienic;

/// How many types the runtime looks at, in a type such as `Option<Box<(A, B)>>`.
const TYPES_LOOKED_AT: usize = 12;

/// Why a held value could make a jump wrong.
#[derive(Clone, Copy)]
enum Risk {
    /// Its destructor may do something.
    Destructor,
    /// It may be a guard of std's, which passes `into_iter` on to its target and stays.
    DerefGuard,
    /// Its fields are gone, but it may have a destructor of its own.
    OwnDestructor,
    /// Nothing reads it, so it is there for its destructor.
    NeverRead,
    /// The callee takes a pointer, which may point into what this owns.
    OwnsPointee,
    /// A pointer to it may outlive it.
    Exposed,
    /// The callee is given a reference to it.
    Lent,
}

pub struct Requirement<'a> {
    pub jump: &'a Call,
    pub held: usize,
    risk: Risk,
}

/// What must hold of the types of one function's values for its jumps to be right.
pub fn requirements(context: Context<'_>, caller: usize) -> syn::Result<Vec<Requirement<'_>>> {
    let member: &Member = &context.analysis.members[caller];
    let mut requirements: Vec<Requirement<'_>> = Vec::new();
    for (jump, outcome) in context.plan.jumps(context.analysis, caller) {
        let callee: &Signature = &context.analysis.members[jump.callee].function.sig;
        let takes_pointer: bool = takes_pointer(callee);
        let lent: Vec<&Expr> = lent_places(jump, callee).collect();
        for &index in &jump.scope {
            let held: &Held = &member.held[index];
            let is_pending: bool =
                jump.held.contains(&index) && member.outcomes[outcome].held.contains(&index);
            let whole: &Held = whole_of(member, held);
            let risk: Risk = match whole.ty.as_ref().map(bare_type) {
                // It may be a `static`, which no frame drops.
                _ if matches!(held.kind, HeldKind::Constant(_)) => continue,
                Some(Type::Reference(_) | Type::Ptr(_)) => continue,
                _ if lent
                    .iter()
                    .any(|place| is_place_of(member, jump, held, place)) =>
                {
                    Risk::Lent
                }
                _ if whole
                    .name
                    .as_ref()
                    .is_some_and(|name| context.options.drop_early.contains(name)) =>
                {
                    continue;
                }
                _ if held.exposed || (held.borrowed && takes_pointer) => Risk::Exposed,
                Some(ty) if shapes::is_primitive(ty) => continue,
                // Asking would need its type, which `&[]` or `&None` does not show.
                _ if matches!(&held.kind, HeldKind::Temporary(it) if is_plain_data(it)) => continue,
                _ if !is_pending && held.seems_moved => Risk::DerefGuard,
                _ if !is_pending => continue,
                _ if matches!(held.kind, HeldKind::Deferred) => return Err(deferred(jump.span)),
                _ if matches!(&held.kind, HeldKind::Leftover(part) if part.is_emptied) => {
                    Risk::OwnDestructor
                }
                _ if takes_pointer => Risk::OwnsPointee,
                _ if !held.read && held.name.is_some() && !matches!(held.kind, HeldKind::Part) => {
                    Risk::NeverRead
                }
                _ => Risk::Destructor,
            };
            requirements.push(Requirement {
                jump,
                held: index,
                risk,
            });
        }
    }
    Ok(requirements)
}

/// Whether `value` is made of literals and std's variants, and so drops nothing, whatever its type.
fn is_plain_data(value: &Expr) -> bool {
    let is_plain = |token: TokenTree| match token {
        TokenTree::Ident(name) => ["None", "Some", "Ok", "Err"].iter().any(|it| name == it),
        _ => true,
    };
    shapes::is_built_in_place(value) && shapes::leaves(value).all(is_plain)
}

/// The value that `held` is a leftover of, or else `held` itself.
fn whole_of<'a>(member: &'a Member, held: &'a Held) -> &'a Held {
    match &held.kind {
        HeldKind::Leftover(part) => &member.held[part.of],
        _ => held,
    }
}

/// The variable that carries the type of a held value to its checks.
pub fn witness(caller: usize, held: usize) -> Ident {
    hygienic(format!("held_{caller}_{held}"))
}

impl Requirement<'_> {
    /// The check, for after the body. It passes if `route` shows that the call is a namesake's.
    pub fn check(
        &self,
        context: Context<'_>,
        caller: usize,
        route: Option<TokenStream>,
    ) -> TokenStream {
        let member: &Member = &context.analysis.members[caller];
        let held: &Held = &member.held[self.held];
        let question: TokenStream = match self.risk {
            Risk::Destructor => std::iter::repeat_n(quote!(.step()), TYPES_LOOKED_AT).collect(),
            Risk::DerefGuard => quote!(.is_no_std_guard()),
            Risk::OwnDestructor => quote!(.has_no_destructor()),
            Risk::NeverRead | Risk::OwnsPointee => quote!(.owns_nothing()),
            Risk::Exposed | Risk::Lent => quote!(.points_elsewhere()),
        };
        let witness: Ident = witness(caller, self.held);
        let verdict: TokenStream = quote!(#witness.look() #question.verdict());
        let verdict: TokenStream =
            route.map_or(verdict.clone(), |route| quote!(#route.requires(#verdict)));
        let support: TokenStream = context.support();
        let check: TokenStream = type_error(
            quote!(#support::Passes),
            &self.message(member, held),
            self.jump.span,
            verdict,
        );
        let cfgs = held.cfgs.iter().chain(&self.jump.cfgs);
        let check: TokenStream = while_held(
            &context.options.runtime,
            self.jump,
            self.held,
            check,
            quote!({}),
        );
        quote!(#(#cfgs)* { #check })
    }

    fn message(&self, member: &Member, held: &Held) -> String {
        let whole: &Held = whole_of(member, held);
        let (what, release): (String, String) = match (&whole.name, &whole.kind) {
            (Some(name), _) if held.name.is_none() => (
                format!("a part of `{name}`"),
                format!(
                    "bind that part and drop it before the call, allow the early drop with `#[tailrec(drop_early({name}))]`"
                ),
            ),
            (Some(name), _) => (
                format!("`{name}`"),
                format!(
                    "write `drop({name})` before the call, allow the early drop with `#[tailrec(drop_early({name}))]`"
                ),
            ),
            (None, HeldKind::Temporary(expr)) => (
                format!("the temporary `{}`", shapes::text(expr)),
                "take what you need from it in a `let` statement of its own".to_owned(),
            ),
            (None, _) => (
                "a part of a parameter".to_owned(),
                "name that part and drop it before the call".to_owned(),
            ),
        };
        let problem: &str = match self.risk {
            Risk::Destructor | Risk::DerefGuard | Risk::OwnDestructor => {
                "is still held at this call, so its destructor is pending work"
            }
            Risk::NeverRead => {
                "is still held at this call and never read, so its destructor is pending work"
            }
            Risk::OwnsPointee => {
                "is still held at this call, and a pointer that the call takes would dangle without it"
            }
            Risk::Exposed => {
                "is still held at this call, and a pointer to it would dangle once the frame ends"
            }
            Risk::Lent => {
                return format!(
                    "{what} is still held at this call, which borrows it, so the frame cannot end here\n\
                     help: pass it by value, or keep the frame with `#[deep]` or `#[cps]`"
                );
            }
        };
        format!("{what} {problem}\nhelp: {release}, or keep the frame with `#[deep]`")
    }
}

fn deferred(call: Span) -> syn::Error {
    let message: &str =
        "the code of a `defer!` is pending work at this call\nhelp: keep the frame with `#[deep]`";
    syn::Error::new(call, message)
}

fn takes_pointer(callee: &Signature) -> bool {
    let types = callee.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(&typed.ty),
        FnArg::Receiver(_) => None,
    });
    types.flat_map(shapes::leaves).any(|token| match token {
        TokenTree::Punct(sign) => sign.as_char() == '*',
        TokenTree::Ident(name) => name == "NonNull" || name == "Weak",
        _ => false,
    })
}

/// What the call visibly borrows whole: `&x`, `&mut x`, `&x[1..]` and `x.name()`.
fn lent_places<'a>(jump: &'a Call, callee: &Signature) -> impl Iterator<Item = &'a Expr> {
    let borrows_receiver: bool = callee
        .receiver()
        .is_some_and(|receiver| Passing::of(receiver) != Passing::Value);
    let (receiver, arguments): (Option<&Expr>, Vec<&Expr>) = match &jump.expr {
        Expr::MethodCall(call) => (
            borrows_receiver.then_some(&*call.receiver),
            call.args.iter().collect(),
        ),
        Expr::Call(call) => (None, call.args.iter().collect()),
        _ => (None, Vec::new()),
    };
    let borrowed = arguments
        .into_iter()
        .filter_map(|argument| match bare(argument) {
            Expr::Reference(reference) => match bare(&reference.expr) {
                Expr::Index(slice) if matches!(bare(&slice.index), Expr::Range(_)) => {
                    Some(&*slice.expr)
                }
                whole => Some(whole),
            },
            _ => None,
        });
    receiver.into_iter().chain(borrowed)
}

fn is_place_of(member: &Member, jump: &Call, held: &Held, place: &Expr) -> bool {
    match (&held.kind, shapes::name_of(place)) {
        // `&[1, 2]` may become a constant, which outlives the frame.
        (HeldKind::Temporary(made), _) => {
            !shapes::is_built_in_place(made) && shapes::text(made) == shapes::text(bare(place))
        }
        (_, name) => name
            .and_then(|name| member.local_at(jump, name))
            .is_some_and(|local| std::ptr::eq(local, held)),
    }
}
