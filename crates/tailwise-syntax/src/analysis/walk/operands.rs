//! Expressions that are no control flow: what they move, borrow and leave as temporaries.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Expr, ExprStruct, UnOp};

use super::{Usage, Walker};
use crate::analysis::live_values::Moved;
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Access, Held, HeldKind, MovedIf, Pending, TemporaryScope, Use};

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
                let check: Option<TokenStream> = self.invocation(&mut invocation.mac);
                if let Some(held) = self.hold_hidden(&invocation.mac) {
                    self.rewriter.temporary(held, expr);
                }
                if let Some(check) = check {
                    *expr = syn::parse_quote!(({ #check }, #expr).1);
                }
            }
            _ => {
                let boxed: Option<usize> =
                    self.dereferenced(expr).filter(|_| usage == Usage::Value);
                self.parts(expr, pending);
                boxed
                    .into_iter()
                    .for_each(|held| self.scope.set_moved(held, Moved::If(MovedIf::Boxed)));
            }
        }
        None
    }

    /// Holds the value of `expr`, which was `original` before the rewriter saw its parts, and is made
    /// from the uses since `first_use`.
    pub(super) fn temporary(
        &mut self,
        kind: fn(Box<Expr>) -> HeldKind,
        original: Expr,
        first_use: usize,
        expr: &mut Expr,
    ) -> usize {
        let span: Span = original.span();
        let held: usize = self.hold(kind(Box::new(original)), None, span);
        self.scope.held[held].made_from = self.uses.split_off(first_use);
        self.uses.push(Use {
            held: Some(held),
            access: Access::Value,
        });
        self.rewriter.temporary(held, expr);
        held
    }

    /// Visits operands that are taken by value, and returns what goes into each. The frame holds the
    /// earlier ones while a later one may leave the function.
    pub(super) fn operands(
        &mut self,
        operands: Vec<&mut Expr>,
        pending: &Pending,
    ) -> Vec<Vec<Use>> {
        let may_exit = |operand: &&mut Expr| {
            self.has_exits
                && ["return", "break"]
                    .iter()
                    .any(|word| shapes::mentions(&**operand, word))
        };
        let waiting: usize =
            (operands.iter().skip(1).rposition(may_exit)).map_or(0, |index| index + 1);
        let mut held: Vec<usize> = Vec::new();
        let visit = |(index, operand): (usize, &mut Expr)| {
            self.uses_of(|walker| match index < waiting {
                true => held.extend(walker.place(operand, pending.clone())),
                false => walker.value(operand, pending.clone()),
            })
        };
        let uses: Vec<Vec<Use>> = operands.into_iter().enumerate().map(visit).collect();
        held.into_iter()
            .for_each(|index| self.scope.set_moved(index, Moved::Yes));
        uses
    }

    /// Whether `expr` only applies operators to literals and to variables of a written primitive type.
    pub(super) fn is_arithmetic(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Binary(binary) => {
                self.is_arithmetic(&binary.left) && self.is_arithmetic(&binary.right)
            }
            Expr::Tuple(tuple) => tuple.elems.iter().all(|part| self.is_arithmetic(part)),
            Expr::Lit(_) => true,
            other => (shapes::name_of(other).and_then(|name| self.scope.find(name))).is_some_and(
                |held| {
                    self.scope.held[held]
                        .ty
                        .as_ref()
                        .is_some_and(shapes::is_primitive)
                },
            ),
        }
    }

    /// The variable `name`, if `expr` is `*name`.
    pub(super) fn dereferenced(&self, expr: &Expr) -> Option<usize> {
        match bare(expr) {
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.scope.find(shapes::name_of(&unary.expr)?)
            }
            _ => None,
        }
    }

    /// Visits operands that all go into one value.
    fn combine<'e>(&mut self, operands: impl IntoIterator<Item = &'e mut Expr>, pending: Pending) {
        let uses: Vec<Use> = self
            .operands(operands.into_iter().collect(), &pending)
            .concat();
        self.uses.extend(uses);
    }

    fn parts(&mut self, expr: &mut Expr, pending: Pending) {
        let operator = |text: &str| Pending::Operator(text.to_owned());
        let built = |text: &str| Pending::Constructor(text.to_owned());
        match expr {
            Expr::Binary(binary) => {
                let pending: Pending = operator(&binary.op.to_token_stream().to_string());
                if shapes::is_comparison(binary.op) {
                    self.uses_of(|walker| {
                        walker.place(&mut binary.left, pending.clone());
                        walker.place(&mut binary.right, pending);
                    });
                } else if shapes::is_compound_assignment(binary.op) {
                    let uses: Vec<Use> = self.uses_of(|walker| {
                        walker.place(&mut binary.left, pending.clone());
                        walker.value(&mut binary.right, pending);
                    });
                    self.pass_together(&uses);
                } else {
                    self.combine([&mut *binary.left, &mut binary.right], pending);
                }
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
                let flow: super::Flow = super::Flow::Then(operator("="));
                let uses: Vec<Use> =
                    self.uses_of(|walker| _ = walker.expr(&mut assign.right, usage, flow));
                self.assignee(&mut assign.left, &uses);
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                _ = self.place(&mut unary.expr, operator("*"))
            }
            Expr::Unary(unary) => self.value(
                &mut unary.expr,
                operator(&unary.op.to_token_stream().to_string()),
            ),
            Expr::Cast(cast) => {
                let first_use: usize = self.uses.len();
                self.value(&mut cast.expr, operator("as"));
                if matches!(shapes::bare_type(&cast.ty), syn::Type::Ptr(_)) {
                    self.expose(first_use);
                }
            }
            Expr::Reference(reference) => {
                self.borrow(&mut reference.expr, Access::Whole, operator("&"));
            }
            Expr::RawAddr(address) => {
                let first_use: usize = self.uses.len();
                self.borrow(&mut address.expr, Access::Whole, operator("&raw"));
                self.expose(first_use);
            }
            Expr::Field(field) => {
                self.place(
                    &mut field.base,
                    operator(&format!(".{}", field.member.to_token_stream())),
                );
            }
            Expr::Index(index) => {
                self.place(&mut index.expr, operator("[]"));
                self.uses_of(|walker| walker.value(&mut index.index, operator("[]")));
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
                let bounds = range.start.iter_mut().chain(&mut range.end);
                self.combine(bounds.map(|bound| &mut **bound), operator(".."));
            }
            Expr::Tuple(tuple) => self.combine(&mut tuple.elems, built("a tuple")),
            Expr::Array(array) => self.combine(&mut array.elems, built("an array")),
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
        if literal.fields.iter().all(|field| field.attrs.is_empty()) {
            self.combine(
                literal.fields.iter_mut().map(|field| &mut field.expr),
                pending.clone(),
            );
        } else {
            for field in &mut literal.fields {
                self.under(&field.attrs, |walker| {
                    walker.value(&mut field.expr, pending.clone())
                });
            }
        }
        if let Some(rest) = &mut literal.rest {
            self.place(rest, pending);
        }
    }

    /// Visits the left of an assignment whose right is made from `uses`.
    fn assignee(&mut self, target: &mut Expr, uses: &[Use]) {
        let parts: Vec<&mut Expr> = match target {
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. })
            | Expr::Call(syn::ExprCall { args: elems, .. }) => elems.iter_mut().collect(),
            Expr::Struct(literal) => literal.fields.iter_mut().map(|it| &mut it.expr).collect(),
            _ => {
                let root: Option<usize> =
                    shapes::root_of(target).and_then(|name| self.scope.find(name));
                let is_whole: bool = shapes::name_of(target).is_some();
                if !is_whole || root.is_none() {
                    self.uses_of(|walker| {
                        _ = walker.place(target, Pending::Operator("=".to_owned()))
                    });
                }
                if let Some(index) = root {
                    self.scope.set_moved(index, Moved::No);
                    let held: &mut Held = &mut self.scope.held[index];
                    if is_whole {
                        &mut held.made_from
                    } else {
                        &mut held.passed_with
                    }
                    .extend_from_slice(uses);
                }
                return;
            }
        };
        parts.into_iter().for_each(|part| self.assignee(part, uses));
    }
}
