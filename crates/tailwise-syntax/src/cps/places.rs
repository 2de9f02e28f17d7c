//! Where an expression makes temporaries.

use proc_macro2::TokenTree;
use syn::{BinOp, Expr, Item, UnOp};

use crate::analysis::shapes::{bare, leaves};
use crate::visit_mut::{self, VisitMut};

/// Methods of std that give a view of their receiver: a reference, or an `Option` of references.
const VIEWS: [&str; 14] = [
    "as_bytes",
    "as_deref",
    "as_deref_mut",
    "as_mut",
    "as_mut_slice",
    "as_ref",
    "as_slice",
    "as_str",
    "split_first",
    "split_first_mut",
    "split_last",
    "split_last_mut",
    "strip_prefix",
    "strip_suffix",
];

/// Others whose result has no destructor.
const BORROWING: &[&str] = &[
    "bytes",
    "chars",
    "first",
    "first_mut",
    "get",
    "get_mut",
    "iter",
    "iter_mut",
    "keys",
    "last",
    "last_mut",
    "len",
    "lines",
    "split",
    "split_whitespace",
    "trim",
    "trim_end",
    "trim_start",
    "values",
];

/// Adaptors that add no destructor to an iterator.
const ADAPTORS: &[&str] = &[
    "cloned",
    "copied",
    "enumerate",
    "filter",
    "filter_map",
    "map",
    "rev",
    "skip",
    "skip_while",
    "take",
    "take_while",
];

pub(super) fn is_view(method: &syn::Ident) -> bool {
    VIEWS.iter().any(|name| method == name)
}

/// `inner` in `inner?`, `inner.unwrap()` or `inner.expect(…)`.
pub(super) fn unwrapped(expr: &Expr) -> Option<&Expr> {
    match bare(expr) {
        Expr::Try(attempt) => Some(&attempt.expr),
        Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
            Some(&call.receiver)
        }
        _ => None,
    }
}

/// Whether this value, by its looks, has no destructor.
pub(super) fn looks_inert(mut value: &Expr) -> bool {
    while let Expr::MethodCall(call) = bare(value)
        && ADAPTORS.iter().any(|name| call.method == name)
    {
        value = &call.receiver;
    }
    while let Some(inner) = unwrapped(value) {
        value = inner;
    }
    match bare(value) {
        Expr::MethodCall(call) => {
            is_view(&call.method) || BORROWING.iter().any(|name| call.method == name)
        }
        Expr::Binary(_) | Expr::Unary(_) | Expr::Cast(_) | Expr::Range(_) => true,
        _ => false,
    }
}

/// Calls `found` on each value in `expr` that is used as a place, and so becomes a temporary, and on
/// each macro, which may make some. Inner ones come first.
pub(super) fn for_each_temporary(expr: &mut Expr, found: impl FnMut(&mut Expr)) {
    Temporaries(found).visit_expr_mut(expr);
}

/// The parts of `expr` that it uses as places.
fn place_operands(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::MethodCall(call) => vec![&mut call.receiver],
        Expr::Call(call) => vec![&mut call.func],
        Expr::Field(field) => vec![&mut field.base],
        Expr::Index(index) => vec![&mut index.expr],
        Expr::Reference(reference) => vec![&mut reference.expr],
        Expr::RawAddr(address) => vec![&mut address.expr],
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => vec![&mut unary.expr],
        Expr::Match(choice) => vec![&mut choice.expr],
        Expr::Let(test) => vec![&mut test.expr],
        Expr::Struct(literal) => literal.rest.iter_mut().map(|rest| &mut **rest).collect(),
        Expr::Binary(binary) => match binary.op {
            BinOp::Eq(_)
            | BinOp::Ne(_)
            | BinOp::Lt(_)
            | BinOp::Le(_)
            | BinOp::Gt(_)
            | BinOp::Ge(_) => {
                vec![&mut binary.left, &mut binary.right]
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Whether `expr` names memory that is there already, or is a reference or made of literals.
pub(super) fn owns_nothing(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        Expr::Array(array) => !leaves(array).any(|token| matches!(token, TokenTree::Ident(_))),
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Lit(_) | Expr::Reference(_) => true,
        _ => false,
    }
}

struct Temporaries<F>(F);

impl<F: FnMut(&mut Expr)> VisitMut for Temporaries<F> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) => {}
            Expr::Macro(_) => self.0(expr),
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                place_operands(expr)
                    .into_iter()
                    .filter(|part| !owns_nothing(part))
                    .for_each(&mut self.0);
            }
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
