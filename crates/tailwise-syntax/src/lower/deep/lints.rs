//! Lints that a body passes as it stands, and fails once it is in a closure.
//!
//! An `allow` is an error under a `forbid`, so each is given only to the shape that needs it.

use syn::{Attribute, Block, Expr, ImplItem, ItemImpl, Signature, Stmt, parse_quote};

use super::results::result_of;
use crate::analysis::shapes::{argument_of, is_compound_assignment, name_of, root_of};
use crate::visit_mut::{self, VisitMut};

/// Clippy wants `partial_cmp` to be `Some(self.cmp(other))`, and checks that on the `impl`.
pub(super) fn for_impl(block: &ItemImpl) -> Option<Attribute> {
    let is_canonical = |item: &ImplItem| {
        matches!(item, ImplItem::Fn(method)
        if method.sig.ident == "partial_cmp" && matches!(method.block.stmts.as_slice(), [Stmt::Expr(only, None)]
            if argument_of(only, &["Some"]).is_some()))
    };
    (block.items.iter().any(is_canonical))
        .then(|| parse_quote!(#[allow(clippy::non_canonical_partial_ord_impl)]))
}

/// rustc does not see that a captured `self` is read by its destructor.
pub(super) fn for_function(signature: &Signature, body: &mut Block) -> Option<Attribute> {
    let mut assignments: FieldAssignments = FieldAssignments(false);
    if signature.receiver()?.mutability.is_some() && !result_of(body).is_some_and(|it| is_self(it))
    {
        assignments.visit_block_mut(body);
    }
    (assignments.0).then(|| parse_quote!(#[allow(unused_assignments)]))
}

/// Whether this is the `clone` of a `Copy` type, which calls nothing and which clippy wants bare.
pub(super) fn is_copy(signature: &Signature, body: &Block) -> bool {
    signature.ident == "clone"
        && matches!(body.stmts.as_slice(), [Stmt::Expr(Expr::Unary(unary), None)]
            if matches!(unary.op, syn::UnOp::Deref(_)) && is_self(&unary.expr))
}

fn is_self(expression: &Expr) -> bool {
    name_of(expression).is_some_and(|name| name == "self")
}

/// Whether anything is assigned to a field of `self`.
struct FieldAssignments(bool);

impl VisitMut for FieldAssignments {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let place: Option<&Expr> = match &*expression {
            Expr::Assign(assignment) => Some(&assignment.left),
            Expr::Binary(binary) if is_compound_assignment(binary.op) => Some(&binary.left),
            _ => None,
        };
        self.0 |= place.and_then(root_of).is_some_and(|name| name == "self");
        visit_mut::visit_expr_mut(self, expression);
    }
}
