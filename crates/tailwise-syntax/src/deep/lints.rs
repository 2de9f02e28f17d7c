//! Lints that a body passes as it stands, and fails once it is in a closure.
//!
//! An `allow` is an error under a `forbid`, so each is given only to the shape that needs it.

use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, Signature, Stmt, parse_quote};

use super::output::result_of;

pub(super) fn allowance(signature: &Signature, body: &mut Block) -> Option<Attribute> {
    // Clippy wants `Some(self.cmp(other))` and nothing around it.
    if signature.ident == "partial_cmp"
        && matches!(body.stmts.as_slice(), [Stmt::Expr(Expr::Call(call), None)]
            if call.func.to_token_stream().to_string() == "Some")
    {
        return Some(parse_quote!(#[allow(clippy::non_canonical_partial_ord_impl)]));
    }
    // rustc does not see that a captured `self` is read by its destructor.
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
    matches!(expression, Expr::Path(named) if named.path.is_ident("self"))
}

/// Whether anything is assigned to a field of `self`.
struct FieldAssignments(bool);

impl VisitMut for FieldAssignments {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let mut place: Option<&Expr> = match &*expression {
            Expr::Assign(assignment) => Some(&assignment.left),
            Expr::Binary(binary) if is_compound_assignment(binary.op) => Some(&binary.left),
            _ => None,
        };
        while let Some(Expr::Field(field)) = place {
            place = Some(&field.base);
        }
        self.0 |= place.is_some_and(is_self);
        visit_mut::visit_expr_mut(self, expression);
    }
}

fn is_compound_assignment(operator: syn::BinOp) -> bool {
    let text: String = operator.to_token_stream().to_string();
    text.ends_with('=') && !["==", "!=", "<=", ">="].contains(&text.as_str())
}
