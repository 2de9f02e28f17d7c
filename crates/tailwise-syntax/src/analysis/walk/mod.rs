//! One traversal of a body in the order of evaluation. It records a [`Member`], and lets a
//! [`Rewriter`] edit each part as it is left, so a lowering sees just what the analysis saw.

mod blocks;
mod calls;
mod control;
mod macros;
mod operands;
mod uses;

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{AttrStyle, Attribute, Block, Expr, FnArg, Ident, ItemFn, Lifetime, Pat, Stmt, Type};

use super::live_values::{Moved, Scope, Snapshot};
use super::names::Names;
use super::patterns::{self, whole_binding};
use super::shapes::{self, bare};
use super::temporaries::makes_a_value;
use super::{
    Access, Call, Held, HeldKind, Leftover, Member, MovedIf, Outcome, Pending, Position, Rewriter,
    TemporaryScope, Use, Within,
};
use uses::Matched;

/// What happens to the value of an expression.
#[derive(Clone)]
enum Flow {
    /// The function returns it.
    Returned,
    /// It is dropped, and the function returns `()`.
    Discarded,
    /// It is dropped, and the function returns `Ok(())` or `Some(())`.
    DiscardedBeforeSuccess,
    Then(Pending),
}

/// How an expression is used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    /// A variable is moved.
    Value,
    /// A variable stays where it is, and any other value becomes a temporary.
    Place,
}

struct Walker<'a> {
    names: &'a Names,
    caller: usize,
    rewriter: &'a mut dyn Rewriter,
    returns_unit: bool,
    scope: Scope,
    within: Within,
    cfgs: Vec<Attribute>,
    /// The names that items in the enclosing blocks declare; `None` is a glob import.
    items: Vec<Option<Ident>>,
    /// The enclosing loops and labelled blocks, innermost last.
    breakable: Vec<Breakable>,
    /// The expression that is a tail call if it is a call. It is compared, never read.
    tail_node: Option<*const Expr>,
    /// Whether the body has a `return` or a `break`, which may leave operands waiting.
    has_exits: bool,
    /// What has gone into the values that are being worked out.
    uses: Vec<Use>,
    /// What the innermost closure takes whole, and whether it is a `move` closure.
    captures: (Vec<usize>, bool),
    calls: Vec<Call>,
    outcomes: Vec<Outcome>,
}

struct Breakable {
    label: Option<Lifetime>,
    is_loop: bool,
    flow: Flow,
    /// What goes into the values of its `break`s.
    uses: Vec<Use>,
}

pub(super) fn run(
    names: &Names,
    caller: usize,
    function: ItemFn,
    rewriter: &mut dyn Rewriter,
) -> (Member, Block) {
    let mut walker: Walker<'_> = Walker {
        names,
        caller,
        rewriter,
        returns_unit: shapes::returns_unit(&function.sig),
        scope: Scope::default(),
        within: Within::default(),
        cfgs: Vec::new(),
        items: Vec::new(),
        breakable: Vec::new(),
        tail_node: None,
        has_exits: shapes::mentions_any(&function.block, &["return", "break"]),
        uses: Vec::new(),
        captures: (Vec::new(), false),
        calls: Vec::new(),
        outcomes: Vec::new(),
    };
    let mut on_entry: Vec<Stmt> = Vec::new();
    for (index, input) in function.sig.inputs.iter().enumerate() {
        on_entry.extend(walker.parameter(index, input));
    }
    let mut body: Block = (*function.block).clone();
    walker.block(&mut body, Flow::Returned);
    body.stmts.splice(0..0, on_entry);
    let Walker {
        calls,
        outcomes,
        scope,
        ..
    } = walker;
    (
        Member {
            function,
            calls,
            held: scope.held,
            outcomes,
        },
        body,
    )
}

impl Walker<'_> {
    /// Visits `expr`, and returns the local or temporary that it is, if it is one as a whole.
    fn expr(&mut self, expr: &mut Expr, usage: Usage, flow: Flow) -> Option<usize> {
        self.expr_in(TemporaryScope::Outer, expr, usage, flow)
    }

    fn expr_in(
        &mut self,
        scope: TemporaryScope,
        expr: &mut Expr,
        usage: Usage,
        flow: Flow,
    ) -> Option<usize> {
        // Set aside, so that they apply to whatever the rewriter makes of the expression.
        let attributes: Vec<Attribute> = take_outer_attributes(expr);
        let held: Option<usize> = self.under(&attributes, |walker| {
            if let Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr
            {
                return walker.expr_in(scope, inner, usage, flow);
            }
            let temporary: Option<Expr> =
                (usage == Usage::Place && makes_a_value(expr) && !walker.is_arithmetic(expr))
                    .then(|| expr.clone());
            let first_use: usize = walker.uses.len();
            let variable: Option<usize> = match flow {
                _ if walker.control(expr, usage, &flow) => None,
                Flow::Then(pending) => walker.operand(scope, expr, usage, pending),
                _ => {
                    walker.outcome(scope, expr, &flow);
                    None
                }
            };
            variable.or_else(|| {
                Some(walker.temporary(HeldKind::Temporary, temporary?, first_use, expr))
            })
        });
        restore_attributes(expr, attributes);
        held
    }

    fn value(&mut self, expr: &mut Expr, pending: Pending) {
        self.expr(expr, Usage::Value, Flow::Then(pending));
    }

    fn place(&mut self, expr: &mut Expr, pending: Pending) -> Option<usize> {
        self.expr(expr, Usage::Place, Flow::Then(pending))
    }

    fn outcome(&mut self, scope: TemporaryScope, expr: &mut Expr, flow: &Flow) {
        let original: Expr = expr.clone();
        let first_call: usize = self.calls.len();
        let tail_node: Option<*const Expr> = self.tail_node_of(expr, flow).map(std::ptr::from_ref);
        let outer: Option<*const Expr> = std::mem::replace(&mut self.tail_node, tail_node);
        let unless_tail: Pending = match self.names.signature(self.caller).asyncness {
            Some(_) => Pending::Future,
            None => Pending::Statements,
        };
        self.operand(scope, expr, Usage::Value, unless_tail);
        self.tail_node = outer;
        note_second_calls(&mut self.calls[first_call..]);
        self.outcomes.push(Outcome {
            expr: original,
            temporary_scope: scope,
            discarded: !matches!(flow, Flow::Returned),
            last_call: (first_call..self.calls.len()).last(),
            held: self.scope.still_held(),
        });
        self.rewriter.outcome(self.outcomes.len() - 1, expr);
    }

    /// The part of an outcome whose result the function would return unchanged.
    fn tail_node_of<'e>(&self, outcome: &'e Expr, flow: &Flow) -> Option<&'e Expr> {
        let result: &Expr = match flow {
            Flow::DiscardedBeforeSuccess => shapes::tried(outcome)?,
            Flow::Returned => shapes::success_of(outcome)
                .and_then(shapes::tried)
                .unwrap_or(outcome),
            _ => outcome,
        };
        if self.names.signature(self.caller).asyncness.is_none() {
            return Some(bare(result));
        }
        let Expr::Await(awaited) = bare(result) else {
            return None;
        };
        Some(bare(
            shapes::argument_of(&awaited.base, &["Box", "pin"]).unwrap_or(&awaited.base),
        ))
    }

    /// Runs `visit` under the `cfg`s among `attributes`. In another build, its moves do not happen.
    fn under<T>(&mut self, attributes: &[Attribute], visit: impl FnOnce(&mut Self) -> T) -> T {
        let outer: usize = self.cfgs.len();
        self.cfgs.extend(shapes::cfgs(attributes).cloned());
        let without: Option<Snapshot> = (self.cfgs.len() > outer).then(|| self.scope.snapshot());
        let result: T = visit(self);
        without.iter().for_each(|state| self.scope.join(state));
        self.cfgs.truncate(outer);
        result
    }

    /// Runs `visit`, and then ends the locals and temporaries that it began.
    fn scoped<T>(&mut self, visit: impl FnOnce(&mut Self) -> T) -> T {
        let depth: usize = self.scope.depth();
        let result: T = visit(self);
        self.scope.leave(depth);
        result
    }

    fn hold(&mut self, kind: HeldKind, name: Option<Ident>, span: Span) -> usize {
        let cfgs: Vec<Attribute> = self.cfgs.clone();
        self.scope.add(Held {
            kind,
            name,
            span,
            ty: None,
            read: false,
            made_from: Vec::new(),
            passed_with: Vec::new(),
            exposed: false,
            pointed_at: false,
            cfgs,
        })
    }

    fn parameter(&mut self, index: usize, input: &FnArg) -> Vec<Stmt> {
        let kind: HeldKind = HeldKind::Parameter(index);
        match input {
            FnArg::Receiver(receiver) => {
                let held: usize = self.hold(
                    kind,
                    Some(receiver.self_token.into()),
                    receiver.self_token.span,
                );
                self.scope.held[held].ty = Some(crate::analysis::receiver_type(receiver));
                self.rewriter.binding(held).into_iter().collect()
            }
            FnArg::Typed(typed) => {
                let name: Option<Ident> = whole_binding(&typed.pat).map(|(name, _)| name.clone());
                let is_pattern: bool = name.is_none();
                let held: usize = self.hold(kind, name, typed.pat.span());
                self.scope.held[held].ty = Some((*typed.ty).clone());
                let mut statements: Vec<Stmt> = self.rewriter.binding(held).into_iter().collect();
                if is_pattern {
                    let whole: Use = Use {
                        held: Some(held),
                        access: Access::Value,
                    };
                    statements.extend(self.bind(
                        &typed.pat,
                        &Matched {
                            held: Some(held),
                            uses: vec![whole],
                            ..Matched::default()
                        },
                    ));
                }
                statements
            }
        }
    }

    /// Brings the names of `pattern` into scope, and returns what the rewriter wants run then.
    fn bind(&mut self, pattern: &Pat, matched: &Matched) -> Vec<Stmt> {
        let mut statements: Vec<Stmt> = Vec::new();
        let whole: Option<usize> = matched.held.or(matched.pointer);
        if let Some(whole) = whole.filter(|whole| self.scope.still_held().contains(whole)) {
            let leftovers: Vec<Leftover> =
                patterns::leftovers(pattern, whole, matched.pointer.is_some());
            let moved: Moved = match matched.pointer {
                Some(_) => Moved::If(MovedIf::Boxed),
                None if leftovers.is_empty() => Moved::Yes,
                None => Moved::No,
            };
            self.scope.set_moved(whole, moved);
            for leftover in leftovers {
                let held: usize =
                    self.hold(HeldKind::Leftover(Box::new(leftover)), None, pattern.span());
                statements.extend(self.rewriter.binding(held));
            }
        }
        let matched_type: Option<&Type> =
            matched.held.and_then(|it| self.scope.held[it].ty.as_ref());
        let binds_references: bool =
            matched_type.is_some_and(shapes::is_reference) && patterns::keeps_binding_mode(pattern);
        for (
            syn::PatIdent {
                ident: name,
                by_ref,
                ..
            },
            cfgs,
        ) in patterns::bindings(pattern)
        {
            let span: Span = name.span();
            let held: usize = self.under(&cfgs, |walker| {
                walker.hold(HeldKind::Part, Some(name), span)
            });
            self.scope.held[held].made_from = matched.bound_by(pattern, by_ref.is_some());
            self.scope.held[held].ty =
                (binds_references || by_ref.is_some()).then(patterns::some_reference);
            statements.extend(self.rewriter.binding(held));
        }
        statements
    }
}

/// In `f(a) + f(b)`, what the first call waits for is the second.
fn note_second_calls(calls: &mut [Call]) {
    let in_place = |call: &&mut Call| {
        call.certain && !call.within.closure && call.within.unknown_macro.is_none()
    };
    for call in calls.iter_mut().filter(in_place).rev().skip(1) {
        if let Position::Pending(
            pending @ (Pending::Operator(_) | Pending::Constructor(_) | Pending::Argument(_)),
        ) = &mut call.position
        {
            *pending = Pending::SecondCall;
        }
    }
}

/// Where syn keeps the attributes that are written before `expr`.
fn attributes_of(mut expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    macro_rules! own_or_leftmost {
        ($($variant:ident)*) => {
            loop {
                expr = match expr {
                    Expr::Assign(assign) => &mut assign.left,
                    Expr::Binary(binary) => &mut binary.left,
                    Expr::Cast(cast) => &mut cast.expr,
                    $(Expr::$variant(node) => return Some(&mut node.attrs),)*
                    _ => return None,
                };
            }
        };
    }
    own_or_leftmost!(
        Array Async Await Block Break Call Closure Const Continue Field ForLoop Group If Index Let Lit Loop
        Macro Match MethodCall Paren Path Range RawAddr Reference Repeat Return Struct Try Tuple Unary
        Unsafe While
    )
}

fn take_outer_attributes(expr: &mut Expr) -> Vec<Attribute> {
    let Some(all) = attributes_of(expr) else {
        return Vec::new();
    };
    let is_outer = |attribute: &Attribute| matches!(attribute.style, AttrStyle::Outer);
    let outer: Vec<Attribute>;
    (outer, *all) = std::mem::take(all).into_iter().partition(is_outer);
    outer
}

fn restore_attributes(expr: &mut Expr, attributes: Vec<Attribute>) {
    match attributes_of(expr) {
        _ if attributes.is_empty() => {}
        Some(own) => drop(own.splice(0..0, attributes)),
        None => *expr = Expr::Verbatim(quote::quote!(#(#attributes)* (#expr))),
    }
}
