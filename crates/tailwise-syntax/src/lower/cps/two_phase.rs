//! Arguments that read what their call borrows mutably, as in `self.child.add(self.child.size)`.
//!
//! A method call borrows its receiver only once the arguments have read it. The function that routes
//! a receiver to a step cannot wait like that, so there the arguments are evaluated first.

use quote::ToTokens;
use syn::{Expr, Ident, Item, Macro, Signature, UnOp, parse_quote};

use super::argument_drops::Parking;
use crate::analysis::Call;
use crate::analysis::shapes::{self, bare};
use crate::checks::callee::has_own_type;
use crate::emit::hygienic;
use crate::visit_mut::{self, VisitMut};

/// Whether `arguments` use `receiver`, a part of it, or a value that it is a part of.
pub(super) fn overlap(mut receiver: &Expr, arguments: &[&Expr]) -> bool {
    // rustc does not tell the elements of an array apart.
    let mut outer: &Expr = receiver;
    while let Some(base) = base_of(outer) {
        if matches!(bare(outer), Expr::Index(_)) {
            receiver = base;
        }
        outer = base;
    }
    let Some(place) = names_in(receiver) else {
        return false;
    };
    let mut uses: Uses = Uses {
        place,
        is_found: false,
    };
    for &argument in arguments {
        uses.visit_expr_mut(&mut argument.clone());
    }
    uses.is_found
}

/// Whether nothing could tell that the receiver of `call` is evaluated after its arguments.
pub(super) fn can_borrow_late(call: &Call, callee: &Signature) -> bool {
    let arguments: Vec<&Expr> = call.arguments();
    shapes::is_read_by(arguments[0], &arguments[1..])
        && !arguments.iter().any(|argument| has_own_type(argument))
        && Parking::of(call, callee).is_none()
}

/// The method call `call`, with its first `count` arguments evaluated before its receiver.
pub(super) fn with_late_receiver(mut call: syn::ExprMethodCall, count: usize) -> Expr {
    let names: Vec<Ident> = (0..count)
        .map(|index| hygienic(format!("__early_{index}")))
        .collect();
    let values: Vec<Expr> = (call.args.iter_mut().zip(&names))
        .map(|(argument, name)| std::mem::replace(argument, parse_quote!(#name)))
        .collect();
    parse_quote!(match (#(#values,)*) { (#(#names,)*) => #call })
}

fn base_of(place: &Expr) -> Option<&Expr> {
    match bare(place) {
        Expr::Field(field) => Some(&field.base),
        Expr::Index(index) => Some(&index.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Some(&unary.expr),
        _ => None,
    }
}

/// The variable and the fields that `place` names, the variable first.
fn names_in(mut place: &Expr) -> Option<Vec<String>> {
    let mut names: Vec<String> = Vec::new();
    while let Some(base) = base_of(place) {
        match bare(place) {
            Expr::Field(field) => names.push(field.member.to_token_stream().to_string()),
            Expr::Index(_) => return None,
            _ => {}
        }
        place = base;
    }
    names.push(shapes::name_of(place)?.to_string());
    names.reverse();
    Some(names)
}

struct Uses {
    place: Vec<String>,
    is_found: bool,
}

impl VisitMut for Uses {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match names_in(expr) {
            Some(used) => self.is_found |= used.iter().zip(&self.place).all(|(a, b)| a == b),
            None => visit_mut::visit_expr_mut(self, expr),
        }
    }

    /// A format string may capture the variable too.
    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        let variable: &str = &self.place[0];
        self.is_found |= shapes::mentions(&invocation.tokens, variable)
            || (invocation.tokens.to_string()).contains(&format!("{{{variable}"));
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
