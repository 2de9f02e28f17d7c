//! Expressions that are no control flow: what they move, borrow and leave as temporaries.

use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprStruct, UnOp};

use super::{Usage, Walker};
use crate::analysis::shapes::{self, bare};
use crate::analysis::{HeldKind, Pending, TemporaryScope};

impl Walker<'_> {
    /// Visits `expr`, whose value `pending` waits for.
    pub(super) fn operand(
        &mut self,
        scope: TemporaryScope,
        expr: &mut Expr,
        usage: Usage,
        pending: Pending,
    ) -> Option<usize> {
        match expr {
            Expr::Path(_) => return self.path(expr, usage),
            Expr::Call(_) | Expr::MethodCall(_) => self.call(scope, expr, pending),
            Expr::Macro(invocation) => {
                if let Some(check) = self.invocation(&mut invocation.mac) {
                    *expr = syn::parse_quote!(({ #check }, #expr).1);
                }
            }
            _ => self.parts(expr, pending),
        }
        None
    }

    /// Holds the value of `expr`, which was `original` before the rewriter saw its parts.
    pub(super) fn temporary(&mut self, original: Expr, expr: &mut Expr) -> usize {
        let span: proc_macro2::Span = original.span();
        let held: usize = self.hold(HeldKind::Temporary(Box::new(original)), None, span);
        self.rewriter.temporary(held, expr);
        held
    }

    fn parts(&mut self, expr: &mut Expr, pending: Pending) {
        let operator = |text: &str| Pending::Operator(text.to_owned());
        let built = |text: &str| Pending::Constructor(text.to_owned());
        match expr {
            Expr::Binary(binary) => {
                let pending: Pending = operator(&binary.op.to_token_stream().to_string());
                let (left, right): (Usage, Usage) = operand_usages(binary.op);
                self.expr(&mut binary.left, left, super::Flow::Then(pending.clone()));
                self.expr(&mut binary.right, right, super::Flow::Then(pending));
            }
            Expr::Assign(assign) => {
                // `_ = x` and `(a, _) = x` may leave `x` where it is.
                let takes_apart: bool = shapes::mentions(&assign.left, "_")
                    || shapes::text(&assign.left).contains("..");
                let usage: Usage = if takes_apart {
                    Usage::Place
                } else {
                    Usage::Value
                };
                self.expr(&mut assign.right, usage, super::Flow::Then(operator("=")));
                self.assignee(&mut assign.left);
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                _ = self.place(&mut unary.expr, operator("*"))
            }
            Expr::Unary(unary) => self.value(
                &mut unary.expr,
                operator(&unary.op.to_token_stream().to_string()),
            ),
            Expr::Cast(cast) => {
                if let (Expr::Reference(reference), syn::Type::Ptr(_)) =
                    (bare(&cast.expr), &*cast.ty)
                {
                    self.note_address(&reference.expr, true);
                }
                self.value(&mut cast.expr, operator("as"));
            }
            Expr::Reference(reference) => {
                self.note_address(&reference.expr, false);
                self.place(&mut reference.expr, operator("&"));
            }
            Expr::RawAddr(address) => {
                self.note_address(&address.expr, true);
                self.place(&mut address.expr, operator("&raw"));
            }
            Expr::Field(field) => {
                self.place(
                    &mut field.base,
                    operator(&format!(".{}", field.member.to_token_stream())),
                );
            }
            Expr::Index(index) => {
                self.place(&mut index.expr, operator("[]"));
                self.value(&mut index.index, operator("[]"));
            }
            Expr::Try(attempt) => self.value(&mut attempt.expr, operator("?")),
            Expr::Await(awaited) => {
                let unless_tail: Pending = if pending == Pending::Future {
                    operator(".await")
                } else {
                    pending
                };
                match self.pinned(&mut awaited.base) {
                    Some(future) => self.value(future, unless_tail),
                    None => self.value(&mut awaited.base, unless_tail),
                }
            }
            Expr::Range(range) => {
                for bound in [&mut range.start, &mut range.end].into_iter().flatten() {
                    self.value(bound, operator(".."));
                }
            }
            Expr::Tuple(tuple) => tuple
                .elems
                .iter_mut()
                .for_each(|part| self.value(part, built("a tuple"))),
            Expr::Array(array) => array
                .elems
                .iter_mut()
                .for_each(|part| self.value(part, built("an array"))),
            Expr::Repeat(array) => self.value(&mut array.expr, built("an array")),
            Expr::Struct(literal) => self.literal(literal),
            _ => {}
        }
    }

    /// `inner` in `Box::pin(inner)`, which is how an `async fn` has to call itself.
    fn pinned<'e>(&self, future: &'e mut Expr) -> Option<&'e mut Expr> {
        shapes::argument_of(future, &["Box", "pin"])?;
        match future {
            Expr::Call(call) => call.args.first_mut(),
            _ => None,
        }
    }

    fn literal(&mut self, literal: &mut ExprStruct) {
        let pending: Pending = Pending::Constructor(format!("`{}`", shapes::text(&literal.path)));
        for field in &mut literal.fields {
            self.under(&field.attrs, |walker| {
                walker.value(&mut field.expr, pending.clone())
            });
        }
        if let Some(rest) = &mut literal.rest {
            self.place(rest, pending);
        }
    }

    fn assignee(&mut self, target: &mut Expr) {
        match target {
            Expr::Tuple(tuple) => tuple.elems.iter_mut().for_each(|part| self.assignee(part)),
            Expr::Array(array) => array.elems.iter_mut().for_each(|part| self.assignee(part)),
            Expr::Call(call) => call.args.iter_mut().for_each(|part| self.assignee(part)),
            Expr::Struct(literal) => literal
                .fields
                .iter_mut()
                .for_each(|field| self.assignee(&mut field.expr)),
            _ => match shapes::name_of(target).and_then(|name| self.scope.find(name)) {
                Some(held) => self.scope.set_moved(held, false),
                None => _ = self.place(target, Pending::Operator("=".to_owned())),
            },
        }
    }

    /// Notes that the address of `place` is taken, for a reference or for a raw pointer.
    pub(super) fn note_address(&mut self, place: &Expr, is_raw: bool) {
        // The target of a pointer is no part of the pointer.
        let is_target: bool = matches!(bare(place), Expr::Unary(_));
        if let Some(held) = shapes::root_of(place).and_then(|name| self.scope.find(name)) {
            self.scope.held[held].borrowed |= !is_target;
            self.scope.held[held].exposed |= is_raw && !is_target;
        }
    }
}

fn operand_usages(operator: BinOp) -> (Usage, Usage) {
    if shapes::is_comparison(operator) {
        (Usage::Place, Usage::Place)
    } else if shapes::is_compound_assignment(operator) {
        (Usage::Place, Usage::Value)
    } else {
        (Usage::Value, Usage::Value)
    }
}
