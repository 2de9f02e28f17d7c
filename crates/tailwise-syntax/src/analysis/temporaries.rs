//! Where an expression makes temporaries.

use proc_macro2::TokenTree;
use syn::{Block, Expr, Item, PathSegment, Stmt, Type, UnOp};

use super::macros::{self, Arguments};
use super::shapes::{
    bare, bare_type, is_built_in_place, is_comparison, is_compound_assignment, is_constructor,
    is_lazy, is_primitive, leaves, path_of, text,
};
use crate::visit_mut::{self, VisitMut};

/// Whether anything that `expr` makes may outlive it, without being its value. A constant counts.
pub(crate) fn leaves_temporaries(expr: &Expr) -> bool {
    let mut is_found: bool = false;
    let mut note = |place: &mut Expr| is_found |= !owns_nothing(place) || is_constant(place);
    Places(&mut note).visit_expr_mut(&mut expr.clone());
    is_found
}

/// Whether `expr` is a constant, a unit struct or a unit variant. A `static` looks the same.
pub(crate) fn is_constant(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Path(named) if is_constructor(&named.path))
}

/// Whether `expr` is a name in capitals. Unlike a unit struct or variant, that may be a place.
pub(super) fn may_be_static(expr: &Expr) -> bool {
    let Expr::Path(named) = bare(expr) else {
        return false;
    };
    let has_lowercase =
        |segment: &PathSegment| segment.ident.to_string().contains(char::is_lowercase);
    is_constant(expr) && !named.path.segments.last().is_some_and(has_lowercase)
}

/// Whether `expr` may compute a new value that has a destructor. What a closure captures and what a
/// macro hides are accounted for in other ways.
pub(super) fn makes_a_value(expr: &Expr) -> bool {
    match bare(expr) {
        _ if is_plain_data(expr) => false,
        Expr::Binary(binary) => {
            !(is_lazy(binary.op) || is_comparison(binary.op) || is_compound_assignment(binary.op))
        }
        Expr::Cast(cast) => matches!(bare_type(&cast.ty), Type::Path(_)) && !is_primitive(&cast.ty),
        Expr::Macro(invocation) => {
            let names: [&str; 7] = ["dbg", "format", "r#try", "ready", "vec", "write", "writeln"];
            macros::is_std(&invocation.mac)
                && names.contains(&macros::name(&invocation.mac).as_str())
        }
        Expr::Path(_) => is_constant(expr) && !may_be_static(expr),
        Expr::Assign(_)
        | Expr::Async(_)
        | Expr::Break(_)
        | Expr::Closure(_)
        | Expr::Continue(_)
        | Expr::Infer(_)
        | Expr::RawAddr(_)
        | Expr::Return(_) => false,
        other => !owns_nothing(other),
    }
}

/// Whether `expr` is made of literals and std's variants, and so drops nothing, whatever its type.
fn is_plain_data(expr: &Expr) -> bool {
    let is_plain = |token: TokenTree| match token {
        TokenTree::Ident(name) => ["None", "Some", "Ok", "Err"].iter().any(|it| name == it),
        _ => true,
    };
    is_built_in_place(expr) && leaves(expr).all(is_plain)
}

/// The text of each value and macro that `let x = init;` may keep alive to the end of the block.
pub(crate) fn extended_by_let(init: &Expr) -> Vec<String> {
    fn last_of(mut block: Block) -> Option<Expr> {
        match block.stmts.pop()? {
            Stmt::Expr(last, None) => Some(last),
            _ => None,
        }
    }
    let mut extended: Vec<String> = Vec::new();
    // Each part comes with whether it is borrowed.
    let mut parts: Vec<(Expr, bool)> = vec![(init.clone(), false)];
    while let Some((part, is_borrowed)) = parts.pop() {
        if is_borrowed || matches!(&part, Expr::Macro(it) if !macros::is_std(&it.mac)) {
            extended.push(text(bare(&part)));
        }
        let (inner, are_borrowed): (Vec<Expr>, bool) = match part {
            Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Group(syn::ExprGroup { expr: inner, .. }) => (vec![*inner], is_borrowed),
            Expr::Reference(reference) => (vec![*reference.expr], true),
            Expr::Macro(it) if ["pin", "format_args"].contains(&macros::name(&it.mac).as_str()) => {
                let arguments = Arguments::of(&it.mac).exprs.into_iter();
                (arguments.map(|(argument, _)| argument).collect(), true)
            }
            Expr::Field(syn::ExprField { base: inner, .. })
            | Expr::Index(syn::ExprIndex { expr: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, .. })
                if is_borrowed =>
            {
                (vec![*inner], true)
            }
            Expr::Cast(cast) => (vec![*cast.expr], false),
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => (elems.into_iter().collect(), false),
            Expr::Call(call) if path_of(&call.func).is_some_and(is_constructor) => {
                (call.args.into_iter().collect(), false)
            }
            Expr::Struct(literal) => (
                literal.fields.into_iter().map(|it| it.expr).collect(),
                false,
            ),
            Expr::Block(syn::ExprBlock { block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                (Vec::from_iter(last_of(block)), false)
            }
            Expr::If(branch) => {
                let mut ends: Vec<Expr> = Vec::from_iter(last_of(branch.then_branch));
                ends.extend(branch.else_branch.map(|(_, other)| *other));
                (ends, false)
            }
            Expr::Match(choice) => (
                choice.arms.into_iter().map(|arm| *arm.body).collect(),
                false,
            ),
            _ => continue,
        };
        parts.extend(inner.into_iter().map(|part| (part, are_borrowed)));
    }
    extended
}

/// Whether `expr` names memory that is there already, or is a reference or made of literals.
pub(crate) fn owns_nothing(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        Expr::Array(array) => !leaves(array).any(|token| matches!(token, TokenTree::Ident(_))),
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Lit(_) | Expr::Reference(_) => true,
        _ => false,
    }
}

/// Whether `expr` holds a macro that is not one of std's.
pub(crate) fn has_unknown_macro(expr: &Expr) -> bool {
    let mut is_found: bool = false;
    let mut note = |part: &mut Expr| {
        is_found |=
            matches!(part, Expr::Macro(it) if macros::kind(&it.mac) == macros::Kind::Unknown);
    };
    Places(&mut note).visit_expr_mut(&mut expr.clone());
    is_found
}

/// The parts of `expr` that it uses as places.
fn place_operands(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::MethodCall(call) => vec![&mut call.receiver],
        Expr::Call(call) => match bare(&call.func) {
            Expr::Path(_) => Vec::new(),
            _ => vec![&mut call.func],
        },
        Expr::Field(field) => vec![&mut field.base],
        Expr::Index(index) => vec![&mut index.expr],
        Expr::Reference(reference) => vec![&mut reference.expr],
        Expr::RawAddr(address) => vec![&mut address.expr],
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => vec![&mut unary.expr],
        Expr::Match(choice) => vec![&mut choice.expr],
        Expr::Let(test) => vec![&mut test.expr],
        Expr::Struct(literal) => literal.rest.iter_mut().map(|rest| &mut **rest).collect(),
        Expr::Binary(binary) if is_comparison(binary.op) => {
            vec![&mut binary.left, &mut binary.right]
        }
        _ => Vec::new(),
    }
}

struct Places<'a>(&'a mut dyn FnMut(&mut Expr));

impl VisitMut for Places<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) => {}
            Expr::Macro(_) => self.0(expr),
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                place_operands(expr).into_iter().for_each(&mut *self.0);
            }
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
