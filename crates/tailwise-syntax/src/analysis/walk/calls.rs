//! Calls and paths: which of them can mean a member.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Ident};

use super::{Usage, Walker};
use crate::analysis::live_values::{Moved, Snapshot};
use crate::analysis::names::Resolution;
use crate::analysis::shapes::{self, bare};
use crate::analysis::temporaries::may_be_static;
use crate::analysis::{
    Access, Call, CallForm, HeldKind, MovedIf, Passing, Pending, Position, TemporaryScope, Use,
};

/// Whether `call` is to a function or a method of std that makes a pointer, which keeps nothing alive.
fn exposes(call: &Expr) -> bool {
    let name: Option<&Ident> = match call {
        Expr::MethodCall(call) => Some(&call.method),
        Expr::Call(call) => match shapes::path_of(&call.func) {
            Some(path) if shapes::mentions(path, "NonNull") => return true,
            path => path.and_then(|path| Some(&path.segments.last()?.ident)),
        },
        _ => None,
    };
    let names: [&str; 6] = [
        "as_ptr",
        "as_mut_ptr",
        "as_ptr_range",
        "as_mut_ptr_range",
        "from_ref",
        "from_mut",
    ];
    name.is_some_and(|name| names.iter().any(|it| name == it))
}

impl Walker<'_> {
    /// Visits a path that is not being called.
    pub(super) fn path(&mut self, expr: &mut Expr, usage: Usage) -> Option<usize> {
        if let Some(held) = shapes::name_of(expr).and_then(|name| self.scope.read(name)) {
            if usage == Usage::Value {
                self.scope.set_moved(held, Moved::Yes);
                self.note_capture(Some(held), true);
            }
            self.uses.push(Use {
                held: Some(held),
                access: Access::Value,
            });
            return Some(held);
        }
        let is_held: bool = usage == Usage::Place && may_be_static(expr);
        let Expr::Path(path) = expr else { return None };
        let found: Option<Resolution> = self.resolve(path);
        if found
            .as_ref()
            .is_some_and(|it| it.certain && self.names.is_table(it.callee))
        {
            return None;
        }
        let span: Span = path.path.segments.last()?.ident.span();
        if is_held {
            let held: Option<usize> =
                Some(self.hold(HeldKind::Constant(Box::new(path.clone())), None, span));
            self.uses.push(Use {
                held,
                access: Access::Value,
            });
        }
        let resolution: Resolution = Resolution {
            form: CallForm::Value,
            ..found.filter(|found| !self.names.is_table(found.callee))?
        };
        let call: Call = self.record(
            resolution,
            Position::Pending(Pending::Value),
            TemporaryScope::Outer,
            span,
            expr.clone(),
            Vec::new(),
        );
        self.rewriter.call(&call, expr);
        None
    }

    pub(super) fn call(&mut self, scope: TemporaryScope, expr: &mut Expr, pending: Pending) {
        let is_tail: bool = self.tail_node.is_some_and(|node| std::ptr::eq(node, expr));
        let found: Option<(Resolution, Span)> = self.callee_of(expr);
        let original: Option<Expr> = found.is_some().then(|| expr.clone());
        let (uses, receiver): (Vec<Vec<Use>>, Option<usize>) = match expr {
            Expr::Call(call) => (self.arguments(call), None),
            Expr::MethodCall(call) => self.method_arguments(call),
            _ => return,
        };
        let all_uses: Vec<Use> = uses.concat();
        // What a tail call stores reaches no later call, though it may change a local's type.
        if !is_tail || all_uses.iter().any(|used| used.access == Access::Whole) {
            self.pass_together(&all_uses);
        }
        let first_use: usize = self.uses.len();
        self.uses.extend(all_uses);
        if exposes(expr) {
            self.expose(first_use);
        }
        let Some(((resolution, span), original)) = found.zip(original) else {
            return;
        };
        let position: Position = if is_tail {
            Position::Tail
        } else {
            Position::Pending(pending)
        };
        let passing: Option<Passing> = self
            .names
            .signature(resolution.callee)
            .receiver()
            .map(Passing::of);
        let taken: Option<usize> = receiver.filter(|_| passing == Some(Passing::Value));
        let as_namesake: Option<Snapshot> = (!resolution.certain).then(|| self.scope.snapshot());
        taken
            .into_iter()
            .for_each(|held| self.scope.set_moved(held, Moved::Yes));
        let call: Call = self.record(resolution, position, scope, span, original, uses);
        // The member takes its receiver, but a namesake may only borrow it.
        as_namesake.iter().for_each(|state| self.scope.join(state));
        self.rewriter.call(&call, expr);
    }

    fn callee_of(&self, expr: &Expr) -> Option<(Resolution, Span)> {
        match expr {
            Expr::MethodCall(call) => {
                Some((self.names.method(self.caller, call)?, call.method.span()))
            }
            Expr::Call(call) => {
                let (named, is_indexed): (&Expr, bool) = match bare(&call.func) {
                    Expr::Index(element) => (bare(&element.expr), true),
                    other => (other, false),
                };
                let Expr::Path(path) = named else { return None };
                let mut found: Resolution = self
                    .resolve(path)
                    .filter(|it| self.names.is_table(it.callee) == is_indexed)?;
                if is_indexed {
                    // Nothing else could show that it is the block's own table.
                    found.form = found.certain.then_some(CallForm::Table)?;
                }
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

    fn arguments(&mut self, call: &mut ExprCall) -> Vec<Vec<Use>> {
        let name: String = shapes::text(&call.func);
        let pending: Pending = match bare(&call.func) {
            Expr::Path(path)
                if shapes::is_constructor(&path.path)
                    || shapes::ends_with(&path.path, &["Box", "new"]) =>
            {
                Pending::Constructor(format!("`{name}`"))
            }
            Expr::Path(path) => {
                let callable: Option<usize> =
                    path.path.get_ident().and_then(|name| self.scope.read(name));
                self.note_capture(callable, false);
                self.uses.extend(callable.map(|_| Use {
                    held: callable,
                    access: Access::Value,
                }));
                Pending::Argument(name)
            }
            _ => {
                self.place(&mut call.func, Pending::Operator("()".to_owned()));
                Pending::Operator("()".to_owned())
            }
        };
        self.operands(call.args.iter_mut().collect(), &pending)
    }

    /// Also returns the held value that the receiver is as a whole.
    fn method_arguments(&mut self, call: &mut ExprMethodCall) -> (Vec<Vec<Use>>, Option<usize>) {
        let name: String = call.method.to_string();
        let pending: Pending = Pending::Argument(format!(".{name}()"));
        let (access, mut receiver): (Access, Option<usize>) =
            (Access::Method(call.method.clone()), None);
        let mut uses: Vec<Vec<Use>> = vec![self.uses_of(|walker| {
            receiver = walker.borrow(&mut call.receiver, access, pending.clone())
        })];
        uses.extend(self.operands(call.args.iter_mut().collect(), &pending));
        // Every type has `into`. Any other method may be found through a `Deref`, or only borrow.
        match (receiver, name.as_str()) {
            (Some(held), "into") if call.args.is_empty() => self.scope.set_moved(held, Moved::Yes),
            (Some(held), "into_iter") if call.args.is_empty() => {
                self.scope.set_moved(held, Moved::If(MovedIf::Iterable))
            }
            _ => {}
        }
        (uses, receiver)
    }

    pub(super) fn record(
        &mut self,
        found: Resolution,
        position: Position,
        temporary_scope: TemporaryScope,
        span: Span,
        expr: Expr,
        uses: Vec<Vec<Use>>,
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
            moved_if: self.scope.moved_if(),
            uses,
            ended_since_2024: self.scope.ended_since_2024(),
            cfgs: self.cfgs.clone(),
        };
        self.calls.push(call.clone());
        call
    }
}
