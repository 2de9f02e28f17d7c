//! Arguments that read what their call borrows mutably, as in `self.child.add(self.child.size)`.
//!
//! A method call borrows its receiver only once the arguments have read it. The function that routes
//! a receiver to a step cannot wait like that, so there the arguments are evaluated first.

use syn::{Expr, Ident, Signature, parse_quote};

use super::argument_drops::Parking;
use crate::analysis::{Call, shapes};
use crate::checks::callee::has_own_type;
use crate::emit::hygienic;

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
