//! Whether later arguments use what an earlier one borrows, as in `walk(out, out.len())`. A mutable borrow
//! allows that only as an argument itself, where it has two phases.

use quote::ToTokens;
use syn::{Expr, Item, Macro, Type, UnOp};

use super::shapes::{self, bare, bare_type};
use super::{Analysis, Call, parameter_types};
use crate::visit_mut::{self, VisitMut};

impl Analysis {
    /// The positions of the arguments of `call` that may be borrowed in two phases.
    pub(crate) fn two_phase_arguments(&self, call: &Call) -> Vec<usize> {
        let (arguments, types): (Vec<&Expr>, Vec<Type>) =
            (call.arguments(), parameter_types(self.callee(call)));
        let is_two_phase = |&index: &usize| {
            let is_shared: bool =
                matches!(bare_type(&types[index]), Type::Reference(it) if it.mutability.is_none());
            !is_shared
                && !shapes::is_primitive(&types[index])
                && overlap(arguments[index], &arguments[index + 1..])
        };
        (0..arguments.len()).filter(is_two_phase).collect()
    }
}

/// Whether `arguments` use `receiver`, a part of it, or a value that it is a part of.
pub(crate) fn overlap(mut receiver: &Expr, arguments: &[&Expr]) -> bool {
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
