//! Finds the leading base cases that call nothing, so that the guard can let them through unchecked.
//!
//! In recursion on numbers, such as `if n < 2 { n } else { … }`, half of all calls are of this kind,
//! and the check would cost as much as they do.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Block, Expr, FnArg, Ident, Pat, ReceiverKind, Signature, Stmt, Type};

use crate::analysis::shapes::{is_primitive, variable_of};

/// A condition on the primitive parameters under which `body` returns without any call.
pub(super) fn condition(signature: &Signature, body: &Block) -> Option<TokenStream> {
    let mut numbers: Numbers<'_> = Numbers(Vec::new());
    for input in &signature.inputs {
        // Any other parameter may have a destructor, which is a call.
        match input {
            FnArg::Receiver(receiver) if matches!(receiver.kind, ReceiverKind::Reference(..)) => {}
            FnArg::Typed(typed) if matches!(*typed.ty, Type::Reference(_)) => {}
            FnArg::Typed(typed) if is_primitive(&typed.ty) && typed.attrs.is_empty() => {
                numbers.0.extend(variable_of(&typed.pat));
            }
            _ => return None,
        }
    }
    // An item anywhere in the body could give `Some` or `None` another meaning.
    if body
        .stmts
        .iter()
        .any(|statement| matches!(statement, Stmt::Item(_)))
    {
        return None;
    }
    let mut cases: Vec<TokenStream> = Vec::new();
    for (index, statement) in body.stmts.iter().enumerate() {
        let Stmt::Expr(expression, _) = statement else {
            break;
        };
        if !numbers.collect(expression, index + 1 == body.stmts.len(), &mut cases) {
            break;
        }
    }
    (!cases.is_empty()).then(|| quote!(#((#cases))||*))
}

/// The parameters of primitive type.
struct Numbers<'a>(Vec<&'a Ident>);

impl Numbers<'_> {
    /// Adds the leading cases of an `if` or a `match`. Returns whether it does nothing else.
    fn collect(&self, expression: &Expr, is_last: bool, cases: &mut Vec<TokenStream>) -> bool {
        match expression {
            Expr::If(choice)
                if choice.attrs.is_empty()
                    && self.is_simple(&choice.cond)
                    && self.block_ends(&choice.then_branch, is_last) =>
            {
                let condition: &Expr = &choice.cond;
                cases.push(quote!(#condition));
                (choice.else_branch.as_ref())
                    .is_none_or(|(_, rest)| self.collect(rest, is_last, cases))
            }
            Expr::Match(choice) if choice.attrs.is_empty() && self.is_number(&choice.expr) => {
                let number: &Expr = &choice.expr;
                let leading = (choice.arms.iter()).take_while(|arm| {
                    arm.attrs.is_empty() && is_literal(&arm.pat) && self.ends(&arm.body, is_last)
                });
                cases.extend(
                    leading.map(|syn::Arm { pat, .. }| quote!(::core::matches!(#number, #pat))),
                );
                false
            }
            _ => false,
        }
    }

    /// Whether `expression` ends the function with no call.
    fn ends(&self, expression: &Expr, is_last: bool) -> bool {
        match expression {
            Expr::Return(exit) => (exit.expr.as_ref()).is_none_or(|value| self.ends(value, true)),
            Expr::Block(inner) => self.block_ends(&inner.block, is_last),
            Expr::Call(call) if is_named(&call.func, "Ok") || is_named(&call.func, "Some") => {
                call.args.iter().all(|value| self.ends(value, is_last))
            }
            Expr::Tuple(tuple) => is_last && tuple.elems.iter().all(|value| self.is_simple(value)),
            _ => is_last && (is_named(expression, "None") || self.is_simple(expression)),
        }
    }

    fn block_ends(&self, block: &Block, is_last: bool) -> bool {
        matches!(block.stmts.as_slice(), [Stmt::Expr(only, _)] if self.ends(only, is_last))
    }

    /// Whether it is made of literals, the parameters, and operators that assign nothing.
    fn is_simple(&self, expression: &Expr) -> bool {
        use syn::BinOp::{Add, And, BitAnd, Eq, Ge, Gt, Le, Lt, Mul, Ne, Or, Sub};
        match expression {
            Expr::Lit(_) => true,
            Expr::Paren(inner) => self.is_simple(&inner.expr),
            Expr::Unary(unary) => self.is_simple(&unary.expr),
            Expr::Binary(binary) => {
                matches!(
                    binary.op,
                    Add(_)
                        | Sub(_)
                        | Mul(_)
                        | BitAnd(_)
                        | And(_)
                        | Or(_)
                        | Eq(_)
                        | Ne(_)
                        | Lt(_)
                        | Le(_)
                        | Gt(_)
                        | Ge(_)
                ) && self.is_simple(&binary.left)
                    && self.is_simple(&binary.right)
            }
            _ => self.is_number(expression),
        }
    }

    fn is_number(&self, expression: &Expr) -> bool {
        matches!(expression, Expr::Path(named) if self.0.iter().any(|name| named.path.is_ident(*name)))
    }
}

fn is_named(expression: &Expr, name: &str) -> bool {
    matches!(expression, Expr::Path(named) if named.path.is_ident(name))
}

fn is_literal(pattern: &Pat) -> bool {
    match pattern {
        Pat::Lit(_) => true,
        Pat::Or(choices) => choices.cases.iter().all(is_literal),
        Pat::Range(range) => {
            (range.start.iter().chain(&range.end)).all(|end| matches!(**end, Expr::Lit(_)))
        }
        _ => false,
    }
}
