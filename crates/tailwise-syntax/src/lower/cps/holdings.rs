//! What a frame holds at a tail call, erring on the side of too much.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Expr, Item, Local, Macro, Type};

use crate::analysis::macros::{self, Kind};
use crate::analysis::shapes::{self, bare, bare_type, leaves, mentions};
use crate::analysis::temporaries::{for_each_temporary, owns_nothing};
use crate::analysis::{Call, Held, HeldKind, Member};
use crate::visit_mut::{self, VisitMut};

/// The indices of the held values whose types decide whether a destructor is pending at `call`.
/// `None` if one of those types cannot be asked for.
pub(super) fn to_witness(member: &Member, call: &Call) -> Option<Vec<usize>> {
    let is_in_for_loop: bool = call.within.repeated && mentions(&member.function.block, "for");
    if is_in_for_loop || has_unlisted_temporary(member, &call.expr) {
        return None;
    }
    let is_passed_on = |index: usize| {
        let mut names = call.arguments().into_iter().filter_map(shapes::name_of);
        !call.held.contains(&index)
            && names.any(|name| {
                member
                    .local_at(call, name)
                    .is_some_and(|held| std::ptr::eq(held, &member.held[index]))
            })
    };
    let mut indices: Vec<usize> = Vec::new();
    for &index in &call.scope {
        let held: &Held = &member.held[index];
        // What a pattern leaves is a part of another value in scope.
        if !matches!(held.kind, HeldKind::Leftover(_))
            && !is_passed_on(index)
            && needs_witness(held)?
        {
            indices.push(index);
        }
    }
    Some(indices)
}

/// Whether the type of `held` has to be asked for; `None` if it cannot be.
fn needs_witness(held: &Held) -> Option<bool> {
    if held
        .ty
        .as_ref()
        .is_some_and(|ty| shapes::is_primitive(ty) || matches!(bare_type(ty), Type::Reference(_)))
    {
        return Some(false);
    }
    let can_be_wrapped: bool = match &held.kind {
        // A closure may be written twice, and a wrapper would end what a literal extends or promotes.
        HeldKind::Temporary(value) => {
            let is_variable = |token: TokenTree| matches!(token, TokenTree::Ident(name) if !shapes::is_capitalized(&name));
            leaves(value).any(is_variable)
                && !leaves(value).any(|token| token.to_string() == "|")
                && match bare(value) {
                    Expr::Tuple(tuple) => tuple.elems.iter().all(|part| match bare(part) {
                        Expr::Reference(reference) => owns_nothing(&reference.expr),
                        part => {
                            owns_nothing(part)
                                || matches!(part, Expr::MethodCall(_) | Expr::Binary(_))
                        }
                    }),
                    Expr::Call(call) => {
                        !shapes::path_of(&call.func).is_some_and(shapes::is_constructor)
                    }
                    Expr::Struct(_) | Expr::Array(_) => false,
                    _ => true,
                }
        }
        // Away from its use, nothing would infer the type in `Trait::NAME` or `Generic::NAME`.
        HeldKind::Constant(path) => (path.path.segments.iter().rev().skip(1))
            .all(|parent| parent.ident == "Self" || !shapes::is_capitalized(&parent.ident)),
        _ => true,
    };
    (can_be_wrapped && held.cfgs.is_empty()).then_some(true)
}

/// Whether `expr`, used as a place, makes a temporary that the analysis may not list, or whose parts
/// it cannot witness.
fn has_unlisted_temporary(member: &Member, expr: &Expr) -> bool {
    let is_literal = |operand: &Expr| matches!(bare(operand), Expr::Lit(_));
    let mut is_found: bool = false;
    let mut reference: Expr = syn::parse_quote!(&(#expr));
    for_each_temporary(&mut reference, |value| {
        is_found |= match bare(value) {
            Expr::Binary(binary) if is_literal(&binary.left) || is_literal(&binary.right) => {
                !is_scalar(member, value)
            }
            Expr::Array(_)
            | Expr::Binary(_)
            | Expr::Call(_)
            | Expr::Cast(_)
            | Expr::MethodCall(_)
            | Expr::Struct(_)
            | Expr::Try(_)
            | Expr::Tuple(_)
            | Expr::Unary(_) => false,
            _ => true,
        };
    });
    is_found
}

/// Whether the syntax shows that `expr` is a number or a `bool`.
fn is_scalar(member: &Member, expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Binary(binary) => {
            shapes::is_comparison(binary.op)
                || (is_scalar(member, &binary.left) && is_scalar(member, &binary.right))
        }
        Expr::Lit(_) | Expr::Cast(_) => true,
        Expr::MethodCall(call) => call.method == "len",
        other => shapes::name_of(other).is_some_and(|name| {
            let mut bindings = member
                .held
                .iter()
                .filter(|held| held.name.as_ref() == Some(name))
                .peekable();
            bindings.peek().is_some()
                && bindings.all(|held| held.ty.as_ref().is_some_and(shapes::is_primitive))
        }),
    }
}

/// Whether a frame of this function may hold, or be pointed at by, more than the analysis lists.
pub(super) fn may_hold_more(member: &Member) -> bool {
    let mut finder: Unlisted<'_> = Unlisted {
        member,
        is_in_operand: false,
        is_found: false,
    };
    finder.visit_block_mut(&mut member.function.block.clone());
    finder.is_found
        || member.held.iter().any(|held| held.exposed)
        || mentions(&member.function, "unsafe")
}

struct Unlisted<'a> {
    member: &'a Member,
    /// Earlier operands of the same expression are pending here.
    is_in_operand: bool,
    is_found: bool,
}

impl VisitMut for Unlisted<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let outer: bool = self.is_in_operand;
        match expr {
            Expr::Return(syn::ExprReturn { expr: value, .. })
            | Expr::Break(syn::ExprBreak { expr: value, .. }) => {
                self.is_found |=
                    outer && value.as_deref().is_some_and(|value| !owns_nothing(value));
            }
            Expr::Match(syn::ExprMatch { expr, .. }) | Expr::Let(syn::ExprLet { expr, .. }) => {
                self.is_found |= has_unlisted_temporary(self.member, expr);
            }
            // The operands of `&&` and `||` leave nothing pending.
            Expr::Binary(binary) if shapes::is_lazy(binary.op) => {}
            Expr::Block(_)
            | Expr::If(_)
            | Expr::Loop(_)
            | Expr::While(_)
            | Expr::ForLoop(_)
            | Expr::Paren(_)
            | Expr::Group(_) => {}
            Expr::Closure(_) | Expr::Async(_) => return,
            _ => self.is_in_operand = true,
        }
        visit_mut::visit_expr_mut(self, expr);
        self.is_in_operand = outer;
    }

    /// A `let` keeps what it borrows. The analysis lists that, unless the borrow is in a branch.
    fn visit_local_mut(&mut self, local: &mut Local) {
        if let Some(init) = &local.init
            && (mentions(&local.pat, "ref")
                || leaves(&init.expr).any(|token| token.to_string() == "&"))
        {
            self.is_found |= has_unlisted_temporary(self.member, &init.expr);
        }
        visit_mut::visit_local_mut(self, local);
    }

    /// An unknown macro may declare a guard, and `format_args!` extends temporaries.
    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        self.is_found |= macros::kind(invocation) == Kind::Unknown
            || macros::name(invocation) == "format_args"
            || mentions(invocation.to_token_stream(), "return");
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
