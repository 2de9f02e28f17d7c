//! Calls and paths: which of them can mean a member.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Ident};

use super::{Usage, Walker};
use crate::analysis::resolve::Resolution;
use crate::analysis::shapes::{self, bare};
use crate::analysis::temporaries::{is_constant, makes_a_value};
use crate::analysis::{Call, CallForm, HeldKind, Passing, Pending, Position, TemporaryScope};

/// Functions and methods of std that make a pointer which does not keep its target alive.
const EXPOSING: [&str; 5] = ["as_ptr", "as_mut_ptr", "downgrade", "from_ref", "from_mut"];

impl Walker<'_> {
    /// Visits a path that is not being called.
    pub(super) fn path(&mut self, expr: &mut Expr, usage: Usage) -> Option<usize> {
        if let Some(held) = shapes::name_of(expr).and_then(|name| self.scope.read(name)) {
            if usage == Usage::Value {
                self.scope.set_moved(held, true);
            }
            return Some(held);
        }
        let may_be_static: bool = is_constant(expr) && !makes_a_value(expr);
        let Expr::Path(path) = expr else { return None };
        let span: Span = path.path.segments.last()?.ident.span();
        if usage == Usage::Place && may_be_static {
            self.hold(HeldKind::Constant(Box::new(path.clone())), None, span);
        }
        let resolution: Resolution = Resolution {
            form: CallForm::Value,
            ..self.resolve(path)?
        };
        let call: Call = self.record(
            resolution,
            Position::Pending(Pending::Value),
            TemporaryScope::Outer,
            span,
            expr.clone(),
        );
        self.rewriter.call(&call, expr);
        None
    }

    pub(super) fn call(&mut self, scope: TemporaryScope, expr: &mut Expr, pending: Pending) {
        let is_tail: bool = self.tail_node.is_some_and(|node| std::ptr::eq(node, expr));
        let found: Option<(Resolution, Span)> = self.callee_of(expr);
        let original: Option<Expr> = found.is_some().then(|| expr.clone());
        match expr {
            Expr::Call(call) => self.arguments(call),
            Expr::MethodCall(call) => {
                self.method_arguments(call, found.as_ref().map(|(found, _)| found))
            }
            _ => {}
        }
        if let Some(((resolution, span), original)) = found.zip(original) {
            let position: Position = if is_tail {
                Position::Tail
            } else {
                Position::Pending(pending)
            };
            let call: Call = self.record(resolution, position, scope, span, original);
            self.rewriter.call(&call, expr);
        }
    }

    fn callee_of(&self, expr: &Expr) -> Option<(Resolution, Span)> {
        match expr {
            Expr::MethodCall(call) => {
                Some((self.names.method(self.caller, call)?, call.method.span()))
            }
            Expr::Call(call) => {
                let Expr::Path(path) = bare(&call.func) else {
                    return None;
                };
                let found: Resolution = self.resolve(path)?;
                let fits: bool = self.names.signature(found.callee).inputs.len() == call.args.len();
                fits.then_some((found, path.path.segments.last()?.ident.span()))
            }
            _ => None,
        }
    }

    fn resolve(&self, path: &ExprPath) -> Option<Resolution> {
        let mut found: Resolution = self.names.path(self.caller, path)?;
        if found.form == CallForm::Bare {
            if self.is_shadowed(&path.path.segments[0].ident) {
                return None;
            }
            found.certain = !self.items.contains(&None);
        }
        Some(found)
    }

    pub(super) fn is_shadowed(&self, name: &Ident) -> bool {
        self.scope.find(name).is_some()
            || self
                .items
                .iter()
                .flatten()
                .any(|item| item.unraw() == name.unraw())
    }

    fn arguments(&mut self, call: &mut ExprCall) {
        let name: String = shapes::text(&call.func);
        let pending: Pending = match bare(&call.func) {
            Expr::Path(path)
                if shapes::is_constructor(&path.path)
                    || shapes::ends_with(&path.path, &["Box", "new"]) =>
            {
                Pending::Constructor(format!("`{name}`"))
            }
            Expr::Path(path) => {
                path.path.get_ident().and_then(|name| self.scope.read(name));
                if EXPOSING
                    .iter()
                    .any(|name| shapes::ends_with(&path.path, &[name]))
                    && let Some(Expr::Reference(target)) = call.args.first()
                {
                    self.note_address(&target.expr, true);
                }
                Pending::Argument(name)
            }
            _ => {
                self.place(&mut call.func, Pending::Operator("()".to_owned()));
                Pending::Operator("()".to_owned())
            }
        };
        call.args
            .iter_mut()
            .for_each(|argument| self.value(argument, pending.clone()));
    }

    fn method_arguments(&mut self, call: &mut ExprMethodCall, member: Option<&Resolution>) {
        let name: String = call.method.to_string();
        let consumes: bool =
            match member.and_then(|found| self.names.signature(found.callee).receiver()) {
                Some(receiver) => Passing::of(receiver) == Passing::Value,
                // Others, such as `unwrap`, may be reached through a guard's `Deref` and leave it in place.
                None => name.starts_with("into"),
            };
        if EXPOSING.contains(&name.as_str()) {
            self.note_address(&call.receiver, true);
        }
        let pending: Pending = Pending::Argument(format!(".{name}()"));
        // One that looks consumed stays in scope, since a `Deref` may leave it in place after all.
        if let Some(held) = self
            .place(&mut call.receiver, pending.clone())
            .filter(|_| consumes)
        {
            self.scope.set_moved(held, true);
            self.scope.held[held].seems_moved = name.starts_with("into_");
        }
        call.args
            .iter_mut()
            .for_each(|argument| self.value(argument, pending.clone()));
    }

    pub(super) fn record(
        &mut self,
        found: Resolution,
        position: Position,
        temporary_scope: TemporaryScope,
        span: Span,
        expr: Expr,
    ) -> Call {
        let position: Position = match &self.within.unknown_macro {
            _ if self.within.closure => Position::Pending(Pending::Closure),
            Some(name) => Position::Pending(Pending::Macro(name.clone())),
            None => position,
        };
        let call: Call = Call {
            index: self.calls.len(),
            callee: found.callee,
            form: found.form,
            certain: found.certain,
            other_instance: found.other_instance,
            position,
            temporary_scope,
            within: self.within.clone(),
            span,
            expr,
            scope: self.scope.in_scope(),
            held: self.scope.still_held(),
            ended_since_2024: self.scope.ended_since_2024(),
            cfgs: self.cfgs.clone(),
        };
        self.calls.push(call.clone());
        call
    }
}
