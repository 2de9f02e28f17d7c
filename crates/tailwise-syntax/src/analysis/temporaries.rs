//! Where an expression makes temporaries.

use proc_macro2::TokenTree;
use syn::{Expr, Item, Type, UnOp};

use super::macros;
use super::shapes::{
    bare, bare_type, is_capitalized, is_comparison, is_compound_assignment, is_constructor,
    is_lazy, is_primitive, leaves,
};
use crate::visit_mut::{self, VisitMut};

/// Calls `found` on each value in `expr` that is used as a place, and so becomes a temporary, and on
/// each macro, which may make some. Inner ones come first.
pub(crate) fn for_each_temporary(expr: &mut Expr, mut found: impl FnMut(&mut Expr)) {
    let mut unless_owning_nothing = |place: &mut Expr| {
        if !owns_nothing(place) {
            found(place);
        }
    };
    Places(&mut unless_owning_nothing).visit_expr_mut(expr);
}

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

/// Whether `expr` is sure to compute a new value, which may have a destructor.
pub(super) fn makes_a_value(expr: &Expr) -> bool {
    let is_literal = |operand: &Expr| matches!(bare(operand), Expr::Lit(_));
    match bare(expr) {
        Expr::Binary(binary) => {
            !(is_lazy(binary.op)
                || is_comparison(binary.op)
                || is_compound_assignment(binary.op)
                || (is_literal(&binary.left) && is_literal(&binary.right)))
        }
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && !is_literal(&unary.expr),
        Expr::Cast(cast) => matches!(bare_type(&cast.ty), Type::Path(_)) && !is_primitive(&cast.ty),
        Expr::Macro(invocation) => {
            matches!(macros::name(&invocation.mac).as_str(), "vec" | "format")
        }
        // A unit struct or variant. A name in capitals may be a `static`, which is a place.
        Expr::Path(path) => path.path.segments.last().is_some_and(|segment| {
            is_capitalized(&segment.ident) && segment.ident.to_string().contains(char::is_lowercase)
        }),
        Expr::Array(_)
        | Expr::Await(_)
        | Expr::Block(_)
        | Expr::Call(_)
        | Expr::If(_)
        | Expr::Loop(_)
        | Expr::Match(_)
        | Expr::MethodCall(_)
        | Expr::Struct(_)
        | Expr::Try(_)
        | Expr::Tuple(_)
        | Expr::Unsafe(_) => true,
        _ => false,
    }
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
